package check

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/trace"
)

// exchangesOf is empty unless the trace is of a whole thread.
func exchangesOf(t *trace.Trace) []trace.Exchange {
	if t.Reply == nil {
		return nil
	}
	return t.Reply.Turns
}

func parseCaptured(name string, raw jsontext.Value) (any, error) {
	if len(raw) == 0 || raw.Kind() == 'n' {
		return nil, trace.Uncaptured(name)
	}
	value, err := jsonvalue.Parse(raw)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", name, err)
	}
	return value, nil
}
