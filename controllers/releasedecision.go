package controllers

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
)

// A decision has no reconciler of its own: only its gate's knows whether it has been taken into account.

func (r *ReleaseGateReconciler) reportEffects(ctx context.Context, decisions []v1alpha1.ReleaseDecision, effect func(*v1alpha1.ReleaseDecision) v1alpha1.State) error {
	for i := range decisions {
		before, decision := &decisions[i], decisions[i].DeepCopy()
		decision.Status.SetState(decision.Generation, effect(decision))
		if err := r.saveStatus(ctx, before, decision); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func (r *ReleaseGateReconciler) reportNoGate(ctx context.Context, key client.ObjectKey) error {
	decisions, err := cluster.DecisionsOf(ctx, r, key)
	if err != nil {
		return err
	}
	return r.reportEffects(ctx, decisions, func(decision *v1alpha1.ReleaseDecision) v1alpha1.State {
		if last := decision.Status.State(); last.Phase != v1alpha1.PhaseReconciling {
			return last
		}
		return v1alpha1.Reconciling(v1alpha1.ReasonNotApplied, fmt.Sprintf("there is no ReleaseGate %s in this namespace", key.Name))
	})
}
