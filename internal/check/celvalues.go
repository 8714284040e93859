package check

import (
	"encoding/json"
	"math/big"
	"strconv"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/trace"
)

// eventVariables are what a where expression sees. An uncaptured one is an error, never a null.
type eventVariables struct{ event *trace.Event }

func (v eventVariables) Parent() cel.Activation { return nil }

func (v eventVariables) ResolveName(name string) (any, bool) {
	switch name {
	case "args":
		return celValue(v.event.Arguments()), true
	case "result":
		return celValue(v.event.Result.Get("result")), true
	case "error":
		return types.String(v.event.Error), true
	default:
		return nil, false
	}
}

// traceVariables are what an expression over the whole trace sees.
type traceVariables struct {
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
		return celValue(v.trace.Output.Get("output"))
	case "state":
		return celValue(v.trace.State.Get("state"))
	case "events", "calls":
		return celValue(eventList(v.trace.Events, name == "calls"))
	case "usage":
		return celValue(usageObject(v.trace.Usage))
	case "input":
		return types.String(*v.input)
	case "context":
		if v.context == nil {
			return types.NewErr("the scenario has no context")
		}
		return celValue(jsonvalue.Parse(v.context))
	default:
		return nil
	}
}

func eventList(events []trace.Event, callsOnly bool) ([]any, error) {
	if events == nil {
		return nil, trace.Uncaptured("events")
	}
	list := make([]any, 0, len(events))
	for i := range events {
		event := &events[i]
		if callsOnly && event.Kind != trace.Tool {
			continue
		}
		object := map[string]any{string(event.Kind): event.Name}
		if event.Args.Captured() {
			object["args"] = celValue(event.Arguments())
		}
		if event.Result.Captured() {
			object["result"] = celValue(event.Result.Get("result"))
		}
		if event.Error != "" {
			object["error"] = event.Error
		}
		list = append(list, object)
	}
	return list, nil
}

func usageObject(usage trace.Usage) (map[string]any, error) {
	object := map[string]any{}
	if usage.InputTokens != nil {
		object["inputTokens"] = int64(*usage.InputTokens)
	}
	if usage.OutputTokens != nil {
		object["outputTokens"] = int64(*usage.OutputTokens)
	}
	if usage.CostUSD != nil {
		object["costUSD"] = *usage.CostUSD
	}
	if len(object) == 0 {
		return nil, trace.Uncaptured("usage")
	}
	return object, nil
}

func celValue[T any](value T, err error) ref.Val {
	if err != nil {
		return types.WrapErr(err)
	}
	return exactAdapter{}.NativeToValue(value)
}

// exactAdapter presents JSON values to CEL without rounding a whole number.
type exactAdapter struct{}

func (a exactAdapter) NativeToValue(value any) ref.Val {
	switch value := value.(type) {
	case map[string]any:
		return types.NewStringInterfaceMap(a, value)
	case []any:
		return types.NewDynamicList(a, value)
	case json.Number:
		return celNumber(string(value))
	default:
		return types.DefaultTypeAdapter.NativeToValue(value)
	}
}

func celNumber(text string) ref.Val {
	whole, isWhole := new(big.Int).SetString(text, 10)
	switch {
	case isWhole && whole.IsInt64():
		return types.Int(whole.Int64())
	case isWhole && whole.IsUint64():
		return types.Uint(whole.Uint64())
	}
	approximate, err := strconv.ParseFloat(text, 64)
	if err != nil || (isWhole && strconv.FormatFloat(approximate, 'f', -1, 64) != text) {
		return types.NewErr("%.40s has more digits than CEL can hold; compare it with args or state", text)
	}
	return types.Double(approximate)
}
