package apiserver

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/otlp"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/test/judges"
	"github.com/evalatch/evalatch/test/kube"
)

func collectorToken(n *kube.Namespace) string {
	addAccount(n, "collector", "evalatch-api-collector")
	return accountToken(n, "collector", server.UserAudience)
}

// exportAnswer sends a trace in which the agent said something, and returns the status.
func exportAnswer(n *kube.Namespace, namespace, token string, number int, answer string) int {
	var published corev1.ConfigMap
	n.Must(api.Get(n.T.Context(), client.ObjectKey{Namespace: "evalatch-system", Name: cluster.AuthoritySecret}, &published))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(published.Data["ca.crt"]))
	body := fmt.Appendf(nil, `{"resourceSpans": [{"resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "support"}}]},
		"scopeSpans": [{"spans": [{"traceId": "%032x", "spanId": "0000000000000001", "name": "agent", "startTimeUnixNano": "1700000000000000000", "endTimeUnixNano": "1700000001000000000",
		"attributes": [{"key": "gen_ai.operation.name", "value": {"stringValue": "invoke_agent"}}, {"key": "gen_ai.output.messages", "value": {"stringValue": %q}}]}]}]}]}`,
		number, fmt.Sprintf(`[{"role": "assistant", "parts": [{"type": "text", "content": %q}]}]`, answer))
	request, err := http.NewRequestWithContext(n.T.Context(), http.MethodPost, "https://"+running.otlp+"/v1/traces", bytes.NewReader(body))
	n.Must(err)
	request.Header = http.Header{"Content-Type": {"application/json"}, otlp.NamespaceHeader: {namespace}, "Authorization": {"Bearer " + token}}
	response, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}).RoundTrip(request)
	n.Must(err)
	n.Must(response.Body.Close())
	return response.StatusCode
}

func TestOnlyANamespacesCollectorAddsToItsTraces(t *testing.T) {
	n := inParallel(t)
	other := kube.NewNamespace(t, api)
	applyAccess(n)
	token := collectorToken(n)
	for name, c := range map[string]struct {
		namespace, token string
		want             int
	}{
		"no token":          {n.Name, "", http.StatusUnauthorized},
		"another audience":  {n.Name, accountToken(n, "collector", cluster.TokenAudience), http.StatusUnauthorized},
		"a reader":          {n.Name, accountToken(n, "evalatch-reader", server.UserAudience), http.StatusForbidden},
		"another namespace": {other.Name, token, http.StatusForbidden},
		"no namespace":      {"", token, http.StatusForbidden},
	} {
		if got := exportAnswer(n, c.namespace, c.token, 1, "hi"); got != c.want {
			t.Errorf("%s got %d, want %d", name, got, c.want)
		}
	}
	if _, err := archiveWith(n, token).Traces(t.Context(), store.TraceQuery{}); err == nil {
		t.Error("a collector reads traces")
	}
}

func TestOnlineRubricsAreJudgedInAJobAndNeverShutTheGate(t *testing.T) {
	n := inParallel(t)
	desk := httptest.NewServer(judges.Desk())
	t.Cleanup(desk.Close)
	applyAccess(n)
	w, token := newWorkload(n, ""), collectorToken(n)
	gate := kube.Get[v1alpha1.ReleaseGate](n, "support")
	n.Patch(gate, `{"spec": {"run": {"judge": {"name": "m", "url": "`+desk.URL+`/honest"}}, "production": {"evaluators": [{"name": "polite", "expect": {"asertions": []}}]}}}`)
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	invalid := func(gate *v1alpha1.ReleaseGate) string {
		return fmt.Sprint(meta.FindStatusCondition(gate.Status.Conditions, v1alpha1.ConditionProductionInvalid))
	}
	kube.Await(n, "support", "names the misspelt field", func(gate *v1alpha1.ReleaseGate) bool { return strings.Contains(invalid(gate), "asertions") })
	n.Patch(gate, `{"spec": {"production": {"judgeEvery": "1s", "evaluators": [{"name": "polite", "expect": {"assertions": ["The agent is polite."]}}]}}}`)
	kube.Await(n, "support", "has valid evaluators", func(gate *v1alpha1.ReleaseGate) bool { return !strings.Contains(invalid(gate), "asertions") })

	reader := archiveWith(n, accountToken(n, "evalatch-reader", server.UserAudience))
	outcomesAre := func(want string) {
		kube.Eventually(n, "the outcomes are "+want, func() (got string, _ bool) {
			page, err := reader.Traces(t.Context(), store.TraceQuery{})
			n.Must(err)
			for _, found := range page.Items {
				got += string(found.Outcome)
			}
			return got, got == want
		})
	}
	for i, step := range []struct{ answer, waiting, judged string }{{"Gladly, ann@example.com", "NotRun", "Pass"}, {judges.Rude, "NotRunPass", "FailPass"}} {
		if status := exportAnswer(n, n.Name, token, i+1, step.answer); status != http.StatusOK {
			t.Fatalf("the export got %d", status)
		}
		outcomesAre(step.waiting)
		kube.Await(n, "support-production", "is at work", func(run *v1alpha1.EvalRun) bool { return run.Status.Verdict == "" && run.Status.StartTime != nil })
		startShard(n, "support-production")
		outcomesAre(step.judged)
	}
	kube.Eventually(n, "the failure is counted", func() (string, bool) {
		all := strings.Join(samples(n), "\n")
		return all, strings.Contains(all, `outcome="Fail"} 1`)
	})
	w.GateSays("support", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)

	n.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: copy}, spec: {dataset: {name: support},
		target: {regrade: {gate: support}}, judge: {name: m, url: %q}}}`, desk.URL+"/always-pass")
	n.RunSays("copy", v1alpha1.ReasonTargetInvalid, "this very judge")
}
