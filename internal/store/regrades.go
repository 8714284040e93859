package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/trace"
)

// ErrCannotRegrade marks a regrade that no wait will mend.
var ErrCannotRegrade = errors.New("cannot regrade")

// FixRegrade ties a regrade to the run that it names. It returns ErrNotFound until that run has its verdict.
func (s *Store) FixRegrade(ctx context.Context, run *engine.Run) error {
	named := run.Spec.Target.Regrade
	if named == nil {
		return nil
	}
	if named.Gate != "" {
		run.RegradeOf = "gate/" + string(named.Gate)
		return nil
	}
	if string(named.Run) == run.Name {
		return fmt.Errorf("%w %s under its own name; give the regrade another", ErrCannotRegrade, named.Run)
	}
	source, err := s.LatestRun(ctx, run.Namespace, string(named.Run))
	switch {
	case errors.Is(err, ErrNotFound), err == nil && source.Result == nil:
		return fmt.Errorf("a finished run named %s is %w", named.Run, ErrNotFound)
	case err != nil:
		return err
	case source.Spec.Trials < run.Spec.Trials:
		return fmt.Errorf("%w %d trials of each scenario, since %s made %d; set trials to that", ErrCannotRegrade, run.Spec.Trials, named.Run, source.Spec.Trials)
	}
	run.RegradeOf = source.UID
	return nil
}

// Recordings is nil unless the run is a regrade. It has none once the other run's retention is over.
func (s *Store) Recordings(ctx context.Context, run *engine.Run) (*engine.Recordings, error) {
	if run.RegradeOf == "" {
		return nil, nil
	}
	recordings := &engine.Recordings{Content: &dataset.Content{}, Of: func(ctx context.Context, scenario string) (map[int32]*engine.Attempt, error) {
		return s.decidingAttempts(ctx, run.RegradeOf, scenario)
	}}
	if run.Spec.Target.Regrade.Gate != "" {
		recordings.Of = s.productionRecordings(run.Namespace)
		return recordings, nil
	}
	source, err := s.Run(ctx, run.RegradeOf)
	if err == nil {
		recordings.Content, err = s.Content(ctx, source.Dataset.Digest)
	} else if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return recordings, err
}

func (s *Store) decidingAttempts(ctx context.Context, runUID, scenario string) (map[int32]*engine.Attempt, error) {
	rank := []trace.Outcome{trace.TestError, trace.Pass, trace.Fail}
	deciding, traces := map[int32]*engine.Attempt{}, map[string][]byte{}
	var record engine.Record
	var scores, packed []byte
	err := s.eachRow(ctx, `SELECT `+attemptColumns+`, CASE WHEN partial THEN scores END, trace FROM attempts
		WHERE run_uid = $1 AND scenario = $2 AND outcome <> 'NotRun' ORDER BY started_at, trial, trace_id, outcome`,
		[]any{runUID, scenario}, append(attemptFields(&record), &scores, &packed), func() error {
			record.Scores = scores
			if len(packed) > 0 {
				traces[record.TraceID] = packed
			}
			if best := deciding[record.Trial]; best == nil || slices.Index(rank, record.Outcome) >= slices.Index(rank, best.Outcome) {
				deciding[record.Trial] = new(record.Attempt)
			}
			return nil
		})
	// The record of an expert's label leaves the trace with the one that waited for it.
	for _, attempt := range deciding {
		attempt.Trace = traces[attempt.TraceID]
	}
	return deciding, err
}
