package mock

import (
	"bytes"
	"context"
	stdjson "encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/evalatch/evalatch/internal/leak"
)

// everyTool is the one tool that the SDK knows. All calls go through it, so that one of an unknown tool is recorded too.
const everyTool = "mock"

// exchange is one HTTP request on its way through the SDK.
type exchange struct {
	request *http.Request
	// calls counts the tool calls that came out at the other end.
	calls atomic.Int64
}

type (
	exchangeKey struct{}
	toolNameKey struct{}
)

var errUnreadMCP = errors.New("a tools/call request to the mock tools was not valid MCP, so it is not on record; the answer to the agent says what was wrong")

func (s *Server) newMCPHandler() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "evalatch", Version: "1"},
		&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
	server.AddTool(&mcp.Tool{Name: everyTool, InputSchema: stdjson.RawMessage(anyArguments.source)}, s.callMCP)
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			switch request := request.(type) {
			case *mcp.ListToolsRequest:
				return s.listMCP(ctx, request)
			case *mcp.CallToolRequest:
				ctx = context.WithValue(ctx, toolNameKey{}, request.Params.Name)
				request.Params.Name = everyTool
			}
			return next(ctx, method, request)
		}
	})
	// A call needs a trial's secret, and mayBeRebound guards the list.
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, DisableLocalhostProtection: true})
}

func (s *Server) serveMCP(w http.ResponseWriter, r *http.Request) {
	body, ok := s.readBody(w, r)
	if !ok {
		return
	}
	calls, traceparents := callsIn(body)
	if calls > 0 {
		// Without Flush, a refusal reaches the agent only after the doubt below is on record.
		w = struct{ http.ResponseWriter }{w}
	}
	through := &exchange{request: r}
	forwarded := r.WithContext(context.WithValue(r.Context(), exchangeKey{}, through))
	forwarded.Body = io.NopCloser(bytes.NewReader(body))
	s.mcp().ServeHTTP(w, forwarded)
	if through.calls.Load() < calls {
		s.lose(keysOf(r, traceparents...), errUnreadMCP)
	}
}

// callsIn counts the tool calls in a message or a batch, so that one which the SDK turns away is missed.
func callsIn(body []byte) (calls int64, traceparents []string) {
	const method = "tools/call"
	var messages []struct {
		Method string `json:"method"`
		Params struct {
			Meta struct {
				Traceparent string `json:"traceparent"`
			} `json:"_meta"`
		} `json:"params"`
	}
	if jsontext.Value(body).Kind() != '[' {
		body = append(append([]byte{'['}, body...), ']')
	}
	err := json.Unmarshal(body, &messages, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil && strings.Contains(unescaped(string(body)), method) {
		return 1, nil
	}
	for _, message := range messages {
		if message.Method == method {
			calls++
			traceparents = append(traceparents, message.Params.Meta.Traceparent)
		}
	}
	return calls, traceparents
}

// unescaped undoes JSON's escapes in what may not be JSON. Some encoders write every slash as one.
func unescaped(text string) string {
	var plain strings.Builder
	for text != "" {
		r, size := leak.EscapeAt(text)
		if size == 0 {
			r, size = utf8.DecodeRuneInString(text)
		}
		plain.WriteRune(r)
		text = text[size:]
	}
	return plain.String()
}

func (e *exchange) keys(meta mcp.Meta) []key {
	traceparent, _ := meta["traceparent"].(string)
	return keysOf(e.request, traceparent)
}

func (s *Server) listMCP(ctx context.Context, request *mcp.ListToolsRequest) (mcp.Result, error) {
	through := ctx.Value(exchangeKey{}).(*exchange)
	var meta mcp.Meta
	if request.Params != nil {
		meta = request.Params.Meta
	}
	tools, refusal := s.list(through.request, through.keys(meta))
	if refusal.failure != "" {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: refusal.failure}
	}
	result := &mcp.ListToolsResult{Tools: make([]*mcp.Tool, len(tools)), Cacheable: mcp.Cacheable{CacheScope: "private"}}
	for i, tool := range tools {
		result.Tools[i] = &mcp.Tool{Name: tool.name, Description: tool.description, InputSchema: stdjson.RawMessage(tool.schema.source)}
	}
	return result, nil
}

func (s *Server) callMCP(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	through := ctx.Value(exchangeKey{}).(*exchange)
	through.calls.Add(1)
	trial, answer := s.tie(through.keys(request.Params.Meta))
	if trial != nil {
		// The SDK's own context outlives a caller that has left.
		answer = trial.call(through.request.Context(), ctx.Value(toolNameKey{}).(string), request.Params.Arguments)
	}
	result := &mcp.CallToolResult{IsError: answer.failure != ""}
	text := string(answer.result)
	switch {
	case result.IsError:
		text = answer.failure
	case answer.result.Kind() == '"':
		unquoted, _ := jsontext.AppendUnquote(nil, answer.result) // it is canonical JSON
		text = string(unquoted)
	case answer.result.Kind() == '{':
		result.StructuredContent = stdjson.RawMessage(answer.result)
	}
	result.Content = []mcp.Content{&mcp.TextContent{Text: text}}
	return result, nil
}
