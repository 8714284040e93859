package check

import (
	"slices"

	"github.com/evalatch/evalatch/internal/trace"
)

// placedLate moves the calls that only a mock saw from as early as they can have been made to as late: up to the mock's next call, or the turn's end.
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
