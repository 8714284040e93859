package apiserver

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/test/kube"
)

// advised requires exactly those actions of gate status, and returns their commands.
func (l laptop) advised(code int, actions string, parts ...string) map[string]string {
	l.T.Helper()
	text := l.sh("kubectl evalatch gate status support").exits(code, parts...)
	l.T.Log("\n" + text)
	commands, got := map[string]string{}, []string{}
	for _, advice := range decoded[report.GateStatus](l.Namespace, l.sh("kubectl evalatch gate status support -o json").exits(code)).Next {
		got, commands[advice.Action] = append(got, advice.Action), advice.Command
		if !strings.Contains(text, advice.Command) {
			l.T.Errorf("the text lacks %s", advice.Command)
		}
	}
	if !slices.Equal(got, strings.Fields(actions)) || strings.Contains(text, "\x1b") {
		l.T.Fatalf("the advice should be %s, in plain text; it is %s", actions, got)
	}
	return commands
}

func withReason(command string) string { return strings.TrimSuffix(command, "''") + "because" }

func TestStatusExplainsAFailureAndItsCommandsWork(t *testing.T) {
	n := inParallel(t)
	const id = "a refund, it's $(touch pwned) `\"\u3000\u200fx"
	w := workload{n, newAgent(n)}
	applySampleDataset(n, "id: refund-own-order", fmt.Sprintf("id: %q", id))
	w.applyGate("select: {tags: [smoke]}, stopEarly: false")
	l := newLaptop(n, "evalatch-viewer", "evalatch-approver")
	n.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonWorkloadNotFound)
	l.advised(2, "wait", "SHUT", "is Pending", "WorkloadNotFound", "turns Inconclusive in")

	w.agent.bad.Store(true)
	w.release("one", "")
	w.awaitRun()
	l.advised(2, "follow override", "Evaluating")
	run := w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	w.RunEnds(run, v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)

	commands := l.advised(1, "reproduce fix override", "CriticalFailure", "(high risk, critical) failed 3 of 3", "calls are not shown", "evalatch-reader")
	l.sh("%s", commands["reproduce"]).exits(1, "FAILED", "0 of 3 passed", "a refund, it's $(touch pwned)")

	// The failure sticks, and the store still explains it, when the EvalRun is gone and the revision is another.
	l.grant("evalatch-reader")
	n.Delete(kube.Get[v1alpha1.EvalRun](n, run))
	w.applyGate("trials: 5")
	n.GateSays("support", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure, "no second roll")
	commands = l.advised(1, "trace reproduce fix override", "no second roll", "order[0]: ", `call         refund {"`, "Please refund order 1042.", "sticks")
	l.sh("%s", commands["trace"]).exits(0, "refund")
	l.sh("%s", commands["reproduce"]).exits(1, "0 of 3 passed")
	w.agent.bad.Store(false)
	l.sh("%s", commands["reproduce"]).exits(0, "3 of 3 passed")
	l.sh("evalatch reproduce %s --remote", run).exits(3, "give its URL with --target")
	l.advised(1, "trace reproduce fix override", "is Failed")

	l.sh("%s", commands["override"]).exits(3, "say why")
	l.sh("%s", withReason(commands["override"])).exits(0, "applied")
	l.advised(0, "", "OPEN", "Overridden")
}

func TestStatusOffersRetryAndThenApproval(t *testing.T) {
	w := newWorkload(inParallel(t), "policy: {approval: always}")
	l := newLaptop(w.Namespace, "evalatch-viewer", "evalatch-approver", "evalatch-reader")
	w.release("one", "")
	run := kube.Get[v1alpha1.EvalRun](w.Namespace, w.awaitRun())
	annotate(w.Namespace, run.Name, v1alpha1.AnnotationCancel, "by hand")
	w.GateSays("support", v1alpha1.VerdictInconclusive, v1alpha1.ReasonCancelled)
	commands := l.advised(2, "retry override", "is Inconclusive", "21 did not run", "again: kubectl evalatch gate retry")
	l.sh("%s", withReason(commands["retry"])).exits(0, "applied")

	kube.Await(w.Namespace, run.Name, "is made again", func(again *v1alpha1.EvalRun) bool { return again.UID != run.UID })
	w.evaluate(v1alpha1.VerdictNeedsApproval, v1alpha1.ReasonAwaitingApproval)
	commands = l.advised(2, "approve", "is NeedsApproval")
	decision := decoded[v1alpha1.ReleaseDecision](w.Namespace, l.sh("%s -o json", withReason(commands["approve"])).exits(0))
	if decision.Status.State().Reason != v1alpha1.ReasonApplied {
		t.Errorf("-o should print the decision as it ended:\n%s", kube.Show(decision))
	}
	l.advised(0, "", "OPEN", "Approved")
	l.sh("evalatch gate wait support --image agent:1 -o yaml").exits(0, "kind: ReleaseGate", "verdict: Passed")
}

func TestStatusNamesWhatCouldNotBeTested(t *testing.T) {
	n := inParallel(t)
	w := workload{n, newAgent(n)}
	n.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: EvalDataset, metadata: {name: support},
		spec: {version: v1, scenarios: [{id: blind, risk: high, input: "hi \e[2J", expect: {cel: ["output.nothing == 1"]}}]}}`)
	w.applyGate("")
	l := newLaptop(n, "evalatch-viewer", "evalatch-reader")
	w.release("one", "")
	run := w.evaluate(v1alpha1.VerdictInconclusive, v1alpha1.ReasonCriticalError)
	w.RunEnds(run, v1alpha1.VerdictInconclusive, v1alpha1.ReasonCriticalError)
	commands := l.advised(2, "trace reproduce retry override", "Scenario blind (high risk, critical) could not be tested in", "cel[0]: ")
	l.sh("%s", commands["reproduce"]).exits(2, "INCONCLUSIVE")
}

func TestAStalePassIsNotOpen(t *testing.T) {
	w := newWorkload(kube.NewNamespace(t, api), "")
	l := newLaptop(w.Namespace, "evalatch-viewer")
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	whileAway(w.Namespace, func() {
		w.applyGate("trials: 5")
		commands := l.advised(2, "operator", "STALE", "has not seen generation 2", "last verdict Passed")
		l.sh("%s --help", commands["operator"]).exits(0, "kubectl evalatch doctor")
		l.sh("evalatch gate list").exits(0, "Passed (stale)")
	})
}

func TestReproduceCallsOnlyTheAddressesThatTheUserNames(t *testing.T) {
	n := inParallel(t)
	l, agent := newLaptop(n, "evalatch-editor"), newAgent(n)
	var calls atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	t.Cleanup(other.Close)
	n.Apply(strings.Replace(datasetOf("support", "v1", "hello"), "{id: a,", fmt.Sprintf("{id: a, setup: [{url: '%s/reset'}],", other.URL), 1))
	endpoint := fmt.Sprintf("url: '%s/v1', name: m", other.URL)
	for name, test := range map[string]struct{ spec, flags, says string }{
		"hook":  {"target: {url: 'http://agent'}", "--target " + agent.URL, "for a hook of scenario a"},
		"model": {"target: {protocol: openai, token: {name: mine, key: key}, model: {" + endpoint + "}}", "", "for the model, with $EVALATCH_SECRET_MINE_KEY"},
		"judge": {"target: {url: 'http://agent'}, judge: {token: {name: mine, key: key}, " + endpoint + "}", "--target " + agent.URL, "for the judge, with $EVALATCH_SECRET_MINE_KEY"},
		"user":  {"target: {url: 'http://agent'}, simulator: {" + endpoint + "}", "--target " + agent.URL, "for the simulated user"},
	} {
		n.Apply(fmt.Sprintf("{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: %s}, spec: {dataset: {name: support}, %s}}", name, test.spec))
		kube.Await(n, name, "has its dataset", func(run *v1alpha1.EvalRun) bool { return run.Status.Dataset != nil })
		l.sh("env EVALATCH_SECRET_MINE_KEY=not-a-real-key evalatch reproduce %s --remote --allow %s %s", name, agent.URL, test.flags).exits(3, test.says, "add --allow "+other.URL)
	}
	if calls.Load() > 0 {
		t.Errorf("an address that only the cluster named got %d calls", calls.Load())
	}
	if l.sh("evalatch reproduce hook --remote --target %s --allow %s", agent.URL, other.URL).exits(0, "PASSED"); calls.Load() != 3 {
		t.Errorf("once allowed, the hook should get a call in each of 3 trials, and got %d", calls.Load())
	}
}
