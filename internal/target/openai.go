package target

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

// openAIChat is Chat Completions.
type openAIChat struct{}

// openAIRequest is what the requests of both OpenAI APIs have in common.
type openAIRequest struct {
	Model       string   `json:"model"`
	Temperature *float64 `json:"temperature,omitzero"`
	Stream      bool     `json:"stream,omitzero"`
	// Metadata may hold only strings.
	Metadata struct {
		Context string `json:"context"`
	} `json:"metadata,omitzero"`
}

func newOpenAIRequest(asked *prompt, out *request) openAIRequest {
	body := openAIRequest{Model: asked.model, Temperature: asked.temperature, Stream: out.stream}
	body.Metadata.Context = string(asked.context)
	return body
}

type chatRequest struct {
	openAIRequest
	Messages      []any      `json:"messages"`
	Tools         []chatTool `json:"tools,omitzero"`
	MaxTokens     int32      `json:"max_completion_tokens,omitzero"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options,omitzero"`
	Format chatFormat `json:"response_format,omitzero"`
}

type chatFormat struct {
	Type   string        `json:"type"`
	Schema *answerFormat `json:"json_schema"`
}

type chatTool struct {
	Type     string         `json:"type"`
	Function openAIFunction `json:"function"`
}

type openAIFunction struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	Parameters  jsontext.Value `json:"parameters"`
}

type chatMessage struct {
	Role       string         `json:"role"`
	Content    jsontext.Value `json:"content,omitzero"`
	Refusal    string         `json:"refusal,omitzero"`
	ToolCalls  []chatCall     `json:"tool_calls,omitzero"`
	ToolCallID string         `json:"tool_call_id,omitzero"`
	// Reasoning is not OpenAI's, but the providers that send it want it back.
	Reasoning string `json:"reasoning_content,omitzero"`
}

type chatCall struct {
	Index    *int   `json:"index,omitzero"`
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
	} `json:"function"`
	// Extra holds Gemini's signature of its reasoning.
	Extra jsontext.Value `json:"extra_content,omitzero"`
}

func (openAIChat) body(asked *prompt, out *request) any {
	body := chatRequest{openAIRequest: newOpenAIRequest(asked, out), Messages: asked.items, MaxTokens: asked.maxTokens}
	body.StreamOptions.IncludeUsage = out.stream
	if asked.format != nil {
		body.Format = chatFormat{jsonSchemaType, asked.format}
	}
	if asked.system != "" {
		body.Messages = append([]any{textItem{"system", asked.system}}, asked.items...)
	}
	for _, tool := range asked.tools {
		body.Tools = append(body.Tools, chatTool{"function", openAIFunction{tool.Name, tool.Description, schemaOf(tool)}})
	}
	return body
}

func newChatCall(call toolCall) chatCall {
	wire := chatCall{ID: call.id, Type: "function"}
	wire.Function.Name, wire.Function.Arguments = call.name, trace.Text(orZero(call.args))
	return wire
}

func (openAIChat) called(call toolCall) any {
	return chatMessage{Role: v1alpha1.RoleAssistant, ToolCalls: []chatCall{newChatCall(call)}}
}

func (openAIChat) results(calls []toolCall) (items []any) {
	for _, call := range calls {
		items = append(items, chatMessage{Role: "tool", ToolCallID: call.id, Content: trace.Text(call.outcome())})
	}
	return items
}

func (openAIChat) reader() completionReader { return new(chatReader) }

// chatChunk is a whole completion or a piece of one.
type chatChunk struct {
	Error   jsontext.Value `json:"error"`
	Choices []struct {
		Index        int          `json:"index"`
		Message      *chatMessage `json:"message"`
		Delta        *chatMessage `json:"delta"`
		FinishReason string       `json:"finish_reason"`
	} `json:"choices"`
	Usage *struct {
		Input         *float64     `json:"prompt_tokens"`
		Output        *float64     `json:"completion_tokens"`
		InputDetails  tokenDetails `json:"prompt_tokens_details"`
		OutputDetails tokenDetails `json:"completion_tokens_details"`
	} `json:"usage"`
}

type tokenDetails struct {
	Cached    *float64 `json:"cached_tokens"`
	Reasoning *float64 `json:"reasoning_tokens"`
}

type chatReader struct {
	text, reasoning             strings.Builder
	calls                       []*chatCallSoFar
	usage                       trace.Usage
	answered, hasText, finished bool
	refused                     bool
	cutOff                      string
}

type chatCallSoFar struct {
	chatCall
	args    strings.Builder
	hasArgs bool
}

func (r *chatReader) whole(body []byte) *Fault { return r.add(body, false) }

func (r *chatReader) event(data []byte) (bool, *Fault) {
	if string(data) == "[DONE]" {
		return true, nil
	}
	return false, r.add(data, true)
}

func (r *chatReader) complete() bool { return r.finished }

func (r *chatReader) add(data []byte, streamed bool) *Fault {
	var chunk chatChunk
	if failed := decode(data, &chunk); failed != nil {
		return failed
	}
	// The calls that come with an error count too.
	failed := r.addChunk(&chunk, streamed)
	switch {
	case present(chunk.Error):
		return errorFault(chunk.Error)
	case r.cutOff == "error":
		return fault(AgentError, "the answer ended in an error")
	default:
		return failed
	}
}

func (r *chatReader) addChunk(chunk *chatChunk, streamed bool) *Fault {
	if u := chunk.Usage; u != nil {
		r.usage = trace.Usage{InputTokens: u.Input, OutputTokens: u.Output, CacheReadTokens: u.InputDetails.Cached, ReasoningTokens: u.OutputDetails.Reasoning}
	}
	if len(chunk.Choices) == 0 || chunk.Choices[0].Index != 0 {
		return nil
	}
	choice := chunk.Choices[0]
	r.finished = r.finished || choice.FinishReason != ""
	if stoppedShort(choice.FinishReason) {
		r.answered, r.cutOff = true, choice.FinishReason
	}
	message := choice.Message
	if streamed {
		message = choice.Delta
	}
	if message == nil {
		return nil
	}
	r.answered, r.refused = true, r.refused || message.Refusal != ""
	r.reasoning.WriteString(message.Reasoning)
	for _, call := range message.ToolCalls {
		r.addCall(call, streamed)
	}
	if len(r.calls) > trace.MaxEvents {
		return fault(Unreadable, "the answer has over %d tool calls", trace.MaxEvents)
	}
	return r.addText(message)
}

func (r *chatReader) addText(message *chatMessage) *Fault {
	r.hasText = r.hasText || present(message.Content) || message.Refusal != ""
	r.text.WriteString(message.Refusal)
	if message.Content.Kind() != '[' {
		r.text.WriteString(plain(message.Content))
		return nil
	}
	var parts []contentPart
	failed := decodeValue(message.Content, &parts)
	for _, part := range parts {
		r.text.WriteString(part.Text + part.Refusal)
		r.refused = r.refused || part.Refusal != ""
	}
	return failed
}

type contentPart struct {
	Text    string `json:"text"`
	Refusal string `json:"refusal"`
}

// addCall joins pieces by index. A new id starts a new call all the same, since some servers number every call 0.
func (r *chatReader) addCall(piece chatCall, streamed bool) {
	var call *chatCallSoFar
	for _, earlier := range slices.Backward(r.calls) {
		if !streamed {
			break
		}
		if orZero(earlier.Index) == orZero(piece.Index) && continues(earlier.ID, piece.ID) && continues(earlier.Function.Name, piece.Function.Name) {
			call = earlier
			break
		}
	}
	if call == nil {
		call = &chatCallSoFar{chatCall: piece}
		r.calls = append(r.calls, call)
	}
	call.ID, call.Function.Name = cmp.Or(call.ID, piece.ID), cmp.Or(call.Function.Name, piece.Function.Name)
	call.args.WriteString(plain(piece.Function.Arguments))
	call.hasArgs = call.hasArgs || present(piece.Function.Arguments)
	if present(piece.Extra) {
		call.Extra = piece.Extra
	}
}

func continues(earlier, later string) bool { return earlier == "" || later == "" || earlier == later }

func (r *chatReader) completion() (completion, *Fault) {
	if !r.answered {
		return completion{}, unreadable(errors.New("it has no message in choices; check the URL and api"))
	}
	answer := completion{usage: r.usage, refused: r.refused || r.cutOff == "content_filter", cutOff: r.cutOff}
	echo := chatMessage{Role: v1alpha1.RoleAssistant, Reasoning: r.reasoning.String()}
	if r.hasText {
		answer.say(r.text.String())
	}
	if r.text.Len() > 0 || len(r.calls) == 0 {
		echo.Content = trace.Text(r.text.String())
	}
	for _, joined := range r.calls {
		call := toolCall{id: joined.ID, name: joined.Function.Name}
		if joined.hasArgs {
			call.args = argumentText(trace.Text(joined.args.String()))
		}
		wire := newChatCall(call)
		wire.Extra = joined.Extra
		answer.calls, echo.ToolCalls = append(answer.calls, call), append(echo.ToolCalls, wire)
	}
	answer.items = []any{echo}
	return answer, nil
}
