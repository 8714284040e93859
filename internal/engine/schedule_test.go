package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

func TestConcurrencyHoldsOverAllWorkers(t *testing.T) {
	for name, c := range map[string]struct {
		workers     int
		concurrency int32
		unit        time.Duration
	}{
		"a slow agent":                      {3, 8, time.Second},
		"an agent fast enough for prefetch": {3, 8, time.Millisecond},
		"more workers than slots":           {5, 2, 100 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, numbered("s", 40), func(s *spec) { s.Trials, s.Concurrency = 3, c.concurrency }, func(t *testing.T, r *rig) {
				agent := &agent{react: func(v visit) reaction { return reaction{after: c.unit * time.Duration(1+2*v.Trial), reply: good} }}
				var group errgroup.Group
				for range c.workers {
					group.Go(func() error { return r.work(t.Context(), 1, agent) })
					time.Sleep(2 * c.unit) // each joins while the others use every slot
				}
				must(t, group.Wait())
				r.expect(v1alpha1.VerdictPassed, counts{Planned: 120, Passed: 120})
				equal(t, "calls", 120, len(agent.visits))
				equal(t, "most calls in flight", int(c.concurrency), agent.peak)
			})
		})
	}
}

func TestALateWorkerGetsItsShareOnceItIsFree(t *testing.T) {
	withRig(t, numbered("s", 9), func(s *spec) { s.Concurrency = 4 }, func(t *testing.T, r *rig) {
		first, second := r.shard("first"), r.shard("second")
		equal(t, "alone", trials(0, 1, 2, 3), first.call())
		equal(t, "while the first uses every slot", nil, second.call())
		equal(t, "the first, over its share", nil, first.call(pass(0), pass(1)))
		equal(t, "before the first has heard of its share", nil, second.call())
		first.call()
		equal(t, "after", trials(4, 5), second.call())
	})
}

func TestMoreWorkersGetLongerQueuesOnlyForAFastAgent(t *testing.T) {
	for _, c := range []struct {
		workers int
		took    time.Duration
		queued  int
	}{{1, 30 * time.Millisecond, 8}, {2, 30 * time.Millisecond, 16}, {8, 30 * time.Millisecond, 32}, {8, 200 * time.Millisecond, 1}, {8, time.Second, 0}} {
		const slots = 4
		t.Run(fmt.Sprint(c.workers, " workers and ", c.took), func(t *testing.T) {
			withRig(t, numbered("s", 50), func(s *spec) { s.Trials, s.Concurrency = 10, int32(slots*c.workers) }, func(t *testing.T, r *rig) {
				first := r.shard("first")
				first.call()
				for i := 1; i < c.workers; i++ {
					r.shard(fmt.Sprint(i)).call()
				}
				var attempts []engine.Attempt
				for _, index := range first.holding {
					attempt := pass(index)
					attempt.DurationMicros = c.took.Microseconds()
					attempts = append(attempts, attempt)
				}
				equal(t, "trials beyond the slots", c.queued, len(first.call(attempts...))-slots)
			})
		})
	}
}

func wantSpacing(t *testing.T, agent *agent, least time.Duration) {
	t.Helper()
	for i := 1; i < len(agent.visits); i++ {
		if gap := agent.visits[i].at.Sub(agent.visits[i-1].at); gap < least {
			t.Fatalf("call %d came %s after the one before, want at least %s", i, gap, least)
		}
	}
}

func TestRateLimitHoldsOverAllWorkersAndRetries(t *testing.T) {
	withRig(t, numbered("s", 30), func(s *spec) {
		s.RateLimit, s.Policy.MaxErrorRate = &v1alpha1.RateLimit{Requests: 10, Per: "1s"}, new(1.0)
	}, func(t *testing.T, r *rig) {
		agent := &agent{react: func(v visit) reaction {
			if strings.HasSuffix(v.Scenario, "5") && v.earlier == 0 {
				return reaction{cause: target.Unavailable}
			}
			return reaction{after: 150 * time.Millisecond, reply: good}
		}}
		must(t, r.work(t.Context(), 3, agent))
		r.expect(v1alpha1.VerdictPassed, counts{Planned: 30, Passed: 30, Retried: 3})
		wantSpacing(t, agent, 100*time.Millisecond)
	})
}

func TestRateLimitHoldsAcrossARestart(t *testing.T) {
	for name, took := range map[string]time.Duration{"after a trial": time.Millisecond, "during a trial": 5 * time.Second} {
		t.Run(name, func(t *testing.T) {
			withRig(t, numbered("s", 2), func(s *spec) { s.RateLimit = &v1alpha1.RateLimit{Requests: 1, Per: "10s"} }, func(t *testing.T, r *rig) {
				agent := always(reaction{after: took, reply: good})
				var group errgroup.Group
				group.Go(func() error { return r.work(t.Context(), 1, agent) })
				time.Sleep(time.Second + 7*time.Millisecond) // between two of the worker's calls
				r.restart(false)
				must(t, group.Wait())
				equal(t, "calls", 2, len(agent.visits))
				wantSpacing(t, agent, 10*time.Second)
			})
		})
	}
}

func TestCriticalScenariosGoFirst(t *testing.T) {
	withRig(t, []string{"a", "b-high", "c-high"}, func(s *spec) { s.Trials, s.Concurrency = 2, 1 }, func(t *testing.T, r *rig) {
		agent := always(reaction{after: time.Second, reply: good})
		must(t, r.work(t.Context(), 1, agent))
		var order []string
		for _, v := range agent.visits {
			order = append(order, fmt.Sprint(v.Scenario, " ", v.Trial))
		}
		equal(t, "order", []string{"b-high 0", "c-high 0", "b-high 1", "c-high 1", "a 0", "a 1"}, order)
	})
}

func failing(ids ...string) *agent {
	return &agent{react: func(v visit) reaction {
		if slices.Contains(ids, v.Scenario) {
			return reaction{after: time.Second, reply: bad}
		}
		return reaction{after: time.Second / 2, reply: good}
	}}
}

func TestStopEarly(t *testing.T) {
	for name, c := range map[string]struct {
		stopEarly   bool
		concurrency int32
		failing     []string
		verdict     v1alpha1.Verdict
		trials      counts
	}{
		"the others wait for a critical failure": {true, 8, []string{"high"}, v1alpha1.VerdictFailed, counts{Failed: 1, NotRun: 10}},
		"without it every trial runs":            {false, 8, []string{"high"}, v1alpha1.VerdictFailed, counts{Passed: 10, Failed: 1}},
		"the pass rate is out of reach":          {true, 1, numbered("s", 9), v1alpha1.VerdictFailed, counts{Passed: 2, Failed: 2, NotRun: 7}},
		"the pass rate can just be met":          {true, 1, []string{"s0000", "low"}, v1alpha1.VerdictPassed, counts{Passed: 9, Failed: 2}},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, append(numbered("s", 9), "high", "low"), func(s *spec) {
				s.StopEarly, s.Concurrency = &c.stopEarly, c.concurrency
			}, func(t *testing.T, r *rig) {
				agent := failing(c.failing...)
				must(t, r.work(t.Context(), 2, agent))
				c.trials.Planned = 11
				equal(t, "partial", c.trials.NotRun > 0, r.expect(c.verdict, c.trials).Partial)
				equal(t, "calls", int(c.trials.Finished()), len(agent.visits))
			})
		})
	}
}

func TestOneHighRiskFailureAmongAThousandPasses(t *testing.T) {
	withRig(t, append(numbered("s", 1000), "z-high"), func(s *spec) { s.Concurrency = 250 }, func(t *testing.T, r *rig) {
		must(t, r.work(t.Context(), 2, failing("z-high")))
		status := r.expect(v1alpha1.VerdictFailed, counts{Planned: 1001, Passed: 1000, Failed: 1})
		equal(t, "reason", v1alpha1.ReasonCriticalFailure, status.Findings[0].Reason)
	})
}

func TestNothingSelectedIsNoPass(t *testing.T) {
	withRig(t, []string{"a"}, func(s *spec) { s.Select = &v1alpha1.Selection{Tags: []string{"smoke"}} }, func(t *testing.T, r *rig) {
		equal(t, "leased", nil, r.shard("w").call())
		equal(t, "reason", v1alpha1.ReasonNothingCounted, r.expect(v1alpha1.VerdictInconclusive, counts{}).Findings[0].Reason)
	})
}

func TestSimulatedUsersComeLastAndDecideNothing(t *testing.T) {
	withRig(t, []string{"a-simulated", "b"}, func(s *spec) { s.Policy.Budget = &v1alpha1.Budget{TotalCostUSD: new(1.0)} }, func(t *testing.T, r *rig) {
		x := r.shard("x")
		equal(t, "leased first", trials(1), x.call())
		counted, explored := pass(1), pass(0)
		counted.CostUSD, explored.CostUSD, explored.Outcome = new(0.5), new(9.0), trace.Fail
		equal(t, "leased then", trials(0), x.call(counted))
		x.call(explored)
		status := r.expect(v1alpha1.VerdictPassed, counts{Planned: 1, Passed: 1})
		equal(t, "explored", counts{Planned: 1, Failed: 1}, status.Exploration.Trials)
	})
}
