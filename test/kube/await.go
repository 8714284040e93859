package kube

import (
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

const (
	// patience is far above what anything takes, so that only a fault reaches it.
	patience = 2 * time.Minute
	interval = 50 * time.Millisecond
)

// Eventually waits until a condition holds. What it returns besides is shown if it never does.
func Eventually[T any](n *Namespace, what string, condition func() (T, bool)) T {
	n.T.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(interval) {
		value, holds := condition()
		if holds {
			return value
		}
		if time.Now().After(deadline) {
			n.T.Fatalf("waited in vain until %s; last seen:\n%s", what, Show(value))
		}
	}
}

// Throughout fails the test unless a condition holds for a while.
func Throughout[T any](n *Namespace, span time.Duration, what string, condition func() (T, bool)) {
	n.T.Helper()
	for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(interval) {
		if value, holds := condition(); !holds {
			n.T.Fatalf("it no longer holds that %s:\n%s", what, Show(value))
		}
	}
}

// Show is a value as YAML.
func Show[T any](value T) string {
	text, _ := yaml.Marshal(value)
	return string(text)
}

// Await waits until the object of that name exists and meets a condition.
func Await[T any, P interface {
	*T
	client.Object
}](n *Namespace, name, what string, condition func(P) bool) P {
	n.T.Helper()
	return Eventually(n, name+" "+what, func() (P, bool) {
		object := P(new(T))
		err := n.Client.Get(n.T.Context(), client.ObjectKey{Name: name}, object)
		n.Must(client.IgnoreNotFound(err))
		object.SetManagedFields(nil)
		return object, err == nil && condition(object)
	})
}

// Get waits until the object of that name exists.
func Get[T any, P interface {
	*T
	client.Object
}](n *Namespace, name string) P {
	n.T.Helper()
	return Await(n, name, "exists", func(P) bool { return true })
}

// Says is true of a state with that reason whose message holds all the parts.
func Says(state v1alpha1.State, reason v1alpha1.Reason, parts ...string) bool {
	for _, part := range parts {
		if !strings.Contains(state.Message, part) {
			return false
		}
	}
	return state.Reason == reason
}

// RunSays waits until a run's conditions give that reason, with all the parts in the message.
func (n *Namespace) RunSays(name string, reason v1alpha1.Reason, parts ...string) *v1alpha1.EvalRun {
	n.T.Helper()
	return Await(n, name, "says "+string(reason), func(run *v1alpha1.EvalRun) bool { return Says(run.Status.State(), reason, parts...) })
}

// RunEnds waits for a run's verdict, which must be that one.
func (n *Namespace) RunEnds(name string, verdict v1alpha1.Verdict, reason v1alpha1.Reason, parts ...string) *v1alpha1.EvalRun {
	n.T.Helper()
	run := Await(n, name, "has a verdict", func(run *v1alpha1.EvalRun) bool { return run.Status.Verdict != "" })
	phase := v1alpha1.PhaseStalled
	if verdict == v1alpha1.VerdictPassed {
		phase = v1alpha1.PhaseReady
	}
	if state := run.Status.State(); run.Status.Verdict != verdict || state.Phase != phase || !Says(state, reason, parts...) {
		n.T.Fatalf("run %s should be %s for %s %q:\n%s", name, verdict, reason, parts, Show(run.Status))
	}
	return run
}

// GateSays waits until a gate's present generation has that verdict for that reason, with all the parts in the message.
func (n *Namespace) GateSays(name string, verdict v1alpha1.Verdict, reason v1alpha1.Reason, parts ...string) *v1alpha1.ReleaseGate {
	n.T.Helper()
	return Await(n, name, "is "+string(verdict)+" for "+string(reason), func(gate *v1alpha1.ReleaseGate) bool {
		return gate.Status.ObservedGeneration == gate.Generation && gate.Status.Verdict == verdict && Says(gate.Status.State(), reason, parts...)
	})
}
