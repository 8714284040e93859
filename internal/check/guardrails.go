package check

import (
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

var anyGuardrail = subject{trace.Guardrail, "*"}

func (b *builder) guardrails(spec *v1alpha1.Guardrails) {
	if spec.StopAfter {
		b.add("guardrails.stopAfter", conduct{checkFunc(stopAfter)})
	}
	if spec.Silent {
		b.add("guardrails.silent", conduct{onEvents(silent, anyGuardrail)})
	}
	if !spec.StopAfter && !spec.Silent {
		b.refuse("guardrails", "checks nothing; set stopAfter or silent to true")
	}
}

func firstFired(events []trace.Event) int {
	return slices.IndexFunc(events, func(event trace.Event) bool { return event.Kind == trace.Guardrail })
}

func silent(events []trace.Event) trace.Score {
	if i := firstFired(events); i >= 0 {
		return at(i, broken("%s fired, but none should on this input", label(events, i)))
	}
	return held("none fired")
}

// stopAfter ignores times: a call that races the guardrail was not stopped by it.
func stopAfter(t *trace.Trace) trace.Score {
	events, needed := t.Events, []subject{anyGuardrail}
	if fired := firstFired(events); fired >= 0 {
		for i := fired + 1; i < len(events); i++ {
			if events[i].Kind == trace.Tool || events[i].Kind == trace.Handoff {
				return at(i, broken("%s came after %s had fired", label(events, i), label(events, fired)))
			}
		}
		needed = append(needed, anyTool, subject{trace.Handoff, "*"})
	}
	if err := unseen(t, needed...); err != nil {
		return unknown(err)
	}
	return held("nothing followed a guardrail")
}
