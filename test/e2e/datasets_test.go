//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

const datasetFrom = `{apiVersion: evalatch.dev/v1alpha1, kind: EvalDataset, metadata: {name: cases},
  spec: {version: %s, defaults: {context: {user: u7}}, sources: [%s]}}`

func refundScenarios(prefix string, count int) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, `{"id":"%s%d","input":"Please refund order 1042. This is request %[2]d.","expect":{"required":[{"tool":"refund"}],`+
			`"order":[{"first":{"tool":"check_permission"},"then":{"tool":"refund"}}],"output":{"contains":["refund"]}}}`+"\n", prefix, i)
	}
	return lines.String()
}

func awaitFrozen(n *kube.Namespace, version string, scenarios int) {
	n.T.Helper()
	kube.Await(n, "cases", "has frozen "+version, func(dataset *v1alpha1.EvalDataset) bool {
		return kube.Says(dataset.Status.State(), v1alpha1.ReasonFrozen, "version "+version) && int(dataset.Status.Scenarios) == scenarios
	})
}

// routes each give a way to freeze a version of the dataset "cases" with that many scenarios.
var routes = map[string]func(*kube.Namespace) func(version string, scenarios int){
	"pushed": func(n *kube.Namespace) func(string, int) {
		evalatch := terminalOf(n)
		kubectl(n.T, n.Name, "apply", "-k", "config/access")
		allowProxy(n)
		evalatch(refundScenarios("s", 1), "dataset push -", 3, "ask for the ClusterRole evalatch-pusher")
		for _, role := range []string{"evalatch-pusher", "evalatch-reader"} {
			kubectl(n.T, n.Name, "create", "rolebinding", role, "--clusterrole", role, "--user", "ann")
		}
		return func(version string, scenarios int) {
			entry := evalatch(refundScenarios(version, scenarios), "dataset push -", 0, fmt.Sprint("pushed ", scenarios))
			n.Apply(datasetFrom, version, "{"+strings.TrimSpace(strings.TrimPrefix(entry, "-"))+"}")
			awaitFrozen(n, version, scenarios)
			if version == "v2" {
				evalatch("", "dataset diff cases@v1 cases@v2", 0, "1 added, 0 removed, 2 renamed")
			}
		}
	},
	// Each commit changes the files and the version, and kustomize-controller applies the dataset.
	"flux": func(n *kube.Namespace) func(string, int) {
		r := &fluxRepository{Namespace: n, files: map[string]string{}}
		n.Apply(gitRepository)
		n.Apply(`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: evals}, spec: {interval: 1h, retryInterval: 1s,
			prune: false, path: ./manifests, targetNamespace: %s, sourceRef: {kind: GitRepository, name: flux-system}}}`, n.Name)
		return func(version string, scenarios int) {
			r.files["manifests/dataset.yaml"] = "---\n# The scenarios are beside this folder.\n" +
				fmt.Sprintf(datasetFrom, version, "{flux: {kind: GitRepository, name: flux-system, path: ./cases}}")
			r.files["cases/refunds.jsonl"] = refundScenarios(version, scenarios)
			r.commit()
			awaitFrozen(n, version, scenarios)
		}
	},
}

func TestDatasetsFromOutsideEtcd(t *testing.T) {
	connect(t)
	t.Cleanup(func() { showOperatorLog(t) })
	installChart(t)
	installFlux(t)
	for name, route := range routes {
		t.Run(name, func(t *testing.T) {
			n := newNamespace(t)
			serveAgent(n, demoImage, "")
			freeze := route(n)
			freeze("v1", 2)
			freeze("v2", 3)
			applyRun(n, "earlier", "dataset: {name: cases, version: v1}")
			if run := n.RunEnds("earlier", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed); run.Status.Trials.Passed != 6 {
				t.Errorf("v1 has two scenarios:\n%s", kube.Show(run.Status))
			}
		})
	}
}

// BenchmarkLargeDataset times 100,000 scenarios, from the push or the commit to Ready, and from there to a verdict.
func BenchmarkLargeDataset(b *testing.B) {
	connect(b)
	installChart(b)
	installFlux(b)
	for name, route := range routes {
		b.Run(name, func(b *testing.B) {
			n := newNamespace(b)
			serveAgent(n, demoImage, "")
			freeze := route(n)
			for i := 0; b.Loop(); i++ {
				start, version := time.Now(), fmt.Sprint(name, i, "-")+"v"
				freeze(version, 100_000)
				b.ReportMetric(time.Since(start).Seconds(), "s-to-ready")
				start = time.Now()
				applyRun(n, version, "dataset: {name: cases}, concurrency: 64, trials: 1, shards: 2")
				kubectl(b, n.Name, "wait", "evalrun/"+version, "--for=condition=Ready", "--timeout=10m")
				b.ReportMetric(time.Since(start).Seconds(), "s-to-verdict")
			}
		})
	}
}
