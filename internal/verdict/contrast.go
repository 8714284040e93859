package verdict

import (
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Contrast compares any two runs as a run is compared with its baseline, and gives no verdict.
// The figures are nil if nothing pairs. The caveats say that, and whatever else weakens them.
func Contrast(before, after *Evidence) (figures *v1alpha1.Comparison, caveats []string) {
	paired := *after
	paired.Baselines = []NamedBaseline{{Name: before.Origin.Name, Baseline: before.outcomes()}}
	c := &paired.comparisons()[0]
	if c.obstacle != "" {
		return nil, []string{before.Origin.Name + " cannot be paired with the other: " + c.obstacle}
	}
	if !before.complete() || !after.complete() {
		caveats = append(caveats, "not all trials ran, and those that end first are no fair sample")
	}
	if differs := harnessDiffers(&facts{Evidence: after}, c); differs != "" {
		caveats = append(caveats, differs)
	}
	return c.figures, caveats
}

func (e *Evidence) complete() bool {
	return !slices.ContainsFunc(e.Scenarios, func(tally Tally) bool { return slices.Contains(tally.Trials, Open) })
}
