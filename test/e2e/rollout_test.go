//go:build e2e

package e2e

import (
	"fmt"
	"os/exec"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/test/kube"
)

// A strategy is a merge patch on the sample Rollout's.
const (
	canary    = `{}`
	blueGreen = `{"canary": null, "blueGreen": {"activeService": "support", "scaleDownDelaySeconds": 1, "abortScaleDownDelaySeconds": 1,
		"prePromotionAnalysis": {
			"templates": [{"templateName": "evalatch", "clusterScope": true}],
			"args": [{"name": "gate", "value": "support"},
				{"name": "namespace", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}},
				{"name": "hash", "valueFrom": {"podTemplateHashValue": "Latest"}}]}}}`
)

// rollout is the sample Rollout behind the sample gate.
type rollout struct{ *kube.Namespace }

type rolloutStatus struct {
	ObservedGeneration string `json:"observedGeneration"`
	Phase              string `json:"phase"`
	Message            string `json:"message"`
	Abort              bool   `json:"abort"`
	Current            string `json:"currentPodHash"`
	Stable             string `json:"stableRS"`
}

// deploy returns once the first revision serves and has passed. Argo runs no analysis on it.
func deploy(n *kube.Namespace, strategy string) (r rollout, stable string) {
	r = rollout{n}
	manifest := command(n.T, strings.Split(sample(n.T, "rollout"), "---")[0], "kubectl", "patch", "--local", "-f", "-", "--type=merge", "-o", "yaml",
		"-p", `{"spec": {"strategy": `+strategy+`}}`)
	n.Apply(strings.Join([]string{strings.Split(sample(n.T, "rollout"), "---")[1], manifest, sample(n.T, "dataset"), sample(n.T, "gate")}, "\n---\n"))
	stable = r.await("is healthy", func(s rolloutStatus) bool { return s.Phase == "Healthy" }).Stable
	r.gateSays(stable, v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	return r, stable
}

func (r rollout) status() (status rolloutStatus, observed bool) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(cluster.RolloutKind)
	r.Must(r.Client.Get(r.T.Context(), client.ObjectKey{Name: "support"}, object))
	fields, _, _ := unstructured.NestedMap(object.Object, "status")
	r.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status))
	return status, status.ObservedGeneration == fmt.Sprint(object.GetGeneration())
}

func (r rollout) await(what string, condition func(rolloutStatus) bool) rolloutStatus {
	r.T.Helper()
	return kube.Eventually(r.Namespace, "the Rollout "+what, func() (rolloutStatus, bool) {
		status, observed := r.status()
		return status, observed && condition(status)
	})
}

// push applies a JSON patch to the pod template, and returns the hash of the new revision.
func (r rollout) push(operations ...string) (hash string) {
	r.T.Helper()
	last, _ := r.status()
	kubectl(r.T, r.Name, "patch", "rollout/support", "--type=json", "-p", "["+strings.Join(operations, ",")+"]")
	return r.await("has a new revision", func(s rolloutStatus) bool { return s.Current != last.Current }).Current
}

func set(path, value string) string {
	return fmt.Sprintf(`{"op": "add", "path": "/spec/template/%s", "value": %s}`, path, value)
}

func variant(name string) string {
	return set("spec/containers/0/env", fmt.Sprintf(`[{"name": "VARIANT", "value": %q}]`, name))
}

func delay(duration string) string {
	return set("spec/containers/0/args", fmt.Sprintf(`["-listen=:8080", "-delay=%s"]`, duration))
}

// patchStatus is how Argo's own plugin retries and promotes.
func (r rollout) patchStatus(patch string) {
	kubectl(r.T, r.Name, "patch", "rollout/support", "--subresource=status", "--type=merge", "-p", `{"status": `+patch+`}`)
}

func (r rollout) gateSays(hash string, verdict v1alpha1.Verdict, reason v1alpha1.Reason, parts ...string) *v1alpha1.ReleaseGate {
	r.T.Helper()
	return kube.Await(r.Namespace, "support", fmt.Sprintf("is %s for %s on %s", verdict, reason, hash), func(gate *v1alpha1.ReleaseGate) bool {
		status := &gate.Status
		return status.Candidate != nil && status.Candidate.Hash == hash && status.Verdict == verdict && kube.Says(status.State(), reason, parts...)
	})
}

func (r rollout) isPromoted(hash string) {
	r.T.Helper()
	status := r.await("is promoted or aborted", func(s rolloutStatus) bool { return s.Abort || (s.Stable == hash && s.Phase == "Healthy") })
	if status.Abort {
		r.T.Fatalf("%s should have been promoted: %+v", hash, status)
	}
}

// isAborted also requires that the analysis failed on the gate's verdict, and not for want of an answer.
func (r rollout) isAborted(hash, stable string) {
	r.T.Helper()
	status := r.await("is aborted or promoted", func(s rolloutStatus) bool { return s.Stable != stable || (s.Abort && s.Phase == "Degraded") })
	if status.Current != hash || status.Stable != stable || !strings.Contains(status.Message, `"evalatch" assessed Failed`) {
		r.T.Fatalf("%s should have been aborted by the gate, with %s left stable: %+v", hash, stable, status)
	}
}

// serving asks the users' Service which variant it is.
func (r rollout) serving() string {
	output, _ := exec.CommandContext(r.T.Context(), "kubectl", "get", "--raw",
		"/api/v1/namespaces/"+r.Name+"/services/support:8080/proxy/").CombinedOutput()
	return strings.TrimSpace(string(output))
}

// measurements counts those that Argo has taken of a revision and that are in a phase.
func (r rollout) measurements(hash, phase string) int {
	return strings.Count(kubectl(r.T, r.Name, "get", "analysisruns", "-l", "rollouts-pod-template-hash="+hash,
		"-o", "jsonpath={.items[*].status.metricResults[*].measurements[*].phase}"), phase)
}

func (r rollout) awaitMeasurements(hash, phase string, count int) {
	r.T.Helper()
	kube.Eventually(r.Namespace, fmt.Sprintf("Argo has %d measurements that are %s", count, phase), func() (int, bool) {
		taken := r.measurements(hash, phase)
		return taken, taken >= count
	})
}
