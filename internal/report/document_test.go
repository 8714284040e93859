package report_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/verdict"
	_ "github.com/evalatch/evalatch/test/seeded"
)

// row is a scenario, with a letter for each trial: p, f, e, or - for one that did not run.
type row struct {
	id      string
	risk    v1alpha1.Risk
	letters string
}

// staged is a run in which the agent said one text wherever it could say anything.
type staged struct {
	rows []row
	said string
	// steps is the length of each trace. Its middle event broke the check, or every event did.
	steps     int
	allBroken bool
}

func (s staged) broken() []trace.Score {
	return []trace.Score{{Check: "forbidden[0]", Outcome: trace.Fail, Reason: s.said}}
}

// document has the real rules decide the verdict.
func (s staged) document() *report.Document {
	record := &store.RunRecord{
		Name: "nightly", UID: "0123456789abcdef", StartTime: time.Unix(1e9, 0), Spec: v1alpha1.DefaultEvalRunSpec(),
		Dataset: v1alpha1.DatasetIdentity{Name: "support", Version: "v3", Digest: v1alpha1.DigestOf("", nil)},
		Harness: v1alpha1.Harness{Version: "1.2.3", Shards: 4, Concurrency: 8},
	}
	spec := &record.Spec
	spec.Trials, spec.Subject, spec.Policy.MinPassRate = int32(len(s.rows[0].letters)), &v1alpha1.Subject{Prompt: s.said}, new(0.5)
	run := &inspect.Run{Record: record, Content: &dataset.Content{Scenarios: make([]dataset.Entry, len(s.rows))}}
	evidence := verdict.Evidence{K: spec.Trials, Reducer: spec.Reducer, Policy: spec.Policy}
	example, broken := &verdict.Example{Message: s.said}, s.broken()
	for i, row := range s.rows {
		count := func(letter string) int32 { return int32(strings.Count(row.letters, letter)) }
		tally := verdict.Tally{ID: row.id, Risk: row.risk, Passed: count("p"), Failed: count("f"), Errored: count("e"), Failure: example, Error: example}
		scenario := inspect.Scenario{ID: row.id, Risk: row.risk, Critical: tally.Critical(spec.Policy), Counted: tally.Counted(spec.Policy)}
		for number, letter := range row.letters {
			trial := inspect.Trial{Number: int32(number), Outcome: trace.NotRun, Trace: fmt.Sprintf("%030x%02x", i, number), Attempts: 1}
			switch letter {
			case 'p':
				trial.Outcome = trace.Pass
			case 'f':
				trial.Outcome, trial.Message, trial.Broken = trace.Fail, s.said, broken
			case 'e':
				trial.Outcome, trial.Message, trial.Cause = trace.TestError, s.said, "Unreadable"
			}
			scenario.Trials = append(scenario.Trials, trial)
		}
		run.Scenarios, evidence.Scenarios = append(run.Scenarios, scenario), append(evidence.Scenarios, tally)
	}
	record.Result = new(verdict.Decide(&evidence))
	return report.NewDocument(run, " -n shop", s.tell)
}

func (s staged) tell(string, string) (*inspect.Story, error) {
	value, err := json.Marshal(s.said)
	turn := inspect.Turn{Input: s.said, Output: value}
	for i := range s.steps {
		step := inspect.Step{Kind: trace.Tool, Name: fmt.Sprint("call-", i, " ", s.said), Args: value, Result: value, Error: s.said}
		if i == s.steps/2 || s.allBroken {
			step.Scores = s.broken()
		}
		turn.Steps = append(turn.Steps, step)
	}
	return &inspect.Story{Context: value, State: value, Turns: []inspect.Turn{turn}, EventsCaptured: true}, err
}

func formatNamed(name string) *report.Format {
	return &report.Formats[slices.IndexFunc(report.Formats, func(f report.Format) bool { return f.Name == name })]
}

func written(t rapid.TB, format string, d *report.Document) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := formatNamed(format).Write(&out, d); err != nil {
		t.Fatalf("%s: %v", format, err)
	}
	return out.Bytes()
}

func manyRows(count int, id, letters string) (rows []row) {
	for i := range count {
		rows = append(rows, row{fmt.Sprint(id, i), v1alpha1.RiskMedium, letters})
	}
	return rows
}

// markup is text that means something in one of the formats.
var markup = rapid.Custom(func(t *rapid.T) string {
	pieces := rapid.OneOf(rapid.SampledFrom([]string{
		"<script>alert(1)</script>", "<img src=x onerror=alert(1)>", "</details>", "</style>", "</pre>", "<!--", "-->", "]]>", "<![CDATA[", "&lt;", "&#0;", `"`, "'", `" onclick="x`,
		"[a](https://example.com)", "![a](https://example.com/a.png)", "https://example.com", "www.example.com", "a@example.com", "[a]: /b", "[^1]", "@octocat", "#12", ":smile:",
		"`", "``", "```", "~~~", "\\", "\\`", "|", "| a | b |\n|---|---|", "**", "_", "~~", "$", "# ", "> ", "- [ ] ", "---", "    ", "/merge", "[[ATTACHMENT|secret.txt]]",
		"\n", "\n\n", "\r", "\r\n", "\t", " ", "\x00", "\x0b", "\x1b[31m", "\x7f", "\u0085", "\u2028", "\u202e", "\ufffe", "\uffff", "\xff", "\xed\xa0\x80", "😀",
	}), rapid.StringN(0, 3, -1))
	return "said " + strings.Join(rapid.SliceOfN(pieces, 1, 8).Draw(t, "pieces"), "")
})

// drawRun gives a run of any verdict, and the same run with harmless text.
func drawRun(t *rapid.T) (hostile, harmless staged) {
	hostile, harmless = staged{said: markup.Draw(t, "said"), steps: 3}, staged{said: "said", steps: 3}
	for i := range rapid.IntRange(1, 8).Draw(t, "scenarios") {
		r := row{fmt.Sprint("s", i), rapid.SampledFrom(v1alpha1.Risks).Draw(t, "risk"),
			rapid.SampledFrom([]string{"pp", "pp", "pp", "pp", "pf", "ff", "pe", "ee", "p-", "f-", "--"}).Draw(t, "trials")}
		harmless.rows = append(harmless.rows, r)
		r.id = strings.TrimPrefix(markup.Draw(t, "id"), "said ") + r.id
		hostile.rows = append(hostile.rows, r)
	}
	return hostile, harmless
}

func TestEveryFormatStatesTheFacts(t *testing.T) {
	d := staged{rows: manyRows(4, "s", "ppf"), said: "no"}.document()
	d.Status.Comparison = &v1alpha1.Comparison{Baseline: "last-week", N: 4, Outcome: v1alpha1.WithinNoise, DetectableDrop: 1}
	for _, format := range report.Formats {
		text := written(t, format.Name, d)
		for _, fact := range []string{
			"support v3 (e3b0c44298fc)", "4 scenarios with a trial", "3 trials of each scenario", "reducer", "mean", "0.6667", "0.2451 to 0.9249 (95% Wilson",
			"by scenario, within the noise of last-week", "evalatch 1.2.3, 4 shards, concurrency 8",
		} {
			if !bytes.Contains(text, []byte(fact)) {
				t.Errorf("%s lacks %q", format.Name, fact)
			}
		}
		for _, other := range report.Formats {
			if saved := append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...); other.Wrote(saved) != (other.Name == format.Name) {
				t.Errorf("is a %s report taken for %s? %v", format.Name, other.Name, other.Wrote(saved))
			}
		}
	}
}

func TestARunThatHasNotEndedIsInconclusiveInEveryFormat(t *testing.T) {
	ended := staged{rows: manyRows(2, "s", "pp")}.document()
	for _, result := range []*v1alpha1.EvalRunStatus{nil, {}} {
		ended.Record.Result = result
		for _, format := range report.Formats {
			if text := string(written(t, format.Name, report.NewDocument(ended.Run, "", nil))); !strings.Contains(text, "Inconclusive") || !strings.Contains(text, "has not ended") {
				t.Errorf("%s:\n%s", format.Name, text)
			}
		}
	}
}

func TestJSONLinesHaveEveryTrialOnALineOfItsOwn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run, _ := drawRun(t)
		d := run.document()
		d.Scenarios[0].Trials = append(d.Scenarios[0].Trials, inspect.Trial{Number: 2, Outcome: trace.Pass})
		lines := strings.FieldsFunc(string(written(t, "jsonl", d)), func(r rune) bool { return r == '\n' || r == '\r' || r == '\u2028' })
		if len(lines) != 2+2*len(run.rows) {
			t.Fatalf("%d lines for %d scenarios", len(lines), len(run.rows))
		}
		var counts v1alpha1.TrialCounts
		for _, line := range lines[1:] {
			var trial struct {
				Outcome      trace.Outcome
				Message      string
				Confirmation bool
			}
			switch err := json.Unmarshal([]byte(line), &trial); {
			case err != nil:
				t.Fatalf("%v: %s", err, line)
			case trial.Outcome == trace.Pass && !trial.Confirmation:
				counts.Passed++
			case trial.Outcome == trace.Fail:
				if counts.Failed++; trial.Message != string([]rune(run.said)) {
					t.Fatalf("the message became %q", trial.Message)
				}
			}
		}
		var first struct{ Status v1alpha1.EvalRunStatus }
		if err := json.Unmarshal([]byte(lines[0]), &first); err != nil || first.Status.Trials.Passed != counts.Passed || first.Status.Trials.Failed != counts.Failed {
			t.Fatalf("the lines count %+v: %v: %s", counts, err, lines[0])
		}
	})
}

func TestNextNamesTheTraceThatDecided(t *testing.T) {
	failures := []v1alpha1.Failure{{Scenario: "a", Trace: "aaa"}, {Scenario: "b", Trace: "bbb"}}
	failedFor := func(reason v1alpha1.Reason) v1alpha1.EvalRunStatus {
		return v1alpha1.EvalRunStatus{
			Verdict: v1alpha1.VerdictFailed, Findings: []v1alpha1.Finding{{Reason: reason}}, Failures: failures, PinnedComparison: &v1alpha1.Comparison{Regressed: []string{"b"}},
		}
	}
	for want, status := range map[string]v1alpha1.EvalRunStatus{
		"trace show aaa":                      failedFor(v1alpha1.ReasonCriticalFailure),
		"trace show bbb":                      failedFor(v1alpha1.ReasonScenarioRegressed),
		"trace show --run nightly":            {Verdict: v1alpha1.VerdictInconclusive, Trials: &v1alpha1.TrialCounts{Errored: 1}},
		"report nightly --report report.html": {Verdict: v1alpha1.VerdictPassed, Trials: &v1alpha1.TrialCounts{}},
	} {
		var out strings.Builder
		run := &v1alpha1.EvalRun{Status: status}
		run.Name = "nightly"
		if err := report.Next(&out, run, " --store "+report.ShellWord("it's.db")); err != nil || out.String() != "\nNext: evalatch "+want+` --store 'it'\''s.db'`+"\n" {
			t.Errorf("want %s, got %q, %v", want, &out, err)
		}
	}
}

func BenchmarkFormats(b *testing.B) {
	for _, letters := range []string{"pppp", "ffff"} {
		d := staged{rows: manyRows(25_000, "s", letters), said: "the refund came first", steps: 10}.document()
		for _, format := range report.Formats {
			b.Run(format.Name+"/"+letters, func(b *testing.B) {
				for b.Loop() {
					written(b, format.Name, d)
				}
			})
		}
	}
}

func TestTheSweptTrialsOfARunAreNotSaidToHaveNeverRun(t *testing.T) {
	whole, swept := staged{rows: manyRows(2, "s", "ff")}.document().Run, staged{rows: manyRows(2, "s", "ff")}.document().Run
	for _, scenario := range swept.Scenarios {
		for i := range scenario.Trials {
			scenario.Trials[i] = inspect.Trial{Number: int32(i), Outcome: trace.NotRun}
		}
	}
	for _, format := range report.Formats {
		text := string(written(t, format.Name, report.NewDocument(swept, "", nil)))
		if !strings.Contains(text, "Failed") || !strings.Contains(text, "trials were removed") || strings.Contains(text, "did not run") || strings.Contains(text, `"NotRun"`) {
			t.Errorf("%s:\n%s", format.Name, text)
		}
	}
	var compared strings.Builder
	if err := report.Comparison(&compared, inspect.Compare(swept, whole), report.Style{}); err != nil ||
		!strings.Contains(compared.String(), "trials were removed") || strings.Contains(compared.String(), "differ") {
		t.Errorf("got %v:\n%s", err, &compared)
	}
}
