//go:build e2e

package e2e

import (
	"slices"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

// TestFlagger releases through the recipes in config/flagger, with the real Flagger.
func TestFlagger(t *testing.T) {
	connect(t)
	installChart(t)
	t.Cleanup(func() { showOperatorLog(t) })
	installFlagger(t)
	together(t, "releases", map[string]scenario{
		"blue-green":                     flaggerBlueGreen,
		"weighted":                       flaggerWeighted,
		"a copy with other env":          flaggerFromWorkload,
		"a revision pushed during a run": flaggerPushDuringRun,
		"a revert during a run":          flaggerRevertDuringRun,
		"an approval":                    flaggerApproval,
		"an operator out of reach":       flaggerOutage,
		"a skipped analysis":             flaggerSkipAnalysis,
	})
}

var flaggerBadImage = set("spec/containers/0/image", `"evalatch-demo-agent:bad"`)

// flaggerBlueGreen's bad revision is a prompt edited in place, which leaves the pod template that has just passed as it is.
func flaggerBlueGreen(n *kube.Namespace) {
	c := startCanary(n, "blue-green")
	c.push(delay("1ms"))
	if gate := c.isPromoted(); gate.Status.Live.Bypassed {
		n.T.Errorf("the release went through the gate:\n%s", kube.Show(gate.Status))
	}

	c.patch("configmap/prompt", `{"op": "add", "path": "/data/VARIANT", "value": "`+bad+`"}`)
	c.awaitRelease()
	c.isRolledBack()
}

func flaggerWeighted(n *kube.Namespace) {
	c := startCanary(n, "weighted")
	// The run outlasts two of Flagger's intervals.
	c.setRun(`{"concurrency": 1}`)
	c.push(delay("1s"))
	c.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonEvaluating)
	kube.Await(n, "support-canary", "has traffic", func(ingress *networkingv1.Ingress) bool {
		return ingress.Annotations["nginx.ingress.kubernetes.io/canary-weight"] == "25"
	})
	if gate := kube.Get[v1alpha1.ReleaseGate](n, "support"); gate.Status.Verdict != v1alpha1.VerdictPassed {
		n.T.Fatalf("traffic shifted before the pass:\n%s", kube.Show(gate.Status))
	}
	if c.events("waiting for traffic increase approval") == 0 {
		n.T.Error("Flagger should have been refused traffic during the run")
	}
	c.isPromoted()

	c.push(flaggerBadImage)
	c.isRolledBack()
}

// flaggerFromWorkload sends the trials to a port that only a copy with the gate's env listens on.
func flaggerFromWorkload(n *kube.Namespace) {
	c := startCanary(n, "blue-green")
	c.setRun(`{"target": {"port": 9090, "container": {"fromWorkload": true,
		"env": [{"name": "PORT", "value": "9090"}], "readinessProbe": {"httpGet": {"port": 9090}}}}}`)
	c.push(set("spec/containers/0/args", `["-listen=:$(PORT)"]`), set("spec/containers/0/env", `[{"name": "PORT", "value": "8080"}]`))
	c.isPromoted()

	c.push(flaggerBadImage)
	c.isRolledBack()
}

// startSlowRun returns while the run of a new revision is under way and Flagger is past pre-rollout.
func (c flaggerCanary) startSlowRun() *v1alpha1.ReleaseGate {
	c.setRun(`{"concurrency": 1}`)
	c.push(delay("3s"))
	c.await("has begun its analysis", func(s canaryStatus) bool { return s.Iterations > 0 })
	gate := c.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonEvaluating)
	awaitProgress(c.Namespace, gate.Status.Run, 0)
	return gate
}

func flaggerPushDuringRun(n *kube.Namespace) {
	c := startCanary(n, "blue-green")
	first := c.startSlowRun().Status.Run
	c.patch("deployment/support", delay("1ms"), flaggerBadImage)
	c.isRolledBack()
	// A trial of the first run on the new pods would have failed.
	if run := n.RunEnds(first, v1alpha1.VerdictInconclusive, v1alpha1.ReasonCancelled); run.Status.Trials.Failed > 0 {
		n.T.Errorf("each revision should be judged by its own run:\n%s", kube.Show(run.Status))
	}

	// Flagger tries a revision again only after a restart, which must not lose the override.
	c.decide(kube.Get[v1alpha1.ReleaseGate](n, "support").Status.History[0].Revision, v1alpha1.ActionOverride)
	kubectl(n.T, n.Name, "rollout", "restart", "deployment/support")
	c.awaitRelease()
	c.isPromoted()
	awaitVariant(n, bad)
}

// flaggerRevertDuringRun goes back to the promoted template. Flagger sees no change, and its checksum still names the other revision.
func flaggerRevertDuringRun(n *kube.Namespace) {
	c := startCanary(n, "blue-green")
	abandoned := c.startSlowRun().Status
	c.patch("deployment/support", set("spec/containers/0/args", `["-listen=:8080"]`))
	gate := c.isPromoted()
	n.RunEnds(abandoned.Run, v1alpha1.VerdictInconclusive, v1alpha1.ReasonCancelled)
	if slices.ContainsFunc(gate.Status.History, func(record v1alpha1.ReleaseRecord) bool {
		return record.Revision == abandoned.Revision && record.Verdict == v1alpha1.VerdictPassed
	}) {
		n.T.Errorf("the pass was filed under the revision that was abandoned:\n%s", kube.Show(gate.Status))
	}
}

func flaggerApproval(n *kube.Namespace) {
	c := startCanary(n, "blue-green")
	c.setRun(`{"policy": {"approval": "always"}}`)
	c.push(delay("1ms"))
	c.isHeld()
	gate := c.GateSays("support", v1alpha1.VerdictNeedsApproval, v1alpha1.ReasonAwaitingApproval)

	user := c.decide(gate.Status.Revision, v1alpha1.ActionApprove)
	if record := c.isPromoted().Status.History[0]; record.Reason != v1alpha1.ReasonApproved || record.User != user {
		n.T.Errorf("the approval should be on record:\n%s", kube.Show(record))
	}
}

// flaggerSkipAnalysis takes a path on which Flagger calls no webhook. The revision is too slow to get a verdict first.
func flaggerSkipAnalysis(n *kube.Namespace) {
	c := startCanary(n, "blue-green")
	c.patch("canary/support", `{"op": "add", "path": "/spec/skipAnalysis", "value": true}`)
	c.push(flaggerBadImage, delay("1m"))
	awaitVariant(n, bad)
	awaitBypass(n)
}

// flaggerOutage gives Flagger a Service without endpoints, since the other scenarios need the operator.
func flaggerOutage(n *kube.Namespace) {
	n.Apply(`{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "evalatch"}, "spec": {"ports": [{"port": 8080}]}}`)
	c := startCanary(n, "blue-green")
	c.callOperatorIn(n.Name)
	c.push(delay("1ms"))
	c.await("has lost a call of pre-rollout", func(s canaryStatus) bool { return s.FailedChecks > 0 })
	c.callOperatorIn(chartNamespace)
	c.await("has begun its analysis", func(s canaryStatus) bool { return s.Iterations > 0 })

	c.callOperatorIn(n.Name)
	c.GateSays("support", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	c.isHeld()
	c.callOperatorIn(chartNamespace)
	c.isPromoted()
}
