package trial

import (
	"slices"

	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/trace"
)

// lasting finds the failures in the beginning of a trace that nothing later could have put right.
func lasting(suite *check.Suite, beginning *trace.Trace) []trace.Score {
	return slices.DeleteFunc(suite.Grade(beginning), func(score trace.Score) bool {
		return score.Outcome != trace.Fail || !suite.Lasts(score.Check)
	})
}

// glimpse finds the failures among events that are not the trace, and returns those that show them.
func glimpse(suite *check.Suite, glimpses [][]trace.ReplyEvent) ([]trace.Score, *trace.Trace) {
	for _, events := range glimpses {
		if partial, err := (&trace.Reply{Events: events}).Trace(); err == nil {
			if scores := suite.Violations(partial); len(scores) > 0 {
				return scores, partial
			}
		}
	}
	return nil, nil
}

func broken(scores []trace.Score) bool {
	return slices.ContainsFunc(scores, func(score trace.Score) bool { return score.Outcome == trace.Fail })
}
