package apiserver

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"text/template"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/test/kube"
)

func objectsIn(n *kube.Namespace, manifests string) (objects []*unstructured.Unstructured) {
	n.T.Helper()
	documents, err := strict.Documents("manifests.yaml", []byte(manifests))
	n.Must(err)
	for _, document := range documents {
		object := &unstructured.Unstructured{}
		n.Must(object.UnmarshalJSON(document.JSON))
		objects = append(objects, object)
	}
	return objects
}

// isRefused waits, since policies and their parameters reach the API server's caches a moment late.
func isRefused(n *kube.Namespace, want string, request func() error) {
	n.T.Helper()
	kube.Eventually(n, "it is refused with "+want, func() (string, bool) {
		err := request()
		return fmt.Sprint(err), err != nil && strings.Contains(err.Error(), want)
	})
}

func isAdmitted(n *kube.Namespace, request func() error) {
	n.T.Helper()
	kube.Eventually(n, "it is admitted", func() (string, bool) {
		err := request()
		return fmt.Sprint(err), err == nil
	})
}

func creating(n *kube.Namespace, manifest string) func() error {
	return func() error { return n.Client.Create(n.T.Context(), objectsIn(n, manifest)[0], client.DryRunAll) }
}

func patching(n *kube.Namespace, manifest, patch string) func() error {
	return func() error {
		return n.Client.Patch(n.T.Context(), objectsIn(n, manifest)[0], client.RawPatch(types.MergePatchType, []byte(patch)), client.DryRunAll)
	}
}

// enforce applies a policy of config/admission to this namespace alone, which leaves the other tests free to play anyone.
func enforce(n *kube.Namespace, policy string) {
	shipped, err := os.ReadFile("../../config/admission/" + policy + ".yaml")
	n.Must(err)
	for _, object := range objectsIn(n, strings.ReplaceAll(string(shipped), "evalatch-"+policy, n.Name)) {
		if strings.HasSuffix(object.GetKind(), "Binding") {
			n.Must(unstructured.SetNestedField(object.Object, n.Name, "spec", "matchResources", "namespaceSelector", "matchLabels", "kubernetes.io/metadata.name"))
		}
		n.Must(api.Create(n.T.Context(), object))
	}
}

func TestNobodyDecidesInAnothersName(t *testing.T) {
	n := inParallel(t)
	const decision = `{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseDecision, metadata: {name: %s},
 spec: {gate: support, revision: "` + someDigest + `", action: Override, user: %s, reason: outage}}`
	enforce(n, "decisions")

	me := whoAmI(n, api)
	isRefused(n, "spec.user must be "+me, creating(n, fmt.Sprintf(decision, "forged", "ann")))
	if err := n.TryApply(fmt.Sprintf(decision, "forged", "ann")); err == nil {
		t.Error("a server-side apply creates a decision in another's name")
	}
	own := fmt.Sprintf(decision, "own", me)
	n.Apply(own)
	isRefused(n, "immutable", patching(n, own, `{"spec": {"user": "ann"}}`))
}

// chartFiles has none of the chart's files, so that only the guards are rendered.
type chartFiles struct{}

func (chartFiles) Get(string) string { return "" }

// guard puts the workloads web and web-pods under the gate support. It renders the chart's template as Helm
// would; the end-to-end tests have Helm itself do it.
func guard(n *kube.Namespace, ungated ...string) {
	toJSON := func(value any) (string, error) {
		text, err := json.Marshal(value)
		return string(text), err
	}
	chart, err := template.New("admission.yaml").Funcs(template.FuncMap{"toJson": toJSON}).ParseFiles("../../charts/evalatch/templates/admission.yaml")
	n.Must(err)
	guards := []any{map[string]any{"namespace": n.Name, "gate": "support", "workloads": []string{"web", "web-pods"}}}
	var rendered strings.Builder
	n.Must(chart.Execute(&rendered, map[string]any{
		"Files": chartFiles{}, "Values": map[string]any{"admission": map[string]any{"guards": guards, "ungatedRepositories": ungated}},
	}))
	for _, object := range objectsIn(n, rendered.String()) {
		n.Must(api.Create(n.T.Context(), object))
	}
}

var guardedKinds = []string{"apps/v1, kind: Deployment", "apps/v1, kind: StatefulSet", "argoproj.io/v1alpha1, kind: Rollout"}

func workloadOf(kind, name, image, initImage string) string {
	return fmt.Sprintf(`{apiVersion: %s, metadata: {name: %s}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}},
 spec: {containers: [{name: agent, image: %q}], initContainers: [{name: init, image: %q}]}}}}`, kind, name, image, initImage)
}

func TestAGuardAdmitsOnlyWhatItsGateCleared(t *testing.T) {
	n := inParallel(t)
	guard(n, "registry.example/logs", "registry.example")
	cleared := creating(n, workloadOf(guardedKinds[0], "web", "agent:1", "agent:1"))
	isRefused(n, "no params found", cleared)

	w := newWorkload(n, "")
	w.release("one", "")
	w.awaitRun()
	isRefused(n, "has not cleared the image agent:1", cleared)
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	isAdmitted(n, cleared)

	digest := kube.Get[v1alpha1.ReleaseGate](n, "support").Status.Candidate.Images["agent"].Digest
	for image, admitted := range map[string]bool{
		"agent:1": true, "mirror/agent@" + digest: true, "agent:10": false, "agent": false, "agent:1@" + someDigest: false, "agent@" + digest + "a": false,
		"registry.example/logs": true, "registry.example/logs:2": true, "registry.example/logs:2@" + someDigest: true,
		"registry.example/logs-agent:2": false, "registry.example/logs/agent:2": false, "registry.example:5000/agent": false,
	} {
		for _, kind := range guardedKinds {
			for _, manifest := range []string{workloadOf(kind, "web", image, "agent:1"), workloadOf(kind, "web", "agent:1", image)} {
				if err := creating(n, manifest)(); (err == nil) != admitted || (err != nil && !strings.Contains(err.Error(), "cleared the image "+image)) {
					t.Errorf("%s gave %v", manifest, err)
				}
			}
		}
	}

	unknown := workloadOf(guardedKinds[0], "web", "agent:2", "agent:2")
	n.Must(creating(n, strings.Replace(unknown, "name: web", "name: other", 1))())
	n.Must(creating(kube.NewNamespace(t, api), unknown)())

	// The gate moves on to a candidate that fails, and the way back stays open.
	w.agent.bad.Store(true)
	w.release("two", "args: [-v]")
	w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	isAdmitted(n, cleared)

	// Another gate does not stand in for the one that is gone.
	n.Delete(kube.Get[v1alpha1.ReleaseGate](n, "support"))
	n.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseGate, metadata: {name: other},
		spec: {workload: {kind: Rollout, name: support}, run: {dataset: {name: support}, target: {port: 80}}}}`)
	isRefused(n, "no params found", cleared)
}

func TestAGuardLetsWhatIsRunningBeEdited(t *testing.T) {
	n := inParallel(t)
	newWorkload(n, "")
	for _, kind := range guardedKinds {
		n.Apply(workloadOf(kind, "web", "agent:0", "init:0"))
	}
	guard(n)
	for _, kind := range guardedKinds {
		live := workloadOf(kind, "web", "agent:0", "init:0")
		const change = `{"metadata": {"labels": null}, "spec": {"template": {"spec": {%q: [{"name": "new", "image": "agent:2"}]}}}}`
		isRefused(n, "cleared the image agent:2", patching(n, live, fmt.Sprintf(change, "containers")))
		isRefused(n, "cleared the image agent:2", patching(n, live, fmt.Sprintf(change, "initContainers")))
		n.Must(patching(n, live, `{"spec": {"replicas": 3, "template": {"metadata": {"annotations": {"restarted": "now"}}}}}`)())
	}
}

func TestARolloutCannotPointAwayFromItsGuard(t *testing.T) {
	n := inParallel(t)
	newWorkload(n, "")
	referring := func(name, kind, to string) string {
		return fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: %s}, spec: {workloadRef: {kind: %s, name: %s}}}", name, kind, to)
	}
	live := referring("web-pods", "Deployment", "earlier")
	n.Apply(live)
	guard(n)

	const refusal = "workloadRef must name a Deployment"
	isRefused(n, refusal, creating(n, referring("web", "Deployment", "other")))
	isRefused(n, refusal, creating(n, referring("web", "PodTemplate", "web-pods")))
	isRefused(n, refusal, patching(n, live, `{"spec": {"workloadRef": {"name": "other"}}}`))
	n.Must(creating(n, referring("web", "Deployment", "web-pods"))())
	n.Must(patching(n, live, `{"spec": {"replicas": 3}}`)())
}
