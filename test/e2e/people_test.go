//go:build e2e

package e2e

import (
	"os"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

// act runs one of the gate commands as a user would.
func (r rollout) act(verb string) {
	command(r.T, "", os.Getenv("EVALATCH"), "gate", verb, "support", "-n", r.Name, "--reason", "checked")
}

func approvalIsWaitedFor(n *kube.Namespace) {
	r, stable := deploy(n, canary)
	kubectl(n.T, n.Name, "patch", "releasegate/support", "--type=merge", "-p", `{"spec": {"run": {"policy": {"approval": "always"}}}}`)
	good := r.push(delay("1ms"))
	r.gateSays(good, v1alpha1.VerdictNeedsApproval, v1alpha1.ReasonAwaitingApproval)
	r.awaitMeasurements(good, "Inconclusive", r.measurements(good, "Inconclusive")+1)
	if status, _ := r.status(); status.Stable != stable || status.Abort {
		n.T.Fatalf("the Rollout should wait: %+v", status)
	}
	r.act("approve")
	r.isPromoted(good)
}

func rollbacks(n *kube.Namespace) {
	r, first := deploy(n, canary)
	asFirst := set("spec/containers/0/args", `["-listen=:8080"]`)
	second := r.push(delay("1ms"))
	r.isPromoted(second)
	r.isPromoted(r.push(asFirst))
	if runs := n.Runs(); len(runs) != 2 {
		n.T.Errorf("going back to %s should take no run:\n%s", first, kube.Show(runs))
	}

	// The dataset has moved on, and its run would take hours.
	kubectl(n.T, n.Name, "patch", "evaldataset/support", "--type=json", "-p",
		`[{"op": "replace", "path": "/spec/version", "value": "v2"}, {"op": "remove", "path": "/spec/scenarios/2"}]`)
	kubectl(n.T, n.Name, "patch", "releasegate/support", "--type=merge", "-p",
		`{"spec": {"run": {"dataset": {"version": "v2"}, "rateLimit": {"requests": 1, "per": "1h"}}}}`)
	r.push(delay("1ms"))
	r.gateSays(second, v1alpha1.VerdictPending, v1alpha1.ReasonEvaluating)
	r.act("override")
	r.isPromoted(second)
	if bypasses := r.gateSays(second, v1alpha1.VerdictPassed, v1alpha1.ReasonOverridden).Status.Bypasses; bypasses > 0 {
		n.T.Errorf("there were %d bypasses", bypasses)
	}
}

func fullPromotionIsReported(n *kube.Namespace) {
	r, stable := deploy(n, canary)
	broken := r.push(variant(bad))
	r.isAborted(broken, stable)
	r.patchStatus(`{"abort": false, "promoteFull": true}`)
	kube.Await(n, "support", "reports the bypass", func(gate *v1alpha1.ReleaseGate) bool {
		return meta.IsStatusConditionTrue(gate.Status.Conditions, v1alpha1.ConditionBypassed) && gate.Status.Verdict == v1alpha1.VerdictFailed
	})
}
