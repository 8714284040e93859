package mock

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
)

const maxBody = 1 << 20

func (s *Server) serveList(w http.ResponseWriter, r *http.Request) {
	tools, refusal := s.list(r, keysOf(r))
	if refusal.failure != "" {
		refusal.write(w)
		return
	}
	var listing struct {
		Tools []v1alpha1.ToolSchema `json:"tools"`
	}
	for _, tool := range tools {
		listing.Tools = append(listing.Tools, tool.describe())
	}
	body, err := json.Marshal(listing, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		failed(http.StatusInternalServerError, err.Error()).write(w)
		return
	}
	answer{status: http.StatusOK, result: body}.write(w)
}

func (s *Server) serveCall(w http.ResponseWriter, r *http.Request) {
	args, ok := s.readBody(w, r)
	if !ok {
		return
	}
	trial, answer := s.tie(keysOf(r))
	if trial != nil {
		answer = trial.call(r.Context(), r.PathValue("name"), args)
	}
	answer.write(w)
}

// readBody answers the request itself if it cannot be read.
func (s *Server) readBody(w http.ResponseWriter, r *http.Request) ([]byte, bool) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err == nil {
		return body, true
	}
	status, reason := http.StatusBadRequest, errors.New("a request to the mock tools broke off, so its call is not on record")
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		status, reason = http.StatusRequestEntityTooLarge, fmt.Errorf("a request to the mock tools was over the limit of %d MiB, so its call is not on record", maxBody>>20)
	}
	s.lose(keysOf(r), reason)
	failed(status, reason.Error()).write(w)
	return nil, false
}

func (a answer) write(w http.ResponseWriter) {
	body := a.result
	if a.failure != "" {
		body = jsonvalue.Append(nil, map[string]any{"error": a.failure})
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(a.status)
	_, _ = w.Write(body) // nobody is left to tell
}

// mayBeRebound is true of a request that a web page could make by pointing its own name at a loopback address.
// Unlike the MCP SDK's guard it lets an IP address through, as when a proxy in the pod forwards to loopback.
func mayBeRebound(r *http.Request) bool {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	host := (&url.URL{Host: r.Host}).Hostname()
	return local != nil && local.IP.IsLoopback() && host != "localhost" && net.ParseIP(host) == nil
}
