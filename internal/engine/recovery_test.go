package engine_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/verdict"
)

var cancelled = verdict.Interruption{Reason: v1alpha1.ReasonCancelled, Message: "cancelled"}

func TestAnInterruptedRunResumesWithoutRepeatingATrial(t *testing.T) {
	withRig(t, numbered("s", 10), func(s *spec) { s.Concurrency = 2 }, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithTimeout(t.Context(), 1250*time.Millisecond)
		defer cancel()
		if err := r.work(ctx, 1, failing("s0000")); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("error = %v", err)
		}
		preview, err := r.coordinator.Preview(t.Context(), cancelled)
		must(t, err)
		equal(t, "preview", v1alpha1.VerdictInconclusive, preview.Verdict)
		r.expect("", counts{Planned: 10, Passed: 2, Failed: 1, NotRun: 7, Reissued: 2})
		equal(t, "a trial that was cut off", nil, r.stored("s0003"))

		r.restart(true)
		agent := failing()
		must(t, r.work(t.Context(), 2, agent))
		r.expect(v1alpha1.VerdictPassed, counts{Planned: 10, Passed: 9, Failed: 1, Reissued: 2})
		equal(t, "calls after resuming", 7, len(agent.visits))
	})
}

func TestLeasesOutliveTheCoordinator(t *testing.T) {
	for name, c := range map[string]struct {
		workersGone bool
		want        []engine.TrialIndex
	}{"on a cluster": {false, nil}, "unless its workers ended with it": {true, trials(1, 2)}} {
		t.Run(name, func(t *testing.T) {
			withRig(t, numbered("s", 4), func(s *spec) { s.Concurrency = 2 }, func(t *testing.T, r *rig) {
				w := r.shard("w")
				w.call()
				w.call(fail(0))
				time.Sleep(time.Hour)
				r.restart(c.workersGone)
				equal(t, "leased to another", c.want, r.shard("other").idle(engine.LeaseTTL-time.Second))
			})
		})
	}
}

func TestWhatTheJournalRefusesIsNotAcknowledged(t *testing.T) {
	for name, stored := range map[string]bool{"nothing was written": false, "it was written after all": true} {
		t.Run(name, func(t *testing.T) {
			withRig(t, []string{"a", "b"}, nil, func(t *testing.T, r *rig) {
				w := r.shard("w")
				w.call()
				for finished, attempt := range []engine.Attempt{fail(0), pass(1)} {
					r.commitErr, r.commitAnyway = errOutage, stored
					request := w.request(attempt)
					if reply, err := r.Sync(t.Context(), request); reply != nil || !errors.Is(err, errOutage) {
						t.Fatalf("reply = %+v, error = %v", reply, err)
					}
					equal(t, "verdicts announced", 0, r.finished)
					if stored {
						finished++
					}
					equal(t, "trials that the status shows", int32(finished), r.status().Trials.Finished())
					r.commitErr = nil
					equal(t, "leased again", nil, w.send(request))
				}
				r.expect(v1alpha1.VerdictFailed, counts{Planned: 2, Passed: 1, Failed: 1})
				equal(t, "stored", []trace.Outcome{trace.Fail}, r.stored("a"))
				equal(t, "verdicts announced", 1, r.finished)
			})
		})
	}
}

// A database fails over: a commit fails, and the standby lacks the last ones that were acknowledged.
func TestAJournalThatForgetsAFailureGivesItNoSecondRoll(t *testing.T) {
	for name, c := range map[string]struct {
		forgotten trace.Outcome
		want      v1alpha1.Verdict
	}{"a failure": {trace.Fail, v1alpha1.VerdictInconclusive}, "a pass": {trace.Pass, v1alpha1.VerdictFailed}} {
		t.Run(name, func(t *testing.T) {
			withRig(t, []string{"a", "b", "c"}, nil, func(t *testing.T, r *rig) {
				w := r.shard("w")
				w.call()
				w.call(fail(0), pass(1))
				r.commitErr, r.forgets = errOutage, func(record *engine.Record) bool { return record.Outcome == c.forgotten }
				if _, err := r.Sync(t.Context(), w.request(pass(2))); !errors.Is(err, errOutage) {
					t.Fatalf("error = %v", err)
				}
				r.commitErr = nil
				// Even a result for every trial, as from a shard that held the same ones, clears nothing.
				w.call(pass(0), pass(1), pass(2))
				stored, err := r.Run(t.Context(), r.run.UID)
				must(t, err)
				equal(t, "stored verdict", c.want, stored.Result.Verdict)
				equal(t, "names the loss", c.forgotten == trace.Fail, stored.Result.Findings[0].Reason == v1alpha1.ReasonStoreLost)
				_, err = r.Baseline(t.Context(), r.run.Namespace, r.run.Name)
				equal(t, "is a baseline", c.forgotten == trace.Pass, err == nil)
			})
		})
	}
}

func TestWorkEndsWhenTheJournalFails(t *testing.T) {
	withRig(t, []string{"a"}, nil, func(t *testing.T, r *rig) {
		err := r.work(t.Context(), 1, &agent{react: func(visit) reaction {
			r.set(func() { r.commitErr = errOutage })
			return reaction{reply: good}
		}})
		if !errors.Is(err, errOutage) {
			t.Errorf("error = %v", err)
		}
		r.expect("", counts{Planned: 1, NotRun: 1})
	})
}

func TestAnEarlierCoordinatorCannotDecide(t *testing.T) {
	withRig(t, []string{"a"}, nil, func(t *testing.T, r *rig) {
		w, earlier := r.shard("w"), r.coordinator
		w.call()
		r.restart(false)
		for range 2 { // nor does it take the run back
			if _, err := earlier.Sync(t.Context(), w.request(pass(0))); !errors.Is(err, engine.ErrTakenOver) {
				t.Fatalf("error = %v", err)
			}
		}
		w.call(fail(0))
		r.expect(v1alpha1.VerdictFailed, counts{Planned: 1, Failed: 1})
	})
}

func TestCancellingStopsTheWorkersAndKeepsAFailure(t *testing.T) {
	for reply, want := range map[string]struct {
		verdict v1alpha1.Verdict
		trials  counts
	}{
		good: {v1alpha1.VerdictInconclusive, counts{Planned: 2, Passed: 1, NotRun: 1}},
		bad:  {v1alpha1.VerdictFailed, counts{Planned: 2, Failed: 1, NotRun: 1}},
	} {
		t.Run(string(want.verdict), func(t *testing.T) {
			withRig(t, []string{"high", "low"}, nil, func(t *testing.T, r *rig) {
				agent := &agent{react: func(v visit) reaction {
					if v.Scenario == "low" {
						return reaction{after: time.Hour, reply: good}
					}
					return reaction{reply: reply}
				}}
				ended := make(chan error)
				go func() { ended <- r.work(t.Context(), 2, agent) }()
				time.Sleep(time.Second)
				must(t, r.coordinator.End(t.Context(), cancelled))
				must(t, <-ended)
				status := r.expect(want.verdict, want.trials)
				equal(t, "partial", true, status.Partial)

				time.Sleep(time.Minute)
				r.restart(false)
				must(t, r.coordinator.End(t.Context(), verdict.DeadlinePassed("1m")))
				equal(t, "status after a restart and another end", status, r.status())
			})
		})
	}
}
