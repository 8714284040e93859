package store

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/trace"
)

// keepSimulatedFailures stores what simulated users found among the production traces, once the run has its verdict.
// It comes before that commit and in small ones of its own: a crash then repeats it, and other runs do not wait for it.
func (s *Store) keepSimulatedFailures(ctx context.Context, change *engine.Change) error {
	run := change.Run
	if change.Result == nil || change.Result.Exploration == nil || run.RegradeOf != "" {
		return nil
	}
	_, failed, err := s.ValidScenarios(ctx, run.UID)
	if err != nil {
		return err
	}
	last := map[string][]StoredAttempt{}
	for _, record := range change.Records {
		if record.Outcome != trace.Fail {
			continue
		}
		attempt := StoredAttempt{Record: record}
		if attempt.Native, err = decompress(record.Trace); err == nil && json.Unmarshal(record.Scores, &attempt.Scores) == nil {
			last[record.Scenario], failed[record.Scenario] = append(last[record.Scenario], attempt), true
		}
	}
	if len(failed) == 0 {
		return nil
	}
	content, err := s.Content(ctx, run.Dataset.Digest)
	if err != nil {
		return err
	}
	var pending *redact.Rules
	if run.Spec.Redact.KeepsRaw() {
		if pending, err = redact.New(run.Spec.Redact); err != nil {
			return err
		}
	}
	var traces []*production.Trace
	for i := range content.Scenarios {
		entry := &content.Scenarios[i]
		if !entry.Explores || !failed[entry.ID] {
			continue
		}
		stored, err := s.Attempts(ctx, run.UID, entry.ID)
		if err != nil {
			return err
		}
		if traces = append(traces, simulatedFailures(entry, slices.Concat(stored, last[entry.ID]), pending)...); len(traces) >= tracesPerCommit {
			if _, err := s.AddTraces(ctx, run.Namespace, traces); err != nil {
				return err
			}
			traces = nil
		}
	}
	_, err = s.AddTraces(ctx, run.Namespace, traces)
	return err
}

// simulatedFailures leaves out an attempt with no trace to read, as when the agent crashed.
func simulatedFailures(entry *dataset.Entry, attempts []StoredAttempt, pending *redact.Rules) (traces []*production.Trace) {
	for i := range attempts {
		attempt, record := &attempts[i], &attempts[i].Record
		if record.Outcome != trace.Fail || len(attempt.Native) == 0 {
			continue
		}
		simulated := production.Simulated{
			TraceID: record.TraceID, StartedMicros: record.StartedMicros, DurationMicros: record.DurationMicros,
			Scenario: entry.Body, Native: attempt.Native, Scores: attempt.Scores, Pending: pending,
		}
		if t, err := simulated.Trace(); err == nil {
			traces = append(traces, t)
		}
	}
	return traces
}
