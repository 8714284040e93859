// Package stats holds the estimators. Everything follows from each scenario's passes and valid trials.
package stats

import (
	"math"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// z is the normal quantile of a two-sided 95% interval.
const z = 1.959964

// Count is one scenario's result. Valid trials are those that passed or failed.
type Count struct{ Passes, Valid int32 }

// PassHat is the unbiased estimate that j trials all pass: C(passes, j) / C(valid, j).
func (c Count) PassHat(j int32) float64 {
	chance := 1.0
	for i := range j {
		chance *= float64(max(c.Passes-i, 0)) / float64(c.Valid-i)
	}
	return chance
}

// PassAt is the unbiased estimate that any of j trials passes.
func (c Count) PassAt(j int32) float64 {
	return 1 - Count{Passes: c.Valid - c.Passes, Valid: c.Valid}.PassHat(j)
}

func (c Count) reduce(reducer v1alpha1.Reducer) float64 {
	switch reducer {
	case v1alpha1.ReducerPassHatK:
		return c.PassHat(c.Valid)
	case v1alpha1.ReducerPassAtK:
		return c.PassAt(c.Valid)
	default:
		return c.PassHat(1)
	}
}

// Wilson is the 95% Wilson interval of a rate on n scenarios.
func Wilson(rate float64, n int32) (low, high float64) {
	if n == 0 {
		return 0, 1
	}
	size := float64(n)
	centre := rate + z*z/(2*size)
	margin := z * math.Sqrt(rate*(1-rate)/size+z*z/(4*size*size))
	scale := 1 + z*z/size
	return max(0, (centre-margin)/scale), min(1, (centre+margin)/scale)
}

// Round keeps the four decimals that a status shows. Adding zero turns -0 into 0.
func Round(value float64) float64 { return math.Round(value*1e4)/1e4 + 0 }

// ScenariosToClear is the least n at which the lower end of a rate's band reaches a threshold. It is false if there is none.
func ScenariosToClear(rate, threshold float64) (n int64, possible bool) {
	const most = 1e12
	needed := math.Ceil(z * z * threshold * (1 - threshold) / ((rate - threshold) * (rate - threshold)))
	if rate <= threshold || needed > most {
		return 0, false
	}
	return max(1, int64(needed)), true
}

// MaxFailuresToConfirm is the most failures that are asked of one scenario.
const MaxFailuresToConfirm = 100

// FailuresToConfirm is how often a scenario that passed all its baseline trials must fail, with no pass, to rule chance
// out. Whatever their flakiness, n unchanged scenarios then do so in at most 2.5% of runs. It is false if that takes too many.
func FailuresToConfirm(n, baselineTrials int32) (failures int32, possible bool) {
	b := float64(baselineTrials)
	for failures = 1; failures <= MaxFailuresToConfirm; failures++ {
		m := float64(failures)
		if float64(n)*math.Pow(b/(b+m), b)*math.Pow(m/(b+m), m) <= significance/2 {
			return failures, true
		}
	}
	return 0, false
}
