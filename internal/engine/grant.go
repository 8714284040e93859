package engine

import (
	"slices"
	"strings"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trial"
)

const (
	// A busy worker calls this often, which bounds how long a stop or a new share takes to reach it.
	busyWait = 500 * time.Millisecond
	// A worker calls this often while it has free slots, or slots to give back.
	hungryWait = 50 * time.Millisecond
	// A worker is given this much work beyond its slots, to cover the time that a call takes.
	// Against a slow agent that rounds to none, so no trial queues behind a slow one while another shard idles.
	prefetchSpan = 60 * time.Millisecond
	maxPrefetch  = 1000
	// maxSpans bounds how many times that a worker gets because it has others beside it.
	maxSpans = 4
	// maxAssignmentBytes bounds one reply.
	maxAssignmentBytes = 8 << 20
)

// grant sets a worker's slots and fills them.
func (s *runState) grant(held *lease, inUse int32, endpoints []Endpoint, now time.Time) *SyncReply {
	spec := &s.run.Spec
	slots, fair := s.leases.share(held, spec.Concurrency)
	held.slots = max(slots, inUse)
	reply := &SyncReply{
		Slots: slots, WaitMillis: busyWait.Milliseconds(),
		Endpoints: slices.DeleteFunc(slices.Clone(endpoints), func(e Endpoint) bool {
			return !e.Ready || (e.Shard != "" && !strings.HasPrefix(held.worker, e.Shard+"/"))
		}),
	}
	if len(reply.Endpoints) == 0 {
		return reply
	}
	if reply.Assignments = s.assign(held, int(slots)+s.prefetch(slots), now); reply.Assignments != nil {
		reply.Plan = trial.PlanOf(s.run.Name, spec)
	}
	if len(held.trials) < int(fair) || inUse > slots {
		reply.WaitMillis = hungryWait.Milliseconds()
	}
	return reply
}

func (s *runState) prefetch(slots int32) int {
	// A rate-limited trial must find a free slot at its turn, and an agent in trouble should not get a queue.
	if s.pace.interval > 0 || s.pace.meanDuration == 0 || len(s.queue.waiting) > 0 {
		return 0
	}
	span := prefetchSpan
	// Calls are committed one after another. Against a fast agent that sets the pace, so more workers must each call less often.
	if s.pace.meanDuration < prefetchSpan {
		span *= time.Duration(min(len(s.leases), maxSpans))
	}
	return min(int(time.Duration(slots)*span/s.pace.meanDuration), maxPrefetch, s.queue.unstarted()/len(s.leases))
}

func (s *runState) assign(held *lease, upTo int, now time.Time) (assignments []Assignment) {
	size, lastScenario := 0, -1
	for len(held.trials) < upTo && size < maxAssignmentBytes && s.pace.hasTurnBy(now.Add(busyWait)) {
		index, found := s.queue.due(now)
		// A trial that waits for a retry keeps its place in the concurrency, which is what slows a throttled run down.
		if !found && (len(s.queue.waiting) == 0 || s.leases.held()+len(s.queue.waiting) < int(s.run.Spec.Concurrency)) {
			index, found = s.queue.fresh()
		}
		if !found {
			break
		}
		held.trials[index] = struct{}{}

		scenario, number := s.ledger.locate(index)
		if scenario != lastScenario {
			body := s.ledger.scenarios[scenario].Body
			assignments, size, lastScenario = append(assignments, Assignment{Scenario: body}), size+len(body), scenario
		}
		last := &assignments[len(assignments)-1]
		last.Trials = append(last.Trials, LeasedTrial{Index: index, Trial: number, DelayMicros: s.pace.takeTurn(now).Microseconds()})
	}
	return assignments
}

// pace holds the one schedule of the rate limit, and how long the agent takes.
type pace struct {
	interval     time.Duration
	nextTurn     time.Time
	meanDuration time.Duration
}

func newPace(limit *v1alpha1.RateLimit) pace { return pace{interval: Interval(limit)} }

// Interval is the time between two requests under a limit, which may be nil.
func Interval(limit *v1alpha1.RateLimit) time.Duration {
	if limit == nil {
		return 0
	}
	return limit.Per.Value() / time.Duration(limit.Requests)
}

func (p *pace) hasTurnBy(moment time.Time) bool { return !p.nextTurn.After(moment) }

func (p *pace) takeTurn(now time.Time) (delay time.Duration) {
	delay = max(0, p.nextTurn.Sub(now))
	p.startedAt(now.Add(delay))
	return delay
}

func (p *pace) startedAt(moment time.Time) {
	if next := moment.Add(p.interval); p.interval > 0 && next.After(p.nextTurn) {
		p.nextTurn = next
	}
}

// resume allows for the turns of leased trials, which the journal does not know, and for a shard whose clock is ahead.
func (p *pace) resume(now time.Time, trialsLeased bool) {
	if latest := now.Add(busyWait + p.interval); p.interval > 0 && (trialsLeased || p.nextTurn.After(latest)) {
		p.nextTurn = latest
	}
}

func (p *pace) took(duration time.Duration) {
	duration = max(duration, time.Microsecond)
	// The mean follows a slower agent quickly and a faster one slowly, since too much prefetch is the costly mistake.
	switch {
	case p.meanDuration == 0:
		p.meanDuration = max(duration, prefetchSpan/2)
	case duration > p.meanDuration:
		p.meanDuration += (duration - p.meanDuration) / 8
	default:
		p.meanDuration -= (p.meanDuration - duration) / 32
	}
}
