// Package inspect arranges a stored run for people: its trials, its failures in groups, and each trace as a story.
// The terminal, the reports and the UI draw what it gives. It decides no verdict.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/verdict"
)

// Run is every trial of a run, without the traces.
type Run struct {
	Record  *store.RunRecord
	Content *dataset.Content
	// Scenarios are those that the run selected, by id.
	Scenarios []Scenario
}

// Scenario is a row of the scenario × trial grid.
type Scenario struct {
	ID   string        `json:"id"`
	Risk v1alpha1.Risk `json:"risk"`
	Tier v1alpha1.Tier `json:"tier,omitzero"`
	Tags []string      `json:"tags,omitempty"`
	// Critical says that one failed trial fails the run, and Counted that the pass rate covers it.
	Critical bool `json:"critical,omitzero"`
	Counted  bool `json:"counted,omitzero"`
	// Explores says that its user is simulated, so that it decides nothing.
	Explores bool `json:"explores,omitzero"`
	// Trials are the k planned ones, and then any that confirmed a suspect.
	Trials []Trial `json:"trials"`
}

// Trial is the attempt that counts.
type Trial struct {
	Number  int32         `json:"number"`
	Outcome trace.Outcome `json:"outcome"`
	// Trace is the attempt's id. One that got no reply has an id and no stored trace.
	Trace string `json:"trace,omitzero"`
	// Cause is that of a fault of the agent or the transport.
	Cause          string   `json:"cause,omitzero"`
	Message        string   `json:"message,omitzero"`
	DurationMicros int64    `json:"durationMicros,omitzero"`
	CostUSD        *float64 `json:"costUSD,omitzero"`
	Attempts       int32    `json:"attempts,omitzero"`
	// Broken holds the checks that were broken or could not be made.
	Broken []trace.Score `json:"broken,omitempty"`
}

// Load reads a run as it stands, finished or not.
func Load(ctx context.Context, archive store.Archive, record *store.RunRecord) (*Run, error) {
	return LoadWith(ctx, archive, record, nil)
}

// LoadWith is Load for a caller that may have the run's dataset already. It reads the dataset if content is nil or another.
func LoadWith(ctx context.Context, archive store.Archive, record *store.RunRecord, content *dataset.Content) (_ *Run, err error) {
	if content == nil || content.Digest != record.Dataset.Digest {
		if content, err = archive.Content(ctx, record); err != nil {
			return nil, err
		}
	}
	run := planned(record, content)
	for attempt, err := range store.All(func(after string) (store.Page[label.Subject], error) {
		return archive.Subjects(ctx, record, store.SubjectFilter{Untraced: true, Brief: true, Paging: store.Paging{After: after}})
	}) {
		if err != nil {
			return nil, err
		}
		if scenario := run.Find(attempt.ScenarioID); scenario != nil {
			scenario.add(&attempt)
		}
	}
	return run, nil
}

func planned(record *store.RunRecord, content *dataset.Content) *Run {
	spec := &record.Spec
	selected, k := content.Select(spec.Select, spec.Target.Candidate != nil).Scenarios, int(spec.Trials)
	run, trials := &Run{record, content, make([]Scenario, len(selected))}, make([]Trial, len(selected)*k)
	for i := range trials {
		trials[i] = Trial{Number: int32(i % k), Outcome: trace.NotRun}
	}
	for i, entry := range selected {
		run.Scenarios[i] = Scenario{
			ID: entry.ID, Risk: entry.Risk, Tier: entry.Tier, Tags: entry.Tags, Explores: entry.Explores,
			Critical: !entry.Explores && verdict.Critical(entry.Risk, entry.Tier, spec.Policy),
			Counted:  !entry.Explores && verdict.Counted(entry.Risk, entry.Tier, spec.Policy),
			Trials:   trials[i*k : (i+1)*k : (i+1)*k],
		}
	}
	return run
}

// Find returns nil if the run did not select the scenario.
func (r *Run) Find(id string) *Scenario {
	i, found := slices.BinarySearchFunc(r.Scenarios, id, func(s Scenario, id string) int { return strings.Compare(s.ID, id) })
	if !found {
		return nil
	}
	return &r.Scenarios[i]
}

// ErrSwept says why a swept run shows no trial.
var ErrSwept = errors.New("its trials were removed with its EvalRun, and only its status is kept")

// Swept says that the trials ran and are gone, as are those of a gate's deleted run. They then look as if they never ran.
func (r *Run) Swept() bool {
	result := r.Record.Result
	return result != nil && result.Trials != nil && result.Trials.Finished() > 0 && !slices.ContainsFunc(r.Scenarios, func(s Scenario) bool {
		return slices.ContainsFunc(s.Trials, func(t Trial) bool { return t.Attempts > 0 })
	})
}

// Planned leaves out the trials that confirmed a suspect, which are in no score.
func (r *Run) Planned(scenario *Scenario) []Trial { return scenario.Trials[:r.Record.Spec.Trials] }

// add lets an attempt stand for its trial as the engine does: a Fail over a Pass, and that over a final TestError.
func (s *Scenario) add(attempt *label.Subject) {
	for next := int32(len(s.Trials)); next <= attempt.Trial; next++ {
		s.Trials = append(s.Trials, Trial{Number: next, Outcome: trace.NotRun})
	}
	trial, outcome := &s.Trials[attempt.Trial], attempt.Outcome
	if outcome == trace.TestError && !attempt.Final {
		outcome = trace.NotRun
	}
	if trial.Attempts++; trial.Attempts == 1 || verdict.StandingOf(outcome) > verdict.StandingOf(trial.Outcome) {
		*trial = Trial{
			attempt.Trial, outcome, attempt.Trace, attempt.Cause, attempt.Message, attempt.DurationMicros, attempt.CostUSD, trial.Attempts, attempt.Scores,
		}
	}
}

// Subject reads one attempt of a run. It is much quicker than Archive.Subject, which must search every run, but has no labels.
// Its Native is empty if the attempt got no reply.
func Subject(ctx context.Context, archive store.Archive, record *store.RunRecord, scenario, traceID string) (*label.Subject, error) {
	content, err := archive.Content(ctx, record)
	if err != nil {
		return nil, err
	}
	return (&Run{Record: record, Content: content}).Subject(ctx, archive, scenario, traceID)
}

// Subject is the function of that name, less the reading of the dataset.
func (r *Run) Subject(ctx context.Context, archive store.Archive, scenario, traceID string) (found *label.Subject, err error) {
	for attempt, err := range store.All(func(after string) (store.Page[label.Subject], error) {
		return archive.Subjects(ctx, r.Record, store.SubjectFilter{Scenario: scenario, Untraced: true, Paging: store.Paging{After: after}})
	}) {
		if err != nil {
			return nil, err
		}
		// An expert's label settles a trial with a second attempt of the same id.
		if attempt.Trace == traceID && (found == nil || verdict.StandingOf(attempt.Outcome) > verdict.StandingOf(found.Outcome)) {
			found = &attempt
		}
	}
	entry, known := r.Content.Find(scenario)
	if found == nil || !known {
		return nil, fmt.Errorf("trace %.64q of run %s: %w", traceID, r.Record.Name, store.ErrNotFound)
	}
	found.Scenario, found.Dataset = entry.Body, r.Record.Dataset.Name
	return found, nil
}
