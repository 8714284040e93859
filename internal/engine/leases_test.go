package engine_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/verdict"
)

// takeOver lets one shard go silent with both trials of the run, until another gets them.
func takeOver(t *testing.T, r *rig) (silent, other *shard) {
	t.Helper()
	silent, other = r.shard("silent"), r.shard("other")
	equal(t, "leased", trials(0, 1), silent.call())
	equal(t, "within the lease's term", nil, other.idle(engine.LeaseTTL-time.Second))
	equal(t, "at its end", trials(0, 1), other.idle(time.Second))
	return silent, other
}

func TestAnExpiredLeaseIsIssuedAgainAndCounted(t *testing.T) {
	withRig(t, []string{"a", "b"}, nil, func(t *testing.T, r *rig) {
		_, other := takeOver(t, r)
		r.restart(false)
		r.expect("", counts{Planned: 2, NotRun: 2, Reissued: 2})
		other.call(pass(0), pass(1))
		r.expect(v1alpha1.VerdictPassed, counts{Planned: 2, Passed: 2, Reissued: 2})
	})
}

func TestAShardThatNeverReportsGivesNoPass(t *testing.T) {
	withRig(t, numbered("s", 3), func(s *spec) { s.Concurrency, s.Policy.MinPassRate = 2, new(0.0) }, func(t *testing.T, r *rig) {
		w := r.shard("w")
		w.call()
		equal(t, "leased", trials(2), w.call(pass(0), pass(1)))
		time.Sleep(time.Hour)
		r.expect("", counts{Planned: 3, Passed: 2, NotRun: 1})
		equal(t, "progress", engine.Progress{Planned: 3, Finished: 2}, r.coordinator.Progress())

		must(t, r.coordinator.End(t.Context(), verdict.DeadlinePassed("1h")))
		w.call(pass(2))
		status := r.expect(v1alpha1.VerdictInconclusive, counts{Planned: 3, Passed: 2, NotRun: 1})
		equal(t, "reason", v1alpha1.ReasonDeadlineExceeded, status.Findings[0].Reason)
	})
}

func TestWorkersTakeOverFromOneThatNeverReports(t *testing.T) {
	withRig(t, append(numbered("s", 20), "high"), nil, func(t *testing.T, r *rig) {
		r.shard("silent").call()
		must(t, r.work(t.Context(), 2, failing("high")))
		r.expect(v1alpha1.VerdictFailed, counts{Planned: 21, Passed: 20, Failed: 1, Reissued: 8})
	})
}

func TestALateFailWins(t *testing.T) {
	for name, lateFirst := range map[string]bool{"over an earlier pass": false, "over a later pass": true} {
		t.Run(name, func(t *testing.T) {
			withRig(t, []string{"a-high", "b"}, nil, func(t *testing.T, r *rig) {
				silent, other := takeOver(t, r)
				if lateFirst {
					silent.call(fail(0))
					other.call(pass(0))
				} else {
					other.call(pass(0))
					silent.call(fail(0))
				}
				r.restart(false)
				other.call(pass(1))
				r.expect(v1alpha1.VerdictFailed, counts{Planned: 2, Passed: 1, Failed: 1, Reissued: 2})
				equal(t, "stored attempts", 2, len(r.stored("a-high")))
			})
		})
	}
}

func TestALateErrorDoesNotEndATrialThatAnotherHolds(t *testing.T) {
	withRig(t, []string{"a", "b"}, nil, func(t *testing.T, r *rig) {
		silent, other := takeOver(t, r)
		other.call(pass(1))
		silent.call(fault(0, target.Unreadable))
		other.call(fail(0))
		r.expect(v1alpha1.VerdictFailed, counts{Planned: 2, Passed: 1, Failed: 1, Retried: 1, Reissued: 2})
	})
}

func TestACallWhoseReplyWasLostCanBeRepeated(t *testing.T) {
	withRig(t, numbered("s", 4), func(s *spec) { s.Concurrency = 2 }, func(t *testing.T, r *rig) {
		w := r.shard("w")
		w.call()
		request := w.request(fail(0), fault(1, target.Unavailable))
		for range 3 {
			_, err := r.Sync(t.Context(), request)
			must(t, err)
		}
		equal(t, "leased by the repeat", trials(2), w.send(request))
		equal(t, "the retry", trials(1), w.idle(time.Second))

		_, err := r.Sync(t.Context(), request)
		must(t, err)
		equal(t, "after an overtaken copy", trials(3), w.call(pass(2)))
		w.call(fault(1, target.Unavailable))
		equal(t, "the second retry, which no repeat has used up", trials(1), w.idle(time.Second))
		r.expect("", counts{Planned: 4, Passed: 1, Failed: 1, NotRun: 2, Retried: 1})
		equal(t, "stored", []trace.Outcome{trace.Fail}, r.stored("s0000"))
	})
}

func TestAnAbandonedCallTakesNothingFromItsRepeat(t *testing.T) {
	withRig(t, []string{"a", "b"}, nil, func(t *testing.T, r *rig) {
		w, other := r.shard("w"), r.shard("other")
		request := w.request()
		equal(t, "leased", trials(0, 1), w.send(request))
		abandoned, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := r.Sync(abandoned, request); !errors.Is(err, context.Canceled) {
			t.Errorf("error = %v", err)
		}
		equal(t, "leased to another", nil, other.call())
	})
}

func TestAnOutageCostsNoWorkerItsLease(t *testing.T) {
	withRig(t, []string{"a", "b"}, nil, func(t *testing.T, r *rig) {
		busy, idle := r.shard("busy"), r.shard("idle")
		busy.call()
		r.listErr = errOutage
		time.Sleep(time.Minute)
		request := busy.request(pass(0), pass(1))
		if _, err := r.Sync(t.Context(), request); !errors.Is(err, errOutage) {
			t.Fatalf("error = %v", err)
		}
		r.listErr = nil
		equal(t, "leased to the first one back", nil, idle.idle(engine.OutageGrace))
		busy.send(request)
		r.expect(v1alpha1.VerdictPassed, counts{Planned: 2, Passed: 2})
	})
}

func TestAReplacementGetsTheTrialsOfTheOnlyWorker(t *testing.T) {
	withRig(t, []string{"a"}, nil, func(t *testing.T, r *rig) {
		r.shard("lost").call()
		time.Sleep(time.Minute)
		equal(t, "leased", trials(0), r.shard("replacement").idle(engine.OutageGrace+time.Second))
	})
}

func TestABadRequestChangesNothing(t *testing.T) {
	withRig(t, []string{"a", "b"}, nil, func(t *testing.T, r *rig) {
		for name, spoil := range map[string]func(*engine.SyncRequest){
			"no sequence":       func(q *engine.SyncRequest) { q.Sequence = 0 },
			"too many slots":    func(q *engine.SyncRequest) { q.Slots = 9 },
			"an unplanned one":  func(q *engine.SyncRequest) { q.Attempts[1].Index = 2 },
			"a negative index":  func(q *engine.SyncRequest) { q.Attempts[1].Index = -1 },
			"no outcome":        func(q *engine.SyncRequest) { q.Attempts[1].Outcome = "" },
			"no trace identity": func(q *engine.SyncRequest) { q.Attempts[1].TraceID = "" },
		} {
			request := r.shard("w").request(pass(0), pass(1))
			spoil(request)
			if _, err := r.Sync(t.Context(), request); !errors.Is(err, engine.ErrBadRequest) {
				t.Errorf("%s: error = %v", name, err)
			}
		}
		r.expect("", counts{Planned: 2, NotRun: 2})
	})
}
