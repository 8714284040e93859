package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/stats"
)

// tooRare is the chance, over all past runs, under which failures are not put down to flakiness.
const tooRare = 0.05

// Flakiness says how likely an unchanged agent is to be blocked by a failed trial of a critical scenario.
type Flakiness struct {
	// Measured counts the critical scenarios that the chance covers, and Trials their past trials.
	Measured int32 `json:"measured"`
	Trials   int32 `json:"trials"`
	// Block is absent if none is measured.
	Block *Chance `json:"block,omitempty"`
	// Flaky are those of them that have failed, the likeliest to block first.
	Flaky []FlakyScenario `json:"flaky"`
	// Broken are scenarios with runs that were left out, since every trial failed in them.
	Broken []BrokenScenario `json:"broken"`
	// Unmeasured are critical scenarios without a past trial to go by.
	Unmeasured []string `json:"unmeasured"`
}

// Chance is an estimate with its 95% band.
type Chance struct {
	Chance    float64       `json:"chance"`
	NoiseBand v1alpha1.Band `json:"noiseBand"`
}

// FlakyScenario is a critical scenario that has both passed and failed.
type FlakyScenario struct {
	ID     string `json:"id"`
	Failed int32  `json:"failed"`
	Trials int32  `json:"trials"`
	// Block is the chance that one of its k trials fails.
	Block Chance `json:"block"`
	// Unproven says that it never both passed and failed within one run, so its failures may be those of broken candidates.
	Unproven bool `json:"unproven,omitempty"`
}

// BrokenScenario is a critical scenario that some runs could not pass at all.
type BrokenScenario struct {
	ID   string `json:"id"`
	Runs int32  `json:"runs"`
	// Still says that the latest run with this scenario is among them.
	Still bool `json:"still,omitempty"`
}

func (h *History) flakiness() *Flakiness {
	f, k := &Flakiness{Flaky: []FlakyScenario{}, Broken: []BrokenScenario{}, Unmeasured: []string{}}, float64(h.subject.Spec.Trials)
	var logPass, shares, inverseTrials float64
	for place, entry := range h.subject.Scenarios {
		if !h.subject.critical(entry) {
			continue
		}
		record := h.recordOf(place)
		if record.broken.Runs > 0 {
			record.broken.ID = entry.ID
			f.Broken = append(f.Broken, record.broken)
		}
		count := record.count
		if count.Valid == 0 {
			f.Unmeasured = append(f.Unmeasured, entry.ID)
			continue
		}
		f.Measured, f.Trials = f.Measured+1, f.Trials+count.Valid
		logPass += math.Log1p(-failureShare(count))
		shares += failureShare(count)
		inverseTrials += 1 / float64(count.Valid)
		if failed := count.Valid - count.Passes; failed > 0 {
			f.Flaky = append(f.Flaky, FlakyScenario{
				ID: entry.ID, Failed: failed, Trials: count.Valid, Block: anyFailure(failureShare(count), count.Valid, k), Unproven: !record.wavered,
			})
		}
	}
	if scenarios := float64(f.Measured); scenarios > 0 {
		// Together they are like one scenario with the geometric mean of their pass shares. Those with few trials set how well it is known.
		seen := int32(math.Round(scenarios * scenarios / inverseTrials))
		f.Block = new(anyFailure(-math.Expm1(logPass/scenarios), seen, k*scenarios))
		// Where one scenario has most of the failures, the chance is less well known than that makes out, at either end.
		f.Block.NoiseBand.Low = anyFailure(shares/scenarios, seen, k*scenarios).NoiseBand.Low
		for _, flaky := range f.Flaky {
			f.Block.NoiseBand.High = max(f.Block.NoiseBand.High, flaky.Block.NoiseBand.High)
		}
	}
	slices.SortStableFunc(f.Flaky, func(a, b FlakyScenario) int { return cmp.Compare(b.Block.Chance, a.Block.Chance) })
	return f
}

// anyFailure is the chance of a failure in the coming trials, at a share of failures that was seen in so many.
func anyFailure(share float64, seen int32, coming float64) Chance {
	at := func(share float64) float64 { return stats.Round(1 - math.Pow(1-share, coming)) }
	low, high := stats.Wilson(share, seen)
	return Chance{Chance: at(share), NoiseBand: v1alpha1.Band{Low: at(low), High: at(high)}}
}

// record is one scenario's past, with what looks broken apart.
type record struct {
	count stats.Count
	// wavered says that one run had both a pass and a failure, which one agent can only have by chance.
	wavered bool
	broken  BrokenScenario
}

func (h *History) recordOf(place int) (r record) {
	var counts []stats.Count
	var usual stats.Count
	for _, run := range h.runs {
		if count, found := run.critical[place]; found && run.Broken == "" {
			if counts = append(counts, count); count.Passes > 0 {
				usual, r.wavered = sum(usual, count), r.wavered || count.Passes < count.Valid
			}
		}
	}
	// A few trials that mostly passed may have been lucky, so they get an imaginary pass and failure.
	usualShare := failureShare(sum(usual, stats.Count{Passes: 1, Valid: 2}))
	for i, count := range counts {
		// One failed trial alone, as with k = 1 or a run that stopped early, could be either, and is taken for flakiness.
		byChance := usual.Valid > 0 && (count.Valid == 1 || r.wavered && float64(len(counts))*chanceOfFailing(count, usualShare) >= tooRare)
		if count.Passes > 0 || byChance {
			r.count = sum(r.count, count)
		} else {
			r.broken.Runs, r.broken.Still = r.broken.Runs+1, r.broken.Still || i == 0
		}
	}
	return r
}
