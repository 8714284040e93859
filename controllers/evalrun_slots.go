package controllers

import (
	"context"
	"fmt"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
)

// lineMoved passes the changes to a run after which it may be another's turn, or its own.
func lineMoved() predicate.Predicate {
	return predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		UpdateFunc: func(e event.UpdateEvent) bool {
			before, after := e.ObjectOld.(*v1alpha1.EvalRun), e.ObjectNew.(*v1alpha1.EvalRun)
			return before.Status.Verdict != after.Status.Verdict || cluster.WaitsForSlot(before) != cluster.WaitsForSlot(after)
		},
	}
}

func (r *EvalRunReconciler) nextInLine(ctx context.Context, _ client.Object) (requests []ctrl.Request) {
	next, err := r.Coordinators.Slots.Next(ctx)
	if err != nil && ctx.Err() == nil {
		ctrl.LoggerFrom(ctx).Error(err, "cannot tell which run starts next")
	}
	for _, run := range next {
		requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKey{Namespace: run.Namespace, Name: run.Name}})
	}
	return requests
}

// lateStart is for the message of a run that reached its deadline, if waiting took a tenth of that or more.
func lateStart(run *v1alpha1.EvalRun) string {
	if run.Status.StartTime == nil {
		return ""
	}
	waited := run.Status.StartTime.Sub(run.CreationTimestamp.Time).Round(time.Second)
	if waited < max(run.Spec.Deadline.Value()/10, 2*time.Second) {
		return ""
	}
	return fmt.Sprintf(", of which it waited %s to start", waited)
}
