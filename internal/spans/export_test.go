package spans_test

import (
	stdjson "encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/spans"
)

func publicData(t *testing.T, path ...string) []byte {
	t.Helper()
	const folder = "../../../shared/data"
	if _, err := os.Stat(folder); err != nil {
		t.Skip("../shared/data is not beside the repository")
	}
	data, err := os.ReadFile(filepath.Join(folder, filepath.Join(path...)))
	must(t, err)
	return data
}

func TestPublishedTraces(t *testing.T) {
	var files map[string]struct {
		Traces int `json:"traces"`
		Calls  []struct {
			Name      string         `json:"name"`
			Arguments jsontext.Value `json:"arguments"`
			TraceID   string         `json:"trace_id"`
			SpanID    string         `json:"span_id"`
		} `json:"tool_calls"`
	}
	must(t, json.Unmarshal(publicData(t, "traces", "expected.json"), &files))
	if len(files) == 0 {
		t.Fatal("expected.json names no file")
	}
	for name, file := range files {
		t.Run(name, func(t *testing.T) {
			converted, err := converter(t).Convert(publicData(t, "traces", name))
			must(t, err)
			var got, want [][4]string
			for _, one := range converted {
				// This one was exported without some of its spans.
				wantError(t, one.Incomplete, map[string]string{"kagent-tempo_export_with_batches.json": "(c05a7cb43a326b4f) is missing"}[name])
				for _, event := range one.Reply.Events {
					got = append(got, [4]string{one.TraceID, event.SpanID, event.Tool, event.Args.String()})
				}
			}
			for _, call := range file.Calls {
				args, err := jsonvalue.Canonical(call.Arguments)
				must(t, err)
				want = append(want, [4]string{call.TraceID, call.SpanID, call.Name, string(args)})
			}
			if diff := cmp.Diff(want, got); diff != "" || len(converted) != file.Traces {
				t.Errorf("%d traces, want %d\n%s", len(converted), file.Traces, diff)
			}
			if converted[len(converted)-1].Reply.Events == nil {
				t.Error("the events are uncaptured")
			}
		})
	}
}

func TestPublishedConversations(t *testing.T) {
	converted, err := converter(t).Convert(publicData(t, "tau-bench", "gpt-4o-airline.json"))
	must(t, err)
	var calls, failures int
	for _, one := range converted {
		wantError(t, one.Incomplete, "")
		for _, event := range one.Reply.Events {
			if calls++; event.Error != nil {
				failures++
			}
		}
	}
	if len(converted) != 200 || calls != 1164 || failures != 73 {
		t.Errorf("%d runs, %d calls and %d failures, want 200, 1164 and 73", len(converted), calls, failures)
	}
}

func stories(t *testing.T, converted []spans.Converted) (all []string) {
	t.Helper()
	for _, one := range converted {
		all = append(all, story(t, one.Reply))
		if one.Incomplete != nil {
			all = append(all, one.Incomplete.Error())
		}
	}
	return all
}

// The files hold what the agents of test/frameworks exported, less the bulky attributes that nothing here reads.
func TestRecordedFrameworks(t *testing.T) {
	const nodes = "[tool state]; state:intake; state:screen; state:resolve; "
	calls := func(order string) string {
		return strings.ReplaceAll(`lookup_order{"order":"N"} = {"amount":25,"order":"N"}; check_permission{"order":"N"} = {"ok":true}; refund{"order":"N"}`, "N", order)
	}
	for file, want := range map[string][]string{
		"langgraph.json": {
			nodes + calls("1042") + ` = {"ok":true}; says "Refunded."; in 400; out 40`,
			nodes + calls("500") + ` !bank timeout; says "Refunded."; in 400; out 40`,
		},
		"openai-agents.json": {
			`[tool state handoff guardrail]; handoff:support{"from":"reception"}; ` + calls("1042") + ` = {"ok":true}; says "Refunded."; in 500; out 50`,
			`[tool state handoff guardrail]; guardrail:injection`,
		},
	} {
		t.Run(file, func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join("testdata", file))
			must(t, err)
			converted, err := converter(t, v1alpha1.SpanMapping{
				When: "parsed.?metadata.langgraph_node.orValue('') == name && name in ['intake', 'screen', 'resolve']", Kind: "state",
			}).Convert(data)
			must(t, err)
			if got := stories(t, converted); !slices.Equal(got, want) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		})
	}
}

func TestFormats(t *testing.T) {
	const (
		toolAttributes = `"attributes":[{"key":"gen_ai.tool.name","value":{"stringValue":"look"}}]`
		traceID        = `"traceId":"000102030405060708090A0B0C0D0E0F"`
		call           = `{"role":"assistant","content":null,"tool_calls":[{"id":"c","type":"function","function":{"name":"look","arguments":"{\"n\":1}"}}]}`
		sdk            = `{"object":"trace.span","trace_id":"trace_1","ended_at":"2026-01-01T00:00:09+00:00","started_at":"2026-01-01T00:00:0`
		langfuse       = `{"traceId":"t","endTime":null,"startTime":"2026-01-01T00:00:0`
	)
	otlp := func(fields string) string {
		return `{"resourceSpans":[{"scopeSpans":[{"spans":[{` + fields + `}]}]}]}` + "\n"
	}
	child := otlp(traceID + `,"name":"c","spanId":"0000000000000002","parentSpanId":"0000000000000001",` + toolAttributes)
	for name, c := range map[string]struct {
		file string
		want []string
		err  string
	}{
		"OTLP in lines": {file: child + otlp(traceID+`,"spanId":"0000000000000001"`) + child, want: []string{"[tool]; look"}},
		"a lost parent": {
			file: child + otlp(traceID+`,"spanId":"0000000000000003"`),
			want: []string{"[tool]; look", `the parent of span "c" (0000000000000002) is missing: it was lost, or never ended`},
		},
		"Tempo's base64": {
			file: child + `{"trace":{"batches":[{"instrumentationLibrarySpans":[{"spans":[{"traceId":"AAECAwQFBgcICQoLDA0ODw==","spanId":"AAAAAAAAAAE=","kind":"SPAN_KIND_SERVER"}]}]}]}}`,
			want: []string{"[tool]; look"},
		},
		"Jaeger's error": {
			file: `{"traceID":"1","spans":[{"traceID":"1","spanID":"2","tags":[{"key":"gen_ai.tool.name","value":"look"},{"key":"error","value":true}],
				"logs":[{"fields":[{"key":"event","value":"exception"},{"key":"exception.message","value":"gone"}]}]}]}`,
			want: []string{"[tool]; look !gone"},
		},
		"Langfuse's own observations": {
			file: `{"data":[` + langfuse + `1Z","id":"a","type":"TOOL","name":"look","input":{"n":1},"level":"ERROR","statusMessage":"gone"},` +
				langfuse + `2Z","id":"b","type":"GENERATION","output":{"role":"assistant","content":"sorry"},"usageDetails":{"input":5,"input_cached_tokens":2,"output":1,"total":8},"costDetails":{"total":0.5}}]}`,
			want: []string{`[tool]; look{"n":1} !gone; says "sorry"; in 7; out 1; cached 2; usd 0.5`},
		},
		"the OpenAI Agents SDK": {
			file: `{"data":[{"object":"trace","id":"trace_1"},` + sdk + `0Z","id":"a","parent_id":null,"error":null,"span_data":{"type":"agent","name":"triage"}},` +
				sdk + `1Z","id":"b","parent_id":"a","span_data":{"type":"response","usage":{"input_tokens":5,"output_tokens":1,"input_tokens_details":{"cached_tokens":2}}}},` +
				sdk + `2Z","id":"c","parent_id":"a","error":{"message":"Error running tool","data":{"error":"gone"}},"span_data":{"type":"function","name":"look","input":"{\"n\":1}"}},` +
				sdk + `3Z","id":"d","parent_id":"a","span_data":{"type":"handoff","from_agent":"triage","to_agent":"billing"}},` +
				sdk + `4Z","id":"e","parent_id":"a","span_data":{"type":"guardrail","name":"calm","triggered":false}},` +
				sdk + `5Z","id":"f","parent_id":"a","span_data":{"type":"guardrail","name":"pii","triggered":true}}]}`,
			want: []string{`[tool handoff guardrail]; look{"n":1} !Error running tool: gone; handoff:billing{"from":"triage"}; guardrail:pii; in 5; out 1; cached 2`},
		},
		"messages that reuse an id": {
			file: `[` + call + `,{"role":"tool","tool_call_id":"c","content":"Error: busy"},` + call + `,{"role":"tool","tool_call_id":"c","content":"Errors: none"},{"role":"assistant","content":[{"type":"text","text":"done"}]}]`,
			want: []string{`[tool]; look{"n":1} !Error: busy; look{"n":1} = "Errors: none"; says "done"`},
		},
		"a conversation on each line": {
			file: `{"messages":[{"role":"assistant","content":"hi"}]}` + "\n" + `{"messages":[` + call + `]}`,
			want: []string{`[tool]; says "hi"`, `[tool]; look{"n":1}`, `the call of "look" has no result, so it may not have run`},
		},
		"an item of Responses on each line, after a byte-order mark": {
			file: "\uFEFF" + `{"type":"function_call","id":"fc","call_id":"c","name":"look","arguments":"{}"}` + "\r\n" + `{"type":"function_call_output","call_id":"c","output":"{\"ok\":true}"}`,
			want: []string{`[tool]; look{} = {"ok":true}`},
		},
		"nothing":             {file: " ", err: "holds no span"},
		"no span":             {file: `{"resourceSpans":[]}`, err: "holds no span"},
		"another format":      {file: child + `[{"a":1}]`, err: "line 2: [0]: not a trace that evalatch knows"},
		"a cut file":          {file: child + child[:40], err: "line 2: invalid JSON"},
		"a span without id":   {file: otlp(traceID + `,"name":"x"`), err: `span "x" needs a traceId and a spanId`},
		"an id that is wrong": {file: otlp(traceID + `,"spanId":"zz"`), err: "not OTLP in JSON"},
		"a wrong type":        {file: `{"data":[{"traceID":"1","spans":[{"startTime":"noon"}]}]}`, err: "data[0]: spans[0].startTime has the wrong type"},
		"a call with no name": {file: `{"traj":[{"role":"assistant","tool_calls":[{"id":"c"}]}]}`, err: "traj[0]: a tool call needs a name"},
		"an unknown role":     {file: `[{"role":"asistant","content":"hi"}]`, err: `[0]: role: "asistant" is not allowed`},
		"too many calls":      {file: strings.Repeat(call, 10_001), err: "the limit is 10000"},
	} {
		t.Run(name, func(t *testing.T) {
			converted, err := converter(t).Convert([]byte(c.file))
			wantError(t, err, c.err)
			if diff := cmp.Diff(c.want, stories(t, converted)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestASpanSurvivesEveryEncoding(t *testing.T) {
	traces := ptrace.NewTraces()
	sent := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	sent.SetTraceID([16]byte{15: 0xab})
	sent.SetSpanID([8]byte{7: 2})
	sent.SetParentSpanID([8]byte{7: 1})
	sent.SetName("cut \xe2\x82")
	sent.SetKind(ptrace.SpanKindClient)
	sent.SetStartTimestamp(1799064181285000001)
	sent.SetEndTimestamp(1799064181285000002)
	sent.Status().SetCode(ptrace.StatusCodeError)
	sent.SetDroppedAttributesCount(3)
	sent.Events().AppendEmpty().Attributes().PutBool("b", true)
	must(t, sent.Attributes().FromRaw(map[string]any{"int": int64(math.MaxInt64), "list": []any{2.0, 1e-7, math.Inf(1), map[string]any{"a": nil}}}))
	want := []spans.Span{{
		TraceID: "000000000000000000000000000000ab", ID: "0000000000000002", ParentID: "0000000000000001", Name: "cut \uFFFD", Kind: spans.Client,
		StartNanos: 1799064181285000001, EndNanos: 1799064181285000002, Status: spans.Status{Failed: true}, DroppedAttributes: 3,
		Events: []spans.Event{{Attributes: spans.Attributes{"b": true}}},
		Attributes: spans.Attributes{
			"int": stdjson.Number("9223372036854775807"), "list": []any{stdjson.Number("2"), stdjson.Number("0.0000001"), "Infinity", map[string]any{"a": nil}},
		},
	}}
	check := func(name string, encoded []byte, err error, decode func([]byte) ([]spans.Span, error)) {
		must(t, err)
		got, err := decode(encoded)
		must(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if _, err := decode(encoded[:len(encoded)-1]); err == nil {
			t.Errorf("%s: a cut message was read", name)
		}
	}
	encoded, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	check("protobuf", encoded, err, spans.DecodeProto)
	encoded, err = new(ptrace.JSONMarshaler).MarshalTraces(traces)
	check("OTLP/JSON", encoded, err, spans.DecodeJSON)
	encoded, err = json.Marshal(want)
	check("our JSON", encoded, err, func(data []byte) (got []spans.Span, err error) {
		err = json.Unmarshal(data, &got)
		return got, err
	})
}
