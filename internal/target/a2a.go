package target

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

// a2a is the JSON-RPC binding of A2A. Replies of either version are read alike.
type a2a struct {
	client *Client
	// legacy is version 0.3.
	legacy, stream bool
	tenant         string
}

// a2aThread is where a conversation stands.
type a2aThread struct {
	contextID, taskID string
	// waiting is the status message of a task that needs input, and nil once the task is over.
	waiting *a2aPiece
	// showsCalls is whether the agent is known to report its tool calls.
	showsCalls bool

	// A task repeats its earlier turns, so these say what has been counted.
	parts map[string][]a2aPart
	calls []*a2aCall
	spent trace.Usage
}

type a2aRequest struct {
	JSONRPC string `json:"jsonrpc"`
	ID      string `json:"id"`
	Method  string `json:"method"`
	Params  struct {
		Tenant        string     `json:"tenant,omitzero"`
		Message       a2aMessage `json:"message"`
		Configuration struct {
			Blocking      bool `json:"blocking,omitzero"`
			HistoryLength int  `json:"historyLength"`
		} `json:"configuration"`
	} `json:"params"`
}

type a2aMessage struct {
	Kind       string        `json:"kind,omitzero"`
	MessageID  string        `json:"messageId"`
	Role       string        `json:"role"`
	ContextID  string        `json:"contextId,omitzero"`
	TaskID     string        `json:"taskId,omitzero"`
	Parts      []a2aSentPart `json:"parts"`
	Extensions []string      `json:"extensions,omitzero"`
	Metadata   struct {
		Context  jsontext.Value     `json:"context,omitzero"`
		Approval *v1alpha1.Approval `json:"approval,omitzero"`
		Kagent   *kagentDecision    `json:"https://kagent.dev/extensions/hitl/v1,omitzero"`
	} `json:"metadata,omitzero"`
}

type a2aSentPart struct {
	Kind     string            `json:"kind,omitzero"`
	Text     *string           `json:"text,omitzero"`
	Data     any               `json:"data,omitzero"`
	Metadata map[string]string `json:"metadata,omitzero"`
}

func (p a2a) Call(ctx context.Context, call Call) (*trace.Trace, *Fault) {
	if call.Step != nil && len(call.Step.Messages) > 0 {
		return nil, fault(Unreadable, "A2A has no place for step.messages; script them as turns")
	}
	thread := new(a2aThread)
	if call.Thread != nil {
		thread = &call.Thread.a2a
	}
	reader, out := &a2aReader{resumed: thread.waiting, stream: p.stream}, call.postWithHeaders()
	out.stream, out.decoder, out.ended = p.stream, reader, reader.verdict
	if !p.legacy {
		out.header.Set("A2A-Version", "1.0")
		out.header.Set("A2A-Extensions", kagentApprovals)
	}
	start := time.Now()
	answer, failed := p.client.sendJSON(ctx, out, p.request(&call, thread))
	if failed == nil {
		failed = reader.verdict()
	}
	seen, unread := thread.advance(reader, &call, start)
	switch {
	case unread != nil:
		return nil, cmp.Or(failed, unread)
	case failed == nil:
		return finish(seen, answer.took)
	}
	// What a task says on its way is not its output.
	if made := surelyMade(seen.Events); len(made) > 0 {
		return unfinished(&trace.Reply{Events: made, Sight: seen.Sight}, answer.took, failed)
	}
	return nil, failed
}

// surelyMade leaves out the last calls of an unfinished task that it may have been about to hold for approval.
func surelyMade(calls []trace.ReplyEvent) []trace.ReplyEvent {
	for i, call := range slices.Backward(calls) {
		if present(call.Result) && !bytes.Contains(bytes.ToLower(call.Result), []byte("confirmation")) {
			return calls[:i+1]
		}
	}
	return nil
}

func (p a2a) request(call *Call, thread *a2aThread) *a2aRequest {
	body := &a2aRequest{JSONRPC: "2.0", ID: uuid.NewString(), Method: "SendMessage"}
	body.Params.Tenant = p.tenant
	// Some producers report their calls only in the history.
	body.Params.Configuration.HistoryLength = 2 * trace.MaxEvents
	message := &body.Params.Message
	*message = a2aMessage{MessageID: body.ID, Role: "ROLE_USER", ContextID: thread.contextID}
	message.Metadata.Context, message.Metadata.Approval = call.Context, call.Approval
	if thread.waiting != nil {
		message.TaskID = thread.taskID
		if call.Approval != nil {
			message.decide(thread.waiting, call)
		}
	}
	if call.Input != "" || message.Parts == nil {
		message.Parts = append(message.Parts, a2aSentPart{Text: new(call.said())})
	}
	switch {
	case p.legacy:
		body.toLegacy(p.stream)
	case p.stream:
		body.Method = "SendStreamingMessage"
	}
	return body
}

func (r *a2aRequest) toLegacy(stream bool) {
	r.Method, r.Params.Configuration.Blocking = "message/send", true
	if stream {
		r.Method = "message/stream"
	}
	message := &r.Params.Message
	message.Kind, message.Role = "message", "user"
	for i := range message.Parts {
		message.Parts[i].Kind = "data"
		if message.Parts[i].Text != nil {
			message.Parts[i].Kind = "text"
		}
	}
}
