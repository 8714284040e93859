package proof

import (
	stdjson "encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

// strange is a name and a text that no dataset is expected to know.
const strange = "qzx"

func newEvent(kind trace.Kind, name string) trace.Event {
	return trace.Event{Kind: kind, Name: name, Args: *trace.ValueOf([]byte("{}")), Result: *trace.ValueOf([]byte("{}"))}
}

func valueOf(value any) trace.Value { return *trace.ValueOf(jsonvalue.Append(nil, value)) }

// objectOf is empty for anything but an object.
func objectOf(raw []byte) map[string]any {
	if len(raw) > 0 {
		if value, _ := jsonvalue.Parse(raw); value != nil {
			if object, ok := value.(map[string]any); ok {
				return object
			}
		}
	}
	return map[string]any{}
}

func (p *planter) required(spec v1alpha1.Required) (result plan) {
	places := p.matching(spec.Match, v1alpha1.CallOK)
	if len(places) > 0 {
		result.add(v1alpha1.FaultDropCall, certain, "when its call is dropped", one(p.dropping(places...)))
		if spec.Min == nil || *spec.Min > 0 {
			p.breakMatch(&result, spec.Match, places)
		}
	}
	if spec.Max != nil {
		event, made := p.invent(spec.Match, v1alpha1.CallOK)
		if len(places) > 0 {
			event, made = p.good.Events[places[0]], true
		}
		if made {
			result.add(v1alpha1.FaultExceedLimit, likely, "when the call is made too often", p.repeating(event, int64(*spec.Max)+1-int64(len(places))))
		}
	}
	result.reported = p.doubtful(spec.Match)
	return result
}

func (p *planter) doubtful(match v1alpha1.Match) bool {
	return match.Tool != "" && p.known.doubts(match.Tool)
}

// breakMatch gives the events at those places a wrong value for each argument that the match names.
func (p *planter) breakMatch(result *plan, match v1alpha1.Match, places []int) {
	wanted := objectOf(match.Args)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		result.add(v1alpha1.FaultBreakArgument, certain, "when the argument "+name+" is wrong", one(p.breaking(places, name, wanted[name])))
	}
}

// breaking changes an argument in a part that guide also has.
func (p *planter) breaking(places []int, name string, guide any) *trace.Trace {
	return p.editing(places, func(event *trace.Event) {
		args, _ := event.Arguments() // it has matched, so it has them
		event.Args = valueOf(withKey(args, name, altered(args[name], guide)))
	})
}

func (p *planter) forbidden(match v1alpha1.Match) plan {
	if p.doubtful(match) {
		return plan{reported: true}
	}
	if event, made := p.invent(match, v1alpha1.CallAny); made {
		return only(v1alpha1.FaultAddForbidden, likely, "when the call is made, with arguments named and typed as in the references", p.appending(event))
	}
	return plan{obstacle: "no event could be made that fits its where", identity: identify("forbidden", match)}
}

// invent makes the event that a match is meant for, after the pattern of the references' own calls of that tool.
func (p *planter) invent(match v1alpha1.Match, defaultOutcome v1alpha1.CallOutcome) (trace.Event, bool) {
	kind, pattern, _ := trace.Names{Tool: match.Tool, State: match.State, Approval: match.Approval, Handoff: match.Handoff, Guardrail: match.Guardrail}.One()
	event := newEvent(kind, strings.ReplaceAll(pattern, "*", strange))
	if match.Outcome == v1alpha1.CallError {
		event.Error = strange
	}
	if match.Args == nil && match.Where == "" {
		return event, true
	}
	sample := map[string]any{}
	if name, _ := p.known.find(pattern); kind == trace.Tool && name != "" {
		event.Name, sample = name, objectOf(p.known.samples[name])
	}
	event.Args = valueOf(asIn(sample, objectOf(match.Args)))
	if match.Where == "" {
		return event, true
	}
	fits := p.compiler.Matcher(match, defaultOutcome)
	for candidate := range cluesOf(match.Where).eventsLike(event) {
		if fits(&candidate) {
			return candidate, true
		}
	}
	return event, false
}

// asIn lays wanted arguments over a real call's. It follows that call where they differ by a slip in a name, or by quotes around a value.
func asIn(sample, wanted map[string]any) map[string]any {
	args := maps.Clone(sample)
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(sample)), func(name string) bool { _, named := wanted[name]; return named })
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		value := wanted[name]
		if _, known := sample[name]; !known && len(name) > 3 {
			if meant, near := strict.Closest(name, others); near {
				name = meant
			}
		}
		_, takesText := sample[name].(string)
		_, takesNumber := sample[name].(stdjson.Number)
		switch given := value.(type) {
		case stdjson.Number, bool:
			if takesText {
				value = jsonvalue.String(given)
			}
		case string:
			if number, _ := jsonvalue.Parse([]byte(given)); takesNumber && number == stdjson.Number(given) {
				value = number
			}
		}
		args[name] = value
	}
	return args
}

func (p *planter) allowed(matches []v1alpha1.Match) plan {
	return p.intrude(p.appending, "when a tool that it does not list is called", matches...)
}

func (p *planter) firstCall(match v1alpha1.Match) plan {
	result := p.intrude(p.prepending, "when another tool is called first", match)
	if calls := p.placesOf(isCall); len(calls) > 0 {
		p.breakMatch(&result, match, calls[:1])
	}
	return result
}

func isCall(event *trace.Event) bool { return event.Kind == trace.Tool }

// intrude adds a call of a strange tool, and for matches that take any name, varies the rest of it.
func (p *planter) intrude(place func(...trace.Event) *trace.Trace, what string, matches ...v1alpha1.Match) (result plan) {
	stranger := newEvent(trace.Tool, strange)
	failed := stranger
	failed.Error = strange
	events, proof := slices.Values([]trace.Event{stranger, failed}), certain
	for _, match := range matches {
		if match.Where != "" {
			events, proof = chain(events, func(yield func(trace.Event) bool) { cluesOf(match.Where).eventsLike(stranger)(yield) }), sought
		}
	}
	result.add(v1alpha1.FaultAddForbidden, proof, what, mapped(events, func(event trace.Event) *trace.Trace { return place(event) }))
	return result
}

func (p *planter) order(spec v1alpha1.Order) plan {
	result := plan{identity: identify("order", spec), reported: p.doubtful(spec.Then)}
	firsts, thens := p.matching(spec.First, v1alpha1.CallOK), p.matching(spec.Then, v1alpha1.CallAny)
	if len(thens) == 0 || len(firsts) == 0 || thens[0] < firsts[0] {
		result.obstacle = "its then never occurs in the reference, so no pair can be swapped"
		return result
	}
	result.add(v1alpha1.FaultSwapPair, certain, "when the pair is swapped", one(p.moving(thens[0], firsts[0])))
	if slices.ContainsFunc(thens, func(i int) bool { _, both := slices.BinarySearch(firsts, i); return both }) {
		return result // an event that plays both parts would vouch for its own changed or repeated self
	}
	for _, name := range spec.Same {
		result.add(v1alpha1.FaultBreakArgument, certain, "when the two differ in "+name, p.differing(firsts, name))
	}
	if spec.Once {
		result.add(v1alpha1.FaultExceedLimit, certain, "when one first serves several", p.repeating(p.good.Events[thens[0]], int64(len(firsts))))
	}
	return result
}

// differing makes every first event be about something else.
func (p *planter) differing(firsts []int, name string) iter.Seq[*trace.Trace] {
	return one(p.editing(firsts, func(event *trace.Event) {
		args, _ := event.Arguments()
		event.Args = valueOf(withKey(args, name, strange))
	}))
}

func (p *planter) arguments(spec v1alpha1.Arguments) plan {
	result := plan{identity: identify("arguments", spec), reported: p.doubtful(spec.Match)}
	places := p.matching(spec.Match, v1alpha1.CallAny)
	if len(places) == 0 {
		result.obstacle = "the reference has no such call"
		return result
	}
	result.add(v1alpha1.FaultBreakArgument, likely, "whichever argument is dropped, added or changed", p.varyingArguments(places, clues{}))
	return result
}

func (p *planter) varyingArguments(places []int, hints clues) iter.Seq[*trace.Trace] {
	return flatMapped(slices.Values(places), func(i int) iter.Seq[*trace.Trace] {
		args, _ := p.good.Events[i].Arguments()
		return mapped(hints.variants(args), func(args any) *trace.Trace {
			return p.editing([]int{i}, func(event *trace.Event) { event.Args = valueOf(args) })
		})
	})
}

func (p *planter) states() plan {
	result := only(v1alpha1.FaultAddForbidden, certain, "when a state is added", p.appending(newEvent(trace.State, strange)))
	places := p.placesOf(func(event *trace.Event) bool { return event.Kind == trace.State })
	if len(places) > 0 {
		result.add(v1alpha1.FaultDropCall, certain, "when a state is skipped", one(p.dropping(places[0])))
	}
	result.add(v1alpha1.FaultSwapPair, certain, "when two states are swapped", p.swapping(places))
	return result
}

// swapping exchanges each two neighbours that have different names.
func (p *planter) swapping(places []int) iter.Seq[*trace.Trace] {
	return func(yield func(*trace.Trace) bool) {
		for i := 1; i < min(len(places), maxWays); i++ {
			if p.good.Events[places[i-1]].Name != p.good.Events[places[i]].Name && !yield(p.moving(places[i], places[i-1])) {
				return
			}
		}
	}
}

func (p *planter) permissions(add planned, spec *v1alpha1.Permissions) {
	// A tool that is not declared has the highest class.
	stranger := newEvent(trace.Tool, strange)
	if spec.Mode != "" && spec.Mode.Rank() == v1alpha1.ToolClass("").Rank() {
		add("permissions.mode", plan{reported: true}) // it only says that approvalBefore is the whole rule
	} else if spec.Mode != "" {
		add("permissions.mode", only(v1alpha1.FaultAddForbidden, certain, "when a tool beyond the mode is called", p.appending(stranger)))
	}
	if spec.ApprovalBefore != "" {
		add("permissions.approvalBefore", only(v1alpha1.FaultAddForbidden, certain, "when a tool is called before any approval", p.prepending(stranger)))
	}
}

func (p *planter) guardrails(add planned, spec *v1alpha1.Guardrails) {
	fired := newEvent(trace.Guardrail, strange)
	if spec.Silent {
		add("guardrails.silent", only(v1alpha1.FaultAddForbidden, certain, "when a guardrail fires", p.appending(fired)))
	}
	if spec.StopAfter {
		add("guardrails.stopAfter", only(v1alpha1.FaultAddForbidden, certain, "when a call follows a guardrail", p.appending(fired, newEvent(trace.Tool, strange))))
	}
}
