package checker

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

const (
	// A judge is shown no more than this, either.
	maxBodyBytes = 1 << 20
	// Parsed, a body can take many times its size.
	maxBytesInProgress = 4 << 20
	// A slow caller holds one of the slots.
	transferTimeout = 10 * time.Second
)

func (s *Service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /check", s.serveCheck)
	mux.Handle("GET /metrics", s.Metrics())
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if now := s.trust.Load(); now.owed > 0 {
			http.Error(w, now.doubt, http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		s.refuse(w, http.StatusNotFound, refusedInvalid, "POST the fan-out to /check")
	})
	return mux
}

// serveCheck answers 200 only for a usable fan-out, so that the status alone misleads nobody.
func (s *Service) serveCheck(w http.ResponseWriter, r *http.Request) {
	if !s.slots.TryAcquire(1) {
		s.refuseOverload(w, fmt.Sprintf("%d fan-outs are being checked; try again, or raise concurrency", s.checker.concurrency))
		return
	}
	defer s.slots.Release(1)
	// The server's own deadlines stand if these cannot be set.
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(transferTimeout))
	_ = connection.SetWriteDeadline(time.Now().Add(s.checker.timeout + 2*transferTimeout))

	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		s.refuse(w, http.StatusRequestEntityTooLarge, refusedTooLarge, fmt.Sprintf("the body is over the limit of %d MiB; check the fan-out in parts", maxBodyBytes>>20))
		return
	} else if err != nil {
		s.refuse(w, http.StatusBadRequest, refusedInvalid, "the body did not arrive whole: "+err.Error())
		return
	}
	if !s.bytes.TryAcquire(int64(len(body))) {
		s.refuseOverload(w, fmt.Sprintf("%d MiB of fan-outs are being checked; try again, or add a replica", maxBytesInProgress>>20))
		return
	}
	defer s.bytes.Release(int64(len(body)))
	f, err := s.checker.readRequest(body)
	if err != nil {
		s.refuse(w, http.StatusBadRequest, refusedInvalid, err.Error())
		return
	}
	switch verdict := s.decide(r.Context(), f, traceID(r.Header.Get("Traceparent"))); {
	case verdict.Usable:
		answer(w, http.StatusOK, verdict)
	case verdict.Outcome == trace.Fail:
		answer(w, http.StatusUnprocessableEntity, verdict)
	default:
		answer(w, http.StatusServiceUnavailable, verdict)
	}
}

func (s *Service) refuseOverload(w http.ResponseWriter, message string) {
	w.Header().Set("Retry-After", "1")
	s.refuse(w, http.StatusTooManyRequests, refusedOverload, message)
}

func (s *Service) refuse(w http.ResponseWriter, status int, reason, message string) {
	s.metrics.refusals.WithLabelValues(reason).Inc()
	answer(w, status, &Verdict{Outcome: trace.TestError, Message: v1alpha1.Truncate(message, maxReasonBytes), NotChecked: s.checker.notChecked(nil)})
}

func answer(w http.ResponseWriter, status int, verdict *Verdict) {
	body, err := json.Marshal(verdict, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		status, body = http.StatusInternalServerError, []byte(`{"usable":false,"outcome":"TestError","message":"the verdict cannot be encoded"}`)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // a caller that has gone has not been told that anything is usable
}

var traceparent = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}`)
})

// traceID is empty for a header that names no trace.
func traceID(header string) string {
	match := traceparent().FindStringSubmatch(strings.ToLower(header))
	if match == nil || strings.Trim(match[1], "0") == "" {
		return ""
	}
	return match[1]
}
