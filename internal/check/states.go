package check

import (
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/wildcard"
)

// states is the exact sequence of state events.
type states []string

func (c states) grade(events []trace.Event) trace.Score {
	next := 0
	for i := range events {
		switch {
		case events[i].Kind != trace.State:
		case next == len(c):
			return at(i, broken("%s came after the last of the %d expected states", label(events, i), len(c)))
		case !wildcard.Match(c[next], events[i].Name):
			return at(i, broken("expected state %s next, but got %s", c[next], label(events, i)))
		default:
			next++
		}
	}
	if next < len(c) {
		return broken("state %s was never reached: the agent stopped after %d of %d", c[next], next, len(c))
	}
	return held("in sequence")
}
