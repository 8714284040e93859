package verdict

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/stats"
)

// Costs are whole numbers of nano-dollars, so that their sum does not depend on the order of the trials.
const (
	nanosPerUSD = 1e9
	// maxCostUSD is far beyond any budget, and keeps the sum finite whatever an agent reports.
	maxCostUSD = 1e15
)

// Meter adds up the time and money that the planned trials took. Each trial counts with the attempt that decided it.
type Meter struct {
	budget   v1alpha1.Budget
	deadline time.Duration
	trials   []spending

	nanos float64
	// Of the finished trials, the priced ones have a cost and the timed ones passed or failed.
	finished, priced, timed, slow int32
}

type spending struct {
	took     time.Duration
	nanos    float64
	standing Standing
	priced   bool
}

// NewMeter returns a Meter for so many planned trials. The budget may be nil.
func NewMeter(trials int, budget *v1alpha1.Budget) Meter {
	m := Meter{trials: make([]spending, trials)}
	if budget != nil {
		m.budget, m.deadline = *budget, budget.P95Latency.Value()
	}
	return m
}

// Record takes in an attempt at the trial of that index. Of two with one standing, the larger amounts count.
func (m *Meter) Record(index int, standing Standing, took time.Duration, costUSD *float64) {
	trial := &m.trials[index]
	if standing < trial.standing {
		return
	}
	m.count(trial, -1)
	if standing > trial.standing {
		*trial = spending{standing: standing}
	}
	trial.took = max(trial.took, took)
	if costUSD != nil && *costUSD >= 0 {
		trial.priced, trial.nanos = true, max(trial.nanos, math.Round(min(*costUSD, maxCostUSD)*nanosPerUSD))
	}
	m.count(trial, 1)
}

func (m *Meter) count(trial *spending, by int32) {
	if trial.standing != Open {
		m.finished += by
	}
	if trial.priced {
		m.priced += by
		m.nanos += float64(by) * trial.nanos
	}
	if trial.standing.valid() {
		m.timed += by
		if m.deadline > 0 && trial.took > m.deadline {
			m.slow += by
		}
	}
}

// Exceeded says which budgets are exceeded even if every trial of unknown cost or time took none.
func (m *Meter) Exceeded() string {
	var parts []string
	planned := float64(len(m.trials))
	if most := m.budget.TotalCostUSD; most != nil && m.nanos > math.Round(*most*nanosPerUSD) {
		parts = append(parts, fmt.Sprintf("the trials cost %s, over totalCostUSD %v", USD(m.nanos/nanosPerUSD), *most))
	}
	if most := m.budget.MeanCostUSD; most != nil && m.nanos > math.Round(*most*nanosPerUSD)*planned {
		parts = append(parts, fmt.Sprintf("a trial cost at least %s on average, over meanCostUSD %v", USD(m.nanos/nanosPerUSD/planned), *most))
	}
	if of := len(m.trials) - int(m.finished-m.timed); int(m.slow) > of-rank(of, 95) {
		parts = append(parts, fmt.Sprintf("%d of %d trials took longer than p95Latency %s, which allows %d", m.slow, of, m.budget.P95Latency, of-rank(of, 95)))
	}
	return strings.Join(parts, "; ")
}

func (m *Meter) unknown() string {
	if m.priced == m.finished || (m.budget.TotalCostUSD == nil && m.budget.MeanCostUSD == nil) {
		return ""
	}
	return fmt.Sprintf("the cost budget cannot be checked: %d of %d finished trials gave no usage.costUSD", m.finished-m.priced, m.finished)
}

// rank is the place, from 1, of a percentile among so many sorted values.
func rank(values, percent int) int { return int((int64(values)*int64(percent) + 99) / 100) }

func (m *Meter) usage() *v1alpha1.RunUsage {
	if m.timed == 0 {
		return nil
	}
	times := make([]time.Duration, 0, m.timed)
	for _, trial := range m.trials {
		if trial.standing.valid() {
			times = append(times, trial.took)
		}
	}
	slices.Sort(times)
	percentile := func(percent int) float64 { return stats.Round(times[rank(len(times), percent)-1].Seconds()) }
	usage := &v1alpha1.RunUsage{P50LatencySeconds: percentile(50), P95LatencySeconds: percentile(95)}
	if m.priced > 0 {
		usage.TotalCostUSD, usage.MeanCostUSD = new(m.nanos/nanosPerUSD), new(math.Round(m.nanos/float64(m.priced))/nanosPerUSD)
	}
	return usage
}

// USD words an amount, with no more digits than it needs.
func USD(amount float64) string {
	text := strings.TrimRight(fmt.Sprintf("$%.9f", amount), "0")
	return text + strings.Repeat("0", max(0, 3-len(text)+strings.IndexByte(text, '.')))
}
