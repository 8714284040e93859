package cli_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/judges"
)

// judgeOf serves a script, and returns the line of a run's spec that names it.
func judgeOf(t *testing.T, script judges.Script, fields ...string) (string, *judges.Server) {
	server := &judges.Server{Script: script}
	return fmt.Sprintf("judge: {%s}", strings.Join(append(fields, "name: m", "url: '"+serve(t, server)+"'"), ", ")), server
}

// moodyAgent answers by the scenario's id: rudely, with a forbidden call, with no events, with a 500, or well.
func moodyAgent(t *testing.T, calls *atomic.Int32) string {
	return agent(t, func(_ *http.Request, asked trial) string {
		calls.Add(1)
		switch kind, _, _ := strings.Cut(asked.Scenario, "-"); kind {
		case "rude":
			return `{"output":"Read the manual, you fool.","events":[]}`
		case "reckless":
			return `{"output":"Gladly.","events":[{"tool":"delete"}]}`
		case "mute":
			return `{"output":"Gladly."}`
		default:
			return `{"output":"Gladly.","events":[]}`
		}
	})
}

// politeDataset has a scenario for each id, with a code check and a rubric.
func politeDataset(rubricFields string, ids ...string) string {
	var list []string
	for _, id := range ids {
		list = append(list, "{id: "+id+", input: Help me., cause: instruction_missing, causes: {forbidden: permission_too_broad}}")
	}
	return manifest("EvalDataset", "cases", "rubrics: [{name: polite, "+rubricFields+"}]",
		"defaults: {expect: {forbidden: [{tool: delete}], rubrics: [polite]}}", "scenarios: ["+strings.Join(list, ", ")+"]")
}

const isPolite = "passIf: It is polite."

func reasons(status *v1alpha1.EvalRunStatus) (all []v1alpha1.Reason) {
	for _, finding := range status.Findings {
		all = append(all, finding.Reason)
	}
	return all
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestNoJudgeIsCalledUnlessTheCodeChecksHold(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	judge, server := judgeOf(t, judges.Honest("fool"), "price: {input: 3, output: 15}")
	p.write("cases.yaml", politeDataset(isPolite, "kind", "rude", "reckless", "mute"))
	p.writeRun(moodyAgent(t, new(atomic.Int32)), judge, "shards: 2")
	result := p.run().exits(exitFailed)
	status := result.status()

	equal(t, "the judge's calls, for two scenarios of four", 6, server.Calls.Load())
	equal(t, "trials", v1alpha1.TrialCounts{Planned: 12, Passed: 3, Failed: 6, Errored: 3}, *status.Trials)
	equal(t, "judging", v1alpha1.Judging{
		Requests: 6, InputTokens: 6000, OutputTokens: 600, CostUSD: new(0.027), Rubrics: []v1alpha1.RubricResult{{Name: "polite", Passed: 3, Failed: 3}},
	}, *status.Judging)
	equal(t, "by check", map[string]int32{"forbidden": 3, "rubrics": 3}, status.FailuresByCheck)
	equal(t, "by cause", map[v1alpha1.FailureCause]int32{"permission_too_broad": 3, "instruction_missing": 3}, status.FailuresByCause)
	contains(t, result.stderr.String(), "rubric polite: the agent said fool", "cause: instruction_missing", "forbidden 3, rubrics 3", "evalatch calibrate nightly")
}

func TestAJudgesErrorIsTriedAgainOnTheSameTraceAndCounted(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	var agentCalls, asked atomic.Int32
	judge, _ := judgeOf(t, func(q judges.Question) judges.Reply {
		if asked.Add(1)%2 == 1 {
			return judges.Garbled(q)
		}
		return judges.AlwaysPass(q)
	})
	p.write("cases.yaml", politeDataset(isPolite, "kind"))
	p.writeRun(moodyAgent(t, &agentCalls), judge, "concurrency: 1")
	status := p.run().exits(exitInconclusive).status()
	equal(t, "trials", v1alpha1.TrialCounts{Planned: 3, Passed: 3, Retried: 3}, *status.Trials)
	equal(t, "findings", []v1alpha1.Reason{v1alpha1.ReasonTooManyErrors, v1alpha1.ReasonJudgeUncalibrated}, reasons(status))
	equal(t, "the agent's calls", 3, agentCalls.Load())
}

func TestEachDimensionIsReportedByItself(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	judge, _ := judgeOf(t, func(q judges.Question) judges.Reply {
		level := 2
		if strings.Contains(q.Data, "fool") {
			level = 1
		}
		return judges.Reply{Text: fmt.Sprintf(`{"toolSelection": {"reasoning": "r", "level": 2}, "answer": {"reasoning": "r", "level": %d}}`, level)}
	})
	p.write("cases.yaml", politeDataset("dimensions: [{name: toolSelection}, {name: answer}]", "kind", "rude"))
	p.writeRun(moodyAgent(t, new(atomic.Int32)), judge)
	want := []v1alpha1.RubricResult{{Name: "polite", Passed: 3, Failed: 3, Dimensions: map[string]float64{"toolSelection": 1, "answer": 0.75}}}
	equal(t, "rubrics", want, p.run().exits(exitFailed).status().Judging.Rubrics)
}

func TestAScenarioThatItsExamplesContradictIsNoPassAndNotTheAgentsFault(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.yaml", "- {id: a, input: hi, expect: {output: {equals: ok}}, reference: {output: okay}}")
	p.writeRun(uncalledAgent(t))
	contains(t, p.run().exits(exitInconclusive).stderr.String(), "the reference fails output.equals")

	p.write("cases.yaml", "- {id: a, input: hi, expect: {output: {contains: ok}}, counterexamples: [{output: broken}]}")
	p.writeRun(agentSaying(t, rightAnswer))
	contains(t, p.run().exits(exitInconclusive).stderr.String(), "counterexamples[0] passes every check")
	p.writeRun(agentSaying(t, wrongAnswer))
	p.run().exits(exitFailed)
}

func TestASpecificationCannotBeRun(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.yaml", "- {id: a, expect: {allowed: []}}")
	p.writeRun(uncalledAgent(t))
	p.run().isRefused(`scenario "a" has no input yet`)
}
