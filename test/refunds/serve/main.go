// Command serve is the benchmarks' agent in a pod. GET /tally says what it has been asked.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"sync"
	"time"

	"github.com/evalatch/evalatch/test/refunds"
)

func main() {
	listen := flag.String("listen", ":8080", "the address to serve")
	broken := flag.String("broken", "", "the order whose scenario fails")
	flag.Parse()

	var mu sync.Mutex
	var tally refunds.Tally
	http.Handle("POST /eval", refunds.Agent(func(order, session string) string {
		mu.Lock()
		if tally.Calls++; order == *broken {
			if order = "unknown"; tally.FirstFailure.IsZero() {
				tally.FirstFailure = time.Now()
			}
		}
		mu.Unlock()
		return refunds.Reply(order, session)
	}))
	http.HandleFunc("GET /tally", func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		_ = json.NewEncoder(w).Encode(tally)
	})
	log.Fatal((&http.Server{Addr: *listen, ReadHeaderTimeout: time.Minute}).ListenAndServe())
}
