package target

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

// script is an attempt against a server that plays replies in turn and repeats the last.
type script struct {
	Call
	t        *testing.T
	protocol Protocol

	mutex   sync.Mutex
	bodies  []string
	headers []http.Header
}

func play(t *testing.T, connection v1alpha1.Connection, model *v1alpha1.Model, replies ...http.HandlerFunc) *script {
	t.Helper()
	client, err := Connect(&connection.Credentials, lookupIn(map[string]string{"EVALATCH_SECRET_AGENT_TOKEN": token + "\n"}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	s := &script{t: t}
	if s.protocol, err = For(&connection, model, client); err != nil {
		t.Fatal(err)
	}
	s.Call = callTo(serve(t, func(w http.ResponseWriter, r *http.Request, body []byte) {
		s.mutex.Lock()
		reply := replies[min(len(s.bodies), len(replies)-1)]
		s.bodies, s.headers = append(s.bodies, string(body)), append(s.headers, r.Header)
		s.mutex.Unlock()
		reply(w, r)
	}))
	s.Thread = new(Thread)
	return s
}

func (s *script) fault() *Fault {
	_, failed := s.protocol.Call(s.t.Context(), s.Call)
	return failed
}

// turn makes the next turn and compares its summary.
func (s *script) turn(want string) *trace.Trace {
	s.t.Helper()
	seen, failed := s.protocol.Call(s.t.Context(), s.Call)
	if failed != nil {
		s.t.Fatalf("%+v", failed)
	}
	if diff := cmp.Diff(want, summary(seen.Reply)); diff != "" {
		s.t.Error(diff)
	}
	if seen.Duration <= 0 {
		s.t.Error("the turn has no duration")
	}
	s.Turn++
	return seen
}

// sent fails unless the latest request holds each text, and returns its headers.
func (s *script) sent(texts ...string) http.Header {
	s.t.Helper()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	last := len(s.bodies) - 1
	for _, text := range texts {
		if !strings.Contains(s.bodies[last], text) {
			s.t.Errorf("the request lacks %s:\n%s", text, s.bodies[last])
		}
	}
	return s.headers[last]
}

// summary is the output, each call with its result and error, and the tokens. A ? is something uncaptured.
func summary(reply *trace.Reply) string {
	parts := []string{string(reply.Output)}
	if reply.Output == nil {
		parts[0] = "?"
	}
	if reply.Events == nil {
		parts = append(parts, "?")
	}
	for _, event := range reply.Events {
		parts = append(parts, strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %s", event.Tool, []byte(event.Args), []byte(event.Result), []byte(event.Error))), ""))
	}
	if usage := reply.Usage; usage.InputTokens != nil {
		parts = append(parts, fmt.Sprint(*usage.InputTokens, "+", orZero(usage.OutputTokens)))
	}
	return strings.Join(parts, " | ")
}

func ok(body string) http.HandlerFunc { return answer(200, body) }

func streamOf(events ...string) http.HandlerFunc {
	return answer(200, "data: "+strings.Join(events, "\n\ndata: ")+"\n\n", "Content-Type", eventStream)
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func recorded(t *testing.T, name string) http.HandlerFunc {
	if strings.HasSuffix(name, ".sse") {
		return answer(200, testdata(t, name), "Content-Type", eventStream+"; charset=utf-8")
	}
	return ok(testdata(t, name))
}

// mocks refuses refunds and allows all else.
type mocks struct {
	invoked []string
	stall   bool
}

func (*mocks) URLs() ToolURLs { return ToolURLs{MCP: "http://mocks/mcp", HTTP: "http://mocks/tools"} }

func (*mocks) Schemas() []v1alpha1.ToolSchema {
	return []v1alpha1.ToolSchema{{Name: "from_the_dataset"}}
}

func (m *mocks) Invoke(ctx context.Context, name string, _ []byte) ([]byte, string) {
	if m.invoked = append(m.invoked, name); m.stall {
		<-ctx.Done()
	}
	if name == "refund" {
		return nil, "timeout"
	}
	return []byte(`{"ok":true}`), ""
}
