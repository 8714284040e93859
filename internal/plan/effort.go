package plan

import (
	"math"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/stats"
)

// Effort is what the planned trials would take if each went as its scenario's did before, or else as the average one.
type Effort struct {
	// Measured counts the scenarios that have a past trial.
	Measured int32 `json:"measured"`
	// Seconds is the wait for the agent, or for a rate limit. The judge's answers and the start of pods come on top.
	Seconds float64 `json:"seconds"`
	// LimitedBy is the field of the spec that sets that time, or "the slowest scenario".
	LimitedBy string `json:"limitedBy"`
	// AgentCostUSD is absent unless the agent reported costs, and JudgeCostUSD unless a past run's judge had a price.
	AgentCostUSD *float64 `json:"agentCostUSD,omitempty"`
	JudgeCostUSD *float64 `json:"judgeCostUSD,omitempty"`
	// PastDeadline says that the time is over the run's deadline, and OverBudget that the agent's cost is over the policy's.
	PastDeadline bool `json:"pastDeadline,omitempty"`
	OverBudget   bool `json:"overBudget,omitempty"`
}

type average struct{ sum, count float64 }

func (a *average) add(value float64) { a.sum, a.count = a.sum+value, a.count+1 }

// spending is that of one scenario's past trials.
type spending struct{ seconds, cost average }

func (s *spending) add(trial *inspect.Trial) {
	s.seconds.add((time.Duration(trial.DurationMicros) * time.Microsecond).Seconds())
	if trial.CostUSD != nil {
		s.cost.add(*trial.CostUSD)
	}
}

// overScenarios averages the scenarios' own averages, so that one which was run more often weighs no more.
func (h *History) overScenarios(of func(spending) average) (all average, highest float64) {
	for _, spent := range h.spent {
		if own := of(spent); own.count > 0 {
			all.add(own.sum / own.count)
			highest = max(highest, own.sum/own.count)
		}
	}
	return all, highest
}

func (h *History) effort(calls *Calls) *Effort {
	spec := h.subject.Spec
	seconds, slowest := h.overScenarios(func(s spending) average { return s.seconds })
	if seconds.count == 0 || spec.Target.Regrade != nil {
		return nil
	}
	trials := float64(len(h.spent)) * float64(spec.Trials)
	effort := &Effort{Measured: int32(seconds.count), Seconds: stats.Round(slowest), LimitedBy: "the slowest scenario"}
	effort.atLeast("concurrency", trials*seconds.sum/seconds.count/float64(spec.Concurrency))
	effort.atLeast("rateLimit", spacedOut(calls.Agent.Least, spec.RateLimit))
	if spec.Judge != nil {
		effort.atLeast("judge.rateLimit", spacedOut(calls.Judge.Least, spec.Judge.RateLimit))
		effort.JudgeCostUSD = h.judgeCost(calls.Judge.Least)
	}
	effort.PastDeadline = effort.Seconds > spec.Deadline.Value().Seconds()

	if cost, _ := h.overScenarios(func(s spending) average { return s.cost }); cost.count > 0 {
		each := cost.sum / cost.count
		effort.AgentCostUSD = roundUSD(trials * each)
		if budget := spec.Policy.Budget; budget != nil {
			effort.OverBudget = over(effort.AgentCostUSD, budget.TotalCostUSD) || over(roundUSD(each), budget.MeanCostUSD)
		}
	}
	return effort
}

func (e *Effort) atLeast(because string, seconds float64) {
	if seconds = stats.Round(seconds); seconds > e.Seconds {
		e.Seconds, e.LimitedBy = seconds, because
	}
}

func spacedOut(requests int64, limit *v1alpha1.RateLimit) (seconds float64) {
	if limit == nil {
		return 0
	}
	return float64(requests) * limit.Per.Value().Seconds() / float64(limit.Requests)
}

// judgeCost goes by the latest run in which the same model had a price.
func (h *History) judgeCost(requests int64) *float64 {
	for _, run := range h.runs {
		judging := run.result.Judging
		if judging != nil && judging.CostUSD != nil && judging.Requests > 0 && run.result.Harness.Judge.Model == h.subject.Spec.Judge.Name {
			return roundUSD(float64(requests) * *judging.CostUSD / float64(judging.Requests))
		}
	}
	return nil
}

func roundUSD(amount float64) *float64 { return new(math.Round(amount*1e6) / 1e6) }

func over(amount, budget *float64) bool { return budget != nil && *amount > *budget }
