package gate

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/redact"
)

// SidecarName is the agent's container in a shard's pod.
const SidecarName = "agent"

// volumePrefix keeps the agent from naming the volume that holds the shard's credential.
const volumePrefix = "agent-"

// convert carries the fields over that two types spell the same. Ours are a subset of a pod's, so nothing else can fail.
func convert[To, From any](from From) (to To) {
	encoded, _ := json.Marshal(from)
	_ = json.Unmarshal(encoded, &to)
	return to
}

// SightContainer starts the sighting of a container target. How it is probed is no part of the candidate.
func SightContainer(container *v1alpha1.Container, copiedFrom v1alpha1.Digest) *Sighting {
	plain := container.DeepCopy()
	plain.ReadinessProbe = nil
	agent := convert[corev1.Container](plain)
	agent.Name = SidecarName
	if container.RunAsUser != 0 {
		agent.SecurityContext = &corev1.SecurityContext{RunAsUser: &plain.RunAsUser}
	}
	pod := corev1.PodSpec{
		Volumes: convert[[]corev1.Volume](container.Volumes), ServiceAccountName: string(container.ServiceAccountName),
		ImagePullSecrets: convert[[]corev1.LocalObjectReference](container.ImagePullSecrets),
	}
	for i := range pod.Volumes {
		pod.Volumes[i].Name = volumePrefix + pod.Volumes[i].Name
	}
	for i := range agent.VolumeMounts {
		agent.VolumeMounts[i].Name = volumePrefix + agent.VolumeMounts[i].Name
	}
	pod.Containers = []corev1.Container{agent}
	s := newSighting("the container", &corev1.PodTemplateSpec{Spec: pod}, nil)
	s.CopiedFrom = copiedFrom
	return s
}

// StartupProbe holds the shard back until the agent is ready. The operator, not the kubelet, gives up on it.
func StartupProbe(target *v1alpha1.Target) *corev1.Probe {
	given := cmp.Or(target.Container.ReadinessProbe, &v1alpha1.Probe{TCPSocket: &v1alpha1.PortProbe{}})
	probe := &corev1.Probe{
		ProbeHandler: convert[corev1.ProbeHandler](given), PeriodSeconds: 1, TimeoutSeconds: 5,
		FailureThreshold: int32(min(2*readyTimeout(target.Container)/time.Second, 1e6)) + 60,
	}
	port := intstr.FromInt32(int32(target.Port))
	switch {
	case probe.HTTPGet != nil:
		probe.HTTPGet.Port = cmp.Or(probe.HTTPGet.Port, port)
	case probe.TCPSocket != nil:
		probe.TCPSocket.Port = cmp.Or(probe.TCPSocket.Port, port)
	case probe.GRPC != nil:
		probe.GRPC.Port = cmp.Or(probe.GRPC.Port, port.IntVal)
	}
	return probe
}

func readyTimeout(container *v1alpha1.Container) time.Duration {
	return cmp.Or(container.ReadyTimeout, "2m").Value()
}

// Credentials lists the Secrets that a container reads.
func Credentials(container *v1alpha1.Container) (secrets []v1alpha1.ObjectName) {
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			secrets = append(secrets, from.SecretKeyRef.Name)
		}
	}
	for _, source := range container.EnvFrom {
		if source.SecretRef != nil {
			secrets = append(secrets, source.SecretRef.Name)
		}
	}
	for _, volume := range container.Volumes {
		if volume.Secret != nil {
			secrets = append(secrets, volume.Secret.SecretName)
		}
	}
	return asSet(secrets)
}

// pullPatience covers a kubelet's first three tries, for a registry that stumbles or an image that is still being pushed.
const pullPatience = 35 * time.Second

// Hopeless says why the agent in a pod will not start, once it is past waiting for.
func Hopeless(pod *corev1.Pod, container *v1alpha1.Container, now time.Time) *v1alpha1.State {
	agent := containerStatus(pod, SidecarName)
	if agent == nil || hasWorked(pod) {
		return nil
	}
	state, age, timeout := *cmp.Or(agent.State.Waiting, &corev1.ContainerStateWaiting{}), now.Sub(admission(pod)), readyTimeout(container)
	// A kubelet that has removed the earlier containers reports no last state.
	ended := cmp.Or(agent.State.Terminated, agent.LastTerminationState.Terminated)
	switch {
	case slices.Contains([]string{"InvalidImageName", "ErrImageNeverPull"}, state.Reason),
		slices.Contains([]string{"ErrImagePull", "ImagePullBackOff"}, state.Reason) && age > pullPatience:
		return stalled(v1alpha1.ReasonImageNotPulled, "image %s cannot be pulled: %s: %s", container.Image, state.Reason, state.Message)
	case strings.Contains(state.Message, "runAsNonRoot"):
		return stalled(v1alpha1.ReasonAgentNotReady, "image %s would run as root or as a named user; set container.runAsUser", container.Image)
	case state.Reason == "CreateContainerConfigError" && age > timeout:
		return stalled(v1alpha1.ReasonAgentNotReady, "the agent cannot start: %s", state.Message)
	case agent.RestartCount >= 2 && agent.State.Running == nil && ended != nil:
		return stalled(v1alpha1.ReasonAgentNotReady, "the agent ended three times before it was ready (%s, exit code %d); see kubectl logs %s -c %s",
			strings.TrimSpace(ended.Reason+" "+redact.Begin().Text(ended.Message)), ended.ExitCode, pod.Name, SidecarName)
	case agent.State.Running != nil && (agent.Started == nil || !*agent.Started) && now.Sub(agent.State.Running.StartedAt.Time) > timeout:
		return stalled(v1alpha1.ReasonAgentNotReady, "the agent was not ready within %s; it must listen on all addresses at the target's port "+
			"and pass its readinessProbe; see kubectl logs %s -c %s", timeout, pod.Name, SidecarName)
	}
	return nil
}

// hasWorked says whether the shard has started, which it does only once the agent is ready.
func hasWorked(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		return status.Name != SidecarName && status.State.Waiting == nil
	})
}
