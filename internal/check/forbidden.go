package check

import (
	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

func (b *builder) forbidden(place string, spec v1alpha1.Match) check {
	match := b.matcher(place, spec, v1alpha1.CallAny)
	return conduct{onEvents(func(events []trace.Event) trace.Score {
		var unjudged doubt
		for i := range events {
			fits, err := match.test(&events[i])
			if fits {
				return at(i, broken("%s happened, but %s is forbidden", label(events, i), match))
			}
			unjudged.note(events, i, err)
		}
		return unjudged.or(held("did not happen"))
	}, match.subject)}
}
