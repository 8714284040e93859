// Package spans turns the spans that agent frameworks export into trajectories. It does no I/O.
package spans

import (
	"errors"

	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// Span is one timed operation. Its JSON form loses nothing.
type Span struct {
	// TraceID, ID and ParentID are in lower-case hex if they came from OpenTelemetry. A root has no ParentID.
	TraceID  string `json:"traceId"`
	ID       string `json:"id"`
	ParentID string `json:"parentId,omitempty"`
	Name     string `json:"name"`
	Kind     Kind   `json:"kind,omitzero"`
	// Service and ServiceVersion are those of the process that made it.
	Service        string `json:"service,omitempty"`
	ServiceVersion string `json:"serviceVersion,omitempty"`
	// StartNanos and EndNanos are Unix times.
	StartNanos int64      `json:"startNanos,omitzero"`
	EndNanos   int64      `json:"endNanos,omitzero"`
	Status     Status     `json:"status,omitzero"`
	Attributes Attributes `json:"attributes,omitempty"`
	Events     []Event    `json:"events,omitempty"`
	// DroppedAttributes and DroppedEvents count what the exporter's limits cut off.
	DroppedAttributes uint32 `json:"droppedAttributes,omitzero"`
	DroppedEvents     uint32 `json:"droppedEvents,omitzero"`
}

// Kind is a span's role, numbered as in OTLP.
type Kind int32

// The kinds that tell the two sides of a call apart.
const (
	Server Kind = 2
	Client Kind = 3
)

// Status is how an operation ended.
type Status struct {
	Failed  bool   `json:"failed,omitzero"`
	Message string `json:"message,omitempty"`
}

// Event is a note on a span.
type Event struct {
	Name       string     `json:"name"`
	Attributes Attributes `json:"attributes,omitempty"`
}

// Attributes hold the values of jsonvalue.
type Attributes map[string]any

// MarshalJSON writes numbers as numbers, whichever JSON package asks.
func (a Attributes) MarshalJSON() ([]byte, error) {
	return jsonvalue.Append(nil, map[string]any(a)), nil
}

// UnmarshalJSON keeps every digit of a number.
func (a *Attributes) UnmarshalJSON(data []byte) error {
	value, err := jsonvalue.Parse(data)
	object, isObject := value.(map[string]any)
	if err == nil && !isObject && value != nil {
		return errors.New("attributes must be an object")
	}
	*a = object
	return err
}
