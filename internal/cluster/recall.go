package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/gate"
	"github.com/evalatch/evalatch/internal/store"
)

// Recall holds the store to the statuses. They are written after it, so whatever they cite and it lacks was lost: its volume
// was, or an old backup took its place. Recall puts back the decisions and critical failures that they remember,
// and returns the objects that are newly found to have lost something. It must end before any reconciler starts.
// The cache must have started from the latest state, as that of CacheOptions does.
func Recall(ctx context.Context, cached client.Reader, records *store.Store) ([]client.Object, error) {
	gates, datasets, runs := &v1alpha1.ReleaseGateList{}, &v1alpha1.EvalDatasetList{}, &v1alpha1.EvalRunList{}
	var listing errgroup.Group
	for _, list := range []client.ObjectList{gates, datasets, runs} {
		listing.Go(func() error { return cached.List(ctx, list, client.UnsafeDisableDeepCopy) })
	}
	if err := listing.Wait(); err != nil {
		return nil, err
	}
	r := &recall{records: records}
	var err error
	for i := 0; err == nil && i < len(datasets.Items); i++ {
		err = r.dataset(ctx, &datasets.Items[i])
	}
	// Runs come before gates, since they know more of a failure.
	for i := 0; err == nil && i < len(runs.Items); i++ {
		err = r.run(ctx, &runs.Items[i])
	}
	for i := 0; err == nil && i < len(gates.Items); i++ {
		err = r.gate(ctx, &gates.Items[i])
	}
	return r.bereft, err
}

type recall struct {
	records *store.Store
	bereft  []client.Object
}

func (r *recall) note(ctx context.Context, object client.Object, missing ...string) error {
	if len(missing) == 0 {
		return nil
	}
	for i := range missing {
		missing[i] = fmt.Sprint(object.GetUID(), "/", missing[i])
	}
	news, err := r.records.NoteLosses(ctx, missing)
	if news {
		r.bereft = append(r.bereft, object)
	}
	return err
}

func (r *recall) dataset(ctx context.Context, object *v1alpha1.EvalDataset) error {
	var missing []string
	for _, listed := range object.Status.Versions {
		_, err := r.records.Version(ctx, object.Namespace, v1alpha1.DatasetReference{Name: v1alpha1.ObjectName(object.Name), Version: listed.Version})
		if errors.Is(err, store.ErrNotFound) {
			missing = append(missing, string(listed.Version))
		} else if err != nil {
			return err
		}
	}
	return r.note(ctx, object, missing...)
}

func (r *recall) run(ctx context.Context, object *v1alpha1.EvalRun) error {
	if object.Status.StartTime == nil {
		return nil
	}
	stored, err := r.records.HasRun(ctx, string(object.UID))
	if err == nil && !stored {
		err = r.note(ctx, object, "trials")
	}
	candidate := object.Spec.Target.Candidate
	if err != nil || candidate == nil {
		return err
	}
	// A backup may have the run from before it failed.
	var failures []engine.CriticalFailure
	for _, failure := range object.Status.Failures {
		if failure.Content != "" {
			failures = append(failures, engine.CriticalFailure{Content: failure.Content, Scenario: failure.Scenario, Run: object.Name, Message: failure.Message})
		}
	}
	return r.records.KeepCriticalFailures(ctx, object.Namespace, candidate.Digest, failures)
}

func (r *recall) gate(ctx context.Context, object *v1alpha1.ReleaseGate) error {
	stored, err := r.records.ReleaseRecords(ctx, object.Namespace, object.Name)
	if err != nil {
		return err
	}
	var missing []string
	var lost []v1alpha1.ReleaseRecord
	for _, record := range slices.Backward(object.Status.History) {
		if !slices.ContainsFunc(stored, func(kept v1alpha1.ReleaseRecord) bool { return gate.SameDecision(&kept, &record) }) {
			missing, lost = append(missing, fmt.Sprint(record.Revision, "/", record.Verdict)), append(lost, record)
		}
	}
	err = r.note(ctx, object, missing...)
	for i := 0; err == nil && i < len(lost); i++ {
		var failures []engine.CriticalFailure
		for _, failure := range gate.FailuresOnRecord(lost[i:i+1], lost[i].Candidate) {
			failures = append(failures, engine.CriticalFailure(failure))
		}
		if err = r.records.KeepCriticalFailures(ctx, object.Namespace, lost[i].Candidate, failures); err == nil {
			err = r.records.SaveRecord(ctx, object.Namespace, object.Name, &lost[i], gate.SameDecision)
		}
	}
	return err
}
