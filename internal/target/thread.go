package target

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Thread is what a protocol remembers from one turn to the next. Only this package looks inside.
type Thread struct {
	messages []Message
	// items is a model's transcript, with its calls and their results.
	items []any
	// previous is the last reply of a custom API.
	previous jsontext.Value
	a2a      a2aThread
}

// Message is one entry of the conversation so far: a text, or in a step a call that the assistant made, with its result.
type Message struct {
	Role    string         `json:"role"`
	Content string         `json:"content"`
	Tool    string         `json:"tool,omitzero"`
	Args    jsontext.Value `json:"args,omitzero"`
	Result  jsontext.Value `json:"result,omitzero"`
}

// messages is the conversation up to and including this turn's input.
func (c *Call) messages() (messages []Message) {
	if c.Thread != nil {
		messages = slices.Clip(c.Thread.messages)
	}
	if c.Step != nil && messages == nil {
		for _, m := range c.Step.Messages {
			messages = append(messages, Message{m.Role, m.Content, m.Tool, jsontext.Value(m.Args), jsontext.Value(m.Result)})
		}
	}
	return append(messages, Message{Role: v1alpha1.RoleUser, Content: c.said()})
}

// said is the user's text. An approval that comes without words is put into some.
func (c *Call) said() string {
	if c.Approval == nil || c.Input != "" {
		return c.Input
	}
	word := "Denied"
	if c.granted() {
		word = "Approved"
	}
	if len(c.Approval.Args) == 0 {
		return word + "."
	}
	return word + ": " + string(c.Approval.Args)
}

func (c *Call) granted() bool {
	return c.Approval != nil && c.Approval.Decision == v1alpha1.ApprovalGranted
}

func (t *Thread) remember(asked []Message, output jsontext.Value) {
	if t != nil {
		t.messages = slices.Concat(asked, []Message{{Role: v1alpha1.RoleAssistant, Content: plain(output)}})
	}
}
