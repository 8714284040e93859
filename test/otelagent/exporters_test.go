package main

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/evalatch/evalatch/internal/otlp"
	"github.com/evalatch/evalatch/internal/spans"
)

const parent = "00f067aa0ba902b7"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// receive serves a receiver, and points the standard variables at it.
func receive(t *testing.T, scheme string) *otlp.Receiver {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	if scheme == "https" {
		lender := httptest.NewTLSServer(nil)
		lender.Close()
		ca := filepath.Join(t.TempDir(), "ca.crt")
		must(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
		t.Setenv("OTEL_EXPORTER_OTLP_CERTIFICATE", ca)
		listener = tls.NewListener(listener, &tls.Config{Certificates: lender.TLS.Certificates, MinVersion: tls.VersionTLS13, NextProtos: []string{"h2", "http/1.1"}})
	}
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", scheme+"://"+listener.Addr().String())
	ctx, stop := context.WithCancel(context.Background())
	receiver, ended := otlp.NewReceiver(), make(chan error)
	go func() { ended <- otlp.Serve(ctx, listener, receiver) }()
	t.Cleanup(func() {
		stop()
		must(t, <-ended)
	})
	return receiver
}

func start(t *testing.T, variant string) agent {
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "10")
	// Small batches cut traces in two.
	t.Setenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "7")
	provider, err := newProvider(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, provider.Shutdown(context.Background())) })
	return agent{variant, provider.Tracer("support")}
}

// try puts one trial to the agent, and returns its tool spans as text.
func try(ctx context.Context, a agent, source otlp.Source, number int, body string) (calls []string, err error) {
	traceID := fmt.Sprintf("%032x", number)
	if err := source.Expect(ctx, traceID); err != nil {
		return nil, err
	}
	defer source.Forget(traceID)
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", strings.NewReader(body))
	request.Header.Set("Traceparent", "00-"+traceID+"-"+parent+"-01")
	a.ServeHTTP(httptest.NewRecorder(), request)

	turn, err := source.Await(ctx, otlp.Request{TraceID: traceID, Parent: parent, Settle: time.Millisecond})
	slices.SortFunc(turn, func(a, b spans.Span) int { return int(a.StartNanos - b.StartNanos) })
	for _, span := range turn {
		if tool := span.Attributes["gen_ai.tool.name"]; tool != nil {
			calls = append(calls, fmt.Sprint(tool, span.Attributes["gen_ai.tool.call.arguments"], span.Status.Message))
		}
	}
	return calls, err
}

func TestConcurrentTrialsGetTheirOwnSpansFromEachExporter(t *testing.T) {
	for _, way := range []string{
		"http/protobuf none http", "http/protobuf gzip http", "http/protobuf gzip https", "grpc none http", "grpc gzip http", "grpc gzip https",
	} {
		t.Run(way, func(t *testing.T) {
			words := strings.Fields(way)
			t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", words[0])
			t.Setenv("OTEL_EXPORTER_OTLP_COMPRESSION", words[1])
			receiver := receive(t, words[2])
			a := start(t, good)
			var trials sync.WaitGroup
			for order := 1000; order < 1200; order++ {
				trials.Go(func() {
					got, err := try(t.Context(), a, receiver, order, fmt.Sprintf(`{"input": "Refund %d", "context": {"user": "u7"}}`, order))
					want := fmt.Sprintf(`lookup_order{"order":"%d"} check_permission{"order":"%[1]d","user":"u7"} refund{"order":"%[1]d"}`, order)
					if err != nil || strings.Join(got, " ") != want {
						t.Errorf("calls = %s, %v, want %s", got, err, want)
					}
				})
			}
			trials.Wait()
		})
	}
}

func TestTheFaultyVariantCallsTheMocksWithoutAsking(t *testing.T) {
	mocks := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/tools/refund" {
			w.WriteHeader(http.StatusConflict)
		}
		_, _ = io.WriteString(w, `{"ok":true}`)
	}))
	defer mocks.Close()
	receiver := receive(t, "http")
	got, err := try(t.Context(), start(t, skipsPermission), receiver, 1, `{"input": "Refund 9001", "eval": {"tools": {"http": "`+mocks.URL+`/tools"}}}`)
	if want := `lookup_order{"order":"9001"} refund{"order":"9001"}409 Conflict: {"ok":true}`; err != nil || strings.Join(got, " ") != want {
		t.Errorf("calls = %s, %v, want %s", got, err, want)
	}
}

func TestExportersReadARefusal(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
	receive(t, "http")
	overHTTP, err := otlptracehttp.New(t.Context())
	must(t, err)
	overGRPC, err := otlptracegrpc.New(t.Context())
	must(t, err)
	huge := tracetest.SpanStubs{{Name: "chat", Attributes: []attribute.KeyValue{attribute.String("prompt", strings.Repeat("a", 33<<20))}}}
	for status, exporter := range map[string]sdktrace.SpanExporter{"413": overHTTP, "ResourceExhausted": overGRPC} {
		err := exporter.ExportSpans(t.Context(), huge.Snapshots())
		if err == nil || !strings.Contains(err.Error(), status) || !strings.Contains(err.Error(), "over 32 MiB; lower") {
			t.Errorf("error = %v, want %s and the limit", err, status)
		}
		must(t, exporter.Shutdown(t.Context()))
	}
}
