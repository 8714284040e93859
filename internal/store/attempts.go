package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/trace"
)

const attemptColumns = `scenario, trial, trace_id, outcome, final, cause, message, worker, pod, pod_crashes, started_at, duration, cost_usd, partial`

// attemptFields is where a row of attemptColumns is scanned to.
func attemptFields(r *engine.Record) []any {
	return []any{
		&r.Scenario, &r.Trial, &r.TraceID, &r.Outcome, &r.Final, &r.Cause, &r.Message, &r.Worker, &r.Pod, &r.Crashes,
		&r.StartedMicros, &r.DurationMicros, &r.CostUSD, &r.Partial,
	}
}

// StoredAttempt is an attempt with its evidence unpacked. One that gave no trace has none.
type StoredAttempt struct {
	// Record leaves out the packed evidence and the index, which only a coordinator knows.
	Record engine.Record
	Scores []trace.Score
	// Native is the trace as a native reply.
	Native []byte
}

// Attempts returns every attempt at a scenario in a run, by trial and then by time.
func (s *Store) Attempts(ctx context.Context, runUID, scenario string) (attempts []StoredAttempt, err error) {
	var record engine.Record
	var scores, packed []byte
	err = s.eachRow(ctx, `SELECT `+attemptColumns+`, scores, trace FROM attempts WHERE run_uid = $1 AND scenario = $2 ORDER BY trial, started_at, trace_id, outcome`,
		[]any{runUID, scenario}, append(attemptFields(&record), &scores, &packed), func() error {
			attempt := StoredAttempt{Record: record}
			var scoresErr, traceErr error
			if len(scores) > 0 {
				scoresErr = json.Unmarshal(scores, &attempt.Scores)
			}
			if len(packed) > 0 {
				attempt.Native, traceErr = decompress(packed)
			}
			if err := errors.Join(scoresErr, traceErr); err != nil {
				return fmt.Errorf("stored trace %s is damaged: %w", record.TraceID, err)
			}
			attempts = append(attempts, attempt)
			return nil
		})
	return attempts, err
}

// ValidScenarios returns the ids of the scenarios with a planned trial that passed or failed, and of those
// with one that failed. Both are empty once the run's trials have been swept.
func (s *Store) ValidScenarios(ctx context.Context, runUID string) (valid, failed map[string]bool, err error) {
	run, err := s.Run(ctx, runUID)
	if err != nil {
		return nil, nil, err
	}
	valid, failed = map[string]bool{}, map[string]bool{}
	var scenario string
	var outcome trace.Outcome
	err = s.eachRow(ctx, `SELECT DISTINCT scenario, outcome FROM attempts WHERE run_uid = $1 AND trial < $2 AND outcome IN ('Pass', 'Fail')`,
		[]any{runUID, run.Spec.Trials}, []any{&scenario, &outcome}, func() error {
			valid[scenario] = true
			if outcome == trace.Fail {
				failed[scenario] = true
			}
			return nil
		})
	return valid, failed, err
}
