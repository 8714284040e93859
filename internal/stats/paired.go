package stats

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

const (
	// significance is the level of the two-sided test.
	significance = 0.05
	// zPower adds the quantile of 80% power to z.
	zPower = 2.80
	// lossesToShow is the mean of a Poisson count that reaches six, the fewest losses that can be significant, four times in five.
	lossesToShow = 7.91
	// finestUnit is the least common multiple of 1 to 10.
	finestUnit = 2520
)

// Pair is one scenario in two runs: how many more passes this run had, in so many trials of each.
type Pair struct{ Gain, Trials int32 }

func (p Pair) difference() float64 { return float64(p.Gain) / float64(p.Trials) }

// Paired holds how many scenarios had each pair, which is all that a comparison needs.
type Paired map[Pair]int32

// Compare gives the figures of a comparison. There must be at least one pair.
func (p Paired) Compare() (result v1alpha1.Comparison) {
	var sum, squares, trials float64
	// Summing in a fixed order keeps the last bit, and so the rounding, the same everywhere.
	for _, pair := range slices.SortedFunc(maps.Keys(p), func(a, b Pair) int {
		return cmp.Or(cmp.Compare(a.Trials, b.Trials), cmp.Compare(a.Gain, b.Gain))
	}) {
		scenarios, d := p[pair], pair.difference()
		result.N += scenarios
		sum += float64(d * float64(scenarios))
		squares += float64(d * d * float64(scenarios))
		trials += float64(pair.Trials) * float64(scenarios)
		switch {
		case d > 0:
			result.Wins += scenarios
		case d < 0:
			result.Losses += scenarios
		default:
			result.Ties += scenarios
		}
	}

	// An imaginary win and loss keep the band from collapsing when nearly all scenarios tie.
	n := float64(result.N)
	centre := sum / (n + 2)
	variance := (squares+2)/(n+2) - float64(centre*centre)
	margin := float64(z * math.Sqrt(variance/(n+2)))
	result.Delta = Round(sum / n)
	result.NoiseBand = v1alpha1.Band{Low: Round(max(-1, centre-margin)), High: Round(min(1, centre+margin))}
	result.DetectableDrop = Round(detectableDrop(variance, n, trials/n))

	weights, observed := p.weigh()
	pValue := signFlip(weights, observed)
	result.PValue = Round(pValue)
	switch {
	case pValue >= significance:
		result.Outcome = v1alpha1.WithinNoise
	case observed < 0:
		result.Outcome = v1alpha1.Worse
	default:
		result.Outcome = v1alpha1.Better
	}
	return result
}

// detectableDrop is the usual minimum detectable effect, but no less than it takes for enough scenarios to
// lose a trial: with a steady agent the normal approximation promises more than an exact test can give.
func detectableDrop(variance, n, k float64) float64 {
	enoughLosses := 1 - math.Pow(max(0, 1-lossesToShow/n), 1/k)
	return min(1, max(zPower*math.Sqrt(variance/n), enoughLosses))
}

// weigh turns the differences into whole numbers. It returns how many scenarios had each size, and their signed sum.
// Where the trial counts have no small common multiple, sizes are rounded; that ignores signs, so the test stays exact.
func (p Paired) weigh() (weights map[int64]int32, sum int64) {
	unit := int64(1)
	for pair := range p {
		if pair.Gain != 0 && unit <= finestUnit {
			unit *= int64(pair.Trials) / gcd(unit, int64(pair.Trials))
		}
	}
	unit = min(unit, finestUnit)
	weights = map[int64]int32{}
	for pair, scenarios := range p {
		if weight := int64(math.Round(pair.difference() * float64(unit))); weight != 0 {
			weights[max(weight, -weight)] += scenarios
			sum += weight * int64(scenarios)
		}
	}
	return weights, sum
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
