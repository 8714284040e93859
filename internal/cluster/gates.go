package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/gate"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/store"
)

// Gates gathers what a gate's verdict rests on, for its reconciler and for the tools that ask.
type Gates struct {
	Cached, Live client.Reader
	Store        *store.Store
	Datasets     *Datasets
	Workloads    *Workloads
}

// Gather reads the facts through a reader, cached or not.
func (g *Gates) Gather(ctx context.Context, from client.Reader, object *v1alpha1.ReleaseGate) (*gate.Facts, error) {
	facts := &gate.Facts{Gate: object, Now: time.Now()}
	// The dataset's obstacle comes first: a person can remove it while the pods are on their way.
	for _, gather := range []func(context.Context, client.Reader, *gate.Facts) error{g.dataset, g.candidate, g.evidence} {
		err := gather(ctx, from, facts)
		if blocked, ok := errors.AsType[*Blocked](err); ok {
			facts.Obstacle = cmp.Or(facts.Obstacle, &blocked.State)
		} else if err != nil {
			return nil, err
		}
	}
	return facts, nil
}

func (g *Gates) dataset(ctx context.Context, from client.Reader, facts *gate.Facts) error {
	id, err := g.Datasets.Resolve(ctx, from, facts.Gate.Namespace, facts.Gate.Spec.Run.Dataset)
	switch {
	case err != nil:
		return err
	case id.Version == "":
		return stall(v1alpha1.ReasonDraft, fmt.Errorf("EvalDataset %s is a draft, which gates refuse; set its spec.version", id.Name))
	}
	facts.Dataset = &id
	return nil
}

func (g *Gates) candidate(ctx context.Context, from client.Reader, facts *gate.Facts) error {
	object := facts.Gate
	sighting, err := g.Workloads.Sight(ctx, from, object.Namespace, object.Spec.Workload)
	if err != nil {
		return err
	}
	facts.Candidate = sighting.Candidate(object.Spec.Run.Subject, object.Status.Candidate)
	facts.Obstacle = cmp.Or(facts.Obstacle, sighting.Obstacle(facts.Candidate))
	return nil
}

func (g *Gates) evidence(ctx context.Context, from client.Reader, facts *gate.Facts) (err error) {
	if facts.Dataset == nil || facts.Candidate == nil || facts.Candidate.Digest == "" {
		return nil
	}
	object := facts.Gate
	facts.Revision = gate.Revision(gate.RunSpec(&object.Spec, facts.Candidate.Digest, *facts.Dataset), facts.Dataset.Digest)
	if stored, err := g.Store.DecidingRun(ctx, object.Namespace, facts.Revision); err == nil {
		facts.Stored = &gate.Result{Run: stored.Name, Status: stored.Result}
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if facts.Sticking, err = g.sticking(ctx, facts); err != nil {
		return err
	}

	run := &v1alpha1.EvalRun{}
	if err := from.Get(ctx, client.ObjectKey{Namespace: object.Namespace, Name: gate.RunName(object.Name, facts.Revision)}, run); err != nil {
		return client.IgnoreNotFound(err)
	}
	if cmp.Or(run.Status.Revision, gate.Revision(&run.Spec, facts.Dataset.Digest)) != facts.Revision {
		return waitFor(v1alpha1.ReasonCannotStartRun, "EvalRun %s has the name of this revision's run and tests something else; delete it", run.Name)
	}
	facts.Run = run
	return nil
}

func (g *Gates) sticking(ctx context.Context, facts *gate.Facts) ([]gate.Failure, error) {
	stored, err := g.Store.CriticalFailures(ctx, facts.Gate.Namespace, facts.Candidate.Digest)
	var failures []gate.Failure
	for _, failure := range stored {
		failures = append(failures, gate.Failure(failure))
	}
	failures = append(failures, gate.FailuresOnRecord(facts.Gate.Status.History, facts.Candidate.Digest)...)
	if err != nil || len(failures) == 0 {
		return nil, err
	}
	content, err := g.Store.Content(ctx, facts.Dataset.Digest)
	if err != nil {
		return nil, err
	}
	return gate.Sticking(failures, content, facts.Gate.Spec.Run.Policy), nil
}

// Verdict implements server.Gates. It gives a verdict only once it is on record and the facts still lead to it,
// since the workload may be ahead of the status. Before Passed, it asks the API server itself.
func (g *Gates) Verdict(ctx context.Context, namespace, name, hash string) (v1alpha1.Verdict, error) {
	key := client.ObjectKey{Namespace: namespace, Name: name}
	verdict, err := g.confirmed(ctx, g.Cached, key, hash)
	if verdict == v1alpha1.VerdictPassed {
		return g.confirmed(ctx, g.Live, key, hash)
	}
	return verdict, err
}

func (g *Gates) confirmed(ctx context.Context, from client.Reader, key client.ObjectKey, hash string) (v1alpha1.Verdict, error) {
	object := &v1alpha1.ReleaseGate{}
	if err := from.Get(ctx, key, object); apierrors.IsNotFound(err) {
		return "", server.ErrNoGate
	} else if err != nil {
		return "", err
	}
	recorded := &object.Status
	if recorded.Verdict == v1alpha1.VerdictPending || !gate.IsAbout(recorded, hash) {
		return v1alpha1.VerdictPending, nil
	}
	facts, err := g.Gather(ctx, from, object)
	if err != nil {
		return "", err
	}
	if now := gate.Decide(facts).Status; now.Verdict != recorded.Verdict || now.Revision != recorded.Revision || !gate.IsAbout(&now, hash) {
		return v1alpha1.VerdictPending, nil
	}
	return recorded.Verdict, nil
}
