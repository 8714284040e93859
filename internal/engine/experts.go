package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/rubric"
	"github.com/evalatch/evalatch/internal/trace"
)

func awaitsExpert(unmade []trace.Score) bool {
	return len(unmade) > 0 && !slices.ContainsFunc(unmade, func(score trace.Score) bool { return score.Source != trace.Human })
}

// settleInherited applies the labels that were given since an earlier run of the revision ended.
func (s *runState) settleInherited(change *Change) {
	for _, index := range slices.Sorted(maps.Keys(s.ledger.awaiting)) {
		s.settle(s.ledger.awaiting[index], change)
	}
	s.confirm()
}

// settle records the outcome of an attempt that awaits an expert, if the labels give it one.
func (s *runState) settle(record Record, change *Change) {
	if s.labels[record.TraceID] == nil {
		return
	}
	place, _ := s.ledger.locate(record.Index)
	scenario := s.ledger.scenarios[place].Scenario()
	var scores []trace.Score
	for _, r := range rubric.Of(&scenario.Expect) {
		score := trace.Score{Check: r.Check, Rubric: r.Name, Source: trace.Human, Outcome: trace.TestError}
		if given := label.Settling(s.labels[record.TraceID], &r); given != nil {
			if score.Outcome, score.Reason, score.User = given.On(r.Name), given.Reason(), given.User; score.Outcome == trace.Fail {
				score.Cause = cmp.Or(given.Cause, score.CauseIn(scenario))
			}
		}
		if r.Expert {
			scores = append(scores, score)
		}
	}
	outcome, deciding := trace.Conclude(scores)
	if outcome == trace.TestError {
		return
	}
	// The trace and the other scores stay with the first record.
	record.Outcome, record.Cause, record.Message, record.Final, record.Trace = outcome, "", describe(deciding), false, nil
	record.Scores, _ = json.Marshal(scores) // they were read from JSON
	s.record(record, change)
}
