package cli_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// agentBrokenOn answers one scenario wrongly, always.
func agentBrokenOn(t *testing.T, scenario string) (url string) {
	return agent(t, func(_ *http.Request, asked trial) string {
		if asked.Scenario == scenario {
			return wrongAnswer
		}
		return rightAnswer
	})
}

func hundredScenarios(t *testing.T) *project {
	p := newProject(t)
	p.write("cases.jsonl", scenarios("routine", v1alpha1.RiskMedium, 100))
	return p
}

func (p *project) read(name string) string {
	p.t.Helper()
	content, err := os.ReadFile(filepath.Join(p.dir, name))
	must(p.t, err)
	return string(content)
}

func wantRegressed(t *testing.T, status *v1alpha1.EvalRunStatus) {
	t.Helper()
	if c := status.Comparison; c.Baseline != "nightly" || c.N != 100 || c.Outcome != v1alpha1.WithinNoise || c.ConfirmationTrials != 14 ||
		!slices.Equal(c.Regressed, []string{"routine-7"}) || status.Trials.Failed != 3 {
		t.Errorf("got %+v and %+v", c, status.Trials)
	}
}

func TestARunIsComparedWithTheLastOneOfTheName(t *testing.T) {
	t.Parallel()
	p := hundredScenarios(t)
	p.writeRun(agentSaying(t, rightAnswer), "baseline: {run: nightly}")
	contains(t, p.run().exits(exitInconclusive).stderr.String(), "warning: the store has no complete run named nightly", "cannot be compared")

	// A scenario is added, and another gets a new name.
	p.write("cases.jsonl", strings.Replace(p.read("cases.jsonl"), "routine-99", "renamed", 1)+
		`{"id":"new","input":"bye","expect":{"output":{"equals":"ok"}}}`)
	ended := p.run("--target", agentBrokenOn(t, "routine-7")).exits(exitFailed)
	wantRegressed(t, ended.status())
	contains(t, ended.stderr.String(), "within the noise of nightly", "smallest detectable drop 0.0", "regressed: routine-7", "has now failed 17 of 17")
}

func TestABaselineFileServesAnEmptyStore(t *testing.T) {
	t.Parallel()
	main, branch := hundredScenarios(t), hundredScenarios(t)
	main.writeRun(agentSaying(t, `{"output":"ok","events":[],"state":{"card":"secret"}}`))
	main.run("--save-baseline", "saved/baseline.json").exits(exitPassed)
	saved := main.read("saved/baseline.json")
	for _, private := range []string{`"hi"`, `"ok"`, "secret", "127.0.0.1"} {
		if strings.Contains(saved, private) {
			t.Errorf("the file holds %s", private)
		}
	}

	// It lies among the manifests, has been through a Windows editor, and replaces a baseline that only a cluster knows.
	saved = "\ufeff" + strings.ReplaceAll(saved, "\n", "\r\n")
	branch.write("baseline.json", saved)
	branch.writeRun(agentBrokenOn(t, "routine-7"), "baseline: {gate: support}")
	ended := branch.run("--baseline", "baseline.json", "--save-baseline", "./baseline.json").exits(exitFailed)
	wantRegressed(t, ended.status())
	if contains(t, ended.stderr.String(), "must not replace its own baseline"); branch.read("baseline.json") != saved {
		t.Error("the failed run replaced its baseline")
	}

	branch.run("--baseline", "baseline.json", "--save-baseline", "baseline.json", "--target", agentSaying(t, rightAnswer)).exits(exitPassed)
	if branch.read("baseline.json") == saved {
		t.Error("the passing run did not replace its baseline")
	}
}

func TestOnlyACompleteRunWithResultsIsSaved(t *testing.T) {
	t.Parallel()
	for why, test := range map[string]struct {
		reply, setting string
		code           int
	}{
		"not every planned trial ran": {wrongAnswer, "stopEarly: true", exitFailed},
		"no counted scenario has":     {"{}", "trials: 1", exitInconclusive},
	} {
		p := hundredScenarios(t)
		p.writeRun(agentSaying(t, test.reply), test.setting, "concurrency: 1")
		contains(t, p.run("--save-baseline", "baseline.json").exits(test.code).stderr.String(), "baseline.json was not written: "+why)
		if _, err := os.Stat(filepath.Join(p.dir, "baseline.json")); !os.IsNotExist(err) {
			t.Errorf("%s, and yet: %v", why, err)
		}
	}
}

func TestBadBaselineFilesAreRefusedBeforeAnyCall(t *testing.T) {
	t.Parallel()
	p := hundredScenarios(t)
	p.writeRun(uncalledAgent(t))
	p.write("newer.txt", `{"apiVersion": "baseline.evalatch.dev/v2"}`)
	p.write("edited.txt", `{"apiVersion": "baseline.evalatch.dev/v1", "scenarios": []}`)
	for want, flags := range map[string][]string{
		"--baseline absent.json: no such file":                {"--baseline", "absent.json"},
		"--baseline run.yaml: it is not an evalatch baseline": {"--baseline", "run.yaml"},
		"upgrade evalatch":                                    {"--baseline", "newer.txt"},
		"its checksum does not match":                         {"--baseline", "edited.txt"},
		"--baseline is empty":                                 {"--baseline", ""},
		"holds something other than a baseline":               {"--save-baseline", "cases.jsonl"},
		"--save-baseline .: it is not a regular":              {"--save-baseline", "."},
		"--save-baseline run.yaml/b: not a direc":             {"--save-baseline", "run.yaml/b"},
	} {
		t.Run(want, func(t *testing.T) { (&project{t: t, dir: p.dir}).run(flags...).isRefused(want) })
	}
}

func TestWhatNeedsAClusterIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", scenarios("routine", v1alpha1.RiskMedium, 1))
	for field, value := range map[string]string{"container": "{image: agent}", "workload": "{kind: Rollout, name: support}"} {
		p.write("run.yaml", manifest("EvalRun", "nightly", "dataset: {name: cases}", fmt.Sprintf("target: {%s: %s, port: 80}", field, value)))
		p.run().isRefused("spec.target."+field, "--target")
		p.run("--target", agentSaying(t, rightAnswer)).exits(exitPassed)
	}
	p.writeRun(uncalledAgent(t), "baseline: {gate: support}")
	p.run().isRefused("spec.baseline.gate", "--baseline")
}

func TestTheLowerBoundAndTheBudget(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", scenarios("routine", v1alpha1.RiskMedium, 10))
	priced := agentSaying(t, `{"output":"ok","usage":{"costUSD":0.004}}`)

	p.writeRun(priced, "policy: {lowerBound: true}")
	p.evalatch("validate", "-f", ".").isRefused("spec.policy.lowerBound: even a flawless run needs 35 counted scenarios")
	contains(t, p.run().exits(exitInconclusive).stderr.String(), "would take 35 scenarios")

	p.writeRun(priced, "policy: {budget: {totalCostUSD: 0.12, p95Latency: 1h}}")
	contains(t, p.run().exits(exitPassed).stderr.String(), "$0.12 in all, $0.004 a trial", "latency      p50 ")
	contains(t, p.run("--target", agentSaying(t, rightAnswer)).exits(exitInconclusive).stderr.String(), "30 of 30 finished trials gave no usage.costUSD")
	p.writeRun(priced, "policy: {budget: {meanCostUSD: 0.003}}")
	contains(t, p.run().exits(exitFailed).stderr.String(), "over meanCostUSD 0.003")
}
