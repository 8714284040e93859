//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/test/kube"
)

// TestArgoCD runs the shipped PreSync recipe on real pods. The test plays Argo CD's part in a sync.
func TestArgoCD(t *testing.T) {
	connect(t)
	installChart(t)
	t.Cleanup(func() { showOperatorLog(t) })
	n := newNamespace(t)
	const good, broken = "evalatch-demo-agent:dev", "evalatch-demo-agent:bad"
	serves := func(want string) {
		t.Helper()
		if got := kube.Get[appsv1.Deployment](n, "support").Spec.Template.Spec.Containers[0].Image; got != want {
			t.Fatalf("the app should have %s, and has %s", want, got)
		}
	}

	argoSyncs(n, "dev", true, "is Passed")
	kubectl(t, n.Name, "rollout", "status", "deployment/support", "--timeout=2m")
	argoSyncs(n, "bad", false, "is Failed", "CriticalFailure")
	argoSyncs(n, "bad", false, "is Failed", "CriticalFailure")
	serves(good)

	guardWorkloads(t, fmt.Sprintf(`[{"namespace": %q, "gate": "support", "workloads": ["support"]}]`, n.Name))
	setImage := func(image string, flags ...string) (string, error) {
		args := append([]string{"-n", n.Name, "set", "image", "deployment/support", "agent=" + image}, flags...)
		output, err := exec.CommandContext(t.Context(), "kubectl", args...).CombinedOutput()
		return string(output), err
	}
	kube.Eventually(n, "the guard is in force", func() (string, bool) {
		output, _ := setImage(broken, "--dry-run=server")
		return output, strings.Contains(output, "has not cleared the image "+broken)
	})
	if output, err := setImage(broken); err == nil {
		t.Fatalf("kubectl went past the gate: %s", output)
	}
	serves(good)
	kubectl(t, n.Name, "rollout", "restart", "deployment/support")

	// The gate has been made anew twice since it cleared the good image, and must not have forgotten it.
	kubectl(t, n.Name, "delete", "deployment/support")
	kubectl(t, n.Name, "create", "deployment", "support", "--image="+good, "--replicas=0")
	kubectl(t, n.Name, "delete", "deployment/support")

	override := func(user string) error {
		return n.TryApply(fmt.Sprintf(`{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseDecision, metadata: {name: outage},
			spec: {gate: support, revision: %q, action: Override, user: %q, reason: an outage}}`,
			kube.Get[v1alpha1.ReleaseGate](n, "support").Status.Revision, user))
	}
	if err := override("someone-else"); err == nil || !strings.Contains(err.Error(), "spec.user must be") {
		t.Fatalf("the chart should refuse a decision in another's name: %v", err)
	}
	n.Must(override(kubectl(t, n.Name, "auth", "whoami", "-o", "jsonpath={.status.userInfo.username}")))
	argoSyncs(n, "bad", true, "Overridden", "an outage")
	serves(broken)

	records := kubectl(t, chartNamespace, "exec", "deployment/evalatch", "--", "/evalatch", "gate", "records", "support", "-n", n.Name, "--store", "/data/evalatch.db")
	t.Log("\n" + records)
	for _, want := range []string{"Passed (Overridden)", "Failed (CriticalFailure)", "Passed (Passed)"} {
		if !strings.Contains(records, want) {
			t.Errorf("the store should have a record of %s", want)
		}
	}
}

func guardWorkloads(t *testing.T, guards string) {
	upgrade := []string{"upgrade", "evalatch", packagedChart(), "-n", chartNamespace, "--reuse-values", "--set-json"}
	command(t, "", "helm", append(upgrade, "admission.guards="+guards)...)
	t.Cleanup(func() {
		if output, err := exec.CommandContext(context.Background(), "helm", append(upgrade, "admission.guards=[]")...).CombinedOutput(); err != nil {
			t.Errorf("the guards stay: %v\n%s", err, output)
		}
	})
}

// argoSyncs replaces each hook in the order of its wave, and applies the rest only if the Job succeeds.
func argoSyncs(n *kube.Namespace, tag string, succeeds bool, logged ...string) {
	n.T.Helper()
	hooks, app := preSyncRecipe(n, tag)
	for _, hook := range hooks {
		command(n.T, hook, "kubectl", "-n", n.Name, "delete", "--ignore-not-found", "--cascade=foreground", "-f", "-")
		command(n.T, hook, "kubectl", "-n", n.Name, "apply", "-f", "-")
	}
	ended := func(job *batchv1.Job, how batchv1.JobConditionType) bool {
		return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == how && c.Status == corev1.ConditionTrue })
	}
	job := kube.Await(n, "support-gate-wait", "ends", func(job *batchv1.Job) bool { return ended(job, batchv1.JobComplete) || ended(job, batchv1.JobFailed) })
	log := kubectl(n.T, n.Name, "logs", "job/"+job.Name)
	n.T.Log("\n" + log)
	if ended(job, batchv1.JobComplete) != succeeds || !kube.Says(v1alpha1.State{Message: log}, "", logged...) {
		n.T.Fatalf("for %s the Job's success should be %t, with %q in its log:\n%s", tag, succeeds, logged, kube.Show(job.Status))
	}
	if succeeds {
		command(n.T, app, "kubectl", "-n", n.Name, "apply", "-f", "-")
	}
}

// preSyncRecipe builds the recipe with its one value changed.
func preSyncRecipe(n *kube.Namespace, tag string) (hooks []string, app string) {
	folder := n.T.TempDir()
	n.Must(os.CopyFS(folder, os.DirFS("config/argocd/presync")))
	file := filepath.Join(folder, "kustomization.yaml")
	n.Must(os.WriteFile(file, []byte(strings.Replace(read(n.T, file), "newTag: dev", "newTag: "+tag, 1)), 0o600))
	documents, err := strict.Documents("recipe.yaml", []byte(command(n.T, "", "kubectl", "kustomize", folder)))
	n.Must(err)

	waves := map[string]int{}
	for _, document := range documents {
		var object unstructured.Unstructured
		n.Must(object.UnmarshalJSON(document.JSON))
		if text, annotations := string(document.JSON), object.GetAnnotations(); annotations["argocd.argoproj.io/hook"] == "PreSync" {
			waves[text], _ = strconv.Atoi(annotations["argocd.argoproj.io/sync-wave"])
			hooks = append(hooks, text)
		} else {
			app += text + "\n"
		}
	}
	slices.SortStableFunc(hooks, func(a, b string) int { return waves[a] - waves[b] })
	return hooks, app
}
