package spans_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/spans"
	"github.com/evalatch/evalatch/internal/trace"
)

// request is the span id that the trial sent.
const request = "request"

// span takes its times in microseconds after a moment that is no whole millisecond, and its attributes in pairs.
func span(id, parent string, start, end int64, attributes ...any) spans.Span {
	const epoch = 1_000_000_001
	s := spans.Span{TraceID: "t", ID: id, ParentID: parent, Name: id, StartNanos: epoch + start*1e3, EndNanos: epoch + end*1e3, Attributes: spans.Attributes{}}
	for i := 0; i < len(attributes); i += 2 {
		s.Attributes[attributes[i].(string)] = attributes[i+1]
	}
	return s
}

func agent(id, parent string, start, end int64, attributes ...any) spans.Span {
	return span(id, parent, start, end, append(attributes, "gen_ai.operation.name", "invoke_agent", "gen_ai.agent.name", id)...)
}

func model(id, parent string, start, end int64, attributes ...any) spans.Span {
	return span(id, parent, start, end, append(attributes, "gen_ai.operation.name", "chat")...)
}

func tool(id, parent string, start, end int64, name string, attributes ...any) spans.Span {
	return span(id, parent, start, end, append(attributes, "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", name)...)
}

func mcp(id, parent string, start, end int64, kind spans.Kind, attributes ...any) spans.Span {
	return with(span(id, parent, start, end, append(attributes, "mcp.method.name", "tools/call")...), func(s *spans.Span) {
		s.Name, s.Kind = "tools/call refund", kind
	})
}

func with(s spans.Span, change func(*spans.Span)) spans.Span {
	change(&s)
	return s
}

func failed(s spans.Span, message string) spans.Span {
	s.Status = spans.Status{Failed: true, Message: message}
	return s
}

const (
	argsKey   = "gen_ai.tool.call.arguments"
	resultKey = "gen_ai.tool.call.result"
	callIDKey = "gen_ai.tool.call.id"
	inputKey  = "gen_ai.input.messages"
	outputKey = "gen_ai.output.messages"
	inTokens  = "gen_ai.usage.input_tokens"
	outTokens = "gen_ai.usage.output_tokens"
	kindKey   = "openinference.span.kind"
)

func asks(name, id, args string) string {
	return fmt.Sprintf(`[{"role":"assistant","parts":[{"type":"tool_call","name":%q,"id":%q,"arguments":%s}]}]`, name, id, args)
}

func says(text string) string {
	return fmt.Sprintf(`[{"role":"assistant","parts":[{"type":"reasoning","content":"hmm"},{"type":"text","content":%q}]}]`, text)
}

func converter(t *testing.T, mappings ...v1alpha1.SpanMapping) *spans.Converter {
	t.Helper()
	c, err := spans.NewConverter(mappings)
	must(t, err)
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError takes "" for no error.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("error %v, want %q", err, want)
	}
}

// story writes a reply's sight, events, output and usage on one line.
func story(t *testing.T, reply *trace.Reply) string {
	t.Helper()
	read, err := reply.Trace()
	must(t, err)
	parts := []string{fmt.Sprint(reply.Sight.Kinds)}
	if read.Events == nil {
		parts[0] = "uncaptured"
	}
	for i, event := range read.Events {
		part := event.Name + string(reply.Events[i].Args)
		if event.Kind != trace.Tool {
			part = string(event.Kind) + ":" + part
		}
		if result := reply.Events[i].Result; event.Error != "" {
			part += " !" + event.Error
		} else if result != nil {
			part += " = " + string(result)
		}
		parts = append(parts, part)
	}
	if reply.Output != nil {
		parts = append(parts, "says "+string(reply.Output))
	}
	u := reply.Usage
	names := []string{"in", "out", "cached", "written", "reasoning", "usd"}
	for i, amount := range []*float64{u.InputTokens, u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens, u.ReasoningTokens, u.CostUSD} {
		if amount != nil {
			parts = append(parts, fmt.Sprint(names[i], " ", *amount))
		}
	}
	return strings.Join(parts, "; ")
}
