package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/internal/label"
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
	var scores []trace.Score
	for _, score := range record.scores() {
		if score.Source != trace.Human {
			continue
		}
		if given := label.Deciding(s.labels[record.TraceID], score.Rubric); given != nil && given.Expert && given.Criteria[score.Rubric] != "" {
			score.Outcome, score.Cause, score.User = given.Criteria[score.Rubric], given.Cause, given.User
			score.Reason = fmt.Sprintf("labelled by %q: %s", given.User, cmp.Or(given.Comment, "no comment"))
		}
		scores = append(scores, score)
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
