package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Sighting is one pod template with its ConfigMaps and pods, as they are now.
type Sighting struct {
	// Name is for messages, as in "ReplicaSet support-5775bb6666".
	Name     string
	Template *corev1.PodTemplateSpec
	// Hash names the template.
	Hash         string
	ScaledToZero bool
	// CopiedFrom is the build of the workload, if this is a copy of one of its containers.
	CopiedFrom v1alpha1.Digest
	Config     Config
	// Pods are oldest first.
	Pods []Pod
}

// SightReplicaSet starts the sighting of one revision of a Rollout, or of a Deployment.
func SightReplicaSet(replicaSet *appsv1.ReplicaSet) *Sighting {
	s := newSighting("ReplicaSet "+replicaSet.Name, asWritten(&replicaSet.ObjectMeta, &replicaSet.Spec.Template), replicaSet.Spec.Replicas)
	if hash, ofArgo := replicaSet.Labels[HashLabel]; ofArgo {
		s.Hash = hash
	}
	return s
}

// SightDeployment starts the sighting of a Deployment's present template.
func SightDeployment(deployment *appsv1.Deployment) *Sighting {
	return newSighting("Deployment "+deployment.Name, asWritten(&deployment.ObjectMeta, &deployment.Spec.Template), deployment.Spec.Replicas)
}

func newSighting(name string, template *corev1.PodTemplateSpec, replicas *int32) *Sighting {
	return &Sighting{Name: name, Template: template, Hash: digestOf(templateForm, template).Short(), ScaledToZero: replicas != nil && *replicas == 0}
}

// identity is the form of a candidate's digest. Secrets are in the template, by name and key.
type identity struct {
	Template   v1alpha1.Digest   `json:"template"`
	Config     v1alpha1.Digest   `json:"config"`
	Images     map[string]string `json:"images"`
	Subject    *v1alpha1.Subject `json:"subject"`
	CopiedFrom v1alpha1.Digest   `json:"copiedFrom,omitempty"`
}

// Digester gives the digest of the candidate that has certain images, or none while they are not known.
func (s *Sighting) Digester(subject *v1alpha1.Subject) func(images map[string]string) v1alpha1.Digest {
	// An image counts by its digest alone, or another tag would be another roll.
	nameless := s.Template.DeepCopy()
	for _, containers := range [][]corev1.Container{nameless.Spec.InitContainers, nameless.Spec.Containers} {
		for i := range containers {
			containers[i].Image, containers[i].ImagePullPolicy = "", ""
		}
	}
	template, config := digestOf(templateForm, nameless), s.Config.Digest()
	return func(images map[string]string) v1alpha1.Digest {
		if images == nil {
			return ""
		}
		return digestOf(candidateForm, identity{template, config, images, subject, s.CopiedFrom})
	}
}

// ImagesOf maps each container of the template to the digest that it has in a pod. It is nil until they are all known.
func (s *Sighting) ImagesOf(pod Pod) map[string]string {
	return imageDigests(&s.Template.Spec, pod.Pod)
}

// Candidate identifies what was sighted. The oldest pod pins the image tags. While no pod shows
// them, the pins of the last known candidate with this template hold, so a verdict outlasts its pods.
func (s *Sighting) Candidate(subject *v1alpha1.Subject, last *v1alpha1.Candidate) *v1alpha1.Candidate {
	digests := imageDigests(&s.Template.Spec, &corev1.Pod{})
	for i := 0; i < len(s.Pods) && digests == nil; i++ {
		digests = s.ImagesOf(s.Pods[i])
	}
	if digests == nil && last != nil && last.Hash == s.Hash && last.Build != "" {
		digests = digestsOf(last)
	}

	candidate := &v1alpha1.Candidate{
		Digest: s.Digester(subject)(digests), Build: s.Digester(nil)(digests), Hash: s.Hash,
		Images: map[string]v1alpha1.Image{}, ConfigMaps: s.Config.Names(),
	}
	for _, container := range slices.Concat(s.Template.Spec.InitContainers, s.Template.Spec.Containers) {
		candidate.Images[container.Name] = v1alpha1.Image{Name: container.Image, Digest: digests[container.Name]}
	}
	return candidate
}

func digestsOf(candidate *v1alpha1.Candidate) map[string]string {
	digests := map[string]string{}
	for container, image := range candidate.Images {
		digests[container] = image.Digest
	}
	return digests
}

// PodsOf lists the pods whose answers are evidence for a candidate, ready or not.
func (s *Sighting) PodsOf(candidate v1alpha1.Digest, subject *v1alpha1.Subject) []Pod {
	digest := s.Digester(subject)
	return slices.DeleteFunc(slices.Clone(s.Pods), func(pod Pod) bool { return pod.Outdated || candidate == "" || digest(s.ImagesOf(pod)) != candidate })
}

// Obstacle says why the pods can be neither tested nor released as that candidate. It is nil if they can.
func (s *Sighting) Obstacle(candidate *v1alpha1.Candidate) *v1alpha1.State {
	if s.ScaledToZero {
		return waiting(v1alpha1.ReasonScaledToZero, "%s is scaled to zero; the gate waits for the release to start its pods", s.Name)
	}
	if missing := s.Config.Obstacle(); missing != nil {
		return missing
	}
	for _, volume := range s.Template.Spec.Volumes {
		// A pod does not show which digest it mounted, so a verdict would also clear whatever the tag moves to.
		if volume.Image != nil && !strings.Contains(volume.Image.Reference, "@") {
			return waiting(v1alpha1.ReasonUnpinnedVolume, "volume %s of %s is the image %s, whose tag can move unseen; name it by digest", volume.Name, s.Name, volume.Image.Reference)
		}
	}
	ready, holdup := false, ""
	for _, pod := range s.Pods {
		images := s.ImagesOf(pod)
		switch {
		case pod.Outdated:
			return waiting(v1alpha1.ReasonOutdatedPods, "pod %s may have started before its ConfigMaps %v last changed; "+
				"restart the pods of %s", pod.Name, s.Config.Names(), s.Name)
		case slices.ContainsFunc(slices.Concat(s.Template.Spec.InitContainers, s.Template.Spec.Containers),
			func(wanted corev1.Container) bool { return edited(pod.Pod, &wanted) }):
			return waiting(v1alpha1.ReasonMixedImages, "pod %s names another image than %s does; delete the pod", pod.Name, s.Name)
		case images != nil && !maps.Equal(images, digestsOf(candidate)):
			return waiting(v1alpha1.ReasonMixedImages, "pod %s runs another image than the older pods of %s, "+
				"since a tag has moved; name the image by digest, or restart the pods", pod.Name, s.Name)
		case images != nil && pod.Ready():
			ready = true
		case holdup == "" && Holdup(pod.Pod) != "":
			holdup = fmt.Sprintf("; pod %s: %s", pod.Name, Holdup(pod.Pod))
		}
	}
	if !ready {
		return waiting(v1alpha1.ReasonWaitingForPods, "%s has no ready pod%s", s.Name, holdup)
	}
	return nil
}

func waiting(reason v1alpha1.Reason, format string, args ...any) *v1alpha1.State {
	return new(v1alpha1.Reconciling(reason, fmt.Sprintf(format, args...)))
}

func stalled(reason v1alpha1.Reason, format string, args ...any) *v1alpha1.State {
	return new(v1alpha1.Stalled(reason, fmt.Sprintf(format, args...)))
}

// JudgesWorkload says whether a gate's candidate is its workload's newest revision, and not a container of its own.
func JudgesWorkload(spec *v1alpha1.ReleaseGateSpec) bool {
	return spec.Workload != nil && (spec.Run.Target.Container == nil || spec.Run.Target.Container.FromWorkload)
}
