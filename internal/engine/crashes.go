package engine

import (
	"slices"
	"time"

	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

// crashGrace is how long the kubelet gets to report that a dropped connection was a crash.
const crashGrace = 5 * time.Second

// suspect is an attempt whose connection to a pod broke. The verdict waits for it.
type suspect struct {
	record Record
	until  time.Time
}

func mayHaveCrashed(attempt *Attempt) bool {
	return attempt.Cause == target.Dropped && attempt.Pod != ""
}

// convictCrashes fails the trials whose connection broke because the agent's container ended, and clears those that it can.
func (s *runState) convictCrashes(endpoints []Endpoint, now time.Time, change *Change) {
	s.suspects = slices.DeleteFunc(s.suspects, func(dropped suspect) bool {
		record := dropped.record
		endpoint, present := endpointOf(endpoints, record.Pod)
		if endpoint.Crashes <= record.Crashes {
			ailing := present && !endpoint.Ready && s.ledger.isOpen(record.Index)
			return !ailing && !now.Before(dropped.until)
		}
		record.Outcome, record.Cause, record.Final = trace.Fail, target.Crashed, false
		record.Message = "the agent's container ended while it had the request"
		s.record(record, change)
		return true
	})
}

// resumeSuspects gives a new term to the replayed suspects whose trial has not been handed out again.
func (s *runState) resumeSuspects(now time.Time) {
	s.suspects = slices.DeleteFunc(s.suspects, func(dropped suspect) bool {
		return s.queue.inherited[dropped.record.Index] || !s.ledger.isOpen(dropped.record.Index)
	})
	for i := range s.suspects {
		dropped := &s.suspects[i]
		dropped.until = now.Add(crashGrace)
		if index := dropped.record.Index; !s.queue.inherited[index] {
			s.queue.inherited[index] = true
			s.queue.putBack(waitingTrial{index: index, due: dropped.until})
		}
	}
}
