package verdict_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/verdict"
)

var simulatedRuns = flag.Int("runs", 2000, "how many runs each case of an unchanged agent makes; the others make a quarter")

const simulatedN, simulatedK = 100, 3

// agent is each scenario's chance of passing.
type agent []float64

func steady(chance float64) agent { return slices.Repeat(agent{chance}, simulatedN) }

// mixed has scenarios of every difficulty, most of them easy: the mean is 0.8.
func mixed() agent {
	a := make(agent, simulatedN)
	for i := range a {
		a[i] = 1 - math.Pow((float64(i)+0.5)/simulatedN, 4)
	}
	return a
}

type simulation struct {
	random *rand.Rand
	ids    []string
	runs   int
}

func newSimulation(runs int) *simulation {
	s := &simulation{random: rand.New(rand.NewPCG(1, 1)), runs: runs}
	for i := range simulatedN {
		s.ids = append(s.ids, fmt.Sprint("s", i))
	}
	return s
}

func (s *simulation) try(chance float64) verdict.Standing {
	if s.random.Float64() < chance {
		return verdict.Passed
	}
	return verdict.Failed
}

// run has no minPassRate, so that only a comparison can block it.
func (s *simulation) run(a agent, k int32) *verdict.Evidence {
	e := evidence()
	e.K, e.Policy.MinPassRate = k, new(0.0)
	e.Content = func(i int) v1alpha1.Digest { return v1alpha1.Digest(s.ids[i]) }
	e.Scenarios = make([]verdict.Tally, len(a))
	for i, chance := range a {
		tally := &e.Scenarios[i]
		*tally = verdict.Tally{ID: s.ids[i], Risk: medium, Failure: &verdict.Example{}, Trials: make(verdict.Standings, k)}
		for trial := range k {
			if tally.Trials[trial] = s.try(chance); tally.Trials[trial] == verdict.Passed {
				tally.Passed++
			} else {
				tally.Failed++
			}
		}
	}
	return e
}

// shares are of the runs, but for extraCalls, which is of the planned trials, and detectableDrop, which is a mean.
type shares struct{ blocked, worse, firstRegressed, extraCalls, detectableDrop float64 }

// measure compares an agent with fresh baselines of another, one for each k given.
func (s *simulation) measure(before, now agent, baselineKs ...int32) (got shares) {
	one := 1 / float64(s.runs)
	count := func(share *float64, happened bool) {
		if happened {
			*share += one
		}
	}
	for range s.runs {
		e := s.run(now, simulatedK)
		for _, k := range baselineKs {
			e.Baselines = append(e.Baselines, verdict.NamedBaseline{Name: "old", Baseline: s.run(before, k).Baseline()})
		}
		calls := confirm(e, func(scenario int, _ int32) verdict.Standing { return s.try(now[scenario]) })
		status := verdict.Decide(e)
		count(&got.blocked, status.Verdict != passed)
		count(&got.worse, status.Comparison.Outcome == v1alpha1.Worse)
		count(&got.firstRegressed, status.Verdict == failed && slices.Contains(status.Comparison.Regressed, s.ids[0]))
		got.extraCalls += one * float64(calls) / (simulatedN * simulatedK)
		got.detectableDrop += one * status.Comparison.DetectableDrop
	}
	return got
}

func TestSimulationOfAnUnchangedAgent(t *testing.T) {
	t.Parallel()
	s := newSimulation(*simulatedRuns)
	// A suspect is likeliest to be confirmed wrongly at a pass chance of b/(b+m), and costliest to clear at about 1/4.
	for _, test := range []struct {
		baselineKs []int32
		chance     string
		agent      agent
	}{
		{[]int32{3}, "mixed", mixed()},
		{[]int32{3}, "0.9", steady(0.9)},
		{[]int32{3}, "0.5", steady(0.5)},
		{[]int32{3}, "0.15", steady(0.15)},
		{[]int32{1}, "0.5", steady(0.5)},
		{[]int32{2}, "0.25", steady(0.25)},
		{[]int32{2}, "0.04", steady(0.04)},
		{[]int32{5}, "0.38", steady(0.38)},
		{[]int32{10}, "0.71", steady(0.71)},
		{[]int32{3, 3}, "mixed", mixed()},
		{[]int32{3, 3}, "0.15", steady(0.15)},
	} {
		got := s.measure(test.agent, test.agent, test.baselineKs...)
		t.Logf("baseline k=%v, pass chance %s: blocked in %.1f%%, %.1f%% more calls", test.baselineKs, test.chance, 100*got.blocked, 100*got.extraCalls)
		// Each baseline has its own chance of a false alarm.
		if got.blocked > 0.05*float64(len(test.baselineKs)) || got.extraCalls > 0.05 {
			t.Errorf("%v at %s: %+v", test.baselineKs, test.chance, got)
		}
	}
}

func TestSimulationOfOneBrokenScenario(t *testing.T) {
	t.Parallel()
	s := newSimulation(*simulatedRuns / 4)
	for _, baselineK := range []int32{2, 3, 5, 10} {
		before, now := mixed(), mixed()
		before[0], now[0] = 1, 0
		got := s.measure(before, now, baselineK)
		t.Logf("baseline k=%-2d caught in %.1f%%; the sign-flip test alone says Worse in %.1f%%", baselineK, 100*got.firstRegressed, 100*got.worse)
		if got.firstRegressed < 0.99 {
			t.Errorf("against k=%d: %+v", baselineK, got)
		}
	}
}

func TestSimulationOfTheDetectableDrop(t *testing.T) {
	t.Parallel()
	s := newSimulation(*simulatedRuns / 4)
	for _, test := range []struct {
		chance    float64
		baselineK int32
	}{{1, 1}, {1, 3}, {0.9, 3}, {0.7, 1}, {0.7, 3}, {0.5, 3}} {
		before := steady(test.chance)
		drop := s.measure(before, before, test.baselineK).detectableDrop
		found := s.measure(before, steady(test.chance-drop), test.baselineK).worse
		t.Logf("pass chance %.1f, baseline k=%d: a drop of the reported %.3f is found in %.0f%%", test.chance, test.baselineK, drop, 100*found)
		if found < 0.6 {
			t.Errorf("%+v: the reported drop of %.3f promises too much", test, drop)
		}
	}
}
