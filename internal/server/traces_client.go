package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/internal/otlp"
	"github.com/evalatch/evalatch/internal/spans"
)

var _ otlp.Source = (*Client)(nil)

// Expect implements otlp.Source.
func (c *Client) Expect(ctx context.Context, traceID string) error {
	reply, err := persist(ctx, c, func() (*traceReply, error) { return c.trace(ctx, "expect", &traceRequest{TraceID: traceID}) })
	if err != nil {
		return err
	}
	return reply.err()
}

// Await implements otlp.Source. An operator that has restarted since Expect knows no such trace, which gives otlp.ErrLost.
func (c *Client) Await(ctx context.Context, request otlp.Request) ([]spans.Span, error) {
	replied := time.Now().Add(-request.Elapsed)
	for {
		reply, err := persist(ctx, c, func() (*traceReply, error) {
			return c.trace(ctx, "await", &traceRequest{
				TraceID: request.TraceID, Parent: request.Parent, OtherTurns: request.OtherTurns,
				WaitNanos: int64(request.Wait), SettleNanos: int64(request.Settle), ElapsedNanos: int64(time.Since(replied)),
			})
		})
		if err != nil {
			return nil, err
		}
		if reply.State != traceWaiting {
			return reply.Spans, reply.err()
		}
	}
}

// Forget implements otlp.Source. It tries once, since the operator lets a trace expire anyway.
func (c *Client) Forget(traceID string) {
	ctx, cancel := context.WithTimeout(context.Background(), longestWait)
	defer cancel()
	_, _ = c.trace(ctx, "forget", &traceRequest{TraceID: traceID})
}

func (c *Client) trace(ctx context.Context, verb string, request *traceRequest) (*traceReply, error) {
	return call(ctx, c, tracesPath(c.config.RunUID, verb), request, readTraceReply)
}

func readTraceReply(body io.Reader) (*traceReply, error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	// A reply that came whole would be the same the next time.
	var reply traceReply
	if err := json.Unmarshal(data, &reply); err != nil {
		return nil, refusedError{fmt.Errorf("the operator's spans cannot be read: %w", err)}
	}
	if !slices.Contains([]traceState{traceDone, traceWaiting, traceLost, traceFailed}, reply.State) {
		return nil, refusedError{errors.New("the operator's reply is not about a trace")}
	}
	return &reply, nil
}

func (r *traceReply) err() error {
	switch r.State {
	case traceDone:
		return nil
	case traceLost:
		return otlp.ErrLost
	default:
		return errors.New(r.Problem)
	}
}
