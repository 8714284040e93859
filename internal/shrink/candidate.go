package shrink

import (
	"cmp"
	stdjson "encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/trace"
)

// candidate is a scenario with parts taken out. It shares the rest with the original, and still has the original's examples.
type candidate struct {
	v1alpha1.Scenario
	// turns are the places that its turns had in the original.
	turns []int
}

func (c *candidate) withTurns(kept []int) *candidate {
	next := *c
	next.Turns, next.turns = nil, kept
	for _, place := range kept {
		next.Turns = append(next.Turns, c.Turns[slices.Index(c.turns, place)])
	}
	return &next
}

func (c *candidate) withMessages(messages []v1alpha1.Message) *candidate {
	next := *c
	next.Step = &v1alpha1.Step{System: c.Step.System, Messages: messages}
	return &next
}

// inputs has an item for each turn, which is empty for an approval without words.
func (c *candidate) inputs() (inputs []string) {
	if c.Input != nil {
		return []string{*c.Input}
	}
	for _, turn := range c.Turns {
		inputs = append(inputs, *cmp.Or(turn.Input, new("")))
	}
	return inputs
}

func (c *candidate) withInput(turn int, input string) *candidate {
	next := *c
	if c.Input != nil {
		next.Input = &input
	} else {
		next.Turns = slices.Clone(c.Turns)
		next.Turns[turn].Input = &input
	}
	return &next
}

func (c *candidate) messages() []v1alpha1.Message { return cmp.Or(c.Step, &v1alpha1.Step{}).Messages }

// said is all that the user says, in lower case.
func (c *candidate) said() string {
	texts := c.inputs()
	for _, message := range c.messages() {
		if message.Role == v1alpha1.RoleUser {
			texts = append(texts, message.Content)
		}
	}
	return strings.ToLower(strings.Join(texts, "\n"))
}

// Size is how much a scenario says to the agent.
type Size struct{ Turns, Messages, Characters int }

func (c *candidate) size() Size {
	return Size{len(c.inputs()), len(c.messages()), utf8.RuneCountInString(strings.Join(c.inputs(), ""))}
}

func encode[T any](value T) []byte {
	data, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true)) // it was read from JSON
	return data
}

// finished has the examples cut to the turns that remain, less those that then contradict the checks.
func (c *candidate) finished(suite *check.Suite) *v1alpha1.Scenario {
	scenario := c.Scenario
	scenario.Reference, scenario.Counterexamples = nil, []stdjson.RawMessage(nil)
	if cut, fails := c.cut(c.Reference, suite); !fails {
		scenario.Reference = cut
	}
	for _, example := range c.Counterexamples {
		// Whether a judge would reject it cannot be known here.
		if cut, fails := c.cut(example, suite); cut != nil && (fails || c.Expect.HasRubrics()) {
			scenario.Counterexamples = append(scenario.Counterexamples, cut)
		}
	}
	return &scenario
}

func (c *candidate) cut(example []byte, suite *check.Suite) (cut []byte, fails bool) {
	written, err := trace.ParseNative(example)
	if err != nil {
		return nil, false
	}
	if reply := *written.Reply; c.Turns != nil && reply.Turns != nil {
		reply.Turns, reply.Events = nil, slices.DeleteFunc(slices.Clone(reply.Events), func(event trace.ReplyEvent) bool { return !slices.Contains(c.turns, int(event.TurnIndex)) })
		for i := range reply.Events {
			reply.Events[i].TurnIndex = int32(slices.Index(c.turns, int(reply.Events[i].TurnIndex)))
		}
		for i, place := range c.turns {
			if place < len(written.Reply.Turns) {
				said := written.Reply.Turns[place]
				said.Input = c.inputs()[i]
				reply.Turns = append(reply.Turns, said)
			}
		}
		if len(reply.Turns) == 0 {
			return nil, false
		} else if last := reply.Turns[len(reply.Turns)-1]; c.turns[len(reply.Turns)-1] < len(written.Reply.Turns)-1 {
			reply.Output, reply.State = last.Output, last.State
		}
		if written, err = reply.Trace(); err != nil {
			return nil, false
		}
	}
	outcome, _ := trace.Conclude(suite.Replay(written))
	return written.Native, outcome == trace.Fail
}
