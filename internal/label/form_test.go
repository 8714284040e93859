package label

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/internal/sheet"
	"github.com/evalatch/evalatch/internal/trace"
)

func formRow(t *testing.T, id, scenario, native string, judged trace.Outcome) FormRow {
	t.Helper()
	subject := &Subject{Trace: id, Scenario: []byte(scenario), Native: []byte(native)}
	if judged != "" {
		subject.Scores = []trace.Score{{Source: trace.LLMJudge, Outcome: judged, Reason: "the judge's view", Judgment: &trace.Judgment{}}}
	}
	row, err := NewFormRow(subject)
	if err != nil {
		t.Fatal(err)
	}
	return row
}

func readBack(t *testing.T, file string) ([]Written, []string, error) {
	t.Helper()
	table, err := sheet.Read(strings.NewReader(file), "", TraceColumn)
	if err != nil {
		t.Fatal(err)
	}
	return FromTable(table)
}

func asFile(columns []string, cells iter.Seq[[]string]) string {
	var file bytes.Buffer
	_ = sheet.Write(&file, columns, cells) // a buffer takes every write
	return file.String()
}

func TestAFormShowsTheTraceAndItsQuestionsAndNoGrade(t *testing.T) {
	rows := []FormRow{
		formRow(t, "123e45", `{"id":"a","input":"Hi","context":{"user":7},"expect":{"assertions":["It greets."]}}`,
			`{"output":"Hello\u001b[2J\nthere","events":[{"state":"check"},{"tool":"refund","args":{"order":1},"error":"no"},{"tool":"look","result":[1]}]}`, trace.Fail),
		formRow(t, "2", `{"id":"b","expect":{"rubrics":[{"name":"verdict","failIf":["x","y"],"expert":true}]}}`,
			`{"state":{"a":1},"turns":[{"input":"One","output":"1"},{"input":"Two","output":{"n":2}}]}`, trace.Pass),
	}
	greets := asserted.Rubrics()[0].Name
	columns, cells := Form(rows)
	if diff := cmp.Diff([][]string{
		{"trace", "scenario", "input", "output", "calls", "state", "questions", "criterion: assertions[0]", "criterion: verdict", "verdict", "cause", "comment"},
		{
			"trace-123e45", "a", "context: {\"user\":7}\nHi", "Hello\ufffd[2J\nthere", "state check\nrefund({\"order\":1}) failed: no\nlook() → [1]", "",
			"assertions[0] (" + greets + "): Pass if: It greets.", "", "n/a", "", "", "",
		},
		{"trace-2", "b", "1. One\n2. Two", "1. 1\n2. {\"n\":2}", "(not captured)", `{"a":1}`, "verdict: Fail if: x Or: y (for a domain expert)", "n/a", "", "", "", ""},
	}, slices.AppendSeq([][]string{columns}, cells)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}

	// An assertion is read back by its name, so that it keeps its label if a regrade moves it.
	written, _, err := readBack(t, strings.Replace(asFile(Form(rows)), `,,"n/a",,,`, `,PASS,"n/a",Partly correct,Context missing,`, 1))
	want := []Written{{Row: 2, Label: Label{Trace: "123e45", Scenario: "a", Verdict: PartlyCorrect, Cause: "context_missing", Criteria: outcomes{greets: trace.Pass}}}}
	if diff := cmp.Diff(want, written); err != nil || diff != "" {
		t.Errorf("%v; -want +got:\n%s", err, diff)
	}
}

func TestCallsShareTheirCell(t *testing.T) {
	args, huge := `{"note":"`+strings.Repeat("x", 5000)+`","amount":9000}`, strings.Repeat(`é\u0001`, maxCellBytes)
	native := `{"events":[{"tool":"read","result":"` + huge + `"},{"tool":"refund","args":` + args + `,"error":"` + huge + `"},{"tool":"last"}]}`
	shown := formRow(t, "1", `{"id":"a"}`, native, "").shown[slices.Index(shownColumns, "calls")]
	if !strings.Contains(shown, "…\nrefund("+args+") failed: é") || !strings.HasSuffix(shown, "…\nlast()") || len(shown) > maxCellBytes || len(shown) < maxCellBytes-10 {
		t.Errorf("got %d bytes: %.100s", len(shown), shown)
	}
}

func TestAQueuesSheetShowsTheFeedbackAndTheLastMessageAfterALongPast(t *testing.T) {
	row := formRow(t, "1", `{"id":"otlp","input":"And now?","step":{"messages":[{"role":"user","content":"`+strings.Repeat("x", 2*maxCellBytes)+`"}]}}`, `{}`, "")
	row.ForQueue(true, "thumbs down", "the root span is missing")
	file := asFile(Form([]FormRow{row}))
	const end = `"thumbs down","the root span is missing","yes",`
	if !strings.Contains(file, "x…\nAnd now?") || !strings.Contains(file, end) {
		t.Errorf("the sheet ends in %s", file[len(file)-200:])
	}
	if written, _, err := readBack(t, file); err != nil || written != nil {
		t.Errorf("an untouched sheet gave %v, %v", written, err)
	}
	written, ignored, err := readBack(t, strings.Replace(file, end, end+"wrong", 1))
	if diff := cmp.Diff([]Written{{Row: 2, Label: Label{Trace: "1", Scenario: "otlp", Expert: true, Verdict: Wrong}}}, written); err != nil || ignored != nil || diff != "" {
		t.Errorf("%v, %v; -want +got:\n%s", err, ignored, diff)
	}
}

func TestListedLabelsReadBack(t *testing.T) {
	labels := []Label{
		{Trace: "1", User: "ana", Expert: true, Verdict: Wrong, Cause: "guardrail_gap", Comment: "=1+1\n- so", Criteria: outcomes{"a: b": trace.Fail}},
		{Trace: "2", User: "bo", Criteria: outcomes{"polite": trace.Pass}},
	}
	written, ignored, err := readBack(t, asFile(Table(labels)))
	if diff := cmp.Diff([]Written{{Row: 2, Label: labels[0]}, {Row: 3, NotExpert: true, Label: labels[1]}}, written); err != nil || ignored != nil || diff != "" {
		t.Errorf("%v, %v; -want +got:\n%s", err, ignored, diff)
	}
}

func TestAColumnOfLabelsIsNeverPassedOver(t *testing.T) {
	for file, want := range map[string]string{
		"trace,verdict,coment\n1,wrong,hm": `did you mean "comment"?`,
		"trace,polite\n1,fail":             `"criterion: polite"`,
		"trace,polite\n1,Yes\n2,maybe":     "would be lost",
		"trace,polite\n1,FALSE":            "would be lost",
		"trace,polite\n1,1\n2,\n3,0":       "would be lost",
		"trace,grade\n1,Correct":           "name it verdict",
	} {
		if _, _, err := readBack(t, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", file, err, want)
		}
	}
	if written, ignored, err := readBack(t, "trace,verdict,ticket\n1,wrong,1\n2,,2"); err != nil || len(written) != 1 || !slices.Equal(ignored, []string{"ticket"}) {
		t.Errorf("got %v, %v, %v", written, ignored, err)
	}
}

func TestASampleSpreadsOverScenariosWhateverTheJudgeSaid(t *testing.T) {
	draw := func(failed, size int, seed int64) (ids []string, scenarios map[string]bool) {
		var rows []FormRow
		for i, judged := range slices.Concat(slices.Repeat([]trace.Outcome{trace.Pass}, 90-failed), slices.Repeat([]trace.Outcome{trace.Fail}, failed), make([]trace.Outcome, 10)) {
			rows = append(rows, formRow(t, fmt.Sprintf("%03d", i), fmt.Sprintf(`{"id":"s%d"}`, i/2), `{}`, judged))
		}
		scenarios = map[string]bool{}
		for _, row := range Sample(rows, size, seed) {
			ids, scenarios[row.scenario] = append(ids, row.trace), true
		}
		return ids, scenarios
	}
	for size, want := range map[int]int{10: 10, 45: 45, 90: 45, 92: 47, 500: 50} {
		ids, scenarios := draw(10, size, 1)
		if otherwise, _ := draw(60, size, 1); len(scenarios) != want || !slices.IsSorted(ids) || !slices.Equal(ids, otherwise) {
			t.Errorf("a sample of %d has %d scenarios, want %d, in the run's order and whatever was failed: %v", size, len(scenarios), want, ids)
		}
	}
	first, _ := draw(10, 10, 1)
	if second, _ := draw(10, 10, 2); slices.Equal(first, second) {
		t.Error("another seed should draw another sample")
	}
}

func TestATraceAwaitsAnExpertUntilOneFailsItOrPassesAll(t *testing.T) {
	subject := expecting(`{"rubrics":[{"name":"a","expert":true},{"name":"b","expert":true},{"name":"c"}]}`)
	for _, c := range []struct {
		label  Label
		awaits bool
	}{
		{Label{Criteria: outcomes{"a": trace.Pass, "b": trace.Fail}}, true},
		{Label{Expert: true, Criteria: outcomes{"a": trace.Pass, "c": trace.Fail}}, true},
		{Label{Expert: true, Criteria: outcomes{"b": trace.Fail}}, false},
		{Label{Expert: true, Criteria: outcomes{"a": trace.Pass, "b": trace.Pass}}, false},
	} {
		c.label.About = about(subject, subject.Rubrics())
		if got := AwaitsExpert(subject, []Label{c.label}); got != c.awaits {
			t.Errorf("%+v: got %v", c.label, got)
		}
	}
}
