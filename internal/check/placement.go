package check

import (
	"slices"

	"github.com/evalatch/evalatch/internal/trace"
)

// otherOrder is one in which a trace's events may have happened just as well.
type otherOrder struct {
	trace *trace.Trace
	doubt string
}

func otherOrders(t *trace.Trace) (others []otherOrder) {
	var unplaced, reportedLate bool
	for i := range t.Events {
		unplaced, reportedLate = unplaced || t.Events[i].Unplaced, reportedLate || t.Events[i].ReportedLate
	}
	if unplaced {
		others = append(others, otherOrder{placedLate(t), "it depends on when the agent made a call that only the mock saw; have the agent report its calls"})
	}
	if reportedLate {
		others = append(others, otherOrder{placedEarly(t), "it depends on when the agent made a long-running call, which ADK reports last; mock the tools, or read the agent's spans"})
	}
	return others
}

// placedEarly moves the calls that were reported late back to the start of their turn, as far as no witness says otherwise.
func placedEarly(t *trace.Trace) *trace.Trace {
	early := *t
	early.Events = slices.Clone(t.Events)
	for i := range early.Events {
		for j := i; j > 0 && mayPrecede(&early.Events[j], &early.Events[j-1]); j-- {
			early.Events[j].StartMicros, early.Events[j].EndMicros = 0, 0
			early.Events[j], early.Events[j-1] = early.Events[j-1], early.Events[j]
		}
	}
	return &early
}

func mayPrecede(call, before *trace.Event) bool {
	witnessed := before.SeenBy == trace.SeenByScript || (before.SeenBy != "" && call.SeenBy != "")
	return call.ReportedLate && !before.ReportedLate && !witnessed && before.TurnIndex == call.TurnIndex
}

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
