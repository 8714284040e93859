// Command artifacts stands in for the file server of Flux's source-controller: a GET returns what was posted to its path.
package main

import (
	"io"
	"log"
	"net/http"
	"sync"
	"time"
)

func main() {
	var files sync.Map
	mux := http.NewServeMux()
	mux.HandleFunc("POST /", func(w http.ResponseWriter, r *http.Request) {
		content, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		files.Store(r.URL.Path, content)
	})
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		stored, _ := files.Load(r.URL.Path)
		content, found := stored.([]byte)
		if !found {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(content)
	})
	server := &http.Server{Addr: ":8080", Handler: mux, ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}
