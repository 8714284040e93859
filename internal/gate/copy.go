package gate

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Copy makes a container target of one of a workload's containers, and says which one that is.
// What it cannot carry over is an error, since the copy would be another agent.
func Copy(pod *corev1.PodSpec, target *v1alpha1.GateTarget) (copied *v1alpha1.Container, name string, err error) {
	source, err := chooseContainer(pod, target)
	if err != nil {
		return nil, "", err
	}
	given := target.Container
	// A probe's port may be a name, which would not convert.
	plain := source.DeepCopy()
	plain.Name, plain.ReadinessProbe = "", nil
	copied = convert[*v1alpha1.Container](plain)
	copied.ReadinessProbe = copyProbe(source)
	copied.ImagePullSecrets = convert[[]v1alpha1.NameReference](pod.ImagePullSecrets)
	copied.RunAsUser = runAsUser(pod, source)
	if pod.ServiceAccountName != "default" {
		copied.ServiceAccountName = v1alpha1.ObjectName(pod.ServiceAccountName)
	}

	override(copied, given)
	copied.Volumes = overlay(convert[[]v1alpha1.Volume](pod.Volumes), given.Volumes, func(v v1alpha1.Volume) v1alpha1.ObjectName { return v.Name })
	copied.Volumes = slices.DeleteFunc(copied.Volumes, func(volume v1alpha1.Volume) bool {
		return !slices.ContainsFunc(copied.VolumeMounts, func(mount v1alpha1.VolumeMount) bool { return mount.Name == volume.Name })
	})
	return copied, source.Name, refuseLosses(copied)
}

func chooseContainer(pod *corev1.PodSpec, target *v1alpha1.GateTarget) (*corev1.Container, error) {
	var names []string
	for i, container := range pod.Containers {
		declaresPort := slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool { return port.ContainerPort == int32(target.Port) })
		if name := string(target.Container.Name); name == container.Name || (name == "" && (declaresPort || len(pod.Containers) == 1)) {
			return &pod.Containers[i], nil
		}
		names = append(names, container.Name)
	}
	return nil, fmt.Errorf("set container.name to one of %v", names)
}

func runAsUser(pod *corev1.PodSpec, container *corev1.Container) int64 {
	own, shared := cmp.Or(container.SecurityContext, &corev1.SecurityContext{}), cmp.Or(pod.SecurityContext, &corev1.PodSecurityContext{})
	return *cmp.Or(own.RunAsUser, shared.RunAsUser, new(int64))
}

func copyProbe(container *corev1.Container) *v1alpha1.Probe {
	probe := cmp.Or(container.ReadinessProbe, container.StartupProbe).DeepCopy()
	if probe == nil {
		return nil
	}
	number := func(port *intstr.IntOrString) {
		if i := slices.IndexFunc(container.Ports, func(p corev1.ContainerPort) bool { return p.Name == port.StrVal }); i >= 0 && port.StrVal != "" {
			*port = intstr.FromInt32(container.Ports[i].ContainerPort)
		}
	}
	if probe.HTTPGet != nil {
		number(&probe.HTTPGet.Port)
	} else if probe.TCPSocket != nil {
		number(&probe.TCPSocket.Port)
	}
	return convert[*v1alpha1.Probe](probe.ProbeHandler)
}

func override(copied, given *v1alpha1.Container) {
	copied.ImagePullPolicy = cmp.Or(given.ImagePullPolicy, copied.ImagePullPolicy)
	copied.WorkingDir = cmp.Or(given.WorkingDir, copied.WorkingDir)
	copied.Resources = cmp.Or(given.Resources, copied.Resources)
	copied.ServiceAccountName = cmp.Or(given.ServiceAccountName, copied.ServiceAccountName)
	copied.RunAsUser = cmp.Or(given.RunAsUser, copied.RunAsUser)
	copied.ReadinessProbe = cmp.Or(given.ReadinessProbe, copied.ReadinessProbe)
	copied.ReadyTimeout = given.ReadyTimeout
	replace(&copied.Command, given.Command)
	replace(&copied.Args, given.Args)
	replace(&copied.EnvFrom, given.EnvFrom)
	replace(&copied.ImagePullSecrets, given.ImagePullSecrets)
	copied.Env = overlay(copied.Env, given.Env, func(v v1alpha1.EnvVar) string { return v.Name })
	copied.VolumeMounts = overlay(copied.VolumeMounts, given.VolumeMounts, func(m v1alpha1.VolumeMount) string { return m.MountPath })
}

// replace takes an empty list for a replacement too.
func replace[S ~[]T, T any](list *S, given S) {
	if given != nil {
		*list = given
	}
}

// overlay replaces entries where they stand, since a variable can refer only to earlier ones, and appends the new ones.
func overlay[T any, K comparable](entries, given []T, key func(T) K) []T {
	for _, entry := range given {
		replaced := false
		for i := range entries {
			if key(entries[i]) == key(entry) {
				entries[i], replaced = entry, true
			}
		}
		if !replaced {
			entries = append(entries, entry)
		}
	}
	return entries
}

func refuseLosses(copied *v1alpha1.Container) error {
	for _, variable := range copied.Env {
		if variable.ValueFrom != nil && *variable.ValueFrom == (v1alpha1.EnvSource{}) {
			return fmt.Errorf("variable %s has a source that cannot be copied; give it a value in container.env", variable.Name)
		}
	}
	for _, volume := range copied.Volumes {
		if volume.ConfigMap == nil && volume.Secret == nil && volume.EmptyDir == nil {
			return fmt.Errorf("volume %s is no configMap, secret or emptyDir; give it a stand-in in container.volumes", volume.Name)
		}
	}
	return nil
}
