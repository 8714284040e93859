package controllers

import (
	"context"
	"fmt"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
)

// EvalDatasetReconciler validates datasets and freezes their versions.
type EvalDatasetReconciler struct {
	API
	Datasets *cluster.Datasets
}

// SetupWithManager starts the watches.
func (r *EvalDatasetReconciler) SetupWithManager(ctx context.Context, mgr ctrl.Manager) error {
	readers, err := indexDependents(ctx, mgr, &v1alpha1.EvalDataset{}, &v1alpha1.EvalDatasetList{}, "configMaps",
		func(object *v1alpha1.EvalDataset) (names []string) {
			for _, source := range object.Spec.Sources {
				names = append(names, string(source.ConfigMap.Name))
			}
			return names
		})
	if err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.EvalDataset{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesMetadata(cluster.ConfigMapMetadata(), readers.byName()).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *EvalDatasetReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	object := &v1alpha1.EvalDataset{}
	if err := r.Get(ctx, request.NamespacedName, object); err != nil {
		return retry(err)
	}
	before := object.DeepCopy()
	if err := r.describe(ctx, object); err != nil {
		return ctrl.Result{}, err
	}
	if err := r.saveStatus(ctx, before, object); err != nil {
		return retry(err)
	}
	r.announce(object, before.Status.State(), object.Status.State())
	if object.Status.State().Reason == v1alpha1.ReasonSourcesSettling {
		return ctrl.Result{RequeueAfter: cluster.SettleTime / 4}, nil
	}
	return ctrl.Result{}, nil
}

func (r *EvalDatasetReconciler) describe(ctx context.Context, object *v1alpha1.EvalDataset) error {
	summary, err := r.Datasets.Current(ctx, r, object)
	state, err := blockedBy(err)
	switch {
	case err != nil:
		return err
	case state != nil:
		summary = cluster.Summary{}
	case summary.Version == "":
		state = new(v1alpha1.Ready(v1alpha1.ReasonDraft, "runs can use this draft; set spec.version to freeze it for gates"))
	default:
		state = new(v1alpha1.Ready(v1alpha1.ReasonFrozen, fmt.Sprintf("version %s is frozen as %s", summary.Version, summary.Digest.Short())))
	}
	status := &object.Status
	status.Digest, status.Scenarios = summary.Digest, summary.Scenarios
	status.SetState(object.Generation, *state)
	status.Versions, err = r.Datasets.Versions(ctx, object)
	return err
}
