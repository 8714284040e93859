package check

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/trace"
)

// eventVariables are what a where expression sees. An uncaptured one is an error, never a null.
type eventVariables struct {
	exactAdapter
	event *trace.Event
}

func (v *eventVariables) Parent() cel.Activation { return nil }

func (v *eventVariables) ResolveName(name string) (any, bool) {
	switch name {
	case "args":
		return v.celValue(v.event.Arguments()), true
	case "result":
		return v.celValue(v.event.Result.Get("result")), true
	case "error":
		return types.String(v.event.Error), true
	default:
		return nil, false
	}
}

// traceVariables are what an expression over the whole trace sees.
type traceVariables struct {
	exactAdapter
	trace   *trace.Trace
	input   *string
	context json.RawMessage
	// resolved keeps a list from being built again in each turn of a nested loop.
	resolved map[string]ref.Val
}

func (v *traceVariables) Parent() cel.Activation { return nil }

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
	case "usage":
		return v.celValue(usageObject(v.trace.Usage))
	case "input":
		if v.input == nil {
			return types.NewErr("there is no single input here; use turns")
		}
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
	list := make([]any, 0, len(events))
	for i := range events {
		if !callsOnly || events[i].Kind == trace.Tool {
			list = append(list, v.eventObject(&events[i]))
		}
	}
	return list, nil
}

func (v *traceVariables) eventObject(event *trace.Event) ref.Val {
	object := map[string]any{string(event.Kind): event.Name}
	var unknown error
	set := func(name string, value any, err error) {
		object[name], unknown = v.celValue(value, err), cmp.Or(unknown, err)
	}
	// Every call has arguments. Leaving uncaptured ones out would make has(c.args) a way past the check.
	if event.Kind == trace.Tool || event.Args.Captured() {
		args, err := event.Arguments()
		set("args", args, err)
	}
	if event.Result.Captured() {
		result, err := event.Result.Get("result")
		set("result", result, err)
	}
	if event.Error != "" {
		object["error"] = event.Error
	}
	fields := types.NewStringInterfaceMap(&v.exactAdapter, object)
	if unknown != nil {
		return partialEvent{fields, &v.exactAdapter, unknown}
	}
	return fields
}

// partialEvent is an event with an unknown field. Its other fields can be read, but it cannot be compared as a whole.
type partialEvent struct {
	traits.Mapper
	adapter *exactAdapter
	unknown error
}

func (e partialEvent) Equal(ref.Val) ref.Val { return e.adapter.spoil(e.unknown) }

// Size is the first thing that another map asks when it is the one that compares.
func (e partialEvent) Size() ref.Val {
	e.adapter.spoil(e.unknown)
	return e.Mapper.Size()
}

func usageObject(usage trace.Usage) (map[string]any, error) {
	object := map[string]any{}
	for name, tokens := range map[string]*float64{"inputTokens": usage.InputTokens, "outputTokens": usage.OutputTokens} {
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

// exactAdapter presents JSON values to one evaluation without rounding a whole number.
type exactAdapter struct{ spoiled error }

// spoil voids the evaluation. Returning the error would not do: inside a list or a map, CEL takes one as equal to anything.
func (a *exactAdapter) spoil(err error) ref.Val {
	a.spoiled = cmp.Or(a.spoiled, err)
	return types.WrapErr(err)
}

func (a *exactAdapter) spoiledBy() error { return a.spoiled }

func (a *exactAdapter) celValue(value any, err error) ref.Val {
	if err != nil {
		return types.WrapErr(err)
	}
	return a.NativeToValue(value)
}

func (a *exactAdapter) NativeToValue(value any) ref.Val {
	switch value := value.(type) {
	case map[string]any:
		return types.NewStringInterfaceMap(a, value)
	case []any:
		return types.NewDynamicList(a, value)
	case json.Number:
		return a.number(string(value))
	default:
		return types.DefaultTypeAdapter.NativeToValue(value)
	}
}

func (a *exactAdapter) number(text string) ref.Val {
	whole, isWhole := new(big.Int).SetString(text, 10)
	switch {
	case isWhole && whole.IsInt64():
		return types.Int(whole.Int64())
	case isWhole && whole.IsUint64():
		return types.Uint(whole.Uint64())
	}
	approximate, err := strconv.ParseFloat(text, 64)
	if err != nil || (isWhole && strconv.FormatFloat(approximate, 'f', -1, 64) != text) {
		return a.spoil(fmt.Errorf("%.40s has more digits than CEL can hold; compare it with args or state", text))
	}
	return types.Double(approximate)
}
