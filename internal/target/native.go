package target

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/trace"
)

// native is one JSON POST for each turn.
type native struct{ client *Client }

// NativeRequest is what the agent gets.
type NativeRequest struct {
	SessionID string         `json:"sessionId"`
	Input     string         `json:"input"`
	Context   jsontext.Value `json:"context,omitzero"`
	Messages  []Message      `json:"messages"`
	Eval      Position       `json:"eval"`
}

// Message is one entry of the conversation so far.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Position says where in a run a request belongs. Trial and Turn count from 0.
type Position struct {
	Run      string `json:"run"`
	Scenario string `json:"scenario"`
	Trial    int32  `json:"trial"`
	Turn     int32  `json:"turn"`
}

func (p native) Call(ctx context.Context, call Call) (*trace.Trace, *Fault) {
	body, err := json.Marshal(NativeRequest{
		SessionID: call.Session.ID(),
		Input:     call.Input,
		Context:   call.Context,
		Messages:  []Message{{Role: "user", Content: call.Input}},
		Eval:      Position{Run: call.Run, Scenario: call.Scenario, Trial: call.Trial},
	})
	if err != nil {
		return nil, fault(Unreadable, "the request cannot be written: %v", err)
	}
	reply, failed := p.client.post(ctx, call, body)
	if failed != nil {
		return nil, failed
	}
	parsed, err := trace.ParseNative(reply.body)
	if err != nil {
		return nil, fault(Unreadable, "the agent's reply cannot be read: %v", err)
	}
	parsed.Duration = reply.took
	return parsed, nil
}
