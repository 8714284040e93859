package engine_test

import (
	"testing"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

// withCandidate gives the test a shard that holds every trial of a run on the pod p1.
func withCandidate(t *testing.T, ids []string, test func(*testing.T, *rig, *shard)) {
	t.Helper()
	withRig(t, ids, func(s *spec) { s.Target.Candidate = &v1alpha1.CandidateReference{Digest: "candidate"} }, func(t *testing.T, r *rig) {
		r.endpoints = []engine.Endpoint{{Pod: "p1", Ready: true}}
		w := r.shard("w")
		w.call()
		test(t, r, w)
	})
}

func onPod(attempt engine.Attempt) engine.Attempt {
	attempt.Pod = "p1"
	return attempt
}

func sticking(r *rig) (scenarios []string) {
	r.t.Helper()
	failures, err := r.CriticalFailures(r.t.Context(), "shop", "candidate")
	must(r.t, err)
	for _, failure := range failures {
		scenarios = append(scenarios, failure.Scenario)
	}
	return scenarios
}

func TestACrashFailsTheTrialThatThePodHad(t *testing.T) {
	drop := func(w *shard) { w.call(onPod(fault(0, target.Dropped))) }
	for name, beforeTheCrashShows := range map[string]func(*rig, *shard){
		"within the grace": func(_ *rig, w *shard) {
			drop(w)
			w.idle(engine.CrashGrace - time.Second)
		},
		"much later, on a pod that is not ready": func(r *rig, w *shard) {
			drop(w)
			r.endpoints = []engine.Endpoint{{Pod: "p1"}}
			w.idle(time.Minute)
		},
		"much later, on a killed pod whose trial has passed meanwhile": func(r *rig, w *shard) {
			other := r.shard("other")
			other.idle(engine.LeaseTTL)
			drop(w)
			other.call(onPod(pass(0)))
			r.endpoints = []engine.Endpoint{{Pod: "p1", Killed: true}}
			w.idle(time.Minute)
		},
		"after a restart": func(r *rig, w *shard) {
			drop(w)
			r.restart(false)
			w.idle(engine.CrashGrace - time.Second)
		},
		"on the last attempt": func(_ *rig, w *shard) {
			for range 2 {
				w.call(onPod(fault(0, target.Unavailable)))
				w.idle(time.Second)
			}
			drop(w)
		},
		"from a shard that lost its lease to one that passed": func(r *rig, w *shard) {
			other := r.shard("other")
			other.idle(engine.LeaseTTL)
			drop(w)
			other.call(onPod(pass(0)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			withCandidate(t, []string{"high"}, func(t *testing.T, r *rig, w *shard) {
				beforeTheCrashShows(r, w)
				equal(t, "trials that were leased again", 0, len(w.holding))
				r.endpoints = []engine.Endpoint{{Pod: "p1", Crashes: 1}}
				w.call()
				equal(t, "verdict", v1alpha1.VerdictFailed, r.status().Verdict)
				equal(t, "failures that stick", []string{"high"}, sticking(r))
			})
		})
	}
}

func TestADropIsNoCrashUnlessThatPodEnded(t *testing.T) {
	withCandidate(t, []string{"high"}, func(t *testing.T, r *rig, w *shard) {
		w.call(onPod(fault(0, target.Dropped)))
		r.endpoints = []engine.Endpoint{{Pod: "p1", Ready: true}, {Pod: "p2", Crashes: 1}}
		equal(t, "the retry", trials(0), w.idle(engine.CrashGrace))
		w.call(onPod(pass(0)))
		r.expect(v1alpha1.VerdictPassed, counts{Planned: 1, Passed: 1, Retried: 1})
	})
}

func TestThreeDropsWithoutACrashAreATestError(t *testing.T) {
	withCandidate(t, []string{"high"}, func(_ *testing.T, r *rig, w *shard) {
		for range 3 {
			w.call(onPod(fault(0, target.Dropped)))
			w.idle(engine.CrashGrace)
		}
		r.expect(v1alpha1.VerdictInconclusive, counts{Planned: 1, Errored: 1})
	})
}

func TestOnlyABrokenCheckCountsFromAPodThatIsGone(t *testing.T) {
	withCandidate(t, numbered("s", 4), func(t *testing.T, r *rig, w *shard) {
		r.endpoints = []engine.Endpoint{{Pod: "p2", Ready: true}}
		equal(t, "leased again", trials(1, 2, 3), w.call(onPod(fail(0)), onPod(pass(1)), onPod(fault(2, target.TimedOut)), onPod(fault(3, target.Dropped))))
		r.restart(false)
		r.expect("", counts{Planned: 4, Failed: 1, NotRun: 3, Reissued: 3})
		equal(t, "the pass, as it is kept", []trace.Outcome{trace.NotRun}, r.stored("s0001"))
		equal(t, "failures that stick, with none critical", nil, sticking(r))
	})
}

func TestTrialsWaitForReadyPodsAndGoToEach(t *testing.T) {
	withRig(t, numbered("s", 10), nil, func(t *testing.T, r *rig) {
		r.endpoints = []engine.Endpoint{{URL: "starting", Pod: "p0"}}
		time.AfterFunc(time.Minute, func() {
			r.set(func() {
				r.endpoints = append(r.endpoints, engine.Endpoint{URL: "one", Pod: "p1", Ready: true}, engine.Endpoint{URL: "two", Pod: "p2", Ready: true})
			})
		})
		agent, calls := failing(), map[string]int{}
		must(t, r.work(t.Context(), 2, agent))
		for _, v := range agent.visits {
			calls[v.URL]++
		}
		equal(t, "calls", map[string]int{"one": 5, "two": 5}, calls)
		r.expect(v1alpha1.VerdictPassed, counts{Planned: 10, Passed: 10})
	})
}
