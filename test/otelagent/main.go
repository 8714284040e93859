// Command otelagent is a support agent that tells what it did only through the OpenTelemetry SDK.
// The standard OTEL_ variables configure its exporter, and VARIANT=skips-permission gives the faulty version.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	address := flag.String("listen", "127.0.0.1:"+cmp.Or(os.Getenv("PORT"), "8080"), "where trials are taken")
	flag.Parse()
	variant := cmp.Or(os.Getenv("VARIANT"), good)
	if variant != good && variant != skipsPermission {
		return fmt.Errorf("VARIANT is %q; give %s or %s", variant, good, skipsPermission)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	provider, err := newProvider(ctx)
	if err != nil {
		return err
	}
	server := &http.Server{Addr: *address, Handler: agent{variant, provider.Tracer("support")}, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	flush, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return provider.Shutdown(flush)
}

func newProvider(ctx context.Context) (*sdktrace.TracerProvider, error) {
	var exporter sdktrace.SpanExporter
	var err error
	switch protocol := os.Getenv("OTEL_EXPORTER_OTLP_PROTOCOL"); protocol {
	case "", "http/protobuf":
		exporter, err = otlptracehttp.New(ctx)
	case "grpc":
		exporter, err = otlptracegrpc.New(ctx)
	default:
		err = fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q; give http/protobuf or grpc", protocol)
	}
	if err != nil {
		return nil, err
	}
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter)), nil
}
