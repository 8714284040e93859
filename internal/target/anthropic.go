package target

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

// anthropic is the Messages API.
type anthropic struct{}

const defaultAnthropicMaxTokens = 4096

type anthropicRequest struct {
	Model       string          `json:"model"`
	MaxTokens   int32           `json:"max_tokens"`
	System      string          `json:"system,omitzero"`
	Messages    []any           `json:"messages"`
	Tools       []anthropicTool `json:"tools,omitzero"`
	Temperature *float64        `json:"temperature,omitzero"`
	Stream      bool            `json:"stream,omitzero"`
	Output      struct {
		Format anthropicFormat `json:"format"`
	} `json:"output_config,omitzero"`
}

type anthropicFormat struct {
	Type   string         `json:"type"`
	Schema jsontext.Value `json:"schema"`
}

type anthropicTool struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	InputSchema jsontext.Value `json:"input_schema"`
}

type anthropicMessage struct {
	Role    string           `json:"role"`
	Content []anthropicBlock `json:"content"`
}

type anthropicBlock struct {
	Type      string         `json:"type"`
	Text      string         `json:"text,omitzero"`
	Thinking  *string        `json:"thinking,omitzero"`
	Signature string         `json:"signature,omitzero"`
	Data      string         `json:"data,omitzero"`
	ID        string         `json:"id,omitzero"`
	Name      string         `json:"name,omitzero"`
	Input     jsontext.Value `json:"input,omitzero"`
	ToolUseID string         `json:"tool_use_id,omitzero"`
	Content   jsontext.Value `json:"content,omitzero"`
	IsError   bool           `json:"is_error,omitzero"`
}

func (anthropic) body(asked *prompt, out *request) any {
	out.apiKey = true
	out.header.Set("Anthropic-Version", "2023-06-01")
	// The API's metadata has room for a user's id and nothing else.
	if len(asked.context) > 0 {
		out.header.Set(headerContext, asciiJSON(asked.context))
	}
	body := anthropicRequest{
		Model: asked.model, MaxTokens: cmp.Or(asked.maxTokens, defaultAnthropicMaxTokens), System: asked.system,
		Messages: asked.items, Temperature: asked.temperature, Stream: out.stream,
	}
	if asked.format != nil {
		body.Output.Format = anthropicFormat{jsonSchemaType, asked.format.Schema}
	}
	for _, tool := range asked.tools {
		body.Tools = append(body.Tools, anthropicTool{tool.Name, tool.Description, schemaOf(tool)})
	}
	return body
}

func (anthropic) called(call toolCall) any {
	return anthropicMessage{v1alpha1.RoleAssistant, []anthropicBlock{{Type: "tool_use", ID: call.id, Name: call.name, Input: jsontext.Value(*call.args)}}}
}

func (anthropic) results(calls []toolCall) []any {
	message := anthropicMessage{Role: v1alpha1.RoleUser}
	for _, call := range calls {
		if !call.served {
			message.Content = append(message.Content, anthropicBlock{
				Type: "tool_result", ToolUseID: call.id, Content: trace.Text(call.outcome()), IsError: call.failure != "",
			})
		}
	}
	return []any{message}
}

func (anthropic) reader() completionReader { return new(anthropicReader) }

type anthropicUsage struct {
	Input      *float64 `json:"input_tokens"`
	Output     *float64 `json:"output_tokens"`
	CacheRead  *float64 `json:"cache_read_input_tokens"`
	CacheWrite *float64 `json:"cache_creation_input_tokens"`
}

// usage adds the cache's tokens to the input, which Anthropic counts without them.
func (u anthropicUsage) usage() trace.Usage {
	usage := trace.Usage{OutputTokens: u.Output, CacheReadTokens: u.CacheRead, CacheWriteTokens: u.CacheWrite}
	if u.Input != nil {
		usage.InputTokens = new(*u.Input + orZero(u.CacheRead) + orZero(u.CacheWrite))
	}
	return usage
}

type anthropicAnswer struct {
	Error      jsontext.Value   `json:"error"`
	Content    []anthropicBlock `json:"content"`
	StopReason string           `json:"stop_reason"`
	Usage      anthropicUsage   `json:"usage"`
}

type anthropicEvent struct {
	Type    string          `json:"type"`
	Error   jsontext.Value  `json:"error"`
	Message anthropicAnswer `json:"message"`
	Index   int             `json:"index"`
	Block   anthropicBlock  `json:"content_block"`
	Usage   anthropicUsage  `json:"usage"`
	Delta   struct {
		Text        string `json:"text"`
		Thinking    string `json:"thinking"`
		PartialJSON string `json:"partial_json"`
		Signature   string `json:"signature"`
		StopReason  string `json:"stop_reason"`
	} `json:"delta"`
}

type anthropicReader struct {
	answer anthropicAnswer
	// streamed holds what the deltas have added to each block.
	streamed map[int][]byte
}

func (r *anthropicReader) whole(body []byte) *Fault { return decode(body, &r.answer) }

func (r *anthropicReader) complete() bool { return false }

func (r *anthropicReader) event(data []byte) (bool, *Fault) {
	var event anthropicEvent
	if failed := decode(data, &event); failed != nil {
		return false, failed
	}
	switch delta := event.Delta; event.Type {
	case "error":
		return false, errorFault(event.Error)
	case "message_start":
		r.answer = event.Message
	case "content_block_start":
		if event.Index != len(r.answer.Content) {
			return false, unreadable(fmt.Errorf("block %d starts out of turn", event.Index))
		}
		r.answer.Content = append(r.answer.Content, event.Block)
	case "content_block_delta":
		if event.Index < 0 || event.Index >= len(r.answer.Content) {
			return false, unreadable(fmt.Errorf("block %d has a delta and no start", event.Index))
		}
		if r.streamed == nil {
			r.streamed = map[int][]byte{}
		}
		r.streamed[event.Index] = append(r.streamed[event.Index], delta.Text+delta.Thinking+delta.PartialJSON...)
		r.answer.Content[event.Index].Signature += delta.Signature
	case "message_delta":
		// Its counts are totals so far, not increments.
		was, now := r.answer.Usage, event.Usage
		r.answer.Usage = anthropicUsage{cmp.Or(now.Input, was.Input), cmp.Or(now.Output, was.Output), cmp.Or(now.CacheRead, was.CacheRead), cmp.Or(now.CacheWrite, was.CacheWrite)}
		r.answer.StopReason = cmp.Or(delta.StopReason, r.answer.StopReason)
	}
	return event.Type == "message_stop", nil
}

func (r *anthropicReader) completion() (completion, *Fault) {
	switch {
	case present(r.answer.Error):
		return completion{}, errorFault(r.answer.Error)
	case r.answer.Content == nil:
		return completion{}, unreadable(errors.New("it has no content; check the URL"))
	}
	answer := completion{usage: r.answer.Usage.usage(), refused: r.answer.StopReason == "refusal"}
	echo := anthropicMessage{Role: v1alpha1.RoleAssistant}
	for i, block := range r.answer.Content {
		block.addTo(&answer, string(r.streamed[i]))
		// The API refuses the empty text that it sometimes sends.
		if block.Type != "text" || block.Text != "" {
			echo.Content = append(echo.Content, block)
		}
	}
	if echo.Content != nil {
		answer.items = []any{echo}
	}
	r.markCutOff(&answer)
	return answer, nil
}

func (r *anthropicReader) markCutOff(answer *completion) {
	// A refusal before the first word is all that there is to the answer.
	if answer.refused && orZero(answer.text) == "" && len(answer.calls) == 0 {
		return
	}
	if !stoppedShort(r.answer.StopReason) {
		return
	}
	answer.cutOff = r.answer.StopReason
	// Outside a stream an input is always an object, so one that was cut off looks whole.
	if last := len(r.answer.Content) - 1; last >= 0 && strings.HasSuffix(r.answer.Content[last].Type, "tool_use") && len(r.streamed[last]) == 0 {
		answer.calls[len(answer.calls)-1].args = nil
	}
}

// addTo also completes the block with what was streamed.
func (b *anthropicBlock) addTo(answer *completion, streamed string) {
	switch {
	case b.Type == "text":
		b.Text += streamed
		answer.say(b.Text)
	case b.Type == "thinking":
		b.Thinking = new(orZero(b.Thinking) + streamed)
	case strings.HasSuffix(b.Type, "tool_use"):
		call := toolCall{id: b.ID, name: b.Name, args: argumentText(b.Input), served: b.Type != "tool_use"}
		if streamed != "" {
			// The block goes back to the API, which takes only an object.
			if call.args = &streamed; call.wellFormed() {
				b.Input = jsontext.Value(streamed)
			}
		}
		answer.calls = append(answer.calls, call)
	case strings.HasSuffix(b.Type, "tool_result") && b.failed():
		answer.serve(b.ToolUseID, nil, cmp.Or(plain(b.Content), "error"))
	case strings.HasSuffix(b.Type, "tool_result"):
		answer.serve(b.ToolUseID, b.Content, "")
	}
}

// failed also knows the results of Anthropic's own tools, which have no is_error.
func (b *anthropicBlock) failed() bool {
	var content struct {
		Type string `json:"type"`
	}
	return b.IsError || (b.Content.Kind() == '{' && decodeValue(b.Content, &content) == nil && strings.HasSuffix(content.Type, "_error"))
}
