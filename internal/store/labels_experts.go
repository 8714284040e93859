package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/verdict"
)

// expertFailures are the critical trials of gates that these labels fail. They stick at once: waiting for a retry
// to settle them would leave time for an edit that gives the candidate new traces.
func (s *Store) expertFailures(ctx context.Context, labels []label.Label, attempts map[string][]*attemptRow) (changes []*engine.Change, err error) {
	var awaiting []*attemptRow
	byTrace := label.ByTrace(labels)
	for id, given := range byTrace {
		for _, row := range attempts[id] {
			if row.Cause == string(target.AwaitingExpert) && slices.ContainsFunc(given, func(l label.Label) bool { return l.Expert }) {
				awaiting = append(awaiting, row)
			}
		}
	}
	if err := s.setScenarios(ctx, awaiting...); err != nil {
		return nil, err
	}
	for _, row := range awaiting {
		for _, r := range row.Rubrics() {
			given := label.Settling(byTrace[row.Trace], &r)
			if !r.Expert || given == nil || given.On(r.Name) != trace.Fail {
				continue
			}
			run, err := s.Run(ctx, row.runUID)
			if err != nil {
				return nil, err
			}
			entry := dataset.Entry{Body: row.Scenario}
			if scenario := entry.Scenario(); run.Revision != "" && verdict.Critical(cmp.Or(scenario.Risk, v1alpha1.RiskMedium), scenario.Tier, run.Spec.Policy) {
				changes = append(changes, &engine.Change{Run: &run.Run, CriticalFailures: []engine.CriticalFailure{{
					Content: entry.ContentDigest(), Scenario: row.ScenarioID, Run: run.Name,
					Message: v1alpha1.Printable(v1alpha1.Truncate("rubric "+r.Name+": "+given.Reason(), 1000)),
				}}})
			}
		}
	}
	return changes, nil
}
