// Package intake turns the spans of production into stored traces. Spans wait in memory until their trace is
// whole, since nothing may be written before it is redacted, and nothing can be redacted before it is graded.
package intake

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/otlp"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/spans"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
)

// Fate is what became of a trace.
type Fate string

// The fates.
const (
	Stored Fate = "stored"
	// Ignored is for a trace with no agent in it, one of a trial, and one that is stored already.
	Ignored Fate = "ignored"
	// Late is for spans that came after their trace had been stored.
	Late Fate = "late"
	Lost Fate = "lost"
)

// Fates lists them.
var Fates = []Fate{Stored, Ignored, Late, Lost}

// Observer counts. It must be safe for concurrent use.
type Observer interface {
	Met(namespace string, fate Fate, traces int)
	// Throttled counts a batch that its sender must send again.
	Throttled(namespace string)
	// Watched is told of each new trace of a gate's agent.
	Watched(namespace, gate string, t *production.Trace)
	// Evaluated is told of an outcome that came after its trace was stored.
	Evaluated(namespace, gate, evaluator string, outcome trace.Outcome)
}

// Intake is safe for concurrent use.
type Intake struct {
	Store *store.Store
	// Pipeline gives that of the namespace's gates as they stand, with further rules if more is not nil.
	Pipeline  func(ctx context.Context, namespace string, more *v1alpha1.Redaction) (*production.Pipeline, error)
	Retention store.TraceRetention
	Observer  Observer
	Log       *slog.Logger

	waiting waitingRoom
	// unstored are tried again after retryAt. Only Start touches the two.
	unstored map[string][]*pending
	retryAt  time.Time
	// working keeps all namespaces together to one core, and the other cores free for runs.
	working sync.Mutex
}

// Admit refuses a batch before it is read. The sender keeps it and tries again.
func (in *Intake) Admit(ctx context.Context, namespace string) error {
	if _, err := in.Pipeline(ctx, namespace, nil); err != nil {
		in.Observer.Throttled(namespace)
		return err
	}
	return in.throttled(namespace, in.waiting.admit(namespace, time.Now()))
}

// Take keeps all of a batch or none. size is that of its encoding.
func (in *Intake) Take(namespace string, batch []spans.Span, size int) error {
	return in.throttled(namespace, in.waiting.add(namespace, batch, size, time.Now()))
}

func (in *Intake) throttled(namespace string, room bool) error {
	if room {
		return nil
	}
	in.Observer.Throttled(namespace)
	return otlp.ErrThrottled
}

// Import implements server.Importer.
func (in *Intake) Import(ctx context.Context, namespace string, traces []*production.Trace, more *v1alpha1.Redaction) (added []production.Summary, err error) {
	pipeline, err := in.Pipeline(ctx, namespace, more)
	if err != nil {
		return nil, err
	}
	in.working.Lock()
	defer in.working.Unlock()
	for _, t := range traces {
		// What the store works out by itself is not the user's to say.
		t.Origin, t.Cluster, t.Evaluations = production.FromImport, "", nil
		pipeline.Prepare(t)
	}
	fresh, err := in.write(ctx, namespace, traces)
	for _, t := range fresh {
		added = append(added, t.Summary)
	}
	return added, err
}

// write makes room first, so that a full store takes nothing more.
func (in *Intake) write(ctx context.Context, namespace string, traces []*production.Trace) ([]*production.Trace, error) {
	if err := in.Store.TrimTraces(ctx, store.TraceRetention{Bytes: in.Retention.Bytes}, time.Now()); err != nil {
		return nil, err
	}
	return in.Store.AddTraces(ctx, namespace, traces)
}

// expire counts nothing for an evaluator that is gone, whose series has ended.
func (in *Intake) expire(ctx context.Context, now time.Time) error {
	return in.Store.ExpireQuestions(ctx, now, func(namespace, gate, evaluator string, outcome trace.Outcome) {
		if pipeline, err := in.Pipeline(ctx, namespace, nil); err == nil && pipeline.Declares(gate, evaluator) {
			in.Observer.Evaluated(namespace, gate, evaluator, outcome)
		}
	})
}

// Start stores traces as they become whole. When ctx ends, it stores those that wait as they are.
func (in *Intake) Start(ctx context.Context) error {
	const tick, trimEvery, lastChance = 200 * time.Millisecond, 10 * time.Minute, 20 * time.Second
	flush, trim := time.NewTicker(tick), time.NewTicker(trimEvery)
	defer flush.Stop()
	defer trim.Stop()
	var expiring sync.WaitGroup
	defer expiring.Wait()
	// It may rewrite many traces, which those that wait should not wait for.
	expiring.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := in.expire(ctx, time.Now()); err != nil && ctx.Err() == nil {
				in.Log.Error("evaluations that no judge answered were not ended", "cause", err)
			}
		}, trimEvery)
	})
	for {
		select {
		case now := <-flush.C:
			in.flush(context.WithoutCancel(ctx), in.waiting.due(now), now)
		case now := <-trim.C:
			if err := in.Store.TrimTraces(ctx, in.Retention, now); err != nil && !errors.Is(err, ctx.Err()) {
				in.Log.Error("production traces were not trimmed", "cause", err)
			}
		case <-ctx.Done():
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastChance)
			defer cancel()
			in.flush(ctx, in.waiting.close(), time.Now().Add(oldest)) // there is no further try
			return nil
		}
	}
}
