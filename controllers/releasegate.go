package controllers

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/gate"
)

// Nothing is watched that would tell when Argo's CRDs have come, a quota has room, or a pull is past waiting for.
const unwatchedRecheck = 2 * time.Second

// ReleaseGateReconciler makes one run for each revision, reports the verdict, and tells each ReleaseDecision what came of it.
type ReleaseGateReconciler struct {
	API
	Gates  *cluster.Gates
	Shards *cluster.Shards

	rollouts lateWatch
	labels   labelWatch
}

// Reconcile implements reconcile.Reconciler.
func (r *ReleaseGateReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	object := &v1alpha1.ReleaseGate{}
	if err := r.Get(ctx, request.NamespacedName, object); apierrors.IsNotFound(err) {
		return retry(r.reportNoGate(ctx, request.NamespacedName))
	} else if err != nil || object.DeletionTimestamp != nil {
		return retry(err)
	}
	watching, err := r.watch(object)
	if err != nil {
		return ctrl.Result{}, err
	}
	facts, err := r.Gates.Gather(ctx, r, object)
	if err != nil {
		return ctrl.Result{}, err
	}
	plan, err := r.act(ctx, facts)
	if err == nil {
		err = r.report(ctx, facts, &plan)
	}
	if err != nil {
		return retry(err)
	}
	if !watching || facts.Unpinned != nil || plan.Status.State().Reason == v1alpha1.ReasonCannotStartRun {
		plan.Recheck = unwatchedRecheck
	}
	return ctrl.Result{RequeueAfter: plan.Recheck}, nil
}

func (r *ReleaseGateReconciler) watch(object *v1alpha1.ReleaseGate) (watching bool, err error) {
	if workload := object.Spec.Workload; workload == nil || workload.Kind != v1alpha1.WorkloadRollout {
		return true, nil
	}
	return r.rollouts.ensure()
}

// report commits to the store, and then writes the statuses.
func (r *ReleaseGateReconciler) report(ctx context.Context, facts *gate.Facts, plan *gate.Plan) error {
	if err := r.Gates.Keep(ctx, facts, plan); err != nil {
		return err
	}
	before, updated := facts.Gate, facts.Gate.DeepCopy()
	updated.Status = plan.Status
	if err := r.saveStatus(ctx, before, updated); err != nil {
		return err
	}
	last := before.Status.State()
	if before.Status.Revision != updated.Status.Revision {
		last = v1alpha1.State{} // the same news about another revision is news
	}
	r.announce(updated, last, updated.Status.State())
	for _, kind := range v1alpha1.GateWarnings {
		warning, earlier := meta.FindStatusCondition(updated.Status.Conditions, kind), meta.FindStatusCondition(before.Status.Conditions, kind)
		if warning != nil && (earlier == nil || earlier.Message != warning.Message) {
			r.event(updated, true, v1alpha1.Reason(kind), warning.Message)
		}
	}
	return r.reportEffects(ctx, facts.Decisions, func(decision *v1alpha1.ReleaseDecision) v1alpha1.State { return plan.Effect(facts, decision) })
}
