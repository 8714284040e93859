package gate_test

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/internal/gate"
)

var epoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func at(second int) time.Time { return epoch.Add(time.Duration(second) * time.Second) }

func readyPod(name, imageID string) gate.Pod {
	return gate.Pod{Pod: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Status: corev1.PodStatus{
			PodIP:             "10.0.0.1",
			Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			ContainerStatuses: []corev1.ContainerStatus{{Name: "agent", ImageID: imageID}},
		},
	}}
}

func replicaSet() *appsv1.ReplicaSet {
	labels := func() map[string]string { return map[string]string{"app": "support", gate.HashLabel: "abc"} }
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: "support-abc", Labels: labels()},
		Spec: appsv1.ReplicaSetSpec{Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels()},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "agent", Image: "agent:1"}}},
		}},
	}
}

func sighting() *gate.Sighting { return sightingOf(replicaSet()) }

// sightingOf adds one ready pod and a ConfigMap.
func sightingOf(set *appsv1.ReplicaSet) *gate.Sighting {
	s := gate.SightReplicaSet(set)
	s.Config = gate.Config{{ConfigMapUse: gate.ConfigMapUse{Name: "prompt", Required: true}, ConfigContent: gate.ConfigContent{Digest: "sha256:01"}}}
	s.Pods = []gate.Pod{readyPod("first", "registry.example/agent@sha256:aa")}
	return s
}
