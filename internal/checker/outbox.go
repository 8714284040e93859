package checker

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/evalatch/evalatch/internal/label"
)

const (
	maxOutboxBytes = 32 << 20
	maxBatchBytes  = 512 << 10
	// gatherFor lets a batch fill, so that the store commits a few times a second whatever the traffic.
	gatherFor             = 200 * time.Millisecond
	deliveryTimeout       = 15 * time.Second
	longestRedeliveryWait = 10 * time.Second
	lastDeliveryTimeout   = 15 * time.Second
)

// Store keeps scores. A repeated ID must be harmless.
type Store interface {
	AddScores(ctx context.Context, scores []label.OutsideScore) error
}

// outbox stands between the callers and the store, so that no request waits on it or fails with it.
type outbox struct {
	store   Store
	metrics *metrics
	log     *slog.Logger

	mu sync.Mutex
	// waiting includes the batch that is on its way.
	waiting []record
	bytes   int
}

// add drops the record if the outbox is full.
func (o *outbox) add(r record) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.bytes+r.bytes > maxOutboxBytes {
		o.metrics.dropped.Inc()
		return
	}
	o.waiting, o.bytes = append(o.waiting, r), o.bytes+r.bytes
	o.metrics.pending.Inc()
}

// deliver runs until closed is, and then for as long as it takes to empty the outbox, within a limit. It returns how many verdicts are left.
func (o *outbox) deliver(closed <-chan struct{}) (left int) {
	ctx, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	for wait, closing := gatherFor, false; ; {
		select {
		case <-time.After(wait):
		case <-closed:
			closed, closing, wait = nil, true, gatherFor
			defer time.AfterFunc(lastDeliveryTimeout, giveUp).Stop()
		case <-ctx.Done():
			o.mu.Lock()
			defer o.mu.Unlock()
			return len(o.waiting)
		}
		if err := o.flush(ctx); err != nil {
			wait = min(2*wait, longestRedeliveryWait)
			o.log.Warn("scores were not stored yet", "cause", err, "retryIn", wait)
		} else if wait = gatherFor; closing {
			return 0
		}
	}
}

// flush delivers batches until one of them was not full.
func (o *outbox) flush(ctx context.Context) error {
	for more := true; more; {
		var batch []label.OutsideScore
		var bytes int
		if batch, bytes, more = o.nextBatch(); len(batch) == 0 {
			return nil
		}
		attempt, cancel := context.WithTimeout(ctx, deliveryTimeout)
		err := o.store.AddScores(attempt, batch)
		cancel()
		if _, refused := errors.AsType[label.Refusals](err); refused { // it would be refused again, and hold up the rest
			o.log.Error("the store refused scores", "verdicts", len(batch), "cause", err)
			o.metrics.dropped.Add(float64(len(batch)))
		} else if err != nil {
			return err
		} else {
			o.metrics.stored.Add(float64(len(batch)))
		}
		o.remove(len(batch), bytes)
	}
	return nil
}

func (o *outbox) nextBatch() (batch []label.OutsideScore, bytes int, more bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, r := range o.waiting {
		if bytes+r.bytes > maxBatchBytes {
			return batch, bytes, true
		}
		batch, bytes = append(batch, r.OutsideScore), bytes+r.bytes
	}
	return batch, bytes, false
}

func (o *outbox) remove(count, bytes int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.waiting, o.bytes = slices.Delete(o.waiting, 0, count), o.bytes-bytes
	o.metrics.pending.Sub(float64(count))
}
