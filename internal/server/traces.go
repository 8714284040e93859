package server

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/internal/otlp"
	"github.com/evalatch/evalatch/internal/spans"
)

const (
	// longestPoll leaves half of callTimeout for the spans to cross, and ends before a stopping server gives up on its calls.
	longestPoll          = callTimeout / 2
	maxTraceRequestBytes = 64 << 10
)

func tracesPath(runUID, verb string) string { return "/shard/v1/runs/" + runUID + "/traces/" + verb }

// traceRequest is an otlp.Request on the wire. Expecting and forgetting use only TraceID.
type traceRequest struct {
	TraceID      string   `json:"traceId"`
	Parent       string   `json:"parent,omitempty"`
	OtherTurns   []string `json:"otherTurns,omitempty"`
	WaitNanos    int64    `json:"waitNanos,omitzero"`
	SettleNanos  int64    `json:"settleNanos,omitzero"`
	ElapsedNanos int64    `json:"elapsedNanos,omitzero"`
}

type traceState string

const (
	traceDone    traceState = "done"
	traceWaiting traceState = "waiting"
	traceLost    traceState = "lost"
	traceFailed  traceState = "failed"
)

type traceReply struct {
	State   traceState   `json:"state"`
	Problem string       `json:"problem,omitempty"`
	Spans   []spans.Span `json:"spans,omitempty"`
}

// WithTraces adds the routes through which shards use the operator's receiver. Each run sees only the traces that it expected, and only while it runs.
func WithTraces(next http.Handler, auth Authenticator, runs Runs, receiver *otlp.Receiver, log *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", next)
	for verb, serve := range map[string]func(context.Context, otlp.Source, *traceRequest) ([]spans.Span, error){
		"expect": expectTrace, "await": awaitTrace, "forget": forgetTrace,
	} {
		mux.HandleFunc("POST "+tracesPath("{uid}", verb), func(w http.ResponseWriter, r *http.Request) {
			shard, ok := door{auth, log}.admit(w, r)
			if !ok {
				return
			}
			// What a shard has in flight at the end is still forgotten, which frees its memory.
			if running, err := runs.Syncer(r.Context(), shard.RunUID); err != nil {
				refuse(w, http.StatusServiceUnavailable, err.Error())
				return
			} else if running == nil && verb != "forget" {
				refuse(w, http.StatusForbidden, "the run has ended")
				return
			}
			body, err := io.ReadAll(io.LimitReader(r.Body, maxTraceRequestBytes))
			var request traceRequest
			switch {
			case err != nil:
				refuse(w, http.StatusRequestTimeout, "the body did not arrive whole")
			case json.Unmarshal(body, &request) != nil:
				refuse(w, http.StatusBadRequest, "the body is not a request about a trace")
			default:
				respond(w, http.StatusOK, replyOf(serve(r.Context(), receiver.For(shard.RunUID), &request)))
			}
		})
	}
	return mux
}

func expectTrace(ctx context.Context, source otlp.Source, request *traceRequest) ([]spans.Span, error) {
	return nil, source.Expect(ctx, request.TraceID)
}

func forgetTrace(_ context.Context, source otlp.Source, request *traceRequest) ([]spans.Span, error) {
	source.Forget(request.TraceID)
	return nil, nil
}

func awaitTrace(ctx context.Context, source otlp.Source, request *traceRequest) ([]spans.Span, error) {
	ctx, cancel := context.WithTimeout(ctx, longestPoll)
	defer cancel()
	return source.Await(ctx, otlp.Request{
		TraceID: request.TraceID, Parent: request.Parent, OtherTurns: request.OtherTurns,
		Wait: time.Duration(request.WaitNanos), Settle: time.Duration(request.SettleNanos), Elapsed: time.Duration(request.ElapsedNanos),
	})
}

func replyOf(found []spans.Span, err error) traceReply {
	switch {
	case err == nil:
		return traceReply{State: traceDone, Spans: found}
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled):
		return traceReply{State: traceWaiting}
	case errors.Is(err, otlp.ErrLost):
		return traceReply{State: traceLost}
	default:
		return traceReply{State: traceFailed, Problem: strings.ToValidUTF8(err.Error(), "?"), Spans: found}
	}
}
