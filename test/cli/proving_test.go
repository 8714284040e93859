package cli_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheSampleProvesItsChecks(t *testing.T) {
	t.Parallel()
	sample, err := filepath.Abs(filepath.Join(root, "config/samples/dataset.yaml"))
	must(t, err)
	ended := newProject(t).evalatch("validate", "-f", sample).exits(exitPassed)
	contains(t, ended.stdout.String(), "15 of 24 checks proven; 23 of 23 planted faults caught (references: 3, counterexamples: 1)")
}

func TestValidateFailsOnAnExampleThatContradictsItsChecks(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.yaml", `
- {id: good, input: hi, expect: {output: {equals: ok}}, reference: {output: "no"}}
- {id: bad, input: hi, expect: {output: {equals: ok}}, counterexamples: [{output: ok}]}`)
	p.evalatch("validate", "-f", ".").isRefused(
		"error: cases.yaml: ReferenceRejected", "good: the reference fails output.equals", "error: cases.yaml: CounterexampleAccepted", "bad: counterexamples[0]")
}

func TestWeaknessesFailOnlyWhenStrict(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", strings.ReplaceAll(scenarios("idle", "medium", 7), `"equals"`, `"excludes"`))
	contains(t, p.evalatch("validate", "-f", ".").exits(exitPassed).stderr.String(), "warning: cases.jsonl: DoNothingPasses", "  idle-4\n  and 2 more")
	p.evalatch("validate", "-f", ".", "--strict", "--all").isRefused("error: cases.jsonl: DoNothingPasses", "idle-6")

	p.write("cases.jsonl", `{"id":"a","tier":"edge","provenance":"production","input":"hi","expect":{"output":{"equals":"ok"}}}`)
	if ended := p.evalatch("validate", "-f", ".", "--strict").exits(exitPassed); ended.stderr.Len() > 0 {
		t.Errorf("a sound dataset got:\n%s", &ended.stderr)
	}
}

func TestValidateRefusesARunThatCouldNotAskOrGrade(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.yaml", `
- {id: unasked, expect: {output: {equals: ok}}}
- {id: judged, input: hi, expect: {assertions: It is polite.}}
- {id: expert, input: hi, expect: {rubrics: [{name: dose, passIf: It is safe., expert: true}]}}`)
	contains(t, p.evalatch("validate", "-f", ".").exits(exitPassed).stdout.String(), "SpecificationReady, and not ReleaseReady: no input yet for unasked")
	p.writeRun(uncalledAgent(t))
	p.evalatch("validate", "-f", ".").isRefused(`spec.dataset: scenario "unasked" has no input yet`, `spec.judge: is required, since scenario "judged"`)
	p.write("run.yaml", manifest("EvalRun", "again", "dataset: {name: cases}", "select: {ids: [expert]}", "target: {regrade: {run: nightly}}"))
	p.evalatch("validate", "-f", ".").exits(exitPassed)
}

func TestADatasetIsReleaseReadyOnceFrozenAndExecuted(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	freeze := func(version, secondInput string) {
		p.write("cases.yaml", manifest("EvalDataset", "cases", "version: "+version, "scenarios:",
			"- {id: easy, input: one, expect: {output: {equals: ok}}}", "- {id: hard, input: "+secondInput+", expect: {output: {contains: ok}}}"))
	}
	says := func(parts ...string) {
		t.Helper()
		ended := p.evalatch("validate", "-f", "cases.yaml").exits(exitPassed)
		contains(t, ended.stdout.String()+ended.stderr.String(), parts...)
	}
	freeze("v1", "two")
	p.writeRun(agentSaying(t, "{}"))
	p.run().exits(exitInconclusive)
	says("not ReleaseReady: no trial has passed or failed yet for easy, hard")

	p.writeRun(agent(t, func(_ *http.Request, asked trial) string {
		return map[string]string{"easy": rightAnswer, "hard": wrongAnswer}[asked.Scenario]
	}))
	p.run().exits(exitFailed)
	says("    ReleaseReady: it is frozen", "NeverPassed", "whether it can\n  hard\n")

	freeze("v2", "three")
	says("not ReleaseReady: no trial has passed or failed yet for hard\n")

	p.write("cases.yaml", manifest("EvalDataset", "cases", "version: v3", "scenarios: [{id: easy, input: one, expect: {output: {contains: o}}}]"))
	p.regrade("-f", "cases.yaml").exits(exitPassed)
	says("not ReleaseReady: no trial has passed or failed yet for easy\n")
}
