package engine

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/trial"
	"github.com/evalatch/evalatch/internal/verdict"
)

// ErrBadRequest marks a SyncRequest that no worker of this run could have made.
var ErrBadRequest = errors.New("bad sync request")

// LostFailures ends a run whose journal has gone back in time, since going on would roll those trials again.
var LostFailures = verdict.Interruption{
	Reason: v1alpha1.ReasonStoreLost, Message: "the store has lost failed trials of this run, as after a restore or a database's failover",
}

const maxMessage = 1000

// runState is a run in progress. It does no I/O and reads no clock; what must be kept goes into a Change.
type runState struct {
	run     *Run
	epoch   int64
	ledger  *ledger
	queue   *queue
	leases  leases
	retries retries
	pace    pace
	// drops are the attempts that may yet turn out to have been crashes.
	drops        []drop
	confirmation confirmation
	lastSync     time.Time
	mocks        func() []v1alpha1.Tool
	// denial is what the judge said in turning a request down, once the run could no longer pass.
	denial string
	// lostFailures says that the journal holds fewer than it once did.
	lostFailures bool
	// labels are by trace.
	labels map[string][]label.Label
}

func newRunState(run *Run, selected dataset.Selected) *runState {
	l := newLedger(run, selected)
	return &runState{
		run: run, ledger: l, queue: newQueue(l, *run.Spec.StopEarly), pace: newPace(run.Spec.RateLimit),
		mocks: sync.OnceValue(func() []v1alpha1.Tool { return trial.Mocks(selected.Scenarios) }),
	}
}

func (s *runState) replay(record *Record) {
	var known bool
	if record.Index, known = s.ledger.find(record.Scenario, record.Trial); !known {
		return
	}
	s.ledger.apply(record)
	s.pace.startedAt(time.UnixMicro(record.StartedMicros))
	if record.Outcome == trace.TestError && mayHaveCrashed(&record.Attempt) {
		s.drops = append(s.drops, drop{record: *record})
	}
}

// resume gives the stored leases a full term, since their workers could not call while nobody listened.
func (s *runState) resume(recovered Recovered, now time.Time) {
	s.epoch, s.ledger.evidence.Reissued = recovered.Epoch, recovered.Reissued
	for _, stored := range recovered.Leases {
		held := s.leases.of(stored.Worker)
		held.sequence, held.slots, held.expires = stored.Sequence, stored.Slots, now.Add(LeaseTTL)
		for _, index := range stored.Trials {
			if s.ledger.holds(index) {
				held.trials[index], s.queue.inherited[index] = struct{}{}, true
			}
		}
	}
	s.pace.resume(now, s.leases.held() > 0)
	s.resumeDrops(now)
	s.confirm()
}

func (s *runState) over() bool {
	settled := s.ledger.open == 0 && len(s.drops) == 0 && len(s.confirmation.pending) == 0
	return settled || s.lostFailures || s.denial != "" || (*s.run.Spec.StopEarly && (s.ledger.doomed() || s.confirmation.doomed))
}

func (s *runState) validate(request *SyncRequest) error {
	// Sequence 0 would pass for a repeat, and its attempts be acknowledged unread.
	if request.Sequence < 1 || request.Slots < 0 || request.Slots > s.run.Spec.Concurrency {
		return fmt.Errorf("%w: its sequence or its slots are out of range", ErrBadRequest)
	}
	for i := range request.Attempts {
		attempt := &request.Attempts[i]
		known := attempt.Outcome == trace.Pass || attempt.Outcome == trace.Fail || attempt.Outcome == trace.TestError
		if !known || !s.ledger.holds(attempt.Index) || len(attempt.TraceID) != 32 {
			return fmt.Errorf("%w: attempt %d is not of a trial of this run", ErrBadRequest, i)
		}
	}
	return nil
}

func (s *runState) sync(request *SyncRequest, endpoints []Endpoint, now time.Time, change *Change) *SyncReply {
	held := s.leases.of(request.Worker)
	if request.Sequence < held.sequence {
		return &SyncReply{} // overtaken by its own repeat; nobody waits for this reply
	}
	if now.Sub(s.lastSync) > outageGrace {
		s.leases.extendTo(now.Add(outageGrace))
	}
	s.lastSync, held.expires = now, now.Add(LeaseTTL)
	s.expire(now, change)

	if request.Sequence > held.sequence {
		change.Records = slices.Grow(change.Records, len(request.Attempts))
		for i := range request.Attempts {
			s.take(held, &request.Attempts[i], endpoints, now, change)
		}
		held.sequence = request.Sequence
	}
	s.convictCrashes(endpoints, now, change)
	s.confirm()
	returned := s.reclaimUnheard(held, request.Holding, now)
	if request.Leaving {
		held.expires = time.Time{}
		s.expire(now, change)
		return &SyncReply{Stop: true}
	}

	slotsBefore := held.slots
	reply := s.grant(held, request.Slots, endpoints, now)
	if len(request.Attempts) > 0 || len(reply.Assignments) > 0 || returned || held.slots != slotsBefore {
		change.Lease = held.durable()
	}
	if request.Sequence == 1 && s.run.Spec.Target.Container != nil {
		reply.Mocks = s.mocks()
	}
	return reply
}

// expire ends the leases that have run out, and counts their trials as issued again.
func (s *runState) expire(now time.Time, change *Change) {
	s.leases = slices.DeleteFunc(s.leases, func(held *lease) bool {
		if now.Before(held.expires) {
			return false
		}
		for index := range held.trials {
			if s.ledger.isOpen(index) {
				s.ledger.evidence.Reissued++
				s.queue.putBack(waitingTrial{index: index})
			}
		}
		change.EndedLeases = append(change.EndedLeases, held.worker)
		return true
	})
}

func (s *runState) unfinishedLeased() (trials int32) {
	for _, held := range s.leases {
		for index := range held.trials {
			if s.ledger.isOpen(index) {
				trials++
			}
		}
	}
	return trials
}

// reclaimUnheard takes back trials that the worker does not have, as after a reply that was lost.
func (s *runState) reclaimUnheard(held *lease, holding []TrialIndex, now time.Time) (reclaimed bool) {
	slices.Sort(holding)
	for index := range held.trials {
		if _, has := slices.BinarySearch(holding, index); !has {
			held.release(index)
			s.queue.putBack(waitingTrial{index: index, due: now})
			reclaimed = true
		}
	}
	return reclaimed
}

// take records an attempt. Only the trial's present holder decides whether it is tried again:
// an attempt from a lease that has expired still counts, but the trial is already back in the queue.
func (s *runState) take(held *lease, attempt *Attempt, endpoints []Endpoint, now time.Time, change *Change) {
	record := Record{Attempt: *attempt, Worker: held.worker}
	holder := held.release(attempt.Index)
	brokeCheck := attempt.Outcome == trace.Fail && attempt.Cause == ""
	if _, present := endpointOf(endpoints, attempt.Pod); !present && !brokeCheck {
		// Another pod may have had its address by then, and a pod that is shut down times out through no fault of its own.
		record.Outcome, record.Message = trace.NotRun, "set aside, because the pod is gone or is no longer the candidate"
	}

	if attempt.answered() || attempt.Outcome == trace.Fail {
		s.retries.Answered()
		s.pace.took(time.Duration(attempt.DurationMicros) * time.Microsecond)
	}
	switch record.Outcome {
	case trace.Pass, trace.Fail:
		if attempt.JudgeRetried {
			s.record(Record{Worker: held.worker, Attempt: Attempt{
				Index: attempt.Index, TraceID: attempt.TraceID, StartedMicros: attempt.StartedMicros,
				Outcome: trace.TestError, Cause: target.JudgeError, Message: "the judge gave an error or an unreadable answer, and was asked again",
			}}, change)
		}
	case trace.NotRun:
		if holder {
			s.ledger.evidence.Reissued++
			s.queue.putBack(waitingTrial{index: attempt.Index, due: now})
		}
	case trace.TestError:
		if holder {
			record.Final = !s.retry(&record, now)
		}
		if mayHaveCrashed(attempt) {
			s.drops = append(s.drops, drop{record, now.Add(crashGrace)})
		}
	}
	if s.record(record, change); record.Cause == target.AwaitingExpert && record.Final {
		s.settle(record, change)
	}
	// One 401 may be a slip of the provider's. Past the error budget, going on would only pay the agent for trials that nobody grades.
	if attempt.deniedByJudge() && s.ledger.errorBudgetSpent() {
		s.denial = attempt.Message
	}
}

// whyOver is for the trials that a run which is over has left.
func (s *runState) whyOver() verdict.Interruption {
	if s.lostFailures {
		return LostFailures
	}
	if s.denial != "" {
		return verdict.Interruption{Reason: v1alpha1.ReasonJudgeRefused, Message: "the judge takes no request; check its token, URL, model and quota: " + s.denial}
	}
	return verdict.Interruption{Reason: v1alpha1.ReasonTrialsNotRun, Message: "stopEarly ended the run, which could no longer pass"}
}

func (s *runState) retry(record *Record, now time.Time) bool {
	wait, again := s.retries.after(&record.Attempt, s.ledger, now)
	if again {
		if s.queue.putBack(waitingTrial{index: record.Index, due: now.Add(wait)}); record.Cause == target.SpansLost {
			s.ledger.evidence.Reissued++
		}
	} else if record.Cause == target.Throttled {
		record.Message = "throttled for longer than can be waited out: " + record.Message
	}
	return again
}

func (s *runState) record(record Record, change *Change) {
	scenario, trial := s.ledger.locate(record.Index)
	entry := s.ledger.scenarios[scenario]
	record.Scenario, record.Trial, record.Message = entry.ID, trial, v1alpha1.Truncate(record.Message, maxMessage)
	s.ledger.apply(&record)
	change.Records = append(change.Records, record)
	sum := s.ledger.sum(scenario) // the verdict would otherwise wait for those of all scenarios
	if !s.ledger.planned(record.Index) {
		s.follow(scenario)
	}
	if record.Outcome == trace.Fail && s.run.Spec.Target.Candidate != nil && s.ledger.critical(scenario) {
		change.CriticalFailures = append(change.CriticalFailures, CriticalFailure{
			Content: v1alpha1.DigestFrom(sum), Scenario: entry.ID, Run: s.run.Name, Message: record.Message,
		})
	}
}

func endpointOf(endpoints []Endpoint, pod string) (Endpoint, bool) {
	if i := slices.IndexFunc(endpoints, func(e Endpoint) bool { return e.Pod == pod }); i >= 0 {
		return endpoints[i], true
	}
	return Endpoint{}, false
}
