package controllers

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/gate"
)

// +kubebuilder:rbac:groups=evalatch.dev,resources=evalruns,verbs=create;patch;delete

// act decides, and brings what the gate owns in line. What the API server refuses changes the plan.
func (r *ReleaseGateReconciler) act(ctx context.Context, facts *gate.Facts) (plan gate.Plan, err error) {
	if problem, err := r.Shards.Pin(ctx, facts.Gate, facts.Unpinned); err != nil {
		return plan, err
	} else if problem != "" && facts.Obstacle != nil && facts.Obstacle.Reason == v1alpha1.ReasonPinningImage {
		facts.Obstacle.Message += "; " + problem
	}
	if err := r.cancelObsoleteRuns(ctx, facts); err != nil {
		return plan, err
	}
	if plan = gate.Decide(facts); plan.StartRun {
		if err = r.startRun(ctx, facts, plan.Status.Run); cluster.Refused(err) {
			facts.Obstacle = new(v1alpha1.Reconciling(v1alpha1.ReasonCannotStartRun, fmt.Sprintf("EvalRun %s was refused: %v", plan.Status.Run, err)))
			plan, err = gate.Decide(facts), nil
		}
	}
	if err == nil && plan.ScheduledRun != "" {
		err = r.startScheduledRun(ctx, facts, &plan)
	}
	return plan, err
}

func (r *ReleaseGateReconciler) startRun(ctx context.Context, facts *gate.Facts, name string) error {
	if spent := facts.Run; spent != nil {
		// Its deletion wakes the gate, and its successor starts from its trials.
		return client.IgnoreNotFound(r.Delete(ctx, spent, client.Preconditions{UID: &spent.UID}))
	}
	run := runOf(facts.Gate, name, facts.RunSpec())
	if retry := facts.LastRetry(); retry != "" {
		run.Annotations = map[string]string{gate.AnnotationRetry: string(retry)}
	}
	return client.IgnoreAlreadyExists(r.Create(ctx, run))
}

// startScheduledRun lets nothing about a scheduled run stand in the way of the gate's verdict.
func (r *ReleaseGateReconciler) startScheduledRun(ctx context.Context, facts *gate.Facts, plan *gate.Plan) error {
	spec, err := r.Gates.ScheduledSpec(ctx, facts, plan.Status.Live)
	if err != nil {
		return err
	}
	if spec == nil {
		r.event(facts.Gate, true, v1alpha1.ReasonCannotStartRun, "the scheduled run was skipped: what is live was not released by a run of this gate")
		return nil
	}
	if err := client.IgnoreAlreadyExists(r.Create(ctx, runOf(facts.Gate, plan.ScheduledRun, spec))); cluster.Refused(err) {
		r.event(facts.Gate, true, v1alpha1.ReasonCannotStartRun, "the scheduled run was refused: "+err.Error())
	} else if plan.Status.Schedule.Run = plan.ScheduledRun; err != nil {
		return err
	}
	return nil
}

func runOf(owner *v1alpha1.ReleaseGate, name string, spec *v1alpha1.EvalRunSpec) *v1alpha1.EvalRun {
	return &v1alpha1.EvalRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: owner.Namespace, Name: name, OwnerReferences: cluster.ControlledBy(owner, v1alpha1.KindReleaseGate)},
		Spec:       *spec,
	}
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
		// The lock keeps a cache that lags from cancelling the run's successor, which has its name.
		if err := r.Patch(ctx, run, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
