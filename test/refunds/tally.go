package refunds

import "time"

// Tally is what the agent in a pod has seen since it started.
type Tally struct {
	Calls        int
	FirstFailure time.Time
}
