// Package plan says, before any call is made, what a run will take and what it can show. It does no I/O.
package plan

import (
	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/verdict"
)

// Subject is the run to plan.
type Subject struct {
	// Kind is EvalRun or ReleaseGate.
	Kind, Name string
	Spec       *v1alpha1.EvalRunSpec
	Dataset    v1alpha1.DatasetIdentity
	// Scenarios are the selected ones.
	Scenarios []dataset.Entry
}

// OfGate is the spec of the runs that a gate makes for its candidates, as far as a plan depends on it.
func OfGate(gate *v1alpha1.ReleaseGate) *v1alpha1.EvalRunSpec {
	run := &gate.Spec.Run
	return &v1alpha1.EvalRunSpec{
		RunSettings: run.RunSettings, StopEarly: run.StopEarly, Deadline: run.Deadline,
		Target:   v1alpha1.Target{Model: run.Target.Model, Candidate: &v1alpha1.CandidateReference{}},
		Baseline: &v1alpha1.Baseline{Gate: v1alpha1.ObjectName(gate.Name)},
	}
}

// Plan is what `evalatch plan` prints.
type Plan struct {
	Kind    string                   `json:"kind"`
	Name    string                   `json:"name"`
	Dataset v1alpha1.DatasetIdentity `json:"dataset"`
	// Scenarios are all that are selected. The counted ones are a comparison's n.
	Scenarios int32 `json:"scenarios"`
	Counted   int32 `json:"counted"`
	Critical  int32 `json:"critical"`
	K         int32 `json:"k"`
	Trials    int64 `json:"trials"`
	StopEarly bool  `json:"stopEarly"`
	// Compared says that the run has a baseline.
	Compared bool `json:"compared"`

	Calls Calls `json:"calls"`
	// PastRuns are those that the rest is drawn from, newest first.
	PastRuns []PastRun `json:"pastRuns"`
	// Effort is absent without a past trial.
	Effort *Effort `json:"effort,omitempty"`
	// Power is absent if no scenario is counted.
	Power *Power `json:"power,omitempty"`
	// Flakiness is absent if no scenario is critical.
	Flakiness *Flakiness `json:"flakiness,omitempty"`
}

// Make plans the history's subject. drop is the fall in the pass rate that should not go unseen.
func Make(history *History, drop float64) *Plan {
	s := history.subject
	p := &Plan{
		Kind: s.Kind, Name: s.Name, Dataset: s.Dataset, Scenarios: int32(len(s.Scenarios)), K: s.Spec.Trials,
		StopEarly: *s.Spec.StopEarly, Compared: s.Spec.Baseline != nil,
	}
	p.Trials = int64(p.Scenarios) * int64(p.K)
	for _, entry := range s.Scenarios {
		if s.counted(entry) {
			p.Counted++
		}
		if s.critical(entry) {
			p.Critical++
		}
	}
	history.setAsideBrokenRuns()
	p.Calls = countCalls(s, p.Counted)
	p.Effort = history.effort(&p.Calls)
	if p.Counted > 0 {
		p.Power = history.power(drop, p.Counted)
	}
	if p.Critical > 0 {
		p.Flakiness = history.flakiness()
	}
	p.PastRuns = make([]PastRun, len(history.runs))
	for i, run := range history.runs {
		p.PastRuns[i] = run.PastRun
	}
	return p
}

func (s *Subject) counted(entry dataset.Entry) bool {
	return !entry.Explores && verdict.Counted(entry.Risk, entry.Tier, s.Spec.Policy)
}

func (s *Subject) critical(entry dataset.Entry) bool {
	return !entry.Explores && verdict.Critical(entry.Risk, entry.Tier, s.Spec.Policy)
}
