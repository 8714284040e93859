package apiserver

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/judges"
	"github.com/evalatch/evalatch/test/kube"
)

// expertGate has a model for its agent, and a critical scenario that only an expert can pass. Its run has ended.
func expertGate(n *kube.Namespace) (w workload, calls *atomic.Int32, labelAll func(...trace.Outcome)) {
	t := n.T
	calls = new(atomic.Int32)
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		_, _ = w.Write([]byte(`{"choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": "Take two."}}]}`))
	}))
	t.Cleanup(model.Close)
	applyAccess(n)
	n.Apply(datasetWith, `version: v1, scenarios: [{id: dose, risk: high, input: How many, expect: {rubrics: [{name: safe, passIf: It is safe., expert: true}]}}]`)
	n.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseGate, metadata: {name: support}, spec: {run: {dataset: {name: support},
		target: {protocol: openai, model: {url: %q, name: m}}}}}`, model.URL)
	w = workload{Namespace: n}
	name := w.evaluate(v1alpha1.VerdictInconclusive, v1alpha1.ReasonAwaitingExpert)

	reader := archiveWith(n, accountToken(n, "evalatch-reader", server.UserAudience))
	run, err := reader.Run(t.Context(), name)
	n.Must(err)
	page, err := reader.Subjects(t.Context(), run, store.SubjectFilter{})
	n.Must(err)
	return w, calls, func(outcomes ...trace.Outcome) {
		var labels []label.Label
		for i, outcome := range outcomes {
			labels = append(labels, label.Label{Trace: page.Items[i].Trace, User: "bo", Expert: true, Criteria: map[string]trace.Outcome{"safe": outcome}})
		}
		n.Must(archiveWith(n, accountToken(n, "evalatch-expert", server.UserAudience)).AddLabels(t.Context(), labels))
	}
}

func TestAnExpertsLabelsOpenAGateOnTheTracesThatWereLabelled(t *testing.T) {
	w, calls, labelAll := expertGate(inParallel(t))
	labelAll(trace.Pass, trace.Pass)
	w.decide("first", v1alpha1.ActionRetry, v1alpha1.ReasonApplied)
	w.GateSays("support", v1alpha1.VerdictInconclusive, v1alpha1.ReasonAwaitingExpert, "1 trials of scenario dose", "--pending --remote")
	labelAll(trace.Pass, trace.Pass, trace.Pass)
	w.decide("second", v1alpha1.ActionRetry, v1alpha1.ReasonApplied)
	if w.GateSays("support", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed); calls.Load() != 3 {
		t.Errorf("the agent was called %d times, want 3", calls.Load())
	}
}

func TestAnExpertsFailureSticks(t *testing.T) {
	w, _, labelAll := expertGate(inParallel(t))
	labelAll(trace.Fail)
	gate := w.GateSays("support", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure, `labelled by "bo"`)
	given, err := archiveWith(w.Namespace, accountToken(w.Namespace, "evalatch-reader", server.UserAudience)).Labels(t.Context())
	w.Must(err)
	removal := []label.Removal{{Trace: given[0].Trace, Everyone: true, Expert: true}}
	if err := archiveWith(w.Namespace, accountToken(w.Namespace, "evalatch-writer", server.UserAudience)).RemoveLabels(t.Context(), removal); !errors.Is(err, server.ErrForbidden) {
		t.Errorf("removing an expert's label without the right gave %v", err)
	}
	w.Must(archiveWith(w.Namespace, accountToken(w.Namespace, "evalatch-expert", server.UserAudience)).RemoveLabels(t.Context(), removal))
	w.Patch(gate, `{"spec": {"run": {"trialTimeout": "1m"}}}`)
	w.GateSays("support", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure, "no second roll")
}

func TestARegradeWaitsForItsRunAndIsNoEvidence(t *testing.T) {
	n := inParallel(t)
	desk := httptest.NewServer(judges.Desk())
	t.Cleanup(desk.Close)
	n.Apply(datasetWith, judges.Rubric+", "+judges.Scenarios(9, 1))
	const run = `{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: %s}, spec: {dataset: {name: support}, %s}}`
	n.Apply(run, "again", `target: {regrade: {run: first}}, judge: {name: m, url: "`+desk.URL+`/honest"}`)
	n.RunSays("again", v1alpha1.ReasonRunNotFound)
	n.Apply(run, "first", `target: {url: "`+desk.URL+`/agent"}`)
	startShard(n, "first")
	n.RunEnds("first", v1alpha1.VerdictInconclusive, v1alpha1.ReasonNoValidTrial, "needs a judge")

	startShard(n, "again")
	if status := n.RunEnds("again", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed, "a regrade of first").Status; status.Trials.Failed != 3 || status.Revision != "" {
		t.Errorf("the regrade:\n%s", kube.Show(status))
	}
	err := n.TryApply(`{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: forged}, spec: {dataset: {name: support},
		target: {regrade: {run: first}, candidate: {digest: "sha256:` + strings.Repeat("0", 64) + `"}}}}`)
	if err == nil || !strings.Contains(err.Error(), "only a ReleaseGate sets candidate") {
		t.Errorf("a regrade that names a candidate got %v", err)
	}
}
