package spans_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/spans"
	"github.com/evalatch/evalatch/internal/trace"
)

const (
	adkArgs   = "gcp.vertex.agent.tool_call_args"
	adkResult = "gcp.vertex.agent.tool_response"
)

var (
	root     = agent("support", request, 0, 100)
	sdkAgent = span("support", request, 0, 100, kindKey, "AGENT", "graph.node.id", "support", "llm.system", "openai")
)

var cutJSON = "[" + strings.Repeat("1,", 40)

func overflow(s *spans.Span) {
	s.DroppedAttributes = 2
	for i := range 128 {
		s.Attributes[fmt.Sprint("filler", i)] = "x"
	}
}

// runs are traces with their story, and with what Below says of them.
var runs = map[string]struct {
	spans            []spans.Span
	want, incomplete string
}{
	"spans of no vocabulary capture nothing":           {spans: []spans.Span{span("POST", request, 0, 9)}, want: "uncaptured"},
	"a model that hides its content captures no event": {spans: []spans.Span{model("m", request, 0, 9, inTokens, "5", outTokens, "2")}, want: "uncaptured; in 5; out 2"},
	"a model that only answers did nothing":            {spans: []spans.Span{model("m", request, 0, 9, outputKey, says("hi"))}, want: `[tool]; says "hi"`},
	"a model span that lost attributes may have lost a call": {
		spans: []spans.Span{with(model("m", request, 0, 9, outputKey, says("hi")), func(s *spans.Span) { s.DroppedAttributes = 1 })},
		want:  `uncaptured; says "hi"`,
	},
	"an agent without a call did nothing": {spans: []spans.Span{root, model("m", "support", 1, 9)}, want: "[tool]"},
	"the client of a remote agent sees nothing": {
		spans: []spans.Span{with(root, func(s *spans.Span) { s.Kind = spans.Client })}, want: "uncaptured",
	},
	"a finish reason gives away a call that has no span": {
		spans: []spans.Span{root, model("m", "support", 1, 9, "gen_ai.response.finish_reasons", []any{"tool_calls"}), model("n", "support", 10, 19)},
		want:  "uncaptured",
	},
	"without tool spans, a request that was answered ran": {
		spans: []spans.Span{
			model("m", request, 0, 9, outputKey, asks("refund", "c", `{"n":12345678901234567890}`)),
			model("n", request, 20, 29, outputKey, says("done"), inputKey, `[{"role":"tool","parts":[{"type":"tool_call_response","id":"c","response":"ok"}]}]`),
		},
		want: `[tool]; refund{"n":12345678901234567890} = "ok"; says "done"`,
	},
	"without tool spans, a request that was not answered may have run": {
		spans: []spans.Span{root, model("m", "support", 1, 9, outputKey, asks("refund", "c", `{}`))}, want: "uncaptured",
	},
	"a request that waits for approval is no call": {
		spans: []spans.Span{sdkAgent, model("m", "support", 1, 9, outputKey, asks("refund", "c", `{}`))}, want: "[tool handoff guardrail]",
	},
	"a request that the model got past needs a span": {
		spans: []spans.Span{
			root, model("m", "support", 1, 9, outputKey, asks("look", "c", `{}`)), tool("a", "support", 10, 11, "look"),
			model("n", "support", 12, 19, outputKey, asks("look", "c", `{}`)), model("o", "support", 20, 29, outputKey, says("done")),
		},
		want: `[tool]; look; says "done"`, incomplete: `asked for tool "look" in span n`,
	},
	"a provider's own tool needs no span": {
		spans: []spans.Span{model("m", request, 0, 9, outputKey, `[{"role":"assistant","parts":[{"type":"server_tool_call","id":"c","name":"search"},{"type":"text","content":"hi"}]}]`)},
		want:  `[tool]; search; says "hi"`,
	},
	"the arguments that ran win over those asked for": {
		spans: []spans.Span{root, model("m", "support", 1, 9, outputKey, asks("refund", "c", `{"n":1}`)), tool("a", "support", 10, 11, "refund", callIDKey, "c", argsKey, `{"n":2}`)},
		want:  `[tool]; refund{"n":2}`,
	},
	"short arguments that are no JSON stay text": {spans: []spans.Span{tool("a", request, 0, 1, "refund", argsKey, `{"n":`)}, want: `[tool]; refund"{\"n\":"`},
	"arguments that a limit cut": {
		spans: []spans.Span{tool("a", request, 0, 1, "refund", argsKey, cutJSON)}, want: `[tool]; refund"` + cutJSON + `"`, incomplete: "breaks off after 81 characters",
	},
	"a result that a limit cut": {
		spans: []spans.Span{tool("a", request, 0, 1, "refund", resultKey, cutJSON)}, want: `[tool]; refund = "` + cutJSON + `"`, incomplete: "VALUE_LENGTH_LIMIT",
	},
	"an answer that a limit cut": {
		spans: []spans.Span{model("m", request, 0, 9, outputKey, cutJSON)}, want: `[tool]; says "` + cutJSON + `"`, incomplete: "VALUE_LENGTH_LIMIT",
	},
	"a result that is shorter than another value was cut by no limit": {
		spans: []spans.Span{tool("a", request, 0, 1, "look", "note", cutJSON+cutJSON, resultKey, cutJSON)}, want: `[tool]; look = "` + cutJSON + `"`,
	},
	"nor was one that says it was shortened": {
		spans: []spans.Span{tool("a", request, 0, 1, "look", resultKey, cutJSON+`"a...`)}, want: `[tool]; look = "` + cutJSON + `\"a..."`,
	},
	"a span that lost attributes may have been a tool's": {
		spans: []spans.Span{root, with(span("a", "support", 1, 2), overflow)}, want: "[tool]", incomplete: "lost 2 attributes",
	},
	"an agent's span does not make up for what its model's lost": {
		spans: []spans.Span{root, with(model("m", "support", 1, 9), overflow)}, want: "uncaptured",
	},
	"an attribute that was set twice is no loss": {
		spans: []spans.Span{root, with(span("a", "support", 1, 2), func(s *spans.Span) { s.DroppedAttributes = 1 })}, want: "[tool]",
	},
	"a call that could not be parsed did not run": {
		spans: []spans.Span{root, model("m", "support", 1, 9, outputKey, `[{"type":"invalid_tool_call","name":"refund"}]`)}, want: "[tool]",
	},
	"a provider's tools of any type, and their failures": {
		spans: []spans.Span{model("m", request, 0, 9, outputKey, `[{"type":"image_generation_call","id":"1","status":"failed"},`+
			`{"type":"server_tool_use","id":"2","name":"search"},{"type":"web_search_tool_result","tool_use_id":"2","content":{"type":"x_error"}}]`)},
		want: `[tool]; image_generation !error; search !error`,
	},
	"a provider's own tool ran even if it has a call_id": {
		spans: []spans.Span{sdkAgent, model("m", "support", 1, 9, outputKey, `[{"type":"web_search_call","call_id":"1"}]`)}, want: "[tool handoff guardrail]; web_search",
	},
	"a request for a shell is one for a tool": {
		spans: []spans.Span{root, model("m", "support", 1, 9, outputKey, `[{"type":"shell_call","call_id":"1","action":{}}]`)}, want: "uncaptured",
	},
	"a tool span that lost attributes": {
		spans: []spans.Span{with(tool("a", request, 0, 1, "refund"), func(s *spans.Span) { s.DroppedAttributes = 2 })},
		want:  "[tool]; refund", incomplete: "lost 2 attributes",
	},
	"errors come from the status, error.type and MCP's result": {
		spans: []spans.Span{
			failed(tool("a", request, 0, 1, "a"), "no"), tool("b", request, 2, 3, "b", "error.type", "timeout"),
			tool("c", request, 4, 5, "c", resultKey, `{"isError":true,"content":[{"type":"text","text":"bank down"}]}`),
		},
		want: "[tool]; a !no; b !timeout; c !bank down",
	},
	"a framework, an MCP client and the server make one call": {
		spans: []spans.Span{
			tool("a", request, 0, 9, "shop_refund", resultKey, `{"content":[{"type":"text","text":"{\"ok\":true}"}]}`), mcp("b", "a", 1, 8, spans.Client),
			span("POST", "b", 2, 7), mcp("c", "POST", -50, -40, spans.Server, argsKey, `{"n":1}`),
		},
		want: `[tool]; shop_refund{"n":1} = {"ok":true}`,
	},
	"a retry inside a call ran the tool twice": {
		spans: []spans.Span{tool("a", request, 0, 9, "refund"), failed(mcp("b", "a", 1, 2, spans.Client), "busy"), mcp("c", "a", 3, 4, spans.Client)},
		want:  "[tool]; refund !busy; refund",
	},
	"a tool that calls itself with other arguments ran twice": {
		spans: []spans.Span{tool("a", request, 0, 9, "rm", argsKey, `{"p":1}`), tool("b", "a", 1, 2, "rm", argsKey, `{"p":2}`)},
		want:  `[tool]; rm{"p":1}; rm{"p":2}`,
	},
	"one id is one call at one time, and two calls at two": {
		spans: []spans.Span{
			tool("a", request, 0, 9, "refund", callIDKey, "c"), tool("b", request, 1, 8, "refund", callIDKey, "c", argsKey, "{}"),
			tool("c", request, 10, 19, "refund", callIDKey, "c"),
		},
		want: "[tool]; refund{}; refund",
	},
	"tokens that parents repeat count once": {
		spans: []spans.Span{
			agent("support", request, 0, 100, inTokens, "30", outTokens, "3", "gen_ai.usage.cost", "0.5"),
			model("m", "support", 1, 20, inTokens, "10", outTokens, "1", "gen_ai.usage.reasoning.output_tokens", "1"),
			model("inner", "m", 2, 9, inTokens, "10", outTokens, "1", "gen_ai.usage.cache_read.input_tokens", "4"),
			model("n", "support", 30, 39, inTokens, "20", outTokens, "2"),
		},
		want: "[tool]; in 30; out 3; cached 4; reasoning 1; usd 0.5",
	},
	"a sub-agent's tokens are not its caller's, nor is its answer": {
		spans: []spans.Span{
			root, model("m", "support", 1, 50, inTokens, "10", outTokens, "1"), tool("a", "m", 10, 40, "ask"), agent("expert", "a", 11, 39),
			model("n", "expert", 12, 19, inTokens, "20", outTokens, "2", outputKey, says("inner")),
		},
		want: "[tool]; ask; in 30; out 3",
	},
	"one model call without usage makes the total unknown": {
		spans: []spans.Span{root, model("m", "support", 1, 9, inTokens, "10", outTokens, "1"), model("n", "support", 10, 19)}, want: "[tool]",
	},
	"a cache that was counted apart is added to the input": {
		spans: []spans.Span{root, model("m", "support", 1, 9, inTokens, "3", outTokens, "1", "gen_ai.usage.cache_creation_input_tokens", "100")},
		want:  "[tool]; in 103; out 1; written 100",
	},
	"GenAI's old names and events": {
		spans: []spans.Span{
			with(span("m", request, 0, 9, "gen_ai.usage.prompt_tokens", "5", "gen_ai.usage.completion_tokens", "2"), func(s *spans.Span) {
				s.Events = []spans.Event{{Name: "gen_ai.choice", Attributes: spans.Attributes{"message": `{"tool_calls":[{"id":"c","function":{"name":"look","arguments":"{}"}}]}`}}}
			}),
			with(model("n", request, 10, 19, "gen_ai.completion", "done", inTokens, "1", outTokens, "1"), func(s *spans.Span) {
				s.Events = []spans.Event{{Name: "gen_ai.tool.message", Attributes: spans.Attributes{"id": "c", "content": "Error: gone"}}}
			}),
		},
		want: `[tool]; look{} !Error: gone; says "done"; in 6; out 3`,
	},
	"a handoff is no tool call, whatever the model called it": {
		spans: []spans.Span{
			sdkAgent, model("m", "support", 1, 9, outputKey, asks("escalate", "c", `{}`)), span("mcp_tools", "support", 9, 10, kindKey, "TOOL"),
			span("handoff to billing", "support", 10, 11, kindKey, "TOOL"), model("n", "support", 12, 19, outputKey, says("done")),
		},
		want: `[tool handoff guardrail]; handoff:billing; says "done"`,
	},
	"a guardrail is an event only if it fired, and then the model's answer is not the output": {
		spans: []spans.Span{
			sdkAgent, span("pii", "support", 1, 2, kindKey, "GUARDRAIL", "guardrail.triggered", false), model("m", "support", 3, 9, outputKey, says("secret")),
			span("leak", "support", 10, 11, kindKey, "GUARDRAIL", "guardrail.triggered", true),
		},
		want: "[tool handoff guardrail]; guardrail:leak",
	},
	"a guardrail that does not say whether it fired is not seen": {spans: []spans.Span{sdkAgent, span("pii", "support", 1, 2, kindKey, "GUARDRAIL")}, want: "[tool handoff]"},
	"nor is one that shows only as an error":                     {spans: []spans.Span{failed(sdkAgent, "Guardrail tripwire triggered")}, want: "[tool handoff]"},
	"redacted arguments are uncaptured": {
		spans: []spans.Span{span("refund", request, 0, 1, kindKey, "TOOL", "input.value", "__REDACTED__", "tool.parameters", `{"type":"object"}`)}, want: "[tool]; refund",
	},
	"a bare argument gets its name only from a request with that value": {
		spans: []spans.Span{
			span("a", request, 0, 1, kindKey, "TOOL", "tool.name", "refund", "input.value", "7"), span("b", request, 2, 3, kindKey, "TOOL", "tool.name", "refund", "input.value", "8"),
			model("m", request, 4, 9, inputKey, asks("refund", "c", `{"order":"7"}`)),
		},
		want: `[tool]; refund{"order":"7"}; refund8`,
	},
	"a tool that LangGraph interrupted waits": {spans: []spans.Span{failed(span("refund", request, 0, 1, kindKey, "TOOL"), "GraphInterrupt: []")}, want: "[tool]"},
	"OpenLLMetry's wrapped arguments": {
		spans: []spans.Span{
			span("a", request, 0, 1, "traceloop.span.kind", "tool", "traceloop.entity.name", "named", "traceloop.entity.input", `{"args":[],"kwargs":{"n":1}}`, "traceloop.entity.output", `"ok"`),
			span("b", request, 2, 3, "traceloop.span.kind", "tool", "traceloop.entity.name", "positional", "traceloop.entity.input", `{"args":[1],"kwargs":{}}`),
			span("c", request, 4, 5, "traceloop.span.kind", "tool", "traceloop.entity.name", "chain", "traceloop.entity.input", `{"input_str":"{'n': 1}","inputs":{"n":1}}`),
		},
		want: `[tool]; named{"n":1} = "ok"; positional; chain{"n":1}`,
	},
	"OpenLLMetry's flattened messages": {
		spans: []spans.Span{
			span("m", request, 0, 9, "llm.request.type", "chat", "gen_ai.completion.0.tool_calls.0.id", "c", "gen_ai.completion.0.tool_calls.0.name", "look", "gen_ai.completion.0.tool_calls.0.arguments", `{"n":1}`),
			span("n", request, 10, 19, "llm.request.type", "chat", "gen_ai.completion.0.content", "done", "gen_ai.prompt.2.role", "tool", "gen_ai.prompt.2.tool_call_id", "c", "gen_ai.prompt.2.content", "ok"),
		},
		want: `[tool]; look{"n":1} = "ok"; says "done"`,
	},
	"a transfer that hides its target hides the handoffs": {
		spans: []spans.Span{tool("a", request, 0, 1, "transfer_to_agent", adkArgs, "{}", adkResult, "{}")}, want: "[tool]; transfer_to_agent",
	},
	"LangGraph's steps order what starts within one tick": {
		spans: []spans.Span{
			span("z", request, 0, 9, kindKey, "TOOL", "metadata", `{"langgraph_step":1}`), span("graph", request, 0, 5, kindKey, "CHAIN", "metadata", `{"langgraph_step":2}`),
			span("a", "graph", 0, 1, kindKey, "TOOL", "metadata", `{"langgraph_step":0}`),
		},
		want: "[tool]; z; a",
	},
	"and so does the model's request": {
		spans: []spans.Span{
			model("m", request, 0, 1, outputKey, `{"tool_calls":[{"name":"z"},{"name":"a"}]}`), tool("a", request, 2, 3, "a"), tool("z", request, 2, 4, "z"),
		},
		want: "[tool]; z; a",
	},
	"Vercel": {
		spans: []spans.Span{
			span("r", request, 0, 99, "ai.operationId", "ai.generateText", "ai.response.text", "done", "ai.usage.promptTokens", "30", "ai.usage.completionTokens", "3"),
			span("m", "r", 1, 9, "ai.operationId", "ai.generateText.doGenerate", "ai.response.toolCalls", `[{"toolCallId":"c","toolName":"look","input":"{}"}]`, "ai.usage.promptTokens", "10", "ai.usage.completionTokens", "1"),
			span("a", "r", 10, 11, "ai.operationId", "ai.toolCall", "ai.toolCall.name", "look", "ai.toolCall.id", "c", "ai.toolCall.args", "{}", "ai.toolCall.result", `{"ok":true}`),
			span("n", "r", 12, 19, "ai.operationId", "ai.generateText.doGenerate", "ai.usage.inputTokens", "20", "ai.usage.outputTokens", "2"),
		},
		want: `[tool]; look{} = {"ok":true}; says "done"; in 30; out 3`,
	},
	"ADK's hidden content, merged span, confirmation, error and transfer": {
		spans: []spans.Span{
			tool("a", request, 0, 1, "hidden", adkArgs, "{}", adkResult, "{}"), tool("b", request, 2, 3, "(merged tools)", adkArgs, "N/A"),
			tool("c", request, 4, 5, "refund", adkArgs, "{}", adkResult, `{"error":"This tool call requires confirmation, please approve or reject."}`),
			tool("d", request, 6, 7, "look", adkArgs, "{}", adkResult, `{"error":"gone"}`), tool("e", request, 8, 9, "transfer_to_agent", adkArgs, `{"agent_name":"billing"}`),
		},
		want: "[tool handoff]; hidden; look{} !gone; handoff:billing",
	},
}

func TestReply(t *testing.T) {
	for name, run := range runs {
		t.Run(name, func(t *testing.T) {
			below, incomplete := spans.Below(run.spans, request)
			wantError(t, incomplete, run.incomplete)
			reply, err := converter(t).Reply(below)
			must(t, err)
			if got := story(t, reply); got != run.want {
				t.Errorf("got  %s\nwant %s", got, run.want)
			}
		})
	}
}

func TestAnEventKeepsItsOrigin(t *testing.T) {
	reply, err := converter(t).Reply([]spans.Span{root, agent("expert", "support", 1, 50), span("step", "expert", 2, 40), tool("a", "step", 3, 7, "look", callIDKey, "c")})
	must(t, err)
	want := trace.Origin{CallID: "c", SpanID: "a", ParentSpanID: "step", AgentName: "expert", StartMicros: 1_000_003, EndMicros: 1_000_007}
	if diff := cmp.Diff(want, reply.Events[0].Origin); diff != "" {
		t.Error(diff)
	}
}

func TestBelow(t *testing.T) {
	earlier := []spans.Span{span("old", "turn0", 0, 9), span("old child", "old", 1, 2)}
	for name, c := range map[string]struct {
		all        []spans.Span
		want       []string
		incomplete string
	}{
		"nothing":                       {incomplete: "no span has arrived"},
		"only an earlier turn":          {all: earlier, incomplete: "no span has arrived"},
		"no root":                       {all: []spans.Span{span("a", "support", 1, 2)}, incomplete: "not the one above them"},
		"a missing parent":              {all: []spans.Span{root, span("b", "a", 2, 3), span("a", "gone", 1, 4)}, want: []string{"support"}, incomplete: `parent of span "a"`},
		"a second root":                 {all: []spans.Span{root, span("a", "", 1, 4)}, want: []string{"support"}, incomplete: "not below the request"},
		"a ring":                        {all: []spans.Span{root, span("a", "b", 1, 4), span("b", "a", 2, 3)}, want: []string{"support"}, incomplete: `span "a"`},
		"repeats beside an earlier one": {all: append([]spans.Span{span("a", "support", 1, 2), root, root}, earlier...), want: []string{"support", "a"}},
	} {
		t.Run(name, func(t *testing.T) {
			below, incomplete := spans.Below(c.all, request, "turn0")
			wantError(t, incomplete, c.incomplete)
			var got []string
			for _, s := range below {
				got = append(got, s.ID)
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestMappings(t *testing.T) {
	type mappings = []v1alpha1.SpanMapping
	node := span("check", request, 0, 9, "metadata", `{"node":"check"}`, "answer", `{"order":12345678901234567890}`)
	for name, c := range map[string]struct {
		mappings  mappings
		spans     []spans.Span
		want, err string
	}{
		"alone they see only their kinds": {
			mappings: mappings{{When: "name == 'check'", Kind: "state"}, {When: "'answer' in attributes", Kind: "approval", Name: "'granted'", Args: "attributes.answer"}},
			spans:    []spans.Span{node}, want: `[state approval]; state:check; approval:granted{"order":12345678901234567890}`,
		},
		"the first of a kind wins, and a state comes before what happens in it": {
			mappings: mappings{{When: "parsed.?metadata.node.orValue('') == name", Kind: "state"}, {When: "name == 'check'", Kind: "state", Name: "'other'"}},
			spans:    []spans.Span{node, tool("a", "check", 0, 1, "look")}, want: "[tool state]; state:check; look",
		},
		"one that picks nothing captures nothing": {mappings: mappings{{When: "false", Kind: "state"}}, spans: []spans.Span{node}, want: "uncaptured"},
		"one corrects a tool span": {
			mappings: mappings{{When: "name == 'a'", Kind: "tool", Args: "parsed['" + argsKey + "'].kwargs"}},
			spans:    []spans.Span{tool("a", request, 0, 1, "look", argsKey, `{"kwargs":{"n":1}}`)}, want: `[tool]; look{"n":1}`,
		},
		"one makes a tool of a span": {mappings: mappings{{When: "true", Kind: "tool"}}, spans: []spans.Span{failed(node, "no")}, want: "[tool]; check !no"},
		"an error is no mismatch":    {mappings: mappings{{When: "attributes.x == 1", Kind: "state"}}, spans: []spans.Span{node}, err: "mappings[0].when: cannot evaluate"},
		"a name must be text":        {mappings: mappings{{When: "true", Kind: "state", Name: "parsed.answer"}}, spans: []spans.Span{node}, err: "mappings[0].name: gives {"},
		"bad CEL":                    {mappings: mappings{{When: "true", Kind: "state"}, {When: "nam == 1", Kind: "state"}}, err: "mappings[1].when: bad CEL"},
		"no condition":               {mappings: mappings{{When: "'x'", Kind: "state"}}, err: "mappings[0].when: gives string"},
		"no when":                    {mappings: mappings{{Kind: "state"}}, err: "mappings[0].when: is required"},
		"an unknown kind":            {mappings: mappings{{When: "true", Kind: "stat"}}, err: `mappings[0].kind: "stat" is not allowed; did you mean "state"?`},
	} {
		t.Run(name, func(t *testing.T) {
			var reply *trace.Reply
			converter, err := spans.NewConverter(c.mappings)
			if err == nil {
				reply, err = converter.Reply(c.spans)
			}
			if wantError(t, err, c.err); err == nil && story(t, reply) != c.want {
				t.Errorf("got  %s\nwant %s", story(t, reply), c.want)
			}
		})
	}
}

func TestOrderAndRepetitionDoNotMatter(t *testing.T) {
	var pool []spans.Span
	for _, name := range slices.Sorted(maps.Keys(runs)) {
		pool = append(pool, runs[name].spans...)
	}
	ids := rapid.SampledFrom([]string{"a", "b", "c", "d", "e", "f", "g", "h"})
	// Few ids and times make for ties, rings, lost parents and copies that differ.
	anySpan := rapid.Custom(func(t *rapid.T) spans.Span {
		s := rapid.SampledFrom(pool).Draw(t, "span")
		s.ID, s.ParentID = ids.Draw(t, "id"), rapid.OneOf(rapid.Just(request), ids).Draw(t, "parent")
		s.StartNanos = rapid.Int64Range(0, 4).Draw(t, "start") * 1e6
		s.EndNanos = s.StartNanos + rapid.Int64Range(0, 4).Draw(t, "duration")*7e5
		return s
	})
	c := converter(t, v1alpha1.SpanMapping{When: "name == 'support'", Kind: "state"})
	rapid.Check(t, func(t *rapid.T) {
		read := func(all []spans.Span) []any {
			below, incomplete := spans.Below(all, request)
			reply, err := c.Reply(all)
			if err == nil {
				_, err = reply.Trace()
			}
			if err != nil {
				t.Fatal(err)
			}
			if incomplete != nil {
				return []any{reply, below, incomplete.Error()}
			}
			return []any{reply, below}
		}
		all := rapid.SliceOfN(anySpan, 1, 12).Draw(t, "all")
		again := rapid.Permutation(slices.Concat(all, rapid.SliceOf(rapid.SampledFrom(all)).Draw(t, "repeats"))).Draw(t, "again")
		if diff := cmp.Diff(read(all), read(again)); diff != "" {
			t.Fatal(diff)
		}
	})
}
