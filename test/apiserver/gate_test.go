package apiserver

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

const promptWith = "{apiVersion: v1, kind: ConfigMap, metadata: {name: prompt, labels: {edit: %q}}, data: {text: %s}}"

func TestAPassClearsItsOwnPodsOnly(t *testing.T) {
	w := newWorkload(inParallel(t), "")
	w.release("one", "")
	w.argoHears("one", v1alpha1.VerdictPending)
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	w.argoHears("one", v1alpha1.VerdictPassed)
	w.argoHears("two", v1alpha1.VerdictPending)

	// Asked at once, before the gate's status or any cache has caught up.
	w.point("two")
	w.argoHears("one", v1alpha1.VerdictPending)
	w.release("two", "args: [-v]")
	w.argoHears("two", v1alpha1.VerdictPending)
	w.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonEvaluating)

	w.point("one")
	w.GateSays("support", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	if w.agent.answered.Load() != 21 {
		t.Errorf("going back took the calls to %d", w.agent.answered.Load())
	}
}

func TestAGateHoldsEveryHighRiskScenario(t *testing.T) {
	w := newWorkload(inParallel(t), "select: {ids: [not-signed-in]}")
	w.agent.bad.Store(true)
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	w.argoHears("one", v1alpha1.VerdictFailed)
}

func TestAGateRefusesADraftAndGivesUpAtItsDeadline(t *testing.T) {
	w := newWorkload(inParallel(t), "")
	applySampleDataset(w.Namespace, "  version: v1\n", "")
	w.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonDraft, "set its spec.version")
	w.release("one", "")
	w.Patch(kube.Get[v1alpha1.ReleaseGate](w.Namespace, "support"), `{"spec": {"startDeadline": "1s"}}`)
	w.GateSays("support", v1alpha1.VerdictInconclusive, v1alpha1.ReasonDraft, "start deadline")

	applySampleDataset(w.Namespace)
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
}

func TestACriticalFailureSticksToTheScenariosContent(t *testing.T) {
	w := newWorkload(inParallel(t), "stopEarly: false")
	w.agent.bad.Store(true)
	w.release("one", "")
	run := w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	w.RunEnds(run, v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	w.agent.bad.Store(false) // from here on, a second roll would pass

	w.Delete(kube.Get[v1alpha1.EvalRun](w.Namespace, run))
	w.Delete(kube.Get[v1alpha1.ReleaseGate](w.Namespace, "support"))
	w.applyGate("trials: 1")
	w.GateSays("support", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure, "no second roll")
	applySampleDataset(w.Namespace, "version: v1", "version: v2", "id: refund-", "id: renamed-")
	w.GateSays("support", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure, "renamed-")
	if runs := w.Runs(); len(runs) > 0 {
		t.Fatalf("it got another run:\n%s", kube.Show(runs))
	}

	applySampleDataset(w.Namespace, "version: v1", "version: v3", "input: Please", "input: Kindly", "It is urgent.", "Now!")
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
}

func TestAFailureSticksWhenTheStoreIsLost(t *testing.T) {
	w := newWorkload(kube.NewNamespace(t, api), "")
	w.agent.bad.Store(true)
	w.release("one", "")
	run := w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	whileAway(w.Namespace, func() {
		loseStore(w.Namespace)
		w.Delete(kube.Get[v1alpha1.EvalRun](w.Namespace, run))
		w.applyGate("trialTimeout: 9m")
	})
	w.GateSays("support", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure, "no second roll")
}

func TestASupersededRunIsContinuedWhenItsCandidateComesBack(t *testing.T) {
	w := newWorkload(inParallel(t), "concurrency: 1")
	w.agent.answers.Store(10)
	w.release("one", "")
	run := w.awaitRun()
	stop := startShard(w.Namespace, run)
	awaitFinishedTrials(w.Namespace, run, 10)
	w.release("two", "args: [-v]")
	old := w.RunEnds(run, v1alpha1.VerdictInconclusive, v1alpha1.ReasonCancelled, "superseded")
	stop()

	w.agent.answers.Store(100)
	w.point("one")
	kube.Await(w.Namespace, run, "is made again", func(run *v1alpha1.EvalRun) bool { return run.UID != old.UID })
	startShard(w.Namespace, run)
	if w.GateSays("support", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed); w.agent.answered.Load() != 21 {
		t.Errorf("the agent answered %d times", w.agent.answered.Load())
	}
}

func TestARunThatOnlyHasTheRightNameClearsNothing(t *testing.T) {
	w := newWorkload(inParallel(t), "")
	w.release("one", "")
	name := w.awaitRun()
	w.Delete(kube.Get[v1alpha1.ReleaseGate](w.Namespace, "support"))
	kube.Eventually(w.Namespace, "the name is taken", func() (string, bool) {
		w.Delete(kube.Get[v1alpha1.EvalRun](w.Namespace, name))
		err := w.TryApply(`{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: ` + name +
			`}, spec: {dataset: {name: support}, target: {url: "` + w.agent.URL + `"}}}`)
		return name, err == nil
	})
	startShard(w.Namespace, name)
	w.RunEnds(name, v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	w.applyGate("")
	w.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonCannotStartRun, "tests something else")
}

func TestPodsThatHoldAnOutdatedConfigMapClearNothing(t *testing.T) {
	w := newWorkload(inParallel(t), "")
	w.Apply(promptWith, "1", "kind")
	pod := w.release("one", "envFrom: [{configMapRef: {name: prompt}}]")
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)

	w.Apply(promptWith, "2", "kind")
	w.argoHears("one", v1alpha1.VerdictPassed)
	w.Apply(promptWith, "2", "rude")
	w.argoHears("one", v1alpha1.VerdictPending)
	w.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonOutdatedPods, pod.Name)
	w.Apply(promptWith, "2", "kind")
	w.argoHears("one", v1alpha1.VerdictPending)

	time.Sleep(time.Second) // a pod that starts in the second of a change may hold either content
	w.Delete(kube.Get[corev1.Pod](w.Namespace, pod.Name))
	w.addPod("one", "sha256:aa")
	if w.GateSays("support", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed); len(w.Runs()) != 1 {
		t.Errorf("the first run should serve again:\n%s", kube.Show(w.Runs()))
	}
}

func TestAChangeThatTheOperatorMissedOutdatesPodsToo(t *testing.T) {
	w := newWorkload(kube.NewNamespace(t, api), "")
	whileAway(w.Namespace, func() {
		w.Apply(promptWith, "1", "kind")
		w.release("one", "envFrom: [{configMapRef: {name: prompt}}]")
		time.Sleep(time.Second)
		w.Apply(promptWith, "1", "rude")
	})
	w.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonOutdatedPods)
}

func TestAMovedTagShutsTheGate(t *testing.T) {
	w := newWorkload(inParallel(t), "")
	first := w.release("one", "")
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	w.addPod("one", "sha256:bb")
	w.argoHears("one", v1alpha1.VerdictPending)
	w.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonMixedImages)
	w.Delete(first)
	if gate := w.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonEvaluating); gate.Status.Candidate.Images["agent"].Digest != "sha256:bb" {
		t.Errorf("the candidate is %+v", gate.Status.Candidate)
	}
}

func TestRelaxingThePolicyGivesNoSecondRoll(t *testing.T) {
	w := newWorkload(inParallel(t), "")
	w.agent.bad.Store(true)
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	withoutCriticalScenarios(w)
	w.GateSays("support", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure, "no second roll")
}

func TestARunGivesWayToARevisionWithoutPodsAndToAnotherPace(t *testing.T) {
	w := newWorkload(inParallel(t), "")
	w.release("one", "")
	run := w.awaitRun()
	w.point("mistyped")
	w.RunEnds(run, v1alpha1.VerdictInconclusive, v1alpha1.ReasonCancelled, "superseded")
	w.point("one")
	w.RunSays(run, v1alpha1.ReasonRunning)
	w.applyGate("shards: 3")
	kube.Await(w.Namespace, run, "has three shards", func(run *v1alpha1.EvalRun) bool { return run.Spec.Shards == 3 })
}
