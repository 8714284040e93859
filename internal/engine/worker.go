package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/evalatch/evalatch/internal/trace"
)

const (
	// leaveTimeout is how long a worker that was told to end tries to deliver what it has.
	leaveTimeout = 10 * time.Second
	// maxDeliveryBytes bounds the traces, scores and messages in one request, but for the last that is added.
	maxDeliveryBytes = 8 << 20
)

// Work makes attempts for a coordinator until it says stop. If ctx ends first, Work cuts off the
// attempts in flight, delivers the finished ones and returns ctx's error. The name must be new to the run.
func Work(ctx context.Context, name string, coordinator Syncer, runner *Runner) error {
	attemptCtx, cutOff := context.WithCancel(ctx)
	w := &worker{name: name, runner: runner, running: map[*task]struct{}{}, wake: make(chan struct{}, 1)}
	defer w.attempts.Wait()
	defer cutOff()

	for {
		request := w.report()
		reply, err := coordinator.Sync(ctx, request)
		switch {
		case err != nil && ctx.Err() != nil:
			return errors.Join(ctx.Err(), w.leave(ctx, coordinator, request))
		case err != nil:
			return err
		case reply.Stop:
			return nil
		}
		if err := runner.host.OfferAll(reply.Mocks); err != nil {
			return fmt.Errorf("this shard cannot serve the mock tools: %w", err)
		}
		w.accept(attemptCtx, reply)

		select {
		case <-w.wake:
		case <-time.After(time.Duration(reply.WaitMillis) * time.Millisecond):
		case <-ctx.Done():
			return errors.Join(ctx.Err(), w.leave(ctx, coordinator, nil))
		}
	}
}

type worker struct {
	name     string
	runner   *Runner
	attempts sync.WaitGroup
	wake     chan struct{}

	mu       sync.Mutex
	sequence int64
	orders   *SyncReply
	queued   []*task
	// lowWater is the length of the queue at which it is time to ask for more.
	lowWater int
	// running also keeps the tasks that were cut off.
	running  map[*task]struct{}
	finished []Attempt
}

func (w *worker) report() *SyncRequest {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case <-w.wake: // whatever it announced is in this report
	default:
	}

	count := 0
	for size := 0; count < len(w.finished) && size < maxDeliveryBytes; count++ {
		size += len(w.finished[count].Trace) + len(w.finished[count].Scores) + len(w.finished[count].Message)
	}
	w.sequence++
	request := &SyncRequest{Worker: w.name, Sequence: w.sequence, Attempts: w.finished[:count:count], Slots: int32(len(w.running))}
	if w.finished = slices.Clone(w.finished[count:]); len(w.finished) > 0 {
		w.signal()
	}
	if w.orders != nil {
		request.Slots = max(request.Slots, w.orders.Slots)
	}
	for _, t := range slices.AppendSeq(slices.Clone(w.queued), maps.Keys(w.running)) {
		request.Holding = append(request.Holding, t.Index)
	}
	for i := range w.finished {
		request.Holding = append(request.Holding, w.finished[i].Index)
	}
	return request
}

func (w *worker) accept(ctx context.Context, reply *SyncReply) {
	tasks := w.runner.tasks(reply, time.Now())
	w.mu.Lock()
	defer w.mu.Unlock()
	w.orders, w.queued = reply, append(w.queued, tasks...)
	if reply.Slots == 0 || len(reply.Endpoints) == 0 {
		w.queued = nil // the next report gives them back
	}
	for t := w.next(); t != nil; t = w.next() {
		w.attempts.Go(func() { w.drain(ctx, t, reply) })
	}
	w.lowWater = len(w.queued) / 2
}

// next moves a task into a free slot. The caller holds the lock.
func (w *worker) next() *task {
	if len(w.queued) == 0 || len(w.running) >= int(w.orders.Slots) {
		return nil
	}
	t := w.queued[0]
	w.queued[0], w.queued = nil, w.queued[1:]
	w.running[t] = struct{}{}
	return t
}

// drain keeps one slot busy for as long as there is work for it.
func (w *worker) drain(ctx context.Context, t *task, orders *SyncReply) {
	for t != nil {
		attempt, made := w.runner.attempt(ctx, t, orders)
		if !made {
			return
		}
		w.mu.Lock()
		delete(w.running, t)
		w.finished = append(w.finished, attempt)
		if attempt.Outcome != trace.Pass || len(w.queued) <= w.lowWater {
			w.signal()
		}
		t, orders = w.next(), w.orders
		w.mu.Unlock()
	}
}

func (w *worker) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// leave delivers the request that went unanswered, if any, and everything that has finished since.
func (w *worker) leave(ctx context.Context, coordinator Syncer, request *SyncRequest) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	w.attempts.Wait()
	w.queued = nil
	for ; ; request = nil {
		if request == nil {
			request = w.report()
			request.Leaving = len(w.finished) == 0
		}
		if reply, err := coordinator.Sync(ctx, request); err != nil || reply.Stop {
			return err
		}
	}
}
