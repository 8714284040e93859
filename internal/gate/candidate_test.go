package gate_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/gate"
)

func TestWhatMakesAnotherCandidate(t *testing.T) {
	annotate := func(key string) func(*gate.Sighting) {
		return func(s *gate.Sighting) { s.ReplicaSet.Spec.Template.Annotations = map[string]string{key: "now"} }
	}
	for name, test := range map[string]struct {
		change  func(*gate.Sighting)
		another bool
	}{
		"kubectl's restart annotation": {change: annotate("kubectl.kubernetes.io/restartedAt")},
		"Reloader's annotation":        {change: annotate("reloader.stakater.com/last-reloaded-from")},
		"Argo's hash":                  {change: func(s *gate.Sighting) { s.ReplicaSet.Spec.Template.Labels[gate.HashLabel] = "def" }},
		"Argo's canary metadata": {change: func(s *gate.Sighting) {
			s.ReplicaSet.Annotations = map[string]string{"rollout.argoproj.io/ephemeral-metadata": `{"labels":{"role":"canary"},"annotations":{"a":"b"}}`}
			s.ReplicaSet.Spec.Template.Labels["role"], s.ReplicaSet.Spec.Template.Annotations = "canary", map[string]string{"a": "b"}
		}},
		"Argo's anti-affinity": {change: func(s *gate.Sighting) {
			term := corev1.PodAffinityTerm{LabelSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: gate.HashLabel}}}}
			s.ReplicaSet.Spec.Template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution:  []corev1.PodAffinityTerm{term},
				PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{PodAffinityTerm: term}},
			}}
		}},
		"the same image from a mirror": {change: func(s *gate.Sighting) {
			s.Pods[0] = readyPod("new", "docker-pullable://mirror.example/agent@sha256:aa")
		}},
		"an injected proxy": {change: func(s *gate.Sighting) {
			s.Pods[0].Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: "proxy", ImageID: "sha256:cc"}}
		}},
		"a ConfigMap written again": {change: func(s *gate.Sighting) { s.Config[0].Changed = at(9) }},

		"a checksum annotation": {change: annotate("checksum/secret"), another: true},
		"a tag that moved":      {change: func(s *gate.Sighting) { s.Pods[0] = readyPod("new", "registry.example/agent@sha256:bb") }, another: true},
		"a ConfigMap's content": {change: func(s *gate.Sighting) { s.Config[0].Digest = "sha256:02" }, another: true},
		"a variable that is empty": {another: true, change: func(s *gate.Sighting) {
			s.ReplicaSet.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "GUARD"}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			changed := sighting()
			test.change(changed)
			before, after := sighting().Candidate(nil, nil).Digest, changed.Candidate(nil, nil).Digest
			if after == "" || (after != before) != test.another {
				t.Errorf("the digest went from %s to %s", before, after)
			}
		})
	}
}

func TestTheSubjectIsPartOfTheCandidate(t *testing.T) {
	plain := sighting().Candidate(nil, nil).Digest
	if sighting().Candidate(&v1alpha1.Subject{Model: "m2"}, nil).Digest == plain || sighting().Candidate(&v1alpha1.Subject{}, nil).Digest != plain {
		t.Error("a subject should make another candidate, unless it is empty")
	}
}

func TestPinsOutlastThePodsOfTheirOwnTemplateOnly(t *testing.T) {
	known, empty := sighting().Candidate(nil, nil), sighting()
	empty.Pods = nil
	if diff := cmp.Diff(known, empty.Candidate(nil, known)); diff != "" {
		t.Error(diff)
	}
	empty.ReplicaSet.Labels[gate.HashLabel] = "def"
	if digest := empty.Candidate(nil, known).Digest; digest != "" {
		t.Errorf("another template got the digest %s before it had a pod", digest)
	}
}

func TestPodsAsEvidence(t *testing.T) {
	add := func(pod gate.Pod) func(*gate.Sighting) {
		return func(s *gate.Sighting) { s.Pods = append(s.Pods, pod) }
	}
	outdated := readyPod("second", "sha256:aa")
	outdated.Outdated = true
	for name, test := range map[string]struct {
		change   func(*gate.Sighting)
		obstacle v1alpha1.Reason
		mentions string
		evidence []string
	}{
		"two alike":          {change: add(readyPod("second", "sha256:aa")), evidence: []string{"first", "second"}},
		"one still starting": {change: add(readyPod("second", "")), evidence: []string{"first"}},
		"one outdated":       {add(outdated), v1alpha1.ReasonOutdatedPods, "second", []string{"first"}},
		"one of a moved tag": {add(readyPod("second", "sha256:bb")), v1alpha1.ReasonMixedImages, "second", []string{"first"}},
		"a digest in the template, whatever the nodes call it": {evidence: []string{"first", "second"}, change: func(s *gate.Sighting) {
			s.ReplicaSet.Spec.Template.Spec.Containers[0].Image = "agent:1@sha256:dd"
			s.Pods = append(s.Pods, readyPod("second", "sha256:bb"))
		}},
		"none ready": {func(s *gate.Sighting) { s.Pods[0].Status.Conditions = nil }, v1alpha1.ReasonWaitingForPods, "no ready pod", []string{"first"}},
		"an image that cannot be pulled": {obstacle: v1alpha1.ReasonWaitingForPods, mentions: "ErrImagePull: no such tag", change: func(s *gate.Sighting) {
			s.Pods[0] = readyPod("first", "")
			s.Pods[0].Status.ContainerStatuses[0].State.Waiting = &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "no such tag"}
		}},
		"a deleted ConfigMap": {func(s *gate.Sighting) { s.Config[0].Digest = "" }, v1alpha1.ReasonConfigNotFound, "prompt", []string{"first"}},
		"scaled to zero": {obstacle: v1alpha1.ReasonScaledToZero, change: func(s *gate.Sighting) {
			s.ReplicaSet.Spec.Replicas, s.Pods = new(int32(0)), nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := sighting()
			test.change(s)
			candidate := s.Candidate(nil, nil)
			var obstacle v1alpha1.State
			if found := s.Obstacle(candidate); found != nil {
				obstacle = *found
			}
			if obstacle.Reason != test.obstacle || !strings.Contains(obstacle.Message, test.mentions) {
				t.Errorf("the obstacle is %+v", obstacle)
			}
			var evidence []string
			for _, pod := range s.PodsOf(candidate.Digest, nil) {
				evidence = append(evidence, pod.Name)
			}
			if diff := cmp.Diff(test.evidence, evidence); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestACrashCountsOnceFromTheMomentItHappens(t *testing.T) {
	ended := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}
	for name, status := range map[string]corev1.ContainerStatus{
		"ended":       {State: ended},
		"backing off": {State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}}, LastTerminationState: ended},
		"restarted":   {State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}, LastTerminationState: ended, RestartCount: 1},
	} {
		pod := readyPod("first", "")
		if pod.Status.ContainerStatuses[0] = status; pod.Crashes() != 1 {
			t.Errorf("%s: %d crashes", name, pod.Crashes())
		}
	}
}
