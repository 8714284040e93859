package inspect

import (
	"cmp"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/verdict"
)

// Group is the failed trials that broke one kind of check with one cause. A trial may be in several.
type Group struct {
	// Check is a field of expect, or agent for a breakdown.
	Check string `json:"check"`
	// Cause is empty unless the scenarios give one.
	Cause    v1alpha1.FailureCause `json:"cause,omitzero"`
	Critical bool                  `json:"critical,omitzero"`
	Trials   int                   `json:"trials"`
	// Members has one for each scenario, critical ones first.
	Members []Member `json:"members"`
}

// Member is a scenario's first trial in a group.
type Member struct {
	Scenario string `json:"scenario"`
	Critical bool   `json:"critical,omitzero"`
	Trial    int32  `json:"trial"`
	Trace    string `json:"trace"`
	Reason   string `json:"reason"`
}

// Groups sorts the failures of the planned trials: groups with a critical scenario first, and then the larger.
// Like the status, it leaves out simulated users.
func (r *Run) Groups() (groups []Group) {
	for i := range r.Scenarios {
		scenario := &r.Scenarios[i]
		for _, trial := range r.Planned(scenario) {
			if trial.Outcome != trace.Fail || scenario.Explores {
				continue
			}
			var joined []int
			for _, score := range trial.Failures() {
				kind := trace.KindOfCheck(score.Check)
				at := slices.IndexFunc(groups, func(g Group) bool { return g.Check == kind && g.Cause == score.Cause })
				if at < 0 {
					at, groups = len(groups), append(groups, Group{Check: kind, Cause: score.Cause})
				}
				if !slices.Contains(joined, at) {
					joined = append(joined, at)
					groups[at].add(Member{scenario.ID, scenario.Critical, trial.Number, trial.Trace, score.Reason})
				}
			}
		}
	}
	for _, group := range groups {
		slices.SortStableFunc(group.Members, func(a, b Member) int { return trueFirst(a.Critical, b.Critical) })
	}
	slices.SortFunc(groups, func(a, b Group) int {
		return cmp.Or(trueFirst(a.Critical, b.Critical), cmp.Compare(b.Trials, a.Trials), cmp.Compare(a.Check, b.Check), cmp.Compare(a.Cause, b.Cause))
	})
	return groups
}

func (g *Group) add(member Member) {
	g.Trials, g.Critical = g.Trials+1, g.Critical || member.Critical
	if len(g.Members) == 0 || g.Members[len(g.Members)-1].Scenario != member.Scenario {
		g.Members = append(g.Members, member)
	}
}

// Failures are the checks that a failed trial broke. If the agent broke down instead, one score says so.
func (t *Trial) Failures() []trace.Score {
	if t.Outcome != trace.Fail {
		return nil
	}
	if outcome, broken := trace.Conclude(t.Broken); outcome == trace.Fail {
		return broken
	}
	return []trace.Score{{Check: verdict.Breakdown, Source: trace.CodeCheck, Outcome: trace.Fail, Reason: t.Message}}
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

// Worst is the id of the scenario to look at first: one that failed, else one that could not be tested, else any that ran.
// Among equals a critical one comes first, and then a counted one. It is empty if nothing ran.
func (r *Run) Worst() string {
	for _, outcome := range []trace.Outcome{trace.Fail, trace.TestError, trace.NotRun, trace.Pass} {
		var worst *Scenario
		for i := range r.Scenarios {
			scenario := &r.Scenarios[i]
			if Telling(scenario.Trials, outcome) != nil && (worst == nil || cmp.Or(trueFirst(scenario.Critical, worst.Critical), trueFirst(scenario.Counted, worst.Counted)) < 0) {
				worst = scenario
			}
		}
		if worst != nil {
			return worst.ID
		}
	}
	return ""
}
