package spans_test

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/spans"
	"github.com/evalatch/evalatch/test/seeded"
)

const otlpExample = `{"resourceSpans": [{"resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}, "scopeSpans": [{"spans": [
{"traceId": "000000000000000000000000000000ab", "spanId": "0000000000000001", "name": "chat", "startTimeUnixNano": "1000", "endTimeUnixNano": "9000", "attributes": [
 {"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}}, {"key": "gen_ai.usage.input_tokens", "value": {"intValue": "5"}}, {"key": "a", "value": {"arrayValue": {"values": [{"doubleValue": 0.5}]}}},
 {"key": "gen_ai.output.messages", "value": {"stringValue": "[{\"role\": \"assistant\", \"parts\": [{\"type\": \"tool_call\", \"id\": \"c\", \"name\": \"look\", \"arguments\": {}}]}]"}}]},
{"traceId": "000000000000000000000000000000ab", "spanId": "0000000000000002", "parentSpanId": "0000000000000001", "name": "look", "status": {"code": 2, "message": "no"}, "attributes": [
 {"key": "gen_ai.operation.name", "value": {"stringValue": "execute_tool"}}, {"key": "gen_ai.tool.name", "value": {"stringValue": "look"}}]}]}]}]}`

func jaegerExample(tags ...string) string {
	var spans []string
	for i, pairs := range tags {
		fields := regexp.MustCompile(`(\S+)=(\S+)`).ReplaceAllString(pairs, `{"key": "$1", "value": $2},`)
		spans = append(spans, fmt.Sprintf(`{"traceID": "ab", "spanID": "%d", "parentSpanID": "%d", "operationName": "step", "startTime": %d, "duration": 1, "tags": [%s]}`,
			i+1, min(i, 1), 2*i+1, strings.TrimSuffix(fields, ",")))
	}
	return `{"data": [{"traceID": "ab", "spans": [` + strings.Join(spans, ", ") + `]}]}`
}

var converting = seeded.Property{
	Examples: []string{
		otlpExample,
		strings.Replace(otlpExample, "resourceSpans", "batches", 1),
		jaegerExample(`openinference.span.kind="AGENT" input.value="hi" output.value="done"`,
			`openinference.span.kind="LLM" llm.token_count.prompt=5 llm.input_messages.0.message.role="user" llm.input_messages.0.message.content="hi" llm.output_messages.0.message.tool_calls.0.tool_call.function.name="look"`,
			`openinference.span.kind="TOOL" tool.name="look" input.value={"id":1} output.value="ok" error=true`),
		jaegerExample(`traceloop.span.kind="workflow"`, `llm.request.type="chat" gen_ai.prompt.0.role="user" gen_ai.prompt.0.content="hi" gen_ai.completion.0.content="done"`,
			`traceloop.span.kind="tool" traceloop.entity.name="look" traceloop.entity.input={"args":[],"kwargs":{"id":1}}`),
		jaegerExample(`ai.operationId="ai.generateText" ai.response.text="done"`, `ai.operationId="ai.toolCall" ai.toolCall.name="look" ai.toolCall.args={"id":1}`,
			`mcp.method.name="tools/call" gen_ai.tool.name="look" span.kind="client" gen_ai.tool.call.result={"content":[{"type":"text","text":"ok"}]}`,
			`gen_ai.operation.name="execute_tool" gen_ai.tool.name="save" gcp.vertex.agent.tool_call_args={} gcp.vertex.agent.tool_response={"ok":true}`),
		`{"observations": [{"id": "1", "traceId": "t", "type": "GENERATION", "startTime": "2027-01-04T12:00:00Z", "input": [{"role": "user", "content": "hi"}], "output": {"role": "assistant", "content": "done"}, "usageDetails": {"input": 5, "input_cache_read": 1, "output": 2}},
{"id": "2", "traceId": "t", "parentObservationId": "1", "type": "TOOL", "name": "look", "startTime": "2027-01-04T12:00:01Z", "input": {"id": 1}, "level": "ERROR", "metadata": {"attributes": {}}}]}`,
		`{"object": "trace.span", "id": "1", "trace_id": "t", "started_at": "2027-01-04T12:00:00Z", "span_data": {"type": "generation", "input": [{"role": "user", "content": "hi"}], "output": [{"role": "assistant", "content": "done"}], "usage": {"input_tokens": 5}}}
{"object": "trace.span", "id": "2", "parent_id": "1", "trace_id": "t", "started_at": "2027-01-04T12:00:01Z", "span_data": {"type": "function", "name": "look", "input": "{}", "output": 1}}
{"object": "trace.span", "id": "3", "parent_id": "1", "trace_id": "t", "started_at": "2027-01-04T12:00:02Z", "span_data": {"type": "handoff", "from_agent": "a", "to_agent": "b"}}`,
		`{"messages": [{"role": "system", "content": "s"}, {"role": "user", "content": [{"type": "text", "text": "hi"}]}, {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "look", "arguments": "{}"}}]}, {"role": "tool", "tool_call_id": "c", "content": "ok"}, {"role": "assistant", "content": "done"}]}`,
	},
	Holds: func(t rapid.TB, text string) {
		c, _ := spans.NewConverter(nil)
		stories, storiesErr := c.Stories([]byte(text))
		converted, err := c.Convert([]byte(text))
		if err != nil {
			return
		}
		if storiesErr != nil || len(stories) != len(converted) {
			t.Fatalf("%d traces, but %d stories: %v", len(converted), len(stories), storiesErr)
		}
		for i, one := range converted {
			graded, err := one.Reply.Trace()
			if err != nil {
				t.Fatalf("trace %d cannot be graded: %v", i, err)
			}
			if told, err := stories[i].Reply.Trace(); err != nil || !bytes.Equal(told.Native, graded.Native) {
				t.Fatalf("the story of %s is another: %v", graded.Native, err)
			}
		}
	},
}

func FuzzExport(f *testing.F) { converting.Fuzz(f) }

func TestAnExportIsRefusedOrCanBeGraded(t *testing.T) { converting.Check(t) }

var receiving = seeded.Property{
	Examples: []string{otlpExample, otlpInProto()},
	Holds: func(t rapid.TB, text string) {
		for _, decode := range []func([]byte) ([]spans.Span, error){spans.DecodeProto, spans.DecodeJSON} {
			all, _ := decode([]byte(text))
			for _, span := range all {
				// This is how a span goes from the operator to a shard.
				var received spans.Span
				sent, err := json.Marshal(span, json.Deterministic(true))
				if err == nil {
					err = json.Unmarshal(sent, &received)
				}
				if again, _ := json.Marshal(received, json.Deterministic(true)); err != nil || !bytes.Equal(again, sent) || len(span.TraceID) != 32 || len(span.ID) != 16 {
					t.Fatalf("%s arrives as %s: %v", sent, again, err)
				}
			}
		}
	},
}

func otlpInProto() string {
	traces, _ := new(ptrace.JSONUnmarshaler).UnmarshalTraces([]byte(otlpExample))
	data, _ := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	return string(data)
}

func FuzzOTLP(f *testing.F) { receiving.Fuzz(f) }

func TestADecodedSpanHasIdsAndSurvivesJSON(t *testing.T) { receiving.Check(t) }
