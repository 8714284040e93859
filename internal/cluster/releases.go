package cluster

import (
	"context"
	"errors"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/gate"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/verdict"
)

// Keep stores what is new in a plan, before its status is written: a release record, which it completes, and a release.
func (g *Gates) Keep(ctx context.Context, facts *gate.Facts, plan *gate.Plan) error {
	object := facts.Gate
	if plan.NewRecord {
		record := &plan.Status.History[0]
		coverage, err := g.coverage(ctx, facts, plan.Result)
		if err != nil {
			return err
		}
		coverage.Describe(record, facts.Sticking)
		if err := g.Store.SaveRecord(ctx, object.Namespace, object.Name, record, gate.SameDecision); err != nil {
			return err
		}
		gate.Abridge(record)
	}
	if last, live := object.Status.Live, plan.Status.Live; live != nil && live.Run != "" && (last == nil || last.Run != live.Run) {
		return g.Store.MarkReleased(ctx, object.Namespace, object.Name, live.Run)
	}
	return nil
}

func (g *Gates) coverage(ctx context.Context, facts *gate.Facts, result *gate.Result) (coverage gate.Coverage, err error) {
	if coverage.Content, err = g.Datasets.contents.get(ctx, facts.Dataset.Digest); err != nil {
		return coverage, err
	}
	if coverage.Previous, err = g.previousContent(ctx, facts.Gate.Namespace, facts.Dataset); err != nil || result == nil {
		return coverage, err
	}
	// The EvalRun's status may have outlasted the store.
	if coverage.Valid, coverage.Failed, err = g.Store.ValidScenarios(ctx, result.UID); errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	if err == nil && len(coverage.Valid) == 0 && result.Status.Score != nil && result.Status.Score.N > 0 {
		coverage.Assume(facts.Gate.Spec.Run.Select, result.Status)
	}
	return coverage, err
}

func (g *Gates) previousContent(ctx context.Context, namespace string, id *v1alpha1.DatasetIdentity) (*dataset.Content, error) {
	versions, err := g.Store.Versions(ctx, namespace, id.Name)
	i := slices.IndexFunc(versions, func(frozen v1alpha1.FrozenVersion) bool { return frozen.Version == id.Version })
	if err != nil || i < 1 {
		return nil, err
	}
	return g.Datasets.contents.get(ctx, versions[i-1].Digest)
}

// ScheduledSpec is the spec of a run of what is live, or nil if that is not known.
func (g *Gates) ScheduledSpec(ctx context.Context, facts *gate.Facts, live *v1alpha1.Live) (*v1alpha1.EvalRunSpec, error) {
	object := facts.Gate
	var released *v1alpha1.EvalRunSpec
	if stored, err := g.Store.LatestRun(ctx, object.Namespace, live.Run); err == nil {
		released = &stored.Spec
	} else if !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	_, baseline, err := lastReleased(ctx, g.Store, object.Namespace, object.Name, "")
	return facts.ScheduledSpec(released, baseline != nil), err
}

// baselinesOf finds what a run is compared with. A gate's own run can do without a last release.
func baselinesOf(ctx context.Context, records *store.Store, run *v1alpha1.EvalRun) (baselines []engine.NamedBaseline, err error) {
	named := run.Spec.Baseline
	if named == nil {
		return nil, nil
	}
	if named.Gate != "" {
		found := engine.NamedBaseline{Optional: run.Spec.Target.Candidate != nil}
		if found.Name, found.Baseline, err = lastReleased(ctx, records, run.Namespace, string(named.Gate), run.Name); err != nil {
			return nil, err
		}
		if found.Baseline == nil && !found.Optional {
			found.Name = "gate/" + string(named.Gate)
		}
		baselines = append(baselines, found)
	}
	if named.Run != "" {
		found := engine.NamedBaseline{Name: string(named.Run)}
		if found.Baseline, err = records.Baseline(ctx, run.Namespace, found.Name); err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		baselines = append(baselines, found)
	}
	return baselines, nil
}

// lastReleased finds the last complete run that a gate released, other than the one named. The baseline is nil if there is none.
func lastReleased(ctx context.Context, records *store.Store, namespace, gate, except string) (string, *verdict.Baseline, error) {
	runs, err := records.ReleasedRuns(ctx, namespace, gate)
	for _, run := range slices.DeleteFunc(runs, func(run string) bool { return run == except }) {
		if baseline, err := records.Baseline(ctx, namespace, run); !errors.Is(err, store.ErrNotFound) {
			return run, baseline, err
		}
	}
	return "", nil, err
}
