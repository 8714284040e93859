package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/google/uuid"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/verdict"
)

// Against three passes of each of these four scenarios, it takes five failures to confirm a suspect.
var compared = []string{"a", "b", "c", "d"}

func lenient(s *spec) { s.Trials, s.Concurrency, s.Policy.MinPassRate = 3, 12, new(0.0) }

// flawless completes the rig's run without a failure and returns it as a baseline.
func (r *rig) flawless() engine.NamedBaseline {
	r.t.Helper()
	must(r.t, r.work(r.t.Context(), 1, always(reaction{reply: good})))
	baseline, err := r.Baseline(r.t.Context(), "shop", "nightly")
	must(r.t, err)
	return engine.NamedBaseline{Name: "old", Baseline: baseline}
}

// next starts another run like the rig's.
func (r *rig) next(change func(*engine.Run)) *rig {
	r.t.Helper()
	run := *r.run
	run.UID = uuid.NewString()
	change(&run)
	must(r.t, r.CreateRun(r.t.Context(), &run, r.content))
	next := &rig{Store: r.Store, t: r.t, run: &run, content: r.content, endpoints: r.endpoints}
	next.restart(false)
	return next
}

// withBaseline runs a test on a run that is compared with a flawless one.
func withBaseline(t *testing.T, change func(*engine.Run), test func(*testing.T, *rig)) {
	t.Helper()
	withRig(t, compared, lenient, func(t *testing.T, first *rig) {
		baseline := first.flawless()
		test(t, first.next(func(run *engine.Run) {
			if run.Baselines = []engine.NamedBaseline{baseline}; change != nil {
				change(run)
			}
		}))
	})
}

// scripted has a letter for each trial of a scenario, the last for all further ones: p, f, or e for an unreadable reply.
func scripted(scripts map[string]string) *agent {
	return &agent{react: func(v visit) reaction {
		script := "p" + scripts[v.Scenario]
		return map[byte]reaction{
			'p': {after: time.Second, reply: good}, 'f': {after: time.Second, reply: bad}, 'e': {after: time.Second, cause: target.Unreadable},
		}[script[min(int(v.Trial)+1, len(script)-1)]]
	}}
}

func (a *agent) extraCalls() (calls []string) {
	for _, v := range a.visits {
		if v.Trial >= 3 {
			calls = append(calls, fmt.Sprint(v.Scenario, v.Trial))
		}
	}
	slices.Sort(calls)
	return calls
}

func reasonsOf(status *v1alpha1.EvalRunStatus) string {
	var reasons []string
	for _, finding := range status.Findings {
		reasons = append(reasons, string(finding.Reason))
	}
	return strings.Join(reasons, " ")
}

// failA delivers all planned trials, of which those of scenario a fail, and returns what was leased for that.
func (s *shard) failA() []engine.TrialIndex {
	s.rig.t.Helper()
	var attempts []engine.Attempt
	for _, index := range s.call() {
		attempts = append(attempts, map[bool]engine.Attempt{true: fail(index), false: pass(index)}[index < 3])
	}
	return s.call(attempts...)
}

var aFailed = counts{Planned: 12, Passed: 9, Failed: 3}

func TestSuspectsAreTriedAgain(t *testing.T) {
	for name, test := range map[string]struct {
		script  string
		calls   []string
		verdict v1alpha1.Verdict
		reasons string
	}{
		"until one pass":            {"fffp", []string{"a3"}, v1alpha1.VerdictPassed, ""},
		"until chance is ruled out": {"f", []string{"a3", "a4"}, v1alpha1.VerdictFailed, "ScenarioRegressed"},
		"past a stray TestError":    {"fffefp", []string{"a3", "a4", "a5"}, v1alpha1.VerdictPassed, ""},
		"until the third TestError": {"fffe", []string{"a3", "a4", "a5"}, v1alpha1.VerdictInconclusive, "SuspectUnsettled"},
	} {
		t.Run(name, func(t *testing.T) {
			withBaseline(t, nil, func(t *testing.T, r *rig) {
				agent := scripted(map[string]string{"a": test.script})
				must(t, r.work(t.Context(), 2, agent))
				status := r.expect(test.verdict, aFailed)
				equal(t, "reasons", test.reasons, reasonsOf(status))
				equal(t, "extra calls", test.calls, agent.extraCalls())
				equal(t, "confirmation trials", len(test.calls), int(status.Comparison.ConfirmationTrials))
				equal(t, "stored attempts", 3+len(test.calls), len(r.stored("a")))
				equal(t, "rate", 0.75, *status.Score.Rate)
			})
		})
	}
}

func TestAnExtraTrialIsLeasedRetriedAndRecoveredLikeAnyOther(t *testing.T) {
	withBaseline(t, nil, func(t *testing.T, r *rig) {
		x, y := r.shard("x"), r.shard("y")
		first := x.failA()
		equal(t, "trials leased", 1, len(first))
		equal(t, "suspects in progress", 1, r.coordinator.Progress().Confirming)

		r.restart(false)
		equal(t, "leased twice", nil, y.call())
		equal(t, "after x fell silent", first, y.idle(engine.LeaseTTL+time.Second))
		y.call(fault(first[0], target.Unavailable))
		equal(t, "after a TestError", first, y.idle(time.Second))

		second := y.call(fail(first[0]))
		r.restart(true)
		z := r.shard("z")
		equal(t, "after a restart", second, z.call())
		z.call(fail(second[0]))
		status := r.expect(v1alpha1.VerdictFailed, counts{Planned: 12, Passed: 9, Failed: 3, Reissued: 2})
		equal(t, "regressed", []string{"a"}, status.Comparison.Regressed)
	})
}

func TestALateFailureMakesANewSuspect(t *testing.T) {
	withBaseline(t, nil, func(t *testing.T, r *rig) {
		x := r.shard("x")
		ofA := x.failA()
		ofB := r.shard("late").call(fail(3), fail(4), fail(5))
		ofB = append(ofB, x.call()...)
		if len(ofB) != 1 || ofB[0] == ofA[0] {
			t.Fatalf("with %v out, %v was leased", ofA, ofB)
		}
		x.call(pass(ofA[0]))
		r.expect("", counts{Planned: 12, Passed: 6, Failed: 6})
	})
}

func TestALaterRunOfTheRevisionContinuesTheConfirmation(t *testing.T) {
	withBaseline(t, func(run *engine.Run) { run.Revision = "r1" }, func(t *testing.T, r *rig) {
		x := r.shard("x")
		x.call(fail(x.failA()[0]))
		must(t, r.coordinator.End(t.Context(), verdict.DeadlinePassed("1h")))
		equal(t, "reasons", "SuspectUnsettled", reasonsOf(r.expect(v1alpha1.VerdictInconclusive, aFailed)))

		// This agent would pass every trial that was run before.
		again, agent := r.next(func(*engine.Run) {}), scripted(map[string]string{"a": "ppppf"})
		must(t, again.work(t.Context(), 1, agent))
		oneCutOff := aFailed
		oneCutOff.Reissued = 1
		equal(t, "reasons", "ScenarioRegressed", reasonsOf(again.expect(v1alpha1.VerdictFailed, oneCutOff)))
		equal(t, "calls", 1, len(agent.visits))
	})
}

func TestTwoBaselinesShareTheExtraTrials(t *testing.T) {
	withBaseline(t, func(run *engine.Run) {
		thin := *run.Baselines[0].Baseline
		thin.Scenarios = slices.Clone(thin.Scenarios)
		thin.Scenarios[0].Trials = thin.Scenarios[0].Trials[:2]
		run.Baselines = append(run.Baselines, engine.NamedBaseline{Name: "thin", Baseline: &thin})
	}, func(t *testing.T, r *rig) {
		agent := scripted(map[string]string{"a": "ffffffp"})
		must(t, r.work(t.Context(), 1, agent))
		status := r.expect(v1alpha1.VerdictFailed, aFailed)
		equal(t, "extra calls", []string{"a3", "a4", "a5", "a6"}, agent.extraCalls())
		equal(t, "regressed", [][]string{{"a"}, nil}, [][]string{status.Comparison.Regressed, status.PinnedComparison.Regressed})
	})
}

func TestStopEarlyEndsTheConfirmationOfAFailedRun(t *testing.T) {
	stopEarly := func(run *engine.Run) { run.Spec.StopEarly = new(true) }
	withBaseline(t, stopEarly, func(t *testing.T, r *rig) {
		must(t, r.work(t.Context(), 1, scripted(map[string]string{"a": "f", "b": "fffeef"})))
		status := r.expect(v1alpha1.VerdictFailed, counts{Planned: 12, Passed: 6, Failed: 6})
		equal(t, "reasons", "ScenarioRegressed SuspectUnsettled", reasonsOf(status))
	})
	withRig(t, numbered("s", 6), func(s *spec) { lenient(s); s.Concurrency = 1 }, func(t *testing.T, first *rig) {
		baseline, agent := first.flawless(), always(reaction{after: time.Second, reply: bad})
		r := first.next(func(run *engine.Run) { stopEarly(run); run.Baselines = []engine.NamedBaseline{baseline} })
		must(t, r.work(t.Context(), 1, agent))
		equal(t, "reason", v1alpha1.ReasonWorseThanBaseline, r.status().Findings[0].Reason)
		equal(t, "extra calls of a run that is Worse", nil, agent.extraCalls())
	})
}

func TestOnlyARunWithABaselineTakesExtraTrials(t *testing.T) {
	withRig(t, compared, lenient, func(t *testing.T, r *rig) {
		if _, err := r.Sync(t.Context(), r.shard("x").request(pass(12))); !errors.Is(err, engine.ErrBadRequest) {
			t.Errorf("got %v", err)
		}
	})
}

func TestABaselineThatNobodyLookedUpIsMissing(t *testing.T) {
	withRig(t, compared, func(s *spec) { s.Baseline = &v1alpha1.Baseline{Run: "old"} }, func(t *testing.T, r *rig) {
		must(t, r.work(t.Context(), 1, always(reaction{reply: good})))
		equal(t, "reasons", "BaselineNotComparable", reasonsOf(r.expect(v1alpha1.VerdictInconclusive, counts{Planned: 4, Passed: 4})))
	})
}

func TestACostBudgetStopsARunEarlyAndAcrossARestart(t *testing.T) {
	withRig(t, compared, func(s *spec) {
		s.Concurrency, s.StopEarly, s.Policy.Budget = 1, new(true), &v1alpha1.Budget{TotalCostUSD: new(1.0)}
	}, func(t *testing.T, r *rig) {
		x := r.shard("x")
		costly := pass(x.call()[0])
		costly.CostUSD = new(0.75)
		x.call(costly)
		r.restart(true)
		must(t, r.work(t.Context(), 1, always(reaction{after: 2 * time.Second, reply: `{"events": [], "usage": {"costUSD": 0.5}}`})))

		status := r.expect(v1alpha1.VerdictFailed, counts{Planned: 4, Passed: 2, NotRun: 2, Reissued: 1})
		equal(t, "usage", &v1alpha1.RunUsage{TotalCostUSD: new(1.25), MeanCostUSD: new(0.625), P50LatencySeconds: 1, P95LatencySeconds: 2}, status.Usage)
		if _, err := r.Baseline(t.Context(), "shop", "nightly"); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("a partial run became a baseline: %v", err)
		}
	})
}

func TestConfirmationDoesNotDependOnHowResultsArrive(t *testing.T) {
	var baseline engine.NamedBaseline
	synctest.Test(t, func(t *testing.T) { baseline = newRig(t, openStore(t, t.TempDir()), compared, lenient).flawless() })
	rapid.Check(t, func(rt *rapid.T) {
		rapid.SyncTest(rt, func(rt *rapid.T) {
			first := newRig(rt, openStore(rt, t.TempDir()), compared, lenient)
			// Scenarios a to c are suspects, and fare differently from there on.
			script := append(slices.Repeat([]fate{{trace.Fail, ""}}, 9), slices.Repeat([]fate{{trace.Pass, ""}}, 3)...)
			script = append(script, slices.Repeat(rapid.SliceOfN(rapid.SampledFrom(fates[2:]), 20, 20).Draw(rt, "fates"), 21)...)
			newWorld := func() *world {
				r := first.next(func(run *engine.Run) { run.Baselines = []engine.NamedBaseline{baseline} })
				w := &world{rig: r, fates: script, shards: []*shard{r.shard("x"), r.shard("y")}, unanswered: map[*shard]*engine.SyncRequest{}}
				for range 2 {
					w.deliver(w.shards[0], w.next(w.shards[0], slices.Clone(w.shards[0].holding)))
				}
				return w
			}
			want, disturbed := newWorld().finish(), newWorld()
			for range 25 {
				disturbed.disturb(rt)
			}
			equal(rt, "status", want, disturbed.finish(),
				cmpopts.IgnoreFields(v1alpha1.EvalRunStatus{}, "CompletionTime", "Trials.Reissued"), cmpopts.IgnoreFields(v1alpha1.Failure{}, "Trace"))
		})
	})
}

func TestATrialWithoutAReplyDoesNotVoidACostBudget(t *testing.T) {
	withRig(t, numbered("s", 20), func(s *spec) { s.Policy.Budget = &v1alpha1.Budget{TotalCostUSD: new(1.0)} }, func(t *testing.T, r *rig) {
		must(t, r.work(t.Context(), 1, &agent{react: func(v visit) reaction {
			if v.Scenario == "s0001" {
				return reaction{cause: target.AgentError}
			}
			return reaction{reply: `{"events": [], "usage": {"costUSD": 0.01}}`}
		}}))
		r.expect(v1alpha1.VerdictPassed, counts{Planned: 20, Passed: 19, Failed: 1})
	})
}
