package otlp

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/evalatch/evalatch/internal/spans"
)

const (
	maxSpans      = 20_000
	maxTraceBytes = 32 << 20
	maxHeldBytes  = 256 << 20
	// expectationBytes is charged for a trace without spans, which bounds their number too.
	expectationBytes = 1 << 10
	// expiry frees what a killed shard leaves behind.
	expiry = time.Hour
)

var errFull = fmt.Errorf("the spans of all trials in flight take more than %d MiB; lower concurrency, or capture less content", maxHeldBytes>>20)

// Receiver keeps the spans of the traces that are expected. It is a Source, and the http.Handler that exporters call.
type Receiver struct {
	Source
	intake intake
	// production is nil outside the operator.
	production *productionDoor

	mu     sync.Mutex
	traces map[string]*expectation
	runs   map[string]*runState
	held   int
	swept  time.Time
	// strayAt and refusedAt help to explain why a trace stayed empty.
	strayAt, refusedAt time.Time
	refusal            string
}

type runState struct {
	// heard is whether a span has ever come for the run, and silent counts the waits that ran out before then.
	heard  bool
	silent int
	traces int
	used   time.Time
}

type expectation struct {
	run   *runState
	spans []spans.Span
	// index finds a span by its id.
	index map[string]int
	// judged holds the ids of the turns that were taken as whole, and of their spans.
	judged map[string]bool
	bytes  int
	// spoiled says why the trace can never be whole.
	spoiled error
	// forgotten marks one that is kept only to learn that a silent agent exports after all.
	forgotten            bool
	since, arrived, used time.Time
	// changed is closed and replaced at each change.
	changed chan struct{}
}

// NewReceiver returns a Receiver that expects nothing yet.
func NewReceiver() *Receiver {
	r := &Receiver{traces: map[string]*expectation{}, runs: map[string]*runState{}, intake: newIntake()}
	r.Source = r.For("")
	return r
}

// For returns the Source of one run among several. It sees only the traces that it expected.
func (r *Receiver) For(run string) Source { return view{r, run} }

type view struct {
	receiver *Receiver
	run      string
}

func (v view) Expect(_ context.Context, traceID string) error {
	if len(traceID) != 32 || strings.Trim(traceID, "0123456789abcdef") != "" {
		return errors.New("a trace id is 32 hex digits in lower case")
	}
	r, now := v.receiver, time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sweep(now)
	switch {
	case v.find(traceID) != nil:
		return nil
	case r.traces[traceID] != nil:
		return errors.New("the trace id has been used; each attempt needs a new one")
	case r.held+expectationBytes > maxHeldBytes:
		return errFull
	}
	run := r.runs[v.run]
	if run == nil {
		run = &runState{}
		r.runs[v.run] = run
	}
	run.traces++
	run.used = now
	r.held += expectationBytes
	r.traces[traceID] = &expectation{run: run, index: map[string]int{}, judged: map[string]bool{}, since: now, used: now, changed: make(chan struct{})}
	return nil
}

func (v view) Forget(traceID string) {
	r := v.receiver
	r.mu.Lock()
	defer r.mu.Unlock()
	switch trace := v.find(traceID); {
	case trace == nil:
	case !trace.run.heard && trace.run.traces <= maxForgotten:
		trace.forgotten = true
		trace.signal()
	default:
		r.remove(traceID, trace)
	}
}

// find returns the run's own trace, which counts as using it.
func (v view) find(traceID string) *expectation {
	trace := v.receiver.traces[traceID]
	if trace == nil || trace.forgotten || trace.run != v.receiver.runs[v.run] {
		return nil
	}
	trace.used = time.Now()
	return trace
}

func (r *Receiver) remove(traceID string, trace *expectation) {
	delete(r.traces, traceID)
	r.held -= expectationBytes + trace.bytes
	trace.run.traces--
	trace.signal()
}

func (r *Receiver) sweep(now time.Time) {
	if now.Sub(r.swept) < time.Minute {
		return
	}
	r.swept = now
	for id, trace := range r.traces {
		if now.Sub(trace.used) > expiry {
			r.remove(id, trace)
		}
	}
	for name, run := range r.runs {
		if run.traces == 0 && now.Sub(run.used) > expiry {
			delete(r.runs, name)
		}
	}
}

// add takes a batch as a whole, so that no waiter sees a parent without the children that came with it.
func (r *Receiver) add(batch []spans.Span) {
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sweep(now)
	for i := range batch {
		trace := r.traces[batch[i].TraceID]
		if trace == nil {
			r.strayAt = now
			continue
		}
		trace.run.heard = true
		if !trace.forgotten && trace.spoiled == nil {
			r.keep(trace, &batch[i], now)
		}
	}
}

func (r *Receiver) keep(trace *expectation, span *spans.Span, now time.Time) {
	i, known := trace.index[span.ID]
	if known && reflect.DeepEqual(&trace.spans[i], span) {
		return
	}
	switch size := span.Size(); {
	// A second route may change a span's attributes. Both copies are kept, for spans.Below to choose from.
	case known && (trace.spans[i].Name != span.Name || trace.spans[i].StartNanos != span.StartNanos):
		trace.spoiled = fmt.Errorf("two different spans have the id %.16s; give the agent's tracer a random id generator", span.ID)
	case !known && trace.judged[span.ParentID]:
		trace.spoiled = fmt.Errorf("span %.60q arrived after its turn had been judged; raise trajectory.settle", span.Name)
	case len(trace.spans) == maxSpans:
		trace.spoiled = fmt.Errorf("the trace has more than %d spans; turn off the instrumentation that is not about the agent", maxSpans)
	case trace.bytes+size > maxTraceBytes:
		trace.spoiled = fmt.Errorf("the trace's spans take more than %d MiB; capture less content", maxTraceBytes>>20)
	case r.held+size > maxHeldBytes:
		trace.spoiled = errFull
	default:
		trace.index[span.ID] = len(trace.spans)
		trace.spans = append(trace.spans, *span)
		trace.bytes += size
		r.held += size
	}
	trace.arrived, trace.used = now, now
	trace.signal()
}

func (e *expectation) signal() {
	close(e.changed)
	e.changed = make(chan struct{})
}
