package cluster

import (
	"context"
	"errors"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/gate"
)

// NewScheme knows every kind that the operator reads.
func NewScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(RolloutKind.GroupVersion(), &Rollout{}, &RolloutList{})
	metav1.AddToGroupVersion(scheme, RolloutKind.GroupVersion())
	return scheme, errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
}

// CacheOptions keep the operator small: it caches only its own Jobs, of ConfigMaps only the metadata, and what trim leaves of the rest.
func CacheOptions() cache.Options {
	return cache.Options{
		NewInformer: newInformer, DefaultTransform: trim, ByObject: map[client.Object]cache.ByObject{&batchv1.Job{}: {Label: having(RunUIDLabel)}},
	}
}

func having(label string) labels.Selector {
	requirement, _ := labels.NewRequirement(label, selection.Exists, nil) // the labels are constants
	return labels.NewSelector().Add(*requirement)
}

// trim drops what the operator never reads. Cached objects are therefore patched, never updated.
func trim(cached any) (any, error) {
	if object, ok := cached.(client.Object); ok {
		object.SetManagedFields(nil)
		delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	}
	switch object := cached.(type) {
	case *v1alpha1.EvalRun, *v1alpha1.ReleaseGate:
		compact(reflect.ValueOf(object))
	case *corev1.Pod:
		trimPod(object)
	case *appsv1.ReplicaSet:
		// Most ReplicaSets are a Deployment's history.
		if object.Labels[gate.HashLabel] == "" && object.Status.Replicas == 0 && object.Spec.Replicas != nil && *object.Spec.Replicas == 0 {
			object.Annotations, object.Spec = nil, appsv1.ReplicaSetSpec{}
		}
	case *metav1.PartialObjectMetadata:
		object.Annotations, object.Labels = nil, nil
	}
	return cached, nil
}

func trimPod(pod *corev1.Pod) {
	images := func(containers []corev1.Container) []corev1.Container {
		kept := make([]corev1.Container, len(containers))
		for i, container := range containers {
			kept[i] = corev1.Container{Name: container.Name, Image: container.Image}
		}
		return kept
	}
	pod.Annotations = nil
	pod.Spec = corev1.PodSpec{NodeName: pod.Spec.NodeName, InitContainers: images(pod.Spec.InitContainers), Containers: images(pod.Spec.Containers)}
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for i := range statuses {
			status := &statuses[i]
			status.Resources, status.AllocatedResources, status.VolumeMounts, status.User = nil, nil, nil, nil
		}
	}
}

// ConfigMapMetadata is the form in which ConfigMaps are watched.
func ConfigMapMetadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}}
}

func configMapVersion(ctx context.Context, from client.Reader, key client.ObjectKey) (string, error) {
	metadata := ConfigMapMetadata()
	err := from.Get(ctx, key, metadata)
	return metadata.ResourceVersion, err
}
