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

// standing is a trial's outcome so far. A higher one replaces a lower one and never the reverse,
// so the order in which attempts arrive, and their arriving twice, change nothing.
type standing uint8

const (
	open standing = iota
	errored
	passed
	failed
)

type trialState struct {
	standing        standing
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

func newLedger(spec *v1alpha1.EvalRunSpec, selected dataset.Selected) *ledger {
	l := &ledger{
		scenarios: selected.Scenarios,
		trials:    make([]trialState, len(selected.Scenarios)*int(spec.Trials)),
		evidence: verdict.Evidence{
			K: spec.Trials, Reducer: spec.Reducer, Policy: spec.Policy,
			Scenarios:  make([]verdict.Tally, len(selected.Scenarios)),
			UnknownIDs: selected.UnknownIDs, UnknownTags: selected.UnknownTags, MatchedNothing: selected.MatchedNothing,
		},
	}
	l.open = int32(len(l.trials))
	for i, entry := range selected.Scenarios {
		tally := verdict.Tally{ID: entry.ID, Risk: entry.Risk, Tier: entry.Tier}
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

func (l *ledger) isOpen(index TrialIndex) bool { return l.trials[index].standing == open }

func (l *ledger) critical(scenario int) bool {
	return l.evidence.Scenarios[scenario].Critical(l.evidence.Policy)
}

func (l *ledger) apply(record *Record) {
	scenario, _ := l.locate(record.Index)
	tally := &l.evidence.Scenarios[scenario]
	switch record.Outcome {
	case trace.Pass:
		l.raise(record.Index, tally, passed)
	case trace.Fail:
		l.raise(record.Index, tally, failed)
		tally.Failure = earlier(tally.Failure, record)
	case trace.TestError:
		l.noteError(record)
		if record.Final {
			l.raise(record.Index, tally, errored)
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

func (l *ledger) raise(index TrialIndex, tally *verdict.Tally, to standing) {
	if state := &l.trials[index]; to > state.standing {
		l.count(tally, state.standing, -1)
		l.count(tally, to, 1)
		state.standing = to
	}
}

func (l *ledger) count(tally *verdict.Tally, of standing, by int32) {
	critical := tally.Critical(l.evidence.Policy)
	switch of {
	case open:
		l.open += by
		if critical {
			l.openCritical += by
		}
	case errored:
		tally.Errored += by
	case passed:
		tally.Passed += by
	case failed:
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
