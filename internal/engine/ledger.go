package engine

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/verdict"
)

// ledger folds attempts into evidence, in the same way while running and while recovering.
type ledger struct {
	scenarios []dataset.Entry
	// sums are those of the scenarios' content.
	sums [][sha256.Size]byte
	// size is how many trials are planned.
	size            int
	metError        map[TrialIndex]bool
	transportErrors map[TrialIndex]int
	// awaiting holds the trials that an expert has yet to settle.
	awaiting map[TrialIndex]Record
	evidence verdict.Evidence
	// firstError is where evidence.FirstError comes from.
	firstError struct {
		index         TrialIndex
		startedMicros int64
	}

	// exploring holds the places of the scenarios with a simulated user, which the meter leaves out.
	exploring []int
	// changes counts how often the standing of a planned trial has risen.
	changes int

	openExploring                int32
	open, openCritical           int32
	failed, failedCritical       int32
	countedTrials, countedFailed int32
}

func newLedger(run *Run, selected dataset.Selected) *ledger {
	spec := &run.Spec
	l := &ledger{
		scenarios: selected.Scenarios, sums: make([][sha256.Size]byte, len(selected.Scenarios)),
		size:     len(selected.Scenarios) * int(spec.Trials),
		metError: map[TrialIndex]bool{}, transportErrors: map[TrialIndex]int{}, awaiting: map[TrialIndex]Record{},
		evidence: verdict.Evidence{
			Origin:    verdict.Origin{Name: run.Name, UID: run.UID, Revision: run.Revision, Harness: run.Harness},
			Baselines: run.comparedWith(),
			K:         spec.Trials, Reducer: spec.Reducer, Policy: spec.Policy,
			Scenarios:  make([]verdict.Tally, len(selected.Scenarios)),
			UnknownIDs: selected.UnknownIDs, UnknownTags: selected.UnknownTags, MatchedNothing: selected.MatchedNothing,
		},
	}
	l.evidence.Content = func(scenario int) v1alpha1.Digest { return v1alpha1.DigestFrom(l.sum(scenario)) }
	standings, k := make(verdict.Standings, l.size), int(spec.Trials)
	for i, entry := range selected.Scenarios {
		tally := verdict.Tally{ID: entry.ID, Risk: entry.Risk, Tier: entry.Tier, Trials: standings[i*k : (i+1)*k]}
		if tally.Explores = entry.Explores; tally.Explores {
			tally.Risk, tally.Tier = v1alpha1.RiskLow, ""
			l.exploring, l.openExploring = append(l.exploring, i), l.openExploring+spec.Trials
		}
		if tally.Critical(spec.Policy) {
			l.openCritical += spec.Trials
		}
		if tally.Counted(spec.Policy) {
			l.countedTrials += spec.Trials
		}
		l.evidence.Scenarios[i] = tally
	}
	l.open, l.evidence.Meter = int32(l.size), verdict.NewMeter(l.size-len(l.exploring)*k, spec.Policy.Budget)
	return l
}

// sum works each out once, and only when it is asked for.
func (l *ledger) sum(scenario int) [sha256.Size]byte {
	if l.sums[scenario] == [sha256.Size]byte{} {
		l.sums[scenario] = l.scenarios[scenario].ContentSum()
	}
	return l.sums[scenario]
}

func (l *ledger) planned(index TrialIndex) bool { return int(index) < l.size }

// extraRoom is how many trials each scenario may get beyond the planned ones.
func (l *ledger) extraRoom() int {
	if len(l.evidence.Baselines) == 0 {
		return 0
	}
	return verdict.MaxExtraTrials
}

func (l *ledger) holds(index TrialIndex) bool {
	return index >= 0 && int(index) < l.size+len(l.scenarios)*l.extraRoom()
}

func (l *ledger) locate(index TrialIndex) (scenario int, trial int32) {
	if l.planned(index) {
		return int(int32(index) / l.evidence.K), int32(index) % l.evidence.K
	}
	extra := int(index) - l.size
	return extra / verdict.MaxExtraTrials, l.evidence.K + int32(extra%verdict.MaxExtraTrials)
}

func (l *ledger) index(scenario int, trial int32) TrialIndex {
	if trial < l.evidence.K {
		return TrialIndex(int32(scenario)*l.evidence.K + trial)
	}
	return TrialIndex(l.size + scenario*verdict.MaxExtraTrials + int(trial-l.evidence.K))
}

func (l *ledger) find(id string, trial int32) (TrialIndex, bool) {
	scenario, found := slices.BinarySearchFunc(l.scenarios, id, func(e dataset.Entry, id string) int { return strings.Compare(e.ID, id) })
	return l.index(scenario, trial), found && int(trial-l.evidence.K) < l.extraRoom()
}

func (l *ledger) isOpen(index TrialIndex) bool {
	scenario, trial := l.locate(index)
	return l.evidence.Scenarios[scenario].Standing(trial) == verdict.Open
}

func (l *ledger) critical(scenario int) bool {
	return l.evidence.Scenarios[scenario].Critical(l.evidence.Policy)
}

func (l *ledger) apply(record *Record) {
	scenario, _ := l.locate(record.Index)
	tally := &l.evidence.Scenarios[scenario]
	l.noteAwaiting(record, tally)
	if !l.planned(record.Index) {
		l.applyExtra(record, tally)
		return
	}
	var scores []trace.Score
	if record.Outcome == trace.Fail || l.scenarios[scenario].Judged {
		scores = record.scores()
		l.noteScores(record, scores, tally)
	}
	switch record.Outcome {
	case trace.Pass:
		l.raise(record, tally, verdict.Passed)
	case trace.Fail:
		l.raise(record, tally, verdict.Failed)
		if example := earlier(tally.Failure, record); example != tally.Failure {
			tally.Failure, example.Cause = example, causeOf(scores)
		}
	case trace.TestError:
		l.noteError(record)
		if record.Final {
			l.raise(record, tally, verdict.Errored)
			tally.Error = earlier(tally.Error, record)
		}
	case trace.NotRun:
	}
}

// noteScores comes before the trial's standing rises.
func (l *ledger) noteScores(record *Record, scores []trace.Score, tally *verdict.Tally) {
	standing := tally.Trials[record.Trial]
	if record.Outcome == trace.Fail && standing < verdict.Failed && !tally.Explores {
		l.evidence.Graders.Failed(scores)
	}
	// The record that settles a trial may be replayed before the one that has its judgments.
	first := standing == verdict.Open || record.Cause == target.AwaitingExpert
	l.evidence.Graders.Judged(scores, first && record.Outcome != trace.NotRun && !tally.Explores)
}

func causeOf(scores []trace.Score) v1alpha1.FailureCause {
	for _, score := range scores {
		if score.Outcome == trace.Fail && score.Cause != "" {
			return score.Cause
		}
	}
	return ""
}

func (l *ledger) noteAwaiting(record *Record, tally *verdict.Tally) {
	var by int32
	switch _, waits := l.awaiting[record.Index]; {
	case waits && (record.Outcome == trace.Pass || record.Outcome == trace.Fail):
		delete(l.awaiting, record.Index)
		by = -1
	case !waits && record.Cause == target.AwaitingExpert && record.Final && tally.Standing(record.Trial) < verdict.Passed:
		kept := *record
		kept.Trace = nil
		l.awaiting[record.Index], by = kept, 1
	}
	if l.planned(record.Index) {
		tally.Awaiting += by
	}
}

func (l *ledger) applyExtra(record *Record, tally *verdict.Tally) {
	switch record.Outcome {
	case trace.Pass:
		tally.RecordExtra(record.Trial, verdict.Passed)
	case trace.Fail:
		tally.RecordExtra(record.Trial, verdict.Failed)
	case trace.TestError:
		l.noteError(record)
		if record.Final {
			tally.RecordExtra(record.Trial, verdict.Errored)
			tally.ExtraError = earlier(tally.ExtraError, record)
		}
	case trace.NotRun:
	}
}

func (l *ledger) noteError(record *Record) {
	if record.Cause == target.AwaitingExpert || (record.Cause == target.Throttled && !record.Final) {
		return // waiting is no error
	}
	if record.Cause.Transport() {
		l.transportErrors[record.Index]++
	}
	if record.Cause == target.SpansLost && !record.Final {
		return // it was cut off as a lost shard's trials are, which says nothing of the agent
	}
	if scenario, _ := l.locate(record.Index); !l.planned(record.Index) || l.scenarios[scenario].Explores {
		return
	}
	first := &l.firstError
	if l.evidence.MetError == 0 || cmp.Or(cmp.Compare(record.Index, first.index), cmp.Compare(record.StartedMicros, first.startedMicros)) < 0 {
		l.evidence.FirstError, first.index, first.startedMicros = record.Message, record.Index, record.StartedMicros
	}
	if !l.metError[record.Index] {
		l.metError[record.Index] = true
		l.evidence.MetError++
	}
}

func (l *ledger) raise(record *Record, tally *verdict.Tally, to verdict.Standing) {
	scenario, _ := l.locate(record.Index)
	if skipped, explores := slices.BinarySearch(l.exploring, scenario); !explores {
		l.evidence.Meter.Record(int(l.index(scenario-skipped, record.Trial)), to, time.Duration(record.DurationMicros)*time.Microsecond, l.costOf(record))
	}
	if standing := &tally.Trials[record.Trial]; to > *standing {
		l.count(tally, *standing, -1)
		l.count(tally, to, 1)
		*standing = to
		l.changes++
	}
}

// costOf asks no cost of a trial that got no reply to read it from. One 500 would otherwise void a cost budget for good.
func (l *ledger) costOf(record *Record) *float64 {
	budget := l.evidence.Policy.Budget
	if record.CostUSD == nil && !record.answered() && budget != nil && (budget.MeanCostUSD != nil || budget.TotalCostUSD != nil) {
		return new(0.0)
	}
	return record.CostUSD
}

func (l *ledger) count(tally *verdict.Tally, of verdict.Standing, by int32) {
	critical := tally.Critical(l.evidence.Policy)
	switch of {
	case verdict.Open:
		l.open += by
		if critical {
			l.openCritical += by
		} else if tally.Explores {
			l.openExploring += by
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
	// A gate can send a failure that is not critical to a person only once every critical trial is in.
	if l.failedCritical == 0 && l.openCritical > 0 && l.evidence.Origin.Revision != "" {
		return false
	}
	return l.failedCritical > 0 || verdict.MissesPassRate(l.countedFailed, l.countedTrials, l.evidence.Policy) || l.evidence.Meter.Exceeded() != ""
}

func (l *ledger) errorBudgetSpent() bool {
	return l.evidence.MetError > verdict.ErrorBudget(int32(l.size), l.evidence.Policy)
}
