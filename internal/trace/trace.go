// Package trace is the record of what an agent did in one trial, whichever protocol it came through.
package trace

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// Trace is an output, ordered events, an end state and usage. Any of them may be uncaptured.
// It parses its values on first use, so it is not safe for concurrent use.
type Trace struct {
	Output Value
	// Events is nil when uncaptured. Empty means that the agent did nothing.
	Events []Event
	State  Value
	Usage  Usage
	// Duration is negative if it is not known.
	Duration time.Duration
	Sight    Sight
	// Reply is what the trace was made of.
	Reply *Reply
	// Native is the whole trace in the shape of a native reply. It is what gets stored.
	Native []byte
	// Redacted says that its placeholders stand for values that were taken out. No agent can set it.
	Redacted bool
}

// Kind is a kind of event.
type Kind string

// The kinds of event.
const (
	Tool      Kind = "tool"
	State     Kind = "state"
	Approval  Kind = "approval"
	Handoff   Kind = "handoff"
	Guardrail Kind = "guardrail"
)

// Names holds a name for each kind; a valid event or match fills exactly one.
type Names struct {
	Tool      string `json:"tool,omitzero"`
	State     string `json:"state,omitzero"`
	Approval  string `json:"approval,omitzero"`
	Handoff   string `json:"handoff,omitzero"`
	Guardrail string `json:"guardrail,omitzero"`
}

var errNotOneKind = errors.New("needs exactly one of tool, state, approval, handoff and guardrail")

// One returns the only name that is set.
func (n Names) One() (kind Kind, name string, err error) {
	kinds := [...]Kind{Tool, State, Approval, Handoff, Guardrail}
	for i, candidate := range [...]string{n.Tool, n.State, n.Approval, n.Handoff, n.Guardrail} {
		if candidate == "" {
			continue
		}
		if name != "" {
			return "", "", errNotOneKind
		}
		kind, name = kinds[i], candidate
	}
	if name == "" {
		return "", "", errNotOneKind
	}
	return kind, name, nil
}

// Event is one step.
type Event struct {
	Kind   Kind
	Name   string
	Args   Value
	Result Value
	// Error is empty for a step that succeeded.
	Error string
	Origin
	// Redacted is that of its trace.
	Redacted bool
}

// Origin says where and when an event was seen, as far as its source knows.
type Origin struct {
	CallID string `json:"callId,omitzero"`
	// SpanID and ParentSpanID keep the nesting, and AgentName the sub-agent that acted.
	SpanID       string `json:"spanId,omitzero"`
	ParentSpanID string `json:"parentSpanId,omitzero"`
	AgentName    string `json:"agentName,omitzero"`
	// StartMicros and EndMicros are Unix times. Two events that overlap are in no order.
	StartMicros int64 `json:"startMicros,omitzero"`
	EndMicros   int64 `json:"endMicros,omitzero"`
	// SeenBy is set on an event that evalatch itself witnessed: SeenByMock or SeenByScript.
	SeenBy string `json:"seenBy,omitzero"`
	// Unplaced marks a call that only the mock saw, among reported events that have no times.
	Unplaced bool `json:"unplaced,omitzero"`
	// ReportedLate marks a call that the agent lists at the end of its turn, whenever it made it.
	ReportedLate bool `json:"reportedLate,omitzero"`
	// TurnIndex counts from 0.
	TurnIndex int32 `json:"turnIndex,omitzero"`
}

// The witnesses of an event.
const (
	SeenByMock   = "mock"
	SeenByScript = "script"
)

// Sight is what a trace's source can see. A check about anything else cannot be made. The zero value sees all.
type Sight struct {
	// Kinds, unless nil, are the only kinds of event that would show.
	Kinds []Kind `json:"kinds,omitzero"`
	// Tools, unless nil, are the only tools whose calls would show.
	Tools []string `json:"tools,omitzero"`
}

// Arguments returns the event's arguments. Anything but an object is an error, never a
// mismatch: arguments sent as a JSON string would otherwise slip past every forbidden match.
func (e *Event) Arguments() (map[string]any, error) {
	value, err := e.Args.Get("args")
	if err != nil {
		return nil, err
	}
	object, ok := value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("args is %s, not an object", jsonvalue.Excerpt(value))
	}
	return object, nil
}

// Usage is what a trial consumed. Unknown is nil, never zero.
type Usage struct {
	InputTokens  *float64 `json:"inputTokens,omitzero"`
	OutputTokens *float64 `json:"outputTokens,omitzero"`
	CostUSD      *float64 `json:"costUSD,omitzero"`
	// The cache's tokens are part of the input, and those of reasoning part of the output.
	CacheReadTokens  *float64 `json:"cacheReadTokens,omitzero"`
	CacheWriteTokens *float64 `json:"cacheWriteTokens,omitzero"`
	ReasoningTokens  *float64 `json:"reasoningTokens,omitzero"`
}

func (u *Usage) amounts() [6]**float64 {
	return [...]**float64{&u.InputTokens, &u.OutputTokens, &u.CostUSD, &u.CacheReadTokens, &u.CacheWriteTokens, &u.ReasoningTokens}
}

// Sum adds up the parts of a trial. A total is unknown if any part's is; a subset, only if every part's is.
func Sum(parts ...Usage) (sum Usage) {
	const totals = 3
	for i, amount := range sum.amounts() {
		for _, part := range parts {
			if value := *part.amounts()[i]; value != nil && *amount != nil {
				*amount = new(**amount + *value)
			} else if value != nil {
				*amount = value
			} else if i < totals {
				*amount = nil
				break
			}
		}
	}
	return sum
}

// Value is JSON that is parsed only if a check looks at it.
type Value struct {
	raw    jsontext.Value
	parsed any
}

// ValueOf wraps JSON that may be absent.
func ValueOf(raw jsontext.Value) *Value { return &Value{raw: raw} }

// Captured is false for a value that was absent or null.
func (v *Value) Captured() bool { return len(v.raw) > 0 && v.raw.Kind() != 'n' }

// Get returns the value, or an error that calls it by name if it was not captured.
func (v *Value) Get(name string) (any, error) {
	if !v.Captured() {
		return nil, Uncaptured(name)
	}
	if v.parsed == nil {
		parsed, err := jsonvalue.Parse(v.raw)
		if err != nil {
			return nil, fmt.Errorf("%s cannot be read: %w", name, err)
		}
		v.parsed = parsed
	}
	return v.parsed, nil
}

// Uncaptured is the error of a check that needs something that the trace lacks.
func Uncaptured(name string) error {
	return fmt.Errorf("%s is absent or null in what the agent reported", name)
}
