package check

import (
	"fmt"

	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/trace"
)

// exchangesOf is empty unless the trace is of a whole thread.
func exchangesOf(t *trace.Trace) []trace.Exchange {
	if t.Reply == nil {
		return nil
	}
	return t.Reply.Turns
}

// Replay grades a whole trace that was stored or written down: each turn's checks on its part, and then the trial's.
// The scores are in the order of Names.
func (s *Suite) Replay(whole *trace.Trace) (scores []trace.Score) {
	for i, checks := range s.turns {
		turn, err := turnOf(whole, i)
		if err == nil {
			scores = append(scores, s.Turn(i).Grade(turn)...)
			continue
		}
		for _, c := range checks {
			scores = append(scores, namedCheck{c.name, checkFunc(func(*trace.Trace) trace.Score { return unknown(err) })}.score(whole))
		}
	}
	return append(scores, s.Grade(whole)...)
}

func turnOf(whole *trace.Trace, turn int) (*trace.Trace, error) {
	exchanges := exchangesOf(whole)
	if turn >= len(exchanges) {
		return nil, fmt.Errorf("the trace has no turns[%d]", turn)
	}
	part := trace.Reply{Output: exchanges[turn].Output, State: exchanges[turn].State, Sight: whole.Sight}
	if whole.Reply.Events != nil {
		part.Events = []trace.ReplyEvent{}
	}
	for _, event := range whole.Reply.Events {
		if int(event.TurnIndex) == turn {
			part.Events = append(part.Events, event)
		}
	}
	t, err := part.Trace()
	if err == nil && whole.Redacted {
		redact.Mark(t)
	}
	if err == nil && whole.Duration != 0 {
		t.Duration = -1
	}
	return t, err
}
