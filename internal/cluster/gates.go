package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/calibration"
	"github.com/evalatch/evalatch/internal/gate"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/store"
)

// Gates gathers what a gate's verdict rests on, for its reconciler and for the tools that ask.
type Gates struct {
	Cached, Live client.Reader
	Scheme       *runtime.Scheme
	Store        *store.Store
	Datasets     *Datasets
	Workloads    *Workloads
	// uses are the rubrics of each revision, which take the whole dataset to find.
	uses memo[v1alpha1.Digest, []calibration.Use]
	// failedScenarios are those of a dataset that have one of some contents, which takes a digest of each to find.
	failedScenarios memo[v1alpha1.Digest, []gate.Scenario]
	// evaluators has the problem, or none, of each generation of a gate.
	evaluators memo[string, string]
}

// NewGates takes a reader that caches and one that does not.
func NewGates(cached, live client.Reader, scheme *runtime.Scheme, store *store.Store, datasets *Datasets, workloads *Workloads) *Gates {
	return &Gates{
		Cached: cached, Live: live, Scheme: scheme, Store: store, Datasets: datasets, Workloads: workloads,
		uses: newMemo[v1alpha1.Digest, []calibration.Use](time.Hour), evaluators: newMemo[string, string](time.Hour),
		failedScenarios: newMemo[v1alpha1.Digest, []gate.Scenario](24 * time.Hour),
	}
}

// gathering is one look at a gate through one reader.
type gathering struct {
	*Gates
	*gate.Facts
	from client.Reader
	// verdictOnly leaves out what serves users and the scheduled run, which no verdict rests on.
	verdictOnly bool
}

// Gather reads the facts through a reader, cached or not.
func (g *Gates) Gather(ctx context.Context, from client.Reader, object *v1alpha1.ReleaseGate) (*gate.Facts, error) {
	return gathering{Gates: g, from: from}.gather(ctx, object)
}

func (g gathering) gather(ctx context.Context, object *v1alpha1.ReleaseGate) (*gate.Facts, error) {
	g.Facts = &gate.Facts{Gate: object, Now: time.Now(), History: object.Status.History}
	// The dataset's obstacle comes first: a person can remove it while the pods are on their way.
	for _, gather := range []func(context.Context) error{g.past, g.production, g.dataset, g.candidate, g.connection, g.size, g.evidence} {
		err := gather(ctx)
		if blocked, ok := errors.AsType[*Blocked](err); ok {
			g.hinder(&blocked.State)
		} else if err != nil {
			return nil, err
		}
	}
	return g.Facts, nil
}

func (g gathering) hinder(obstacle *v1alpha1.State) { g.Obstacle = cmp.Or(g.Obstacle, obstacle) }

func (g gathering) past(ctx context.Context) (err error) {
	if g.Gate.Status.HistoryCut {
		stored, err := g.storedHistory(ctx)
		if err != nil {
			return err
		}
		g.History = gate.Restore(g.History, stored)
	}
	if g.Gate.Status.Verdict == "" {
		if g.History, err = g.storedHistory(ctx); err != nil {
			return err
		}
		released, err := g.Store.ReleasedRuns(ctx, g.Gate.Namespace, g.Gate.Name)
		if err != nil {
			return err
		}
		g.Released = cmp.Or(released...)
	}
	if g.Decisions, err = DecisionsOf(ctx, g.from, client.ObjectKeyFromObject(g.Gate)); err != nil {
		return err
	}
	if schedule := g.Gate.Status.Schedule; schedule != nil && schedule.Run != "" && !g.verdictOnly {
		g.Scheduled, err = g.run(ctx, schedule.Run)
	}
	return err
}

func (g gathering) storedHistory(ctx context.Context) ([]v1alpha1.ReleaseRecord, error) {
	records, err := g.Store.LatestRecords(ctx, g.Gate.Namespace, g.Gate.Name, v1alpha1.MaxDecisions)
	for i := range records {
		gate.Abridge(&records[i])
	}
	return records, err
}

// size refuses a candidate that a status cannot hold.
func (g gathering) size(context.Context) error {
	candidate := g.Candidate
	if candidate == nil || (v1alpha1.EncodedSize(candidate) <= v1alpha1.MaxCandidateBytes &&
		len(candidate.Images) <= v1alpha1.MaxCandidateImages && len(candidate.ConfigMaps) <= v1alpha1.MaxCandidateConfigMaps) {
		return nil
	}
	g.Candidate = nil
	return stall(v1alpha1.ReasonCandidateTooLarge, fmt.Errorf("the candidate has %d containers and %d ConfigMaps, whose names and images take %d bytes, "+
		"and the limits are %d, %d and %d KiB; gate a workload with fewer", len(candidate.Images), len(candidate.ConfigMaps), v1alpha1.EncodedSize(candidate),
		v1alpha1.MaxCandidateImages, v1alpha1.MaxCandidateConfigMaps, v1alpha1.MaxCandidateBytes>>10))
}

// DecisionsOf lists the decisions that name a gate, newest first.
func DecisionsOf(ctx context.Context, from client.Reader, key client.ObjectKey) ([]v1alpha1.ReleaseDecision, error) {
	var list v1alpha1.ReleaseDecisionList
	err := from.List(ctx, &list, client.InNamespace(key.Namespace), client.UnsafeDisableDeepCopy)
	var decisions []v1alpha1.ReleaseDecision
	for i := range list.Items {
		if decision := &list.Items[i]; string(decision.Spec.Gate) == key.Name {
			decisions = append(decisions, *decision.DeepCopy())
		}
	}
	slices.SortFunc(decisions, func(a, b v1alpha1.ReleaseDecision) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(b.Name, a.Name))
	})
	return decisions, err
}

// run is nil if there is no EvalRun of that name.
func (g gathering) run(ctx context.Context, name string) (*v1alpha1.EvalRun, error) {
	run := &v1alpha1.EvalRun{}
	if err := g.from.Get(ctx, client.ObjectKey{Namespace: g.Gate.Namespace, Name: name}, run); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return run, nil
}

func (g gathering) dataset(ctx context.Context) error {
	id, err := g.Datasets.Resolve(ctx, g.from, g.Gate.Namespace, g.Gate.Spec.Run.Dataset)
	switch {
	case err != nil:
		return err
	case id.Version == "":
		return stall(v1alpha1.ReasonDraft, fmt.Errorf("EvalDataset %s is a draft, which gates refuse; set its spec.version", id.Name))
	}
	g.Dataset = &id
	g.DatasetTime, err = g.Store.FirstFrozen(ctx, g.Gate.Namespace, id)
	return err
}

func (g gathering) evidence(ctx context.Context) (err error) {
	if g.Dataset == nil || g.Candidate == nil || g.Candidate.Digest == "" {
		return nil
	}
	g.Revision = gate.Revision(g.RunSpec(), g.Dataset.Digest)
	decided, err := g.Store.DecidedRuns(ctx, g.Gate.Namespace, g.Revision)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(decided, func(run *store.StoredRun) bool {
		return run.Result.Verdict == v1alpha1.VerdictFailed || g.Heeds(&run.Spec)
	}); i >= 0 {
		g.Stored = &gate.Result{Run: decided[i].Name, Status: decided[i].Result, UID: decided[i].UID}
	}
	if g.Sticking, err = g.sticking(ctx); err != nil {
		return err
	}
	if g.Calibration, err = g.calibration(ctx); err != nil {
		return err
	}
	run, err := g.run(ctx, gate.RunName(g.Gate.Name, g.Revision))
	if run != nil && cmp.Or(run.Status.Revision, gate.Revision(&run.Spec, g.Dataset.Digest)) != g.Revision {
		return waitFor(v1alpha1.ReasonCannotStartRun, "EvalRun %s has the name of this revision's run and tests something else; delete it", run.Name)
	}
	g.Run = run
	return err
}

func (g gathering) sticking(ctx context.Context) ([]gate.Failure, error) {
	stored, err := g.Store.CriticalFailures(ctx, g.Gate.Namespace, g.Candidate.Digest)
	var failures []gate.Failure
	for _, failure := range stored {
		failures = append(failures, gate.Failure(failure))
	}
	failures = append(failures, gate.FailuresOnRecord(g.History, g.Candidate.Digest)...)
	if err != nil || len(failures) == 0 {
		return nil, err
	}
	failed := gate.FailedContent(failures)
	key := v1alpha1.DigestOf(string(g.Dataset.Digest), fmt.Append(nil, failed))
	scenarios, known := g.failedScenarios.get(key)
	if !known {
		content, err := g.Datasets.contents.get(ctx, g.Dataset.Digest)
		if err != nil {
			return nil, err
		}
		scenarios = gate.ScenariosWith(failed, content)
		g.failedScenarios.put(key, scenarios)
	}
	return gate.Sticking(failures, scenarios), nil
}

func (g gathering) calibration(ctx context.Context) ([]calibration.Report, error) {
	judge := g.Gate.Spec.Run.Judge
	if judge == nil {
		return nil, nil
	}
	uses, known := g.uses.get(g.Revision)
	if !known {
		content, err := g.Datasets.contents.get(ctx, g.Dataset.Digest)
		if err != nil {
			return nil, err
		}
		uses = calibration.Uses(content, g.RunSpec())
		g.uses.put(g.Revision, uses)
	}
	return store.Calibration(ctx, g.Store.Archive(g.Gate.Namespace), judge, uses)
}

func (g gathering) production(context.Context) error {
	state := fmt.Sprint(g.Gate.UID, "/", g.Gate.Generation)
	var known bool
	if g.ProductionProblem, known = g.evaluators.get(state); !known {
		if err := production.Validate(g.Gate); err != nil {
			g.ProductionProblem = err.Error()
		}
		g.evaluators.put(state, g.ProductionProblem)
	}
	return nil
}
