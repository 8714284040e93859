package gate

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HashLabel is on each ReplicaSet and pod of an Argo Rollout.
const HashLabel = "rollouts-pod-template-hash"

// ephemeralAnnotation lists the labels and annotations that Argo adds while a ReplicaSet is the canary or the stable one.
const ephemeralAnnotation = "rollout.argoproj.io/ephemeral-metadata"

// asWritten is a pod template less what a restart or a controller adds, which would give a failed candidate another roll.
func asWritten(owner *metav1.ObjectMeta, template *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	template = template.DeepCopy()
	var ephemeral struct{ Labels, Annotations map[string]string }
	_ = json.Unmarshal([]byte(owner.Annotations[ephemeralAnnotation]), &ephemeral) // absent for most

	maps.DeleteFunc(template.Labels, func(key, _ string) bool {
		_, added := ephemeral.Labels[key]
		return added || key == HashLabel || key == appsv1.DefaultDeploymentUniqueLabelKey
	})
	maps.DeleteFunc(template.Annotations, func(key, _ string) bool {
		_, added := ephemeral.Annotations[key]
		return added || onlyRestarts(key)
	})
	if affinity := template.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		anti := affinity.PodAntiAffinity
		anti.RequiredDuringSchedulingIgnoredDuringExecution = slices.DeleteFunc(
			anti.RequiredDuringSchedulingIgnoredDuringExecution, avoidsStablePods)
		anti.PreferredDuringSchedulingIgnoredDuringExecution = slices.DeleteFunc(
			anti.PreferredDuringSchedulingIgnoredDuringExecution,
			func(weighted corev1.WeightedPodAffinityTerm) bool { return avoidsStablePods(weighted.PodAffinityTerm) })
	}
	return template
}

// onlyRestarts knows kubectl's annotation, the copies of it that other tools make under their own prefix, Reloader's and Flagger's.
func onlyRestarts(annotation string) bool {
	name := strings.ToLower(annotation[strings.LastIndex(annotation, "/")+1:])
	return name == "restartedat" || name == "restarted-at" || annotation == "flagger-id" ||
		annotation == "reloader.stakater.com/last-reloaded-from"
}

func avoidsStablePods(term corev1.PodAffinityTerm) bool {
	selector := term.LabelSelector
	return selector != nil && len(selector.MatchExpressions) == 1 && selector.MatchExpressions[0].Key == HashLabel
}

// ConfigMapUse is a ConfigMap that a pod template reads.
type ConfigMapUse struct {
	Name string
	// Required says that no pod starts without it.
	Required bool
}

// ConfigMapUses lists the ConfigMaps of a pod's environment and volumes, by name.
func ConfigMapUses(spec *corev1.PodSpec) []ConfigMapUse {
	required := map[string]bool{}
	use := func(name string, optional *bool) { required[name] = required[name] || optional == nil || !*optional }
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, source := range container.EnvFrom {
			if ref := source.ConfigMapRef; ref != nil {
				use(ref.Name, ref.Optional)
			}
		}
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
				use(from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional)
			}
		}
	}
	for _, volume := range spec.Volumes {
		if ref := volume.ConfigMap; ref != nil {
			use(ref.Name, ref.Optional)
		}
		if volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if ref := source.ConfigMap; ref != nil {
				use(ref.Name, ref.Optional)
			}
		}
	}
	var uses []ConfigMapUse
	for _, name := range slices.Sorted(maps.Keys(required)) {
		uses = append(uses, ConfigMapUse{name, required[name]})
	}
	return uses
}
