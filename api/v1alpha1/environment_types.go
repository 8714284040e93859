package v1alpha1

import (
	"encoding/json"
	"slices"
)

// Environment is what a scenario's agent acts on.
//
// +kubebuilder:object:generate=false
type Environment struct {
	// tools are the agent's tools. One replaces the dataset's of the same name.
	Tools []Tool `json:"tools,omitempty"`
	// initialState is the object that the mock tools' effects start from in each trial.
	InitialState json.RawMessage `json:"initialState,omitzero"`
	// setup is called in order, before the first turn.
	Setup []Hook `json:"setup,omitempty"`
	// teardown is called in order at the end, even after a failed setup.
	Teardown []Hook `json:"teardown,omitempty"`
	// probes read the real state after each turn. Each answer goes under its key in the trace's state.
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
	// name is what the agent calls it, and what checks name.
	Name string `json:"name"`
	// class is for the permissions check. A tool without one counts as external.
	Class ToolClass `json:"class,omitempty"`
	// description is offered to the agent with a mock.
	Description string `json:"description,omitempty"`
	// inputSchema is the JSON Schema of a mock's arguments, of type object.
	InputSchema json.RawMessage `json:"inputSchema,omitzero"`
	// replies make it a mock. They are tried in order, and the first that fits answers.
	Replies []MockReply `json:"replies,omitempty"`
}

// MockReply is one answer of a mock tool.
//
// +kubebuilder:object:generate=false
type MockReply struct {
	// args must be a subset of the call's arguments for it to fit.
	Args json.RawMessage `json:"args,omitzero"`
	// where is CEL over args and state that must be true for it to fit.
	Where string `json:"where,omitempty"`
	// times is how often it answers in one trial; without it, always.
	Times int32 `json:"times,omitzero"`

	// result is the answer. Give one of result, resultFrom and error.
	Result json.RawMessage `json:"result,omitzero"`
	// resultFrom is CEL over args and state that gives the answer.
	ResultFrom string `json:"resultFrom,omitempty"`
	// error is the text of a tool error.
	Error string `json:"error,omitempty"`
	// delay is how long the answer takes. Other calls do not wait for it.
	Delay Duration `json:"delay,omitempty"`

	// effect is a JSON merge patch on the trial's state, in which null removes a key.
	Effect json.RawMessage `json:"effect,omitzero"`
	// effectFrom is CEL over args and state that gives such a patch.
	EffectFrom string `json:"effectFrom,omitempty"`
}

// Hook is an HTTP call that belongs to a trial. {{sessionId}} in its URL or in a text of its body is the trial's session.
//
// +kubebuilder:object:generate=false
type Hook struct {
	// url is absolute, or a path on the agent's own host.
	URL string `json:"url"`
	// method is by default GET, or POST with a body.
	// +kubebuilder:validation:Enum=GET;POST;PUT;PATCH;DELETE
	Method string `json:"method,omitempty"`
	// body is sent as JSON.
	Body json.RawMessage `json:"body,omitzero"`
}
