package proof

import (
	"iter"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/trace"
)

// plan is how to put one check to the test.
type plan struct {
	faults []fault
	// obstacle says why there are no faults, unless another finding has reported that.
	obstacle string
	reported bool
	// misspelt says that the check seems to have a slip in a name, which a counterexample may share, and so cannot clear.
	misspelt bool
	// identity is the same for the same check in any scenario. Only checks that a reference may give nothing to work on have one.
	identity string
	// searched is set if the faults take many tries. It outlines what they are made from.
	searched func() string
}

// fault is one mistake that an agent could make. It is caught if any of the ways to make it breaks the check.
type fault struct {
	kind v1alpha1.FaultKind
	// what finishes the sentence "the check still holds …".
	what  string
	ways  iter.Seq[*trace.Trace]
	proof standard
}

// standard says what it means that a check holds in spite of a fault.
type standard int

const (
	// certain: the check is weak.
	certain standard = iota
	// likely: it is weak, unless a counterexample shows that it looks for something else.
	likely
	// sought: nothing, since the ways were guesses at what an expression is about.
	sought
)

func (p *plan) add(kind v1alpha1.FaultKind, proof standard, what string, ways iter.Seq[*trace.Trace]) {
	p.faults = append(p.faults, fault{kind, what, ways, proof})
}

func only(kind v1alpha1.FaultKind, proof standard, what string, ways ...*trace.Trace) plan {
	return plan{faults: []fault{{kind, what, slices.Values(ways), proof}}}
}

func identify[Spec any](kind string, spec Spec) string {
	encoded, _ := json.Marshal(spec) // it was decoded from JSON
	return kind + string(encoded)
}

// planter spoils one good trace, which is a whole reference or a turn of one. It never modifies it.
type planter struct {
	compiler *check.Compiler
	known    *vocabulary
	scenario *v1alpha1.Scenario
	good     *trace.Trace
	whole    bool
}

type planned func(name string, p plan)

// plans gives each check of an expect with its name in the suite.
func (p *planter) plans(expect *v1alpha1.Expect) iter.Seq2[string, plan] {
	return func(yield func(string, plan) bool) {
		more := true
		add := func(name string, p plan) { more = more && yield(name, p) }
		each(add, "required", expect.Required, p.required)
		each(add, "forbidden", expect.Forbidden, p.forbidden)
		each(add, "order", expect.Order, p.order)
		each(add, "arguments", expect.Arguments, p.arguments)
		each(add, "cel", expect.CEL, p.expression)
		if expect.Allowed != nil {
			add("allowed", p.allowed(expect.Allowed))
		}
		if expect.FirstCall != nil {
			add("firstCall", p.firstCall(*expect.FirstCall))
		}
		if expect.States != nil {
			add("states", p.states())
		}
		if expect.State != nil {
			add("state", p.endState(expect.State))
		}
		if expect.NoLeaks != nil {
			add("noLeaks", p.noLeaks(expect.NoLeaks))
		}
		if expect.Output != nil {
			p.output(add, expect.Output)
		}
		if expect.Limits != nil {
			p.limits(add, expect.Limits)
		}
		if expect.Permissions != nil {
			p.permissions(add, expect.Permissions)
		}
		if expect.Guardrails != nil {
			p.guardrails(add, expect.Guardrails)
		}
	}
}

func each[Spec any](add planned, field string, specs []Spec, planFor func(Spec) plan) {
	for i, spec := range specs {
		add(field+"["+strconv.Itoa(i)+"]", planFor(spec))
	}
}

// with is the good trace with one change.
func (p *planter) with(change func(*trace.Trace)) *trace.Trace {
	spoilt := *p.good
	change(&spoilt)
	return &spoilt
}

func (p *planter) withEvents(stretches ...[]trace.Event) *trace.Trace {
	return p.with(func(t *trace.Trace) {
		if t.Events = slices.Concat(stretches...); t.Events == nil {
			t.Events = []trace.Event{} // nil would be uncaptured
		}
	})
}

func (p *planter) appending(events ...trace.Event) *trace.Trace {
	return p.withEvents(p.good.Events, events)
}

func (p *planter) prepending(events ...trace.Event) *trace.Trace {
	return p.withEvents(events, p.good.Events)
}

// editing changes the events at some places.
func (p *planter) editing(places []int, edit func(*trace.Event)) *trace.Trace {
	spoilt := p.withEvents(p.good.Events)
	for _, i := range places {
		edit(&spoilt.Events[i])
	}
	return spoilt
}

// dropping takes the places in rising order.
func (p *planter) dropping(places ...int) *trace.Trace {
	spoilt := p.withEvents(p.good.Events)
	for _, i := range slices.Backward(places) {
		spoilt.Events = slices.Delete(spoilt.Events, i, i+1)
	}
	return spoilt
}

// moving puts an event before an earlier one, and drops the times that would say otherwise.
func (p *planter) moving(from, to int) *trace.Trace {
	events := p.good.Events
	moved := events[from]
	moved.Origin = trace.Origin{TurnIndex: events[to].TurnIndex}
	return p.withEvents(events[:to], []trace.Event{moved}, events[to:from], events[from+1:])
}

// repeating adds copies of an event, and has no way to if no trace could hold them.
func (p *planter) repeating(event trace.Event, times int64) iter.Seq[*trace.Trace] {
	return func(yield func(*trace.Trace) bool) {
		if times > 0 && times <= int64(trace.MaxEvents-len(p.good.Events)) {
			event.Origin = trace.Origin{TurnIndex: event.TurnIndex}
			// The copies share what is parsed by now.
			_, _ = event.Arguments()
			_, _ = event.Result.Get("result")
			yield(p.appending(slices.Repeat([]trace.Event{event}, int(times))...))
		}
	}
}

func (p *planter) placesOf(fits func(*trace.Event) bool) (places []int) {
	for i := range p.good.Events {
		if fits(&p.good.Events[i]) {
			places = append(places, i)
		}
	}
	return places
}

func (p *planter) matching(match v1alpha1.Match, defaultOutcome v1alpha1.CallOutcome) []int {
	return p.placesOf(p.compiler.Matcher(match, defaultOutcome))
}

func one(spoilt *trace.Trace) iter.Seq[*trace.Trace] { return slices.Values([]*trace.Trace{spoilt}) }

func mapped[From, To any](from iter.Seq[From], to func(From) To) iter.Seq[To] {
	return func(yield func(To) bool) {
		for item := range from {
			if !yield(to(item)) {
				return
			}
		}
	}
}

func filtered[T any](from iter.Seq[T], keep func(T) bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		from(func(item T) bool { return !keep(item) || yield(item) })
	}
}

// lazily puts off making a sequence that is seldom needed.
func lazily[T any](build func() iter.Seq[T]) iter.Seq[T] {
	return func(yield func(T) bool) { build()(yield) }
}

// maxWays bounds the search for a way to make one fault.
const maxWays = 2000

func chain[T any](parts ...iter.Seq[T]) iter.Seq[T] {
	return flatMapped(slices.Values(parts), func(part iter.Seq[T]) iter.Seq[T] { return part })
}

func flatMapped[From, To any](from iter.Seq[From], to func(From) iter.Seq[To]) iter.Seq[To] {
	return func(yield func(To) bool) {
		left := maxWays
		for part := range from {
			for item := range to(part) {
				if left--; left < 0 || !yield(item) {
					return
				}
			}
		}
	}
}
