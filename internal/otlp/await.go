package otlp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evalatch/evalatch/internal/spans"
)

const (
	// patience is how many waits may run out before a run that has never had a span stops waiting.
	patience = 3
	// maxForgotten bounds the traces that such a run goes on listening for.
	maxForgotten = 4096
)

func (v view) Await(ctx context.Context, request Request) ([]spans.Span, error) {
	wait := cmp.Or(request.Wait, DefaultWait)
	replied := time.Now().Add(-request.Elapsed)
	deadline := replied.Add(wait)
	for {
		now := time.Now()
		trace, hopeless, found := v.snapshot(request.TraceID)
		if !found {
			return nil, ErrLost
		}
		turn, missing := spans.Below(trace.spans, request.Parent, request.OtherTurns...)
		wake := deadline
		switch {
		case trace.spoiled != nil:
			return turn, trace.spoiled
		case hopeless || (len(trace.spans) == 0 && !now.Before(deadline)):
			return nil, v.receiver.silence(&trace, hopeless, wait)
		case missing != nil && !now.Before(deadline):
			return turn, fmt.Errorf("the trace is not whole %s after the reply: %w; end each span, also on an error, or raise trajectory.wait", wait, missing)
		case missing == nil && trace.arrived.After(deadline):
			return turn, fmt.Errorf("spans were still arriving %s after the reply; raise trajectory.wait", wait)
		case missing == nil:
			// A lull before the reply proves nothing: the agent was still at work.
			wake = latest(replied, trace.arrived).Add(cmp.Or(request.Settle, settleFor(turn, request.Parent)))
			if !now.Before(wake) && v.receiver.seal(&trace, request.Parent, turn) {
				return turn, nil
			}
		}
		select {
		case <-trace.changed:
		case <-time.After(time.Until(wake)):
		case <-ctx.Done():
			return turn, ctx.Err()
		}
	}
}

// snapshot copies a trace, so that it is judged outside the lock.
func (v view) snapshot(traceID string) (trace expectation, hopeless, found bool) {
	v.receiver.mu.Lock()
	defer v.receiver.mu.Unlock()
	live := v.find(traceID)
	if live == nil {
		return expectation{}, false, false
	}
	trace = *live
	trace.spans = slices.Clone(live.spans)
	return trace, !live.run.heard && live.run.silent >= patience, true
}

// seal notes that a turn is judged, unless its trace has changed since the snapshot.
func (r *Receiver) seal(trace *expectation, parent string, turn []spans.Span) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case <-trace.changed:
		return false
	default:
	}
	trace.judged[parent] = true
	for i := range turn {
		trace.judged[turn[i].ID] = true
	}
	return true
}

// silence counts a trace that stayed empty, and gives the likeliest reason.
func (r *Receiver) silence(trace *expectation, hopeless bool, wait time.Duration) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	trace.run.silent++
	what, since := fmt.Sprintf("no span arrived within %s of the reply", wait), trace.since
	if hopeless {
		what, since = "no span has arrived for any trial of this run", since.Add(-wait)
	}
	switch {
	case !r.refusedAt.Before(since):
		return errors.New(what + ", and an export was refused: " + r.refusal)
	case !r.strayAt.Before(since):
		return errors.New(what + ", though spans of other traces did; the agent must continue the trace in the request's traceparent header")
	default:
		return errors.New(what + "; point the agent's OTLP exporter at evalatch, and have it continue the trace in the request's traceparent header")
	}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// settleFor is short only for a turn with a single top span that stands for the request or for the agent's whole work.
func settleFor(turn []spans.Span, parent string) time.Duration {
	var tops []*spans.Span
	for i := range turn {
		if turn[i].ParentID == parent {
			tops = append(tops, &turn[i])
		}
	}
	if len(tops) == 1 && tops[0].Encloses() {
		return DefaultSettle
	}
	return OpenSettle
}
