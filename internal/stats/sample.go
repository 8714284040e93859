package stats

import (
	"cmp"
	"maps"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Sample holds how many scenarios had each count, which is all that a score needs.
type Sample map[Count]int32

// Add records a scenario. One without a valid trial says nothing and is left out.
func (s Sample) Add(count Count) {
	if count.Valid > 0 {
		s[count]++
	}
}

// Score is the rate with its noise.
func (s Sample) Score(k int32, reducer v1alpha1.Reducer) v1alpha1.Score {
	// Summing in a fixed order keeps the last bit, and so the rounding, the same everywhere.
	counts := slices.SortedFunc(maps.Keys(s), func(a, b Count) int {
		return cmp.Or(cmp.Compare(a.Valid, b.Valid), cmp.Compare(a.Passes, b.Passes))
	})
	mean := func(leastValid int32, of func(Count) float64) (value float64, n int32) {
		for _, count := range counts {
			if count.Valid >= leastValid {
				value += float64(of(count) * float64(s[count]))
				n += s[count]
			}
		}
		return value / float64(max(n, 1)), n
	}

	rate, n := mean(1, func(c Count) float64 { return c.reduce(reducer) })
	low, high := Wilson(rate, n)
	score := v1alpha1.Score{N: n, K: k, Reducer: reducer, NoiseBand: v1alpha1.Band{Low: Round(low), High: Round(high)}}
	if n > 0 {
		score.Rate = new(Round(rate))
	}
	for count, scenarios := range s {
		score.FailedTrials += (count.Valid - count.Passes) * scenarios
	}
	for j := int32(1); j <= k; j++ {
		all, n := mean(j, func(c Count) float64 { return c.PassHat(j) })
		if n == 0 {
			break
		}
		atLeastOne, _ := mean(j, func(c Count) float64 { return c.PassAt(j) })
		score.PassHatK = append(score.PassHatK, Round(all))
		score.PassAtK = append(score.PassAtK, Round(atLeastOne))
	}
	return score
}
