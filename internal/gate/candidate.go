package gate

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Sighting is the newest ReplicaSet of a workload, as it is now.
type Sighting struct {
	ReplicaSet *appsv1.ReplicaSet
	Config     Config
	// Pods are those that are alive, oldest first.
	Pods []Pod
}

// identity is the form of a candidate's digest. Secrets are in the template, by name and key.
type identity struct {
	Template v1alpha1.Digest   `json:"template"`
	Config   v1alpha1.Digest   `json:"config"`
	Images   map[string]string `json:"images"`
	Subject  *v1alpha1.Subject `json:"subject"`
}

func (s *Sighting) digester(subject *v1alpha1.Subject) func(images map[string]string) v1alpha1.Digest {
	template, config := templateDigest(s.ReplicaSet), s.Config.Digest()
	return func(images map[string]string) v1alpha1.Digest {
		return digestOf(candidateForm, identity{template, config, images, subject})
	}
}

func (s *Sighting) imagesOf(pod Pod) map[string]string {
	return pod.images(&s.ReplicaSet.Spec.Template.Spec)
}

// Candidate identifies what was sighted. The oldest pod pins the image tags. While no pod shows
// them, the pins of the last known candidate with this template hold, so a verdict outlasts its pods.
func (s *Sighting) Candidate(subject *v1alpha1.Subject, last *v1alpha1.Candidate) *v1alpha1.Candidate {
	candidate := &v1alpha1.Candidate{Hash: s.ReplicaSet.Labels[HashLabel]}
	for _, configMap := range s.Config {
		candidate.ConfigMaps = append(candidate.ConfigMaps, configMap.Name)
	}
	for i := 0; i < len(s.Pods) && candidate.Images == nil; i++ {
		candidate.Images = s.imagesOf(s.Pods[i])
	}
	if candidate.Images == nil && last != nil && last.Hash == candidate.Hash {
		candidate.Images = last.Images
	}
	if candidate.Images != nil {
		candidate.Digest = s.digester(subject)(candidate.Images)
	}
	return candidate
}

// PodsOf lists the pods whose answers are evidence for a candidate, ready or not.
func (s *Sighting) PodsOf(candidate v1alpha1.Digest, subject *v1alpha1.Subject) []Pod {
	digest := s.digester(subject)
	return slices.DeleteFunc(slices.Clone(s.Pods), func(pod Pod) bool {
		images := s.imagesOf(pod)
		return pod.Outdated || images == nil || digest(images) != candidate
	})
}

// Obstacle says why the pods can be neither tested nor released as that candidate. It is nil if they can.
func (s *Sighting) Obstacle(candidate *v1alpha1.Candidate) *v1alpha1.State {
	name := s.ReplicaSet.Name
	if replicas := s.ReplicaSet.Spec.Replicas; replicas != nil && *replicas == 0 {
		return waiting(v1alpha1.ReasonScaledToZero,
			"ReplicaSet %s is scaled to zero; the gate waits for a step before the analysis to start its pods", name)
	}
	if configMap, missing := s.Config.missing(); missing {
		return waiting(v1alpha1.ReasonConfigNotFound, "ConfigMap %s, which the pods need, does not exist", configMap)
	}
	ready, holdup := false, ""
	for _, pod := range s.Pods {
		images := s.imagesOf(pod)
		switch {
		case pod.Outdated:
			return waiting(v1alpha1.ReasonOutdatedPods, "pod %s may have started before its ConfigMaps %v last changed; "+
				"restart the pods of ReplicaSet %s", pod.Name, candidate.ConfigMaps, name)
		case images != nil && !maps.Equal(images, candidate.Images):
			return waiting(v1alpha1.ReasonMixedImages, "pod %s runs another image than the older pods of ReplicaSet %s, "+
				"since a tag has moved; name the image by digest, or restart the pods", pod.Name, name)
		case images != nil && pod.Ready():
			ready = true
		case holdup == "" && Holdup(pod.Pod) != "":
			holdup = fmt.Sprintf("; pod %s: %s", pod.Name, Holdup(pod.Pod))
		}
	}
	if !ready {
		return waiting(v1alpha1.ReasonWaitingForPods, "ReplicaSet %s has no ready pod%s", name, holdup)
	}
	return nil
}

func waiting(reason v1alpha1.Reason, format string, args ...any) *v1alpha1.State {
	return new(v1alpha1.Reconciling(reason, fmt.Sprintf(format, args...)))
}
