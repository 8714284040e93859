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
	text    *string
	refused bool
	calls   []toolCall
	usage   trace.Usage
	// items go back as they came, since providers sign the reasoning in them.
	items []any
}

func (c *completion) say(text string) { c.text = new(orZero(c.text) + text) }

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

func (e endpoint) ask(ctx context.Context, out request, asked *prompt) (completion, time.Duration, *Fault) {
	reader := e.dialect.reader()
	out.stream, out.decoder = e.stream, reader
	body := e.dialect.body(asked, &out)
	answer, failed := e.client.sendJSON(ctx, out, body)
	if failed != nil {
		return completion{}, 0, failed
	}
	completed, failed := reader.completion()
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
	if failed != nil {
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
