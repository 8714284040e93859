package engine

import (
	"math/rand/v2"
	"time"

	"github.com/evalatch/evalatch/internal/target"
)

const (
	maxTransportRetries = 2
	firstBackoff        = 250 * time.Millisecond
	// Eight doubling waits last over a minute, the period of most providers' limits.
	maxThrottleRounds = 8
	maxRetryAfter     = 5 * time.Minute
)

// retries decides whether and when a TestError is tried again.
type retries struct {
	// throttleRound counts the waits since the agent last let a request through. It belongs to the
	// run and not to a trial, so that no trial is given up for losing the race against the others.
	throttleRound int
	roundEnds     time.Time
}

func (r *retries) answered() { r.throttleRound, r.roundEnds = 0, time.Time{} }

// after returns the wait before the next attempt, or false if there is none.
func (r *retries) after(attempt *Attempt, l *ledger, now time.Time) (time.Duration, bool) {
	asked := time.Duration(attempt.RetryAfterMillis) * time.Millisecond
	earlierErrors := l.transportErrors[attempt.Index]
	switch {
	case asked > maxRetryAfter:
		return 0, false
	case attempt.Cause == target.Throttled:
		return r.throttled(asked, now)
	case !attempt.Cause.Transport() || earlierErrors >= maxTransportRetries:
		return 0, false
	case mayHaveCrashed(attempt):
		return crashGrace, true
	case attempt.Cause == target.NoConnection && l.errorBudgetSpent():
		// The run can no longer pass, and waiting on every trial would take hours to say that the agent is down.
		return 0, true
	default:
		return max(asked, backoff(earlierErrors)), true
	}
}

func (r *retries) throttled(asked time.Duration, now time.Time) (time.Duration, bool) {
	if !now.Before(r.roundEnds) && r.throttleRound <= maxThrottleRounds {
		r.throttleRound++
		r.roundEnds = now.Add(max(asked, backoff(r.throttleRound-1)))
	}
	return max(asked, r.roundEnds.Sub(now)), r.throttleRound <= maxThrottleRounds
}

func backoff(earlier int) time.Duration {
	wait := firstBackoff << earlier
	return wait + rand.N(wait/4)
}
