//go:build e2e

package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

// terminalOf runs evalatch as the user ann, who has only the rights that the test gives her.
func terminalOf(n *kube.Namespace) func(input, args string, code int, says string) string {
	binary, kubeconfig := os.Getenv("EVALATCH"), filepath.Join(n.T.TempDir(), "kubeconfig")
	config, err := clientcmd.NewDefaultClientConfigLoadingRules().Load()
	n.Must(err)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo].Impersonate = "ann"
	n.Must(clientcmd.WriteToFile(*config, kubeconfig))
	return func(input, args string, code int, says string) string {
		n.T.Helper()
		var stdout strings.Builder
		// A binding takes a moment to be in force.
		kube.Eventually(n, args+" says "+says, func() (string, bool) {
			var stderr strings.Builder
			stdout.Reset()
			cmd := exec.CommandContext(n.T.Context(), binary,
				append(strings.Fields(args), "--kubeconfig", kubeconfig, "-n", n.Name, "--operator-namespace", chartNamespace)...)
			cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
			_ = cmd.Run() // the code is checked below
			said := stderr.String() + stdout.String()
			return said, cmd.ProcessState.ExitCode() == code && strings.Contains(said, says)
		})
		return stdout.String()
	}
}

// allowProxy takes the right back after the test, since the operator's namespace outlasts it.
func allowProxy(n *kube.Namespace, others ...string) {
	kubectl(n.T, chartNamespace, append([]string{"create", "rolebinding", n.Name, "--role", "evalatch-proxy", "--user", "ann"}, others...)...)
	n.T.Cleanup(func() {
		n.Must(api.Delete(context.Background(), &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: chartNamespace, Name: n.Name}}))
	})
}

func TestLabelsThroughTheAPIServer(t *testing.T) {
	connect(t)
	t.Cleanup(func() { showOperatorLog(t) })
	installChart(t)
	n := newNamespace(t)
	serveAgent(n, demoImage, "")
	kubectl(t, n.Name, "apply", "-f", "config/samples/run.yaml", "-f", "config/samples/dataset.yaml")
	evalatch := terminalOf(n)
	n.RunEnds("support", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	grant := func(role string) {
		kubectl(t, n.Name, "create", "rolebinding", role, "--clusterrole", role, "--user", "ann")
	}

	evalatch("", "label list", 3, "ask for the ClusterRole evalatch-reader")
	grant("evalatch-reader")
	evalatch("", "label list", 3, "access.namespaces")
	command(t, "", "helm", "upgrade", "evalatch", packagedChart(), "-n", chartNamespace, "--reuse-values", "--set", "access.namespaces={"+n.Name+"}")
	evalatch("", "label list", 3, "ask for the Role evalatch-proxy")
	allowProxy(n)
	evalatch("", "label export nightly", 3, `run "nightly": not in the store`)
	form := evalatch("", "label export support", 0, "21 traces")

	filled := strings.ReplaceAll(form, ",,,\r\n", ",correct,,\r\n")
	evalatch(filled, "label import -", 3, "ask for the ClusterRole evalatch-writer")
	grant("evalatch-writer")
	evalatch(strings.Replace(filled, ",correct,", ",corect,", 1), "label import -", 3, `row 2: verdict: "corect"`)
	evalatch(filled, "label import -", 0, "stored 21 labels")
	// The API server holds its own objects to 3 MiB, and must not hold what it passes on to that.
	evalatch("trace,verdict,comment\nx,wrong,"+strings.Repeat("x", 8<<20), "label import -", 3, "row 2: no trace with this id")

	add := "label add --expert --verdict wrong --cause guardrail_gap " + regexp.MustCompile(`trace-\w+`).FindString(form)
	evalatch("", add, 3, "ask for the ClusterRole evalatch-expert")
	grant("evalatch-expert")
	evalatch("", add, 0, "as ann (expert)")
	evalatch("", "label list", 0, "22 labels of 21 traces\nverdicts: 21 correct, 1 wrong\ncauses: 1 guardrail_gap")
	evalatch("", "label list -o json", 0, `"account": "system:serviceaccount:`+n.Name+`:evalatch-expert"`)
	evalatch("", "score list", 0, "0 scores")
}
