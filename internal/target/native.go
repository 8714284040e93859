package target

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

// native is one JSON POST for each turn.
type native struct{ client *Client }

// NativeRequest is what the agent gets.
type NativeRequest struct {
	SessionID string             `json:"sessionId"`
	Input     string             `json:"input"`
	Context   jsontext.Value     `json:"context,omitzero"`
	Approval  *v1alpha1.Approval `json:"approval,omitzero"`
	Messages  []Message          `json:"messages"`
	Eval      Position           `json:"eval"`
}

// Position says where in a run a request belongs. Trial and Turn count from 0.
type Position struct {
	Run      string   `json:"run"`
	Scenario string   `json:"scenario"`
	Trial    int32    `json:"trial"`
	Turn     int32    `json:"turn"`
	Tools    ToolURLs `json:"tools,omitzero"`
}

func (p native) Call(ctx context.Context, call Call) (*trace.Trace, *Fault) {
	messages := call.messages()
	answer, failed := p.client.sendJSON(ctx, call.post(), &NativeRequest{
		SessionID: call.Session.ID(),
		Input:     call.Input,
		Context:   call.Context,
		Approval:  call.Approval,
		Messages:  messages,
		Eval:      Position{Run: call.Run, Scenario: call.Scenario, Trial: call.Trial, Turn: call.Turn, Tools: call.toolURLs()},
	})
	if failed != nil {
		return nil, failed
	}
	parsed, err := trace.ParseNative(answer.body)
	if err != nil {
		return nil, unreadable(err)
	}
	parsed.Duration = answer.took
	call.Thread.remember(messages, parsed.Reply.Output)
	return parsed, nil
}
