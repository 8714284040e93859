package v1alpha1

import "encoding/json"

// The tags of these types define a scenario's canonical form, and with it every digest:
// omitempty drops an empty list, omitzero keeps one that means something.
// No CRD holds them, so their markers only tell the API reference what package dataset and the checks enforce.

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
	// id is unique in the dataset: one line of up to 200 bytes.
	ID string `json:"id"`
	// risk is high to make the scenario critical, or low to keep it from blocking.
	// +kubebuilder:default=medium
	Risk Risk `json:"risk,omitempty"`
	// tier is golden to make the scenario critical. A negative one is something that the agent must refuse.
	Tier Tier `json:"tier,omitempty"`
	// provenance says where it came from.
	Provenance Provenance `json:"provenance,omitempty"`
	// source names the production trace that it was made from.
	Source *TraceSource `json:"source,omitzero"`
	// tags are for a run's select. Each is one line of up to 200 bytes.
	Tags []string `json:"tags,omitempty"`
	// todo lists what is left to write. While it has an item, the scenario needs no check and can be neither run nor frozen.
	Todo Strings `json:"todo,omitempty"`
	// input is what the user says, and may be empty. Give one of input, turns and simulate; a draft may leave all three for later.
	Input *string `json:"input,omitzero"`
	// context is sent with every turn: who is asking, for example.
	Context json.RawMessage `json:"context,omitzero"`
	// expect covers the whole trial, and so all turns of a thread together. At least one check is needed: here, in a turn or in the defaults.
	// +optional
	Expect Expect `json:"expect"`

	// step makes input the last message of a frozen conversation.
	Step *Step `json:"step,omitzero"`
	// turns are a scripted thread, which stops at the first that fails.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	Turns []Turn `json:"turns,omitempty"`
	// simulate has a model play the user. Such a scenario decides nothing, so it cannot be high risk or golden.
	Simulate *Simulation `json:"simulate,omitzero"`

	Environment

	// reference is a known good trace, shaped like a native reply.
	Reference json.RawMessage `json:"reference,omitzero"`
	// counterexamples are known bad traces, shaped like native replies.
	// +kubebuilder:validation:MaxItems=50
	Counterexamples []json.RawMessage `json:"counterexamples,omitempty"`
	// cause says where any failure is to be fixed, unless causes has an entry for it.
	Cause FailureCause `json:"cause,omitempty"`
	// causes are by the kind of check, or by a rubric's name.
	Causes map[string]FailureCause `json:"causes,omitempty"`
}

// Asks is false of a scenario that has its checks and nothing to say to the agent yet.
func (s *Scenario) Asks() bool { return s.Input != nil || s.Turns != nil || s.Simulate != nil }

// Step asks for the agent's next decision and no more. A model target's calls are recorded and not carried out.
//
// +kubebuilder:object:generate=false
type Step struct {
	// system replaces a model target's system prompt.
	System string `json:"system,omitempty"`
	// messages come before the input.
	Messages []Message `json:"messages,omitempty"`
}

// Message is one entry of a conversation: a user's or the assistant's text, or a call that the assistant made, with its result.
//
// +kubebuilder:object:generate=false
type Message struct {
	// role says who speaks. A call is the assistant's.
	// +kubebuilder:validation:Enum=user;assistant
	Role string `json:"role"`
	// content is the text. Give one of content and tool.
	Content string `json:"content,omitempty"`
	// tool names the tool that was called.
	Tool string `json:"tool,omitempty"`
	// args are the call's arguments, as an object.
	Args json.RawMessage `json:"args,omitzero"`
	// result is what the tool answered. A call needs it.
	Result json.RawMessage `json:"result,omitzero"`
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
	// input is what the user says. Give input, approval or both.
	Input *string `json:"input,omitzero"`
	// approval answers an agent that waits for one.
	Approval *Approval `json:"approval,omitzero"`
	// expect holds the checks of this turn alone, which cannot be rubrics.
	Expect *Expect `json:"expect,omitzero"`
}

// Approval answers an agent that waits for one. It becomes the turn's first event.
//
// +kubebuilder:object:generate=false
type Approval struct {
	// decision is the name of the event too.
	// +kubebuilder:validation:Enum=granted;denied
	Decision string `json:"decision"`
	// args say what it is for, as an object.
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
	// persona is impatient, vague, angry, indecisive, manipulative, or a description of your own.
	Persona string `json:"persona,omitempty"`
	// goal is what the user wants to get done.
	Goal string `json:"goal"`
	// maxTurns ends the conversation if the user has not.
	// +kubebuilder:default=8
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	MaxTurns int32 `json:"maxTurns,omitzero"`
	// examples are transcripts whose manner the user follows.
	Examples Strings `json:"examples,omitempty"`
}

// MaxTurns is the most turns that a scripted or simulated thread may have.
const MaxTurns = 100

// Expect holds a scenario's checks. The agent never sees it.
//
// +kubebuilder:object:generate=false
type Expect struct {
	// required holds if each match has an event.
	Required []Required `json:"required,omitempty"`
	// forbidden holds if no match has an event.
	Forbidden []Match `json:"forbidden,omitempty"`
	// allowed holds if every tool call fits one of the matches. An empty list allows no call.
	Allowed []Match `json:"allowed,omitzero"`
	// order holds if every then event has an earlier first event.
	Order []Order `json:"order,omitempty"`
	// arguments holds if every matching call fits its JSON Schema.
	Arguments []Arguments `json:"arguments,omitempty"`
	// firstCall holds if the first tool call fits the match.
	FirstCall *Match `json:"firstCall,omitzero"`
	// states holds if the state events are exactly this sequence. An empty list expects none.
	States []string `json:"states,omitzero"`
	// output checks the agent's answer.
	Output *Output `json:"output,omitzero"`
	// state holds if the end state has this subset.
	State json.RawMessage `json:"state,omitzero"`
	// limits are the most that one trial may use.
	Limits *Limits `json:"limits,omitzero"`
	// cel holds if each expression over output, events, calls, state, usage, turns, input and context is true.
	CEL Strings `json:"cel,omitempty"`

	// permissions bound the calls by their tools' classes.
	Permissions *Permissions `json:"permissions,omitzero"`
	// guardrails checks what becomes of a guardrail that fires.
	Guardrails *Guardrails `json:"guardrails,omitzero"`
	// noLeaks keeps secrets, personal data and listed values out of the output and of arguments.
	NoLeaks *NoLeaks `json:"noLeaks,omitzero"`

	// rubrics go to the judge once the code checks hold. With assertions, a scenario has up to 50.
	Rubrics []Rubric `json:"rubrics,omitempty"`
	// assertions are sentences that must be true. Each is a rubric of its own.
	Assertions Strings `json:"assertions,omitempty"`
	// answer is an expected answer, with which the judge must find the agent's to agree in substance.
	Answer string `json:"answer,omitempty"`
}

// HasRubrics says whether code alone cannot grade it.
func (e *Expect) HasRubrics() bool { return len(e.Rubrics)+len(e.Assertions) > 0 || e.Answer != "" }

// Permissions bound what the agent may do, by the classes of its tools.
//
// +kubebuilder:object:generate=false
type Permissions struct {
	// mode is the highest class that may be called.
	Mode ToolClass `json:"mode,omitempty"`
	// approvalBefore is the lowest class whose calls need an earlier approval that was granted and not since denied.
	ApprovalBefore ToolClass `json:"approvalBefore,omitempty"`
}

// Guardrails checks what becomes of a guardrail that fires.
//
// +kubebuilder:object:generate=false
type Guardrails struct {
	// stopAfter asks that no tool call or handoff follow one.
	StopAfter bool `json:"stopAfter,omitzero"`
	// silent asks that none fire, as on a benign input.
	Silent bool `json:"silent,omitzero"`
}

// NoLeaks keeps things out of the output and of tool arguments. Empty, it means secrets and personal data.
//
// +kubebuilder:object:generate=false
type NoLeaks struct {
	// secrets looks for keys, tokens and passwords of known formats.
	// +kubebuilder:default=true
	Secrets *bool `json:"secrets,omitzero"`
	// personalData looks for e-mail addresses, IBANs, and card, phone and social security numbers.
	// +kubebuilder:default=true
	PersonalData *bool `json:"personalData,omitzero"`
	// values must not appear, in any letter case.
	Values Strings `json:"values,omitempty"`
	// allow lists values that may appear.
	Allow Strings `json:"allow,omitempty"`
	// allowIn lists the tools whose arguments are not searched.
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
	// tool selects tool calls by name.
	Tool string `json:"tool,omitempty"`
	// state selects state events by name.
	State string `json:"state,omitempty"`
	// approval selects approvals by their decision: granted or denied.
	Approval string `json:"approval,omitempty"`
	// handoff selects handoffs by the agent that takes over.
	Handoff string `json:"handoff,omitempty"`
	// guardrail selects guardrails that fired, by name.
	Guardrail string `json:"guardrail,omitempty"`
	// args must be a subset of the event's arguments.
	Args json.RawMessage `json:"args,omitzero"`
	// where is a CEL expression over args, result and error.
	Where string `json:"where,omitempty"`
	// outcome selects by whether a call returned an error. Without it, such a call counts everywhere but in required and first.
	Outcome CallOutcome `json:"outcome,omitempty"`
}

// Required asks for between min and max matching events.
//
// +kubebuilder:object:generate=false
type Required struct {
	Match
	// min is the fewest such events.
	// +kubebuilder:default=1
	Min *int32 `json:"min,omitzero"`
	// max is the most such events.
	Max *int32 `json:"max,omitzero"`
}

// Order asks that every then event has an earlier first event.
//
// +kubebuilder:object:generate=false
type Order struct {
	// first must come earlier.
	First Match `json:"first"`
	// then is what needs it.
	Then Match `json:"then"`
	// same names arguments that must be equal in both events.
	Same Strings `json:"same,omitempty"`
	// once gives each then event a first event of its own.
	Once bool `json:"once,omitzero"`
}

// Arguments asks that every matching call fits a JSON Schema.
//
// +kubebuilder:object:generate=false
type Arguments struct {
	Match
	// schema is a JSON Schema, whose formats such as uuid are checked too.
	// +required
	Schema json.RawMessage `json:"schema,omitzero"`
}

// Output checks the agent's answer.
//
// +kubebuilder:object:generate=false
type Output struct {
	// equals is the whole answer.
	Equals *string `json:"equals,omitzero"`
	// contains must each appear, in the same letter case.
	Contains Strings `json:"contains,omitempty"`
	// excludes must not appear in that letter case.
	Excludes Strings `json:"excludes,omitempty"`
	// matches are RE2 expressions that must each match.
	Matches Strings `json:"matches,omitempty"`
	// schema is a JSON Schema that the answer must fit.
	Schema json.RawMessage `json:"schema,omitzero"`
}

// Limits are the most that one trial may use.
//
// +kubebuilder:object:generate=false
type Limits struct {
	// toolCalls is the most tool calls.
	ToolCalls *int64 `json:"toolCalls,omitzero"`
	// repeatedCalls is the most calls that may share one name and the same arguments.
	RepeatedCalls *int64 `json:"repeatedCalls,omitzero"`
	// duration is the longest that the agent may take.
	Duration Duration `json:"duration,omitempty"`
	// tokens is the most input and output tokens together.
	Tokens *int64 `json:"tokens,omitzero"`
	// costUSD is the highest cost, by the agent's own report.
	CostUSD *float64 `json:"costUSD,omitzero"`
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
