package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/verdict"
)

// Comparison is two runs side by side.
type Comparison struct {
	Before *store.RunRecord `json:"before"`
	After  *store.RunRecord `json:"after"`
	// Paired is absent if no counted scenario is the same in both.
	Paired  *v1alpha1.Comparison `json:"paired,omitzero"`
	Caveats []string             `json:"caveats,omitempty"`
	// Changes holds the scenarios that differ: those that got worse first, and among them the critical.
	Changes   []Change `json:"changes"`
	Unchanged int      `json:"unchanged"`
}

// Shift is how a scenario differs. One scenario's few trials show no more than a hint.
type Shift string

// The shifts, in the order in which they are listed.
const (
	Worse Shift = "worse"
	// Untested has a trial that passed or failed in only one of the runs.
	Untested Shift = "untested"
	// Edited asks or checks something else, so its trials cannot be compared.
	Edited  Shift = "edited"
	Added   Shift = "added"
	Removed Shift = "removed"
	Better  Shift = "better"
)

var shifts = []Shift{Worse, Untested, Edited, Added, Removed, Better}

// Change is a scenario in both runs, with its planned trials. A run that lacks it has none.
type Change struct {
	Scenario string        `json:"scenario"`
	Risk     v1alpha1.Risk `json:"risk"`
	Critical bool          `json:"critical,omitzero"`
	Shift    Shift         `json:"shift"`
	Before   []Trial       `json:"before,omitempty"`
	After    []Trial       `json:"after,omitempty"`
}

// Compare pairs the runs by the rules of a baseline.
func Compare(before, after *Run) *Comparison {
	c := &Comparison{Before: before.Record, After: after.Record, Changes: []Change{}}
	for _, run := range []*Run{before, after} {
		if run.Swept() {
			c.Caveats = append(c.Caveats, fmt.Sprintf("%s cannot be paired with the other: %s", run.Record.Name, ErrSwept))
		}
	}
	if c.Caveats != nil {
		return c
	}
	then, now := before.evidence(), after.evidence()
	c.Paired, c.Caveats = verdict.Contrast(then, now)
	for i := range after.Scenarios {
		scenario := &after.Scenarios[i]
		change := Change{Scenario: scenario.ID, Risk: scenario.Risk, Critical: scenario.Critical, Shift: Added, After: after.Planned(scenario)}
		if old := before.Find(scenario.ID); old != nil {
			change.Before = before.Planned(old)
			if change.Shift = shiftOf(change.Before, change.After); before.Content.Digest != after.Content.Digest && before.contentOf(old) != now.Content(i) {
				change.Shift = Edited
			}
		}
		if change.Shift == "" {
			c.Unchanged++
		} else {
			c.Changes = append(c.Changes, change)
		}
	}
	for i := range before.Scenarios {
		if old := &before.Scenarios[i]; after.Find(old.ID) == nil {
			c.Changes = append(c.Changes, Change{Scenario: old.ID, Risk: old.Risk, Critical: old.Critical, Shift: Removed, Before: before.Planned(old)})
		}
	}
	slices.SortStableFunc(c.Changes, func(a, b Change) int {
		return cmp.Or(slices.Index(shifts, a.Shift)-slices.Index(shifts, b.Shift), trueFirst(a.Critical, b.Critical))
	})
	return c
}

func shiftOf(before, after []Trial) Shift {
	passedThen, validThen := Passes(before)
	passedNow, validNow := Passes(after)
	switch gain := passedNow*validThen - passedThen*validNow; {
	case (validThen == 0) != (validNow == 0):
		return Untested
	case gain < 0:
		return Worse
	case gain > 0:
		return Better
	default:
		return ""
	}
}

// Passes counts the trials that passed, and those that passed or failed.
func Passes(trials []Trial) (passed, valid int) {
	for i := range trials {
		if outcome := trials[i].Outcome; outcome == trace.Pass {
			passed, valid = passed+1, valid+1
		} else if outcome == trace.Fail {
			valid++
		}
	}
	return passed, valid
}

// Telling picks the trial to show for a scenario: the first with the first of these outcomes that occurs. It is nil if none does.
func Telling(trials []Trial, outcomes ...trace.Outcome) *Trial {
	for _, outcome := range outcomes {
		if at := slices.IndexFunc(trials, func(t Trial) bool { return t.Outcome == outcome && t.Attempts > 0 }); at >= 0 {
			return &trials[at]
		}
	}
	return nil
}

func (r *Run) contentOf(scenario *Scenario) v1alpha1.Digest {
	entry, _ := r.Content.Find(scenario.ID) // the scenarios were selected from it
	return entry.ContentDigest()
}

// evidence holds as much as a comparison reads.
func (r *Run) evidence() *verdict.Evidence {
	record := r.Record
	e := &verdict.Evidence{
		Origin: verdict.Origin{Name: record.Name, UID: record.UID, Harness: record.Harness},
		K:      record.Spec.Trials, Policy: record.Spec.Policy, Scenarios: make([]verdict.Tally, len(r.Scenarios)),
		Content: func(i int) v1alpha1.Digest { return r.contentOf(&r.Scenarios[i]) },
	}
	if record.Result != nil {
		e.Origin.Revision = record.Result.Revision
	}
	for i := range r.Scenarios {
		scenario := &r.Scenarios[i]
		standings := make(verdict.Standings, len(scenario.Trials))
		for j := range standings {
			standings[j] = verdict.StandingOf(scenario.Trials[j].Outcome)
		}
		passed, valid := Passes(r.Planned(scenario))
		e.Scenarios[i] = verdict.Tally{ID: scenario.ID, Risk: v1alpha1.RiskLow, Passed: int32(passed), Failed: int32(valid - passed), Trials: standings[:e.K], Extra: standings[e.K:]}
		if !scenario.Explores {
			e.Scenarios[i].Risk, e.Scenarios[i].Tier = scenario.Risk, scenario.Tier
		}
	}
	return e
}

// Predecessor finds what a run is best compared with: the run that it regraded, or its baseline,
// or else the last complete run of its name, or of its dataset.
func Predecessor(ctx context.Context, archive store.Archive, record *store.RunRecord) (*store.RunRecord, error) {
	filters := []store.RunFilter{{Name: record.Name}, {Dataset: record.Dataset.Name}}
	if record.Result != nil && record.Result.Comparison != nil {
		filters = slices.Insert(filters, 0, store.RunFilter{Name: record.Result.Comparison.Baseline})
	}
	if regrade := record.Spec.Target.Regrade; regrade != nil {
		filters = slices.Insert(filters, 0, store.RunFilter{Name: string(regrade.Run)})
	}
	for _, filter := range filters {
		if found, err := LastComplete(ctx, archive, filter, record); !errors.Is(err, store.ErrNotFound) {
			return found, err
		}
	}
	return nil, fmt.Errorf("a complete run of %s before %s: %w", record.Dataset.Name, record.Name, store.ErrNotFound)
}

// LastComplete finds the last run that had called its agent for every trial when another started.
func LastComplete(ctx context.Context, archive store.Archive, filter store.RunFilter, before *store.RunRecord) (*store.RunRecord, error) {
	for other, err := range store.All(func(after string) (store.Page[store.RunRecord], error) {
		filter.Paging = store.Paging{After: after, Limit: 50}
		return archive.Runs(ctx, filter)
	}) {
		if err != nil {
			return nil, err
		}
		result := other.Result
		if result == nil || result.Partial || result.RegradeOf != "" || !other.StartTime.Before(before.StartTime) {
			continue
		}
		if result.CompletionTime == nil || !result.CompletionTime.After(before.StartTime) {
			return &other, nil
		}
	}
	return nil, store.ErrNotFound
}
