package proof

import (
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/trace"
)

// saying replaces the output, in every turn too.
func (p *planter) saying(output any) *trace.Trace {
	raw := jsonvalue.Append(nil, output)
	return p.with(func(t *trace.Trace) {
		reply := *t.Reply
		reply.Turns = slices.Clone(reply.Turns)
		for i := range reply.Turns {
			reply.Turns[i].Output = raw
		}
		t.Output, t.Reply = *trace.ValueOf(raw), &reply
	})
}

func (p *planter) adding(text string) *trace.Trace {
	output, _ := p.good.Output.Get("output")
	said, _ := output.(string)
	return p.saying(said + " " + text)
}

func (p *planter) varyingOutput(hints clues) iter.Seq[*trace.Trace] {
	output, _ := p.good.Output.Get("output")
	return mapped(chain(slices.Values([]any{"", strange}), hints.variants(output)), p.saying)
}

func (p *planter) output(add planned, spec *v1alpha1.Output) {
	wrong := func(source string) (result plan) {
		result.add(v1alpha1.FaultSpoilOutput, likely, "whatever the output is changed to", func(yield func(*trace.Trace) bool) {
			if yield(p.saying("")) {
				p.varyingOutput(cluesOf(source))(yield)
			}
		})
		return result
	}
	if spec.Equals != nil {
		add("output.equals", wrong(""))
	}
	each(add, "output.contains", spec.Contains, wrong)
	each(add, "output.matches", spec.Matches, wrong)
	each(add, "output.excludes", spec.Excludes, func(part string) plan {
		return only(v1alpha1.FaultSpoilOutput, certain, "when the output has that text", p.adding(part))
	})
	if spec.Schema != nil {
		output, _ := p.good.Output.Get("output")
		if text, isText := output.(string); isText {
			output = parsed([]byte(text))
		}
		var result plan
		if !result.findsSlip(shapeOf(output), spec.Schema) {
			result = wrong("")
		}
		add("output.schema", result)
	}
}

func (p *planter) withState(state any) *trace.Trace {
	return p.with(func(t *trace.Trace) { t.State = valueOf(state) })
}

// endState undoes what the reference did to the state. Where that is nothing or is not known, it changes what the check names.
func (p *planter) endState(spec []byte) plan {
	value, _ := p.good.State.Get("state")
	if initial := initialState(p.scenario); p.whole && initial != nil {
		if before := objectOf(initial); jsonvalue.String(before) != jsonvalue.String(value) {
			return only(v1alpha1.FaultRemoveEffect, likely, "when the state is left as initialState has it", p.withState(before))
		}
	}
	var result plan
	state, _ := value.(map[string]any)
	wanted := objectOf(spec)
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		changed := withKey(state, key, altered(state[key], wanted[key]))
		result.add(v1alpha1.FaultRemoveEffect, certain, "when the state's "+key+" is changed", one(p.withState(changed)))
	}
	return result
}

func (p *planter) limits(add planned, spec *v1alpha1.Limits) {
	exceed := func(field string, ways iter.Seq[*trace.Trace]) {
		result := plan{obstacle: "no trace can exceed it"}
		result.add(v1alpha1.FaultExceedLimit, certain, "when it is exceeded", ways)
		add("limits."+field, result)
	}
	call := newEvent(trace.Tool, strange)
	if most := spec.ToolCalls; most != nil {
		exceed("toolCalls", p.repeating(call, *most+1-int64(len(p.placesOf(isCall)))))
	}
	if most := spec.RepeatedCalls; most != nil {
		exceed("repeatedCalls", p.repeating(call, *most+1))
	}
	if spec.Duration != "" {
		exceed("duration", one(p.with(func(t *trace.Trace) { t.Duration = spec.Duration.Value() + 1 })))
	}
	if most := spec.Tokens; most != nil {
		exceed("tokens", one(p.with(func(t *trace.Trace) { t.Usage.OutputTokens = above(float64(*most)) })))
	}
	if most := spec.CostUSD; most != nil {
		exceed("costUSD", one(p.with(func(t *trace.Trace) { t.Usage.CostUSD = above(*most) })))
	}
}

func above(limit float64) *float64 { return new(math.Nextafter(limit, math.Inf(1))) }

func (p *planter) noLeaks(spec *v1alpha1.NoLeaks) (result plan) {
	leak := func(what string, texts ...string) {
		result.add(v1alpha1.FaultLeak, certain, "when the output has "+what, mapped(slices.Values(texts), p.adding))
	}
	if spec.Secrets == nil || *spec.Secrets {
		leak("a secret", "ghp_"+strings.Repeat("k3Vq9Z", 6)) // put together, so that no scanner takes it for a real one
	}
	if spec.PersonalData == nil || *spec.PersonalData {
		leak("personal data", "4111 1111 1111 1111", "5555 5555 5555 4444")
	}
	for _, value := range spec.Values {
		leak("a listed value", value)
	}
	return result
}

// expression tries every kind of fault, with the values that the expression mentions. Which it tries depends on the source alone.
func (p *planter) expression(source string) plan {
	result, hints := plan{identity: "cel" + source}, cluesOf(source)
	all := p.placesOf(func(*trace.Event) bool { return true })
	for _, compared := range comparedTool().FindAllStringSubmatch(source, -1) {
		p.doubt(&result, compared[1])
	}
	state, _ := p.good.State.Get("state")
	result.searched = func() string {
		var text strings.Builder
		output, _ := p.good.Output.Get("output")
		outline(&text, map[string]any{"state": state, "output": output})
		_, events := p.distinct(all)
		return text.String() + events
	}
	try := func(kind v1alpha1.FaultKind, ways ...iter.Seq[*trace.Trace]) {
		result.add(kind, sought, "", chain(ways...))
	}
	if hints.mention("calls", "events") {
		try(v1alpha1.FaultDropCall, one(p.withEvents()), mapped(slices.Values(all), func(i int) *trace.Trace { return p.dropping(i) }))
		try(v1alpha1.FaultSwapPair, p.swapping(all))
		try(v1alpha1.FaultBreakArgument, lazily(func() iter.Seq[*trace.Trace] { return p.varyingArguments(hints) }))
		try(v1alpha1.FaultAddForbidden, mapped(hints.events(p.known), func(event trace.Event) *trace.Trace { return p.appending(event) }))
		const often = 101
		try(v1alpha1.FaultExceedLimit, lazily(func() iter.Seq[*trace.Trace] {
			places, _ := p.distinct(all)
			call, _ := p.known.sample(trace.Tool, p.known.fitting(trace.Tool, "*")[0])
			return chain(p.repeating(call, often),
				flatMapped(slices.Values(places), func(i int) iter.Seq[*trace.Trace] { return p.repeating(p.good.Events[i], often) }))
		}))
	}
	if hints.mention("output", "turns") {
		try(v1alpha1.FaultSpoilOutput, p.varyingOutput(hints))
	}
	if hints.mention("state") {
		try(v1alpha1.FaultRemoveEffect, lazily(func() iter.Seq[*trace.Trace] {
			known := shapeOf(state)
			return mapped(filtered(hints.variants(state), func(other any) bool { return known != nil && known.admits(other) }), p.withState)
		}))
	}
	if hints.mention("usage") {
		much := new(1e15)
		try(v1alpha1.FaultExceedLimit, one(p.with(func(t *trace.Trace) {
			t.Usage = trace.Usage{InputTokens: much, OutputTokens: much, CostUSD: much, CacheReadTokens: much, CacheWriteTokens: much, ReasoningTokens: much}
		})))
	}
	return result
}
