package verdict_test

import (
	"math"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/stats"
	"github.com/evalatch/evalatch/internal/verdict"
)

// The sizes that `evalatch plan` advises must find the drop about four times in five, and half of them must not.
func TestSimulationOfTheAdvisedSize(t *testing.T) {
	t.Parallel()
	const runs = 300
	s := newSimulation(runs)
	for len(s.ids) < 2000 {
		s.ids = append(s.ids, s.ids[len(s.ids)-simulatedN]+"x")
	}
	for _, kind := range []struct {
		name string
		// chance is that of the scenario at a quantile.
		chance func(float64) float64
	}{
		{"flawless", func(float64) float64 { return 1 }},
		{"steady 0.9", func(float64) float64 { return 0.9 }},
		{"mixed", func(x float64) float64 { return 1 - math.Pow(x, 4) }},
		{"all or nothing", func(x float64) float64 { return math.Round(x + 0.1) }},
		{"hard", func(x float64) float64 { return x * x }},
	} {
		agentOf := func(n int32, kept float64) (a agent) {
			for i := range n {
				a = append(a, kept*kind.chance((float64(i)+0.5)/float64(n)))
			}
			return a
		}
		var steadiness stats.Steadiness
		for _, chance := range agentOf(1000, 1) {
			steadiness.Rate += chance / 1000
			steadiness.Flakiness += chance * (1 - chance) / 1000
		}
		power := func(drop float64, n, k int32) (found float64) {
			before, now := agentOf(n, 1), agentOf(n, 1-drop/steadiness.Rate)
			for range runs {
				e := s.run(now, k)
				e.Baselines = []verdict.NamedBaseline{{Name: "old", Baseline: s.run(before, k).Baseline()}}
				if verdict.Decide(e).Comparison.Outcome == v1alpha1.Worse {
					found += 1.0 / runs
				}
			}
			return found
		}
		for _, drop := range []float64{0.08, 0.2} {
			for _, k := range []int32{1, 3, 10} {
				n, _ := steadiness.ScenariosToFind(drop, k, 2000)
				found, half := power(drop, n, k), power(drop, n/2, k)
				t.Logf("%-14s drop %.2f, k=%-2d n=%-4d found in %.0f%%; with half the scenarios in %.0f%%", kind.name, drop, k, n, 100*found, 100*half)
				if found < 0.73 || half > 0.8 {
					t.Errorf("%s: n=%d, k=%d finds a drop of %v in %.2f of runs, and half that n in %.2f", kind.name, n, k, drop, found, half)
				}
			}
		}
	}
}
