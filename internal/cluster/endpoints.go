package cluster

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/gate"
)

// Endpoints are where a run's trials go: its URL, or the pods that are its agent at that moment.
func (w *Workloads) Endpoints(cached client.Reader, run *engine.Run) engine.Endpoints {
	target := &run.Spec.Target
	if url := target.FixedURL(); url != "" || target.Regrade != nil {
		return engine.FixedURL(url)
	}
	return func(ctx context.Context) (endpoints []engine.Endpoint, err error) {
		sighting, pods, err := w.agentPods(ctx, cached, run)
		if _, blocked := errors.AsType[*Blocked](err); blocked {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		for _, pod := range pods {
			endpoint, host := engine.Endpoint{Ready: pod.Ready(), Pod: string(pod.UID)}, pod.Status.PodIP
			endpoint.Crashes, endpoint.Killed = pod.Crashes(&sighting.Template.Spec)
			if target.Container != nil {
				endpoint.Shard, host = pod.Name, "127.0.0.1"
			}
			endpoint.URL = target.URLAt(net.JoinHostPort(host, strconv.Itoa(int(target.Port))))
			endpoints = append(endpoints, endpoint)
		}
		return endpoints, nil
	}
}

func (w *Workloads) agentPods(ctx context.Context, cached client.Reader, run *engine.Run) (sighting *gate.Sighting, pods []gate.Pod, err error) {
	var image string
	target := &run.Spec.Target
	switch {
	case target.Container != nil:
		sighting, image, err = w.Sidecars(ctx, cached, run.Namespace, run.UID, target)
	case target.Candidate != nil:
		sighting, err = w.Newest(ctx, cached, run.Namespace, target.Workload)
	default:
		sighting, err = w.Serving(ctx, cached, run.Namespace, target.Workload)
	}
	switch {
	case err != nil:
		return nil, nil, err
	case target.Candidate != nil:
		return sighting, sighting.PodsOf(target.Candidate.Digest, run.Spec.Subject), nil
	case target.Container != nil:
		return sighting, slices.DeleteFunc(sighting.Pods, func(pod gate.Pod) bool { return image == "" || sighting.ImagesOf(pod)[gate.SidecarName] != image }), nil
	default:
		return sighting, sighting.Pods, nil
	}
}

// Sidecars sights the agents beside a run's shards, with the image digest that they must all have. The first to show one pins it.
func (w *Workloads) Sidecars(ctx context.Context, from client.Reader, namespace, runUID string, target *v1alpha1.Target) (sighting *gate.Sighting, image string, err error) {
	var copiedFrom v1alpha1.Digest
	if target.Candidate != nil {
		copiedFrom = target.Candidate.CopiedFrom
	}
	sighting = gate.SightContainer(target.Container, copiedFrom)
	if sighting.Pods, err = alivePods(ctx, from, namespace, client.MatchingLabels{RunUIDLabel: runUID}, func(*corev1.Pod) bool { return true }); err != nil {
		return nil, "", err
	}
	if target.Candidate != nil {
		return sighting, target.Candidate.Image, w.addConfig(ctx, from, namespace, sighting)
	}
	image, err = w.store.PinImage(ctx, runUID, sighting.Candidate(nil, nil).Images[gate.SidecarName].Digest)
	return sighting, image, err
}
