package target

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

var (
	viaChat      = v1alpha1.Connection{Protocol: v1alpha1.ProtocolOpenAI}
	viaResponses = v1alpha1.Connection{Protocol: v1alpha1.ProtocolOpenAI, API: "responses"}
	viaAnthropic = v1alpha1.Connection{Protocol: v1alpha1.ProtocolAnthropic}
	dialects     = map[string]v1alpha1.Connection{"chat": viaChat, "responses": viaResponses, "anthropic": viaAnthropic}
)

const twoCalls = `"Un café…" | check{"user":"u7"} | refund{"order":12345678901234567890} | 100+20`

func eachDialect(t *testing.T, test func(t *testing.T, connection v1alpha1.Connection, calls, text http.HandlerFunc)) {
	for name, connection := range dialects {
		for _, form := range []string{".json", ".sse"} {
			connection.Stream = form == ".sse"
			t.Run(name+form, func(t *testing.T) {
				test(t, connection, recorded(t, name+"-calls"+form), recorded(t, name+"-text.json"))
			})
		}
	}
}

func TestAgentBehindAChatEndpoint(t *testing.T) {
	eachDialect(t, func(t *testing.T, connection v1alpha1.Connection, calls, text http.HandlerFunc) {
		connection.ModelName = "support"
		s := play(t, connection, nil, calls, text)
		s.Tools, s.Context = new(mocks), []byte(`{"user":"é😀"}`)
		if sight := s.turn(twoCalls).Sight; !slices.Equal(sight.Tools, []string{"check", "refund"}) {
			t.Errorf("sight = %+v, want only the tools that were shown", sight)
		}
		s.turn(`"Done." | ? | 100+20`)
		header := s.sent(`"model":"support"`, `"role":"assistant","content":"Un café…"}`)
		if header.Get(headerSession) != s.Session.ID() || header.Get(headerMCP) != "http://mocks/mcp" || header.Get(headerHTTP) != "http://mocks/tools" {
			t.Errorf("headers = %v", header)
		}
		if connection.Stream {
			s.sent(`"stream":true`)
		}
		if connection.Protocol == v1alpha1.ProtocolOpenAI {
			s.sent(`"metadata":{"context":"{\"user\":\"é😀\"}"}`)
		} else if got := header.Get(headerContext); got != `{"user":"\u00e9\ud83d\ude00"}` {
			t.Errorf("context = %s", got)
		}
	})
}

func TestAStreamCutAnywhereIsDropped(t *testing.T) {
	for name, connection := range dialects {
		stream := testdata(t, name+"-calls.sse")
		end := len(stream) - 1
		if name == "chat" {
			end = strings.Index(stream, `"finish_reason":"tool_calls"`)
		}
		for cut := end; cut >= 0; cut -= 7 {
			if failed, err := readEvents(strings.NewReader(stream[:cut]), dialectOf(&connection).reader()); failed != nil || err == nil {
				t.Fatalf("%s cut at %d: fault %+v and error %v", name, cut, failed, err)
			}
		}
		wantFault(t, play(t, connection, nil, answer(200, stream[:end], "Content-Type", eventStream)).fault(), trace.TestError, Dropped, "ended early")
	}
}

func TestOddButReadableAnswers(t *testing.T) {
	delta := func(call string) string { return `{"choices":[{"delta":{"tool_calls":[` + call + `]}}]}` }
	for name, c := range map[string]struct {
		connection v1alpha1.Connection
		reply      http.HandlerFunc
		want       string
	}{
		"null content":     {viaChat, ok(`{"choices":[{"message":{"content":null}}]}`), "? | ?"},
		"a refusal":        {viaChat, ok(`{"choices":[{"message":{"refusal":"No."}}]}`), `"No." | ?`},
		"content in parts": {viaChat, ok(`{"choices":[{"message":{"content":[{"text":"a"},{"text":"b"}]}}]}`), `"ab" | ?`},
		"every call numbered 0": {viaChat, streamOf(delta(`{"index":0,"id":"1","function":{"name":"a","arguments":""}}`),
			delta(`{"index":0,"id":"2","function":{"name":"b","arguments":{"n":1}}}`), "[DONE]"), `? | a{} | b{"n":1}`},
		"CRLF, comments and data on two lines, held open": {viaChat, func(w http.ResponseWriter, r *http.Request) {
			answer(200, ": hi\r\n\r\ndata:{\"choices\":\r\ndata:[{\"delta\":{\"content\":\"a\"}}]}\r\n\r\ndata: [DONE]\r\n\r\n", "Content-Type", eventStream)(w, r)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}, `"a" | ?`},
		"calls that the agent served": {viaResponses, ok(`{"output":[{"type":"mcp_call","name":"a","arguments":"{}","error":"no"},
			{"type":"function_call","call_id":"1","name":"b","arguments":"{}"},{"type":"function_call_output","call_id":"1","output":"{\"n\":1}"}]}`), `? | a{}"no" | b{}{"n":1}`},
		"another server's word for the end": {viaChat, ok(`{"choices":[{"finish_reason":"EOS","message":{"content":"a"}}]}`), `"a" | ?`},
		"an output that is still marked as begun": {viaResponses, ok(`{"output":[{"type":"function_call","call_id":"1","name":"a","arguments":"{}"},
			{"type":"function_call_output","call_id":"1","output":"ok","status":"in_progress"}]}`), `? | a{}"ok"`},
		"tools that are no functions": {viaResponses, ok(`{"output":[{"type":"custom_tool_call","call_id":"1","name":"a","input":"7"},
			{"type":"shell_call","call_id":"2","action":{"commands":["ls"]}},{"type":"shell_call_output","call_id":"2","output":[1]},
			{"type":"web_search_call","id":"3","status":"completed"}]}`), `? | a"7" | shell{"commands":["ls"]}[1] | web_search`},
		"a failure with no error": {viaResponses, ok(`{"output":[{"type":"mcp_call","name":"a","arguments":"{}","status":"failed","error":null}]}`), `? | a{}"itsstatusisfailed"`},
		"a failed tool of Anthropic's": {viaAnthropic, ok(`{"content":[{"type":"server_tool_use","id":"1","name":"a","input":{}},
			{"type":"web_search_tool_result","tool_use_id":"1","content":{"type":"x_error"}}]}`), `? | a{}"{\"type\":\"x_error\"}"`},
		"an MCP call at Anthropic": {viaAnthropic, ok(`{"content":[{"type":"mcp_tool_use","id":"1","name":"a","input":{}},
			{"type":"mcp_tool_result","tool_use_id":"1","is_error":true,"content":"no"}]}`), `? | a{}"no"`},
	} {
		t.Run(name, func(t *testing.T) { play(t, c.connection, nil, c.reply).turn(c.want) })
	}
}

func TestChatFaults(t *testing.T) {
	for name, c := range map[string]struct {
		connection   v1alpha1.Connection
		reply        http.HandlerFunc
		agent, model Cause
		says         string
	}{
		"500":                    {viaChat, answer(500, ""), AgentError, Unavailable, "500"},
		"529":                    {viaAnthropic, answer(529, ""), Throttled, Throttled, "529"},
		"rate limit":             {viaChat, answer(429, `{"error":{"code":"rate_limit_exceeded"}}`), Throttled, Throttled, "429"},
		"no quota":               {viaChat, answer(429, `{"error":{"code":"insufficient_quota"}}`), Unreadable, Unreadable, "quota is used up"},
		"a limit on spending":    {viaAnthropic, answer(429, `{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}`), Unreadable, Unreadable, "quota is used up"},
		"no credit":              {viaAnthropic, answer(400, `{"error":{"message":"Your credit balance is too low"}}`), Unreadable, Unreadable, "quota is used up"},
		"503, not to be retried": {viaChat, answer(503, "", "X-Should-Retry", "false"), Unreadable, Unreadable, "x-should-retry"},
		"429, not to be retried": {viaAnthropic, answer(429, "", "X-Should-Retry", "false"), Unreadable, Unreadable, "429"},
		"500, not to be retried": {viaChat, answer(500, "", "X-Should-Retry", "false"), AgentError, Unreadable, "500"},
		"500, to be retried":     {viaChat, answer(500, "", "X-Should-Retry", "true"), AgentError, Unavailable, "500"},
		"409, to be retried":     {viaChat, answer(409, "", "X-Should-Retry", "true"), Unavailable, Unavailable, "409"},
		"error in a stream":      {viaChat, streamOf(`{"error":{"type":"server_error","message":"boom"}}`, "[DONE]"), AgentError, Unavailable, "boom"},
		"overload in a stream":   {viaAnthropic, streamOf(`{"type":"error","error":{"type":"overloaded_error"}}`), Throttled, Throttled, "overloaded"},
		"no quota in a stream":   {viaResponses, streamOf(`{"type":"error","code":"insufficient_quota"}`), Unreadable, Unreadable, "quota"},
		"an agent's own policy":  {viaChat, ok(`{"error":{"code":"policy_lookup_failed","message":"no insufficient_quota"}}`), AgentError, Unavailable, "lookup"},
		"failed response":        {viaResponses, streamOf(`{"type":"response.failed","response":{"error":{"code":"server_error"}}}`), AgentError, Unavailable, "server_error"},
		"queued response":        {viaResponses, ok(`{"status":"queued","output":[]}`), Unreadable, Unreadable, "queued"},
		"nothing but [DONE]":     {viaChat, streamOf("[DONE]"), Unreadable, Unreadable, "choices"},
		"native for chat":        {viaChat, ok(goodReply), Unreadable, Unreadable, "choices"},
		"native for responses":   {viaResponses, ok(goodReply), Unreadable, Unreadable, "/output"},
		"native for anthropic":   {viaAnthropic, ok(goodReply), Unreadable, Unreadable, "content"},
		"delta without a block":  {viaAnthropic, streamOf(`{"type":"content_block_delta","index":3}`), Unreadable, Unreadable, "no start"},
		"oversized event":        {viaChat, streamOf(replyOf(MaxReplyBytes)), Unreadable, Unreadable, "8 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			wantFault(t, play(t, c.connection, nil, c.reply).fault(), c.agent.Outcome(), c.agent, c.says)
			wantFault(t, play(t, c.connection, newModel(), c.reply).fault(), trace.TestError, c.model, c.says)
		})
	}
}

func newModel() *v1alpha1.Model {
	return &v1alpha1.Model{ModelEndpoint: v1alpha1.ModelEndpoint{Name: "m", Temperature: new(0.0)}, System: "Be brief."}
}

func TestACallThatTheProviderServedNeedsNoFurtherRequest(t *testing.T) {
	s := play(t, viaResponses, newModel(), ok(`{"output":[{"type":"web_search_call","id":"1"},{"type":"message","content":[{"text":"Found."}]}]}`))
	if s.turn(`"Found." | web_search`); len(s.bodies) != 1 {
		t.Errorf("the model was asked %d times", len(s.bodies))
	}
}

func TestCommentaryIsAnAgentsOutputAndNotAModels(t *testing.T) {
	const commentary, final = `{"type":"message","phase":"commentary","content":[{"text":"Hm. "}]}`, `{"type":"message","phase":"final_answer","content":[{"text":"42"}]}`
	both := ok(`{"output":[` + commentary + "," + final + `]}`)
	play(t, viaResponses, nil, both).turn(`"Hm. 42" | ?`)
	play(t, viaResponses, newModel(), both).turn(`"42"`)
	play(t, viaResponses, newModel(), ok(`{"output":[`+commentary+`]}`)).turn(`"Hm. "`)
}

func TestModelLoop(t *testing.T) {
	eachDialect(t, func(t *testing.T, connection v1alpha1.Connection, calls, text http.HandlerFunc) {
		s := play(t, connection, newModel(), calls, calls, text)
		s.Tools, s.Context = new(mocks), []byte(`7`)
		const pair = ` | check{"user":"u7"}{"ok":true} | refund{"order":12345678901234567890}"timeout"`
		made := s.turn(`"Done."` + pair + pair + " | 300+60").Events
		if made[0].EndMicros <= made[1].StartMicros || made[1].EndMicros > made[2].StartMicros {
			t.Errorf("only calls of one answer should overlap: %+v", made)
		}
		s.Input = "Thanks."
		s.turn(`"Done." | 100+20`)
		header := s.sent(`Be brief.\n\nContext: 7`, `"temperature":0`, "from_the_dataset", `{\"ok\":true}`, "Error: timeout", "Done.", "Thanks.")
		if connection.API != "" || connection.Protocol == v1alpha1.ProtocolAnthropic {
			s.sent(`"signed"`)
		}
		for name := range header {
			if strings.HasPrefix(name, "Evalatch") || name == "Traceparent" {
				t.Errorf("the provider was sent %s", name)
			}
		}
	})
}

func TestModelStep(t *testing.T) {
	eachDialect(t, func(t *testing.T, connection v1alpha1.Connection, calls, _ http.HandlerFunc) {
		model, tools := newModel(), new(mocks)
		model.Tools = []v1alpha1.ToolSchema{{Name: "from_the_model"}}
		s := play(t, connection, model, calls)
		s.Tools, s.Step = tools, &v1alpha1.Step{System: "Frozen.", Messages: []v1alpha1.Message{{Role: "assistant", Tool: "look", Result: json.RawMessage(`"found"`)}}}
		s.turn(twoCalls)
		s.sent("Frozen.", "from_the_model", `"look"`, `"found"`)
		if tools.invoked != nil || len(s.bodies) != 1 {
			t.Errorf("%d requests, and %q were carried out", len(s.bodies), tools.invoked)
		}
	})
}

func TestModelWithoutTools(t *testing.T) {
	s := play(t, viaChat, newModel(), recorded(t, "chat-text.json"))
	s.turn(`"Done." | 100+20`)
	if strings.Contains(s.bodies[0], "tools") {
		t.Error(s.bodies[0])
	}
}

func TestModelsOwnFailures(t *testing.T) {
	for _, args := range []string{`{\"order\":`, `[1]`} {
		s := play(t, viaChat, newModel(), ok(`{"choices":[{"message":{"tool_calls":[{"function":{"name":"refund","arguments":"`+args+`"}}]}}]}`))
		wantFault(t, s.fault(), trace.Fail, AgentError, "not a JSON object")
	}

	model := newModel()
	model.MaxSteps = 3
	s := play(t, viaChat, model, recorded(t, "chat-calls.json"))
	wantFault(t, s.fault(), trace.Fail, AgentError, "maxSteps (3)")
	if len(s.bodies) != 3 {
		t.Errorf("%d requests, want 3", len(s.bodies))
	}
}

func TestTimeoutBoundsAModelsWholeTurn(t *testing.T) {
	body := testdata(t, "chat-calls.json")
	agent := slowAgent{think: 25 * time.Second, late: "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + body}
	for _, tools := range []*mocks{{}, {stall: true}} {
		synctest.Test(t, func(t *testing.T) {
			defer time.Sleep(time.Hour) // lets the provider end
			protocol, err := For(&viaChat, newModel(), agent.client(t))
			if err != nil {
				t.Fatal(err)
			}
			call, start := callTo("http://localhost"), time.Now()
			call.Tools = tools
			_, failed := protocol.Call(t.Context(), call)
			wantFault(t, failed, trace.Fail, TimedOut, "trialTimeout (1m0s)")
			if took := time.Since(start); took != time.Minute {
				t.Errorf("it took %s", took)
			}
		})
	}
}

func TestAModelsToolNeedsASchemaOfTypeObject(t *testing.T) {
	for schema, fits := range map[string]bool{`{"type":"object"}`: true, `null`: true, `{"properties":{}}`: false, `{"type":"string"}`: false} {
		model := newModel()
		model.Tools = []v1alpha1.ToolSchema{{Name: "a"}, {Name: "b", InputSchema: &runtime.RawExtension{Raw: []byte(schema)}}}
		if _, err := For(&viaAnthropic, model, NewClient()); fits != (err == nil) || (!fits && !strings.HasPrefix(err.Error(), "model.tools[1].inputSchema: ")) {
			t.Errorf("%s: %v", schema, err)
		}
	}
}
