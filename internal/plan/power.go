package plan

import (
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/stats"
)

const (
	assumedRate = 0.9
	// assumedCorrelation, of two trials of one scenario, is about what tau-bench's published pass^k figures imply.
	assumedCorrelation = 0.45
	// MostTrials is the highest k that a spec takes.
	MostTrials    = 100
	mostScenarios = 100_000_000
)

// Power says which drops in the pass rate a comparison with a baseline of the same k finds four times in five.
type Power struct {
	Drop float64 `json:"drop"`
	// Enough says that the run as it stands finds Drop.
	Enough bool `json:"enough"`
	// DetectableDrop is the smallest that it finds. It is absent if the scenarios are too few for any.
	DetectableDrop *float64 `json:"detectableDrop,omitempty"`
	// Sizes are the fewest scenarios that find Drop, for several k. There are none if the rate cannot fall that far.
	Sizes []Size `json:"sizes"`
	// KAtThisN is the least k that finds Drop with the counted scenarios as they are. It is absent if none does.
	KAtThisN int32 `json:"kAtThisN,omitempty"`

	// Steadiness is what all this assumes of the agent.
	stats.Steadiness
	// From names the run that it was measured in, if any. FlakinessAssumed says that no run had the two trials to measure it.
	From             string `json:"from,omitempty"`
	FlakinessAssumed bool   `json:"flakinessAssumed,omitempty"`
}

// Size is n counted scenarios with k trials each.
type Size struct {
	N int32 `json:"n"`
	K int32 `json:"k"`
}

func (h *History) power(drop float64, n int32) *Power {
	p, k := &Power{Drop: drop, Sizes: []Size{}}, h.subject.Spec.Trials
	p.measure(h.typicalRun())
	p.Enough = p.Finds(drop, n, k)
	if smallest, possible := p.SmallestDrop(n, k); possible {
		p.DetectableDrop = &smallest
	}
	if trials, possible := p.TrialsToFind(drop, n, MostTrials); possible {
		p.KAtThisN = trials
	}
	for _, trials := range slices.Compact(slices.Sorted(slices.Values([]int32{1, 3, 5, 10, k}))) {
		if scenarios, possible := p.ScenariosToFind(drop, trials, mostScenarios); possible {
			p.Sizes = append(p.Sizes, Size{N: scenarios, K: trials})
		}
	}
	return p
}

// typicalRun stands for the baseline: the latest complete run that Passed, or else the latest that is not taken for broken.
func (h *History) typicalRun() (typical *pastRun) {
	for _, run := range slices.Backward(h.runs) {
		counted := run.result.Counted
		usable := !run.result.Partial && run.Broken == "" && counted != nil && counted.N > 0 && counted.PassHatK[0] > 0
		if usable && (typical == nil || typical.Verdict != v1alpha1.VerdictPassed || run.Verdict == v1alpha1.VerdictPassed) {
			typical = run
		}
	}
	return typical
}

func (p *Power) measure(run *pastRun) {
	p.Rate, p.FlakinessAssumed = assumedRate, true
	if run != nil {
		counted := run.result.Counted
		p.From, p.Rate, p.FlakinessAssumed = run.Name, counted.PassHatK[0], len(counted.PassHatK) < 2
	}
	if p.FlakinessAssumed {
		p.Flakiness = stats.Round(p.Rate * (1 - p.Rate) * (1 - assumedCorrelation))
		return
	}
	// A run in which no scenario wavered may have missed that by one trial.
	counted := run.result.Counted
	p.Flakiness = stats.Round(min(p.Rate, max(p.Rate-counted.PassHatK[1], 1/(float64(counted.N)*float64(counted.K)))))
}
