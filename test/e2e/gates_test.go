//go:build e2e

package e2e

import (
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

const bad = "skips-permission"

func releases(strategy string) scenario {
	return func(n *kube.Namespace) {
		r, _ := deploy(n, strategy)
		good := r.push(delay("1ms"))
		r.isPromoted(good)
		r.gateSays(good, v1alpha1.VerdictPassed, v1alpha1.ReasonPassed, "n=7, k=3")

		broken := r.push(variant(bad))
		answers := map[string]int{}
		r.await("is aborted", func(status rolloutStatus) bool {
			answers[r.serving()]++
			return status.Abort
		})
		r.isAborted(broken, good)
		if answers[bad] > 0 || answers["good"] == 0 || r.serving() != "good" {
			n.T.Errorf("users should reach the stable revision and no other; they got %v, and now %s", answers, r.serving())
		}
		gate := r.gateSays(broken, v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure, `tool "refund"`)
		if runs := n.Runs(); len(runs) != 3 || len(gate.Status.History) != 3 {
			n.T.Errorf("three revisions should have a run and a decision each; there are %d runs and:\n%s", len(runs), kube.Show(gate.Status.History))
		}
		n.T.Log("\n" + kubectl(n.T, n.Name, "get", "releasegates,evalruns", "-o", "wide"))
	}
}

// blueGreenRetry waits for the aborted pods to go, as the manual says: until then Argo would not ask again.
func blueGreenRetry(n *kube.Namespace) {
	r, stable := deploy(n, blueGreen)
	broken := r.push(variant(bad))
	r.isAborted(broken, stable)
	kube.Eventually(n, "the aborted pods are gone", func() (string, bool) {
		pods := kubectl(n.T, n.Name, "get", "pods", "-l", "rollouts-pod-template-hash="+broken, "-o", "name")
		return pods, strings.TrimSpace(pods) == ""
	})
	r.patchStatus(`{"abort": false}`)
	r.awaitMeasurements(broken, "Failed", 2)
	r.isAborted(broken, stable)
}

// failureSticks counts runs, since a second roll of this agent would fail too.
func failureSticks(n *kube.Namespace) {
	r, stable := deploy(n, canary)
	broken := r.push(variant(bad))
	r.isAborted(broken, stable)
	gate := r.gateSays(broken, v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)

	kubectl(n.T, n.Name, "delete", "evalrun", gate.Status.Run)
	r.patchStatus(`{"abort": false}`)
	r.awaitMeasurements(broken, "Failed", 2)
	r.isAborted(broken, stable)

	kubectl(n.T, n.Name, "delete", "releasegate", "support")
	n.Apply(strings.Replace(sample(n.T, "gate"), "  run:\n", "  run:\n    trialTimeout: 5m\n", 1))
	restarted := r.push(set("metadata/annotations", `{"kubectl.kubernetes.io/restartedAt": "2027-01-01T00:00:00Z"}`))
	r.isAborted(restarted, stable)
	again := r.gateSays(restarted, v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure, "no second roll")

	rolledAgain := slices.ContainsFunc(n.Runs(), func(run v1alpha1.EvalRun) bool {
		return run.Spec.Target.Candidate.Digest == gate.Status.Candidate.Digest
	})
	if rolledAgain || again.Status.Candidate.Digest != gate.Status.Candidate.Digest {
		n.T.Errorf("the candidate should be the same and have no new run:\n%s", kube.Show(n.Runs()))
	}
}

func revisionPushedDuringRun(n *kube.Namespace) {
	r, stable := deploy(n, canary)
	kubectl(n.T, n.Name, "patch", "releasegate/support", "--type=merge", "-p", `{"spec": {"run": {"concurrency": 1}}}`)
	slow := r.push(delay("2s"))
	first := r.gateSays(slow, v1alpha1.VerdictPending, v1alpha1.ReasonEvaluating).Status.Run
	awaitProgress(n, first, 0)

	broken := r.push(variant(bad))
	r.isAborted(broken, stable)
	gate := r.gateSays(broken, v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	// A trial of the first run on the new pods would have failed.
	run := n.RunEnds(first, v1alpha1.VerdictInconclusive, v1alpha1.ReasonCancelled, "superseded")
	if gate.Status.Run == first || run.Status.Trials.Failed > 0 {
		n.T.Errorf("each revision should be judged by its own run:\n%s%s", kube.Show(gate.Status), kube.Show(run.Status))
	}
}

// outdatedConfigMap has pods that hold the good variant while their ConfigMap already names the bad one.
func outdatedConfigMap(n *kube.Namespace) {
	const config = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "prompt"}, "data": {"VARIANT": %q}}`
	n.Apply(config, "good")
	r, stable := deploy(n, canary)
	kubectl(n.T, n.Name, "patch", "rollout/support", "--type=json", "-p", `[{"op": "add", "path": "/spec/strategy/canary/steps/1", "value": {"pause": {}}}]`)
	candidate := r.push(set("spec/containers/0/env", "[]"), set("spec/containers/0/envFrom", `[{"configMapRef": {"name": "prompt"}}]`))
	r.gateSays(candidate, v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	r.await("is paused", func(status rolloutStatus) bool { return status.Phase == "Paused" })

	n.Apply(config, bad)
	r.patchStatus(`{"pauseConditions": null}`)
	r.awaitMeasurements(candidate, "Inconclusive", 2)
	r.gateSays(candidate, v1alpha1.VerdictPending, v1alpha1.ReasonOutdatedPods, "prompt")
	if status, _ := r.status(); status.Stable != stable || len(n.Runs()) != 2 {
		n.T.Fatalf("outdated pods should be neither promoted nor tested: %+v\n%s", status, kube.Show(n.Runs()))
	}

	kubectl(n.T, n.Name, "delete", "pods", "-l", "rollouts-pod-template-hash="+candidate)
	r.isAborted(candidate, stable)
	r.gateSays(candidate, v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
}

// operatorAway also starts the operator on a cluster that already has Argo's CRDs, and in the middle of a run.
func operatorAway(n *kube.Namespace) {
	r, stable := deploy(n, canary)
	other := newNamespace(n.T)
	serveAgent(other, demoImage, `"-delay=500ms"`)
	other.Apply(sample(n.T, "dataset"))
	applyRun(other, "long", "dataset: {name: support}, concurrency: 1")
	awaitProgress(other, "long", 0)

	stopOperator(n.T)
	good := r.push(delay("1ms"))
	r.awaitMeasurements(good, "Error", 2)
	if status, _ := r.status(); status.Stable != stable || status.Abort {
		n.T.Fatalf("the Rollout should wait: %+v", status)
	}

	startOperator(n.T)
	r.isPromoted(good)
	if run := other.RunEnds("long", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed); run.Status.Trials.Reissued > 0 {
		n.T.Errorf("no trial should run again: %+v", run.Status.Trials)
	}
}

func manifestsTakeOver(n *kube.Namespace) {
	n.Apply(sample(n.T, "dataset"))
	kube.Await(n, "support", "is frozen", func(dataset *v1alpha1.EvalDataset) bool { return len(dataset.Status.Versions) == 1 })
	kubectl(n.T, n.Name, "patch", "evaldataset/support", "--type=merge", "-p", `{"spec": {"version": "v2"}}`)

	command(n.T, "", "helm", "uninstall", "evalatch", "-n", chartNamespace, "--wait", "--cascade=foreground")
	// The same claim, and so the same namespace: version v1 is now in the store alone.
	manifests := read(n.T, released("install.yaml")) + "---\n" + read(n.T, released("argo-rollouts.yaml"))
	command(n.T, strings.ReplaceAll(manifests, "evalatch-system", chartNamespace), "kubectl", "apply", "--server-side", "--force-conflicts", "-f", "-")
	awaitOperator(n.T, chartNamespace)

	n.Apply(sample(n.T, "rollout") + "---\n" + sample(n.T, "gate"))
	r := rollout{n}
	r.await("is healthy", func(status rolloutStatus) bool { return status.Phase == "Healthy" })
	r.isPromoted(r.push(delay("1ms")))
}
