package trial

import (
	"slices"

	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/trace"
)

// grade makes every check. One whose answer depends on where a call that the agent kept quiet about is put cannot be made.
func grade(suite *check.Suite, t *trace.Trace) []trace.Score {
	scores := suite.Grade(t)
	if !slices.ContainsFunc(t.Events, func(event trace.Event) bool { return event.Unplaced }) {
		return scores
	}
	otherwise := suite.Grade(placedLate(t))
	for i := range scores {
		if score := &scores[i]; score.Outcome != otherwise[i].Outcome {
			score.Outcome, score.Reason = trace.TestError, "it depends on when the agent made a call that only the mock saw; have the agent report its calls"
		}
	}
	return scores
}

// placedLate moves those calls from as early as they can have been made to as late: up to the mock's next call, or the turn's end.
func placedLate(t *trace.Trace) *trace.Trace {
	late := *t
	late.Events = slices.Clone(t.Events)
	for i := len(late.Events) - 2; i >= 0; i-- {
		events := late.Events[i:]
		for ; len(events) > 1 && events[0].Unplaced && events[1].SeenBy == "" && events[1].TurnIndex == events[0].TurnIndex; events = events[1:] {
			events[0], events[1] = events[1], events[0]
		}
	}
	return &late
}

// lasting finds the failures in the beginning of a trace that nothing later could have put right.
func lasting(suite *check.Suite, beginning *trace.Trace) []trace.Score {
	return slices.DeleteFunc(grade(suite, beginning), func(score trace.Score) bool {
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
