package mock_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/mock"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/seeded"
)

// The requests go straight to the handler. Whatever one looks like, a call in it is on record or the trial is in doubt.
var calling = seeded.Property{
	Examples: []string{
		`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "refund", "arguments": {"order": "1"}, "_meta": {"traceparent": "00-ab-cd-01"}}}`,
		`[{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "echo", "arguments": {"value": 1}}}, {"jsonrpc": "2.0", "id": 2, "method": "tools/list"}]`,
		`{"jsonrpc": "2.0", "id": 1, "method": "tools\/call", "params": {"name": "echo", "_meta": {"traceparent": 1}}}`,
		`{"jsonrpc": "2.0", "id": 1, "method": "tools\/call", "params": []}`,
		`{"value": [1.0, "a"]}`,
	},
	Holds: func(t rapid.TB, text string) {
		var environment v1alpha1.Environment
		problems := strict.Decode([]byte(`{"tools": [{"name": "echo", "replies": [{"resultFrom": "args.value"}]}, {"name": "refund", "replies": [{"result": 1}]}]}`), &environment)
		tools, err := mock.Compile(&environment)
		if err != nil || len(problems) > 0 {
			t.Fatalf("%v %v", problems, err)
		}
		post := func(to func(target.ToolURLs) string) (calls []trace.ReplyEvent, doubt error) {
			server := mock.NewServer()
			trial := server.Open(tools, "session", "trace", "http://mocks.test")
			defer trial.Close()
			request := httptest.NewRequest(http.MethodPost, to(trial.URLs()), strings.NewReader(text))
			request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
			server.ServeHTTP(httptest.NewRecorder(), request)
			calls, doubt = trial.Calls(), trial.Doubt()
			if _, err := (&trace.Reply{Events: calls}).Trace(); err != nil && doubt == nil {
				t.Fatalf("the record cannot be graded: %v", err)
			}
			return calls, doubt
		}
		if calls, doubt := post(func(urls target.ToolURLs) string { return urls.HTTP + "/echo" }); doubt == nil && len(calls) != 1 {
			t.Fatalf("%d calls over HTTP are on record", len(calls))
		}

		value, err := jsonvalue.Parse([]byte(text))
		if err != nil {
			return
		}
		messages, isBatch := value.([]any)
		if !isBatch {
			messages = []any{value}
		}
		messages = slices.DeleteFunc(messages, func(message any) bool {
			return jsonvalue.Subset(map[string]any{"method": "tools/call"}, message) != nil
		})
		if calls, doubt := post(func(urls target.ToolURLs) string { return urls.MCP }); doubt == nil && len(calls) < len(messages) {
			t.Fatalf("%d of %d calls over MCP are on record", len(calls), len(messages))
		}
	},
}

func FuzzCalls(f *testing.F) { calling.Fuzz(f) }

func TestNoCallIsLostUnnoticed(t *testing.T) { calling.Check(t) }
