package gate

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/evalatch/evalatch/internal/redact"
)

// Pod is a pod that was made from the candidate's template.
type Pod struct {
	*corev1.Pod
	// Outdated says that it may hold other ConfigMap contents than the present ones.
	Outdated bool
}

// Alive says whether a pod can still serve the release.
func Alive(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded
}

// Ready says whether the pod takes requests.
func (p Pod) Ready() bool {
	return p.Status.PodIP != "" && slices.ContainsFunc(p.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}

// containerStatus finds a container whether it runs as itself or as a sidecar.
func containerStatus(pod *corev1.Pod, name string) *corev1.ContainerStatus {
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses} {
		if i := slices.IndexFunc(statuses, func(status corev1.ContainerStatus) bool { return status.Name == name }); i >= 0 {
			return &statuses[i]
		}
	}
	return nil
}

// Crashes counts how often the template's containers have ended. A kubelet counts one only at the next start.
// killed says that a container has ended as it would in an eviction or a node's shutdown, which a kubelet reports only afterwards.
// It counts once the kubelet means to start it again.
func (p Pod) Crashes(template *corev1.PodSpec) (crashes int32, killed bool) {
	for _, container := range template.Containers {
		if status := containerStatus(p.Pod, container.Name); status != nil {
			crashes += status.RestartCount
			switch ended := status.State.Terminated; {
			case ended != nil && fromOutside(ended):
				killed = true
			case ended != nil, status.State.Waiting != nil && status.LastTerminationState.Terminated != nil:
				crashes++
			}
		}
	}
	return crashes, killed
}

func fromOutside(ended *corev1.ContainerStateTerminated) bool {
	const graceful, sigkill, sigterm = 0, 128 + 9, 128 + 15
	return ended.Reason != "OOMKilled" && slices.Contains([]int32{graceful, sigkill, sigterm}, ended.ExitCode)
}

// imageDigests maps the template's containers to their image digests. It is nil until they are all known.
// Containers that admission injected, such as a mesh's proxy, are not the candidate's.
func imageDigests(template *corev1.PodSpec, pod *corev1.Pod) map[string]string {
	digests := map[string]string{}
	for _, container := range slices.Concat(template.InitContainers, template.Containers) {
		// A node that knows an image under several digests reports any of them, so one that the template gives wins.
		_, digest, pinned := strings.Cut(container.Image, "@")
		if edited(pod, &container) {
			return nil
		}
		if !pinned {
			status := containerStatus(pod, container.Name)
			if status == nil || status.ImageID == "" {
				return nil
			}
			digest = status.ImageID[strings.LastIndexAny(status.ImageID, "@/")+1:]
		}
		digests[container.Name] = digest
	}
	return digests
}

// edited says whether the pod's image was changed from the template's. Admission may move it to a mirror or resolve its tag.
func edited(pod *corev1.Pod, wanted *corev1.Container) bool {
	split := func(image string) (name, tag, digest string) {
		image, digest, _ = strings.Cut(image, "@")
		name, tag, _ = strings.Cut(path.Base(image), ":")
		return name, cmp.Or(tag, "latest"), digest
	}
	name, tag, digest := split(wanted.Image)
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(actual corev1.Container) bool {
		actualName, actualTag, actualDigest := split(actual.Image)
		resolved := actualDigest != "" && actualTag == "latest"
		if actual.Name != wanted.Name || digest != "" {
			return actual.Name == wanted.Name && actualDigest != digest
		}
		return actualName != name || (actualTag != tag && !resolved)
	})
}

// Holdup says what keeps a pod from running, or "" if it is only on its way.
func Holdup(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return fmt.Sprintf("%s: %s", condition.Reason, condition.Message)
		}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := status.State.Waiting; waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing" {
			return fmt.Sprintf("%s: %s", waiting.Reason, waiting.Message)
		}
		if ended := status.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return strings.TrimSpace(fmt.Sprintf("%s, exit code %d: %s", ended.Reason, ended.ExitCode, redact.Begin().Text(ended.Message)))
		}
	}
	if pod.Status.Phase == corev1.PodFailed {
		return fmt.Sprintf("%s: %s", pod.Status.Reason, pod.Status.Message)
	}
	return ""
}
