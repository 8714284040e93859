package cluster

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/gate"
	"github.com/evalatch/evalatch/internal/server"
)

// +kubebuilder:rbac:groups=flagger.app,resources=canaries,verbs=get

var canaryKind = schema.GroupVersionKind{Group: "flagger.app", Version: "v1beta1", Kind: "Canary"}

func getGate(ctx context.Context, from client.Reader, namespace, name string) (*v1alpha1.ReleaseGate, error) {
	object := &v1alpha1.ReleaseGate{}
	err := from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)
	if apierrors.IsNotFound(err) {
		err = server.ErrNoGate
	}
	return object, err
}

// Verdict implements server.Gates. Before it says Passed, it asks the API server itself.
func (g *Gates) Verdict(ctx context.Context, namespace, name, hash string) (verdict v1alpha1.Verdict, err error) {
	err = g.withCurrent(ctx, func(from client.Reader) (bool, error) {
		verdict = v1alpha1.VerdictPending
		object, err := getGate(ctx, from, namespace, name)
		if err != nil || object.Status.Verdict == v1alpha1.VerdictPending {
			return false, err
		}
		facts, err := gathering{Gates: g, from: from, verdictOnly: true}.gather(ctx, object)
		if err == nil {
			verdict = gate.Answer(facts, hash)
		}
		return verdict == v1alpha1.VerdictPassed, err
	})
	return verdict, err
}

// Standing implements server.Gates. Flagger names no revision, so the API server itself is asked before every answer.
func (g *Gates) Standing(ctx context.Context, namespace, name, canary string) (standing server.Standing, err error) {
	if _, err := getGate(ctx, g.Cached, namespace, name); err != nil {
		return standing, err
	}
	var target v1alpha1.WorkloadReference
	var reading errgroup.Group
	reading.Go(func() (err error) {
		target, err = g.targetOfCanary(ctx, namespace, canary)
		return err
	})
	var facts *gate.Facts
	err = g.withCurrent(ctx, func(from client.Reader) (bool, error) {
		object, err := getGate(ctx, from, namespace, name)
		if err == nil {
			facts, err = gathering{Gates: g, from: from, verdictOnly: true}.gather(ctx, object)
		}
		return true, err
	})
	if err := cmp.Or(err, reading.Wait()); err != nil {
		return standing, err
	}
	// A gate that has passed something else must not clear the Canary.
	if spec := &facts.Gate.Spec; !gate.JudgesWorkload(spec) || *spec.Workload != target {
		return standing, server.ErrWrongGate
	}
	standing.Started, standing.Verdict = facts.Revision != "", v1alpha1.VerdictPending
	if facts.Candidate != nil {
		standing.Verdict = gate.Answer(facts, facts.Candidate.Hash)
	}
	return standing, nil
}

// withCurrent looks through the cache. If the answer must be current and the API server does not confirm all that was read, it looks again there.
func (g *Gates) withCurrent(ctx context.Context, look func(client.Reader) (mustBeCurrent bool, err error)) error {
	seen := newWitness(g.Cached, g.Scheme)
	mustBeCurrent, err := look(seen)
	if mustBeCurrent && (err != nil || !seen.confirmedBy(ctx, g.Live)) {
		_, err = look(g.Live)
	}
	return err
}

// targetOfCanary is empty if there is no such Canary.
func (g *Gates) targetOfCanary(ctx context.Context, namespace, name string) (v1alpha1.WorkloadReference, error) {
	canary := &unstructured.Unstructured{}
	canary.SetGroupVersionKind(canaryKind)
	err := g.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, canary)
	if meta.IsNoMatchError(err) {
		err = nil
	}
	target, _, _ := unstructured.NestedStringMap(canary.Object, "spec", "targetRef")
	return v1alpha1.WorkloadReference{Kind: v1alpha1.WorkloadKind(target["kind"]), Name: v1alpha1.ObjectName(target["name"])}, client.IgnoreNotFound(err)
}
