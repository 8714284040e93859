package mock

import (
	"math"
	"slices"

	"github.com/evalatch/evalatch/internal/trace"
)

// slackMicros allows for tracers that round to milliseconds.
const slackMicros = 1000

func timed(event *trace.ReplyEvent) bool { return event.StartMicros != 0 }

func end(event *trace.ReplyEvent) int64 { return max(event.StartMicros, event.EndMicros) }

func overlap(a, b *trace.ReplyEvent) bool { return a.StartMicros < end(b) && b.StartMicros < end(a) }

// arrivedDuring is true if the call fits into the claim's time, taking the two clocks as one, or if either has no time.
func arrivedDuring(claim, call *trace.ReplyEvent) bool {
	return !timed(claim) || !timed(call) || claim.StartMicros-slackMicros <= call.StartMicros && call.StartMicros <= end(claim)+slackMicros
}

// onOneClock copies the seen calls with times on the agent's clock, if it has one. A claim's times are kept, because calls that
// the agent made at once may well reach the mock one after the other.
func onOneClock(claimed, seen []trace.ReplyEvent, claimOf []int) []trace.ReplyEvent {
	calls := slices.Clone(seen)
	shift := skew(claimed, seen, claimOf)
	for i, claim := range claimOf {
		call := &calls[i]
		if claim != unpaired && timed(&claimed[claim]) {
			call.StartMicros, call.EndMicros = claimed[claim].StartMicros, claimed[claim].EndMicros
		} else if timed(call) {
			call.StartMicros, call.EndMicros = call.StartMicros+shift, end(call)+shift
		}
	}
	// No claim undoes an overlap that the mock saw.
	for i := range seen {
		for j := i + 1; j < len(seen) && timed(&seen[j]) && overlap(&seen[i], &seen[j]); j++ {
			if a, b := &calls[i], &calls[j]; !overlap(a, b) {
				a.EndMicros, b.EndMicros = max(end(a), b.StartMicros+1), max(end(b), a.StartMicros+1)
			}
		}
	}
	return calls
}

// skew is how far the agent's clock is ahead of the mock's. Each call lies within its claim, which bounds it from both sides.
// It is zero unless the calls show otherwise.
func skew(claimed, seen []trace.ReplyEvent, claimOf []int) int64 {
	least, most := int64(math.MinInt64), int64(math.MaxInt64)
	for i, claim := range claimOf {
		call := &seen[i]
		if claim == unpaired || !timed(&claimed[claim]) || !timed(call) {
			continue
		}
		answered := end(call)
		if call.Error != nil { // the agent may have stopped waiting
			answered = call.StartMicros
		}
		least = max(least, claimed[claim].StartMicros-call.StartMicros)
		most = min(most, end(&claimed[claim])-answered)
	}
	if least <= slackMicros && most >= -slackMicros {
		return 0
	}
	return least + (most-least)/2
}
