package inspect

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/trace"
)

// Story is a trace in the order of its conversation, with each score beside what it is about.
// Its text and JSON are the agent's, and must be shown as text.
type Story struct {
	Trace          string        `json:"trace"`
	Run            string        `json:"run,omitzero"`
	Scenario       string        `json:"scenario"`
	Trial          int32         `json:"trial"`
	Outcome        trace.Outcome `json:"outcome"`
	Message        string        `json:"message,omitzero"`
	DurationMicros int64         `json:"durationMicros,omitzero"`

	Context jsontext.Value `json:"context,omitzero"`
	// Earlier is the conversation that the agent was given before the first turn.
	Earlier []v1alpha1.Message `json:"earlier,omitempty"`
	// Turns has at least one.
	Turns []Turn `json:"turns"`
	// EventsCaptured tells an agent that did nothing from one that did not say.
	EventsCaptured bool           `json:"eventsCaptured"`
	State          jsontext.Value `json:"state,omitzero"`
	Usage          trace.Usage    `json:"usage,omitzero"`
	// Scores are those that point to no event.
	Scores []trace.Score `json:"scores,omitempty"`
}

// Turn is what the user said, what the agent did, and what it answered.
type Turn struct {
	Input  string         `json:"input"`
	Steps  []Step         `json:"steps"`
	Output jsontext.Value `json:"output,omitzero"`
}

// Step is an event.
type Step struct {
	// Index is its place among the trace's events.
	Index int `json:"index"`
	// Depth counts the events that it happened within, as a sub-agent's call does.
	Depth  int            `json:"depth,omitzero"`
	Kind   trace.Kind     `json:"kind"`
	Name   string         `json:"name"`
	Agent  string         `json:"agent,omitzero"`
	Args   jsontext.Value `json:"args,omitzero"`
	Result jsontext.Value `json:"result,omitzero"`
	Error  string         `json:"error,omitzero"`
	// DurationMicros is zero if it is not known.
	DurationMicros int64         `json:"durationMicros,omitzero"`
	Scores         []trace.Score `json:"scores,omitempty"`
}

// Tell makes the story of an attempt or a production trace. One that got no reply has only its input.
func Tell(subject *label.Subject) (*Story, error) {
	var scenario v1alpha1.Scenario
	told := &trace.Trace{Reply: &trace.Reply{}}
	var err error
	if len(subject.Scenario) > 0 {
		err = json.Unmarshal(subject.Scenario, &scenario, jsontext.AllowInvalidUTF8(true))
	}
	if err == nil && len(subject.Native) > 0 {
		told, err = trace.ParseNative(subject.Native)
	}
	if err != nil {
		return nil, fmt.Errorf("trace %s cannot be read: %w", subject.Trace, err)
	}
	story := &Story{
		Trace: subject.Trace, Run: subject.Run, Scenario: subject.ScenarioID, Trial: subject.Trial,
		Outcome: subject.Outcome, Message: subject.Message, DurationMicros: subject.DurationMicros,
		Context: jsontext.Value(scenario.Context), Turns: turnsOf(&scenario, told.Reply),
		EventsCaptured: told.Events != nil, State: told.Reply.State, Usage: told.Usage,
	}
	if scenario.Step != nil {
		story.Earlier = scenario.Step.Messages
	}
	steps, eventsOfTurn := stepsOf(told)
	for _, score := range subject.Scores {
		if at, found := eventOf(&score, len(steps), eventsOfTurn); found {
			steps[at].Scores = append(steps[at].Scores, score)
		} else {
			story.Scores = append(story.Scores, score)
		}
	}
	for i, step := range steps {
		turn := &story.Turns[min(max(int(told.Events[i].TurnIndex), 0), len(story.Turns)-1)]
		turn.Steps = append(turn.Steps, step)
	}
	return story, nil
}

func turnsOf(scenario *v1alpha1.Scenario, reply *trace.Reply) (turns []Turn) {
	for _, exchange := range reply.Turns {
		turns = append(turns, Turn{Input: exchange.Input, Output: exchange.Output, Steps: []Step{}})
	}
	if turns != nil {
		return turns
	}
	only := Turn{Output: reply.Output, Steps: []Step{}}
	if scenario.Input != nil {
		only.Input = *scenario.Input
	} else if len(scenario.Turns) > 0 && scenario.Turns[0].Input != nil {
		only.Input = *scenario.Turns[0].Input
	}
	return []Turn{only}
}

func stepsOf(told *trace.Trace) (steps []Step, eventsOfTurn map[int32][]int) {
	depths := map[string]int{}
	eventsOfTurn = map[int32][]int{}
	for i := range told.Events {
		event, raw := &told.Events[i], &told.Reply.Events[i]
		step := Step{Index: i, Kind: event.Kind, Name: event.Name, Agent: event.AgentName, Args: raw.Args, Result: raw.Result, Error: event.Error}
		if depth, nested := depths[event.ParentSpanID]; nested {
			step.Depth = depth + 1
		}
		if event.SpanID != "" {
			depths[event.SpanID] = step.Depth
		}
		if event.StartMicros > 0 {
			step.DurationMicros = max(event.EndMicros-event.StartMicros, 0)
		}
		steps, eventsOfTurn[event.TurnIndex] = append(steps, step), append(eventsOfTurn[event.TurnIndex], i)
	}
	return steps, eventsOfTurn
}

// eventOf finds a score's event in the whole trace. A turn's check counts only that turn's events.
func eventOf(score *trace.Score, events int, eventsOfTurn map[int32][]int) (int, bool) {
	if score.Event == nil || *score.Event < 0 {
		return 0, false
	}
	var turn int32
	if _, err := fmt.Sscanf(score.Check, "turns[%d]", &turn); err != nil {
		return *score.Event, *score.Event < events
	}
	if own := eventsOfTurn[turn]; *score.Event < len(own) {
		return own[*score.Event], true
	}
	return 0, false
}

// Steps are those of all turns.
func (s *Story) Steps() (steps []*Step) {
	for i := range s.Turns {
		for j := range s.Turns[i].Steps {
			steps = append(steps, &s.Turns[i].Steps[j])
		}
	}
	return steps
}

// Broken says whether a check failed at this event.
func (s *Step) Broken() bool {
	outcome, _ := trace.Conclude(s.Scores)
	return outcome == trace.Fail
}

// Text is a JSON string's text, and any other value as it is written.
func Text(value jsontext.Value) string {
	if value.Kind() != '"' {
		return string(value)
	}
	text, _ := jsontext.AppendUnquote(nil, value) // invalid UTF-8 is replaced
	return string(text)
}
