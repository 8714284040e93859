package check

import (
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

func (b *builder) firstCall(place string, spec v1alpha1.Match) check {
	match := b.toolMatcher(place, spec)
	// Any of the scenario's tools could have come first.
	subjects := []subject{match.subject}
	for _, tool := range b.scenario.Tools {
		subjects = append(subjects, subject{trace.Tool, tool.Name})
	}
	return onAllEvents(func(events []trace.Event) trace.Score {
		i := slices.IndexFunc(events, func(event trace.Event) bool { return event.Kind == trace.Tool })
		if i < 0 {
			return broken("expected %s first, but no tool was called", match)
		}
		fits, err := match.test(&events[i])
		if !fits && err == nil {
			if match.named(&events[i]) {
				return at(i, broken("expected %s first, but in %s %s", match, label(events, i), match.whyNot(&events[i])))
			}
			return at(i, broken("expected %s first, but the first call is %s", match, label(events, i)))
		}
		var unjudged doubt
		unjudged.note(events, i, err)
		return unjudged.or(at(i, held("came first")))
	}, subjects...)
}
