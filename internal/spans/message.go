package spans

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/evalatch/evalatch/internal/trace"
)

// message is what a model was told or said, in the form of any provider.
type message struct {
	role, text string
	calls      []request
	answers    []answer
}

// request is a call that a model asked for. It may never have run.
type request struct {
	id, name string
	args     any
	// hosted marks a call that the provider ran by itself.
	hosted bool
}

// answer is a tool's result as the model was given it.
type answer struct {
	id, name string
	result   any
	failed   bool
}

// shown is nil for a message of which nothing was recorded.
func (m message) shown() *message {
	if m.text == "" && m.calls == nil {
		return nil
	}
	return &m
}

// readAnswer reads a model's output: text, a message, or a list of messages or of parts.
func readAnswer(value any) *message {
	if said := join(readMessages(value)).shown(); said != nil {
		return said
	}
	switch parsed(value).(type) {
	case map[string]any, []any:
		return nil
	}
	text, _ := value.(string)
	return message{text: text}.shown()
}

func join(messages []message) (joined message) {
	var text strings.Builder
	for _, m := range messages {
		text.WriteString(m.text)
		joined.calls, joined.answers = append(joined.calls, m.calls...), append(joined.answers, m.answers...)
	}
	joined.text = text.String()
	return joined
}

func readMessages(value any) (messages []message) {
	switch value := parsed(value).(type) {
	case []any:
		for _, item := range value {
			messages = append(messages, readMessages(item)...)
		}
	case map[string]any:
		if inner := Attributes(value).first("choices", "message", "messages"); inner != nil {
			return readMessages(inner)
		} else if value["object"] == "response" {
			return readMessages(value["output"])
		}
		messages = append(messages, readMessage(value))
	}
	return messages
}

// alwaysHosted are the types of call that only a provider carries out.
var alwaysHosted = []string{"server_tool_call", "server_tool_use", "mcp_tool_use", "mcp_call", "web_search_call", "file_search_call", "code_interpreter_call"}

// readMessage reads a message or one of its parts, which some APIs put side by side.
func readMessage(fields Attributes) message {
	m := message{role: fields.text("role")}
	id := fields.text("tool_call_id", "tool_use_id", "toolCallId", "call_id", "callId", "id")
	switch kind := fields.text("type"); {
	case slices.Contains([]string{"tool_call", "tool-call", "tool_use", "function_call", "custom_tool_call"}, kind):
		return message{calls: []request{readCall(fields)}}
	case kind == "reasoning", kind == "thinking", kind == "blob", kind == "invalid_tool_call":
		return message{}
	// Providers keep adding tools of their own, each with a type of its own.
	case strings.HasSuffix(kind, "_call"), strings.HasSuffix(kind, "_tool_use"):
		call := readCall(fields)
		call.name = cmp.Or(call.name, strings.TrimSuffix(kind, "_call"))
		// A call_id is there for the output of a call that the agent has to carry out.
		call.hosted = fields["call_id"] == nil || slices.Contains(alwaysHosted, kind) || fields["execution"] == "server"
		if result, failed := fields.first("error", "output"), reportsFailure(fields); result != nil || failed {
			m.answers = []answer{{id: call.id, result: result, failed: failed}}
		}
		m.calls = []request{call}
		return m
	case strings.HasSuffix(kind, "tool_result"), strings.HasSuffix(kind, "_call_output"), strings.HasSuffix(kind, "tool_call_response"),
		kind == "tool-result", kind == "function_call_result":
		return message{answers: []answer{{id: id, result: fields.first("response", "result", "output", "content"), failed: reportsFailure(fields)}}}
	}
	if call := fields.object("function_call", "functionCall", "toolUse"); call != nil {
		m.calls = append(m.calls, readCall(call))
	}
	for _, call := range fields.list("tool_calls") {
		m.calls = append(m.calls, readCall(object(call)))
	}

	content := fields.first("parts", "content", "text")
	parts, inParts := content.([]any)
	var inner message
	if inParts {
		inner = join(readMessages(parts))
	} else if fields["thought"] != true {
		inner.text, _ = content.(string)
	}
	m.calls, m.answers = append(m.calls, inner.calls...), inner.answers
	if (m.role == "tool" || m.role == "function") && m.answers == nil {
		if inner.text != "" {
			content = inner.text
		}
		m.answers = []answer{{id: id, name: fields.text("name"), result: content, failed: fields["status"] == "error"}}
		return m
	}
	m.text = inner.text
	return m
}

func reportsFailure(result Attributes) bool {
	reported := result.first("error")
	return result["is_error"] == true || (reported != nil && reported != false) || result["status"] == "failed" ||
		strings.HasSuffix(result.object("content").text("type"), "_error")
}

func readCall(fields Attributes) request {
	call := request{id: fields.text("call_id", "callId", "toolCallId", "toolUseId", "id"), hosted: fields["providerExecuted"] == true}
	if function := fields.object("function", "custom"); function != nil {
		fields = function
	}
	call.name, call.args = fields.text("name", "toolName"), parsed(fields.first("arguments", "args", "input", "action", "operation", "server_tool_call"))
	return call
}

// answers tells whether this is the result of that call.
func (a *answer) answers(call *request) bool {
	if a.id != "" && call.id != "" {
		return a.id == call.id
	}
	return a.name == "" || a.name == call.name
}

// ran is the event of a call that has no span of its own. Its answer may be nil.
func (call *request) ran(a *answer) action {
	ran := action{kind: trace.Tool, name: cmp.Or(call.name, "unnamed"), callID: call.id, args: call.args}
	if a == nil {
		return ran
	}
	ran.result = parsed(a.result)
	ran.failure = failureIn(ran.result)
	// Most message formats have no field for an error, so frameworks say it in the text.
	text, _ := a.result.(string)
	if rest, saysSo := strings.CutPrefix(text, "Error"); a.failed || saysSo && (rest == "" || !unicode.IsLetter(rune(rest[0]))) {
		ran.failure = cmp.Or(text, "error")
	}
	return ran
}
