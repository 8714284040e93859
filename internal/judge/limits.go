package judge

import (
	"cmp"
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/target"
)

const defaultConcurrency = 8

// Concurrency is the most requests in flight, over all that share the judge.
func Concurrency(spec *v1alpha1.Judge) int32 { return cmp.Or(spec.Concurrency, defaultConcurrency) }

// limits are one process's share of the concurrency and the rate limit.
type limits struct {
	slots *semaphore.Weighted
	pace  *rate.Limiter

	mu       sync.Mutex
	throttle target.Throttle
}

func newLimits(spec *v1alpha1.Judge, shares int32) *limits {
	l := &limits{slots: semaphore.NewWeighted(int64(max(Concurrency(spec)/shares, 1))), pace: rate.NewLimiter(rate.Inf, 1)}
	if limit := spec.RateLimit; limit != nil {
		l.pace = rate.NewLimiter(rate.Limit(float64(limit.Requests)/float64(shares)/limit.Per.Value().Seconds()), 1)
	}
	return l
}

// send waits throttling out. A request keeps its slot meanwhile, which is what slows the others down.
func (l *limits) send(ctx context.Context, request func() (target.Answer, *target.Fault)) (target.Answer, *target.Fault) {
	ended := &target.Fault{Cause: target.NoConnection, Message: "the time was up before the judge was asked"}
	if l.slots.Acquire(ctx, 1) != nil {
		return target.Answer{}, ended
	}
	defer l.slots.Release(1)
	for l.awaitTurn(ctx) {
		answer, failed := request()
		wait, again := l.after(failed)
		if !again {
			return answer, failed
		}
		sleep(ctx, wait)
	}
	return target.Answer{}, ended
}

// awaitTurn is not the limiter's Wait, which gives up ahead of a deadline and would turn the trials left into TestErrors.
func (l *limits) awaitTurn(ctx context.Context) bool {
	turn := l.pace.Reserve()
	if !sleep(ctx, turn.Delay()) {
		turn.Cancel()
		return false
	}
	return true
}

func (l *limits) after(failed *target.Fault) (wait time.Duration, again bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if failed == nil {
		l.throttle.Answered()
	} else if failed.Cause == target.Throttled {
		if wait, again = l.throttle.Wait(failed.RetryAfter, time.Now()); !again {
			failed.Message = "throttled for longer than can be waited out: " + failed.Message
		}
	}
	return wait, again
}

// sleep is false if ctx has ended.
func sleep(ctx context.Context, wait time.Duration) bool {
	if wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
