package apiserver

import (
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/browser"
)

func TestTheUIFollowsAGateWithItsUsersRights(t *testing.T) {
	w := newWorkload(inParallel(t), `stopEarly: false, subject: {prompt: "<img src=x onerror=pwned=1>"}`)
	term := newTerminal(w.Namespace)
	binary, err := buildCLI()
	w.Must(err)
	page := browser.Open(t, browser.Serve(t, binary, "--kubeconfig", term.kubeconfig))
	page.Shows("[role=alert]", "Not allowed", `"ann" cannot list`)

	w.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: viewer},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: evalatch-viewer}, subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: ann}]}`)
	for _, hash := range []string{"one", "two"} {
		w.release(hash, "args: ["+hash+"]")
		w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	}
	w.agent.bad.Store(true)
	w.release("three", "args: [three]")
	run := w.awaitRun()
	page.Go("/gates").Click(".row-link", "support").Shows(".title", "Pending").Shows(".notice", "Evaluating")

	startShard(w.Namespace, run)
	page.Shows(".title", "Failed").Shows(".notice", "Critical failure").Shows("tbody", "refund-own-order", "check_permission", "<img src=x")
	page.Shows(".chart title", "Passed: 100%", "Failed: ").Shows(".command", "evalatch gate override support -n "+w.Name).Look("gate")
	if points := page.Count(".chart .mark"); points != 3 {
		t.Errorf("the chart has %d revisions, and the gate has judged 3", points)
	}
	page.Click("#top a", "Gates").Shows("tbody", "Failed", "Critical failure").Look("gates")

	// Ann has no right to the operator's store, so she sees what the EvalRuns say.
	page.Click("#top a", "Runs").Shows(".notice", "the store cannot be read").Click(".row-link", run).Shows(".findings", "Critical failure").Shows(".notice", "Its trials cannot be shown").Look("unstored-run")
}
