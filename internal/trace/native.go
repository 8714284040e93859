package trace

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// MaxEvents is the most events that a trace may hold.
const MaxEvents = 10_000

// Reply is the native form of a trace. Every protocol and every span format is brought into it, and it is what gets stored.
type Reply struct {
	Output jsontext.Value `json:"output,omitzero"`
	// Events is nil when uncaptured.
	Events []ReplyEvent   `json:"events,omitzero"`
	State  jsontext.Value `json:"state,omitzero"`
	Usage  Usage          `json:"usage,omitzero"`
	Sight  Sight          `json:"sight,omitzero"`
	// Turns holds what was said in a thread.
	Turns []Exchange `json:"turns,omitzero"`
}

// Exchange is one turn of a thread.
type Exchange struct {
	Input  string         `json:"input"`
	Output jsontext.Value `json:"output,omitzero"`
	State  jsontext.Value `json:"state,omitzero"`
}

// ReplyEvent is an event in the native form.
type ReplyEvent struct {
	Names
	Args   jsontext.Value `json:"args,omitzero"`
	Result jsontext.Value `json:"result,omitzero"`
	Error  jsontext.Value `json:"error,omitzero"`
	Origin
}

// Text is a text as JSON.
func Text(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is replaced
	return quoted
}

// Trace brings a reply that was put together into the form that checks read.
func (r *Reply) Trace() (*Trace, error) {
	data, err := json.Marshal(r, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	if err := jsonvalue.Bounded(data); err != nil {
		return nil, err
	}
	return r.trace(data)
}

// ParseNative reads a native reply. Fields that it does not know are kept in Native and otherwise left alone.
func ParseNative(data []byte) (*Trace, error) {
	if jsontext.Value(data).Kind() != '{' {
		if len(bytes.TrimSpace(data)) == 0 {
			return nil, errors.New("it is empty")
		}
		return nil, fmt.Errorf("it is not a JSON object: %q", v1alpha1.Truncate(string(data), 80))
	}
	if err := bounded(data); err != nil {
		return nil, err
	}
	var decoded struct {
		Reply
		Events eventList `json:"events"`
	}
	// Agents cut text in the middle of a character; that alone should not void a trial.
	if err := json.Unmarshal(data, &decoded, jsontext.AllowInvalidUTF8(true)); err != nil {
		if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
			return nil, fmt.Errorf("%s has the wrong type", semantic.JSONPointer)
		}
		return nil, err
	}
	decoded.Reply.Events = decoded.Events
	return decoded.trace(data)
}

// eventList is read into a list that is used again, and then copied. Events are large, and a growing list would be a tenth of a run's garbage.
type eventList []ReplyEvent

var eventBuffers = sync.Pool{New: func() any { return new([]ReplyEvent) }}

func (l *eventList) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == 'n' {
		return dec.SkipValue()
	}
	buffer := eventBuffers.Get().(*[]ReplyEvent)
	defer eventBuffers.Put(buffer)
	err := json.UnmarshalDecode(dec, buffer)
	*l = append(make(eventList, 0, len(*buffer)), *buffer...)
	clear(*buffer)
	return err
}

// bounded counts the events of a long reply before they are decoded, when each would take a hundred times the bytes of {}.
func bounded(data []byte) error {
	const short = 256 << 10
	if err := jsonvalue.Bounded(data); err != nil || len(data) < short {
		return err
	}
	var counted struct {
		Events []struct{} `json:"events"`
	}
	_ = json.Unmarshal(data, &counted, jsontext.AllowInvalidUTF8(true)) // the full decoding reports what is wrong
	return fewEnough(len(counted.Events))
}

func fewEnough(events int) error {
	if events > MaxEvents {
		return fmt.Errorf("it has %d events, and the limit is %d", events, MaxEvents)
	}
	return nil
}

func (r *Reply) trace(native []byte) (*Trace, error) {
	if err := fewEnough(len(r.Events)); err != nil {
		return nil, err
	}
	for _, amount := range r.Usage.amounts() {
		if *amount != nil && **amount < 0 {
			return nil, errors.New("its usage is negative; leave out what is unknown")
		}
	}

	trace := &Trace{Output: Value{raw: r.Output}, State: Value{raw: r.State}, Usage: r.Usage, Sight: r.Sight, Reply: r, Native: native}
	if r.Events != nil {
		trace.Events = make([]Event, len(r.Events))
	}
	for i := range r.Events {
		event := &r.Events[i]
		// Skipping an event of no known kind would hide a forbidden call.
		kind, name, err := event.One()
		if err != nil {
			return nil, fmt.Errorf("event %d %w", i, err)
		}
		trace.Events[i] = Event{
			Kind: kind, Name: name, Args: Value{raw: event.Args}, Result: Value{raw: event.Result}, Error: errorText(event.Error), Origin: event.Origin,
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

// Failed says whether the event has an error.
func (e *ReplyEvent) Failed() bool { return errorText(e.Error) != "" }
