package cluster

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// Turns lets a few do costly work at once. One that takes too long goes on outside that number, so it holds nobody up for ever.
type Turns struct {
	free     *semaphore.Weighted
	patience time.Duration
}

// NewTurns takes how many may work at once, and how long each is waited for.
func NewTurns(count int64, patience time.Duration) Turns {
	return Turns{semaphore.NewWeighted(count), patience}
}

// Take waits for a turn, which end gives back.
func (t Turns) Take(ctx context.Context) (end func(), err error) {
	if err := t.free.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	release := sync.OnceFunc(func() { t.free.Release(1) })
	overdue := time.AfterFunc(t.patience, release)
	return func() {
		overdue.Stop()
		release()
	}, nil
}
