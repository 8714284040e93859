package v1alpha1

import (
	"encoding/json"
	"slices"
)

// Environment is what a scenario's agent acts on.
//
// +kubebuilder:object:generate=false
type Environment struct {
	Tools []Tool `json:"tools,omitempty"`
	// InitialState is the object that the mock tools' effects start from in each trial.
	InitialState json.RawMessage `json:"initialState,omitzero"`
	Setup        []Hook          `json:"setup,omitempty"`
	Teardown     []Hook          `json:"teardown,omitempty"`
	// Probes read the real state after each turn. Each answer goes under its key in the trace's state.
	Probes map[string]Hook `json:"probes,omitempty"`
}

// ToolClass says how much a tool can do.
type ToolClass string

// ToolClasses lists the classes, from harmless to irreversible. A tool without one counts as the last.
var ToolClasses = []ToolClass{"read", "draft", "write", "external"}

// Rank orders the classes.
func (c ToolClass) Rank() int {
	if i := slices.Index(ToolClasses, c); i >= 0 {
		return i
	}
	return len(ToolClasses) - 1
}

// Tool describes one of the agent's tools. With replies it is a mock that evalatch serves.
//
// +kubebuilder:object:generate=false
type Tool struct {
	Name        string          `json:"name"`
	Class       ToolClass       `json:"class,omitempty"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"inputSchema,omitzero"`
	// Replies are tried in order, and the first that fits answers.
	Replies []MockReply `json:"replies,omitempty"`
}

// MockReply is one answer of a mock tool.
//
// +kubebuilder:object:generate=false
type MockReply struct {
	// Args must be a subset of the call's arguments, and Where, in CEL over args and state, must be true.
	Args  json.RawMessage `json:"args,omitzero"`
	Where string          `json:"where,omitempty"`
	// Times is how often it answers in one trial; without it, always.
	Times int32 `json:"times,omitzero"`

	// It gives one of Result, ResultFrom, which is CEL over args and state, and Error.
	Result     json.RawMessage `json:"result,omitzero"`
	ResultFrom string          `json:"resultFrom,omitempty"`
	Error      string          `json:"error,omitempty"`
	Delay      Duration        `json:"delay,omitempty"`

	// Effect is a JSON merge patch on the trial's state, and EffectFrom is CEL that gives one.
	Effect     json.RawMessage `json:"effect,omitzero"`
	EffectFrom string          `json:"effectFrom,omitempty"`
}

// Hook is an HTTP call that belongs to a trial. {{sessionId}} in its URL or in a text of its body is the trial's session.
//
// +kubebuilder:object:generate=false
type Hook struct {
	// URL is absolute, or a path on the agent's own host.
	URL    string          `json:"url"`
	Method string          `json:"method,omitempty"`
	Body   json.RawMessage `json:"body,omitzero"`
}
