package apiserver

import (
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

// withoutCriticalScenarios leaves the bad agent's failures to the comparison alone.
func withoutCriticalScenarios(w workload) {
	applySampleDataset(w.Namespace, "version: v1", "version: v2", "risk: high", "risk: medium", "tier: golden", "tier: edge")
}

func TestARevisionIsComparedWithTheLastRelease(t *testing.T) {
	w := newWorkload(inParallel(t), "policy: {minPassRate: 0.5}")
	withoutCriticalScenarios(w)
	w.release("one", "")
	released := w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	w.goLive("one")
	w.release("two", "args: [two]")
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed) // and is never released
	w.Delete(kube.Get[v1alpha1.EvalRun](w.Namespace, released))

	w.agent.bad.Store(true)
	w.release("three", "args: [three]")
	run := w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonScenarioRegressed)
	if comparison := w.RunEnds(run, v1alpha1.VerdictFailed, v1alpha1.ReasonScenarioRegressed).Status.Comparison; comparison.Baseline != released {
		t.Errorf("the comparison is:\n%s", kube.Show(comparison))
	}

	applyRun(w.Namespace, "by-gate", w.agent.URL, "dataset: {name: support}, policy: {minPassRate: 0.5}, baseline: {gate: support}")
	startShard(w.Namespace, "by-gate")
	w.RunEnds("by-gate", v1alpha1.VerdictFailed, v1alpha1.ReasonScenarioRegressed)
}

func TestAGateHoldsToItsPinnedRun(t *testing.T) {
	w := newWorkload(inParallel(t), "policy: {minPassRate: 0.5}, baseline: {run: launch}")
	withoutCriticalScenarios(w)
	applyRun(w.Namespace, "launch", w.agent.URL, "dataset: {name: support, version: v2}")
	startShard(w.Namespace, "launch")
	w.RunEnds("launch", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	w.agent.bad.Store(true)
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonScenarioRegressed)
}

func TestABaselineThatWasNamedAndIsMissingIsNoPass(t *testing.T) {
	t.Parallel()
	for _, baseline := range []string{"run: none", "gate: none", "run: run"} {
		t.Run(baseline, func(t *testing.T) {
			n := inParallel(t)
			startRun(n, "baseline: {"+baseline+"}")
			startShard(n, "run")
			n.RunEnds("run", v1alpha1.VerdictInconclusive, v1alpha1.ReasonBaselineNotComparable)
		})
	}
}

func TestAScheduledRunWarnsOfDriftAndShutsNothing(t *testing.T) {
	w := newWorkload(inParallel(t), "select: {tags: [smoke]}")
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	w.goLive("one")

	w.agent.bad.Store(true)
	w.Patch(kube.Get[v1alpha1.ReleaseGate](w.Namespace, "support"), `{"spec": {"staleAfter": "1s", "schedule": {"cron": "@every 1s"}}}`)
	name := kube.Await(w.Namespace, "support", "has a scheduled run", func(gate *v1alpha1.ReleaseGate) bool {
		return gate.Status.Schedule != nil && gate.Status.Schedule.Run != ""
	}).Status.Schedule.Run
	startShard(w.Namespace, name)
	if status := w.RunEnds(name, v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure).Status; status.Score.N != 7 || status.Comparison == nil {
		t.Errorf("it should run every scenario against the release:\n%s", kube.Show(status))
	}
	w.gateWarns(v1alpha1.ConditionDrifted, true)
	w.gateWarns(v1alpha1.ConditionDatasetStale, true)
	w.Patch(kube.Get[v1alpha1.ReleaseGate](w.Namespace, "support"), `{"spec": {"schedule": {"cron": "@yearly"}}}`)
	w.argoHears("one", v1alpha1.VerdictPassed)
}

func TestARunThatWasSparedTheGatesBaselineClearsNothing(t *testing.T) {
	w := newWorkload(inParallel(t), "baseline: {run: missing}")
	w.release("one", "")
	own := kube.Get[v1alpha1.EvalRun](w.Namespace, w.evaluate(v1alpha1.VerdictInconclusive, v1alpha1.ReasonBaselineNotComparable))
	copied := &v1alpha1.EvalRun{Spec: own.Spec}
	copied.Name, copied.Spec.Baseline = "copy", nil
	w.Must(w.Client.Create(t.Context(), copied))
	w.RunEnds("copy", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	w.argoHears("one", v1alpha1.VerdictInconclusive)
}

func TestABudgetLetsTheCriticalTrialsFinishAndThenAsksAPerson(t *testing.T) {
	w := newWorkload(inParallel(t), "concurrency: 1, policy: {approval: onFailure, budget: {p95Latency: 0.001ms}}")
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictNeedsApproval, v1alpha1.ReasonAwaitingApproval)
}
