package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/trace"
)

type order struct {
	first, then *matcher
	same        []string
	once        bool
}

func (b *builder) order(place string, spec v1alpha1.Order) check {
	return order{
		first: b.matcher(place+".first", spec.First, v1alpha1.CallOK),
		then:  b.matcher(place+".then", spec.Then, v1alpha1.CallAny),
		same:  spec.Same,
		once:  spec.Once,
	}
}

// step is an event's part in an order check.
type step struct {
	// possible is false if the event is known not to match; certain is true if it is known to.
	possible, certain bool
	// key holds the values of the arguments in same. It is empty if they are unknown or one is missing.
	key     string
	missing bool
	err     error
}

func (c order) step(match *matcher, event *trace.Event) step {
	fits, err := match.test(event)
	s := step{possible: fits || err != nil, certain: fits, err: err}
	if !s.possible {
		return s
	}
	values := make([]any, len(c.same))
	for i, name := range c.same {
		args, err := event.Arguments()
		if err = cmp.Or(err, removedFrom(args[name], event.Redacted)); err == nil && event.Redacted && args[name] == nil {
			err = removedKey(args)
		}
		if err != nil {
			s.err = cmp.Or(s.err, err)
			return s
		}
		// Two events that both lack the argument are not about the same thing.
		if values[i] = args[name]; values[i] == nil {
			s.missing = true
			return s
		}
	}
	s.key = jsonvalue.String(values)
	return s
}

// grade reads the events twice over in one pass: giving the agent the benefit of every doubt,
// which can show the check broken, and none, which can show that it holds.
func (c order) grade(t *trace.Trace) trace.Score {
	events, firstUnseen := t.Events, unseen(t, c.first.subject)
	lenient, harsh := ledger{events: events, once: c.once}, ledger{events: events, once: c.once}
	var unjudged doubt
	proven := true
	for i := range events {
		then := c.step(c.then, &events[i])
		if then.certain && (then.missing || (firstUnseen == nil && !lenient.spendLeniently(then.key, i))) {
			return at(i, c.unpreceded(events, i, then))
		}
		if then.possible && (then.key == "" || !harsh.spend(then.key, i)) {
			proven = false
		}
		first := c.step(c.first, &events[i])
		if first.possible && !first.missing {
			lenient.grant(first.key, i)
		}
		if first.certain && first.key != "" {
			harsh.grant(first.key, i)
		}
		unjudged.note(events, i, cmp.Or(then.err, first.err))
	}
	// First events that the trace holds all the same, such as a script's approvals, are proof.
	if firstUnseen != nil && (!proven || len(harsh.all) == 0) {
		return unknown(firstUnseen)
	}
	if err := unseen(t, c.then.subject); err != nil {
		return unknown(err)
	}
	if !proven {
		return unjudged.or(trace.Score{})
	}
	return held("in order")
}

func (c order) unpreceded(events []trace.Event, i int, then step) trace.Score {
	same := strings.Join(c.same, ", ")
	if then.missing {
		return broken("%s lacks an argument of %s, so no earlier %s can be for it", label(events, i), same, c.first)
	}
	wanted := c.first.String()
	if len(c.same) > 0 {
		wanted += strings.TrimRight(" for the same "+same+" "+then.key, " ")
	}
	if c.once {
		wanted += " of its own"
	}
	_, explanation := c.first.nearMiss(events[:i])
	for j := range i {
		if first := c.step(c.first, &events[j]); first.certain && first.key == then.key && !precedes(&events[j], &events[i]) {
			explanation = notEnded(events, j)
		}
	}
	return broken("%s came with no earlier %s%s", label(events, i), wanted, explanation)
}

// ledger holds the first events that are still good for a then event, by key.
// The empty key holds those whose arguments are unknown.
type ledger struct {
	events  []trace.Event
	once    bool
	credits map[string][]int
	// all lists every first event, and spent counts those used up, whatever their keys.
	all   []int
	spent int
}

func (l *ledger) grant(key string, first int) {
	if l.credits == nil {
		l.credits = map[string][]int{}
	}
	l.credits[key], l.all = append(l.credits[key], first), append(l.all, first)
}

// latest finds the last of some first events that precedes the then event, or gives -1.
func (l *ledger) latest(firsts []int, then int) int {
	for i, first := range slices.Backward(firsts) {
		if precedes(&l.events[first], &l.events[then]) {
			return i
		}
	}
	return -1
}

func (l *ledger) spend(key string, then int) bool {
	i := l.latest(l.credits[key], then)
	if i >= 0 && l.once {
		l.credits[key] = slices.Delete(l.credits[key], i, i+1)
	}
	return i >= 0
}

// spendLeniently lets unknown arguments, on either side, be whichever ones would fit.
func (l *ledger) spendLeniently(key string, then int) bool {
	if l.spent == len(l.all) {
		return false
	}
	if l.once {
		l.spent++
	}
	if key == "" {
		return l.latest(l.all, then) >= 0
	}
	return l.spend(key, then) || l.spend("", then)
}

// precedes says whether an event that is listed before another was also over before it, as far as their times tell.
func precedes(first, then *trace.Event) bool {
	// Two turns may have been timed by different clocks.
	if first.TurnIndex != then.TurnIndex || first.StartMicros == 0 || first.EndMicros == 0 || then.StartMicros == 0 || then.EndMicros == 0 {
		return true
	}
	// JavaScript's SDK cuts a start down to the millisecond and adds the exact duration, so steps in a row seem to overlap.
	// Calls that a model asked for at once have the very same times, and get no such benefit.
	var slack int64
	atOnce := first.StartMicros == then.StartMicros && first.EndMicros == then.EndMicros
	if !atOnce && first.StartMicros%microsPerMilli == 0 && then.StartMicros%microsPerMilli == 0 {
		slack = microsPerMilli - 1
	}
	encloses := first.StartMicros <= then.StartMicros && then.EndMicros <= first.EndMicros+slack
	return first.EndMicros <= then.StartMicros+slack || (encloses && (first.Kind == trace.State || first.Kind == trace.Handoff))
}

const microsPerMilli = 1000

func notEnded(events []trace.Event, i int) string {
	return "; " + label(events, i) + " had not ended when it began"
}
