package mock

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/trace"
)

// unpaired marks a call that the mock saw and the agent did not report.
const unpaired = -1

// Reconcile joins the events that an agent reported with the calls that the mocks saw, and changes neither.
//
// Every call in seen comes out once, in the mock's order, with the mock's name, arguments and answer. A reported call of a
// mocked tool that the mock never saw gets an error. Other events stay as they are. The result is nil only if nothing could
// have been captured; if claimed is nil, it shows the mocked tools alone.
func Reconcile(claimed, seen []trace.ReplyEvent, mocked []string) []trace.ReplyEvent {
	if len(seen) == 0 && len(mocked) == 0 {
		return claimed
	}
	names := resolve(claimed, seen, mocked)
	claimOf := pair(claimed, seen, names)
	calls := onOneClock(claimed, seen, claimOf)
	places := place(claimed, calls, claimOf)

	paired := make([]bool, len(claimed))
	for i, claim := range claimOf {
		if claim == unpaired {
			calls[i].Unplaced = slices.ContainsFunc(claimed, func(event trace.ReplyEvent) bool { return !timed(&event) })
			continue
		}
		paired[claim] = true
		origin := claimed[claim].Origin
		origin.StartMicros, origin.EndMicros, origin.SeenBy = calls[i].StartMicros, calls[i].EndMicros, calls[i].SeenBy
		calls[i].Origin = origin
	}

	events := make([]trace.ReplyEvent, 0, len(claimed)+len(seen))
	next := 0
	for i, event := range claimed {
		for ; next < len(calls) && places[next] <= i; next++ {
			events = append(events, calls[next])
		}
		if paired[i] {
			continue
		}
		if event.SeenBy == trace.SeenByMock {
			event.SeenBy = ""
		}
		if slices.Contains(mocked, names[i]) {
			event.Error = trace.Text(fmt.Sprintf("the agent reported this call of %s, but the mock never received it", event.Tool))
			event.Tool = names[i]
		}
		events = append(events, event)
	}
	return append(events, calls[next:]...)
}

// resolve gives each claimed call the name by which the mock knows its tool. It is empty for all other events.
func resolve(claimed, seen []trace.ReplyEvent, mocked []string) []string {
	known := map[string]bool{}
	for _, name := range mocked {
		known[name] = true
	}
	for i := range seen {
		known[seen[i].Tool] = true
	}
	names := make([]string, len(claimed))
	for i := range claimed {
		// An event of two kinds is left for the trace to refuse.
		if kind, name, _ := claimed[i].One(); kind == trace.Tool {
			names[i] = withoutPrefix(name, known)
		}
	}
	return names
}

// withoutPrefix finds the longest known name in tool, server__tool or mcp_server_tool.
// A bare server_tool is not taken apart, or cancel_refund would pass for refund.
func withoutPrefix(name string, known map[string]bool) string {
	for i := range len(name) {
		prefix := name[:i]
		isPrefix := i == 0 || strings.HasSuffix(prefix, "__") || strings.HasPrefix(prefix, "mcp_") && strings.HasSuffix(prefix, "_")
		if isPrefix && known[name[i:]] {
			return name[i:]
		}
	}
	return ""
}

// pair gives the index of each seen call's claim. Times tell equal calls apart only if they give as good a pairing,
// since the two clocks may differ.
func pair(claimed, seen []trace.ReplyEvent, names []string) []int {
	claimsOf := map[string][]int{}
	args := make([]string, len(claimed))
	for i, name := range names {
		if name != "" {
			claimsOf[name] = append(claimsOf[name], i)
			args[i] = canonical(claimed[i].Args)
		}
	}
	// It works backwards, so that of equal calls the hidden one is the earliest.
	match := func(possible func(claim, call *trace.ReplyEvent) bool) (claimOf []int, pairs [2]int) {
		claimOf = slices.Repeat([]int{unpaired}, len(seen))
		taken := make([]bool, len(claimed))
		for pass, sameArgs := range []bool{true, false} {
			for i := len(seen) - 1; i >= 0; i-- {
				if claimOf[i] != unpaired {
					continue
				}
				wanted := canonical(seen[i].Args)
				for _, claim := range slices.Backward(claimsOf[seen[i].Tool]) {
					if !taken[claim] && (!sameArgs || args[claim] == wanted) && possible(&claimed[claim], &seen[i]) {
						claimOf[i], taken[claim] = claim, true
						pairs[pass]++
						break
					}
				}
			}
		}
		return claimOf, pairs
	}
	byOrder, most := match(func(_, _ *trace.ReplyEvent) bool { return true })
	if byTime, pairs := match(arrivedDuring); pairs == most {
		return byTime
	}
	return byOrder
}

// canonical is empty for arguments that were not captured.
func canonical(args []byte) string {
	text, _ := jsonvalue.Canonical(args)
	return string(text)
}

// place gives, for each call, the index of the claimed event before which it goes. The indexes never fall.
func place(claimed, calls []trace.ReplyEvent, claimOf []int) []int {
	// A call goes no later than it was claimed, nor than any call that the mock saw after it.
	places := make([]int, len(calls))
	latest := len(claimed)
	for i, claim := range slices.Backward(claimOf) {
		if claim != unpaired {
			latest = min(latest, claim)
		}
		places[i] = latest
	}
	// What the script said opens the turn.
	earliest := 0
	for earliest < len(claimed) && claimed[earliest].SeenBy == trace.SeenByScript {
		earliest++
	}
	for i, claim := range claimOf {
		if claim == unpaired {
			places[i] = min(places[i], max(earliest, startedBefore(claimed, &calls[i])))
		}
		earliest = places[i]
	}
	return places
}

// startedBefore counts the claimed events up to the last that is known to have started before the call.
func startedBefore(claimed []trace.ReplyEvent, call *trace.ReplyEvent) (count int) {
	for i := range claimed {
		if !timed(&claimed[i]) {
			continue
		}
		if claimed[i].StartMicros > call.StartMicros {
			break
		}
		count = i + 1
	}
	return count
}
