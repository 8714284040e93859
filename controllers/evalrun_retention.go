package controllers

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// +kubebuilder:rbac:groups=evalatch.dev,resources=evalruns,verbs=delete

const (
	// Shards get this long to hear that the run has ended and exit, which keeps their logs.
	shardGrace = 15 * time.Second
	// The log of an agent that never got ready is all that says why.
	agentLogGrace = 2 * time.Minute
)

// retire clears up after a run that has its verdict, and deletes it when its retention is over.
func (r *EvalRunReconciler) retire(ctx context.Context, run *v1alpha1.EvalRun) (ctrl.Result, error) {
	if err := r.Coordinators.Release(ctx, client.ObjectKeyFromObject(run)); err != nil {
		// Shards would wait for a store that does not work for as long as that lasts.
		return ctrl.Result{}, errors.Join(err, r.Shards.Stop(ctx, run))
	}
	ended := run.CreationTimestamp.Time
	if run.Status.CompletionTime != nil {
		ended = run.Status.CompletionTime.Time
	}
	retention, err := r.retention(run)
	if err != nil {
		r.event(run, true, v1alpha1.ReasonBadRetention, err.Error())
	}
	grace := shardGrace
	if run.Status.State().Reason == v1alpha1.ReasonAgentNotReady {
		grace = agentLogGrace
	}
	if retention > 0 {
		grace = min(grace, retention)
	}
	if left := time.Until(ended.Add(grace)); left > 0 {
		return ctrl.Result{RequeueAfter: left}, nil
	}
	if err := r.Shards.Stop(ctx, run); err != nil || retention == 0 {
		return ctrl.Result{}, err
	}
	if left := time.Until(ended.Add(retention)); left > 0 {
		return ctrl.Result{RequeueAfter: left}, nil
	}
	if cited, err := r.citedByGate(ctx, run); cited || err != nil {
		return ctrl.Result{RequeueAfter: time.Hour}, err
	}
	return retry(r.Delete(ctx, run, client.Preconditions{UID: &run.UID, ResourceVersion: &run.ResourceVersion}))
}

// retention is zero for a run that is kept for ever, as is one whose annotation cannot be read.
func (r *EvalRunReconciler) retention(run *v1alpha1.EvalRun) (time.Duration, error) {
	text, annotated := run.Annotations[v1alpha1.AnnotationRetention]
	switch {
	case !annotated && !wouldBeReapplied(run):
		return r.Retention, nil
	case !annotated || text == "forever":
		return 0, nil
	}
	retention, err := time.ParseDuration(text)
	if err != nil || retention <= 0 {
		return 0, fmt.Errorf("the run is kept, because %s is %.40q; give a duration such as 72h, or forever", v1alpha1.AnnotationRetention, text)
	}
	return retention, nil
}

// wouldBeReapplied says whether Flux, Argo CD or Helm tracks the run. They would answer its deletion by running it again.
func wouldBeReapplied(run *v1alpha1.EvalRun) bool {
	return metav1.HasLabel(run.ObjectMeta, "kustomize.toolkit.fluxcd.io/name") ||
		metav1.HasLabel(run.ObjectMeta, "app.kubernetes.io/instance") ||
		metav1.HasAnnotation(run.ObjectMeta, "argocd.argoproj.io/tracking-id") ||
		metav1.HasAnnotation(run.ObjectMeta, "meta.helm.sh/release-name")
}

func (r *EvalRunReconciler) citedByGate(ctx context.Context, run *v1alpha1.EvalRun) (bool, error) {
	owner := metav1.GetControllerOf(run)
	if owner == nil || owner.Kind != v1alpha1.KindReleaseGate {
		return false, nil
	}
	var gate v1alpha1.ReleaseGate
	err := r.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: owner.Name}, &gate)
	return gate.Status.Run == run.Name || (gate.Status.Schedule != nil && gate.Status.Schedule.Run == run.Name), client.IgnoreNotFound(err)
}
