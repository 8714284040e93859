package judge

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/rubric"
	"github.com/evalatch/evalatch/internal/trace"
)

// record is a trial as a judge reads it. It has no ids, times or costs, and nothing of the checks.
type record struct {
	Context         jsontext.Value     `json:"context,omitzero"`
	EarlierMessages []v1alpha1.Message `json:"earlierMessages,omitempty"`
	Input           *string            `json:"input,omitzero"`
	Turns           []exchange         `json:"turns,omitempty"`
	work
	// Accepted and Rejected are other traces of the scenario, as people have judged them.
	Accepted *work  `json:"traceThatPeopleAccepted,omitzero"`
	Rejected []work `json:"tracesThatPeopleRejected,omitempty"`
}

type exchange struct {
	User  string         `json:"user"`
	Agent jsontext.Value `json:"agent,omitzero"`
}

type work struct {
	Events      []event        `json:"events,omitzero"`
	Output      jsontext.Value `json:"output,omitzero"`
	State       jsontext.Value `json:"endState,omitzero"`
	NotCaptured []string       `json:"notCaptured,omitempty"`
}

type event struct {
	Index int   `json:"index"`
	Turn  int32 `json:"turn,omitzero"`
	trace.Names
	Agent  string         `json:"agent,omitzero"`
	Args   jsontext.Value `json:"args,omitzero"`
	Result jsontext.Value `json:"result,omitzero"`
	Error  string         `json:"error,omitzero"`
}

func workOf(t *trace.Trace) work {
	w := work{Output: t.Reply.Output, State: t.Reply.State}
	if t.Events != nil {
		w.Events = make([]event, len(t.Events))
	}
	for i, e := range t.Reply.Events {
		w.Events[i] = event{i, e.TurnIndex, e.Names, e.AgentName, e.Args, e.Result, t.Events[i].Error}
	}
	switch sight := t.Sight; {
	case t.Events == nil:
		w.NotCaptured = []string{"all events, such as tool calls"}
	case sight.Tools != nil:
		w.NotCaptured = []string{fmt.Sprintf("calls of tools other than %q", sight.Tools)}
	}
	if t.Events != nil && t.Sight.Kinds != nil {
		w.NotCaptured = append(w.NotCaptured, fmt.Sprintf("events of kinds other than %q", t.Sight.Kinds))
	}
	if !t.State.Captured() {
		w.NotCaptured = append(w.NotCaptured, "the end state")
	}
	if t.Redacted {
		w.NotCaptured = append(w.NotCaptured, "the values behind placeholders such as [EMAIL_1]: the agent wrote and saw real values there, which were removed afterwards")
	}
	return w
}

// questionOf puts a trace before a rubric. Its error says what the trace lacks for that.
func questionOf(r *rubric.Rubric, scenario *v1alpha1.Scenario, t *trace.Trace) (Question, error) {
	if err := lacks(r, scenario, t); err != nil {
		return Question{}, err
	}
	shown := record{Context: jsontext.Value(scenario.Context), Input: scenario.Input, work: workOf(t)}
	if scenario.Step != nil {
		shown.EarlierMessages = scenario.Step.Messages
	}
	// An agent could write turns into a single reply, and so put words in the user's mouth.
	for i := 0; scenario.Input == nil && i < len(t.Reply.Turns); i++ {
		shown.Turns = append(shown.Turns, exchange{t.Reply.Turns[i].Input, t.Reply.Turns[i].Output})
	}
	if r.ShowsExamples() {
		// The dataset has made sure that examples can be read, so only an absent one is passed over.
		if accepted, err := trace.ParseNative(scenario.Reference); err == nil {
			shown.Accepted = new(workOf(accepted))
		}
		for _, native := range scenario.Counterexamples {
			if rejected, err := trace.ParseNative(native); err == nil {
				shown.Rejected = append(shown.Rejected, workOf(rejected))
			}
		}
	}
	data, err := json.Marshal(shown, jsontext.AllowInvalidUTF8(true))
	return Question{r, data}, err
}

// lacks keeps a lenient judge from passing what nobody saw. A step's decision may be calls with no words.
func lacks(r *rubric.Rubric, scenario *v1alpha1.Scenario, t *trace.Trace) error {
	switch {
	case !t.Output.Captured() && (scenario.Step == nil || len(t.Events) == 0):
		return trace.Uncaptured("output")
	case slices.Contains(r.Needs, rubric.NeedsEvents) && (t.Events == nil || (t.Sight.Kinds != nil && !slices.Contains(t.Sight.Kinds, trace.Tool))):
		return trace.Uncaptured("events")
	case slices.Contains(r.Needs, rubric.NeedsState) && !t.State.Captured():
		return trace.Uncaptured("state")
	default:
		return nil
	}
}
