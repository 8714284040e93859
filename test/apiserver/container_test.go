package apiserver

import (
	"fmt"
	"net"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/test/kube"
)

func applyContainerRun(n *kube.Namespace, port int, fields string) {
	applySampleDataset(n)
	n.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: run},
		spec: {dataset: {name: support}, shards: 2, target: {port: %d, container: {image: "agent:1", %s}}}}`, port, fields)
}

// sidecarPod is a pod of the run whose agent has that image and is ready.
func sidecarPod(n *kube.Namespace, imageID string) *corev1.Pod {
	pod := podOf(n, jobOf(n, "run"))
	n.PatchStatus(pod, fmt.Sprintf(`{"phase": "Running", "podIP": "10.0.0.1", "conditions": [{"type": "Ready", "status": "True"}],
		"initContainerStatuses": [{"name": "agent", "image": "agent:1", "imageID": %q, "ready": true, "restartCount": 0}]}`, imageID))
	return pod
}

func TestAShardCallsItsOwnSidecarOnly(t *testing.T) {
	n := inParallel(t)
	applyContainerRun(n, newAgent(n).Listener.Addr().(*net.TCPAddr).Port, "")
	first, second := sidecarPod(n, "sha256:aa"), sidecarPod(n, "sha256:aa")
	for _, pod := range []*corev1.Pod{second, first} {
		caller, sequence := shardClient(n, jobOf(n, "run"), tokenOf(n, pod, cluster.TokenAudience)), int64(0)
		endpoints := kube.Eventually(n, "the shard is given an endpoint", func() ([]engine.Endpoint, bool) {
			sequence++
			reply, err := caller.Sync(t.Context(), &engine.SyncRequest{Worker: "w", Sequence: sequence})
			n.Must(err)
			return reply.Endpoints, len(reply.Endpoints) > 0
		})
		if len(endpoints) != 1 || endpoints[0].Pod != string(pod.UID) {
			t.Errorf("%s may call %+v", pod.UID, endpoints)
		}
	}
}

func TestShardsThatFindDifferentImagesEndTheRun(t *testing.T) {
	n := inParallel(t)
	applyContainerRun(n, 8080, "")
	first := sidecarPod(n, "sha256:aa")
	kube.Await(n, "run", "has pinned its image", func(run *v1alpha1.EvalRun) bool { return run.Status.Image == "sha256:aa" })
	n.Delete(first)
	sidecarPod(n, "sha256:bb")
	n.RunEnds("run", v1alpha1.VerdictInconclusive, v1alpha1.ReasonMixedImages, "name the image by digest")
}

func TestSecretsAndAccountsMustOptIn(t *testing.T) {
	n := inParallel(t)
	const object = `{apiVersion: v1, kind: %s, metadata: {name: %s, labels: {evalatch.dev/usable: %q}}}`
	applyContainerRun(n, 8080, `serviceAccountName: agent, env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: k, optional: true}}}],
		envFrom: [{secretRef: {name: b}}], volumes: [{name: v, secret: {secretName: c}}]`)
	for _, needed := range [][2]string{{"ServiceAccount", "agent"}, {"Secret", "a"}, {"Secret", "b"}, {"Secret", "c"}} {
		kind, name := needed[0], needed[1]
		n.Apply(object, kind, name, "false")
		n.RunSays("run", v1alpha1.ReasonShardCannotStart, kind+" "+name+" has not opted in")
		n.Apply(object, kind, name, "true")
	}
	if account := jobOf(n, "run").Spec.Template.Spec.ServiceAccountName; account != "agent" {
		t.Errorf("the pod's account is %q", account)
	}
}

func TestTheAgentCannotMountTheShardsCredential(t *testing.T) {
	n := inParallel(t)
	applyContainerRun(n, 8080, "volumes: [{name: token, emptyDir: {}}], volumeMounts: [{name: token, mountPath: /token}]")
	pod := podOf(n, jobOf(n, "run")).Spec
	mounted := slices.IndexFunc(pod.Volumes, func(volume corev1.Volume) bool { return volume.Name == pod.InitContainers[0].VolumeMounts[0].Name })
	if pod.Volumes[mounted].EmptyDir == nil || *pod.AutomountServiceAccountToken {
		t.Errorf("the pod is:\n%s", kube.Show(pod))
	}
}
