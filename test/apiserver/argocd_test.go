package apiserver

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

// kustomize builds an overlay, in which ARGOCD stands for config/argocd. Other files come in pairs of name and content.
func kustomize(n *kube.Namespace, overlay string, files ...string) []*unstructured.Unstructured {
	n.T.Helper()
	folder := n.T.TempDir()
	n.Must(os.CopyFS(filepath.Join(folder, "ARGOCD"), os.DirFS("../../config/argocd")))
	files = append(files, "kustomization.yaml", overlay)
	for i := 0; i < len(files); i += 2 {
		n.Must(os.WriteFile(filepath.Join(folder, files[i]), []byte(files[i+1]), 0o600))
	}
	assets, err := exec.CommandContext(n.T.Context(), "../../hack/envtest.sh").Output()
	n.Must(err)
	build := exec.CommandContext(n.T.Context(), filepath.Join(string(bytes.TrimSpace(assets)), "kubectl"), "kustomize", folder)
	build.Stderr = os.Stderr
	built, err := build.Output()
	n.Must(err)
	return objectsIn(n, string(built))
}

// argoCD judges health with the scripts that the component puts in argocd-cm.
type argoCD struct {
	*kube.Namespace
	settings map[string]string
}

func newArgoCD(n *kube.Namespace) argoCD {
	built := kustomize(n, "{resources: [cm.yaml], components: [ARGOCD/health]}",
		"cm.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}, data: {url: kept}}")
	settings, _, err := unstructured.NestedStringMap(built[0].Object, "data")
	if n.Must(err); len(built) != 1 || built[0].GetName() != "argocd-cm" || settings["url"] != "kept" {
		n.T.Fatalf("the component should only add to argocd-cm:\n%s", kube.Show(built))
	}
	return argoCD{n, settings}
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			table.RawSetString(key, toLua(state, inner))
		}
	case []any:
		for _, inner := range value {
			table.Append(toLua(state, inner))
		}
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	case float64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	default:
		return lua.LNil
	}
	return table
}

func (a argoCD) shows(kind, name, want, part string) {
	a.T.Helper()
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	a.Must(a.Client.Get(a.T.Context(), client.ObjectKey{Name: name}, object))

	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	state.SetGlobal("obj", toLua(state, object.Object))
	a.Must(state.DoString(a.settings["resource.customizations.health.evalatch.dev_"+kind]))
	health := state.CheckTable(-1)
	if got, message := health.RawGetString("status").String(), health.RawGetString("message").String(); got != want || !strings.Contains(message, part) {
		a.T.Errorf("%s %s should be %s with %q, and is %s: %s", kind, name, want, part, got, message)
	}
}

func TestArgoCDHealthFollowsTheVerdict(t *testing.T) {
	const dataset, run, gate = v1alpha1.KindEvalDataset, v1alpha1.KindEvalRun, v1alpha1.KindReleaseGate
	w := newWorkload(inParallel(t), "")
	argo := newArgoCD(w.Namespace)
	w.release("one", "")
	name := w.awaitRun()
	w.RunSays(name, v1alpha1.ReasonRunning)
	argo.shows(dataset, "support", "Healthy", "Frozen")
	argo.shows(run, name, "Progressing", "Running")
	argo.shows(gate, "support", "Progressing", "Evaluating")

	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	w.RunEnds(name, v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	argo.shows(run, name, "Healthy", "Passed")
	argo.shows(gate, "support", "Healthy", "Passed")

	w.release("two", "args: [-two]")
	w.awaitRun()
	w.applyGate("policy: {approval: always}")
	w.evaluate(v1alpha1.VerdictNeedsApproval, v1alpha1.ReasonAwaitingApproval)
	argo.shows(gate, "support", "Suspended", "evalatch gate approve")

	w.release("three", "args: [-three]")
	name = w.awaitRun()
	w.Patch(kube.Get[v1alpha1.EvalRun](w.Namespace, name), `{"metadata": {"annotations": {"evalatch.dev/cancel": "by hand"}}}`)
	w.GateSays("support", v1alpha1.VerdictInconclusive, v1alpha1.ReasonCancelled)
	argo.shows(gate, "support", "Degraded", "Cancelled")

	w.agent.bad.Store(true)
	w.release("four", "args: [-four]")
	name = w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	w.RunEnds(name, v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	argo.shows(run, name, "Degraded", "CriticalFailure")
	argo.shows(gate, "support", "Degraded", "CriticalFailure")

	applySampleDataset(w.Namespace, "input: Please", "input: Kindly")
	kube.Await(w.Namespace, "support", "is refused", func(d *v1alpha1.EvalDataset) bool { return d.Status.State().Phase == v1alpha1.PhaseStalled })
	argo.shows(dataset, "support", "Degraded", "VersionFrozen")
}

func TestArgoCDHealthWaitsForTheOperator(t *testing.T) {
	w := newWorkload(kube.NewNamespace(t, api), "")
	argo := newArgoCD(w.Namespace)
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	whileAway(w.Namespace, func() {
		w.applyGate("trials: 5")
		applySampleDataset(w.Namespace, "version: v1", "version: v2")
		applyRun(w.Namespace, "new", w.agent.URL, "dataset: {name: support}")
		argo.shows(v1alpha1.KindReleaseGate, "support", "Progressing", "Waiting for")
		argo.shows(v1alpha1.KindEvalDataset, "support", "Progressing", "Waiting for")
		argo.shows(v1alpha1.KindEvalRun, "new", "Progressing", "Waiting for")
	})
}

func TestThePreSyncRecipeHasOneImageAndRunsBeforeTheApp(t *testing.T) {
	n := inParallel(t)
	const image = "registry.example/support@" + someDigest
	built := kustomize(n, `{resources: [ARGOCD/presync], images: [{name: evalatch-demo-agent, newName: registry.example/support, digest: "`+someDigest+`"}]}`)
	for _, object := range built {
		kind, text := object.GetKind(), kube.Show(object)
		wantsImage := kind == "Deployment" || kind == "Job" || kind == v1alpha1.KindReleaseGate
		if strings.Contains(text, image) != wantsImage || strings.Contains(text, "demo-agent") {
			t.Errorf("an overlay's image should reach the gate, the Job and the app:\n%s", text)
		}
		// Hooks are the only resources that ApplyOutOfSyncOnly never skips.
		annotations := object.GetAnnotations()
		wave, _ := strconv.Atoi(annotations["argocd.argoproj.io/sync-wave"])
		if hook := annotations["argocd.argoproj.io/hook"] == "PreSync"; hook == (kind == "Deployment") || (hook && (wave < 0) == (kind == "Job")) {
			t.Errorf("all but the app should be PreSync hooks, with the Job last:\n%s", text)
		}
		n.Must(n.Client.Create(t.Context(), object, client.DryRunAll, client.FieldValidation("Strict")))
	}
	if len(built) != 7 {
		t.Errorf("the recipe has %d objects", len(built))
	}
}

// Argo CD prunes an ownerless object that has its marks, and runs or waits for one that is marked as a hook.
func TestAHooksChildrenAreNotArgoCDs(t *testing.T) {
	w := newWorkload(inParallel(t), "")
	const marks = `{"metadata": {"finalizers": ["argocd.argoproj.io/hook-finalizer"], "labels": {"app.kubernetes.io/instance": "shop"},
		"annotations": {"argocd.argoproj.io/hook": "PreSync", "argocd.argoproj.io/tracking-id": "shop"}}}`
	w.Patch(kube.Get[v1alpha1.ReleaseGate](w.Namespace, "support"), marks)
	w.release("one", "")
	gatesRun := w.awaitRun()

	// As long a name as generateName can give a hook. The spec is immutable, and the metadata is not.
	hook := strings.Repeat("a", 220) + "-0123abc-presync-1799000000"
	applyRun(w.Namespace, hook, w.agent.URL, "dataset: {name: later}")
	w.Patch(kube.Get[v1alpha1.EvalRun](w.Namespace, hook), marks)
	applySampleDataset(w.Namespace, "name: support", "name: later")

	for _, child := range []metav1.Object{kube.Get[v1alpha1.EvalRun](w.Namespace, gatesRun), jobOf(w.Namespace, gatesRun), jobOf(w.Namespace, hook)} {
		text := kube.Show([]any{child.GetLabels(), child.GetAnnotations()})
		if metav1.GetControllerOf(child) == nil || strings.Contains(text, "argocd") || strings.Contains(text, "app.kubernetes.io/instance") {
			t.Errorf("%s should have an owner and none of its marks:\n%s", child.GetName(), text)
		}
	}
	startShard(w.Namespace, hook)
	w.RunEnds(hook, v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
}
