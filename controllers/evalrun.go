package controllers

import (
	"context"
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/verdict"
)

// EvalRunReconciler gives each run a coordinator and a Job, and copies what the coordinator finds into the status.
type EvalRunReconciler struct {
	API
	Coordinators *cluster.Coordinators
	Shards       *cluster.Shards
	// Retention is how long an ended run is kept unless its annotation says otherwise; zero is for ever.
	Retention time.Duration
}

// SetupWithManager starts the watches. A run's own status writes and its Job's progress wake nothing, which keeps writes few.
func (r *EvalRunReconciler) SetupWithManager(ctx context.Context, mgr ctrl.Manager) error {
	waiting, err := indexDependents(ctx, mgr, &v1alpha1.EvalRun{}, &v1alpha1.EvalRunList{}, "awaitedDataset",
		func(run *v1alpha1.EvalRun) []string {
			if run.Status.StartTime != nil || run.Status.Verdict != "" {
				return nil
			}
			return []string{string(run.Spec.Dataset.Name)}
		})
	if err != nil {
		return err
	}
	if err := r.Coordinators.Slots.Index(ctx, mgr.GetFieldIndexer()); err != nil {
		return err
	}
	replacedOrAnnotated := predicate.Or(predicate.AnnotationChangedPredicate{}, predicate.Predicate(predicate.Funcs{
		UpdateFunc: func(e event.UpdateEvent) bool { return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() },
	}))
	jobEnded := predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		UpdateFunc: func(e event.UpdateEvent) bool { return cluster.JobEnd(e.ObjectNew.(*batchv1.Job)) != nil },
	}
	verdicts := source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		r.Coordinators.Finished = func(key client.ObjectKey) { queue.Add(ctrl.Request{NamespacedName: key}) }
		return nil
	})
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.EvalRun{}, builder.WithPredicates(replacedOrAnnotated)).
		Owns(&batchv1.Job{}, builder.WithPredicates(jobEnded)).
		Watches(&v1alpha1.EvalDataset{}, waiting.byName()).
		Watches(&v1alpha1.EvalRun{}, handler.EnqueueRequestsFromMapFunc(r.nextInLine), builder.WithPredicates(lineMoved())).
		WatchesRawSource(verdicts).
		WithOptions(patientWorkers(workers)).
		Complete(fairly(r, r, datasetToRead))
}

// datasetToRead is empty for a run that has taken its dataset, or that must end without it.
func datasetToRead(run *v1alpha1.EvalRun) v1alpha1.ObjectName {
	if run.Status.StartTime != nil || run.Status.Verdict != "" || interruption(run) != nil {
		return ""
	}
	return run.Spec.Dataset.Name
}

// Reconcile implements reconcile.Reconciler.
func (r *EvalRunReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	run := &v1alpha1.EvalRun{}
	if err := r.Get(ctx, request.NamespacedName, run); apierrors.IsNotFound(err) {
		return ctrl.Result{}, r.Coordinators.Release(ctx, request.NamespacedName)
	} else if err != nil {
		return ctrl.Result{}, err
	}
	if run.Status.Verdict == "" {
		before := run.DeepCopy()
		if err := r.advance(ctx, run); storeFailed(err) {
			awaitStore(run, err)
		} else if err != nil {
			return ctrl.Result{}, err
		}
		if err := r.saveStatus(ctx, before, run); err != nil {
			return retry(err)
		}
		r.announceRun(before, run)
	}
	if run.Status.Verdict == "" {
		return ctrl.Result{RequeueAfter: nextLook(run)}, nil
	}
	return r.retire(ctx, run)
}

func (r *EvalRunReconciler) advance(ctx context.Context, run *v1alpha1.EvalRun) error {
	cause := interruption(run)
	coordinator, err := r.Coordinators.Resume(ctx, run)
	if errors.Is(err, store.ErrNotFound) {
		if run.Status.StartTime != nil {
			cause = &verdict.Interruption{Reason: v1alpha1.ReasonStoreLost, Message: "the operator's store no longer holds this run; check its volume"}
		}
		if cause != nil {
			abandon(run, *cause)
			return nil
		}
		coordinator, err = r.Coordinators.Start(ctx, run)
	}
	if state, err := blockedBy(err); err != nil {
		return err
	} else if state != nil {
		run.Status.SetState(run.Generation, *state)
		return nil
	}
	return r.drive(ctx, run, coordinator, cause)
}

// drive keeps the shards going or ends the run, and reports it.
func (r *EvalRunReconciler) drive(ctx context.Context, run *v1alpha1.EvalRun, coordinator *engine.Coordinator, cause *verdict.Interruption) (err error) {
	var shards cluster.ShardHealth
	progress := coordinator.Progress()
	if cause == nil && !progress.Decided {
		if shards, err = r.Shards.Ensure(ctx, run, progress.Workers); err != nil {
			return err
		}
		if shards.Hopeless != "" {
			cause = &verdict.Interruption{Reason: shards.Hopeless, Message: shards.Problem}
		}
	}
	if cause != nil {
		if err := coordinator.End(ctx, *cause); err != nil {
			return err
		}
	}
	status, err := coordinator.Status(ctx)
	if err != nil {
		return err
	}

	// The status then knows more than the store, and may show a critical failure.
	if shown := run.Status.Trials; shown != nil && shown.Failed > status.Trials.Failed {
		if err = coordinator.End(ctx, engine.LostFailures); err == nil {
			abandon(run, engine.LostFailures)
		}
		return err
	}

	if status.Image, err = r.Shards.Image(ctx, run); err != nil {
		return err
	}

	state := v1alpha1.Reconciling(v1alpha1.ReasonRunning, fmt.Sprintf("%d of %d shards are working", progress.Workers, run.Spec.Shards))
	switch {
	case status.Verdict != "":
		state = verdict.State(status)
	case storeFailed(progress.Unrecorded):
		state = storeUnavailable(progress.Unrecorded)
	case shards.Problem != "":
		state = v1alpha1.Reconciling(v1alpha1.ReasonShardCannotStart, shards.Problem)
	}
	status.Observed = run.Status.Observed
	status.SetState(run.Generation, state)
	run.Status = *status
	return nil
}

func storeFailed(err error) bool {
	_, failed := errors.AsType[engine.JournalError](err)
	return failed && !errors.Is(err, engine.ErrTakenOver)
}

func storeUnavailable(err error) v1alpha1.State {
	return v1alpha1.Reconciling(v1alpha1.ReasonStoreUnavailable, fmt.Sprintf("the operator's store does not work; check its volume or database: %v", err))
}

// awaitStore says why a run stands still. One that must end does so by its status alone.
func awaitStore(run *v1alpha1.EvalRun, err error) {
	run.Status.SetState(run.Generation, storeUnavailable(err))
	if cause := interruption(run); cause != nil {
		abandon(run, *cause)
	}
}

// interruption is why the run must end now, if it must. At the deadline it adds what the run was held up by.
func interruption(run *v1alpha1.EvalRun) *verdict.Interruption {
	if value, cancelled := run.Annotations[v1alpha1.AnnotationCancel]; cancelled && value != "false" {
		return &verdict.Interruption{
			Reason: v1alpha1.ReasonCancelled, Message: fmt.Sprintf("the run was cancelled (%s: %.200q)", v1alpha1.AnnotationCancel, value),
		}
	}
	if untilDeadline(run) > 0 {
		return nil
	}
	cause := verdict.DeadlinePassed(run.Spec.Deadline)
	cause.Message += lateStart(run)
	if last := run.Status.State(); last.Reason != "" && last.Reason != v1alpha1.ReasonRunning {
		cause.Message += ": " + last.Message
	}
	return &cause
}

func untilDeadline(run *v1alpha1.EvalRun) time.Duration {
	return time.Until(run.CreationTimestamp.Add(run.Spec.Deadline.Value()))
}

func abandon(run *v1alpha1.EvalRun, cause verdict.Interruption) {
	verdict.Abandon(&run.Status, cause)
	run.Status.CompletionTime = new(metav1.Now().Rfc3339Copy())
	run.Status.SetState(run.Generation, verdict.State(&run.Status))
}

// nextLook slows down as a run gets older, so that a day-long one does not write its progress every two seconds.
func nextLook(run *v1alpha1.EvalRun) time.Duration {
	const soonest, latest = 2 * time.Second, 30 * time.Second
	interval := min(max(time.Since(run.CreationTimestamp.Time)/30, soonest), latest)
	// A watch tells of its turn. Each look goes through the whole line, so a long one would keep the operator busy.
	if cluster.WaitsForSlot(run) {
		interval = 5 * time.Minute
	}
	return max(min(interval, untilDeadline(run)), time.Millisecond)
}

func (r *EvalRunReconciler) announceRun(before, run *v1alpha1.EvalRun) {
	r.announce(run, before.Status.State(), run.Status.State())
	for _, finding := range run.Status.Findings {
		if run.Status.Verdict != "" && finding.Effect == v1alpha1.EffectWarning {
			r.event(run, true, finding.Reason, finding.Message)
		}
	}
}
