package target

import (
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

func viaCustom(spec v1alpha1.Custom) v1alpha1.Connection {
	return v1alpha1.Connection{Protocol: v1alpha1.ProtocolCustom, Custom: &spec}
}

func TestCustom(t *testing.T) {
	s := play(t, viaCustom(v1alpha1.Custom{
		Request: `{"q": input, "who": context, "chat": turn == 0 ? sessionId : previous.id, "n": size(messages), "mcp": tools.mcp, "approval": approval}`,
		Output:  "reply.answer", Events: `reply.steps.map(s, {"tool": s.name, "args": s.input})`, State: "reply.db", Usage: `{"inputTokens": reply.tokens}`,
	}), nil, ok(`{"id":"k1","answer":"Done.","steps":[{"name":"refund","input":{"n":9007199254740993}}],"db":{"a":1},"tokens":5}`))
	s.Input, s.Tools = `" + sessionId + "`, new(mocks)
	const want = `"Done." | refund{"n":9007199254740993} | 5+0`
	if state := s.turn(want).Reply.State; string(state) != `{"a":1}` {
		t.Errorf("state = %s", state)
	}
	s.sent(`{"approval":null,"chat":"` + s.Session.ID() + `","mcp":"http://mocks/mcp","n":1,"q":"\" + sessionId + \"","who":null}`)
	s.Approval, s.Context = &v1alpha1.Approval{Decision: v1alpha1.ApprovalGranted}, []byte(`"u7"`)
	s.turn(want)
	s.sent(`{"approval":{"decision":"granted"},"chat":"k1"`, `"n":3`, `"who":"u7"`)
}

func TestCustomLeavesTheUnmappedUncaptured(t *testing.T) {
	play(t, viaCustom(v1alpha1.Custom{Request: "input"}), nil, ok(goodReply)).turn("? | ?")
}

func TestCustomFaults(t *testing.T) {
	for says, c := range map[string]struct {
		spec  v1alpha1.Custom
		reply string
	}{
		"custom.request: ": {v1alpha1.Custom{Request: "context.user"}, "{}"},
		"custom.events: ":  {v1alpha1.Custom{Request: "1", Events: "reply.steps"}, "{}"},
		"event 0 needs":    {v1alpha1.Custom{Request: "1", Events: "reply"}, `[{"name":"refund"}]`},
		"not JSON":         {v1alpha1.Custom{Request: "1"}, "<html>"},
		"empty":            {v1alpha1.Custom{Request: "1"}, ""},
	} {
		wantFault(t, play(t, viaCustom(c.spec), nil, ok(c.reply)).fault(), trace.TestError, Unreadable, says)
	}
}

func TestBadCELNamesItsField(t *testing.T) {
	for field, spec := range map[string]v1alpha1.Custom{"custom.request: ": {Request: "reply"}, "custom.usage: ": {Request: "1", Usage: "1 +"}} {
		if _, err := For(new(viaCustom(spec)), nil, NewClient()); err == nil || !strings.HasPrefix(err.Error(), field) {
			t.Errorf("error = %v, want it to start with %q", err, field)
		}
	}
}
