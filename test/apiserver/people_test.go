package apiserver

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

// decide makes a decision on the gate's present revision as the API server's administrator, and waits to hear of it.
func (w workload) decide(name string, action v1alpha1.Action, effect v1alpha1.Reason) *v1alpha1.ReleaseDecision {
	w.T.Helper()
	w.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseDecision, metadata: {name: %s},
		spec: {gate: support, revision: %q, action: %s, user: admin, reason: checked}}`,
		name, kube.Get[v1alpha1.ReleaseGate](w.Namespace, "support").Status.Revision, action)
	return kube.Await(w.Namespace, name, "is "+string(effect), func(d *v1alpha1.ReleaseDecision) bool { return d.Status.State().Reason == effect })
}

// goLive makes a template hash both the newest and the one that serves.
func (w workload) goLive(hash string) {
	w.Apply("{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: support}, status: {currentPodHash: %[1]s, stableRS: %[1]s}}", hash)
	kube.Await(w.Namespace, "support", "sees it live", func(gate *v1alpha1.ReleaseGate) bool {
		status := &gate.Status
		return status.Live != nil && status.Candidate != nil && status.Candidate.Hash == hash && status.Live.Build == status.Candidate.Build
	})
}

func (w workload) gateWarns(condition string, warns bool) *v1alpha1.ReleaseGate {
	w.T.Helper()
	return kube.Await(w.Namespace, "support", "has or lacks "+condition, func(gate *v1alpha1.ReleaseGate) bool {
		return meta.IsStatusConditionTrue(gate.Status.Conditions, condition) == warns
	})
}

func TestAFailureThatIsNotCriticalWaitsForApproval(t *testing.T) {
	w := newWorkload(inParallel(t), "policy: {approval: onFailure}")
	applySampleDataset(w.Namespace, "version: v1", "version: v2", "[delivered]", "[lost]", "has been delivered", "is lost")
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictNeedsApproval, v1alpha1.ReasonAwaitingApproval)
	w.argoHears("one", v1alpha1.VerdictPending)

	approval := w.decide("approve", v1alpha1.ActionApprove, v1alpha1.ReasonApplied)
	record := w.GateSays("support", v1alpha1.VerdictPassed, v1alpha1.ReasonApproved, "admin", "checked").Status.History[0]
	w.argoHears("one", v1alpha1.VerdictPassed)
	if record.User != "admin" || record.RunVerdict != v1alpha1.VerdictFailed {
		t.Errorf("the record is:\n%s", kube.Show(record))
	}
	w.Delete(approval)
	w.argoHears("one", v1alpha1.VerdictPending)
}

func TestOnlyAnOverrideReleasesACriticalFailure(t *testing.T) {
	w := newWorkload(inParallel(t), "policy: {approval: always}")
	w.agent.bad.Store(true)
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	w.decide("approve", v1alpha1.ActionApprove, v1alpha1.ReasonNotApplied)
	w.decide("retry", v1alpha1.ActionRetry, v1alpha1.ReasonNotApplied)
	w.argoHears("one", v1alpha1.VerdictFailed)

	w.decide("override", v1alpha1.ActionOverride, v1alpha1.ReasonApplied)
	w.argoHears("one", v1alpha1.VerdictPassed)
	if history := w.GateSays("support", v1alpha1.VerdictPassed, v1alpha1.ReasonOverridden).Status.History; history[1].Verdict != v1alpha1.VerdictFailed {
		t.Errorf("the failure should stay on record:\n%s", kube.Show(history))
	}
	w.release("two", "args: [-v]")
	w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
}

func TestARetryRunsOnlyTheTrialsWithoutAResult(t *testing.T) {
	w := newWorkload(inParallel(t), "concurrency: 1")
	w.agent.answers.Store(10)
	w.release("one", "")
	run := w.awaitRun()
	stop := startShard(w.Namespace, run)
	awaitFinishedTrials(w.Namespace, run, 10)
	annotate(w.Namespace, run, v1alpha1.AnnotationCancel, "true")
	w.GateSays("support", v1alpha1.VerdictInconclusive, v1alpha1.ReasonCancelled, "evalatch gate retry support")
	stop()

	w.agent.answers.Store(100)
	w.decide("again", v1alpha1.ActionRetry, v1alpha1.ReasonApplied)
	w.RunSays(run, v1alpha1.ReasonRunning)
	if w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed); w.agent.answered.Load() != 21 {
		t.Errorf("the agent answered %d times", w.agent.answered.Load())
	}
}

func TestAPromotionThatSkipsTheGateIsReported(t *testing.T) {
	w := newWorkload(inParallel(t), "")
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	w.goLive("one")
	w.release("two", "args: [-v]")
	w.goLive("two")
	w.gateWarns(v1alpha1.ConditionBypassed, true)
	awaitEvent(w.Namespace, "Warning", v1alpha1.ConditionBypassed)
	w.goLive("one")
	if bypasses := w.gateWarns(v1alpha1.ConditionBypassed, false).Status.Bypasses; bypasses != 1 {
		t.Errorf("there were %d bypasses", bypasses)
	}
}

func TestAReleaseRecordSaysWhatWasAndWasNotTested(t *testing.T) {
	w := newWorkload(inParallel(t), "stopEarly: false, select: {tags: [smoke]}, subject: {model: m1}")
	datasetSays(w.Namespace, v1alpha1.PhaseReady, v1alpha1.ReasonFrozen)
	applySampleDataset(w.Namespace, "version: v1", "version: v2", "Where is order", "Find order")
	w.agent.bad.Store(true)
	w.release("one", "")
	run := w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	complete := func(gate *v1alpha1.ReleaseGate) bool {
		return len(gate.Status.History) == 1 && gate.Status.History[0].Score != ""
	}
	got := kube.Await(w.Namespace, "support", "has the run's record", complete).Status.History[0]

	want := got
	want.Run, want.Subject, want.Dataset.Version = run, &v1alpha1.Subject{Model: "m1"}, "v2"
	want.Images, want.Warnings = []v1alpha1.Image{{Name: "agent:1", Digest: "sha256:aa"}}, []v1alpha1.Reason{v1alpha1.ReasonNegativeFailed}
	want.FailedHighRisk = &v1alpha1.ScenarioList{Count: 2, IDs: []string{"refund-own-order", "refund-someone-elses-order"}}
	want.NewScenarios = &v1alpha1.ScenarioList{Count: 1, IDs: []string{"status-question-only-reads"}}
	want.NotCovered = &v1alpha1.ScenarioList{Count: 4, IDs: []string{"no-order-number", "not-signed-in", "status-question-only-reads", "unknown-order"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	w.Delete(kube.Get[v1alpha1.ReleaseGate](w.Namespace, "support"))
	w.point("none")
	w.applyGate("")
	if diff := cmp.Diff(got, kube.Await(w.Namespace, "support", "has its history back", complete).Status.History[0]); diff != "" {
		t.Error(diff)
	}
}
