package mock_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/evalatch/evalatch/internal/mock"
	"github.com/evalatch/evalatch/internal/target"
)

type site struct {
	*mock.Server
	t     *testing.T
	web   *httptest.Server
	tools *mock.Tools
}

type visit struct {
	*mock.Trial
	session, traceparent string
}

func serve(t *testing.T) *site {
	server := mock.NewServer()
	web := httptest.NewServer(server)
	t.Cleanup(web.Close)
	return &site{server, t, web, compile(t, shop)}
}

func (s *site) open() visit {
	session := target.NewSession()
	trial := s.Open(s.tools, session.ID(), session.TraceID(), s.web.URL)
	s.t.Cleanup(trial.Close)
	return visit{trial, session.ID(), "00-" + session.TraceID() + "-" + session.SpanID(0) + "-01"}
}

// send returns "status body". headers are names and values in turn.
func (s *site) send(method, url, body string, headers ...string) string {
	request, err := http.NewRequestWithContext(s.t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := s.web.Client().Do(request)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%d %s", response.StatusCode, answer)
}

func (s *site) post(url, body string, headers ...string) string {
	return s.send(http.MethodPost, url, body, headers...)
}

func (s *site) rpc(url, body string, headers ...string) string {
	return s.post(url, body, append([]string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}, headers...)...)
}

func (s *site) connect(url, version string) *mcp.ClientSession {
	s.t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1"}, nil).Connect(s.t.Context(),
		&mcp.StreamableClientTransport{Endpoint: url, HTTPClient: s.web.Client()}, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = session.Close() })
	return session
}

// call returns the result's text, after a ! if it is an error.
func (s *site) call(session *mcp.ClientSession, name string, args map[string]any, meta mcp.Meta) string {
	result, err := session.CallTool(s.t.Context(), &mcp.CallToolParams{Name: name, Arguments: args, Meta: meta})
	if err != nil {
		return err.Error()
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		return "!" + text
	}
	return text
}

func (s *site) list(session *mcp.ClientSession, meta mcp.Meta) (names []string) {
	s.t.Helper()
	result, err := session.ListTools(s.t.Context(), &mcp.ListToolsParams{Meta: meta})
	if err != nil {
		s.t.Fatal(err)
	}
	for _, tool := range result.Tools {
		names = append(names, strings.TrimSpace(tool.Name+" "+tool.Description))
	}
	return names
}

func holds(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%.400s\nlacks %s", got, part)
		}
	}
}

func TestTheOfficialClientInEveryProtocolVersion(t *testing.T) {
	for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			s := serve(t)
			trial := s.open()
			client := s.connect(trial.URLs().MCP, version)
			same(t, version, client.InitializeResult().ProtocolVersion)
			same(t, []string{"refund Refunds an order.", "count", "echo", "slow", "picky"}, s.list(client, nil))

			result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "refund", Arguments: map[string]any{"order": "1"}})
			if err != nil {
				t.Fatal(err)
			}
			same[any](t, map[string]any{"ok": true}, result.StructuredContent)
			same(t, "!bank timeout", s.call(client, "refund", map[string]any{"order": "flaky"}, nil))
			same(t, `say "hi"`, s.call(client, "echo", map[string]any{"value": `say "hi"`}, nil))
			same(t, "9007199254740993", s.call(client, "echo", map[string]any{"value": 9007199254740993}, nil))
			same(t, `!there is no tool "drop_table"`, s.call(client, "drop_table", nil, nil))
			holds(t, s.call(client, "refund", nil, nil), "!the arguments do not fit", "order")

			var names []string
			for _, call := range trial.Calls() {
				names = append(names, call.Tool)
			}
			same(t, []string{"refund", "refund", "echo", "echo", "drop_table", "refund"}, names)
			doubts(t, trial.Trial, "")
		})
	}
}

func TestPlainHTTP(t *testing.T) {
	s := serve(t)
	trial := s.open()
	url := trial.URLs().HTTP
	holds(t, s.send(http.MethodGet, url, ""), `200 {"tools":[{"name":"refund","description":"Refunds an order.","inputSchema":{"properties"`)
	same(t, `200 {"ok":true}`, s.post(url+"/refund", `{"order": "1"}`))
	same(t, `422 {"error":"refunded already"}`, s.post(url+"/refund", `{"order": "1"}`))
	holds(t, s.post(url+"/refund", `{}`), `400 {"error":"the arguments do not fit`)
	holds(t, s.post(url+"/fs/remove", ``), `404 {"error":"there is no tool \"fs/remove\""}`)
	holds(t, s.send(http.MethodGet, url+"/refund", ""), "405")
	same(t, 4, len(trial.Calls()))
	doubts(t, trial.Trial, "")
}

func TestTheFixedPathsListWhatWasOffered(t *testing.T) {
	s := serve(t)
	client := s.connect(s.web.URL+mock.MCPPath, "")
	same(t, nil, s.list(client, nil))
	s.Offer(nil)
	s.Offer(compile(t, "tools: [{name: refund, description: first, replies: [{result: 1}]}, {name: real}]"))
	s.Offer(compile(t, "tools: [{name: refund, description: second, replies: [{result: 1}]}, {name: ask, replies: [{result: 1}]}]"))
	same(t, []string{"ask", "refund first"}, s.list(client, nil))
	holds(t, s.send(http.MethodGet, s.web.URL+mock.HTTPPath, ""), `200 {"tools":[{"name":"ask"`)

	trial := s.open()
	same(t, []string{"ask", "count", "echo", "picky", "refund Refunds an order.", "slow"}, s.list(client, mcp.Meta{"traceparent": trial.traceparent}))
	same(t, []string{"ask", "refund first"}, s.list(client, nil))
	doubts(t, trial.Trial, "")

	for i := range 1000 {
		s.Offer(compile(t, fmt.Sprintf("tools: [{name: t%d, replies: [{result: 1}]}]", i)))
	}
	holds(t, s.send(http.MethodGet, s.web.URL+mock.HTTPPath, ""), "403", "more than 1000 mock tools")
}

const (
	callCount    = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"count"}}`
	foreignTrace = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"
)

func TestACallThatCannotBeTiedIsNeverAGuess(t *testing.T) {
	for name, send := range map[string]func(*site) string{
		"HTTP":            func(s *site) string { return s.post(s.web.URL+"/tools/count", "") },
		"MCP":             func(s *site) string { return s.call(s.connect(s.web.URL+"/mcp", ""), "count", nil, nil) },
		"another trace":   func(s *site) string { return s.rpc(s.web.URL+"/mcp", callCount, "Traceparent", foreignTrace) },
		"another session": func(s *site) string { return s.post(s.web.URL+"/tools/count", "", mock.SessionHeader, "mine") },
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t)
			earlier, only := s.open(), s.open()
			earlier.Close()
			holds(t, send(s), "could not be tied to a trial", "traceparent", mock.SessionHeader)
			same(t, 0, len(only.Calls()))
			doubts(t, only.Trial, "could not be tied")
			doubts(t, earlier.Trial, "")
			doubts(t, s.open().Trial, "")
		})
	}
}

func TestACallThatNamesTwoTrialsIsRefused(t *testing.T) {
	for _, firstIsClosed := range []bool{false, true} {
		s := serve(t)
		first, second := s.open(), s.open()
		if firstIsClosed {
			first.Close()
		}
		holds(t, s.post(first.URLs().HTTP+"/count", "", "Traceparent", second.traceparent), "400", "named two trials")
		doubts(t, second.Trial, "named two trials")
		same(t, 0, len(first.Calls())+len(second.Calls()))
	}
}

func TestATraceOfTheAgentsOwnDoesNotHideTheTrial(t *testing.T) {
	s := serve(t)
	trial := s.open()
	same(t, "200 0", s.post(trial.URLs().HTTP+"/count", "", "Traceparent", foreignTrace))
	same(t, "200 1", s.post(s.web.URL+"/tools/count", "", "Traceparent", foreignTrace, mock.SessionHeader, trial.session))
	doubts(t, trial.Trial, "")
}

func TestALateCallHarmsNoOtherTrial(t *testing.T) {
	s := serve(t)
	late, other := s.open(), s.open()
	late.Close()
	for _, answer := range []string{
		s.post(late.URLs().HTTP+"/count", ""),
		s.send(http.MethodGet, late.URLs().HTTP, ""),
		s.rpc(late.URLs().MCP, callCount),
		s.post(s.web.URL+"/tools/count", "", mock.SessionHeader, late.session),
		s.call(s.connect(s.web.URL+"/mcp", ""), "count", nil, mcp.Meta{"traceparent": late.traceparent}),
	} {
		holds(t, answer, "a trial that has ended")
	}
	same(t, 0, len(late.Calls())+len(other.Calls()))
	doubts(t, other.Trial, "")
}

func TestATrialWithoutToolsOwnsItsCalls(t *testing.T) {
	s := serve(t)
	other, bare := s.open(), s.Open(nil, "bare", "", s.web.URL)
	holds(t, s.post(s.web.URL+"/tools/count", "", mock.SessionHeader, "bare"), "404")
	same(t, 1, len(bare.Calls()))
	doubts(t, other.Trial, "")
}

func TestTrialsWithOneIDAreDoubted(t *testing.T) {
	s := serve(t)
	first := s.open()
	doubts(t, s.Open(s.tools, first.session, "", s.web.URL), "cannot be told apart")
	doubts(t, first.Trial, "cannot be told apart")
}

func TestACallThatCannotBeReadIsADoubt(t *testing.T) {
	huge := strings.Repeat(" ", 1<<20+1)
	for name, c := range map[string]struct {
		send          func(*site, target.ToolURLs) string
		status, doubt string
	}{
		"too large for HTTP": {func(s *site, u target.ToolURLs) string { return s.post(u.HTTP+"/count", huge) }, "413", "limit of 1 MiB"},
		"too large for MCP":  {func(s *site, u target.ToolURLs) string { return s.rpc(u.MCP, huge) }, "413", "limit of 1 MiB"},
		"without headers":    {func(s *site, u target.ToolURLs) string { return s.post(u.MCP, callCount) }, "415", "not valid MCP"},
		"cut short":          {func(s *site, u target.ToolURLs) string { return s.rpc(u.MCP, callCount[:60]) }, "400", "not valid MCP"},
		"without params": {func(s *site, u target.ToolURLs) string {
			return s.rpc(u.MCP, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":null}`)
		}, "params", "not valid MCP"},
		"no call at all": {func(s *site, u target.ToolURLs) string { return s.send(http.MethodGet, u.MCP, "") }, "405", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t)
			trial, other := s.open(), s.open()
			holds(t, c.send(s, trial.URLs()), c.status)
			doubts(t, trial.Trial, c.doubt)
			doubts(t, other.Trial, "")
		})
	}
}

func TestACallerThatLeavesEndsTheDelay(t *testing.T) {
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		s := serve(t)
		trial := s.open()
		client := s.connect(trial.URLs().MCP, version)
		ctx, leave := context.WithCancel(t.Context())
		go func() {
			for ctx.Err() == nil && !strings.Contains(string(trial.State()), "started") {
				runtime.Gosched()
			}
			same(t, "0", s.call(client, "count", nil, nil))
			leave()
		}()
		if _, err := client.CallTool(ctx, &mcp.CallToolParams{Name: "slow"}); err == nil {
			t.Fatal("the slow tool answered")
		}
		s.web.Close() // waits for the handlers
		same(t, []string{"slow {} !the caller left before the mock answered", "count {} 0"}, lines(trial.Calls()))
	}
}

func TestEachCallOfABatchFindsItsTrial(t *testing.T) {
	s := serve(t)
	first, second := s.open(), s.open()
	const call = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"count","_meta":{"traceparent":%q}}}`
	holds(t, s.rpc(s.web.URL+"/mcp", fmt.Sprintf("["+call+","+call+"]", 1, first.traceparent, 2, second.traceparent)), "200 [")
	for _, trial := range []visit{first, second} {
		same(t, []string{"count {} 0"}, lines(trial.Calls()))
		doubts(t, trial.Trial, "")
	}
}

// Every request goes to the test's own server; only the Host header differs.
func TestTheServerAnswersUnderOtherAddresses(t *testing.T) {
	s := serve(t)
	s.Offer(s.tools)
	trial := s.open()
	const list = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	holds(t, s.rpc(s.web.URL+"/mcp", list, "Host", "192.0.2.7:8080"), "refund")
	holds(t, s.rpc(trial.URLs().MCP, list, "Host", "mocks.test"), "refund")
	holds(t, s.rpc(s.web.URL+"/mcp", callCount, "Host", "mocks.test", "Traceparent", trial.traceparent), `"text":"0"`)
	holds(t, s.rpc(s.web.URL+"/mcp", list, "Host", "mocks.test"), "listed only for localhost")
	holds(t, s.send(http.MethodGet, s.web.URL+"/tools", "", "Host", "mocks.test"), "403")
	doubts(t, trial.Trial, "")
}

func TestConcurrentTrialsNeverSeeEachOther(t *testing.T) {
	s := serve(t)
	shared := s.connect(s.web.URL+"/mcp", "")
	trials := make([]visit, 200)
	clients := make([]*mcp.ClientSession, len(trials))
	for i := range trials {
		trials[i] = s.open()
		clients[i] = s.connect(trials[i].URLs().MCP, []string{"", "2025-06-18"}[i%2])
	}
	var group sync.WaitGroup
	for i, trial := range trials {
		group.Go(func() {
			order := fmt.Sprint("order-", i)
			same(t, `{"ok":true}`, s.call(clients[i], "refund", map[string]any{"order": order}, nil))
			same(t, "0", s.call(shared, "count", nil, mcp.Meta{"traceparent": trial.traceparent}))
			same(t, "200 1", s.post(trial.URLs().HTTP+"/count", ""))
			same(t, "200 2", s.post(s.web.URL+"/tools/count", "", mock.SessionHeader, trial.session))
			holds(t, s.rpc(s.web.URL+"/mcp", callCount, "Traceparent", trial.traceparent), `"text":"3"`)

			same(t, []string{`refund {"order":"` + order + `"} {"ok":true}`, "count {} 0", "count {} 1", "count {} 2", "count {} 3"}, lines(trial.Calls()))
			same(t, `{"count":4,"orders":{"1":{"note":"rush","paid":true},"`+order+`":{"refunded":true}}}`, string(trial.State()))
			trial.Close()
			doubts(t, trial.Trial, "")
		})
	}
	group.Wait()
}
