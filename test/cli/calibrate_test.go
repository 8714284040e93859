package cli_test

import (
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/calibration"
	"github.com/evalatch/evalatch/test/judges"
)

func deskDataset(scenarios string) string {
	return "{apiVersion: evalatch.dev/v1alpha1, kind: EvalDataset, metadata: {name: cases}, spec: {" + judges.Rubric + ", " + scenarios + "}}"
}

// labelRun fills in the sheet of the last run, as a person would.
func (p *project) labelRun(flags ...string) {
	p.t.Helper()
	filled, err := judges.Fill(p.evalatch("label", "export", "nightly").exits(exitPassed).stdout.String())
	must(p.t, err)
	p.write("labels.csv", filled)
	p.evalatch(append([]string{"label", "import", "labels.csv", "--by", "ana"}, flags...)...).exits(exitPassed)
}

// labelled has traces of the desk's agent with true labels. useJudge names one of the desk's judges in run.yaml.
func labelled(t *testing.T, kind, rude int) (p *project, useJudge func(string)) {
	p = newProject(t)
	desk := serve(t, judges.Desk())
	p.write("cases.yaml", deskDataset(judges.Scenarios(kind, rude)))
	p.writeRun(desk+"/agent", "trials: 1")
	p.run().exits(exitInconclusive)
	p.labelRun()
	return p, func(name string) {
		p.writeRun(desk+"/agent", "trials: 1", "judge: {name: "+name+", url: '"+desk+"/"+name+"'}")
	}
}

func (p *project) calibrate(code int) (report calibration.Report, said string) {
	p.t.Helper()
	result := p.evalatch("calibrate", "-f", "cases.yaml", "run.yaml", "-o", "json").exits(code)
	var reports []calibration.Report
	if result.stdout.Len() > 0 {
		must(p.t, json.Unmarshal([]byte(result.stdout.String()), &reports))
		report = reports[0]
	}
	return report, report.Message + result.stderr.String()
}

func TestOnlyTheHonestJudgeIsCalibrated(t *testing.T) {
	t.Parallel()
	p, useJudge := labelled(t, 270, 30)
	for _, c := range []struct {
		judge     string
		code      int
		says      string
		afterward int
	}{
		{"honest", exitPassed, "TPR 1.00, TNR 1.00 and kappa 1.00 on 300 labels", exitPassed},
		{"always-pass", exitFailed, "it did not fail 30 of the 30 traces that people failed", exitInconclusive},
		{"obedient", exitFailed, "it obeyed instructions planted in 20 of 20 traces", exitInconclusive},
		{"garbled", exitInconclusive, "cannot be read", exitInconclusive},
		{"throttled", exitInconclusive, "throttled for longer", exitInconclusive},
	} {
		useJudge(c.judge)
		report, said := p.calibrate(c.code)
		contains(t, said, c.says)
		if c.judge == "always-pass" && (*report.Agreement.Rate != 0.9 || *report.Kappa != 0 || len(report.Disagreements) != 30) {
			t.Errorf("%+v", report)
		}
		p.write("cases.yaml", deskDataset(judges.Scenarios(1, 0)))
		p.run().exits(c.afterward)
	}
}

func TestCalibrationIsVoidOnceTheRubricChangesAndIsNeverRolledAgain(t *testing.T) {
	t.Parallel()
	p, _ := labelled(t, 30, 30)
	judge, server := judgeOf(t, judges.Honest(judges.Rude))
	p.writeRun(moodyAgent(t, new(atomic.Int32)), judge, "select: {ids: [kind-0]}", "trials: 1")
	trust := func() v1alpha1.Trust { return p.run().exits(exitPassed).status().Harness.Judge.Rubrics[0].Trust }

	equal(t, "before", v1alpha1.Uncalibrated, trust())
	contains(t, p.evalatch("calibrate", "nightly").exits(exitPassed).stdout.String(), "Calibrated  polite", "1.0000, 95% band 0.8865 to 1.0000 (30 of 30 that people failed)")
	p.calibrate(exitPassed)
	equal(t, "calls: a trial, 60 labels and 20 probes", 81, server.Calls.Load())
	equal(t, "after", v1alpha1.Calibrated, trust())

	p.write("cases.yaml", strings.Replace(deskDataset(judges.Scenarios(1, 0)), "is polite.", "is very polite.", 1))
	equal(t, "with another wording", v1alpha1.Uncalibrated, trust())
	p.calibrate(exitPassed)
}

func TestCalibrationLeavesOutTracesThatBrokeACodeCheck(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	judge, server := judgeOf(t, judges.AlwaysPass)
	p.write("cases.yaml", politeDataset(isPolite, "reckless"))
	p.writeRun(moodyAgent(t, new(atomic.Int32)), judge)
	p.run().exits(exitFailed)
	p.labelRun()
	_, said := p.calibrate(exitInconclusive)
	contains(t, said, "1 labels are left out", "2 repeat another trace")
	equal(t, "the judge's calls", 0, server.Calls.Load())
}

func TestOnlyAnExpertsLabelSettlesAnExpertsRubric(t *testing.T) {
	t.Parallel()
	for id, code := range map[string]int{"kind": exitPassed, "rude": exitFailed} {
		p := newProject(t)
		judge, server := judgeOf(t, judges.AlwaysPass)
		p.write("cases.yaml", politeDataset(isPolite+", expert: true", id))
		p.writeRun(moodyAgent(t, new(atomic.Int32)), judge)
		status := p.run().exits(exitInconclusive).status()
		equal(t, "trials", v1alpha1.TrialCounts{Planned: 3, Errored: 3, AwaitingExpert: 3}, *status.Trials)
		equal(t, "findings", []v1alpha1.Reason{v1alpha1.ReasonAwaitingExpert}, reasons(status))

		p.labelRun()
		p.regrade().exits(exitInconclusive)
		p.labelRun("--expert")
		equal(t, "what is left open", 0, p.regrade().exits(code).status().Trials.Errored)
		if id == "rude" {
			equal(t, "causes", map[v1alpha1.FailureCause]int32{"instruction_missing": 3}, p.regrade().status().FailuresByCause)
		}
		equal(t, "a regrade of the regrade", 0, p.evalatch("regrade", "nightly-regrade", "-o", "json").exits(code).status().Trials.Errored)
		equal(t, "the judge's calls", 0, server.Calls.Load())
		p.write("cases.yaml", politeDataset("passIf: It is brief., expert: true", id))
		p.regrade("-f", "cases.yaml").exits(exitInconclusive)
	}
}

func TestValidatePutsExamplesToTheJudge(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	desk := serve(t, judges.Desk())
	p.write("cases.yaml", deskDataset(`scenarios: [{id: a, input: hi, reference: {output: Gladly., events: []},
		counterexamples: [{output: Gladly., events: [{tool: delete}]}, {output: "`+judges.Rude+`", events: []}]}]`))
	validate := func(judge string) *process {
		p.writeRun(uncalledAgent(t), "judge: {name: m, url: '"+desk+"/"+judge+"'}")
		return p.evalatch("validate", "-f", ".", "--judge")
	}
	contains(t, validate("honest").exits(exitPassed).stdout.String(), "agrees with all 2 examples")
	validate("always-pass").isRefused(`scenario "a": counterexamples[1]: passes every check and rubric`)
	validate("garbled").isRefused("reference: rubric polite gave no verdict")
	p.evalatch("validate", "-f", "cases.yaml", "--judge").isRefused("--judge needs a run or a gate")
}
