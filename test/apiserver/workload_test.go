package apiserver

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/test/kube"
)

// workload plays Argo and the kubelet for the Rollout "support", whose pods all have the agent's address.
type workload struct {
	*kube.Namespace
	agent *agent
}

// newWorkload applies the sample dataset and a gate with those fields in its run.
func newWorkload(n *kube.Namespace, fields string) workload {
	w := workload{n, newAgent(n)}
	applySampleDataset(n)
	w.applyGate(fields)
	return w
}

func (w workload) applyGate(fields string) {
	w.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseGate, metadata: {name: support},
		spec: {workload: {kind: Rollout, name: support}, run: {dataset: {name: support}, target: {port: %d}, %s}}}`,
		w.agent.Listener.Addr().(*net.TCPAddr).Port, fields)
}

// point makes a template hash the Rollout's newest.
func (w workload) point(hash string) {
	w.Apply("{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: support}, status: {currentPodHash: %s}}", hash)
}

// release makes a new ReplicaSet, with those fields in its container, and one ready pod.
func (w workload) release(hash, fields string) *corev1.Pod {
	w.point(hash)
	w.Apply(`
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: support-%[1]s
  labels: &labels {rollouts-pod-template-hash: %[1]s}
  ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: support, uid: %[2]s, controller: true}]
spec:
  selector: {matchLabels: *labels}
  template:
    metadata: {labels: *labels}
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers: [{name: agent, image: "agent:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}, %[3]s}]
`, hash, kube.Get[cluster.Rollout](w.Namespace, "support").UID, fields)
	return w.addPod(hash, "sha256:aa")
}

func (w workload) addPod(hash, imageID string) *corev1.Pod {
	replicaSet := kube.Get[appsv1.ReplicaSet](w.Namespace, "support-"+hash)
	pod := &corev1.Pod{ObjectMeta: replicaSet.Spec.Template.ObjectMeta, Spec: replicaSet.Spec.Template.Spec}
	pod.GenerateName = replicaSet.Name + "-"
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(replicaSet, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
	w.Must(w.Client.Create(w.T.Context(), pod))
	w.PatchStatus(pod, fmt.Sprintf(`{"phase": "Running", "podIP": "127.0.0.1", "conditions": [{"type": "Ready", "status": "True"}],
		"containerStatuses": [{"name": "agent", "image": "agent:1", "imageID": %q, "ready": true, "restartCount": 0,
			"state": {"running": {"startedAt": %q}}}]}`, imageID, time.Now().UTC().Format(time.RFC3339)))
	return pod
}

func (w workload) awaitRun() string {
	w.T.Helper()
	return w.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonEvaluating).Status.Run
}

// evaluate lets the gate's next run go to its end, and returns its name.
func (w workload) evaluate(verdict v1alpha1.Verdict, reason v1alpha1.Reason) string {
	w.T.Helper()
	run := w.awaitRun()
	startShard(w.Namespace, run)
	w.GateSays("support", verdict, reason)
	return run
}

// argoHears requires Pending at once. Any other verdict may take until the operator's caches have its own write.
func (w workload) argoHears(hash string, want v1alpha1.Verdict) {
	w.T.Helper()
	heard := kube.Eventually(w.Namespace, "Argo hears "+string(want), func() (v1alpha1.Verdict, bool) {
		verdict := w.ask(hash)
		return verdict, verdict != "" && (verdict != v1alpha1.VerdictPending || want == v1alpha1.VerdictPending)
	})
	if heard != want {
		w.T.Fatalf("Argo should hear %s about %s, and hears %s", want, hash, heard)
	}
}

// ask returns no verdict while the operator has not heard of the gate.
func (w workload) ask(hash string) v1alpha1.Verdict {
	question := fmt.Sprintf(`{"namespace": %q, "gate": "support", "hash": %q}`, w.Name, hash)
	request, err := http.NewRequestWithContext(w.T.Context(), http.MethodPost, "http://"+running.gates+server.ArgoPath, strings.NewReader(question))
	w.Must(err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	w.Must(err)
	defer func() { _ = response.Body.Close() }()
	var answer server.ArgoAnswer
	w.Must(json.NewDecoder(response.Body).Decode(&answer))
	return answer.Verdict
}
