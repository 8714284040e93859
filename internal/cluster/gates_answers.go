package cluster

import (
	"context"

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
	for _, from := range []client.Reader{g.Cached, g.Live} {
		object, err := getGate(ctx, from, namespace, name)
		if err != nil || object.Status.Verdict == v1alpha1.VerdictPending {
			return v1alpha1.VerdictPending, err
		}
		facts, err := g.Gather(ctx, from, object)
		if err != nil {
			return "", err
		}
		if verdict = gate.Answer(facts, hash); verdict != v1alpha1.VerdictPassed {
			break
		}
	}
	return verdict, nil
}

// Standing implements server.Gates. Flagger names no revision, so every answer comes from the API server itself.
func (g *Gates) Standing(ctx context.Context, namespace, name, canary string) (standing server.Standing, err error) {
	var object *v1alpha1.ReleaseGate
	for _, from := range []client.Reader{g.Cached, g.Live} {
		if object, err = getGate(ctx, from, namespace, name); err != nil {
			return standing, err
		}
	}
	if err := g.verifyCanary(ctx, object, canary); err != nil {
		return standing, err
	}
	facts, err := g.Gather(ctx, g.Live, object)
	if err != nil {
		return standing, err
	}
	standing.Started, standing.Verdict = facts.Revision != "", v1alpha1.VerdictPending
	if facts.Candidate != nil {
		standing.Verdict = gate.Answer(facts, facts.Candidate.Hash)
	}
	return standing, nil
}

// verifyCanary keeps a gate that has passed something else from clearing the Canary.
func (g *Gates) verifyCanary(ctx context.Context, object *v1alpha1.ReleaseGate, name string) error {
	canary := &unstructured.Unstructured{}
	canary.SetGroupVersionKind(canaryKind)
	err := g.Live.Get(ctx, client.ObjectKey{Namespace: object.Namespace, Name: name}, canary)
	if client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
		return err
	}
	target, _, _ := unstructured.NestedStringMap(canary.Object, "spec", "targetRef")
	named := v1alpha1.WorkloadReference{Kind: v1alpha1.WorkloadKind(target["kind"]), Name: v1alpha1.ObjectName(target["name"])}
	if !gate.JudgesWorkload(&object.Spec) || *object.Spec.Workload != named {
		return server.ErrWrongGate
	}
	return nil
}
