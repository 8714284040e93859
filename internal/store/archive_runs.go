package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// ShortUID is how many characters of a run's UID are enough to name it.
const ShortUID = 8

// RunRecord is what users see of a stored run.
type RunRecord struct {
	Name      string                   `json:"name"`
	UID       string                   `json:"uid"`
	StartTime time.Time                `json:"startTime"`
	Spec      v1alpha1.EvalRunSpec     `json:"spec"`
	Dataset   v1alpha1.DatasetIdentity `json:"dataset"`
	Harness   v1alpha1.Harness         `json:"harness"`
	// Result is nil until the run has a verdict.
	Result *v1alpha1.EvalRunStatus `json:"result,omitzero"`
}

// RunFilter selects among runs. An empty field selects all.
type RunFilter struct {
	Name    string
	Dataset v1alpha1.ObjectName
	Paging
}

// RecordOf leaves out what only the engine needs.
func RecordOf(run *StoredRun) RunRecord {
	return RunRecord{run.Name, run.UID, run.StartTime.UTC(), run.Spec, run.Dataset, run.Harness, run.Result}
}

func (a archive) Run(ctx context.Context, name string) (*RunRecord, error) {
	run, err := a.store.LatestRun(ctx, a.namespace, name)
	if errors.Is(err, ErrNotFound) && len(name) >= ShortUID {
		run, err = a.store.firstRun(ctx, `namespace = $1 AND substr(uid, 1, $2) = $3 ORDER BY started_at DESC`, a.namespace, len(name), name)
	}
	if err != nil {
		return nil, fmt.Errorf("run %.253q: %w", name, err)
	}
	return new(RecordOf(run)), nil
}

func (a archive) Runs(ctx context.Context, filter RunFilter) (Page[RunRecord], error) {
	at := struct {
		Started int64
		UID     string
	}{Started: math.MaxInt64}
	page, err := startPage[RunRecord](filter.Paging, &at)
	if err != nil {
		return Page[RunRecord]{}, err
	}
	var row runRow
	return page.finish(a.store.eachRow(ctx, `SELECT `+runColumns+`, NULL FROM runs
		WHERE namespace = $1 AND $2 IN ('', name) AND $3 IN ('', dataset_name) AND (started_at, uid) < ($4, $5) ORDER BY started_at DESC, uid DESC LIMIT $6`,
		[]any{a.namespace, filter.Name, filter.Dataset, at.Started, at.UID, page.limit}, row.fields(), func() error {
			run, err := row.decode()
			if err != nil {
				return err
			}
			at.Started, at.UID = row.started, run.UID
			return page.add(RecordOf(run), len(row.spec)+len(row.result))
		}))
}
