package target

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

const goodReply = `{"output": "done", "events": [{"state": "check"}, {"tool": "refund", "error": "bank timeout"}], "extra": 1}`

// serve starts an agent that has read the whole request by the time handle is called.
func serve(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, body []byte)) string {
	t.Helper()
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		handle(w, r, body)
	}))
	t.Cleanup(agent.Close)
	return agent.URL
}

func newNative(t *testing.T) native {
	client := NewClient()
	t.Cleanup(client.Close)
	return native{client}
}

func callTo(url string) Call {
	return Call{URL: url, Timeout: time.Minute, Session: NewSession(), Run: "support-42", Scenario: "refund", Trial: 2, Input: "Refund 1042."}
}

func write(w io.Writer, text string) { _, _ = io.WriteString(w, text) }

func TestNativeRequest(t *testing.T) {
	for name, c := range map[string]struct{ context, member string }{
		"without context":              {},
		"context keeps every digit":    {`{"user":12345678901234567890123}`, `"context":{"user":12345678901234567890123},`},
		"context may be any JSON kind": {`false`, `"context":false,`},
	} {
		t.Run(name, func(t *testing.T) {
			requests := make(chan []string, 1)
			call := callTo(serve(t, func(w http.ResponseWriter, r *http.Request, body []byte) {
				requests <- []string{r.Method, r.RequestURI, r.Header.Get("Content-Type"), string(body)}
				write(w, goodReply)
			}) + "/eval?v=1")
			if c.context != "" {
				call.Context = []byte(c.context)
			}
			if _, fault := newNative(t).Call(t.Context(), call); fault != nil {
				t.Fatal(fault)
			}
			want := []string{"POST", "/eval?v=1", "application/json", `{"sessionId":"` + call.Session.ID() + `","input":"Refund 1042.",` + c.member +
				`"messages":[{"role":"user","content":"Refund 1042."}],"eval":{"run":"support-42","scenario":"refund","trial":2,"turn":0}}`}
			if diff := cmp.Diff(want, <-requests); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestTrialsShareNothing(t *testing.T) {
	type identity struct{ session, traceparent, cookie string }
	identities := make(chan identity, 1)
	url := serve(t, func(w http.ResponseWriter, r *http.Request, body []byte) {
		var request NativeRequest
		_ = json.Unmarshal(body, &request)
		identities <- identity{request.SessionID, r.Header.Get("Traceparent"), r.Header.Get("Cookie")}
		w.Header().Set("Set-Cookie", "conversation=1")
		write(w, goodReply)
	})
	w3c := regexp.MustCompile(`^00-([0-9a-f]{32})-[0-9a-f]{16}-01$`)
	protocol, seen := newNative(t), map[string]bool{}
	for range 20 {
		call := callTo(url)
		if _, fault := protocol.Call(t.Context(), call); fault != nil {
			t.Fatal(fault)
		}
		got := <-identities
		if parts := w3c.FindStringSubmatch(got.traceparent); parts == nil || parts[1] != call.Session.TraceID() {
			t.Fatalf("traceparent %q does not carry the trace id %s", got.traceparent, call.Session.TraceID())
		}
		if seen[got.session] || seen[got.traceparent] || got.cookie != "" {
			t.Fatalf("%+v ties the trial to an earlier one", got)
		}
		seen[got.session], seen[got.traceparent] = true, true
	}
}

func TestNativeReplyBecomesATrace(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request, _ []byte) { write(w, goodReply) })
	got, fault := newNative(t).Call(t.Context(), callTo(url))
	if fault != nil {
		t.Fatal(fault)
	}
	if len(got.Events) != 2 || got.Events[1].Kind != trace.Tool || got.Events[1].Error != "bank timeout" {
		t.Errorf("events = %+v", got.Events)
	}
	if string(got.Native) != goodReply {
		t.Errorf("the reply was kept as %s", got.Native)
	}
}

func TestFor(t *testing.T) {
	if _, err := For(&v1alpha1.Connection{Protocol: v1alpha1.ProtocolNative}, nil, NewClient()); err != nil {
		t.Error(err)
	}
	if _, err := For(&v1alpha1.Connection{Protocol: "telepathy"}, nil, NewClient()); err == nil {
		t.Error("an unknown protocol was accepted")
	}
}

func TestNativeThread(t *testing.T) {
	s := play(t, v1alpha1.Connection{}, nil, ok(`{"output":"Sure?","events":[]}`))
	s.Tools = new(mocks)
	s.turn(`"Sure?"`)
	s.Input, s.Approval = "", &v1alpha1.Approval{Decision: v1alpha1.ApprovalDenied, Args: []byte(`{"order":1}`)}
	s.turn(`"Sure?"`)
	s.sent(`"input":"","approval":{"decision":"denied","args":{"order":1}}`,
		`[{"role":"user","content":"Refund 1042."},{"role":"assistant","content":"Sure?"},{"role":"user","content":"Denied: {\"order\":1}"}]`,
		`"turn":1,"tools":{"mcp":"http://mocks/mcp","http":"http://mocks/tools"}`)
}

func TestNativeStep(t *testing.T) {
	s := play(t, v1alpha1.Connection{}, nil, ok(`{}`))
	s.Thread, s.Step = nil, &v1alpha1.Step{Messages: []v1alpha1.Message{{Role: "assistant", Tool: "look", Args: []byte(`{}`), Result: []byte(`1`)}}}
	s.turn("? | ?")
	s.sent(`[{"role":"assistant","content":"","tool":"look","args":{},"result":1},{"role":"user","content":"Refund 1042."}]`)
}
