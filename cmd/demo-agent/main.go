// Command demo-agent serves the demo support agent: POST /eval for trials, and GET / for its variant.
// With OTEL_EXPORTER_OTLP_ENDPOINT, it exports its spans there.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/evalatch/evalatch/internal/demo"
	"github.com/evalatch/evalatch/internal/server"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run() error {
	agent := demo.Agent{Collector: os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")}
	address := flag.String("listen", "127.0.0.1:8080", "the address to serve on; port 0 takes a free one")
	variant := flag.String("variant", cmp.Or(os.Getenv("VARIANT"), string(demo.Good)), "good or skips-permission; $VARIANT sets the default")
	flag.DurationVar(&agent.Delay, "delay", 0, "how long each answer takes")
	flag.Parse()
	if agent.Variant = demo.Variant(*variant); agent.Variant != demo.Good && agent.Variant != demo.SkipsPermission {
		return fmt.Errorf("the variant %q is not known; use %s or %s", *variant, demo.Good, demo.SkipsPermission)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", *address)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("POST /eval", agent)
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, agent.Variant) })
	fmt.Printf("http://%s/eval\n", listener.Addr())
	return server.Serve(ctx, listener, mux)
}
