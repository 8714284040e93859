//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/internal/checker"
	"github.com/evalatch/evalatch/internal/kubeapi"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/kube"
)

func TestChecker(t *testing.T) {
	connect(t)
	t.Cleanup(func() { showOperatorLog(t) })
	installChart(t)
	n := newNamespace(t)
	ca := kubectl(t, chartNamespace, "get", "configmap", "evalatch-ca", "-o", `jsonpath={.data.ca\.crt}`)
	kubectl(t, n.Name, "create", "configmap", "evalatch-ca", "--from-literal=ca.crt="+ca)
	kubectl(t, n.Name, "apply", "-k", "config/access")
	example := strings.ReplaceAll(kubectl(t, n.Name, "kustomize", "config/checker"), "evalatch-system", chartNamespace)
	command(t, example, "kubectl", "-n", n.Name, "apply", "-f", "-")
	kubectl(t, n.Name, "rollout", "status", "deployment/evalatch-checker", "--timeout=2m")

	cluster, err := kubeapi.New(kubeapi.Options{Namespace: n.Name})
	n.Must(err)
	const price = `{"name": "price", "result": {"answer": "24 euros"}, "evidence": "https://shop.example"}`
	rejected := askChecker(n, cluster, price, http.StatusUnprocessableEntity)
	awaitStored(n, cluster, rejected, trace.Fail)

	stopOperator(t)
	usable := askChecker(n, cluster, price+", "+strings.Replace(price, "price", "stock", 1), http.StatusOK)
	startOperator(t)
	awaitStored(n, cluster, usable, trace.Pass)
}

func askChecker(n *kube.Namespace, cluster *kubeapi.Client, branches string, want int) (verdict checker.Verdict) {
	address, transport, err := cluster.Proxy(n.Name, "evalatch-checker:8090")
	n.Must(err)
	body := `{"task": "Order kettles.", "branches": [` + branches + `]}`
	// The Service's endpoints follow the rollout a moment later.
	return kube.Eventually(n, "the checker answers", func() (checker.Verdict, bool) {
		request, err := http.NewRequestWithContext(n.T.Context(), http.MethodPost, address+"/check", strings.NewReader(body))
		n.Must(err)
		response, err := transport.RoundTrip(request)
		n.Must(err)
		defer func() { _ = response.Body.Close() }()
		n.Must(json.NewDecoder(response.Body).Decode(&verdict))
		return verdict, response.StatusCode == want && verdict.ID != ""
	})
}

func awaitStored(n *kube.Namespace, cluster *kubeapi.Client, verdict checker.Verdict, outcome trace.Outcome) {
	archive := &server.ArchiveClient{Namespace: n.Name, Token: func(ctx context.Context, right server.Right) (string, error) {
		return cluster.Token(ctx, right.Account, server.UserAudience)
	}}
	var err error
	archive.Operator, archive.Transport, err = cluster.Proxy(chartNamespace, "https:evalatch:8443")
	n.Must(err)
	stored := kube.Eventually(n, "the operator has the verdict", func() ([]label.OutsideScore, bool) {
		page, err := archive.Scores(n.T.Context(), store.ScoreFilter{Origin: "research", Outcome: outcome})
		if err != nil {
			n.T.Log(err)
		}
		return page.Items, len(page.Items) > 0
	})
	if len(stored) != 1 || stored[0].ID != verdict.ID || !strings.HasSuffix(stored[0].Account, "evalatch-checker") {
		n.T.Errorf("stored %s, answered %s", kube.Show(stored), kube.Show(verdict))
	}
}
