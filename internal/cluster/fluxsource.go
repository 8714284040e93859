package cluster

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/artifact"
)

// +kubebuilder:rbac:groups=source.toolkit.fluxcd.io,resources=gitrepositories;ocirepositories;buckets,verbs=get;list;watch
// +kubebuilder:rbac:groups=kustomize.toolkit.fluxcd.io,resources=kustomizations,verbs=get

const kustomizeGroup = "kustomize.toolkit.fluxcd.io"

// FluxObject is an empty source of that kind, which may be missing from a cluster, or come after the operator has started.
func FluxObject(kind v1alpha1.FluxKind) *unstructured.Unstructured {
	return objectOfKind(schema.GroupVersionKind{Group: "source.toolkit.fluxcd.io", Version: "v1", Kind: string(kind)})
}

func objectOfKind(kind schema.GroupVersionKind) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	return object
}

// getAs reads the fields that T has, of a kind whose Go types this module does not import.
func getAs[T any](ctx context.Context, from client.Reader, key client.ObjectKey, object *unstructured.Unstructured) (fields T, err error) {
	if err = from.Get(ctx, key, object); err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &fields)
	}
	return fields, err
}

// fluxSource is the little that a dataset needs, and that the three kinds have in common.
type fluxSource struct {
	Metadata struct {
		Generation int64 `json:"generation"`
	} `json:"metadata"`
	Spec struct {
		Interval metav1.Duration `json:"interval"`
		Timeout  metav1.Duration `json:"timeout"`
		Suspend  bool            `json:"suspend"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration     int64              `json:"observedGeneration"`
		Conditions             []metav1.Condition `json:"conditions"`
		LastHandledReconcileAt string             `json:"lastHandledReconcileAt"`
		Artifact               artifact.Artifact  `json:"artifact"`
	} `json:"status"`
}

func getFluxSource(ctx context.Context, from client.Reader, namespace string, ref *v1alpha1.FluxSource) (fluxSource, error) {
	return getAs[fluxSource](ctx, from, client.ObjectKey{Namespace: namespace, Name: string(ref.Name)}, FluxObject(ref.Kind))
}

// current says that the source's last look upstream went well, and that it is not in the middle of one that brings news.
func (s *fluxSource) current() bool {
	return s.Status.ObservedGeneration == s.Metadata.Generation && meta.IsStatusConditionTrue(s.Status.Conditions, "Ready") &&
		!meta.IsStatusConditionTrue(s.Status.Conditions, "Reconciling")
}

// appliedFrom says whether a Kustomization applies the dataset from that very revision of the source.
func appliedFrom(ctx context.Context, live client.Reader, object *v1alpha1.EvalDataset, ref *v1alpha1.FluxSource, revision string) (bool, error) {
	key := client.ObjectKey{Namespace: object.Labels[kustomizeGroup+"/namespace"], Name: object.Labels[kustomizeGroup+"/name"]}
	if key.Namespace == "" || key.Name == "" {
		return false, nil
	}
	applier, err := getAs[struct {
		Spec struct {
			SourceRef struct {
				Kind      v1alpha1.FluxKind   `json:"kind"`
				Name      v1alpha1.ObjectName `json:"name"`
				Namespace string              `json:"namespace"`
			} `json:"sourceRef"`
		} `json:"spec"`
		Status struct {
			LastAttemptedRevision string `json:"lastAttemptedRevision"`
		} `json:"status"`
	}](ctx, live, key, objectOfKind(schema.GroupVersionKind{Group: kustomizeGroup, Version: "v1", Kind: "Kustomization"}))
	// An operator for one namespace may not read the Kustomizations of another.
	if err != nil && !meta.IsNoMatchError(err) && !apierrors.IsForbidden(err) {
		return false, client.IgnoreNotFound(err)
	}
	from := applier.Spec.SourceRef
	here := from.Namespace == object.Namespace || (from.Namespace == "" && key.Namespace == object.Namespace)
	return here && from.Kind == ref.Kind && from.Name == ref.Name && applier.Status.LastAttemptedRevision == revision, nil
}

// FluxSources lists those that a dataset reads.
func FluxSources(object *v1alpha1.EvalDataset) []v1alpha1.Source {
	return slices.DeleteFunc(slices.Clone(object.Spec.Sources), func(source v1alpha1.Source) bool { return source.Flux == nil })
}
