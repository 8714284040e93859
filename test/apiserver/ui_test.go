package apiserver

import (
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/browser"
	"github.com/evalatch/evalatch/test/kube"
	"github.com/evalatch/evalatch/test/taubench"
)

func TestTheUIFollowsAGateWithItsUsersRights(t *testing.T) {
	w := newWorkload(inParallel(t), `stopEarly: false, subject: {prompt: "<img src=x onerror=pwned=1>"}`)
	l := newLaptop(w.Namespace)
	page := openUI(t, l)
	page.Shows("[role=alert]", "Not allowed", `ann" cannot list`)

	l.grant("evalatch-viewer")
	for _, hash := range []string{"one", "two"} {
		w.release(hash, "args: ["+hash+"]")
		w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
		w.goLive(hash)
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

	l.grant("evalatch-reader")
	kube.Eventually(w.Namespace, "the trials show", func() (int, bool) {
		grids := page.Go(page.Address()).Count(".grid")
		return grids, grids > 0
	})
	page.Go("/gates/support").Click(".row-link", "refund-own-order").Shows(".pair.headings", "Baseline", "Pass").Shows(".pair.onlyLeft", "check_permission")
	page.Click("summary", "Label this trace").Click(".option", "Wrong").Click("button", "Save the label").Shows("[role=alert]", "ask for the ClusterRole evalatch-writer")
	l.grant("evalatch-writer")
	l.sh("kubectl evalatch queue add all").exits(0)
	page.Click("button", "Save the label").Shows(".labels", "wrong", "system:serviceaccount:"+w.Name+":ann")
	page.Go("/runs").Shows("tbody", run).Look("cluster-runs")
	if rows := page.Count("tbody tr"); rows != 3 {
		t.Errorf("3 runs, each stored and an EvalRun, make %d rows", rows)
	}
}

func TestTheUIShowsAGateOnTauBench(t *testing.T) {
	path, found := taubench.Find()
	if !found {
		t.Skipf("the recording is not at %s", taubench.File)
	}
	n := inParallel(t)
	records, err := taubench.Load(path)
	n.Must(err)
	w := workload{n, &agent{Server: httptest.NewServer(records)}}
	t.Cleanup(w.agent.Close)
	n.Apply(`{"apiVersion": "evalatch.dev/v1alpha1", "kind": "EvalDataset", "metadata": {"name": "support"}, "spec": {"version": "a", "scenarios": [%s]}}`,
		strings.ReplaceAll(strings.TrimSpace(string(records.DatasetA())), "\n", ","))
	w.applyGate(`trials: 4, stopEarly: false, subject: {prompt: "<img src=x onerror=pwned=1>"}`)
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonPassRateTooLow)

	l := newLaptop(n)
	l.grant("evalatch-viewer")
	page := openUI(t, l).Go("/gates").Shows("tbody", "support", "Failed", "42%").Look("taubench-gates")
	page.Click(".row-link", "support").Shows(".notice", "Pass rate too low").Shows("tbody", "task-0", "<img src=x").Shows(".chart title", "Failed: 42%").Look("taubench-gate")
}

func openUI(t *testing.T, l laptop) *browser.Page {
	binary, err := buildCLI()
	l.Must(err)
	kubeconfig := l.env[slices.IndexFunc(l.env, func(variable string) bool { return strings.HasPrefix(variable, "KUBECONFIG=") })]
	return browser.Open(t, browser.Serve(t, binary, "--kubeconfig", strings.TrimPrefix(kubeconfig, "KUBECONFIG=")))
}
