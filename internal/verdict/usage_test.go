package verdict_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/verdict"
)

// spent is a scenario with one trial. A negative cost is one that was not reported.
type spent struct {
	Letter  string
	Seconds int
	Cost    float64
}

func (s spent) record(meter *verdict.Meter, index int) {
	cost := &s.Cost
	if s.Cost < 0 {
		cost = nil
	}
	meter.Record(index, standings(s.Letter)[0], time.Duration(s.Seconds)*time.Second, cost)
}

// metered adds trials that took a second and ten cents, until there are twenty. All but the last are low risk.
func metered(budget *v1alpha1.Budget, trials ...spent) *verdict.Evidence {
	trials = append(trials, slices.Repeat([]spent{{"p", 1, 0.1}}, 20-len(trials))...)
	meter := verdict.NewMeter(len(trials), budget)
	var scenarios []scenario
	for i, trial := range trials {
		if scenarios = append(scenarios, scenario{low, "", trial.Letter}); trial.Letter != "-" {
			trial.record(&meter, i)
		}
	}
	scenarios[19].Risk = medium
	e := evidence(scenarios...)
	e.Meter = meter
	return e
}

func TestBudgets(t *testing.T) {
	total, mean, latency := &v1alpha1.Budget{TotalCostUSD: new(2.0)}, &v1alpha1.Budget{MeanCostUSD: new(0.1)}, &v1alpha1.Budget{P95Latency: "1s"}
	for name, test := range map[string]struct {
		evidence      *verdict.Evidence
		verdict       v1alpha1.Verdict
		reasons, says string
	}{
		"exactly the total":   {metered(total), passed, "", ""},
		"exactly the mean":    {metered(mean), passed, "", ""},
		"exactly the latency": {metered(latency), passed, "", ""},
		"over the total":      {metered(total, spent{"p", 1, 0.100001}), failed, "BudgetExceeded", "the trials cost $2.000001, over totalCostUSD 2"},
		"over the mean":       {metered(mean, spent{"f", 1, 0.3}), failed, "BudgetExceeded", "at least $0.11 on average, over meanCostUSD 0.1"},
		"a budget of nothing": {metered(&v1alpha1.Budget{TotalCostUSD: new(0.0)}), failed, "BudgetExceeded", ""},

		"a TestError costs money too":  {metered(total, spent{"e", 1, 0.2}), failed, "BudgetExceeded", ""},
		"an unknown cost":              {metered(total, spent{"p", 1, -1}), inconclusive, "BudgetUnknown", "1 of 20 finished trials gave no usage.costUSD"},
		"an unknown cost of an error":  {metered(mean, spent{"e", 1, -1}), inconclusive, "BudgetUnknown", ""},
		"over, even if that was free":  {metered(mean, spent{"p", 1, -1}, spent{"p", 1, 0.3}), failed, "BudgetExceeded BudgetUnknown", ""},
		"over only so far":             {metered(mean, spent{"-", 0, 0}, spent{"p", 1, 0.15}), inconclusive, "TrialsNotRun", ""},
		"no cost budget needs no cost": {metered(latency, spent{"p", 1, -1}), passed, "", ""},

		"one in twenty may be slow":   {metered(latency, spent{"p", 9, 0}), passed, "", ""},
		"two may not":                 {metered(latency, spent{"p", 9, 0}, spent{"f", 2, 0}), failed, "BudgetExceeded", "2 of 20 trials took longer than p95Latency 1s, which allows 1"},
		"an error is no quick answer": {metered(latency, spent{"p", 9, 0}, spent{"e", 0, 0}), failed, "BudgetExceeded", "1 of 19"},
	} {
		t.Run(name, func(t *testing.T) {
			wantVerdict(t, verdict.Decide(test.evidence), test.verdict, test.reasons, test.says)
		})
	}
}

func TestUsage(t *testing.T) {
	got := verdict.Summarize(metered(nil, spent{"f", 30, -1}, spent{"p", 7, 0.48})).Usage
	if diff := cmp.Diff(&v1alpha1.RunUsage{TotalCostUSD: new(2.28), MeanCostUSD: new(0.12), P50LatencySeconds: 1, P95LatencySeconds: 7}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if got := verdict.Summarize(metered(nil, slices.Repeat([]spent{{"p", 1, -1}}, 20)...)).Usage; got.TotalCostUSD != nil || got.MeanCostUSD != nil {
		t.Errorf("unknown costs gave %+v", got)
	}
	if _, err := json.Marshal(verdict.Decide(metered(nil, spent{"p", 1, math.MaxFloat64}, spent{"p", 1, math.MaxFloat64}))); err != nil {
		t.Errorf("absurd costs gave a status that cannot be stored: %v", err)
	}
}

func TestUsageDoesNotDependOnHowAttemptsArrive(t *testing.T) {
	type attempt struct {
		Index int
		spent
	}
	rapid.Check(t, func(t *rapid.T) {
		attempts := rapid.SliceOf(rapid.Custom(func(t *rapid.T) attempt {
			return attempt{rapid.IntRange(0, 2).Draw(t, "index"), spent{
				rapid.StringMatching("[pfe]").Draw(t, "outcome"), rapid.IntRange(0, 3).Draw(t, "seconds"), rapid.Float64Range(-1, 3).Draw(t, "cost"),
			}}
		})).Draw(t, "attempts")
		decide := func(attempts []attempt) v1alpha1.EvalRunStatus {
			e := evidence(alike(3, "p")...)
			e.Meter = verdict.NewMeter(3, &v1alpha1.Budget{TotalCostUSD: new(2.0), P95Latency: "2s"})
			for _, a := range attempts {
				a.record(&e.Meter, a.Index)
			}
			return verdict.Decide(e)
		}
		if diff := cmp.Diff(decide(attempts), decide(rapid.Permutation(slices.Repeat(attempts, 2)).Draw(t, "order"))); diff != "" {
			t.Fatal(diff)
		}
	})
}
