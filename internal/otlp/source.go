// Package otlp receives OpenTelemetry spans and hands each trial its own.
package otlp

import (
	"context"
	"errors"
	"time"

	"github.com/evalatch/evalatch/internal/spans"
)

const (
	// DefaultWait is how long after a reply its spans may take to arrive.
	DefaultWait = 30 * time.Second
	// DefaultSettle is enough when one span encloses the turn: a process exports spans as they end, so that one comes last.
	DefaultSettle = time.Second
	// OpenSettle takes its place when no span encloses the turn, so that nothing shows whether more are queued.
	// It outlasts the five seconds for which SDKs hold a batch.
	OpenSettle = 6 * time.Second
)

// ErrLost means that the receiver no longer expects a trace. Another attempt may work.
var ErrLost = errors.New("the trial's spans were lost, because the operator restarted or the trial was idle for an hour")

// Source is where a trial gets its spans.
type Source interface {
	// Expect must return before the request is sent. Spans of traces that nobody expects are dropped.
	Expect(ctx context.Context, traceID string) error
	// Await returns the spans below one turn's span id once they look whole and none has come for Settle.
	// An error says what is missing after Wait, and how to fix it. With the error it returns the spans that it has.
	Await(ctx context.Context, request Request) ([]spans.Span, error)
	// Forget frees the trace's spans.
	Forget(traceID string)
}

// Request asks for the spans of a turn that has just been answered.
type Request struct {
	// TraceID and Parent are those of the turn's traceparent, in lower-case hex.
	TraceID, Parent string
	// OtherTurns are the parents of the trial's other turns.
	OtherTurns []string
	// Wait and Settle take their defaults when they are 0.
	Wait, Settle time.Duration
	// Elapsed is how long earlier calls have waited for this turn, so that a long wait can be made of short polls.
	Elapsed time.Duration
}
