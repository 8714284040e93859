package controllers

import (
	"cmp"
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/gate"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
)

// OnlineJudgeReconciler has a gate's judge answer the rubrics of its online evaluators, one run at a time.
// It is apart from the gate's own reconciler, so that nothing here can hold a verdict up.
type OnlineJudgeReconciler struct {
	API
	Store     *store.Store
	Evaluated func(namespace, gate, evaluator string, outcome trace.Outcome)
}

// SetupWithManager starts the watches.
func (r *OnlineJudgeReconciler) SetupWithManager(mgr ctrl.Manager) error {
	ofProduction := predicate.NewPredicateFuncs(func(object client.Object) bool { return object.(*v1alpha1.EvalRun).Spec.Target.Regrade != nil })
	return ctrl.NewControllerManagedBy(mgr).Named("onlinejudge").
		For(&v1alpha1.ReleaseGate{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&v1alpha1.EvalRun{}, builder.WithPredicates(ofProduction)).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *OnlineJudgeReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	object := &v1alpha1.ReleaseGate{}
	if err := r.Get(ctx, request.NamespacedName, object); err != nil || object.Spec.Production == nil || object.Spec.Run.Judge == nil {
		return retry(err)
	}
	every := cmp.Or(object.Spec.Production.JudgeEvery, production.DefaultJudgeEvery).Value()
	last := &v1alpha1.EvalRun{}
	err := r.Get(ctx, client.ObjectKey{Namespace: object.Namespace, Name: gate.JudgingRunName(object.Name)}, last)
	switch {
	case client.IgnoreNotFound(err) != nil:
		return ctrl.Result{}, err
	case err != nil:
		last = nil
	case !metav1.IsControlledBy(last, object):
		r.event(object, true, v1alpha1.ReasonCannotStartRun, "EvalRun "+last.Name+" has the name of the run that judges production traces; delete it")
		return ctrl.Result{RequeueAfter: every}, nil
	case last.Status.Verdict == "":
		return ctrl.Result{}, nil
	default:
		if err := r.settle(ctx, object, last); err != nil {
			return ctrl.Result{}, err
		}
		if left := time.Until(last.CreationTimestamp.Add(every)); left > 0 {
			return ctrl.Result{RequeueAfter: left}, nil
		}
	}
	return ctrl.Result{RequeueAfter: every}, r.replace(ctx, object, last)
}

func (r *OnlineJudgeReconciler) settle(ctx context.Context, object *v1alpha1.ReleaseGate, run *v1alpha1.EvalRun) error {
	answers, err := r.Store.Answers(ctx, object.Namespace, object.Name, string(run.UID))
	if err != nil {
		return err
	}
	return r.Store.Settle(ctx, object.Namespace, object.Name, answers, func(evaluator string, outcome trace.Outcome) {
		r.Evaluated(object.Namespace, object.Name, evaluator, outcome)
	})
}

// replace leaves the last run for people to read until there is work for another. Its deletion wakes the gate.
func (r *OnlineJudgeReconciler) replace(ctx context.Context, object *v1alpha1.ReleaseGate, last *v1alpha1.EvalRun) error {
	waiting, err := r.Store.Questions(ctx, object.Namespace, object.Name, 1)
	switch {
	case err != nil || len(waiting) == 0:
		return err
	case last != nil:
		return client.IgnoreNotFound(r.Delete(ctx, last, client.Preconditions{UID: &last.UID}))
	}
	err = client.IgnoreAlreadyExists(r.Create(ctx, runOf(object, gate.JudgingRunName(object.Name), gate.JudgingSpec(object))))
	if cluster.Refused(err) {
		r.event(object, true, v1alpha1.ReasonCannotStartRun, "the run that judges production traces was refused: "+err.Error())
		return nil
	}
	return err
}
