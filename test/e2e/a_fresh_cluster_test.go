//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

// TestInstallYAML needs a cluster that never had evalatch, which is why its file sorts first.
// It leaves nothing behind, so that the chart starts from nothing too.
func TestInstallYAML(t *testing.T) {
	const namespace = "evalatch-system"
	connect(t)
	manifests := released("install.yaml")
	present := func() string {
		return kubectl(t, namespace, "get", "--ignore-not-found", "-f", manifests, "-o", `jsonpath={range .items[*]}{.kind} {end}`)
	}
	install := func() {
		kubectl(t, namespace, "apply", "--server-side", "-f", manifests)
		awaitOperator(t, namespace)
	}
	if found := present(); found != "" {
		t.Fatalf("the cluster is not fresh: it has %s", found)
	}
	// Deferred, so that a failure here does not keep every later test from installing the chart.
	defer func() {
		kubectl(t, namespace, "delete", "--ignore-not-found", "-f", manifests)
		if found := present(); found != "" {
			t.Errorf("deleting everything left %s", found)
		}
	}()

	install()
	n := newNamespace(t)
	sampleRunPasses(n)
	// Version v1 is now in the store alone.
	n.Patch(kube.Await(n, "support", "is frozen", func(dataset *v1alpha1.EvalDataset) bool { return len(dataset.Status.Versions) == 1 }),
		`{"spec": {"version": "v2"}}`)

	// The command is the one that the file itself gives.
	_, advice, _ := strings.Cut(read(t, manifests), "# Uninstall:")
	advice, _, _ = strings.Cut(advice, "\n")
	command(t, "", "sh", "-c", `cd "$DIST" && `+advice+" --cascade=foreground")
	if found, want := present(), "Namespace "+strings.Repeat("CustomResourceDefinition ", 4)+"PersistentVolumeClaim "; found != want {
		t.Fatalf("an uninstall left %s, and should leave %s", found, want)
	}
	kubectl(t, n.Name, "get", "evaldataset/support")

	install()
	applyRun(n, "again", "dataset: {name: support, version: v1}")
	n.RunEnds("again", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
}
