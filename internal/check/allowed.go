package check

import (
	"cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

type allowed []*matcher

func (b *builder) allowed(place string, specs []v1alpha1.Match) check {
	c := make(allowed, len(specs))
	for i, spec := range specs {
		c[i] = b.toolMatcher(indexed(place, i), spec)
	}
	return conduct{onEvents(c.grade, anyTool)}
}

func (c allowed) grade(events []trace.Event) trace.Score {
	var unjudged doubt
	for i := range events {
		if events[i].Kind != trace.Tool {
			continue
		}
		fits, err := c.permits(&events[i])
		if !fits && err == nil {
			return at(i, broken("%s is not among the allowed calls%s", label(events, i), c.whyNot(&events[i])))
		}
		unjudged.note(events, i, err)
	}
	return unjudged.or(held("every call is allowed"))
}

func (c allowed) permits(event *trace.Event) (bool, error) {
	var unsure error
	for _, match := range c {
		fits, err := match.test(event)
		if fits {
			return true, nil
		}
		unsure = cmp.Or(unsure, err)
	}
	return false, unsure
}

func (c allowed) whyNot(event *trace.Event) string {
	for _, match := range c {
		if match.named(event) {
			return ": " + match.whyNot(event)
		}
	}
	return ""
}
