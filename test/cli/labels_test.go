package cli_test

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
)

// awaitingLabels makes a run named nightly of three traces that wait for an expert, and returns its sheet and their ids as that shows them.
func awaitingLabels(t *testing.T) (p *project, form string, ids []string) {
	p = newProject(t)
	p.write("cases.jsonl", `{"id":"dose","input":"How much?","expect":{"rubrics":[{"name":"dosage","passIf":"It is safe.","expert":true}]}}`)
	p.writeRun(agentSaying(t, `{"output":"=2+3 錠","events":[]}`), "trials: 3")
	p.run().exits(exitInconclusive)
	form = p.evalatch("label", "export", "nightly").exits(exitPassed).stdout.String()
	if ids = regexp.MustCompile(`trace-\w{32}`).FindAllString(form, -1); len(ids) != 3 {
		t.Fatalf("want three traces in:\n%s", form)
	}
	return p, form, ids
}

func (p *project) labels() (labels []label.Label) {
	p.t.Helper()
	must(p.t, json.Unmarshal([]byte(p.evalatch("label", "list", "-o", "json").exits(exitPassed).stdout.String()), &labels))
	return labels
}

func TestLabelsFromTheCommandLine(t *testing.T) {
	t.Parallel()
	p, form, ids := awaitingLabels(t)
	contains(t, form, `"How much?","'=2+3 錠"`, "dosage: Pass if: It is safe.")
	add := func(id string, flags ...string) *process {
		return p.evalatch(append([]string{"label", "add", id, "--by", "ana"}, flags...)...)
	}
	add(ids[0], "--fail", "dosag").isRefused(`did you mean "dosage"?`)
	add(ids[0], "--fail", "dosage", "--pass", "dosage").isRefused("both passed and failed")
	add("0123", "--verdict", "wrong").isRefused("trace 0123: no trace with this id")
	add(ids[0], "--verdict", "correct").exits(exitPassed)
	add(ids[0], "--verdict", "wrong", "--fail", "rubrics[0]", "--cause", "context_missing", "--comment", "too\nmuch", "--expert").exits(exitPassed)
	add(strings.TrimPrefix(ids[1], "trace-"), "--pass", "dosage").exits(exitPassed)

	contains(t, p.evalatch("label", "list").exits(exitPassed).stdout.String(),
		"ana (expert)  wrong    dosage=fail  context_missing  too much\n", "3 labels of 2 traces\nverdicts: 1 correct, 1 wrong\ncauses: 1 context_missing\n")
	contains(t, p.evalatch("label", "list", ids[1]).exits(exitPassed).stdout.String(), "1 label of 1 trace\n")
	if pending := p.evalatch("label", "export", "nightly", "--pending").exits(exitPassed).stdout.String(); strings.Contains(pending, ids[0]) {
		t.Errorf("an expert has settled %s:\n%s", ids[0], pending)
	} else {
		contains(t, pending, ids[1], ids[2])
	}
	contains(t, p.evalatch("label", "export", "nightly", "--sample", "2").exits(exitPassed).stderr.String(), "2 traces")

	before := p.evalatch("label", "list").exits(exitPassed).stdout.String()
	p.stdin = p.evalatch("label", "list", "-o", "csv").exits(exitPassed).stdout.String()
	contains(t, p.evalatch("label", "import", "-").exits(exitPassed).stdout.String(), "stored 3 labels")
	if labels := p.labels(); len(labels) != 3 || p.evalatch("label", "list").exits(exitPassed).stdout.String() != before {
		t.Errorf("a listing should import as it was: %+v", labels)
	}

	p.stdin = ""
	p.evalatch("label", "list", "deadbeef").isRefused(`trace "deadbeef"`)
	contains(t, p.evalatch("label", "list", ids[2]).exits(exitPassed).stdout.String(), "0 labels")
	p.evalatch("label", "remove", ids[0], ids[2], "--by", "ana").isRefused(`has no label by "ana"`)
	contains(t, p.evalatch("label", "remove", ids[0], ids[1], ids[0], "--by", "ana").exits(exitPassed).stdout.String(), "removed the label of ana from 2 traces")
	p.evalatch("label", "remove", ids[0], "--everyone").isRefused("--expert")
	p.evalatch("label", "remove", ids[0], "--everyone", "--expert").exits(exitPassed)
	contains(t, p.evalatch("label", "export", "nightly", "--pending").exits(exitPassed).stdout.String(), ids...)
}

func TestTheExpertFlagIsForTheImportersOwnOpenRows(t *testing.T) {
	t.Parallel()
	p, _, ids := awaitingLabels(t)
	importing := func(rows string) *process {
		p.write("a.csv", "trace,scenario,user,expert,criterion: dosage\n"+rows)
		return p.evalatch("label", "import", "a.csv", "--by", "ana", "--expert")
	}
	importing(ids[0]+",dose,,no,pass\n"+ids[1]+",other,,,pass\n").isRefused("row 2: expert: the row says no", `row 3: scenario: is "other"`)
	contains(t, importing(ids[0]+",dose,,,pass\n"+ids[1]+",,bo,,pass\n"+ids[2]+",,cy,no,pass\n").exits(exitPassed).stderr.String(), "not applied to 2 rows")
	for _, l := range p.labels() {
		if l.Expert != (l.User == "ana") {
			t.Errorf("got %+v", l)
		}
	}
}

func TestAFilledSheetIsStoredWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	p, form, ids := awaitingLabels(t)
	p.write("a.csv", form)
	p.evalatch("label", "import", "a.csv").isRefused("no row is filled in")
	p.write("a.csv", "Week 1\ntrace,verdict,comment\n"+ids[0]+",correct\n\n"+ids[1]+",wrong,yes, but\n"+ids[2]+",rong\n1.23E+31,wrong\n"+ids[0]+",wrong\n")
	p.evalatch("label", "import", "a.csv").isRefused(`row 5: "but" is in column 4`, `row 6: verdict: "rong"`, "row 7: no trace", "row 8: one person", "no label was stored")
	if labels := p.labels(); len(labels) > 0 {
		t.Fatalf("a refused file left %+v", labels)
	}

	filled := strings.Replace(strings.TrimPrefix(form, "\ufeff"), ",,,,\r\n", ", Fail ,,,多すぎる\r\n", 1)
	legacy, _ := japanese.ShiftJIS.NewEncoder().String(filled)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(filled, ",", "\t"))
	p.write("legacy.csv", legacy)
	p.write("wide.txt", wide)
	p.evalatch("label", "import", "legacy.csv").isRefused("line 2", "--encoding")
	p.evalatch("label", "import", "legacy.csv", "--encoding", "shift_jis", "--by", "ana").exits(exitPassed)
	p.evalatch("label", "import", "wide.txt", "--by", "bo", "--expert").exits(exitPassed)
	labels := p.labels()
	for i, l := range labels {
		if "trace-"+l.Trace != ids[0] || l.Criteria["dosage"] != trace.Fail || l.Comment != "多すぎる" || l.Expert != (i == 1) {
			t.Errorf("got %+v", l)
		}
	}
	if len(labels) != 2 {
		t.Errorf("want a label from each file: %+v", labels)
	}
}

func TestLabelCommandsRefuseBadUsage(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for args, says := range map[string]string{
		"label":                          "label needs a command",
		"label ad":                       `did you mean "add"?`,
		"score lst":                      `did you mean "list"?`,
		"label add":                      "name one trace",
		"label remove":                   "name a trace",
		"label list":                     "there is no store",
		"label list -o xml":              "use json, yaml or csv",
		"label list --store a.db -n x":   "one or the other",
		"label export x --sample 0":      "1 or more",
		"label export x --seed 1":        "goes with --sample",
		"label import nothing.csv":       "nothing.csv: no such file",
		"score list --outcome something": "use one of Pass",
	} {
		p.evalatch(strings.Fields(args)...).isRefused(says)
	}
}

func TestOutsideScoresAreListedNewestFirst(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	stored, err := store.Open(t.Context(), filepath.Join(p.dir, "s.db"))
	must(t, err)
	must(t, stored.AddScores(t.Context(), "", []label.OutsideScore{
		{ID: "1", Origin: "merge", Outcome: trace.Pass},
		{ID: "2", Origin: "merge", Outcome: trace.Fail, Scores: []trace.Score{{Check: "empty", Source: trace.CodeCheck, Outcome: trace.Fail, Reason: "b\x1bis empty"}}},
		{ID: "3", Origin: "plan", Outcome: trace.Pass},
	}))
	must(t, stored.Close())
	contains(t, p.evalatch("score", "list", "--store", "s.db").exits(exitPassed).stdout.String(), "3 scores\noutcomes: 2 Pass, 1 Fail")
	contains(t, p.evalatch("score", "list", "--store", "s.db", "--origin", "merge", "--limit", "1").exits(exitPassed).stdout.String(),
		"empty: b\ufffdis empty", "1 score; --limit 0 prints all")
}
