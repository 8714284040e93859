package gate_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/gate"
)

func TestWhatMakesAnotherCandidate(t *testing.T) {
	written := func(change func(*appsv1.ReplicaSet)) *gate.Sighting {
		set := replicaSet()
		change(set)
		return sightingOf(set)
	}
	annotated := func(key string) *gate.Sighting {
		return written(func(set *appsv1.ReplicaSet) { set.Spec.Template.Annotations = map[string]string{key: "now"} })
	}
	seen := func(change func(*gate.Sighting)) *gate.Sighting {
		s := sighting()
		change(s)
		return s
	}
	plain := sighting().Candidate(nil, nil).Digest
	for name, same := range map[string]*gate.Sighting{
		"kubectl's restart annotation": annotated("kubectl.kubernetes.io/restartedAt"),
		"Reloader's annotation":        annotated("reloader.stakater.com/last-reloaded-from"),
		"Argo's hash":                  written(func(set *appsv1.ReplicaSet) { set.Spec.Template.Labels[gate.HashLabel] = "def" }),
		"Argo's canary metadata": written(func(set *appsv1.ReplicaSet) {
			set.Annotations = map[string]string{"rollout.argoproj.io/ephemeral-metadata": `{"labels":{"role":"canary"},"annotations":{"a":"b"}}`}
			set.Spec.Template.Labels["role"], set.Spec.Template.Annotations = "canary", map[string]string{"a": "b"}
		}),
		"Argo's anti-affinity": written(func(set *appsv1.ReplicaSet) {
			term := corev1.PodAffinityTerm{LabelSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: gate.HashLabel}}}}
			set.Spec.Template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution:  []corev1.PodAffinityTerm{term},
				PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{PodAffinityTerm: term}},
			}}
		}),
		"the same image from a mirror": seen(func(s *gate.Sighting) {
			s.Pods[0] = readyPod("new", "docker-pullable://mirror.example/agent@sha256:aa")
		}),
		"an injected proxy": seen(func(s *gate.Sighting) {
			s.Pods[0].Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: "proxy", ImageID: "sha256:cc"}}
		}),
		"another tag of the same image": seen(func(s *gate.Sighting) { s.Template.Spec.Containers[0].Image = "agent:2" }),
		"a ConfigMap written again":     seen(func(s *gate.Sighting) { s.Config[0].Changed = at(9) }),
	} {
		if same.Candidate(nil, nil).Digest != plain {
			t.Errorf("%s makes another candidate", name)
		}
	}
	for name, other := range map[string]*gate.Sighting{
		"a checksum annotation": annotated("checksum/secret"),
		"a tag that moved":      seen(func(s *gate.Sighting) { s.Pods[0] = readyPod("new", "registry.example/agent@sha256:bb") }),
		"a ConfigMap's content": seen(func(s *gate.Sighting) { s.Config[0].Digest = "sha256:02" }),
		"an empty variable":     seen(func(s *gate.Sighting) { s.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "GUARD"}} }),
	} {
		if digest := other.Candidate(nil, nil).Digest; digest == plain || digest == "" {
			t.Errorf("%s gives the digest %q", name, digest)
		}
	}
}

func TestAPodWhoseImageWasEditedIsNoEvidence(t *testing.T) {
	for _, test := range []struct {
		template, pod string
		evidence      bool
	}{
		{"agent:1", "mirror.example:5000/library/agent:1", true},
		{"agent:1", "agent:1@sha256:aa", true},
		{"agent:1", "agent@sha256:aa", true},
		{"agent", "agent:latest", true},
		{"agent@sha256:aa", "mirror.example/agent@sha256:aa", true},
		{"agent:1", "agent:2", false},
		{"agent:1", "other:1", false},
		{"agent@sha256:aa", "agent@sha256:bb", false},
		{"agent@sha256:aa", "agent:1", false},
	} {
		s := sighting()
		s.Template.Spec.Containers[0].Image = test.template
		s.Pods[0].Spec.Containers = []corev1.Container{{Name: "agent", Image: test.pod}}
		candidate := s.Candidate(nil, nil)
		if obstacle, pods := s.Obstacle(candidate), s.PodsOf(candidate.Digest, nil); (obstacle == nil) != test.evidence || (len(pods) == 1) != test.evidence {
			t.Errorf("%+v: the obstacle is %v, with %d pods as evidence", test, obstacle, len(pods))
		}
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
	empty.Hash = "def"
	if digest := empty.Candidate(nil, known).Digest; digest != "" {
		t.Errorf("another template got the digest %s before it had a pod", digest)
	}
}

func TestPodsAsEvidence(t *testing.T) {
	add := func(pod gate.Pod) func(*gate.Sighting) {
		return func(s *gate.Sighting) { s.Pods = append(s.Pods, pod) }
	}
	mounts := func(image string) func(*gate.Sighting) {
		return func(s *gate.Sighting) {
			s.Template.Spec.Volumes = []corev1.Volume{{Name: "prompt", VolumeSource: corev1.VolumeSource{Image: &corev1.ImageVolumeSource{Reference: image}}}}
		}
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
			s.Template.Spec.Containers[0].Image = "agent:1@sha256:dd"
			s.Pods = append(s.Pods, readyPod("second", "sha256:bb"))
		}},
		"an image volume with a tag":    {mounts("prompt:prod"), v1alpha1.ReasonUnpinnedVolume, "prompt:prod", []string{"first"}},
		"an image volume with a digest": {change: mounts("prompt:prod@sha256:cc"), evidence: []string{"first"}},
		"none ready":                    {func(s *gate.Sighting) { s.Pods[0].Status.Conditions = nil }, v1alpha1.ReasonWaitingForPods, "no ready pod", []string{"first"}},
		"an image that cannot be pulled": {obstacle: v1alpha1.ReasonWaitingForPods, mentions: "ErrImagePull: no such tag", change: func(s *gate.Sighting) {
			s.Pods[0] = readyPod("first", "")
			s.Pods[0].Status.ContainerStatuses[0].State.Waiting = &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "no such tag"}
		}},
		"a deleted ConfigMap": {func(s *gate.Sighting) { s.Config[0].Digest = "" }, v1alpha1.ReasonConfigNotFound, "prompt", []string{"first"}},
		"scaled to zero": {obstacle: v1alpha1.ReasonScaledToZero, change: func(s *gate.Sighting) {
			s.ScaledToZero, s.Pods = true, nil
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
	ended := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 2}}
	for name, status := range map[string]corev1.ContainerStatus{
		"ended":         {State: ended},
		"out of memory": {State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}}},
		"backing off":   {State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}}, LastTerminationState: ended},
		"restarted":     {State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}, LastTerminationState: ended, RestartCount: 1},
	} {
		pod := readyPod("first", "")
		status.Name = "agent"
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{status, {Name: "proxy", RestartCount: 5}}
		if crashes, killed := pod.Crashes(&sighting().Template.Spec); crashes != 1 || killed {
			t.Errorf("%s: %d crashes", name, crashes)
		}
	}
}

func TestAContainerThatMayHaveBeenEvictedHasNotCrashedYet(t *testing.T) {
	for _, code := range []int32{0, 137, 143} {
		pod := readyPod("first", "")
		pod.Status.ContainerStatuses[0].State.Terminated = &corev1.ContainerStateTerminated{ExitCode: code}
		if crashes, killed := pod.Crashes(&sighting().Template.Spec); crashes != 0 || !killed {
			t.Errorf("exit code %d: %d crashes, killed %v", code, crashes, killed)
		}
	}
}
