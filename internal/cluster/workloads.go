package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/gate"
	"github.com/evalatch/evalatch/internal/store"
)

// +kubebuilder:rbac:groups=argoproj.io,resources=rollouts,verbs=get;list;watch
// +kubebuilder:rbac:groups=apps,resources=replicasets,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=pods;configmaps,verbs=get;list;watch

// Workloads finds the pods of a workload's newest revision, and keeps track of the configuration that each started with.
type Workloads struct {
	live     client.Reader
	store    *store.Store
	contents memo[configMapRevision, gate.ConfigContent]
}

type configMapRevision struct {
	client.ObjectKey
	resourceVersion string
}

// NewWorkloads takes a reader that does not cache.
func NewWorkloads(live client.Reader, store *store.Store) *Workloads {
	return &Workloads{live, store, newMemo[configMapRevision, gate.ConfigContent](24 * time.Hour)}
}

// Sight looks at a workload through a reader, cached or not. It is Blocked while there is no ReplicaSet.
func (w *Workloads) Sight(ctx context.Context, from client.Reader, namespace string, ref v1alpha1.WorkloadReference) (*gate.Sighting, error) {
	replicaSet, err := newestReplicaSet(ctx, from, client.ObjectKey{Namespace: namespace, Name: string(ref.Name)})
	if err != nil {
		return nil, err
	}
	sighting := &gate.Sighting{ReplicaSet: replicaSet}
	if sighting.Pods, err = podsOf(ctx, from, replicaSet); err != nil {
		return nil, err
	}
	if sighting.Config, err = w.config(ctx, from, replicaSet); err != nil || len(sighting.Config) == 0 {
		return sighting, err
	}
	return sighting, w.markOutdated(ctx, sighting)
}

func newestReplicaSet(ctx context.Context, from client.Reader, key client.ObjectKey) (*appsv1.ReplicaSet, error) {
	var rollout Rollout
	switch err := from.Get(ctx, key, &rollout); {
	case meta.IsNoMatchError(err):
		return nil, waitFor(v1alpha1.ReasonWorkloadNotFound, "Argo Rollouts is not installed in this cluster")
	case apierrors.IsNotFound(err):
		return nil, waitFor(v1alpha1.ReasonWorkloadNotFound, "create Rollout %s in this namespace, or correct spec.workload", key.Name)
	case err != nil:
		return nil, err
	}
	var replicaSets appsv1.ReplicaSetList
	err := from.List(ctx, &replicaSets, client.InNamespace(key.Namespace), client.MatchingLabels{gate.HashLabel: rollout.Status.CurrentPodHash})
	if err != nil {
		return nil, err
	}
	for i := range replicaSets.Items {
		if metav1.IsControlledBy(&replicaSets.Items[i], &rollout) {
			return &replicaSets.Items[i], nil
		}
	}
	return nil, waitFor(v1alpha1.ReasonWaitingForPods, "Argo Rollouts has not made a ReplicaSet for Rollout %s yet", key.Name)
}

func podsOf(ctx context.Context, from client.Reader, replicaSet *appsv1.ReplicaSet) ([]gate.Pod, error) {
	var list corev1.PodList
	err := from.List(ctx, &list, client.InNamespace(replicaSet.Namespace), client.MatchingLabels{gate.HashLabel: replicaSet.Labels[gate.HashLabel]})
	var pods []gate.Pod
	for i := range list.Items {
		if pod := &list.Items[i]; metav1.IsControlledBy(pod, replicaSet) && gate.Alive(pod) {
			pods = append(pods, gate.Pod{Pod: pod})
		}
	}
	slices.SortFunc(pods, func(a, b gate.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return pods, err
}

func (w *Workloads) config(ctx context.Context, from client.Reader, replicaSet *appsv1.ReplicaSet) (config gate.Config, err error) {
	for _, use := range gate.ConfigMapUses(&replicaSet.Spec.Template.Spec) {
		content, err := w.content(ctx, from, client.ObjectKey{Namespace: replicaSet.Namespace, Name: use.Name})
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("read ConfigMap %s: %w", use.Name, err)
		}
		config = append(config, gate.ConfigMap{ConfigMapUse: use, ConfigContent: content})
	}
	return config, nil
}

func (w *Workloads) content(ctx context.Context, from client.Reader, key client.ObjectKey) (gate.ConfigContent, error) {
	version, err := configMapVersion(ctx, from, key)
	if content, known := w.contents.get(configMapRevision{key, version}); known || err != nil {
		return content, err
	}
	var configMap corev1.ConfigMap
	if err := w.live.Get(ctx, key, &configMap); err != nil {
		return gate.ConfigContent{}, err
	}
	content := gate.ContentOf(&configMap, time.Now())
	w.contents.put(configMapRevision{key, configMap.ResourceVersion}, content)
	return content, nil
}

// markOutdated records the configuration of each pod when it is first seen. A pod that has once differed
// stays outdated even if the change is undone, since it may have read the other content meanwhile.
func (w *Workloads) markOutdated(ctx context.Context, sighting *gate.Sighting) error {
	digest, confirmed := sighting.Config.Digest(), false
	for i := 0; i < len(sighting.Pods); i++ {
		pod := &sighting.Pods[i]
		recorded, err := w.store.PodConfig(ctx, string(pod.UID))
		firstSeen := errors.Is(err, store.ErrNotFound)
		switch {
		case firstSeen && !sighting.Config.CanTell(pod.Pod):
			continue
		case !firstSeen && err != nil:
			return err
		case !firstSeen && (recorded == digest || recorded == ""):
			pod.Outdated = recorded == ""
			continue
		case !confirmed:
			// What is recorded stands for the pod's life, so it must not come from a cache that lags. Start over with the truth.
			if sighting.Config, err = w.config(ctx, w.live, sighting.ReplicaSet); err != nil {
				return err
			}
			digest, confirmed, i = sighting.Config.Digest(), true, -1
			continue
		}
		held := digest
		if pod.Outdated = !firstSeen || !sighting.Config.HeldBy(pod.Pod); pod.Outdated {
			held = ""
		}
		if err := w.store.SetPodConfig(ctx, string(pod.UID), held); err != nil {
			return err
		}
	}
	return nil
}

// Endpoints are where a run's trials go: its URL, or the pods that are its candidate at that moment.
func (w *Workloads) Endpoints(cached client.Reader, run *engine.Run) engine.Endpoints {
	target := run.Spec.Target
	if target.Candidate == nil {
		return engine.FixedURL(target.URL)
	}
	return func(ctx context.Context) (endpoints []engine.Endpoint, err error) {
		sighting, err := w.Sight(ctx, cached, run.Namespace, target.Candidate.Workload)
		if _, blocked := errors.AsType[*Blocked](err); blocked {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		for _, pod := range sighting.PodsOf(target.Candidate.Digest, run.Spec.Subject) {
			endpoints = append(endpoints, engine.Endpoint{
				URL:   "http://" + net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(int(target.Port))) + string(target.Path),
				Ready: pod.Ready(), Pod: string(pod.UID), Crashes: pod.Crashes(),
			})
		}
		return endpoints, nil
	}
}
