// Package slots decides which runs may start under the caps on concurrent runs. It does no I/O.
package slots

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Caps are the most runs that go on at once. Zero is no cap.
type Caps struct{ Total, PerNamespace int }

// Run is one that holds a slot, or needs nothing else to start.
type Run struct {
	Namespace, Name string
	Created         time.Time
	// Holding says that it has started. A slot is never taken back.
	Holding bool
	// Gating says that a release waits for it.
	Gating bool
}

// Plan is who starts now.
type Plan struct {
	// Starting are in the order of their claims.
	Starting []Run

	caps  Caps
	taken map[string]int
}

// Decide gives each free slot to the namespace that holds the fewest, or among those to the one whose next run is oldest.
// Within a namespace, the runs that a release waits for go first, and then the oldest.
func Decide(caps Caps, runs []Run) Plan {
	plan := Plan{caps: Caps{cmp.Or(caps.Total, math.MaxInt), cmp.Or(caps.PerNamespace, math.MaxInt)}, taken: map[string]int{}}
	free, lines := plan.caps.Total, map[string][]Run{}
	for _, run := range runs {
		if run.Holding {
			plan.taken[run.Namespace]++
			free--
		} else {
			lines[run.Namespace] = append(lines[run.Namespace], run)
		}
	}
	// A run's rank is how many slots its namespace holds by the time that it is next.
	type claim struct {
		Run
		rank int
	}
	var claims []claim
	for namespace, line := range lines {
		slices.SortFunc(line, func(a, b Run) int { return cmp.Or(a.urgency()-b.urgency(), byAge(a, b)) })
		for i, run := range line {
			if rank := plan.taken[namespace] + i; rank < plan.caps.PerNamespace {
				claims = append(claims, claim{run, rank})
			}
		}
	}
	slices.SortFunc(claims, func(a, b claim) int { return cmp.Or(a.rank-b.rank, byAge(a.Run, b.Run)) })
	for _, granted := range claims[:min(max(free, 0), len(claims))] {
		plan.Starting = append(plan.Starting, granted.Run)
		plan.taken[granted.Namespace]++
	}
	return plan
}

func (r Run) urgency() int {
	if r.Gating {
		return 0
	}
	return 1
}

func byAge(a, b Run) int {
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// Starts says whether that run is among those that start.
func (p Plan) Starts(namespace, name string) bool {
	return slices.ContainsFunc(p.Starting, func(run Run) bool { return run.Namespace == namespace && run.Name == name })
}

// Full says that a namespace's own cap holds its runs back, and not the one on all.
func (p Plan) Full(namespace string) bool { return p.taken[namespace] >= p.caps.PerNamespace }
