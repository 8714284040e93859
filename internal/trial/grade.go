package trial

import (
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/trace"
)

// lasting finds the failures in the beginning of a trace that nothing later could have put right.
func (s *Scenario) lasting(suite *check.Suite, beginning *trace.Trace) []trace.Score {
	return slices.DeleteFunc(suite.Grade(beginning), func(score trace.Score) bool { return !s.lasts(suite, &score, beginning) })
}

func (s *Scenario) lasts(suite *check.Suite, score *trace.Score, beginning *trace.Trace) bool {
	switch name := score.Check; {
	case score.Outcome != trace.Fail:
		return false
	case strings.Contains(name, "output.excludes["):
		// The trial's own output is that of its last turn.
		return ofTurn(name) || (s.Simulate == nil && len(beginning.Reply.Turns) >= len(s.Turns))
	case strings.HasSuffix(name, "firstCall"):
		return score.Event != nil
	default:
		return suite.Lasts(name) || strings.HasSuffix(name, "limits.tokens") || strings.HasSuffix(name, "limits.costUSD")
	}
}

func ofTurn(check string) bool { return strings.HasPrefix(check, "turns[") }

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
