package target

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/trace"
)

var errEmpty = errors.New("it is empty; check the URL's path")

func unreadable(err error) *Fault { return fault(Unreadable, "the reply cannot be read: %v", err) }

// decode reads a JSON object, and ignores the members that into has no field for.
func decode(data []byte, into any) *Fault {
	if len(bytes.TrimSpace(data)) == 0 {
		return unreadable(errEmpty)
	}
	if jsontext.Value(data).Kind() != '{' {
		return unreadable(fmt.Errorf("it is not a JSON object: %s", excerpt(string(data))))
	}
	if err := jsonvalue.Bounded(data); err != nil {
		return unreadable(err)
	}
	return decodeValue(data, into)
}

func decodeValue(data []byte, into any) *Fault {
	err := json.Unmarshal(data, into, jsontext.AllowInvalidUTF8(true))
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		err = fmt.Errorf("%s has the wrong type", semantic.JSONPointer)
	}
	if err != nil {
		return unreadable(err)
	}
	return nil
}

// finish makes the trace of a reply that was put together.
func finish(seen *trace.Reply, took time.Duration) (*trace.Trace, *Fault) {
	made, err := seen.Trace()
	if err != nil {
		return nil, unreadable(err)
	}
	if len(made.Native) > MaxReplyBytes {
		return nil, tooLarge("the agent")
	}
	made.Duration = took
	return made, nil
}

// unfinished gives a fault the trace of what came before it, in which a check may be broken already.
func unfinished(seen *trace.Reply, took time.Duration, failed *Fault) (*trace.Trace, *Fault) {
	beginning, _ := finish(seen, took) // the first fault says more
	return beginning, failed
}

func toolsOnly() trace.Sight { return trace.Sight{Kinds: []trace.Kind{trace.Tool}} }

func present(value jsontext.Value) bool { return len(value) > 0 && value.Kind() != 'n' }

// plain is a JSON string's text, and the JSON of anything else but null.
func plain(value jsontext.Value) string {
	if !present(value) {
		return ""
	}
	if value.Kind() != '"' {
		return string(value)
	}
	text, _ := jsontext.AppendUnquote(nil, bytes.TrimSpace(value)) // invalid UTF-8 is replaced
	return string(text)
}
