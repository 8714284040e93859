//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/test/kube"
)

// The chart goes into another namespace than the one in config/, to show that it follows its release.
const chartNamespace = "evals"

var api client.Client

func connect(t testing.TB) {
	ctrl.SetLogger(logr.Discard())
	scheme, err := cluster.NewScheme()
	if err != nil {
		t.Fatal(err)
	}
	config, err := ctrl.GetConfig()
	if err != nil {
		t.Fatal(err)
	}
	if api, err = client.New(config, client.Options{Scheme: scheme}); err != nil {
		t.Fatal(err)
	}
}

func newNamespace(t testing.TB) *kube.Namespace {
	n := kube.NewNamespace(t, api)
	t.Cleanup(func() {
		if t.Failed() {
			show(t, "kubectl", "-n", n.Name, "get", "evalatch,pods", "-o", "wide")
			show(t, "kubectl", "-n", n.Name, "events", "--types=Warning")
		}
		if err := api.Delete(context.Background(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: n.Name}}); client.IgnoreNotFound(err) != nil {
			t.Error(err)
		}
	})
	return n
}

func command(t testing.TB, input, name string, args ...string) string {
	t.Helper()
	var complaints bytes.Buffer
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", name, strings.Join(args, " "), err, output, &complaints)
	}
	return string(output)
}

func kubectl(t testing.TB, namespace string, args ...string) string {
	t.Helper()
	return command(t, "", "kubectl", append([]string{"-n", namespace}, args...)...)
}

func show(t testing.TB, name string, args ...string) {
	output, _ := exec.CommandContext(context.Background(), name, args...).CombinedOutput()
	t.Logf("%s %s\n%s", name, strings.Join(args, " "), output)
}

func showOperatorLog(t testing.TB) {
	if t.Failed() {
		show(t, "kubectl", "-n", chartNamespace, "logs", "deployment/evalatch", "--tail=10")
	}
}

func read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func sample(t testing.TB, name string) string { return read(t, "config/samples/"+name+".yaml") }

// released is the path of a file that make dist wrote.
func released(name string) string { return filepath.Join(os.Getenv("DIST"), name) }

func packagedChart() string { return released("evalatch-0.0.0-e2e.tgz") }

func installChart(t testing.TB) {
	command(t, `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "`+chartNamespace+
		`", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`, "kubectl", "apply", "-f", "-")
	command(t, "", "helm", "upgrade", "--install", "evalatch", packagedChart(), "-n", chartNamespace,
		"--set", "flux.sourceHosts={artifacts.flux-system.svc:8080}")
	awaitOperator(t, chartNamespace)
}

func awaitOperator(t testing.TB, namespace string) {
	t.Helper()
	kubectl(t, namespace, "rollout", "status", "deployment/evalatch", "--timeout=2m")
}

func stopOperator(t testing.TB) {
	kubectl(t, chartNamespace, "scale", "deployment/evalatch", "--replicas=0")
	kubectl(t, chartNamespace, "wait", "pods", "--all", "--for=delete", "--timeout=2m")
}

func startOperator(t testing.TB) {
	kubectl(t, chartNamespace, "scale", "deployment/evalatch", "--replicas=1")
	awaitOperator(t, chartNamespace)
}

// installArgo applies Argo's own manifest, with the controller that was built from its source.
func installArgo(t testing.TB) {
	manifest := read(t, filepath.Join(os.Getenv("ARGO_ROLLOUTS_SOURCE"), "manifests", "install.yaml"))
	manifest = regexp.MustCompile(`image: \S+/argo-rollouts:\S+`).ReplaceAllString(manifest, "image: argo-rollouts:dev")
	manifest = strings.ReplaceAll(manifest, "imagePullPolicy: Always", "imagePullPolicy: Never")
	command(t, `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "argo-rollouts"}}`, "kubectl", "apply", "-f", "-")
	command(t, manifest, "kubectl", "-n", "argo-rollouts", "apply", "--server-side", "-f", "-")
	kubectl(t, "argo-rollouts", "wait", "crd", "--all", "--for=condition=Established")
}
