package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/gate"
	"github.com/evalatch/evalatch/internal/store"
)

// +kubebuilder:rbac:groups=argoproj.io,resources=rollouts,verbs=get;list;watch
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch
// +kubebuilder:rbac:groups=apps,resources=replicasets,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=pods;configmaps,verbs=get;list;watch

// Workloads finds the pods of a workload, and keeps track of the configuration that each started with.
// Its methods look through the reader that they are given, cached or not, and are Blocked while there is nothing to see.
type Workloads struct {
	live     client.Reader
	store    *store.Store
	leads    func() bool
	contents memo[configMapRevision, gate.ConfigContent]
}

// NewWorkloads takes a reader that does not cache. It records a pod's configuration only while the replica leads.
func NewWorkloads(live client.Reader, store *store.Store, leads func() bool) *Workloads {
	return &Workloads{live, store, leads, newMemo[configMapRevision, gate.ConfigContent](24 * time.Hour)}
}

// Newest sights the revision that is being released, or that was released last.
func (w *Workloads) Newest(ctx context.Context, from client.Reader, namespace string, ref *v1alpha1.WorkloadReference) (sighting *gate.Sighting, err error) {
	key := client.ObjectKey{Namespace: namespace, Name: string(ref.Name)}
	if ref.Kind == v1alpha1.WorkloadRollout {
		sighting, err = sightRollout(ctx, from, key, func(rollout *Rollout) string { return rollout.Status.CurrentPodHash })
	} else {
		sighting, err = sightDeployment(ctx, from, key)
	}
	if err != nil {
		return nil, err
	}
	return sighting, w.addConfig(ctx, from, namespace, sighting)
}

// Serving sights the revision that users reach: a Rollout's stable one, Flagger's primary, or the Deployment itself.
func (w *Workloads) Serving(ctx context.Context, from client.Reader, namespace string, ref *v1alpha1.WorkloadReference) (sighting *gate.Sighting, err error) {
	key := client.ObjectKey{Namespace: namespace, Name: string(ref.Name)}
	if ref.Kind == v1alpha1.WorkloadRollout {
		return sightRollout(ctx, from, key, func(rollout *Rollout) string { return rollout.Status.StableRS })
	}
	var primary appsv1.Deployment
	if err := from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: key.Name + gate.PrimarySuffix}, &primary); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if owner := metav1.GetControllerOf(&primary); owner != nil && owner.Kind == canaryKind.Kind {
		key.Name = primary.Name
	}
	return sightDeployment(ctx, from, key)
}

// IsLive says whether the newest revision is the one that serves.
func (w *Workloads) IsLive(ctx context.Context, from client.Reader, namespace string, newest, serving *gate.Sighting, candidate *v1alpha1.Candidate) (live bool, err error) {
	if !strings.HasSuffix(serving.Name, gate.PrimarySuffix) {
		return newest.Name == serving.Name, nil
	}
	serving.Config, err = w.config(ctx, from, namespace, serving)
	return newest.PromotedTo(serving, candidate), err
}

func getWorkload(ctx context.Context, from client.Reader, kind v1alpha1.WorkloadKind, key client.ObjectKey, into client.Object) error {
	switch err := from.Get(ctx, key, into); {
	case meta.IsNoMatchError(err):
		return waitFor(v1alpha1.ReasonWorkloadNotFound, "Argo Rollouts is not installed in this cluster")
	case apierrors.IsNotFound(err):
		return waitFor(v1alpha1.ReasonWorkloadNotFound, "create %s %s in this namespace, or correct the workload's name", kind, key.Name)
	default:
		return err
	}
}

func sightRollout(ctx context.Context, from client.Reader, key client.ObjectKey, hash func(*Rollout) string) (*gate.Sighting, error) {
	var rollout Rollout
	if err := getWorkload(ctx, from, v1alpha1.WorkloadRollout, key, &rollout); err != nil {
		return nil, err
	}
	selector := client.MatchingLabels{gate.HashLabel: hash(&rollout)}
	replicaSets, err := replicaSetsOf(ctx, from, &rollout, selector)
	if err != nil {
		return nil, err
	}
	if len(replicaSets) == 0 {
		return nil, waitFor(v1alpha1.ReasonWaitingForPods, "Argo Rollouts has not made a ReplicaSet for Rollout %s yet", key.Name)
	}
	sighting := gate.SightReplicaSet(&replicaSets[0])
	sighting.Pods, err = alivePods(ctx, from, key.Namespace, selector, func(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, &replicaSets[0]) })
	return sighting, err
}

// sightDeployment goes by the template and not by the Deployment's status, which may not have caught up with it.
func sightDeployment(ctx context.Context, from client.Reader, key client.ObjectKey) (*gate.Sighting, error) {
	var deployment appsv1.Deployment
	if err := getWorkload(ctx, from, v1alpha1.WorkloadDeployment, key, &deployment); err != nil {
		return nil, err
	}
	sighting, selector := gate.SightDeployment(&deployment), client.MatchingLabels(deployment.Spec.Selector.MatchLabels)
	replicaSets, err := replicaSetsOf(ctx, from, &deployment, selector)
	if err != nil {
		return nil, err
	}
	replicaSets = slices.DeleteFunc(replicaSets, func(set appsv1.ReplicaSet) bool { return gate.SightReplicaSet(&set).Hash != sighting.Hash })
	sighting.Pods, err = alivePods(ctx, from, key.Namespace, selector, func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(replicaSets, func(set appsv1.ReplicaSet) bool { return metav1.IsControlledBy(pod, &set) })
	})
	return sighting, err
}

func replicaSetsOf(ctx context.Context, from client.Reader, owner client.Object, selector client.MatchingLabels) ([]appsv1.ReplicaSet, error) {
	var list appsv1.ReplicaSetList
	err := from.List(ctx, &list, client.InNamespace(owner.GetNamespace()), selector)
	return slices.DeleteFunc(list.Items, func(set appsv1.ReplicaSet) bool { return !metav1.IsControlledBy(&set, owner) }), err
}

func alivePods(ctx context.Context, from client.Reader, namespace string, selector client.MatchingLabels, belongs func(*corev1.Pod) bool) ([]gate.Pod, error) {
	pods, err := listPods(ctx, from, namespace, selector)
	return slices.DeleteFunc(pods, func(pod gate.Pod) bool { return !gate.Alive(pod.Pod) || !belongs(pod.Pod) }), err
}

// listPods puts the oldest first.
func listPods(ctx context.Context, from client.Reader, namespace string, selector client.MatchingLabels) (pods []gate.Pod, err error) {
	var list corev1.PodList
	err = from.List(ctx, &list, client.InNamespace(namespace), selector)
	for i := range list.Items {
		pods = append(pods, gate.Pod{Pod: &list.Items[i]})
	}
	slices.SortFunc(pods, func(a, b gate.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return pods, err
}
