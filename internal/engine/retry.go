package engine

import (
	"time"

	"github.com/evalatch/evalatch/internal/target"
)

// retries decides whether and when a TestError is tried again.
type retries struct{ target.Throttle }

// after returns the wait before the next attempt, or false if there is none.
func (r *retries) after(attempt *Attempt, l *ledger, now time.Time) (time.Duration, bool) {
	asked := time.Duration(attempt.RetryAfterMillis) * time.Millisecond
	earlierErrors := l.transportErrors[attempt.Index]
	switch {
	case attempt.Cause == target.Throttled:
		return r.Wait(asked, now)
	case asked > target.MaxRetryAfter || !attempt.Cause.Transport() || earlierErrors >= target.MaxRetries:
		return 0, false
	case mayHaveCrashed(attempt):
		return crashGrace, true
	case attempt.Cause == target.NoConnection && l.errorBudgetSpent():
		// The run can no longer pass, and waiting on every trial would take hours to say that the agent is down.
		return 0, true
	default:
		return max(asked, target.Backoff(earlierErrors)), true
	}
}
