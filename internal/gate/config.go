package gate

import (
	"bytes"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
)

// ConfigContent is what a ConfigMap holds, and since when. The zero value is a ConfigMap that does not exist.
type ConfigContent struct {
	Digest           v1alpha1.Digest
	Created, Changed time.Time
}

// ContentOf describes a ConfigMap. Only managed fields say when it changed, so without them it changed just now.
func ContentOf(configMap *corev1.ConfigMap, now time.Time) ConfigContent {
	content := ConfigContent{
		Digest:  digestOf(configMapForm, dataset.FilesOf(configMap.Data, configMap.BinaryData)),
		Created: configMap.CreationTimestamp.Time,
	}
	writes := slices.DeleteFunc(slices.Clone(configMap.ManagedFields), func(entry metav1.ManagedFieldsEntry) bool { return !ownsContent(entry) })
	if len(writes) == 0 {
		writes = configMap.ManagedFields
	}
	for _, entry := range writes {
		if entry.Time != nil && entry.Time.After(content.Changed) {
			content.Changed = entry.Time.Time
		}
	}
	if content.Changed.IsZero() {
		content.Changed = now.Truncate(time.Second)
	}
	return content
}

func ownsContent(entry metav1.ManagedFieldsEntry) bool {
	if entry.FieldsV1 == nil {
		return false
	}
	fields, _ := entry.FieldsV1.MarshalJSON()
	return bytes.Contains(fields, []byte(`"f:data"`)) || bytes.Contains(fields, []byte(`"f:binaryData"`))
}

// ConfigMap is one that the candidate reads, as it is now.
type ConfigMap struct {
	ConfigMapUse
	ConfigContent
}

// Config is all the ConfigMaps of a candidate.
type Config []ConfigMap

// Digest covers their names and contents.
func (c Config) Digest() v1alpha1.Digest {
	contents := make(map[string]v1alpha1.Digest, len(c))
	for _, configMap := range c {
		contents[configMap.Name] = configMap.Digest
	}
	return digestOf(configForm, contents)
}

// Names lists them.
func (c Config) Names() (names []string) {
	for _, configMap := range c {
		names = append(names, configMap.Name)
	}
	return names
}

// Obstacle names a missing ConfigMap without which no pod starts.
func (c Config) Obstacle() *v1alpha1.State {
	for _, configMap := range c {
		if configMap.Required && configMap.Digest == "" {
			return waiting(v1alpha1.ReasonConfigNotFound, "ConfigMap %s, which the candidate needs, does not exist", configMap.Name)
		}
	}
	return nil
}

// CanTell says whether a pod seen for the first time may have read this configuration yet.
// Until then, what it will start with is open.
func (c Config) CanTell(pod *corev1.Pod) bool {
	return !firstStart(pod).IsZero() || (pod.Spec.NodeName != "" && c.Obstacle() == nil)
}

// HeldBy says whether a pod that is seen for the first time can only have read the present contents.
// The API keeps whole seconds, so a tie counts only while the pod has not started.
func (c Config) HeldBy(pod *corev1.Pod) bool {
	admitted, started := admission(pod), firstStart(pod)
	return !slices.ContainsFunc(c, func(configMap ConfigMap) bool {
		switch {
		case admitted.After(configMap.Changed):
			return false
		case admitted.Equal(configMap.Changed) && started.IsZero():
			return false
		case configMap.Required && !configMap.Changed.After(configMap.Created):
			// It has only ever had this content, and the pod had to wait for it.
			return !started.IsZero() && started.Before(configMap.Created)
		default:
			return true
		}
	})
}

// RereadBy says whether a container restarted before the last change, and so may hold content that came and went unseen.
func (c Config) RereadBy(pod *corev1.Pod) bool {
	return slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(status corev1.ContainerStatus) bool {
		return status.RestartCount > 0 && status.State.Running != nil && slices.ContainsFunc(c, func(configMap ConfigMap) bool {
			return !status.State.Running.StartedAt.After(configMap.Changed)
		})
	})
}

// admission is the earliest moment at which a kubelet can have read anything for the pod.
func admission(pod *corev1.Pod) time.Time {
	for _, condition := range pod.Status.Conditions {
		scheduled := condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionTrue
		if scheduled && condition.LastTransitionTime.After(pod.CreationTimestamp.Time) {
			return condition.LastTransitionTime.Time
		}
	}
	return pod.CreationTimestamp.Time
}

// firstStart is zero if no container has started. After a restart it is unknown, and taken as the admission.
func firstStart(pod *corev1.Pod) (first time.Time) {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		var started time.Time
		switch {
		case status.RestartCount > 0 || status.LastTerminationState.Terminated != nil:
			return admission(pod)
		case status.State.Running != nil:
			started = status.State.Running.StartedAt.Time
		case status.State.Terminated != nil:
			started = status.State.Terminated.StartedAt.Time
		}
		if !started.IsZero() && (first.IsZero() || started.Before(first)) {
			first = started
		}
	}
	return first
}
