package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/verdict"
)

type trialState struct {
	metError        bool
	transportErrors uint8
}

// ledger folds attempts into evidence, in the same way while running and while recovering.
type ledger struct {
	scenarios []dataset.Entry
	trials    []trialState
	evidence  verdict.Evidence
	// firstError is where evidence.FirstError comes from.
	firstError struct {
		index         TrialIndex
		startedMicros int64
	}

	open, openCritical           int32
	failed, failedCritical       int32
	countedTrials, countedFailed int32
}

func newLedger(run *Run, selected dataset.Selected) *ledger {
	spec := &run.Spec
	l := &ledger{
		scenarios: selected.Scenarios,
		trials:    make([]trialState, len(selected.Scenarios)*int(spec.Trials)),
		evidence: verdict.Evidence{
			Origin:  verdict.Origin{Name: run.Name, UID: run.UID, Revision: run.Revision, Harness: run.Harness},
			Content: func(scenario int) v1alpha1.Digest { return selected.Scenarios[scenario].ContentDigest() },
			K:       spec.Trials, Reducer: spec.Reducer, Policy: spec.Policy,
			Scenarios:  make([]verdict.Tally, len(selected.Scenarios)),
			UnknownIDs: selected.UnknownIDs, UnknownTags: selected.UnknownTags, MatchedNothing: selected.MatchedNothing,
		},
	}
	l.open = int32(len(l.trials))
	standings, k := make(verdict.Standings, len(l.trials)), int(spec.Trials)
	for i, entry := range selected.Scenarios {
		tally := verdict.Tally{ID: entry.ID, Risk: entry.Risk, Tier: entry.Tier, Trials: standings[i*k : (i+1)*k]}
		if tally.Critical(spec.Policy) {
			l.openCritical += spec.Trials
		}
		if tally.Counted(spec.Policy) {
			l.countedTrials += spec.Trials
		}
		l.evidence.Scenarios[i] = tally
	}
	return l
}

func (l *ledger) holds(index TrialIndex) bool { return index >= 0 && int(index) < len(l.trials) }

func (l *ledger) locate(index TrialIndex) (scenario int, trial int32) {
	return int(int32(index) / l.evidence.K), int32(index) % l.evidence.K
}

func (l *ledger) index(scenario int, trial int32) TrialIndex {
	return TrialIndex(int32(scenario)*l.evidence.K + trial)
}

func (l *ledger) find(id string, trial int32) (TrialIndex, bool) {
	scenario, found := slices.BinarySearchFunc(l.scenarios, id, func(e dataset.Entry, id string) int { return strings.Compare(e.ID, id) })
	return l.index(scenario, trial), found && trial < l.evidence.K
}

func (l *ledger) isOpen(index TrialIndex) bool { return *l.standing(index) == verdict.Open }

func (l *ledger) standing(index TrialIndex) *verdict.Standing {
	scenario, trial := l.locate(index)
	return &l.evidence.Scenarios[scenario].Trials[trial]
}

func (l *ledger) critical(scenario int) bool {
	return l.evidence.Scenarios[scenario].Critical(l.evidence.Policy)
}

func (l *ledger) apply(record *Record) {
	scenario, _ := l.locate(record.Index)
	tally := &l.evidence.Scenarios[scenario]
	switch record.Outcome {
	case trace.Pass:
		l.raise(record.Index, tally, verdict.Passed)
	case trace.Fail:
		l.raise(record.Index, tally, verdict.Failed)
		tally.Failure = earlier(tally.Failure, record)
	case trace.TestError:
		l.noteError(record)
		if record.Final {
			l.raise(record.Index, tally, verdict.Errored)
			tally.Error = earlier(tally.Error, record)
		}
	case trace.NotRun:
	}
}

func (l *ledger) noteError(record *Record) {
	if record.Cause == target.Throttled && !record.Final {
		return // waited out, which is no error
	}
	state := &l.trials[record.Index]
	if record.Cause.Transport() {
		state.transportErrors = min(state.transportErrors+1, maxTransportRetries)
	}
	first := &l.firstError
	if l.evidence.MetError == 0 || cmp.Or(cmp.Compare(record.Index, first.index), cmp.Compare(record.StartedMicros, first.startedMicros)) < 0 {
		l.evidence.FirstError, first.index, first.startedMicros = record.Message, record.Index, record.StartedMicros
	}
	if !state.metError {
		state.metError = true
		l.evidence.MetError++
	}
}

func (l *ledger) raise(index TrialIndex, tally *verdict.Tally, to verdict.Standing) {
	if standing := l.standing(index); to > *standing {
		l.count(tally, *standing, -1)
		l.count(tally, to, 1)
		*standing = to
	}
}

func (l *ledger) count(tally *verdict.Tally, of verdict.Standing, by int32) {
	critical := tally.Critical(l.evidence.Policy)
	switch of {
	case verdict.Open:
		l.open += by
		if critical {
			l.openCritical += by
		}
	case verdict.Errored:
		tally.Errored += by
	case verdict.Passed:
		tally.Passed += by
	case verdict.Failed:
		tally.Failed += by
		l.failed += by
		if critical {
			l.failedCritical += by
		}
		if tally.Counted(l.evidence.Policy) {
			l.countedFailed += by
		}
	}
}

// earlier keeps the lowest trial as the example, so that a status does not depend on timing.
func earlier(example *verdict.Example, record *Record) *verdict.Example {
	if example != nil && cmp.Or(cmp.Compare(example.Trial, record.Trial), cmp.Compare(example.Trace, record.TraceID)) <= 0 {
		return example
	}
	return &verdict.Example{Trial: record.Trial, Message: record.Message, Trace: record.TraceID}
}

// doomed says whether the run would be Failed even if every outstanding trial passed.
func (l *ledger) doomed() bool {
	return l.failedCritical > 0 || verdict.MissesPassRate(l.countedFailed, l.countedTrials, l.evidence.Policy)
}

func (l *ledger) errorBudgetSpent() bool {
	return l.evidence.MetError > verdict.ErrorBudget(int32(len(l.trials)), l.evidence.Policy)
}
