package target

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

// dialect is one of the model APIs. An item is an entry of a transcript in its wire form.
type dialect interface {
	// body gives the request's body, and adds the dialect's headers to out.
	body(asked *prompt, out *request) any
	// called is the item in which the assistant made a call.
	called(call toolCall) any
	results(calls []toolCall) (items []any)
	reader() completionReader
}

type completionReader interface {
	decoder
	completion() (completion, *Fault)
}

type prompt struct {
	model, system string
	temperature   *float64
	maxTokens     int32
	tools         []v1alpha1.ToolSchema
	items         []any
	// context is set for an agent. A model reads it in its system prompt.
	context []byte
	format  *answerFormat
}

// completion is one answer of a model API.
type completion struct {
	// text is nil if the answer has none.
	text *string
	// final is the text without the commentary that leads up to it, where an API tells them apart.
	final   *string
	refused bool
	// cutOff is the API's word for why the answer stopped short, if it did.
	cutOff string
	calls  []toolCall
	usage  trace.Usage
	// items go back as they came, since providers sign the reasoning in them.
	items []any
}

func (c *completion) say(text string) { c.text = new(orZero(c.text) + text) }

// conclusion is a model's answer. An agent answers for all of its text, since its caller gets all of it.
func (c *completion) conclusion() string { return orZero(cmp.Or(c.final, c.text)) }

// trim forgets the arguments that an answer which stopped short may not have finished.
func (c *completion) trim() {
	c.calls = slices.DeleteFunc(c.calls, func(call toolCall) bool { return call.name == "" })
	for i := range c.calls {
		// Arguments that have not begun read as {}.
		if call := &c.calls[i]; !call.wellFormed() || (i == len(c.calls)-1 && !call.served && *call.args == "{}") {
			call.args = nil
		}
	}
}

// properEnds are the reasons to stop that leave an answer whole, as the APIs and the servers that imitate them spell them.
// Servers keep adding others, and none of those may pass for an end.
var properEnds = []string{"", "stop", "tool_calls", "function_call", "end_turn", "stop_sequence", "tool_use", "eos", "eos_token", "complete"}

func stoppedShort(reason string) bool { return !slices.Contains(properEnds, strings.ToLower(reason)) }

// whole is nil unless the answer was cut off.
func (c *completion) whole() *Fault {
	if c.refused && len(c.calls) > 0 {
		c.cutOff = cmp.Or(c.cutOff, "refusal")
	}
	if c.cutOff == "" {
		return nil
	}
	c.trim()
	// vLLM and DeepSeek say so when the server gave up for a reason of its own.
	if slices.Contains([]string{"abort", "aborted", "insufficient_system_resource"}, c.cutOff) {
		return fault(Unavailable, "the server broke the answer off (%s)", c.cutOff)
	}
	failed := fault(CutOff, "the answer was cut off (%s), so it cannot pass", excerpt(c.cutOff))
	if slices.Contains([]string{"length", "max_tokens", "max_output_tokens"}, c.cutOff) {
		failed.Message += "; raise the model's maxTokens"
	}
	return failed
}

// begun says whether there is anything to grade.
func (c *completion) begun() bool { return c.text != nil || len(c.calls) > 0 }

// waits says whether a call is yet to be carried out.
func (c *completion) waits() bool {
	return slices.ContainsFunc(c.calls, func(call toolCall) bool { return !call.served })
}

func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

type toolCall struct {
	id, name string
	// args is meant to be JSON, and is nil if it was not shown.
	args    *string
	result  jsontext.Value
	failure string
	// served means that the other side has carried the call out.
	served bool
}

// argumentText takes arguments as a string, which is the rule, or as the object that some servers send.
func argumentText(value jsontext.Value) *string {
	if !present(value) {
		return nil
	}
	// Several providers write nothing for a tool without parameters.
	return new(cmp.Or(strings.TrimSpace(plain(value)), "{}"))
}

func (c *toolCall) wellFormed() bool {
	args := jsontext.Value(orZero(c.args))
	return args.Kind() == '{' && args.IsValid()
}

func (c *toolCall) event() trace.ReplyEvent {
	event := trace.ReplyEvent{Names: trace.Names{Tool: c.name}, Result: c.result, Origin: trace.Origin{CallID: c.id}}
	if c.wellFormed() {
		event.Args = jsontext.Value(*c.args)
	} else if c.args != nil {
		event.Args = trace.Text(*c.args)
	}
	if c.failure != "" {
		event.Error = trace.Text(c.failure)
	}
	return event
}

// outcome is what the model reads of a call.
func (c *toolCall) outcome() string {
	if c.failure != "" {
		return "Error: " + c.failure
	}
	return plain(c.result)
}

// events gives calls that were asked for in one answer the same times: none of them waited for another's result.
func events(calls []toolCall, start, end time.Time) (all []trace.ReplyEvent) {
	for _, call := range calls {
		event := call.event()
		if !call.served {
			event.StartMicros, event.EndMicros = start.UnixMicro(), end.UnixMicro()
		}
		all = append(all, event)
	}
	return all
}

// textItem is the same in every dialect.
type textItem struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

func transcribe(speech dialect, messages []Message) (items []any) {
	for i, message := range messages {
		// Anthropic refuses an assistant's empty text.
		if message.Content != "" || (message.Role == v1alpha1.RoleUser && message.Tool == "") {
			items = append(items, textItem{message.Role, message.Content})
		}
		if message.Tool != "" {
			call := toolCall{id: "step_" + strconv.Itoa(i), name: message.Tool, args: new(cmp.Or(string(message.Args), "{}")), result: message.Result}
			items = append(append(items, speech.called(call)), speech.results([]toolCall{call})...)
		}
	}
	return items
}

func schemaOf(tool v1alpha1.ToolSchema) jsontext.Value {
	if tool.InputSchema == nil || !present(tool.InputSchema.Raw) {
		return jsontext.Value(`{"type":"object","properties":{}}`)
	}
	return tool.InputSchema.Raw
}

// validateTools holds a model's tools to the rule for a dataset's. A provider would refuse every request.
func validateTools(tools []v1alpha1.ToolSchema) error {
	for i, tool := range tools {
		var schema struct {
			Type string `json:"type"`
		}
		if decode(schemaOf(tool), &schema) != nil || schema.Type != "object" {
			return fmt.Errorf("model.tools[%d].inputSchema: must be a JSON Schema of type object, such as {type: object, properties: {id: {type: string}}}", i)
		}
	}
	return nil
}

// apiError is an error inside a 200, where a stream has to put it.
type apiError struct {
	Type    string         `json:"type"`
	Code    jsontext.Value `json:"code"`
	Message string         `json:"message"`
}

func errorFault(value jsontext.Value) *Fault {
	var reported apiError
	if decode([]byte(value), &reported) != nil {
		reported = apiError{Message: plain(value)}
	}
	kind, cause := strings.TrimSpace(reported.Type+" "+plain(reported.Code)), AgentError
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(kind, word) })
	}
	status, err := strconv.Atoi(plain(reported.Code))
	switch {
	case outOfQuota(kind):
		cause = Unreadable
	case mentions("policy_violation", "content_filter"), strings.HasSuffix(kind, "_policy"):
		cause = CutOff
	case mentions("rate_limit", "overloaded", "slow_down"):
		cause = Throttled
	case mentions("timeout", "unavailable"):
		cause = Unavailable
	case mentions("invalid_", "authentication", "permission", "not_found", "billing", "too_large"):
		cause = Unreadable
	case err == nil:
		cause = statusCause(status)
	}
	return fault(cause, "the answer is an error: %s", excerpt(strings.TrimSpace(kind+" "+reported.Message)))
}

// endpoint is a URL that speaks a dialect.
type endpoint struct {
	client  *Client
	dialect dialect
	stream  bool
}

// ask also gives what a stream held before it broke.
func (e endpoint) ask(ctx context.Context, out request, asked *prompt) (completion, time.Duration, *Fault) {
	reader := e.dialect.reader()
	out.stream, out.decoder, out.heedsRetryHint = e.stream, reader, true
	body := e.dialect.body(asked, &out)
	answer, failed := e.client.sendJSON(ctx, out, body)
	completed, unread := reader.completion()
	if failed = cmp.Or(failed, unread); failed != nil {
		completed.trim()
	}
	return completed, answer.took, failed
}

// chatAgent is an agent behind a model API.
type chatAgent struct {
	endpoint
	modelName string
}

func (p chatAgent) Call(ctx context.Context, call Call) (*trace.Trace, *Fault) {
	messages := call.messages()
	answer, took, failed := p.ask(ctx, call.postWithHeaders(), &prompt{
		model: cmp.Or(p.modelName, "agent"), items: transcribe(p.dialect, messages), context: call.Context,
	})
	if failed = cmp.Or(failed, answer.whole()); failed != nil && !answer.begun() {
		return nil, failed
	}
	now := time.Now()
	seen := trace.Reply{Usage: answer.usage, Sight: toolsOnly(), Events: events(answer.calls, now.Add(-took), now)}
	if answer.text != nil {
		seen.Output = trace.Text(*answer.text)
	}
	// To show one tool's calls is no promise to show another's.
	for _, shown := range answer.calls {
		seen.Sight.Tools = append(seen.Sight.Tools, shown.name)
	}
	slices.Sort(seen.Sight.Tools)
	seen.Sight.Tools = slices.Compact(seen.Sight.Tools)
	if failed != nil {
		return unfinished(&seen, took, failed)
	}
	call.Thread.remember(messages, seen.Output)
	return finish(&seen, took)
}

// asciiJSON fits JSON into a header.
func asciiJSON(data []byte) string {
	var line strings.Builder
	for _, r := range string(data) {
		switch {
		case r < ' ': // only white space between tokens
		case r <= '~':
			line.WriteRune(r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&line, `\u%04x`, unit)
			}
		}
	}
	return line.String()
}

// serve records the result of a call that the other side carried out.
func (c *completion) serve(id string, result jsontext.Value, failure string) {
	for i := range slices.Backward(c.calls) {
		if call := &c.calls[i]; call.id == id {
			call.result, call.failure, call.served = unwrap(result), failure, true
			return
		}
	}
}

// unwrap gives the JSON object or list that a result holds as text, so that checks can look inside.
func unwrap(result jsontext.Value) jsontext.Value {
	if inner := jsontext.Value(plain(result)); (inner.Kind() == '{' || inner.Kind() == '[') && inner.IsValid() {
		return inner
	}
	return result
}
