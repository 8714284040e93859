package promote

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/spans"
	"github.com/evalatch/evalatch/internal/trace"
)

// conversation is one trace, or the traces of a thread, in one shape: its reply always has turns.
type conversation struct {
	Context jsontext.Value     `json:"context,omitzero"`
	Earlier []v1alpha1.Message `json:"earlier,omitempty"`
	Prompts []spans.Prompt     `json:"prompts,omitempty"`
	Reply   trace.Reply        `json:"reply"`
}

// place is where a trace lies in a conversation.
type place struct {
	*production.Trace
	firstTurn, turns, firstEvent int
}

func conversationOf(t *production.Trace) conversation {
	c := conversation{Context: t.Context, Earlier: t.Earlier, Prompts: t.Prompts, Reply: t.Reply}
	if len(c.Reply.Turns) == 0 {
		c.Reply.Turns = []trace.Exchange{{Input: *cmp.Or(t.Input, new("")), Output: t.Reply.Output, State: t.Reply.State}}
	}
	c.Reply.Events = slices.Clone(c.Reply.Events)
	for i := range c.Reply.Events {
		turn := &c.Reply.Events[i].TurnIndex
		*turn = min(max(*turn, 0), int32(len(c.Reply.Turns)-1))
	}
	return c
}

// join puts the traces of a thread in a row. With whole, what was said before the first of them becomes turns too.
func join(traces []*production.Trace, whole bool) (joined conversation, places []place) {
	var usages []trace.Usage
	captured := true
	for i, t := range traces {
		part := conversationOf(t)
		if i == 0 {
			joined = conversation{Earlier: part.Earlier, Reply: trace.Reply{Events: []trace.ReplyEvent{}, Sight: part.Reply.Sight}}
			if whole {
				joined.unfoldEarlier()
			}
		} else {
			part = renumbered(part, &joined)
		}
		reply := &joined.Reply
		places = append(places, place{t, len(reply.Turns), len(part.Reply.Turns), len(reply.Events)})
		for _, event := range part.Reply.Events {
			event.TurnIndex += int32(len(reply.Turns))
			reply.Events = append(reply.Events, event)
		}
		reply.Turns, reply.Output, reply.State = append(reply.Turns, part.Reply.Turns...), part.Reply.Output, part.Reply.State
		if joined.Prompts = append(joined.Prompts, part.Prompts...); joined.Context == nil {
			joined.Context = part.Context
		}
		usages, captured = append(usages, part.Reply.Usage), captured && part.Reply.Events != nil
	}
	if joined.Reply.Usage = trace.Sum(usages...); !captured {
		joined.Reply.Events = nil
	}
	return joined, places
}

func (c *conversation) unfoldEarlier() {
	reply := &c.Reply
	for _, message := range c.Earlier {
		switch last := len(reply.Turns) - 1; {
		case message.Role == v1alpha1.RoleUser:
			reply.Turns = append(reply.Turns, trace.Exchange{Input: message.Content})
		case last < 0: // a greeting
		case message.Tool == "":
			reply.Turns[last].Output = trace.Text(message.Content)
		default:
			reply.Events = append(reply.Events, trace.ReplyEvent{
				Names: trace.Names{Tool: message.Tool}, Args: []byte(message.Args), Result: []byte(message.Result), Origin: trace.Origin{TurnIndex: int32(last)},
			})
		}
	}
	c.Earlier = nil
}

func (c *conversation) inputs() (inputs []string) {
	for _, turn := range c.Reply.Turns {
		inputs = append(inputs, turn.Input)
	}
	return inputs
}

// turn is the reply to one message.
func (c *conversation) turn(turn int) trace.Reply {
	said := c.Reply.Turns[turn]
	part := trace.Reply{Output: said.Output, State: said.State, Sight: c.Reply.Sight}
	if len(c.Reply.Turns) == 1 {
		part.Usage = c.Reply.Usage
	}
	part.Events = slices.DeleteFunc(slices.Clone(c.Reply.Events), func(event trace.ReplyEvent) bool { return int(event.TurnIndex) != turn })
	for i := range part.Events {
		part.Events[i].TurnIndex = 0
	}
	return part
}

// before is all that the agent had been told and had done, less a turn's input, when it came to an event of that turn.
func (c *conversation) before(turn, event int) []v1alpha1.Message {
	messages := slices.Clone(c.Earlier)
	for i, said := range c.Reply.Turns[:turn+1] {
		if i < turn {
			messages = append(messages, v1alpha1.Message{Role: v1alpha1.RoleUser, Content: said.Input})
		}
		for j, call := range c.Reply.Events {
			if int(call.TurnIndex) == i && call.Tool != "" && (i < turn || j < event) {
				messages = append(messages, messageOf(call))
			}
		}
		if i < turn {
			messages = append(messages, v1alpha1.Message{Role: v1alpha1.RoleAssistant, Content: textOf(said.Output)})
		}
	}
	return slices.DeleteFunc(messages, func(message v1alpha1.Message) bool { return message.Content == "" && message.Tool == "" })
}

func messageOf(call trace.ReplyEvent) v1alpha1.Message {
	message := v1alpha1.Message{Role: v1alpha1.RoleAssistant, Tool: call.Tool, Result: []byte("null")}
	if call.Args.Kind() == '{' {
		message.Args = []byte(call.Args)
	}
	if call.Failed() {
		message.Result = []byte(`{"error":` + string(call.Error) + `}`)
	} else if call.Result != nil {
		message.Result = []byte(call.Result)
	}
	return message
}

// textOf gives a string without its quotes, null as nothing, and other JSON as it is.
func textOf(value jsontext.Value) (text string) {
	if len(value) > 0 && json.Unmarshal(value, &text, jsontext.AllowInvalidUTF8(true)) != nil {
		return string(value)
	}
	return text
}

func encode[T any](value T) []byte {
	data, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(false)) // it was read from JSON
	return data
}

// example is a reply without what differs from run to run. Times stay where they show that calls overlapped, which are then in no order.
func example(reply trace.Reply) []byte {
	var busyUntil int64
	var overlap bool
	for _, event := range reply.Events {
		if event.Tool != "" {
			overlap, busyUntil = overlap || (event.StartMicros > 0 && event.StartMicros < busyUntil), max(busyUntil, event.EndMicros)
		}
	}
	reply.Events = slices.Clone(reply.Events)
	for i := range reply.Events {
		origin := &reply.Events[i].Origin
		quiet := trace.Origin{AgentName: origin.AgentName, TurnIndex: origin.TurnIndex}
		if origin.CallID, origin.SeenBy = "", ""; !overlap {
			*origin = quiet
		}
	}
	return encode(&reply)
}
