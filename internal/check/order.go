package check

import (
	"cmp"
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
	return onEvents(order{
		first: b.matcher(place+".first", spec.First, v1alpha1.CallOK),
		then:  b.matcher(place+".then", spec.Then, v1alpha1.CallAny),
		same:  spec.Same,
		once:  spec.Once,
	}.grade)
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
func (c order) grade(events []trace.Event) trace.Score {
	lenient, harsh := ledger{once: c.once}, ledger{once: c.once}
	var unjudged doubt
	proven := true
	for i := range events {
		then := c.step(c.then, &events[i])
		if then.certain && (then.missing || !lenient.spendLeniently(then.key)) {
			return at(i, c.unpreceded(events, i, then))
		}
		if then.possible && (then.key == "" || !harsh.spend(then.key)) {
			proven = false
		}
		first := c.step(c.first, &events[i])
		if first.possible && !first.missing {
			lenient.grant(first.key)
		}
		if first.certain && first.key != "" {
			harsh.grant(first.key)
		}
		unjudged.note(events, i, cmp.Or(then.err, first.err))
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
	return broken("%s came with no earlier %s%s", label(events, i), wanted, explanation)
}

// ledger counts the first events that are still good for a then event, by key.
// The empty key holds those whose arguments are unknown.
type ledger struct {
	once    bool
	credits map[string]int
	// left is what all keys together can still serve.
	left int
}

func (l *ledger) grant(key string) {
	if l.credits == nil {
		l.credits = map[string]int{}
	}
	l.credits[key]++
	l.left++
}

func (l *ledger) spend(key string) bool {
	if l.credits[key] == 0 {
		return false
	}
	if l.once {
		l.credits[key]--
	}
	return true
}

// spendLeniently lets unknown arguments, on either side, be whichever ones would fit.
func (l *ledger) spendLeniently(key string) bool {
	if l.left == 0 {
		return false
	}
	if l.once {
		l.left--
	}
	return key == "" || l.spend(key) || l.spend("")
}
