package cluster

import (
	"context"
	"errors"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/gate"
)

func (g gathering) candidate(ctx context.Context) (err error) {
	if g.Gate.Spec.Run.Target.Model != nil {
		return g.modelCandidate(ctx)
	}
	var serving *gate.Sighting
	if workload := g.Gate.Spec.Workload; workload != nil && !g.verdictOnly {
		// A first release has nothing that serves yet.
		serving, err = g.Workloads.Serving(ctx, g.from, g.Gate.Namespace, workload)
		if _, blocked := errors.AsType[*Blocked](err); err != nil && !blocked {
			return err
		}
	}
	if gate.JudgesWorkload(&g.Gate.Spec) {
		return g.workloadCandidate(ctx, serving)
	}
	if serving != nil {
		g.Serving = &serving.Template.Spec
	}
	return g.containerCandidate(ctx)
}

func (g gathering) workloadCandidate(ctx context.Context, serving *gate.Sighting) error {
	object := g.Gate
	newest, err := g.Workloads.Newest(ctx, g.from, object.Namespace, object.Spec.Workload)
	if err != nil {
		return err
	}
	g.Candidate = newest.Candidate(object.Spec.Run.Subject, object.Status.Candidate)
	g.hinder(newest.Obstacle(g.Candidate))
	if serving != nil {
		if g.CandidateIsLive, err = g.Workloads.IsLive(ctx, g.from, object.Namespace, newest, serving, g.Candidate); err != nil {
			return err
		}
	}
	if object.Spec.Run.Target.Container == nil {
		return nil
	}

	// What is judged is the copy. The workload's build is part of it, so a change to the rest of the pod is a new candidate too.
	g.Candidate.Digest = ""
	copied, name, err := gate.Copy(&newest.Template.Spec, &object.Spec.Run.Target)
	if err != nil {
		g.Obstacle = nil // it comes before any that will pass by itself
		return stall(v1alpha1.ReasonCannotCopy, err)
	}
	g.Container, g.ContainerImage, g.CopiedFrom = copied, g.Candidate.Images[name].Digest, g.Candidate.Build
	sidecar, err := g.sightContainer(ctx)
	if err != nil {
		return err
	}
	g.Candidate.ConfigMaps = slices.Compact(slices.Sorted(slices.Values(append(g.Candidate.ConfigMaps, sidecar.Config.Names()...))))
	if g.CopiedFrom != "" {
		g.Candidate.Digest = sidecar.Digester(object.Spec.Run.Subject)(map[string]string{gate.SidecarName: g.ContainerImage})
	}
	return nil
}

func (g gathering) sightContainer(ctx context.Context) (sidecar *gate.Sighting, err error) {
	sidecar = gate.SightContainer(g.Container, g.CopiedFrom)
	sidecar.Config, err = g.Workloads.config(ctx, g.from, g.Gate.Namespace, sidecar)
	g.hinder(sidecar.Config.Obstacle())
	return sidecar, err
}

func (g gathering) containerCandidate(ctx context.Context) error {
	g.Container = g.Gate.Spec.Run.Target.Container
	sidecar, err := g.sightContainer(ctx)
	if err != nil {
		return err
	}
	subject := g.Gate.Spec.Run.Subject
	if g.Candidate = sidecar.Candidate(subject, g.Gate.Status.Candidate); g.Candidate.Digest == "" {
		// The pod is kept until the status holds what it showed.
		g.Unpinned = sidecar
		if sidecar.Pods, err = pinPods(ctx, g.from, g.Gate, sidecar); err != nil {
			return err
		}
		g.Candidate = sidecar.Candidate(subject, nil)
	}
	if g.ContainerImage = g.Candidate.Images[gate.SidecarName].Digest; g.ContainerImage != "" {
		return nil
	}
	for _, pod := range sidecar.Pods {
		if hopeless := gate.Hopeless(pod.Pod, g.Container, g.Now); hopeless != nil {
			return &Blocked{*hopeless}
		}
	}
	return waitFor(v1alpha1.ReasonPinningImage, "a pod is finding the digest of %s", g.Container.Image)
}
