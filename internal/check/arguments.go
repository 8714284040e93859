package check

import (
	"cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

func (b *builder) arguments(place string, spec v1alpha1.Arguments) check {
	match, schema := b.toolMatcher(place, spec.Match), b.schema(place+".schema", spec.Schema)
	return conduct{onEvents(func(events []trace.Event) trace.Score {
		var unjudged doubt
		for i := range events {
			fits, matchErr := match.test(&events[i])
			if !fits && matchErr == nil {
				continue
			}
			args, argsErr := events[i].Arguments()
			if argsErr == nil {
				var violation string
				if violation, argsErr = schema.judge("args", args, events[i].Redacted); violation == "" && argsErr == nil {
					continue
				}
				if fits && violation != "" {
					return at(i, broken("%s: %s", label(events, i), violation))
				}
			}
			unjudged.note(events, i, cmp.Or(argsErr, matchErr))
		}
		return unjudged.or(held("every call fits the schema"))
	}, match.subject)}
}
