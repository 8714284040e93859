package gate

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Pod is a pod of the candidate's ReplicaSet.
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

// Crashes counts how often the pod's containers have ended. A kubelet counts one only at the next start.
func (p Pod) Crashes() (crashes int32) {
	for _, status := range p.Status.ContainerStatuses {
		crashes += status.RestartCount
		if status.State.Terminated != nil || (status.State.Waiting != nil && status.LastTerminationState.Terminated != nil) {
			crashes++
		}
	}
	return crashes
}

// images maps the template's containers to their image digests. It is nil until the pod has shown them all.
// Containers that admission injected, such as a mesh's proxy, are not the candidate's.
func (p Pod) images(template *corev1.PodSpec) map[string]string {
	statuses := slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses)
	images := map[string]string{}
	for _, container := range slices.Concat(template.InitContainers, template.Containers) {
		i := slices.IndexFunc(statuses, func(status corev1.ContainerStatus) bool { return status.Name == container.Name })
		if i < 0 || statuses[i].ImageID == "" {
			return nil
		}
		// A node that knows an image under several digests reports any of them, so one that the template gives wins.
		if _, pinned, found := strings.Cut(container.Image, "@"); found {
			images[container.Name] = pinned
		} else {
			id := statuses[i].ImageID
			images[container.Name] = id[strings.LastIndexAny(id, "@/")+1:]
		}
	}
	return images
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
			return strings.TrimSpace(fmt.Sprintf("%s, exit code %d: %s", ended.Reason, ended.ExitCode, ended.Message))
		}
	}
	if pod.Status.Phase == corev1.PodFailed {
		return fmt.Sprintf("%s: %s", pod.Status.Reason, pod.Status.Message)
	}
	return ""
}
