package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/stats"
	"github.com/evalatch/evalatch/internal/trace"
)

// PastRun is a run that a plan draws on.
type PastRun struct {
	Name    string           `json:"name"`
	UID     string           `json:"uid"`
	Verdict v1alpha1.Verdict `json:"verdict"`
	// Broken says why the run is taken for one of a broken candidate, whose failures are no flakiness.
	Broken string `json:"broken,omitempty"`
}

// History gathers what past runs show of the subject's scenarios. Scenarios are known by their content, so one that was edited starts afresh.
type History struct {
	subject *Subject
	// places are those of the subject's scenarios, by content.
	places map[v1alpha1.Digest][]int
	// seen holds trace ids, since the runs of one revision inherit each other's trials.
	seen  map[string]bool
	runs  []*pastRun
	spent []spending
}

type pastRun struct {
	PastRun
	result *v1alpha1.EvalRunStatus
	// critical has the counts of the subject's critical scenarios by their place, and total their sum.
	critical map[int]stats.Count
	total    stats.Count
}

// NewHistory starts with no run.
func NewHistory(subject *Subject) *History {
	return &History{subject: subject, seen: map[string]bool{}, spent: make([]spending, len(subject.Scenarios))}
}

// Add takes a run that has a verdict and called an agent. Runs come newest first.
func (h *History) Add(run *inspect.Run) {
	record := run.Record
	past := &pastRun{PastRun: PastRun{Name: record.Name, UID: record.UID, Verdict: record.Result.Verdict}, result: record.Result, critical: map[int]stats.Count{}}
	h.runs = append(h.runs, past)
	for _, scenario := range run.Scenarios {
		entry, _ := run.Content.Find(scenario.ID)
		place, found := h.placeOf(scenario.ID, entry.ContentDigest())
		if !found {
			continue
		}
		var count stats.Count
		for i := range scenario.Trials {
			trial := &scenario.Trials[i]
			// Confirmation trials go on only while they fail, so they are no fair sample.
			if trial.Number >= record.Spec.Trials || (trial.Outcome != trace.Pass && trial.Outcome != trace.Fail) || h.seen[trial.Trace] {
				continue
			}
			h.seen[trial.Trace] = true
			h.spent[place].add(trial)
			if count.Valid++; trial.Outcome == trace.Pass {
				count.Passes++
			}
		}
		if count.Valid > 0 && h.subject.critical(h.subject.Scenarios[place]) {
			past.critical[place], past.total = sum(past.critical[place], count), sum(past.total, count)
		}
	}
}

// placeOf prefers the same id where several scenarios have one content.
func (h *History) placeOf(id string, content v1alpha1.Digest) (place int, found bool) {
	scenarios := h.subject.Scenarios
	if h.places == nil {
		h.places = make(map[v1alpha1.Digest][]int, len(scenarios))
		for i, entry := range scenarios {
			digest := entry.ContentDigest()
			h.places[digest] = append(h.places[digest], i)
		}
	}
	alike := h.places[content]
	if len(alike) == 0 {
		return 0, false
	}
	if at, same := slices.BinarySearchFunc(alike, id, func(place int, id string) int { return cmp.Compare(scenarios[place].ID, id) }); same {
		return alike[at], true
	}
	return alike[0], true
}

// setAsideBrokenRuns marks the runs that were Worse than their baseline, and those of the worse half whose
// critical trials failed too often for even the high end of the better runs' band.
func (h *History) setAsideBrokenRuns() {
	var rest []*pastRun
	for _, run := range h.runs {
		if comparison := run.result.Comparison; comparison != nil && comparison.Outcome == v1alpha1.Worse {
			run.Broken = "it was worse than its baseline"
		} else if run.total.Valid > 0 {
			rest = append(rest, run)
		}
	}
	slices.SortStableFunc(rest, func(a, b *pastRun) int { return cmp.Compare(failureShare(a.total), failureShare(b.total)) })
	var better stats.Count
	for i, run := range rest {
		_, high := stats.Wilson(failureShare(better), better.Valid)
		if 2*i >= len(rest) && float64(len(rest))*chanceOfFailing(run.total, high) < tooRare {
			run.Broken = "its critical trials failed far more often than in the other runs"
		} else {
			better = sum(better, run.total)
		}
	}
}

func sum(a, b stats.Count) stats.Count {
	return stats.Count{Passes: a.Passes + b.Passes, Valid: a.Valid + b.Valid}
}

func failureShare(c stats.Count) float64 { return float64(c.Valid-c.Passes) / float64(max(c.Valid, 1)) }

// chanceOfFailing is Chernoff's bound on the chance of so many failures or more, at a share of failures above zero.
func chanceOfFailing(c stats.Count, share float64) float64 {
	seen := failureShare(c)
	if seen <= share {
		return 1
	}
	logChance := float64(c.Valid-c.Passes) * math.Log(share/seen)
	if c.Passes > 0 {
		logChance += float64(c.Passes) * math.Log((1-share)/(1-seen))
	}
	return math.Exp(logChance)
}
