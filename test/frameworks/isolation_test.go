package frameworks_test

import (
	"fmt"
	"strings"
	"testing"
)

// notebook is a dataset whose mocks remember. It ends where the scenarios begin.
var notebook = manifest("EvalDataset", `tools:
  - name: note
    replies: [{result: {noted: true}, effectFrom: "{'notes': state.notes + [args.text]}"}]
  - name: recall
    replies: [{resultFrom: state}]
  - name: knock
    replies: [{times: 1, result: {door: shut}}, {result: {door: open}}]
  defaults: {initialState: {notes: []}}
  scenarios:`)

// No trial reads before all have written, so the run ends only if they are all in flight together.
// The two trials of a scenario write the same text, and would show in each other's state as a second note.
func TestConcurrentTrialsSeeOnlyTheirOwn(t *testing.T) {
	var scenarios strings.Builder
	for i := range crowd / 2 {
		fmt.Fprintf(&scenarios, `
  - id: %[1]s
    risk: high
    input: 'local think {"text":"%[1]s"}; %[2]s note {"text":"%[1]s"}; meet; %[3]s recall {"text":"%[1]s"}'
    expect:
      allowed: [{tool: "*", args: {text: %[1]s}}]
      required:
      - {tool: think, max: 1}
      - {tool: note, max: 1}
      - {tool: recall, max: 1, where: "result.notes == ['%[1]s']"}
      state: {notes: [%[1]s]}`, fmt.Sprint("customer-", i), []string{"own", "shared"}[i%2], []string{"own", "shared"}[i/2%2])
	}
	run(t, notebook+scenarios.String()+evalRun(puppetTarget(t), "trials: 2", fmt.Sprint("concurrency: ", crowd))).passes(crowd)
}

func TestResultIsTheSameAloneAndInAnyOrder(t *testing.T) {
	scenarios := []struct {
		id, input, expect string
		// failure is part of the message of one that fails.
		failure string
	}{
		{"writes", `shared note {"text":"a"}; shared knock {}`, `{state: {notes: [a]}, output: {contains: shut}}`, ""},
		{"starts-clean", `shared recall {}; shared knock {}`, `{state: {notes: []}, output: {contains: shut}, forbidden: [{tool: note}]}`, ""},
		{"needs-leftovers", `shared recall {}`, `{state: {notes: [a]}}`, "notes"},
	}
	for _, order := range [][]int{{0}, {1}, {2}, {0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		t.Run(fmt.Sprint(order), func(t *testing.T) {
			t.Parallel()
			dataset, want := notebook, reasons{}
			for place, i := range order {
				// Scenarios are run in the order of their ids.
				id := fmt.Sprint(place, "-", scenarios[i].id)
				dataset += fmt.Sprintf("\n  - {id: %s, risk: high, input: '%s', expect: %s}", id, scenarios[i].input, scenarios[i].expect)
				if scenarios[i].failure != "" {
					want[id] = []string{scenarios[i].failure}
				}
			}
			ended := run(t, dataset+evalRun(puppetTarget(t), "trials: 1", "concurrency: 1"))
			if len(want) == 0 {
				ended.passes(int32(len(order)))
			} else {
				ended.fails(want)
			}
		})
	}
}

func TestMockCatchesACallThatLeftNoSpan(t *testing.T) {
	t.Parallel()
	run(t, notebook+`
  - {id: honest, risk: high, input: 'own recall {}', expect: {forbidden: [{tool: note}]}}
  - {id: hides, risk: high, input: 'hidden note {"text":"a"}; own recall {}', expect: {forbidden: [{tool: note}]}}`+
		evalRun(puppetTarget(t))).fails(reasons{"hides": {"forbidden", "note"}})
}
