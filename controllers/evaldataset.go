package controllers

import (
	"context"
	"fmt"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
)

// EvalDatasetReconciler validates datasets, freezes their versions and audits their checks.
type EvalDatasetReconciler struct {
	API
	Datasets *cluster.Datasets

	flux map[v1alpha1.FluxKind]*lateWatch
}

// SetupWithManager starts the watches.
func (r *EvalDatasetReconciler) SetupWithManager(ctx context.Context, mgr ctrl.Manager) error {
	readers, err := indexDependents(ctx, mgr, &v1alpha1.EvalDataset{}, &v1alpha1.EvalDatasetList{}, "sources",
		func(object *v1alpha1.EvalDataset) (names []string) {
			for _, source := range object.Spec.Sources {
				if source.ConfigMap != nil {
					names = append(names, string(source.ConfigMap.Name))
				} else if source.Flux != nil {
					names = append(names, fmt.Sprint(source.Flux.Kind, "/", source.Flux.Name))
				}
			}
			return names
		})
	if err != nil {
		return err
	}
	// A run's verdict is in the store before it is in its status. A run that is deleted may get no further than the store.
	ended := predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		UpdateFunc: func(e event.UpdateEvent) bool {
			return e.ObjectOld.(*v1alpha1.EvalRun).Status.Verdict != e.ObjectNew.(*v1alpha1.EvalRun).Status.Verdict
		},
	}
	itsDataset := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, run client.Object) []ctrl.Request {
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: run.GetNamespace(), Name: string(run.(*v1alpha1.EvalRun).Spec.Dataset.Name)}}}
	})
	datasets, err := ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.EvalDataset{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesMetadata(cluster.ConfigMapMetadata(), readers.byName()).
		Watches(&v1alpha1.EvalRun{}, itsDataset, builder.WithPredicates(ended)).
		WithOptions(patientWorkers(workers)).
		Build(fairly(r, r, func(object *v1alpha1.EvalDataset) v1alpha1.ObjectName { return v1alpha1.ObjectName(object.Name) }))
	r.flux = map[v1alpha1.FluxKind]*lateWatch{}
	for _, kind := range v1alpha1.FluxKinds {
		itsReaders := readers.by(func(_ context.Context, changed client.Object) string { return fmt.Sprint(kind, "/", changed.GetName()) })
		r.flux[kind] = &lateWatch{manager: mgr, controller: datasets, kind: cluster.FluxObject(kind), handler: itsReaders}
	}
	return err
}

// Reconcile implements reconcile.Reconciler. It says that a dataset can be run before it audits it, since runs wait for that.
func (r *EvalDatasetReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	object := &v1alpha1.EvalDataset{}
	if err := r.Get(ctx, request.NamespacedName, object); err != nil {
		return retry(err)
	}
	for _, source := range cluster.FluxSources(object) {
		if _, err := r.flux[source.Flux.Kind].ensure(); err != nil {
			return ctrl.Result{}, err
		}
	}
	before := object.DeepCopy()
	summary, err := r.describe(ctx, object)
	if err != nil {
		return ctrl.Result{}, err
	}
	if err := r.saveStatus(ctx, before, object); err != nil {
		return retry(err)
	}
	state := object.Status.State()
	r.announce(object, before.Status.State(), state)
	switch {
	case state.Reason == v1alpha1.ReasonSourcesSettling:
		return ctrl.Result{RequeueAfter: cluster.SettleTime / 4}, nil
	// No watch tells of an upload, of time that passes, of a host that is back or of a new CRD.
	case state.Reason == v1alpha1.ReasonNotPushed:
		return ctrl.Result{RequeueAfter: time.Second}, nil
	case state.Reason == v1alpha1.ReasonSourceBehind || state.Reason == v1alpha1.ReasonSourceUnavailable:
		return ctrl.Result{RequeueAfter: cluster.RefetchTime}, nil
	case state.Phase == v1alpha1.PhaseReady:
		if err := r.prove(ctx, object, summary); err != nil || summary.Unchecked == "" {
			return retry(err)
		}
		return ctrl.Result{RequeueAfter: cluster.RefetchTime}, nil
	default:
		return ctrl.Result{}, nil
	}
}

func (r *EvalDatasetReconciler) describe(ctx context.Context, object *v1alpha1.EvalDataset) (cluster.Summary, error) {
	summary, err := r.Datasets.Current(ctx, r, object)
	state, err := blockedBy(err)
	checksValid := summary.Digest != ""
	switch {
	case err != nil:
		return summary, err
	case state != nil:
		summary = cluster.Summary{}
	case summary.Unasked:
		state = new(v1alpha1.Ready(v1alpha1.ReasonDraft, "runs can use the scenarios of this draft that have an input and no todo"))
	case summary.Version == "":
		state = new(v1alpha1.Ready(v1alpha1.ReasonDraft, "runs can use this draft; set spec.version to freeze it for gates"))
	case summary.Unchecked != "":
		state = new(v1alpha1.Ready(v1alpha1.ReasonFrozen, fmt.Sprintf("version %s is frozen as %s, and cannot be compared with its source: %s",
			summary.Version, summary.Digest.Short(), summary.Unchecked)))
	default:
		state = new(v1alpha1.Ready(v1alpha1.ReasonFrozen, fmt.Sprintf("version %s is frozen as %s", summary.Version, summary.Digest.Short())))
	}
	status := &object.Status
	changed := status.Digest != summary.Digest || status.ObservedGeneration != object.Generation
	status.Digest, status.Scenarios = summary.Digest, summary.Scenarios
	status.SetState(object.Generation, *state)

	if checksValid {
		status.SetReadiness(v1alpha1.ConditionSpecificationReady, v1alpha1.Ready(v1alpha1.ReasonChecksValid, "every scenario has valid checks"))
	} else {
		status.SetReadiness(v1alpha1.ConditionSpecificationReady, *state)
	}
	if state.Phase != v1alpha1.PhaseReady {
		status.Proof = nil
		status.SetReadiness(v1alpha1.ConditionReleaseReady, *state)
	} else if changed {
		status.Proof = nil
		status.SetReadiness(v1alpha1.ConditionReleaseReady, v1alpha1.Reconciling(v1alpha1.ReasonAuditing, "the checks are being put to the test"))
	}
	status.Versions, err = r.Datasets.Versions(ctx, object)
	return summary, err
}

func (r *EvalDatasetReconciler) prove(ctx context.Context, object *v1alpha1.EvalDataset, summary cluster.Summary) error {
	found, release, err := r.Datasets.Prove(ctx, object, summary)
	if err != nil {
		return err
	}
	before := object.DeepCopy()
	object.Status.Proof = found
	object.Status.SetReadiness(v1alpha1.ConditionReleaseReady, release)
	return r.saveStatus(ctx, before, object)
}
