package check

import (
	"math"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

type required struct {
	match       *matcher
	least, most int32
}

func (b *builder) required(place string, spec v1alpha1.Required) check {
	c := required{match: b.matcher(place, spec.Match, v1alpha1.CallOK), least: 1, most: math.MaxInt32}
	if spec.Min != nil {
		c.least = *spec.Min
	}
	if spec.Max != nil {
		c.most = *spec.Max
	}
	switch {
	case c.least < 0:
		b.refuse(place+".min", "must be 0 or more")
	case c.most < c.least:
		b.refuse(place+".max", "%d is under min, which is %d; set min, or use forbidden for a call that must not happen", c.most, c.least)
	case c.least == 0 && spec.Max == nil:
		b.refuse(place+".min", "0 always holds; raise it or add max")
	}
	return c
}

func (c required) grade(t *trace.Trace) trace.Score {
	events, blind := t.Events, unseen(t, c.match.subject)
	var found, unsure int32
	var unjudged doubt
	last := -1
	for i := range events {
		fits, err := c.match.test(&events[i])
		if err != nil {
			unsure++
			unjudged.note(events, i, err)
		} else if fits {
			found, last = found+1, i
		}
		if found > c.most {
			return at(i, broken("expected %s at most %d times, and %s is one more", c.match, c.most, label(events, i)))
		}
	}
	switch {
	case blind != nil && (found < c.least || c.most < math.MaxInt32):
		return unknown(blind)
	case found+unsure < c.least:
		return c.missing(events, found)
	case found < c.least || found+unsure > c.most:
		return unjudged.or(trace.Score{})
	case last < 0:
		return held("did not happen, as allowed")
	default:
		return at(last, held("happened"))
	}
}

func (c required) missing(events []trace.Event, found int32) trace.Score {
	event, explanation := c.match.nearMiss(events)
	score := broken("expected %s, which never happened%s", c.match, explanation)
	if c.least > 1 {
		score = broken("expected %s at least %d times, found %d%s", c.match, c.least, found, explanation)
	}
	if event >= 0 {
		return at(event, score)
	}
	return score
}
