package check

import (
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

// Only is the suite of one check on the whole trial, or of none if no check has that name.
func (s *Suite) Only(name string) *Suite {
	if i := slices.IndexFunc(s.checks, func(c namedCheck) bool { return c.name == name }); i >= 0 {
		return &Suite{checks: s.checks[i : i+1]}
	}
	return &Suite{}
}

// TurnOf is the part of a whole thread that a turn's checks see.
func TurnOf(whole *trace.Trace, turn int) (*trace.Trace, error) { return turnOf(whole, turn) }

// Matcher says whether an event is known to fit a match of a scenario that compiles.
func (c *Compiler) Matcher(match v1alpha1.Match, defaultOutcome v1alpha1.CallOutcome) func(*trace.Event) bool {
	m := (&builder{Compiler: c}).matcher("", match, defaultOutcome)
	return func(event *trace.Event) bool {
		fits, _ := m.test(event)
		return fits
	}
}
