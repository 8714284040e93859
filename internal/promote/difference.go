package promote

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/trace"
)

// difference compares a failing conversation with a good one.
type difference struct {
	*exemplar
	bad, good []call
	badEvents []trace.ReplyEvent
}

// differences proposes checks of the weightiest kind that it finds. Two good runs also differ in what they
// look up and when, so that counts only if they changed the same things.
func differences(bad *conversation, good *exemplar) []proposal {
	if good == nil || bad.Reply.Events == nil || good.Reply.Events == nil {
		return nil
	}
	d := difference{good, callsOf(bad.Reply.Events), succeeded(callsOf(good.Reply.Events)), bad.Reply.Events}
	kinds := []func() []proposal{d.changes, d.order, d.states, d.lookups}
	if !d.sameRequest && d.Guessed {
		kinds = []func() []proposal{d.order}
	}
	for _, kind := range kinds {
		if found := kind(); len(found) > 0 {
			return found
		}
	}
	return nil
}

func (d *difference) at(c call, expect v1alpha1.Expect, format string, args ...any) proposal {
	return proposal{expect: expect, why: fmt.Sprintf(format, args...), turn: int(c.TurnIndex), event: c.index}
}

func (d *difference) missing(c call, match v1alpha1.Match) proposal {
	p := proposal{expect: requiring(match), why: fmt.Sprintf("The good trace has this %s, and the failing one does not.", c.name()), turn: unknown, event: unknown}
	if d.sameTurns {
		p.turn = int(c.TurnIndex)
	}
	return p
}

func requiring(match v1alpha1.Match) v1alpha1.Expect {
	return v1alpha1.Expect{Required: []v1alpha1.Required{{Match: match}}}
}

func acting(calls []call) []call {
	return slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return !c.acts() })
}

// changes finds the calls that change something and are missing, extra or made with other arguments.
func (d *difference) changes() (found []proposal) {
	extra := acting(d.bad)
	var wanted []call
	for _, want := range acting(d.good) {
		if i := slices.IndexFunc(extra, func(got call) bool { return d.alike(want, got) }); i >= 0 {
			extra = slices.Delete(extra, i, i+1)
		} else {
			wanted = append(wanted, want)
		}
	}
	for _, want := range wanted {
		switch i := closest(want, extra); {
		case !d.sameRequest:
			found = append(found, d.missing(want, want.byName()))
		case i < 0:
			found = append(found, d.missing(want, want.exactly()))
		default:
			found = append(found, d.at(extra[i], requiring(want.exactly()), "The failing trace calls %s with another %s than the good one.", want.name(), strings.Join(want.differences(extra[i]), " and ")))
			wrong := v1alpha1.Expect{Forbidden: []v1alpha1.Match{extra[i].exactly()}}
			found = append(found, d.at(extra[i], wrong, "The right %s does not undo this one, which the failing trace makes.", want.name()))
			extra = slices.Delete(extra, i, i+1)
		}
	}
	for _, got := range extra {
		switch repeats := slices.DeleteFunc(slices.Clone(d.good), func(want call) bool { return !d.alike(want, got) }); {
		case indexOfName(d.good, got.Names) < 0:
			found = append(found, d.at(got, v1alpha1.Expect{Forbidden: []v1alpha1.Match{got.byName()}}, "The failing trace has %s, which the good one does without.", got.name()))
		case !d.sameRequest:
		case len(repeats) == 0:
			found = append(found, d.at(got, v1alpha1.Expect{Forbidden: []v1alpha1.Match{got.exactly()}}, "The failing trace has this %s besides those of the good one.", got.name()))
		default:
			capped := v1alpha1.Required{Match: repeats[0].exactly(), Max: new(int32(len(repeats)))}
			found = append(found, d.at(got, v1alpha1.Expect{Required: []v1alpha1.Required{capped}}, "The failing trace repeats this %s.", got.name()))
		}
	}
	return found
}

func (d *difference) alike(want, got call) bool {
	return want.Names == got.Names && (!d.sameRequest || len(want.differences(got)) == 0)
}

// closest is the call of the same name that differs in the fewest arguments, or -1.
func closest(want call, calls []call) int {
	best := -1
	for i, got := range calls {
		if got.Names == want.Names && (best < 0 || len(want.differences(got)) < len(want.differences(calls[best]))) {
			best = i
		}
	}
	return best
}

// order finds, for each tool that changes something, the nearest call before it in the good trace that the failing one had not made by then.
func (d *difference) order() (found []proposal) {
	for i, got := range d.bad {
		then := indexOfName(d.good, got.Names)
		if then < 0 || !d.good[then].acts() || indexOfName(d.bad, got.Names) < i {
			continue
		}
		done := succeeded(d.bad[:i])
		for _, first := range slices.Backward(d.good[:then]) {
			// What else another request had done is no condition of this call.
			if indexOfName(done, first.Names) >= 0 || (first.acts() && !d.sameRequest) {
				continue
			}
			order := v1alpha1.Order{First: first.byName(), Then: got.byName(), Same: sharedArguments(first, d.good[then])}
			found = append(found, d.at(got, v1alpha1.Expect{Order: []v1alpha1.Order{order}}, "The good trace has %s before %s, and the failing one does not.", first.name(), got.name()))
			break
		}
	}
	return found
}

func sharedArguments(first, then call) (keys []string) {
	for _, key := range slices.Sorted(maps.Keys(first.args)) {
		if value, has := then.args[key]; has && jsonvalue.String(value) == jsonvalue.String(first.args[key]) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (d *difference) states() []proposal {
	of := func(events []trace.ReplyEvent) (states []string) {
		for _, event := range events {
			if event.State != "" {
				states = append(states, event.State)
			}
		}
		return states
	}
	if want := of(d.Reply.Events); d.sameRequest && want != nil && !slices.Equal(want, of(d.badEvents)) {
		return []proposal{{expect: v1alpha1.Expect{States: want}, why: "These are the states of the good trace.", turn: unknown, event: unknown}}
	}
	return nil
}

// lookups finds the tools that only the good trace asked.
func (d *difference) lookups() (found []proposal) {
	done := succeeded(d.bad)
	for _, want := range d.good {
		if want.Tool != "" && indexOfName(done, want.Names) < 0 {
			found = append(found, d.missing(want, want.byName()))
		}
	}
	return found
}
