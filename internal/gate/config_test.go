package gate_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/internal/gate"
)

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	var value T
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return &value
}

func TestEveryWayToReadAConfigMapIsFound(t *testing.T) {
	uses := gate.ConfigMapUses(decode[corev1.PodSpec](t, `
initContainers: [{name: init, envFrom: [{configMapRef: {name: a}}, {secretRef: {name: secret}}]}]
containers:
- name: agent
  env:
  - {name: B, valueFrom: {configMapKeyRef: {name: b, key: k, optional: true}}}
  - {name: A, valueFrom: {configMapKeyRef: {name: a, key: k, optional: true}}}
  - {name: PLAIN, value: x}
volumes:
- {name: v, configMap: {name: c, optional: false}}
- {name: p, projected: {sources: [{configMap: {name: d}}, {secret: {name: secret}}]}}`))
	want := []gate.ConfigMapUse{{Name: "a", Required: true}, {Name: "b"}, {Name: "c", Required: true}, {Name: "d", Required: true}}
	if diff := cmp.Diff(want, uses); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyAWriteToTheContentChangesAConfigMap(t *testing.T) {
	labelled := decode[corev1.ConfigMap](t, `
metadata:
  managedFields:
  - {manager: kubectl, time: "2027-01-01T00:00:05Z", fieldsV1: {"f:data": {"f:prompt": {}}}}
  - {manager: labeller, time: "2027-01-01T00:00:09Z", fieldsV1: {"f:metadata": {}}}`)
	if changed := gate.ContentOf(labelled, at(60)).Changed; !changed.Equal(at(5)) {
		t.Errorf("changed at %s", changed)
	}
	if changed := gate.ContentOf(&corev1.ConfigMap{}, at(60)).Changed; !changed.Equal(at(60)) {
		t.Errorf("with no record of its writes, it should have changed just now, not at %s", changed)
	}
}

func TestWhetherAPodSeenForTheFirstTimeHoldsTheContent(t *testing.T) {
	const never = -1
	for name, test := range map[string]struct {
		created, changed, scheduled, started int
		optional, restarted, held            bool
	}{
		"scheduled after the change":                 {changed: 5, scheduled: 6, started: 7, held: true},
		"started before the change":                  {changed: 5, scheduled: 2, started: 3},
		"mounted before the change, started after":   {changed: 5, scheduled: 2, started: 7},
		"mounted before the change, not started":     {changed: 5, scheduled: 2, started: never},
		"in the same second, not started":            {changed: 5, scheduled: 5, started: never, held: true},
		"in the same second, started":                {changed: 5, scheduled: 5, started: 6},
		"waited for its ConfigMap":                   {created: 5, changed: 5, scheduled: 2, started: 5, held: true},
		"did not have to wait for an optional one":   {created: 5, changed: 5, scheduled: 2, started: 6, optional: true},
		"started before it was replaced":             {created: 5, changed: 5, scheduled: 2, started: 3},
		"restarted, so its first start is not known": {created: 5, changed: 5, scheduled: 2, started: 8, restarted: true},
	} {
		t.Run(name, func(t *testing.T) {
			pod := readyPod("first", "").Pod
			pod.CreationTimestamp = metav1.NewTime(at(1))
			pod.Status.Conditions = []corev1.PodCondition{{
				Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(at(test.scheduled)),
			}}
			if container := &pod.Status.ContainerStatuses[0]; test.started != never {
				container.State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(at(test.started))}
				if test.restarted {
					container.RestartCount = 1
				}
			}
			config := gate.Config{{
				ConfigMapUse:  gate.ConfigMapUse{Required: !test.optional},
				ConfigContent: gate.ConfigContent{Digest: "sha256:01", Created: at(test.created), Changed: at(test.changed)},
			}}
			if held := config.HeldBy(pod); held != test.held {
				t.Errorf("held is %t", held)
			}
		})
	}
}

func TestAContainerThatRestartedBeforeAChangeMayHoldAnything(t *testing.T) {
	config := gate.Config{{ConfigContent: gate.ConfigContent{Changed: at(5)}}}
	for started, reread := range map[int]bool{4: true, 6: false} {
		pod := readyPod("first", "").Pod
		container := &pod.Status.ContainerStatuses[0]
		container.RestartCount, container.State.Running = 1, &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(at(started))}
		if config.RereadBy(pod) != reread {
			t.Errorf("restarted at second %d: reread is %t", started, !reread)
		}
	}
}
