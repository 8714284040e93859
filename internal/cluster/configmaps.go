package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/internal/gate"
	"github.com/evalatch/evalatch/internal/store"
)

type configMapRevision struct {
	client.ObjectKey
	resourceVersion string
}

// addConfig reads a sighting's ConfigMaps, and marks the pods that may hold other contents.
func (w *Workloads) addConfig(ctx context.Context, from client.Reader, namespace string, sighting *gate.Sighting) (err error) {
	if sighting.Config, err = w.config(ctx, from, namespace, sighting); err != nil || len(sighting.Config) == 0 {
		return err
	}
	return w.markOutdated(ctx, namespace, sighting)
}

func (w *Workloads) config(ctx context.Context, from client.Reader, namespace string, sighting *gate.Sighting) (config gate.Config, err error) {
	for _, use := range gate.ConfigMapUses(&sighting.Template.Spec) {
		content, err := w.content(ctx, from, client.ObjectKey{Namespace: namespace, Name: use.Name})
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
func (w *Workloads) markOutdated(ctx context.Context, namespace string, sighting *gate.Sighting) error {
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
			pod.Outdated = recorded == "" || sighting.Config.RereadBy(pod.Pod)
			continue
		case !w.leads():
			// A follower's write could undo the leader's. Until that has looked, the pod is no evidence.
			pod.Outdated = true
			continue
		case !confirmed:
			// What is recorded stands for the pod's life, so it must not come from a cache that lags. Start over with the truth.
			if sighting.Config, err = w.config(ctx, w.live, namespace, sighting); err != nil {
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
