package target

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/trace"
)

// openAIResponses is the Responses API. Each request holds the whole transcript, as few compatible servers keep one.
type openAIResponses struct{}

type responsesRequest struct {
	openAIRequest
	Instructions string          `json:"instructions,omitzero"`
	Input        []any           `json:"input"`
	Tools        []responsesTool `json:"tools,omitzero"`
	MaxTokens    int32           `json:"max_output_tokens,omitzero"`
	Text         struct {
		Format responsesFormat `json:"format"`
	} `json:"text,omitzero"`
}

type responsesFormat struct {
	Type string `json:"type"`
	answerFormat
}

type responsesTool struct {
	Type string `json:"type"`
	openAIFunction
	// Strict is on unless it is turned off, and would make every parameter required.
	Strict bool `json:"strict"`
}

// responsesMessage has a type, which OpenAI does not need but a server built on its SDK does.
type responsesMessage struct {
	Type string `json:"type"`
	textItem
}

type responsesItem struct {
	Type      string         `json:"type"`
	ID        string         `json:"id,omitzero"`
	CallID    string         `json:"call_id,omitzero"`
	Name      string         `json:"name,omitzero"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Output    jsontext.Value `json:"output,omitzero"`
	Error     jsontext.Value `json:"error,omitzero"`
	Content   []contentPart  `json:"content,omitzero"`
	Phase     string         `json:"phase,omitzero"`
	Status    string         `json:"status,omitzero"`
	// Input, Action and Operation are what other tools than functions have for arguments.
	Input     jsontext.Value `json:"input,omitzero"`
	Action    jsontext.Value `json:"action,omitzero"`
	Operation jsontext.Value `json:"operation,omitzero"`
}

func (openAIResponses) body(asked *prompt, out *request) any {
	body := responsesRequest{openAIRequest: newOpenAIRequest(asked, out), Instructions: asked.system, MaxTokens: asked.maxTokens}
	if asked.format != nil {
		body.Text.Format = responsesFormat{jsonSchemaType, *asked.format}
	}
	for _, item := range asked.items {
		if text, isText := item.(textItem); isText {
			item = responsesMessage{"message", text}
		}
		body.Input = append(body.Input, item)
	}
	for _, tool := range asked.tools {
		body.Tools = append(body.Tools, responsesTool{Type: "function", openAIFunction: openAIFunction{tool.Name, tool.Description, schemaOf(tool)}})
	}
	return body
}

func (openAIResponses) called(call toolCall) any {
	return responsesItem{Type: "function_call", CallID: call.id, Name: call.name, Arguments: trace.Text(*call.args)}
}

func (openAIResponses) results(calls []toolCall) (items []any) {
	for _, call := range calls {
		if !call.served {
			items = append(items, responsesItem{Type: "function_call_output", CallID: call.id, Output: trace.Text(call.outcome())})
		}
	}
	return items
}

func (openAIResponses) reader() completionReader { return new(responsesReader) }

type responsesReader struct {
	response struct {
		Status     string           `json:"status"`
		Error      jsontext.Value   `json:"error"`
		Output     []jsontext.Value `json:"output"`
		Incomplete struct {
			Reason string `json:"reason"`
		} `json:"incomplete_details"`
		Usage struct {
			Input         *float64     `json:"input_tokens"`
			Output        *float64     `json:"output_tokens"`
			InputDetails  tokenDetails `json:"input_tokens_details"`
			OutputDetails tokenDetails `json:"output_tokens_details"`
		} `json:"usage"`
	}
	// done is for the servers whose last event does not repeat the items, and for a stream that breaks.
	done []jsontext.Value
}

func (r *responsesReader) whole(body []byte) *Fault { return decode(body, &r.response) }

func (r *responsesReader) complete() bool { return false }

func (r *responsesReader) event(data []byte) (bool, *Fault) {
	if string(data) == "[DONE]" {
		return false, nil
	}
	var event struct {
		Type     string         `json:"type"`
		Item     jsontext.Value `json:"item"`
		Response jsontext.Value `json:"response"`
		Error    jsontext.Value `json:"error"`
	}
	if failed := decode(data, &event); failed != nil {
		return false, failed
	}
	if present(event.Error) {
		return false, errorFault(event.Error)
	}
	switch event.Type {
	case "error":
		return false, errorFault(data)
	case "response.output_item.done":
		r.done = append(r.done, event.Item)
	case "response.completed", "response.incomplete", "response.failed":
		return true, r.whole(event.Response)
	}
	return false, nil
}

// completion gives the items of a response that failed too, so that another try erases none of its calls.
func (r *responsesReader) completion() (completion, *Fault) {
	response := &r.response
	if len(response.Output) == 0 && r.done != nil {
		response.Output = r.done
	}
	u := response.Usage
	answer := completion{usage: trace.Usage{InputTokens: u.Input, OutputTokens: u.Output, CacheReadTokens: u.InputDetails.Cached, ReasoningTokens: u.OutputDetails.Reasoning}}
	if answer.cutOff = response.Incomplete.Reason; response.Status == "incomplete" {
		answer.cutOff = cmp.Or(answer.cutOff, response.Status)
	}
	failed := r.failure()
	for _, raw := range response.Output {
		var item responsesItem
		if unread := decode(raw, &item); unread != nil {
			failed = cmp.Or(failed, unread)
			continue
		}
		answer.items = append(answer.items, raw)
		item.addTo(&answer)
	}
	return answer, failed
}

func (r *responsesReader) failure() *Fault {
	switch status := r.response.Status; {
	case present(r.response.Error):
		return errorFault(r.response.Error)
	case status == "failed":
		return fault(AgentError, "the response failed")
	case status != "" && status != "completed" && status != "incomplete":
		return unreadable(fmt.Errorf("its status is %s", excerpt(status)))
	case r.response.Output == nil:
		return unreadable(errors.New("it has no list of output items; check the URL and api"))
	default:
		return nil
	}
}

func (item *responsesItem) addTo(answer *completion) {
	tool, isCall := strings.CutSuffix(item.Type, "_call")
	switch {
	case item.Type == "message":
		for _, part := range item.Content {
			answer.say(part.Text + part.Refusal)
			answer.refused = answer.refused || part.Refusal != ""
			if item.Phase != "commentary" {
				answer.final = new(orZero(answer.final) + part.Text + part.Refusal)
			}
		}
	case item.Type == "function_call":
		answer.calls = append(answer.calls, toolCall{id: item.CallID, name: item.Name, args: argumentText(item.Arguments)})
	case isCall:
		call := toolCall{id: cmp.Or(item.CallID, item.ID), name: cmp.Or(item.Name, tool), args: item.arguments()}
		// A call_id is there for the output of a call that is yet to be carried out.
		if call.served = item.Type == "mcp_call" || item.CallID == ""; call.served {
			call.result, call.failure = unwrap(item.Output), item.failure()
		}
		answer.calls = append(answer.calls, call)
	case strings.HasSuffix(item.Type, "_call_output"):
		answer.serve(cmp.Or(item.CallID, item.ID), item.Output, item.failure())
	}
}

func (item *responsesItem) arguments() *string {
	return cmp.Or(argumentText(item.Arguments), argumentText(item.Input), argumentText(item.Action), argumentText(item.Operation))
}

func (item *responsesItem) failure() string {
	// Some servers leave an output's status as it was when they began the item.
	if item.Status == "" || item.Status == "completed" || (item.Status == "in_progress" && present(item.Output)) {
		return plain(item.Error)
	}
	return cmp.Or(plain(item.Error), "its status is "+item.Status)
}
