package apiserver

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

func fetch(n *kube.Namespace, url string) (status int, body []byte, err error) {
	request, err := http.NewRequestWithContext(n.T.Context(), http.MethodGet, url, nil)
	n.Must(err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, err
}

func scrape(n *kube.Namespace) string {
	n.T.Helper()
	status, body, err := fetch(n, "http://"+running.metrics+"/metrics")
	if n.Must(err); status != http.StatusOK {
		n.T.Fatalf("the scrape got %d: %s", status, body)
	}
	return string(body)
}

// samples are those of the test's namespace, with NS for its name.
func samples(n *kube.Namespace) (found []string) {
	for line := range strings.SplitSeq(scrape(n), "\n") {
		if label := fmt.Sprintf("namespace=%q", n.Name); strings.Contains(line, label) {
			found = append(found, strings.Replace(line, label, "NS", 1))
		}
	}
	return found
}

func awaitSamples(n *kube.Namespace, want ...string) []string {
	n.T.Helper()
	return kube.Eventually(n, "the metrics hold "+strings.Join(want, ", "), func() ([]string, bool) {
		found := samples(n)
		return found, !slices.ContainsFunc(want, func(sample string) bool { return !slices.Contains(found, sample) })
	})
}

func awaitNoSample(n *kube.Namespace, prefix string) {
	n.T.Helper()
	kube.Eventually(n, "no metric starts with "+prefix, func() ([]string, bool) {
		found := samples(n)
		return found, !slices.ContainsFunc(found, func(sample string) bool { return strings.HasPrefix(sample, prefix) })
	})
}

func TestMetricsOutlastARestartAndEndWithTheirGate(t *testing.T) {
	w := newWorkload(kube.NewNamespace(t, api), "stopEarly: false")
	w.agent.bad.Store(true)
	w.release("one", "")
	run := w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	lasting := []string{
		`evalatch_gate_verdict{gate="support",NS,verdict="Failed"} 1`,
		`evalatch_gate_failed_high_risk_scenarios{gate="support",NS} 2`,
		`evalatch_run_rate{dataset="support",gate="support",NS,origin="release",reducer="mean"} 0.7143`,
		`evalatch_run_finding{dataset="support",gate="support",NS,origin="release",reason="NegativeScenarioFailed"} 1`,
	}
	before := awaitSamples(w.Namespace, append(lasting,
		`evalatch_run_failed_trials_by_risk{dataset="support",gate="support",NS,origin="release",risk="high"} 6`,
		`evalatch_run_failed_trials_by_tier{dataset="support",gate="support",NS,origin="release",tier="negative"} 3`)...)

	whileAway(w.Namespace, func() {})
	if diff := cmp.Diff(before, samples(w.Namespace)); diff != "" {
		t.Errorf("the first scrape after a restart differs:\n%s", diff)
	}

	w.Delete(kube.Get[v1alpha1.EvalRun](w.Namespace, run))
	awaitNoSample(w.Namespace, "evalatch_run_trials{")
	awaitSamples(w.Namespace, lasting...)
	w.Delete(kube.Get[v1alpha1.ReleaseGate](w.Namespace, "support"))
	awaitNoSample(w.Namespace, "evalatch_")
}

func TestARunWithoutAGateHasMetricsUntilItIsDeleted(t *testing.T) {
	n := inParallel(t)
	startRun(n, "")
	awaitSamples(n, `evalatch_runs_in_progress{NS} 1`)
	startShard(n, "run")
	awaitSamples(n, `evalatch_run_verdict{dataset="support",gate="",NS,origin="standalone",verdict="Passed"} 1`)
	for _, name := range []string{"go_goroutines", "controller_runtime_reconcile_total"} {
		if !strings.Contains(scrape(n), "\n"+name) {
			t.Errorf("%s is not served", name)
		}
	}
	n.Delete(kube.Get[v1alpha1.EvalRun](n, "run"))
	awaitNoSample(n, "evalatch_")
}
