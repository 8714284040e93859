package check

import (
	"fmt"
	"slices"

	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/wildcard"
)

// subject is the events of one kind whose names fit a pattern.
type subject struct {
	kind trace.Kind
	name string
}

var anyTool = subject{trace.Tool, "*"}

func (s subject) named(event *trace.Event) bool {
	return event.Kind == s.kind && wildcard.Match(s.name, event.Name)
}

// unseen is nil if events of all the subjects would show in the trace.
func unseen(t *trace.Trace, subjects ...subject) error {
	for _, s := range subjects {
		fits := func(tool string) bool { return wildcard.Match(s.name, tool) }
		switch sight := t.Sight; {
		case t.Events == nil:
			return trace.Uncaptured("events")
		case sight.Kinds != nil && !slices.Contains(sight.Kinds, s.kind):
			return fmt.Errorf("the source of this trace cannot see %s events; have the agent report them, or map them from its spans", s.kind)
		case s.kind == trace.Tool && sight.Tools != nil && !slices.ContainsFunc(sight.Tools, fits):
			return fmt.Errorf("the source of this trace cannot see calls of tool %s; mock it, or have the agent report its calls", s.name)
		}
	}
	return nil
}

// onEvents is a check that an event in the trace can break, and that holds only if none of its subjects could go unseen.
func onEvents(grade func([]trace.Event) trace.Score, subjects ...subject) check {
	return checkFunc(func(t *trace.Trace) trace.Score {
		score := grade(t.Events)
		if err := unseen(t, subjects...); err != nil && score.Outcome != trace.Fail {
			return unknown(err)
		}
		return score
	})
}

// onAllEvents is a check that an unseen event could mend as well as break.
func onAllEvents(grade func([]trace.Event) trace.Score, subjects ...subject) check {
	return checkFunc(func(t *trace.Trace) trace.Score {
		if err := unseen(t, subjects...); err != nil {
			return unknown(err)
		}
		return grade(t.Events)
	})
}
