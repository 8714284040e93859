package target

import (
	"math/rand/v2"
	"time"
)

const (
	// MaxRetries is how often a TestError of the transport or of a judge is tried again.
	MaxRetries = 2
	// MaxRetryAfter is the longest wait that a server can ask for.
	MaxRetryAfter = 5 * time.Minute

	firstBackoff = 250 * time.Millisecond
	// Eight doubling waits last over a minute, the period of most providers' limits.
	maxThrottleRounds = 8
)

// Backoff is the wait after that many earlier ones.
func Backoff(earlier int) time.Duration {
	wait := firstBackoff << earlier
	return wait + rand.N(wait/4)
}

// Throttle counts the waits since a server last let a request through. It belongs to the
// server and not to a request, so that none is given up for losing the race against the others.
type Throttle struct {
	round     int
	roundEnds time.Time
}

// Answered ends the throttling.
func (t *Throttle) Answered() { *t = Throttle{} }

// Wait is the time until a throttled request is sent again, or false if it is given up.
func (t *Throttle) Wait(asked time.Duration, now time.Time) (time.Duration, bool) {
	if asked > MaxRetryAfter {
		return 0, false
	}
	if !now.Before(t.roundEnds) && t.round <= maxThrottleRounds {
		t.round++
		t.roundEnds = now.Add(max(asked, Backoff(t.round-1)))
	}
	return max(asked, t.roundEnds.Sub(now)), t.round <= maxThrottleRounds
}
