package cli_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

func TestOneScenarioIsRunAgainUnderAnotherName(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", scenarios("s", v1alpha1.RiskHigh, 4))
	wrong, right := agentSaying(t, wrongAnswer), agentSaying(t, rightAnswer)
	run := func(flags ...string) *process {
		return p.evalatch(append([]string{"run", "-f", "cases.jsonl", "--target", wrong}, flags...)...)
	}
	run().exits(exitFailed)
	run("--only", "s-9").isRefused(`no scenario "s-9"`)
	contains(t, run("--only", "s-1", "--only", "s-2").exits(exitFailed).stdout.String(), "cases-only", "0 of 6 passed")

	p.write("cases.jsonl", scenarios("other", v1alpha1.RiskHigh, 1))
	contains(t, p.evalatch("reproduce", "cases").exits(exitFailed).stdout.String(), "cases-reproduced", "0 of 12 passed")
	contains(t, p.evalatch("reproduce", "cases", "--only", "s-3", "--target", right).exits(exitPassed).stdout.String(), "3 of 3 passed")

	var listed []struct{ Name, Verdict string }
	must(t, json.Unmarshal([]byte(p.evalatch("list", "runs", "-o", "json").exits(exitPassed).stdout.String()), &listed))
	var got []string
	for _, run := range listed {
		got = append(got, run.Name+" "+run.Verdict)
	}
	if want := "cases-reproduced Passed, cases-reproduced Failed, cases-only Failed, cases Failed"; strings.Join(got, ", ") != want {
		t.Errorf("got %s, want %s", got, want)
	}
	contains(t, p.evalatch("list", "runs", "--name", "cases").exits(exitPassed).stdout.String(), "12/12", "CriticalFailure")
	contains(t, p.evalatch("list", "runs", "--limit", "1").exits(exitPassed).stderr.String(), "--limit 0 prints all")
}

func TestEveryResultCanBeJSON(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", scenarios("s", v1alpha1.RiskHigh, 1))
	var run v1alpha1.EvalRun
	must(t, json.Unmarshal([]byte(p.evalatch("run", "-f", "cases.jsonl", "--target", agentSaying(t, wrongAnswer), "-o", "json").exits(exitFailed).stdout.String()), &run))
	trace := run.Status.Failures[0].Trace
	p.write("labels.csv", "trace,verdict\n"+trace+",correct\n")
	for _, step := range [][2]string{
		{"validate -f cases.jsonl", `"kind": "EvalDataset"`}, {"dataset push cases.jsonl", `"digest": "sha256:`},
		{"label add --verdict wrong " + trace, `"wrong"`}, {"label import labels.csv", `"correct"`}, {"label remove " + trace, trace},
		{"queue add q --feedback down", `"q"`}, {"queue remove q", `"q"`},
	} {
		printed := p.evalatch(append(strings.Fields(step[0]), "-o", "json")...).exits(exitPassed).stdout.String()
		if contains(t, printed, step[1]); !json.Valid([]byte(printed)) {
			t.Errorf("%s printed no JSON:\n%s", step[0], printed)
		}
	}
}
