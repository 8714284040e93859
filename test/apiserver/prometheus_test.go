package apiserver

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/demo"
	"github.com/evalatch/evalatch/test/kube"
)

const monitoringConfig = "../../config/prometheus/"

var findPrometheus = sync.OnceValues(func() ([]byte, error) {
	find := exec.CommandContext(context.Background(), "../../hack/prometheus.sh")
	find.Stderr = os.Stderr
	return find.Output()
})

// prometheusCommand runs prometheus or promtool in a new folder, where groups.yaml holds the shipped rules.
func prometheusCommand(n *kube.Namespace, program string, args ...string) *exec.Cmd {
	folder, err := findPrometheus()
	if err != nil && os.Getenv("CI") == "" {
		n.T.Skip("put prometheus and promtool on PATH to run this test; hack/prometheus.sh found neither")
	}
	n.Must(err)
	command := exec.CommandContext(n.T.Context(), filepath.Join(string(bytes.TrimSpace(folder)), program), args...)
	command.Dir = n.T.TempDir()
	writeBeside(n, command, "groups.yaml", shipped[struct{ Spec json.RawMessage }](n, "rules.yaml").Spec)
	return command
}

func writeBeside(n *kube.Namespace, command *exec.Cmd, name string, content []byte) {
	n.Must(os.WriteFile(filepath.Join(command.Dir, name), content, 0o600))
}

func readFile(n *kube.Namespace, path string) []byte {
	content, err := os.ReadFile(path)
	n.Must(err)
	return content
}

func shipped[T any](n *kube.Namespace, name string) (value T) {
	n.Must(yaml.Unmarshal(readFile(n, monitoringConfig+name), &value))
	return value
}

func TestTheRulesPassTheirTests(t *testing.T) {
	n := inParallel(t)
	promtool := prometheusCommand(n, "promtool", "test", "rules", "tests.yaml")
	writeBeside(n, promtool, "tests.yaml", readFile(n, monitoringConfig+"rules_test.yaml"))
	if output, err := promtool.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}

func TestEachAlertHasARunbookEntryAndIsTestedFiringAndNot(t *testing.T) {
	n := inParallel(t)
	type check struct {
		Alertname string
		Alerts    []json.RawMessage `json:"exp_alerts"`
	}
	type test struct {
		Checks []check `json:"alert_rule_test"`
	}
	firing, quiet := map[string]bool{}, map[string]bool{}
	for _, test := range shipped[struct{ Tests []test }](n, "rules_test.yaml").Tests {
		for _, check := range test.Checks {
			if len(check.Alerts) > 0 {
				firing[check.Alertname] = true
			} else {
				quiet[check.Alertname] = true
			}
		}
	}

	type rule struct {
		Alert       string
		Annotations map[string]string
	}
	type spec struct{ Groups []struct{ Rules []rule } }
	var headings []string
	for _, group := range shipped[struct{ Spec spec }](n, "rules.yaml").Spec.Groups {
		for _, rule := range group.Rules {
			headings = append(headings, "## "+rule.Alert)
			if !firing[rule.Alert] || !quiet[rule.Alert] {
				t.Errorf("rules_test.yaml needs a case in which %s fires, and one in which it does not", rule.Alert)
			}
			if link := rule.Annotations["runbook_url"]; !strings.HasSuffix(link, "/docs/runbook.md#"+strings.ToLower(rule.Alert)) {
				t.Errorf("%s links to %q", rule.Alert, link)
			}
		}
	}
	entries := regexp.MustCompile(`(?m)^## .*`).FindAllString(string(readFile(n, "../../docs/runbook.md")), -1)
	if diff := cmp.Diff(headings, entries); diff != "" {
		t.Errorf("(-alerts +runbook):\n%s", diff)
	}
}

// prometheus is a real one that scrapes the operator and a checker.
type prometheus struct {
	*kube.Namespace
	address, checker string
}

// startPrometheus gives the target the labels that the ServiceMonitor would.
func startPrometheus(n *kube.Namespace) prometheus {
	type spec struct{ Endpoints []struct{ HonorLabels bool } }
	checker := startChecker(n)
	command := prometheusCommand(n, "prometheus", "--config.file=config.yaml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0")
	writeBeside(n, command, "config.yaml", fmt.Appendf(nil, `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [groups.yaml]
scrape_configs:
- job_name: evalatch
  honor_labels: %t
  static_configs: [{targets: [%q], labels: {namespace: evalatch-system, pod: evalatch-1}}]
- job_name: checker
  static_configs: [{targets: [%q], labels: {namespace: %q}}]
`, shipped[struct{ Spec spec }](n, "servicemonitor.yaml").Spec.Endpoints[0].HonorLabels, running.metrics, checker, n.Name))
	log, err := os.Create(filepath.Join(command.Dir, "log"))
	n.Must(err)
	command.Stderr = log
	n.Must(command.Start())
	n.T.Cleanup(func() { _, _ = command.Wait(), log.Close() }) // the test's context has killed it

	// Only its log says which port it got.
	listening := regexp.MustCompile(`address=(127\.0\.0\.1:[1-9][0-9]*)\s`)
	said := kube.Eventually(n, "Prometheus listens", func() (string, bool) {
		said := readFile(n, log.Name())
		return string(said), listening.Match(said)
	})
	p := prometheus{n, "http://" + listening.FindStringSubmatch(said)[1], checker}
	p.await("evalatch_build_info")
	return p
}

// query returns the labels of each series; none while Prometheus is starting.
func (p prometheus) query(expression string) (series []map[string]string) {
	p.T.Helper()
	status, body, err := fetch(p.Namespace, p.address+"/api/v1/query?query="+url.QueryEscape(expression))
	if p.Must(err); status == http.StatusServiceUnavailable {
		return nil
	} else if status != http.StatusOK {
		p.T.Fatalf("%s got %d: %s", expression, status, body)
	}
	var answer struct {
		Data struct {
			Result []struct{ Metric map[string]string }
		}
	}
	p.Must(json.Unmarshal(body, &answer))
	for _, result := range answer.Data.Result {
		series = append(series, result.Metric)
	}
	return series
}

func (p prometheus) await(expression string) []map[string]string {
	p.T.Helper()
	return kube.Eventually(p.Namespace, "Prometheus has "+expression, func() ([]map[string]string, bool) {
		series := p.query(expression)
		return series, len(series) > 0
	})
}

// newForgetfulAgent reports a cost. While it is bad, it breaks one medium-risk scenario and no other.
func newForgetfulAgent(n *kube.Namespace) *agent {
	a := &agent{}
	a.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		good := httptest.NewRecorder()
		demo.Agent{Variant: demo.Good}.ServeHTTP(good, r)
		reply := strings.Replace(good.Body.String(), "{", `{"usage": {"costUSD": 0.01},`, 1)
		if a.bad.Load() {
			reply = strings.Replace(reply, "has been delivered", "is somewhere", 1)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(reply))
	}))
	n.T.Cleanup(a.Close)
	return a
}

func TestARegressionAlertsThroughARealPrometheus(t *testing.T) {
	n := inParallel(t)
	p, w := startPrometheus(n), workload{n, newForgetfulAgent(n)}
	ours := fmt.Sprintf("{namespace=%q}", n.Name)
	applySampleDataset(n)
	w.applyGate("policy: {minPassRate: 0.5}") // so that only the comparison can fail it
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	w.goLive("one")
	p.await("evalatch_run_rate" + ours + " == 1")
	if alerts := p.query("ALERTS" + ours); len(alerts) > 0 {
		t.Errorf("a good release alerts: %v", alerts)
	}

	w.agent.bad.Store(true)
	w.release("two", "args: [-v]")
	w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonScenarioRegressed)
	want := []map[string]string{{
		"__name__": "ALERTS", "alertname": "EvalatchRegression", "alertstate": "firing", "severity": "warning",
		"namespace": n.Name, "gate": "support", "dataset": "support", "origin": "release",
	}}
	if diff := cmp.Diff(want, p.await("ALERTS"+ours)); diff != "" {
		t.Error(diff)
	}
	p.await("evalatch_run_delta" + ours + " == -0.1429")
	// Its series start at zero, which is data enough for the panels on production.
	n.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseGate, metadata: {name: watched}, spec: {workload: {kind: Rollout, name: other},
		run: {dataset: {name: support}, target: {port: 80}}, production: {evaluators: [{name: safe, expect: {forbidden: [{tool: drop}]}}]}}}`)
	p.awaitDataInEachPanel()

	w.point("one")
	p.await("absent(ALERTS" + ours + ")")
}

func (p prometheus) awaitDataInEachPanel() {
	type dashboard struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	board, variables := shipped[dashboard](p.Namespace, "dashboard.json"), strings.NewReplacer("$namespace", p.Name, "$gate", ".*")
	if len(board.Panels) == 0 {
		p.T.Error("the dashboard has no panel")
	}
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			p.await(variables.Replace(target.Expr))
		}
	}
	labelValues := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	for _, variable := range board.Templating.List {
		if variable.Type == "query" {
			p.await(labelValues.ReplaceAllString(variables.Replace(variable.Query), "count by ($2) ($1)"))
		}
	}
}
