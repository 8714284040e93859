package trial

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/evalatch/evalatch/internal/mock"
	"github.com/evalatch/evalatch/internal/otlp"
)

// Host is what a process offers the agent: mock tools, and a place for its spans. The zero value serves mocks on loopback once one is needed.
type Host struct {
	// MockAddress is where the mocks listen, and MockURL how the agent reaches that, if not by the address.
	MockAddress, MockURL string
	// Spans is nil if the run takes none.
	Spans otlp.Source

	mocksOnce, serveOnce sync.Once
	mocks                *mock.Server
	watchesAll           atomic.Bool
	serveErr             error

	mu    sync.Mutex
	stops []context.CancelFunc
}

func (h *Host) mockServer() *mock.Server {
	h.mocksOnce.Do(func() { h.mocks = mock.NewServer() })
	return h.mocks
}

// WatchAll makes the mocks record calls in the trials of scenarios without tools too.
func (h *Host) WatchAll() { h.watchesAll.Store(true) }

// ServeMocks starts to listen, unless it has, and returns the base URL.
func (h *Host) ServeMocks() (string, error) {
	h.serveOnce.Do(func() {
		url, err := h.serve(cmp.Or(h.MockAddress, "127.0.0.1:0"), h.mockServer())
		if h.MockURL = cmp.Or(h.MockURL, url); err != nil {
			h.serveErr = fmt.Errorf("serve the mock tools: %w", err)
		}
	})
	return h.MockURL, h.serveErr
}

// ReceiveSpans makes this process the place for spans, and returns its URL.
func (h *Host) ReceiveSpans(address string) (string, error) {
	receiver := otlp.NewReceiver()
	url, err := h.serve(address, receiver)
	if err != nil {
		return "", fmt.Errorf("receive spans: %w", err)
	}
	h.Spans = receiver
	return url, nil
}

func (h *Host) serve(address string, handler http.Handler) (string, error) {
	ctx, stop := context.WithCancel(context.Background())
	h.mu.Lock()
	h.stops = append(h.stops, stop)
	h.mu.Unlock()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	// A listener that fails shows as calls that never come, which no trial passes.
	go func() { _ = otlp.Serve(ctx, listener, handler) }()
	return "http://" + listener.Addr().String(), nil
}

// Close stops the listeners.
func (h *Host) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, stop := range h.stops {
		stop()
	}
}

// Variable is an environment variable.
type Variable struct{ Name, Value string }

// MockVariables tell an agent that evalatch starts where its tools are.
func MockVariables(baseURL string) []Variable {
	return []Variable{{"EVALATCH_TOOLS_MCP", baseURL + "/mcp"}, {"EVALATCH_TOOLS_HTTP", baseURL + "/tools"}}
}

// SpanVariables make such an agent send every span here at once, with its content.
func SpanVariables(url string) []Variable {
	return []Variable{
		{"OTEL_EXPORTER_OTLP_ENDPOINT", url}, {"OTEL_BSP_SCHEDULE_DELAY", "50"}, {"OTEL_TRACES_SAMPLER", "parentbased_always_on"},
		{"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true"},
	}
}

// DivertingVariable would take precedence over those, and send an evaluation's spans to production's backend.
const DivertingVariable = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"
