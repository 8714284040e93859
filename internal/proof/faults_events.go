package proof

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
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
	if object, ok := parsed(raw).(map[string]any); ok {
		return object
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
		var event trace.Event
		if len(places) > 0 {
			event = p.good.Events[places[0]]
		} else {
			event, result.obstacle = p.invent(spec.Match, v1alpha1.CallOK)
		}
		if result.obstacle == "" {
			result.add(v1alpha1.FaultExceedLimit, likely, "when the call is made too often", p.repeating(event, int64(*spec.Max)+1-int64(len(places))))
		}
	}
	p.doubt(&result, spec.Tool)
	return result
}

// doubt marks a plan whose check names a tool that UnknownTool reports.
func (p *planter) doubt(result *plan, tool string) {
	if tool != "" && p.known.doubts(tool) {
		result.reported, result.misspelt = true, true
	}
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
	event, obstacle := p.invent(match, v1alpha1.CallAny)
	if obstacle == "" {
		return only(v1alpha1.FaultAddForbidden, likely, "when the call is made, with arguments named and typed as in the references", p.appending(event))
	}
	result := plan{obstacle: obstacle, identity: identify("forbidden", match), reported: match.Tool != "" && !p.known.hasTool(match.Tool)}
	p.doubt(&result, match.Tool)
	return result
}

// invent makes the event that a match is meant for, after the pattern of a known one, or says why it cannot.
func (p *planter) invent(match v1alpha1.Match, defaultOutcome v1alpha1.CallOutcome) (_ trace.Event, obstacle string) {
	kind, pattern, _ := trace.Names{Tool: match.Tool, State: match.State, Approval: match.Approval, Handoff: match.Handoff, Guardrail: match.Guardrail}.One()
	names := p.known.fitting(kind, pattern)
	if names == nil {
		obstacle = fmt.Sprintf("no example has the %s %.100q", kind, pattern)
		if name, near := p.known.meant(kind, pattern); near {
			obstacle += fmt.Sprintf("; did you mean %q?", name)
		}
		return trace.Event{}, obstacle
	}
	// Any argument would fit an event of which nothing is known, and a tool that takes them as written comes before one that nearly does.
	names = p.preferring(kind, names, (*shape).hasFields)
	names = p.preferring(kind, names, func(args *shape) bool { return args.admits(objectOf(match.Args)) })
	obstacle = "its args have a name or a type that is in no reference's call and no inputSchema"
	events := flatMapped(slices.Values(names), func(name string) iter.Seq[trace.Event] {
		event, shown := p.known.sample(kind, name)
		if match.Outcome == v1alpha1.CallError {
			event.Error = strange
		}
		if match.Args != nil {
			wanted, _ := shown.args.respelt(objectOf(match.Args)).(map[string]any)
			if !shown.args.admits(wanted) {
				return slices.Values[[]trace.Event](nil)
			}
			args, _ := event.Arguments()
			event.Args = valueOf(overlaid(args, wanted))
		}
		if match.Where == "" {
			return slices.Values([]trace.Event{event})
		}
		obstacle = "no event with the known names and types could be made that fits its where"
		fits := p.compiler.Matcher(match, defaultOutcome)
		return filtered(cluesOf(match.Where).eventsLike(event, shown), func(candidate trace.Event) bool { return fits(&candidate) })
	})
	for event := range events {
		return event, ""
	}
	return trace.Event{}, obstacle
}

// preferring keeps the names whose arguments are as wished, if any are.
func (p *planter) preferring(kind trace.Kind, names []string, wished func(args *shape) bool) []string {
	if kept := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !wished(p.known.forms[eventName{kind, name}].args) }); len(kept) > 0 {
		return kept
	}
	return names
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

// intrude adds a call of a strange tool, and for matches that take any name, varied calls of the known ones.
func (p *planter) intrude(place func(...trace.Event) *trace.Trace, what string, matches ...v1alpha1.Match) (result plan) {
	stranger := newEvent(trace.Tool, strange)
	failed := stranger
	failed.Error = strange
	events, proof := slices.Values([]trace.Event{stranger, failed}), certain
	for _, match := range matches {
		if match.Where != "" {
			events, proof = chain(events, lazily(func() iter.Seq[trace.Event] { return cluesOf(match.Where).events(p.known) })), sought
		}
	}
	result.add(v1alpha1.FaultAddForbidden, proof, what, mapped(events, func(event trace.Event) *trace.Trace { return place(event) }))
	return result
}

func (p *planter) order(spec v1alpha1.Order) plan {
	result := plan{identity: identify("order", spec)}
	p.doubt(&result, spec.Then.Tool)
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
	result := plan{identity: identify("arguments", spec)}
	p.doubt(&result, spec.Tool)
	places := p.matching(spec.Match, v1alpha1.CallAny)
	if len(places) == 0 {
		result.obstacle = "the reference has no such call"
		return result
	}
	places, outlines := p.distinct(places)
	var calls *shape
	for _, i := range places {
		event := &p.good.Events[i]
		calls = calls.with(p.known.forms[eventName{event.Kind, event.Name}].args.clone())
	}
	if result.findsSlip(calls, spec.Schema) {
		return result
	}
	result.searched = func() string { return outlines }
	// The check looks at each call by itself, so the others are left out.
	result.add(v1alpha1.FaultBreakArgument, likely, "whichever argument is dropped, added or changed",
		flatMapped(slices.Values(places), func(i int) iter.Seq[*trace.Trace] {
			event := p.good.Events[i]
			args, _ := event.Arguments()
			return mapped(clues{}.variants(args), func(args any) *trace.Trace {
				event.Args = valueOf(args)
				return p.withEvents([]trace.Event{event})
			})
		}))
	return result
}

// findsSlip looks for a misspelt property, which would hide behind any other rule of the schema that works.
func (p *plan) findsSlip(known *shape, schema []byte) bool {
	if slip, field := known.slipIn(shapeOfSchema(parsed(schema))); slip != "" {
		p.obstacle, p.misspelt = fmt.Sprintf("its schema has the property %.100q, which no reference has; did you mean %.100q?", slip, field), true
	}
	return p.misspelt
}

// distinct keeps the first event of each name and shape of arguments, and outlines those.
func (p *planter) distinct(places []int) (kept []int, outlines string) {
	seen := map[string]bool{}
	for _, i := range places {
		event := &p.good.Events[i]
		var text strings.Builder
		text.WriteString(string(event.Kind) + " " + event.Name + " ")
		args, _ := event.Arguments()
		if outline(&text, args); !seen[text.String()] {
			seen[text.String()], kept = true, append(kept, i)
		}
	}
	return kept, strings.Join(slices.Sorted(maps.Keys(seen)), "\n")
}

// varyingArguments changes one call of each shape, within the known names and types.
func (p *planter) varyingArguments(hints clues) iter.Seq[*trace.Trace] {
	places, _ := p.distinct(p.placesOf(isCall))
	return flatMapped(slices.Values(places), func(i int) iter.Seq[*trace.Trace] {
		args, _ := p.good.Events[i].Arguments()
		known := p.known.forms[eventName{trace.Tool, p.good.Events[i].Name}].args
		return mapped(filtered(hints.variants(args), known.admits), func(args any) *trace.Trace {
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
