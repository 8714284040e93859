package trace

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxEvents is the most events that a trace may hold.
const MaxEvents = 10_000

type nativeReply struct {
	Output jsontext.Value `json:"output"`
	Events []nativeEvent  `json:"events"`
	State  jsontext.Value `json:"state"`
	Usage  Usage          `json:"usage"`
}

type nativeEvent struct {
	Names
	Args   jsontext.Value `json:"args"`
	Result jsontext.Value `json:"result"`
	Error  jsontext.Value `json:"error"`
}

// ParseNative reads a native reply. Fields that it does not know are kept in Native and otherwise left alone.
func ParseNative(data []byte) (*Trace, error) {
	if jsontext.Value(data).Kind() != '{' {
		if len(bytes.TrimSpace(data)) == 0 {
			return nil, errors.New("it is empty")
		}
		return nil, fmt.Errorf("it is not a JSON object: %.80q", data)
	}
	var reply nativeReply
	// Agents cut text in the middle of a character; that alone should not void a trial.
	if err := json.Unmarshal(data, &reply, jsontext.AllowInvalidUTF8(true)); err != nil {
		if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
			return nil, fmt.Errorf("%s has the wrong type", semantic.JSONPointer)
		}
		return nil, err
	}
	if len(reply.Events) > MaxEvents {
		return nil, fmt.Errorf("it has %d events, and the limit is %d", len(reply.Events), MaxEvents)
	}
	for _, amount := range []*float64{reply.Usage.InputTokens, reply.Usage.OutputTokens, reply.Usage.CostUSD} {
		if amount != nil && *amount < 0 {
			return nil, errors.New("its usage is negative; leave out what is unknown")
		}
	}

	trace := &Trace{Output: Value{raw: reply.Output}, State: Value{raw: reply.State}, Usage: reply.Usage, Native: data}
	if reply.Events != nil {
		trace.Events = make([]Event, len(reply.Events))
	}
	for i, event := range reply.Events {
		// Skipping an event of no known kind would hide a forbidden call.
		kind, name, err := event.One()
		if err != nil {
			return nil, fmt.Errorf("event %d %w", i, err)
		}
		trace.Events[i] = Event{
			Kind: kind, Name: name, Args: Value{raw: event.Args}, Result: Value{raw: event.Result}, Error: errorText(event.Error),
		}
	}
	return trace, nil
}

// errorText is empty for the ways in which languages say "no error": absent, null, false and "".
func errorText(raw jsontext.Value) string {
	switch raw.Kind() {
	case 0, 'n', 'f':
		return ""
	case '"':
		text, _ := jsontext.AppendUnquote(nil, raw) // invalid UTF-8 is replaced
		return string(text)
	default:
		return string(raw)
	}
}
