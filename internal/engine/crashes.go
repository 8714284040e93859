package engine

import (
	"slices"
	"time"

	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

// crashGrace is how long the kubelet gets to report that a dropped connection was a crash.
const crashGrace = 5 * time.Second

// drop is an attempt whose connection to a pod broke. The verdict waits for it.
type drop struct {
	record Record
	until  time.Time
}

func mayHaveCrashed(attempt *Attempt) bool {
	return attempt.Cause == target.Dropped && attempt.Pod != ""
}

// convictCrashes fails the trials whose connection broke because the agent's container ended, and clears those that it can.
func (s *runState) convictCrashes(endpoints []Endpoint, now time.Time, change *Change) {
	s.drops = slices.DeleteFunc(s.drops, func(dropped drop) bool {
		record := dropped.record
		endpoint, present := endpointOf(endpoints, record.Pod)
		if endpoint.Crashes <= record.Crashes {
			ailing := endpoint.Killed || (present && !endpoint.Ready && s.ledger.isOpen(record.Index))
			return !ailing && !now.Before(dropped.until)
		}
		record.Outcome, record.Cause, record.Final = trace.Fail, target.Crashed, false
		record.Message = "the agent's container ended while it had the request"
		s.record(record, change)
		return true
	})
}

// resumeDrops gives a new term to the replayed drops whose trial has not been handed out again.
func (s *runState) resumeDrops(now time.Time) {
	s.drops = slices.DeleteFunc(s.drops, func(dropped drop) bool {
		return s.queue.inherited[dropped.record.Index] || !s.ledger.isOpen(dropped.record.Index)
	})
	for i := range s.drops {
		dropped := &s.drops[i]
		dropped.until = now.Add(crashGrace)
		if index := dropped.record.Index; !s.queue.inherited[index] {
			s.queue.inherited[index] = true
			s.queue.putBack(waitingTrial{index: index, due: dropped.until})
		}
	}
}
