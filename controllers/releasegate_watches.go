package controllers

import (
	"context"
	"errors"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/gate"
)

const unfinishedRunsIndex = "unfinishedOfOwner"

func ownerOfUnfinished(run client.Object) []string {
	if owner := metav1.GetControllerOf(run); owner != nil && run.(*v1alpha1.EvalRun).Status.Verdict == "" {
		return []string{string(owner.UID)}
	}
	return nil
}

// SetupWithManager watches everything that a revision is made of.
func (r *ReleaseGateReconciler) SetupWithManager(ctx context.Context, mgr ctrl.Manager) error {
	index := func(name string, names func(*v1alpha1.ReleaseGate) []string) (dependents[*v1alpha1.ReleaseGate], error) {
		return indexDependents(ctx, mgr, &v1alpha1.ReleaseGate{}, &v1alpha1.ReleaseGateList{}, name, names)
	}
	ofWorkload, workloadErr := index("workload", func(g *v1alpha1.ReleaseGate) []string {
		if g.Spec.Workload == nil {
			return nil
		}
		return []string{string(g.Spec.Workload.Name), string(g.Spec.Workload.Name) + gate.PrimarySuffix}
	})
	ofPrefix, prefixErr := index("prefix", func(g *v1alpha1.ReleaseGate) []string { return []string{gate.NamePrefix(g.Name)} })
	ofDataset, datasetErr := index("dataset", func(g *v1alpha1.ReleaseGate) []string { return []string{string(g.Spec.Run.Dataset.Name)} })
	ofConfigMap, configErr := index("configMaps", func(g *v1alpha1.ReleaseGate) []string {
		if g.Status.Candidate == nil {
			return nil
		}
		return g.Status.Candidate.ConfigMaps
	})
	runsErr := mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.EvalRun{}, unfinishedRunsIndex, ownerOfUnfinished)
	if err := errors.Join(workloadErr, prefixErr, datasetErr, configErr, runsErr); err != nil {
		return err
	}

	gates, err := ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.ReleaseGate{}).
		Watches(&v1alpha1.EvalDataset{}, ofDataset.byName()).
		Watches(&v1alpha1.EvalRun{}, ofPrefix.by(namePrefix)).
		Watches(&batchv1.Job{}, handler.EnqueueRequestForOwner(mgr.GetScheme(), mgr.GetRESTMapper(), &v1alpha1.ReleaseGate{})).
		Watches(&v1alpha1.ReleaseDecision{}, handler.EnqueueRequestsFromMapFunc(gateOfDecision)).
		Watches(&appsv1.Deployment{}, ofWorkload.byName()).
		Watches(&appsv1.ReplicaSet{}, ofWorkload.by(controllerName)).
		Watches(&corev1.Pod{}, ofWorkload.by(r.workloadOfPod)).
		WatchesMetadata(cluster.ConfigMapMetadata(), ofConfigMap.byName()).
		WatchesRawSource(r.labels.source(r)).
		WithOptions(patientWorkers(workers)).
		Build(fairly(r, r, func(object *v1alpha1.ReleaseGate) v1alpha1.ObjectName { return object.Spec.Run.Dataset.Name }))
	r.rollouts = lateWatch{manager: mgr, controller: gates, kind: &cluster.Rollout{}, handler: ofWorkload.byName()}
	return err
}

// namePrefix finds a run's gate by the name, since a run that is in its way has no owner.
func namePrefix(_ context.Context, run client.Object) string {
	return run.GetName()[:max(strings.LastIndex(run.GetName(), "-"), 0)]
}

func gateOfDecision(_ context.Context, decision client.Object) []ctrl.Request {
	key := client.ObjectKey{Namespace: decision.GetNamespace(), Name: string(decision.(*v1alpha1.ReleaseDecision).Spec.Gate)}
	return []ctrl.Request{{NamespacedName: key}}
}

func controllerName(_ context.Context, object client.Object) string {
	if owner := metav1.GetControllerOf(object); owner != nil {
		return owner.Name
	}
	return ""
}

// workloadOfPod finds none while the ReplicaSet is not cached, whose own event is then still to come.
func (r *ReleaseGateReconciler) workloadOfPod(ctx context.Context, pod client.Object) string {
	var replicaSet appsv1.ReplicaSet
	_ = r.Get(ctx, client.ObjectKey{Namespace: pod.GetNamespace(), Name: controllerName(ctx, pod)}, &replicaSet)
	return controllerName(ctx, &replicaSet)
}
