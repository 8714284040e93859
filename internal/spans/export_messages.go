package spans

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

// isMessage knows the messages of Chat Completions and the items of Responses.
func isMessage(value any) bool {
	fields, _ := value.(map[string]any)
	kind := Attributes(fields).text("type")
	return Attributes(fields).text("role") != "" || kind == "reasoning" || strings.Contains(kind, "_call") || strings.HasPrefix(kind, "mcp_")
}

func (e *exported) hear(value any) error {
	fields, _ := value.(map[string]any)
	if !isMessage(value) {
		return errors.New("a message needs a role")
	}
	var problems strict.Problems
	if role := Attributes(fields).text("role"); role != "" {
		strict.OneOf(&problems, "role", role, "system", "developer", "user", "assistant", "tool", "function")
	}
	if problems != nil {
		return problems
	}
	// Skipping a call that cannot be read would hide it from a forbidden match.
	if _, isList := parsed(fields["tool_calls"]).([]any); !isList && fields["tool_calls"] != nil {
		return errors.New("tool_calls must be a list")
	}
	m := readMessage(fields)
	if slices.ContainsFunc(m.calls, func(call request) bool { return call.name == "" }) {
		return errors.New("a tool call needs a name")
	}
	e.messages = append(e.messages, m)
	return nil
}

// replyOfMessages pairs each call with the first result after it, since models reuse ids.
func replyOfMessages(messages []message) (reply *trace.Reply, incomplete error) {
	reply = &trace.Reply{Events: []trace.ReplyEvent{}, Sight: trace.Sight{Kinds: []trace.Kind{trace.Tool}}}
	type pending struct {
		request
		event int
	}
	var open []pending
	closeAll := func() {
		if i := slices.IndexFunc(open, func(call pending) bool { return !call.hosted }); i >= 0 {
			fill(&incomplete, fmt.Errorf("the call of %.60q has no result, so it may not have run", open[i].name))
		}
		open = nil
	}
	for i, m := range messages {
		if m.answers == nil && (m.role == "user" || m.role == "assistant" && m.calls != nil) {
			closeAll()
		}
		for _, call := range m.calls {
			open = append(open, pending{call, len(reply.Events)})
			reply.Events, reply.Output = append(reply.Events, new(call.ran(nil)).event(trace.Origin{})), nil
		}
		for _, given := range m.answers {
			at := slices.IndexFunc(open, func(call pending) bool { return given.answers(&call.request) })
			if at < 0 {
				fill(&incomplete, fmt.Errorf("message %d is the result of a call that is missing", i))
				continue
			}
			reply.Events[open[at].event] = new(open[at].ran(&given)).event(trace.Origin{})
			open = slices.Delete(open, at, at+1)
		}
		if m.role == "assistant" && m.text != "" && m.calls == nil {
			reply.Output = trace.Text(m.text)
		}
	}
	closeAll()
	return reply, incomplete
}
