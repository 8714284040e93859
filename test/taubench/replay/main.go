// Command replay serves the tau-bench recording as an agent, and prints its URL.
package main

import (
	"context"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/evalatch/evalatch/test/taubench"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run() error {
	address := flag.String("listen", "127.0.0.1:8080", "the address to serve on; port 0 takes a free one")
	data := flag.String("data", taubench.File, "the recording")
	flag.Parse()
	records, err := taubench.Load(*data)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", *address)
	if err != nil {
		return err
	}
	fmt.Printf("http://%s/eval\n", listener.Addr())
	return (&http.Server{Handler: records, ReadHeaderTimeout: 10 * time.Second}).Serve(listener)
}
