package controllers

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/gate"
)

// +kubebuilder:rbac:groups=evalatch.dev,resources=evalruns,verbs=create;patch;delete

// Nothing is watched that would tell when Argo's CRDs have come, or a quota has room for a run.
const unwatchedRecheck = 5 * time.Second

// ReleaseGateReconciler makes one run for each revision of a workload, and reports the verdict.
type ReleaseGateReconciler struct {
	API
	Gates *cluster.Gates

	rollouts rolloutWatch
}

// Reconcile implements reconcile.Reconciler.
func (r *ReleaseGateReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	object := &v1alpha1.ReleaseGate{}
	if err := r.Get(ctx, request.NamespacedName, object); err != nil || object.DeletionTimestamp != nil {
		return retry(err)
	}
	watching, err := r.rollouts.ensure()
	if err != nil {
		return ctrl.Result{}, err
	}
	facts, err := r.Gates.Gather(ctx, r, object)
	if err != nil {
		return ctrl.Result{}, err
	}
	plan, err := r.act(ctx, facts)
	if err != nil {
		return retry(err)
	}

	updated := object.DeepCopy()
	updated.Status = plan.Status
	if err := r.saveStatus(ctx, object, updated); err != nil {
		return retry(err)
	}
	last := object.Status.State()
	if object.Status.Revision != updated.Status.Revision {
		last = v1alpha1.State{} // the same news about another revision is news
	}
	r.announce(updated, last, updated.Status.State())
	if !watching || updated.Status.State().Reason == v1alpha1.ReasonCannotStartRun {
		plan.Recheck = unwatchedRecheck
	}
	return ctrl.Result{RequeueAfter: plan.Recheck}, nil
}

// act brings the gate's runs in line with its plan. A run that the API server refuses changes the plan.
func (r *ReleaseGateReconciler) act(ctx context.Context, facts *gate.Facts) (gate.Plan, error) {
	plan := gate.Decide(facts)
	if err := r.cancelObsoleteRuns(ctx, facts); err != nil || !plan.StartRun {
		return plan, err
	}
	if superseded := facts.Run; superseded != nil {
		// Its deletion wakes the gate, and its successor starts from its trials.
		return plan, client.IgnoreNotFound(r.Delete(ctx, superseded, client.Preconditions{UID: &superseded.UID}))
	}
	err := client.IgnoreAlreadyExists(r.Create(ctx, &v1alpha1.EvalRun{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: facts.Gate.Namespace, Name: plan.Status.Run, OwnerReferences: cluster.ControlledBy(facts.Gate, v1alpha1.KindReleaseGate),
		},
		Spec: *gate.RunSpec(&facts.Gate.Spec, facts.Candidate.Digest, *facts.Dataset),
	}))
	if cluster.Refused(err) {
		facts.Obstacle = new(v1alpha1.Reconciling(v1alpha1.ReasonCannotStartRun, fmt.Sprintf("EvalRun %s was refused: %v", plan.Status.Run, err)))
		return gate.Decide(facts), nil
	}
	return plan, err
}

func (r *ReleaseGateReconciler) cancelObsoleteRuns(ctx context.Context, facts *gate.Facts) error {
	var runs v1alpha1.EvalRunList
	if err := r.List(ctx, &runs, client.MatchingFields{unfinishedRunsIndex: string(facts.Gate.UID)}); err != nil {
		return err
	}
	for i := range runs.Items {
		run := &runs.Items[i]
		if !facts.Obsolete(run) || metav1.HasAnnotation(run.ObjectMeta, v1alpha1.AnnotationCancel) {
			continue
		}
		before := run.DeepCopy()
		metav1.SetMetaDataAnnotation(&run.ObjectMeta, v1alpha1.AnnotationCancel, gate.Superseded)
		if err := r.Patch(ctx, run, client.MergeFrom(before)); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}
