package check

import (
	"cmp"
	"encoding/json"
	"strconv"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/formula"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/trace"
)

// eventVariables are what a where expression sees. An uncaptured one is an error, never a null.
type eventVariables struct {
	values
	event *trace.Event
}

func (v *eventVariables) ResolveName(name string) (any, bool) {
	switch name {
	case "args":
		return v.celValue(v.event.Arguments()), true
	case "result":
		return v.celValue(v.event.Result.Get("result")), true
	case "error":
		return v.NativeToValue(v.event.Error), true
	default:
		return nil, false
	}
}

// traceVariables are what an expression over the whole trace sees.
type traceVariables struct {
	values
	trace   *trace.Trace
	input   *string
	context json.RawMessage
	// resolved keeps a list from being built again in each turn of a nested loop.
	resolved map[string]ref.Val
}

func (v *traceVariables) ResolveName(name string) (any, bool) {
	value, known := v.resolved[name]
	if !known {
		if value = v.resolve(name); value == nil {
			return nil, false
		}
		if v.resolved == nil {
			v.resolved = map[string]ref.Val{}
		}
		v.resolved[name] = value
	}
	return value, true
}

func (v *traceVariables) resolve(name string) ref.Val {
	switch name {
	case "output":
		return v.celValue(v.trace.Output.Get("output"))
	case "state":
		return v.celValue(v.trace.State.Get("state"))
	case "events", "calls":
		return v.celValue(v.eventList(name == "calls"))
	case "turns":
		return v.celValue(v.turnList())
	case "usage":
		return v.celValue(usageObject(v.trace.Usage))
	case "input":
		return types.String(*v.input)
	case "context":
		if v.context == nil {
			return types.NewErr("the scenario has no context")
		}
		return v.celValue(jsonvalue.Parse(v.context))
	default:
		return nil
	}
}

func (v *traceVariables) eventList(callsOnly bool) ([]any, error) {
	events := v.trace.Events
	if events == nil {
		return nil, trace.Uncaptured("events")
	}
	list, lazy := make([]any, 0, len(events)), make([]lazyEvent, len(events))
	for i := range events {
		if !callsOnly || events[i].Kind == trace.Tool {
			lazy[i] = lazyEvent{values: &v.values, event: &events[i]}
			list = append(list, &lazy[i])
		}
	}
	return list, nil
}

func (v *values) eventObject(event *trace.Event) traits.Mapper {
	object := v.record(map[string]any{string(event.Kind): event.Name})
	// Every call has arguments. Leaving uncaptured ones out would make has(c.args) a way past the check.
	if event.Kind == trace.Tool || event.Args.Captured() {
		args, err := event.Arguments()
		object.set("args", args, err)
	}
	if event.Result.Captured() {
		result, err := event.Result.Get("result")
		object.set("result", result, err)
	}
	if event.Error != "" {
		object.set("error", event.Error, nil)
	}
	if event.AgentName != "" {
		object.set("agentName", event.AgentName, nil)
	}
	return object.value()
}

// turnList gives a trial that is no thread one turn, so that one expression serves both.
func (v *traceVariables) turnList() ([]any, error) {
	exchanges := exchangesOf(v.trace)
	if len(exchanges) == 0 {
		if v.input == nil {
			return nil, trace.Uncaptured("turns")
		}
		turn := v.record(map[string]any{"input": *v.input})
		for name, part := range map[string]*trace.Value{"output": &v.trace.Output, "state": &v.trace.State} {
			value, err := part.Get(name)
			turn.set(name, value, err)
		}
		return []any{turn.value()}, nil
	}
	list := make([]any, len(exchanges))
	for i, exchange := range exchanges {
		turn := v.record(map[string]any{"input": exchange.Input})
		for name, part := range map[string]jsontext.Value{"output": exchange.Output, "state": exchange.State} {
			value, err := trace.ValueOf(part).Get(indexed("turns", i) + "." + name)
			turn.set(name, value, err)
		}
		list[i] = turn.value()
	}
	return list, nil
}

// record is a map some of whose fields may be unknown.
type record struct {
	values  *values
	fields  map[string]any
	unknown error
}

func (v *values) record(fields map[string]any) record { return record{values: v, fields: fields} }

func (r *record) set(name string, value any, err error) {
	// A value is adapted only when it is read, so that a removed one voids no expression that passes it by.
	if r.fields[name] = value; err != nil {
		r.fields[name], r.unknown = types.WrapErr(err), cmp.Or(r.unknown, err)
	}
}

func (r *record) value() traits.Mapper {
	fields := r.values.NativeToValue(r.fields).(traits.Mapper)
	if r.unknown != nil {
		return partialRecord{fields, r.values, r.unknown}
	}
	return fields
}

// partialRecord has an unknown field. Its other fields can be read, but it cannot be compared as a whole.
type partialRecord struct {
	traits.Mapper
	values  *values
	unknown error
}

func (r partialRecord) Equal(ref.Val) ref.Val { return r.values.Spoil(r.unknown) }

// AggregateSize keeps CEL from reading the unknown field only to weigh it.
func (partialRecord) AggregateSize(types.AggregateSizer) uint32 { return 1 }

// Size is the first thing that another map asks when it is the one that compares.
func (r partialRecord) Size() ref.Val {
	r.values.Spoil(r.unknown)
	return r.Mapper.Size()
}

func usageObject(usage trace.Usage) (map[string]any, error) {
	object := map[string]any{}
	for name, tokens := range map[string]*float64{
		"inputTokens": usage.InputTokens, "outputTokens": usage.OutputTokens, "reasoningTokens": usage.ReasoningTokens,
		"cacheReadTokens": usage.CacheReadTokens, "cacheWriteTokens": usage.CacheWriteTokens,
	} {
		if tokens != nil {
			object[name] = json.Number(strconv.FormatFloat(*tokens, 'f', -1, 64))
		}
	}
	if usage.CostUSD != nil {
		object["costUSD"] = *usage.CostUSD
	}
	if len(object) == 0 {
		return nil, trace.Uncaptured("usage")
	}
	return object, nil
}

// values serve the variables of one evaluation.
type values struct{ formula.Adapter }

func valuesOf(redacted bool) (v values) {
	if redacted {
		v.Unknown = removedItself
	}
	return v
}

func (v *values) Parent() cel.Activation { return nil }

func (v *values) celValue(value any, err error) ref.Val {
	if err != nil {
		return types.WrapErr(err)
	}
	return v.NativeToValue(value)
}
