//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"

	"github.com/evalatch/evalatch/test/judges"
	"github.com/evalatch/evalatch/test/taubench"
)

// agents refund the order that a request names. They get every tenth one wrong, so a run's counts show that its checks were made.
type agents struct {
	// recorded are τ-bench's replies, and nil without the recording.
	recorded [][]byte
	// otlp is where runs receive spans.
	otlp string
}

func newAgents() (*agents, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	a := &agents{otlp: listener.Addr().String()}
	path, found := taubench.Find()
	if err := listener.Close(); err != nil || !found {
		return a, err
	}
	records, err := taubench.Load(path)
	for _, record := range records {
		reply, asked := httptest.NewRecorder(), fmt.Sprintf(`{"eval":{"scenario":%q,"trial":%d}}`, record.ScenarioID(), record.Trial)
		records.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(asked)))
		a.recorded = append(a.recorded, bytes.TrimSpace(reply.Body.Bytes()))
	}
	return a, err
}

// steps are the calls of a refund. In all replies # is the order that was refunded.
var steps = []struct{ tool, args, result string }{
	{"find_customer", `{"customer":"c-#"}`, `{"name":"Maria Keller","email":"maria.keller@example.com","tier":"gold","address":{"street":"14 Harbour Road","city":"Bristol"}}`},
	{"get_order", `{"order":"#"}`, `{"status":"delivered","total":84.5,"items":[{"sku":"KT-2210","name":"Enamel kettle","quantity":1,"price":59},{"sku":"MG-0417","name":"Stoneware mug","quantity":3,"price":8.5}]}`},
	{"check_permission", `{"action":"refund","order":"#"}`, `{"ok":true,"limit":100,"rule":"Goods may be returned within thirty days of delivery. An amount over one hundred pounds needs the approval of a supervisor."}`},
	{"refund", `{"order":"#","amount":84.5,"to":{"method":"card","currency":"GBP"}}`, `{"refund":"r-#","status":"accepted","settlesBy":"2027-01-11"}`},
}

// eachStep fills a format with each step's number, tool, arguments and result.
func eachStep(format string) (all []string) {
	for i, step := range steps {
		all = append(all, fmt.Sprintf(format, i+1, step.tool, step.args, step.result))
	}
	return all
}

func allSteps(format string) string { return strings.Join(eachStep(format), ",") }

const (
	said = `"I have refunded order # in full. The money should reach your card within three to five working days."`
	// wrongOrder is refunded in place of the right one.
	wrongOrder = "Halcyon"

	chatReply = `{"choices":[{"index":0,"finish_reason":%q,"message":{"role":"assistant",%s}}],"usage":{"prompt_tokens":812,"completion_tokens":95}}`
)

var (
	nativeEvents = allSteps(`{"tool":%[2]q,"args":%[3]s,"result":%[4]s}`)
	nativeReply  = `{"output":` + said + `,"events":[` + nativeEvents + `],"usage":{"inputTokens":812,"outputTokens":95,"costUSD":0.004}}`
	chatAnswer   = fmt.Sprintf(chatReply, "stop", `"content":`+said)
	chatCalls    = eachStep(fmt.Sprintf(chatReply, "tool_calls", `"tool_calls":[{"id":"c%[1]d","type":"function","function":{"name":%[2]q,"arguments":%[3]q}}]`))

	// chatStream has an event for each word.
	chatStream = regexp.MustCompile(`\S+ ?`).ReplaceAllString(strings.Trim(said, `"`), `data: {"choices":[{"index":0,"delta":{"content":"$0"}}]}`+"\n\n") +
		`data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n"

	anthropicReply = `{"type":"message","role":"assistant","content":[{"type":"text","text":` + said + `}],"stop_reason":"end_turn","usage":{"input_tokens":812,"output_tokens":95}}`

	a2aReply = `{"jsonrpc":"2.0","id":"1","result":{"task":{"id":"t","contextId":"x","status":{"state":"TASK_STATE_COMPLETED"},"artifacts":[{"artifactId":"a","parts":[` +
		allSteps(`{"data":{"id":"c%[1]d","name":%[2]q,"args":%[3]s},"metadata":{"adk_type":"function_call"}},`+
			`{"data":{"id":"c%[1]d","name":%[2]q,"response":%[4]s},"metadata":{"adk_type":"function_response"}}`) + `,{"text":` + said + `}]}]}}}`

	export = `{"resourceSpans":[{"scopeSpans":[{"spans":[` +
		allSteps(`{"traceId":"TRACE","spanId":"%016[1]x","parentSpanId":"00000000000000aa","name":"execute_tool",`+
			`"startTimeUnixNano":"180000000%[1]d000000000","endTimeUnixNano":"180000000%[1]d500000000","attributes":[`+
			attribute("operation.name", `"execute_tool"`)+","+attribute("tool.name", "%[2]q")+","+
			attribute("tool.call.arguments", "%[3]q")+","+attribute("tool.call.result", "%[4]q")+`]}`) +
		`,{"traceId":"TRACE","spanId":"00000000000000aa","parentSpanId":"PARENT","name":"invoke_agent","kind":2,` +
		`"startTimeUnixNano":"1800000000000000000","endTimeUnixNano":"1800000009000000000","attributes":[` + attribute("operation.name", `"invoke_agent"`) + `]}]}]}]}`
)

func attribute(key, text string) string {
	return `{"key":"gen_ai.` + key + `","value":{"stringValue":` + text + `}}`
}

// request is what an agent was asked.
type request struct {
	*http.Request
	body     []byte
	order    int
	refunded string
}

func (r *request) fill(text string) string { return strings.ReplaceAll(text, "#", r.refunded) }

// member is the first text of that name in the body.
func (r *request) member(name string) string {
	_, rest, _ := bytes.Cut(r.body, []byte(`"`+name+`":"`))
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(text)
}

var orderAsked = regexp.MustCompile(`refund order (\d+)`)

func agent(answer func(*request) (string, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		found := orderAsked.FindSubmatch(body)
		if found == nil {
			http.Error(w, "which order?", http.StatusBadRequest)
			return
		}
		asked := &request{Request: r, body: body, refunded: string(found[1])}
		asked.order, _ = strconv.Atoi(asked.refunded)
		if every, _ := strconv.Atoi(r.URL.Query().Get("wrong")); asked.order%max(every, 1) == 0 {
			asked.refunded = wrongOrder
		}
		reply, err := answer(asked)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if w.Header().Set("Content-Type", "application/json"); strings.HasPrefix(reply, "data:") {
			w.Header().Set("Content-Type", "text/event-stream")
		}
		_, _ = io.WriteString(w, reply)
	}
}

func replying(reply string) http.HandlerFunc {
	return agent(func(r *request) (string, error) { return r.fill(reply), nil })
}

// repeats is how many times the agent goes through the steps.
func (r *request) repeats() int {
	calls, _ := strconv.Atoi(r.URL.Query().Get("calls"))
	return max(calls/len(steps), 1)
}

// longReply goes through the steps for several parts of the order.
func longReply(repeats int) string {
	var events []string
	for part := range repeats {
		events = append(events, strings.ReplaceAll(nativeEvents, `"order":"#"`, fmt.Sprintf(`"order":"#","part":%d`, part)))
	}
	return strings.Replace(nativeReply, nativeEvents, strings.Join(events, ","), 1)
}

// callingMocks makes each step's request, and reports those calls too.
func callingMocks(protocol string, paths, bodies []string) http.HandlerFunc {
	return agent(func(r *request) (_ string, err error) {
		for i := 0; i < r.repeats()*len(steps) && err == nil; i++ {
			_, err = call(http.MethodPost, r.member(protocol)+paths[i%len(steps)], r.fill(bodies[i%len(steps)]), "Accept", "application/json, text/event-stream")
		}
		return r.fill(`{"output":` + said + `,"events":[` + strings.Repeat(","+nativeEvents, r.repeats())[1:] + `]}`), err
	})
}

func (a *agents) routes() http.Handler {
	routes := http.NewServeMux()
	for path, handler := range map[string]http.Handler{
		"/native": replying(nativeReply), "/openai": replying(chatAnswer), "/stream": replying(chatStream), "/anthropic": replying(anthropicReply),
		"/a2a": agent(func(r *request) (string, error) {
			return strings.Replace(r.fill(a2aReply), `"id":"1"`, `"id":"`+r.member("id")+`"`, 1), nil
		}),
		"/long":  agent(func(r *request) (string, error) { return r.fill(longReply(r.repeats())), nil }),
		"/judge": &judges.Server{Script: judges.Honest(wrongOrder)},
		"/mocks": callingMocks("http", eachStep("/%[2]s"), eachStep("%[3]s")),
		"/mcp":   callingMocks("mcp", make([]string, len(steps)), eachStep(`{"jsonrpc":"2.0","id":%[1]d,"method":"tools/call","params":{"name":%[2]q,"arguments":%[3]s}}`)),
		"/model": agent(func(r *request) (string, error) {
			if answered := bytes.Count(r.body, []byte(`"tool_call_id"`)); answered < len(steps) {
				return r.fill(chatCalls[answered]), nil
			}
			return r.fill(chatAnswer), nil
		}),
		"/spans": agent(func(r *request) (string, error) {
			parent := strings.Split(r.Header.Get("Traceparent"), "-")
			_, err := call(http.MethodPost, "http://"+a.otlp+"/v1/traces", strings.NewReplacer("TRACE", parent[1], "PARENT", parent[2]).Replace(r.fill(export)))
			return r.fill(`{"output":` + said + `}`), err
		}),
		"/recorded": agent(func(r *request) (string, error) { return string(a.recorded[r.order%len(a.recorded)]), nil }),
	} {
		routes.Handle(path, handler)
	}
	return routes
}
