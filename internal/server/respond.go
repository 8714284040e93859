// Package server is the operator's HTTP side: the call that shards make and the user API, with their clients, and the routes that
// deployment tools poll. It knows Kubernetes only through the interfaces that it declares.
package server

import (
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
)

// respond encodes before it writes the status line, because Argo takes an empty 200 for a success.
func respond[T any](w http.ResponseWriter, status int, value T, options ...json.Options) {
	body, err := json.Marshal(value, options...)
	if err != nil {
		http.Error(w, "the reply cannot be encoded", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // a caller that has gone will call again
}

type refusal struct {
	Error string `json:"error"`
}

func refuse(w http.ResponseWriter, status int, message string) { respond(w, status, refusal{message}) }

// Postpone answers a shard so that it calls again.
func Postpone(w http.ResponseWriter, _ *http.Request, why string) {
	refuse(w, http.StatusServiceUnavailable, why)
}
