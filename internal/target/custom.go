package target

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/formula"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/trace"
)

// custom is any JSON API, mapped with CEL.
type custom struct {
	client  *Client
	request *formula.Formula
	reply   []mapping
}

// mapping gives one member of a native reply.
type mapping struct {
	member  string
	formula *formula.Formula
}

// customVariables is what custom.request sees. What a turn lacks is null.
type customVariables struct {
	Input     string             `json:"input"`
	Context   jsontext.Value     `json:"context"`
	Messages  []Message          `json:"messages"`
	SessionID string             `json:"sessionId"`
	Turn      int32              `json:"turn"`
	Approval  *v1alpha1.Approval `json:"approval"`
	Tools     ToolURLs           `json:"tools"`
	Previous  jsontext.Value     `json:"previous"`
}

func newCustom(spec *v1alpha1.Custom, client *Client) (Protocol, error) {
	if spec == nil {
		return nil, errors.New("custom: protocol custom needs it")
	}
	request, err := formula.Over("input", "context", "messages", "sessionId", "turn", "approval", "tools", "previous").Compile(string(spec.Request))
	if err != nil {
		return nil, fmt.Errorf("custom.request: %w", err)
	}
	protocol, overReply := custom{client: client, request: request}, formula.Over("reply")
	for _, field := range []struct {
		member string
		source v1alpha1.Expression
	}{{"output", spec.Output}, {"events", spec.Events}, {"state", spec.State}, {"usage", spec.Usage}} {
		if field.source == "" {
			continue
		}
		compiled, err := overReply.Compile(string(field.source))
		if err != nil {
			return nil, fmt.Errorf("custom.%s: %w", field.member, err)
		}
		protocol.reply = append(protocol.reply, mapping{field.member, compiled})
	}
	return protocol, nil
}

func (p custom) Call(ctx context.Context, call Call) (*trace.Trace, *Fault) {
	messages, out := call.messages(), call.postWithHeaders()
	var err error
	if out.body, err = p.body(&call, messages); err != nil {
		return nil, fault(Unreadable, "custom.request: %v", err)
	}
	answer, failed := p.client.send(ctx, out)
	if failed != nil {
		return nil, failed
	}
	seen, failed := p.read(answer.body)
	if failed != nil {
		return nil, failed
	}
	seen.Duration = answer.took
	if call.Thread != nil {
		call.Thread.previous = answer.body
		call.Thread.remember(messages, seen.Reply.Output)
	}
	return seen, nil
}

func (p custom) body(call *Call, messages []Message) ([]byte, error) {
	given := customVariables{Input: call.Input, Messages: messages, SessionID: call.Session.ID(), Turn: call.Turn, Approval: call.Approval, Tools: call.toolURLs()}
	if len(call.Context) > 0 {
		given.Context = call.Context
	}
	if call.Thread != nil {
		given.Previous = call.Thread.previous
	}
	data, err := json.Marshal(&given, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	parsed, err := jsonvalue.Parse(data)
	if err != nil {
		return nil, err
	}
	variables, _ := parsed.(map[string]any)
	body, err := p.request.Eval(variables)
	return jsonvalue.Append(nil, body), err
}

func (p custom) read(body []byte) (*trace.Trace, *Fault) {
	if len(bytes.TrimSpace(body)) == 0 {
		return nil, unreadable(errEmpty)
	}
	if err := jsonvalue.Bounded(body); err != nil {
		return nil, unreadable(err)
	}
	value, err := jsonvalue.Parse(body)
	if err != nil {
		return nil, unreadable(fmt.Errorf("it is not JSON (%w): %s", err, excerpt(string(body))))
	}
	mapped := map[string]any{}
	for _, m := range p.reply {
		if mapped[m.member], err = m.formula.Eval(map[string]any{"reply": value}); err != nil {
			return nil, fault(Unreadable, "custom.%s: %v", m.member, err)
		}
	}
	seen, err := trace.ParseNative(jsonvalue.Append(nil, mapped))
	if err != nil {
		return nil, fault(Unreadable, "what custom makes of the reply is no native reply: %v", err)
	}
	return seen, nil
}
