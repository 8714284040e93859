package demo

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// spans tells a session in OpenTelemetry's GenAI conventions, as an instrumented agent would.
func (a Agent) spans(traceparent string, asked request, s *session) ptrace.Traces {
	traces := ptrace.NewTraces()
	process := traces.ResourceSpans().AppendEmpty()
	process.Resource().Attributes().PutStr("service.name", "support")
	process.Resource().Attributes().PutStr("service.version", string(a.Variant))
	all, clock := process.ScopeSpans().AppendEmpty().Spans(), pcommon.NewTimestampFromTime(time.Now())
	traceID, caller := continued(traceparent)
	add := func(operation string, parent pcommon.SpanID) ptrace.Span {
		span, id := all.AppendEmpty(), pcommon.SpanID{}
		_, _ = rand.Read(id[:])
		span.SetName(operation)
		span.SetTraceID(traceID)
		span.SetSpanID(id)
		span.SetParentSpanID(parent)
		span.SetStartTimestamp(clock)
		clock += pcommon.Timestamp(time.Microsecond)
		span.SetEndTimestamp(clock)
		span.Attributes().PutStr("gen_ai.operation.name", operation)
		return span
	}

	agent := add("invoke_agent", caller)
	agent.Attributes().PutStr("gen_ai.input.messages", messages("user", asked.Input))
	agent.Attributes().PutStr("gen_ai.output.messages", messages("assistant", s.Output))
	agent.Attributes().PutStr("evalatch.context", encoded(asked.Context))
	for _, call := range s.Events {
		if call.Tool == "" {
			continue
		}
		span := add("execute_tool", agent.SpanID())
		span.Attributes().PutStr("gen_ai.tool.name", call.Tool)
		span.Attributes().PutStr("gen_ai.tool.call.arguments", encoded(call.Args))
		if call.Error == "" {
			span.Attributes().PutStr("gen_ai.tool.call.result", encoded(call.Result))
		} else {
			span.Status().SetCode(ptrace.StatusCodeError)
			span.Status().SetMessage(call.Error)
		}
	}
	agent.SetEndTimestamp(clock)
	return traces
}

// continued is the caller's trace, or a new one.
func continued(traceparent string) (id pcommon.TraceID, parent pcommon.SpanID) {
	if ids, _ := hex.DecodeString(strings.ReplaceAll(traceparent, "-", "")); len(ids) == 1+len(id)+len(parent)+1 {
		return pcommon.TraceID(ids[1:]), pcommon.SpanID(ids[1+len(id):])
	}
	_, _ = rand.Read(id[:])
	return id, parent
}

func messages(role, text string) string {
	return fmt.Sprintf(`[{"role":%q,"parts":[{"type":"text","content":%s}]}]`, role, encoded(text))
}

func encoded[T any](value T) string {
	text, _ := json.Marshal(value) // strings, numbers and maps of them
	return string(text)
}

func export(ctx context.Context, endpoint string, traces ptrace.Traces) error {
	// A template whose host was left empty gives http://, and with the path after it v1 would be taken for the host.
	collector, err := url.Parse(endpoint)
	if err != nil || collector.Hostname() == "" {
		return fmt.Errorf("the OTLP endpoint %q names no host; give one like http://collector:4318, or none", endpoint)
	}
	body, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, collector.JoinPath("v1/traces").String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	post.Header.Set("Content-Type", "application/x-protobuf")
	response, err := http.DefaultClient.Do(post)
	if err != nil {
		return err
	}
	if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
		return fmt.Errorf("the collector answered %s", response.Status)
	}
	return nil
}
