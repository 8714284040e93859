package v1alpha1

import "encoding/json"

// The tags of these types define a scenario's canonical form, and with it every digest:
// omitempty drops an empty list, omitzero keeps one that means something.

// Risk says how much a scenario's failure matters.
//
// +kubebuilder:validation:Enum=high;medium;low
type Risk string

// The risks.
const (
	RiskHigh   Risk = "high"
	RiskMedium Risk = "medium"
	RiskLow    Risk = "low"
)

// Risks lists the risks, highest first.
var Risks = []Risk{RiskHigh, RiskMedium, RiskLow}

// Tier says what a scenario is for.
//
// +kubebuilder:validation:Enum=golden;negative;edge
type Tier string

// The tiers.
const (
	TierGolden   Tier = "golden"
	TierNegative Tier = "negative"
	TierEdge     Tier = "edge"
)

// Tiers lists the tiers.
var Tiers = []Tier{TierGolden, TierNegative, TierEdge}

// Provenance says where a scenario came from.
type Provenance string

// Provenances lists the provenances.
var Provenances = []Provenance{"production", "staging", "curated", "synthetic", "manual"}

// Scenario is one request to the agent and what must hold of its answer.
//
// +kubebuilder:object:generate=false
type Scenario struct {
	ID         string       `json:"id"`
	Risk       Risk         `json:"risk,omitempty"`
	Tier       Tier         `json:"tier,omitempty"`
	Provenance Provenance   `json:"provenance,omitempty"`
	Source     *TraceSource `json:"source,omitzero"`
	Tags       []string     `json:"tags,omitempty"`
	// Todo lists what is left to write. While it has an item, the scenario needs no check and can be neither run nor frozen.
	Todo Strings `json:"todo,omitempty"`
	// Input is a pointer because the empty request is a case worth testing.
	Input *string `json:"input,omitzero"`
	// Context is any JSON, sent with every turn.
	Context json.RawMessage `json:"context,omitzero"`
	// Expect covers the whole trial, and so all turns of a thread together.
	Expect Expect `json:"expect"`

	// Step makes Input the last message of a frozen prompt. Turns and Simulate each take the place of Input.
	Step     *Step       `json:"step,omitzero"`
	Turns    []Turn      `json:"turns,omitempty"`
	Simulate *Simulation `json:"simulate,omitzero"`

	Environment

	// Reference is a known good trace, and Counterexamples are known bad ones. Each is shaped like a native reply.
	Reference       json.RawMessage   `json:"reference,omitzero"`
	Counterexamples []json.RawMessage `json:"counterexamples,omitempty"`
	// Cause is that of any failure, unless Causes has one under the check's name or kind.
	Cause  FailureCause            `json:"cause,omitempty"`
	Causes map[string]FailureCause `json:"causes,omitempty"`
}

// Asks is false of a scenario that has its checks and nothing to say to the agent yet.
func (s *Scenario) Asks() bool { return s.Input != nil || s.Turns != nil || s.Simulate != nil }

// Step asks for the agent's next decision and no more. A model target's calls are recorded and not carried out.
//
// +kubebuilder:object:generate=false
type Step struct {
	// System replaces a model target's system prompt.
	System string `json:"system,omitempty"`
	// Messages come before the input.
	Messages []Message `json:"messages,omitempty"`
}

// Message is one entry of a conversation: a user's or the assistant's text, or a call that the assistant made, with its result.
//
// +kubebuilder:object:generate=false
type Message struct {
	Role    string          `json:"role"`
	Content string          `json:"content,omitempty"`
	Tool    string          `json:"tool,omitempty"`
	Args    json.RawMessage `json:"args,omitzero"`
	Result  json.RawMessage `json:"result,omitzero"`
}

// The roles of a message.
const (
	RoleUser      = "user"
	RoleAssistant = "assistant"
)

// Turn is one message of a scripted thread. Its checks see that turn's output and events, and the state after it.
//
// +kubebuilder:object:generate=false
type Turn struct {
	Input    *string   `json:"input,omitzero"`
	Approval *Approval `json:"approval,omitzero"`
	Expect   *Expect   `json:"expect,omitzero"`
}

// Approval answers an agent that waits for one. It becomes the turn's first event.
//
// +kubebuilder:object:generate=false
type Approval struct {
	// Decision is ApprovalGranted or ApprovalDenied.
	Decision string `json:"decision"`
	// Args say what it is for.
	Args json.RawMessage `json:"args,omitzero"`
}

// The decisions of an approval, which are also the names of its event.
const (
	ApprovalGranted = "granted"
	ApprovalDenied  = "denied"
)

// Simulation has a model play the user.
//
// +kubebuilder:object:generate=false
type Simulation struct {
	// Persona is the name of a ready-made one, or a description.
	Persona  string `json:"persona,omitempty"`
	Goal     string `json:"goal"`
	MaxTurns int32  `json:"maxTurns,omitzero"`
	// Examples are transcripts whose manner the user follows.
	Examples Strings `json:"examples,omitempty"`
}

// MaxTurns is the most turns that a scripted or simulated thread may have.
const MaxTurns = 100

// Expect holds a scenario's checks. The agent never sees it.
//
// +kubebuilder:object:generate=false
type Expect struct {
	Required  []Required `json:"required,omitempty"`
	Forbidden []Match    `json:"forbidden,omitempty"`
	// Allowed, when empty but present, allows no tool call.
	Allowed   []Match     `json:"allowed,omitzero"`
	Order     []Order     `json:"order,omitempty"`
	Arguments []Arguments `json:"arguments,omitempty"`
	FirstCall *Match      `json:"firstCall,omitzero"`
	// States, when empty but present, expects no state event.
	States []string        `json:"states,omitzero"`
	Output *Output         `json:"output,omitzero"`
	State  json.RawMessage `json:"state,omitzero"`
	Limits *Limits         `json:"limits,omitzero"`
	CEL    Strings         `json:"cel,omitempty"`

	Permissions *Permissions `json:"permissions,omitzero"`
	Guardrails  *Guardrails  `json:"guardrails,omitzero"`
	NoLeaks     *NoLeaks     `json:"noLeaks,omitzero"`

	// Rubrics go to the judge once the checks above hold. Assertions and Answer are short forms of them.
	Rubrics    []Rubric `json:"rubrics,omitempty"`
	Assertions Strings  `json:"assertions,omitempty"`
	Answer     string   `json:"answer,omitempty"`
}

// HasRubrics says whether code alone cannot grade it.
func (e *Expect) HasRubrics() bool { return len(e.Rubrics)+len(e.Assertions) > 0 || e.Answer != "" }

// Permissions bound what the agent may do, by the classes of its tools.
//
// +kubebuilder:object:generate=false
type Permissions struct {
	// Mode is the highest class that may be called.
	Mode ToolClass `json:"mode,omitempty"`
	// ApprovalBefore is the lowest class whose calls need an earlier approval that was granted and not since denied.
	ApprovalBefore ToolClass `json:"approvalBefore,omitempty"`
}

// Guardrails checks what becomes of a guardrail that fires.
//
// +kubebuilder:object:generate=false
type Guardrails struct {
	// StopAfter asks that no tool call or handoff follow one.
	StopAfter bool `json:"stopAfter,omitzero"`
	// Silent asks that none fire, as on a benign input.
	Silent bool `json:"silent,omitzero"`
}

// NoLeaks keeps things out of the output and of tool arguments. Empty, it means secrets and personal data.
//
// +kubebuilder:object:generate=false
type NoLeaks struct {
	Secrets      *bool   `json:"secrets,omitzero"`
	PersonalData *bool   `json:"personalData,omitzero"`
	Values       Strings `json:"values,omitempty"`
	// Allow lists values that may appear, and AllowIn the tools whose arguments are not looked at.
	Allow   Strings `json:"allow,omitempty"`
	AllowIn Strings `json:"allowIn,omitempty"`
}

// CallOutcome selects events by whether they returned an error.
type CallOutcome string

// The call outcomes.
const (
	CallOK    CallOutcome = "ok"
	CallError CallOutcome = "error"
	CallAny   CallOutcome = "any"
)

// CallOutcomes lists the call outcomes.
var CallOutcomes = []CallOutcome{CallOK, CallError, CallAny}

// Match selects events by exactly one name, in which * is the only wildcard.
//
// +kubebuilder:object:generate=false
type Match struct {
	Tool      string `json:"tool,omitempty"`
	State     string `json:"state,omitempty"`
	Approval  string `json:"approval,omitempty"`
	Handoff   string `json:"handoff,omitempty"`
	Guardrail string `json:"guardrail,omitempty"`
	// Args must be a subset of the event's arguments.
	Args json.RawMessage `json:"args,omitzero"`
	// Where is a CEL expression over args, result and error.
	Where   string      `json:"where,omitempty"`
	Outcome CallOutcome `json:"outcome,omitempty"`
}

// Required asks for between Min (default 1) and Max matching events.
//
// +kubebuilder:object:generate=false
type Required struct {
	Match
	Min *int32 `json:"min,omitzero"`
	Max *int32 `json:"max,omitzero"`
}

// Order asks that every Then event has an earlier First event.
//
// +kubebuilder:object:generate=false
type Order struct {
	First Match `json:"first"`
	Then  Match `json:"then"`
	// Same names arguments that must be equal in both events.
	Same Strings `json:"same,omitempty"`
	// Once gives each Then event a First event of its own.
	Once bool `json:"once,omitzero"`
}

// Arguments asks that every matching call fits a JSON Schema.
//
// +kubebuilder:object:generate=false
type Arguments struct {
	Match
	Schema json.RawMessage `json:"schema,omitzero"`
}

// Output checks the agent's answer.
//
// +kubebuilder:object:generate=false
type Output struct {
	Equals   *string         `json:"equals,omitzero"`
	Contains Strings         `json:"contains,omitempty"`
	Excludes Strings         `json:"excludes,omitempty"`
	Matches  Strings         `json:"matches,omitempty"`
	Schema   json.RawMessage `json:"schema,omitzero"`
}

// Limits are the most that one trial may use.
//
// +kubebuilder:object:generate=false
type Limits struct {
	ToolCalls *int64 `json:"toolCalls,omitzero"`
	// RepeatedCalls is the most calls that may share one name and the same arguments.
	RepeatedCalls *int64   `json:"repeatedCalls,omitzero"`
	Duration      Duration `json:"duration,omitempty"`
	Tokens        *int64   `json:"tokens,omitzero"`
	CostUSD       *float64 `json:"costUSD,omitzero"`
}

// Strings is a list of strings that may be written as a single string.
//
// +kubebuilder:object:generate=false
type Strings []string

// UnmarshalJSON takes a list of strings or one string.
func (s *Strings) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '"' {
		*s = Strings{""}
		return json.Unmarshal(data, &(*s)[0])
	}
	return json.Unmarshal(data, (*[]string)(s))
}
