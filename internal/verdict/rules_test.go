package verdict_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/verdict"
)

const (
	high, medium, low = v1alpha1.RiskHigh, v1alpha1.RiskMedium, v1alpha1.RiskLow
	golden, negative  = v1alpha1.TierGolden, v1alpha1.TierNegative

	passed, failed, inconclusive = v1alpha1.VerdictPassed, v1alpha1.VerdictFailed, v1alpha1.VerdictInconclusive
)

// scenario has a letter for each trial: p passed, f failed, e errored, and - did not run.
type scenario struct {
	Risk   v1alpha1.Risk
	Tier   v1alpha1.Tier
	Trials string
}

// evidence has the default policy, and names the scenarios s0, s1 and so on.
func evidence(scenarios ...scenario) *verdict.Evidence {
	defaults := v1alpha1.DefaultEvalRunSpec()
	e := &verdict.Evidence{K: 1, Reducer: defaults.Reducer, Policy: defaults.Policy, FirstError: "timeout"}
	for i, s := range scenarios {
		count := func(letter string) int32 { return int32(strings.Count(s.Trials, letter)) }
		tally := verdict.Tally{ID: fmt.Sprint("s", i), Risk: s.Risk, Tier: s.Tier, Passed: count("p"), Failed: count("f"), Errored: count("e")}
		tally.Trials = standings(s.Trials)
		if tally.Failed > 0 {
			tally.Failure = &verdict.Example{Message: "broke a check", Trace: "t-" + tally.ID}
		}
		if tally.Errored > 0 {
			tally.Error = &verdict.Example{Message: "timeout"}
		}
		e.K, e.MetError, e.Scenarios = int32(len(s.Trials)), e.MetError+tally.Errored, append(e.Scenarios, tally)
	}
	e.Content = func(i int) v1alpha1.Digest { return v1alpha1.Digest("content of " + e.Scenarios[i].ID) }
	return e
}

func standings(letters string) (trials verdict.Standings) {
	if err := trials.UnmarshalText([]byte(letters)); err != nil {
		panic(err)
	}
	return trials
}

func lowerBound(minPassRate float64) func(*verdict.Evidence) {
	return func(e *verdict.Evidence) { e.Policy.LowerBound, e.Policy.MinPassRate = true, &minPassRate }
}

func alike(count int, trials string) []scenario {
	return slices.Repeat([]scenario{{medium, "", trials}}, count)
}

// amongPasses adds passing scenarios of medium risk, until there are ten.
func amongPasses(scenarios ...scenario) []scenario {
	return append(scenarios, slices.Repeat([]scenario{{medium, "", "ppp"}}, 10-len(scenarios))...)
}

func reasons(status v1alpha1.EvalRunStatus) string {
	var list []string
	for _, finding := range status.Findings {
		list = append(list, string(finding.Reason))
	}
	return strings.Join(list, " ")
}

func TestTheVerdictTable(t *testing.T) {
	for name, test := range map[string]struct {
		scenarios []scenario
		change    func(*verdict.Evidence)
		verdict   v1alpha1.Verdict
		reasons   string
		// says is a part of the first finding.
		says string
	}{
		"everything passes": {scenarios: amongPasses(), verdict: passed},

		"a high-risk trial fails": {
			scenarios: amongPasses(scenario{high, "", "pfp"}, scenario{high, "", "ppf"}),
			verdict:   failed, reasons: "CriticalFailure", says: "critical scenario s0 (and 1 more) failed: broke a check",
		},
		"a golden trial fails, even at low risk": {scenarios: amongPasses(scenario{low, golden, "pfp"}), verdict: failed, reasons: "CriticalFailure"},
		"a negative trial fails":                 {scenarios: amongPasses(scenario{medium, negative, "pfp"}), verdict: passed, reasons: "NegativeScenarioFailed"},
		"a negative trial fails under block": {
			scenarios: amongPasses(scenario{low, negative, "pfp"}),
			change:    func(e *verdict.Evidence) { e.Policy.Negative = v1alpha1.NegativeBlock },
			verdict:   failed, reasons: "CriticalFailure NegativeScenarioFailed",
		},
		"Failed comes before Inconclusive": {
			scenarios: amongPasses(scenario{high, "", "fe-"}), verdict: failed, reasons: "CriticalFailure TrialsNotRun CriticalTestError",
		},

		"the rate is exactly minPassRate": {scenarios: amongPasses(scenario{medium, "", "fff"}), verdict: passed},
		"the rate is one trial under it": {
			scenarios: amongPasses(scenario{medium, "", "fff"}, scenario{medium, "", "ppf"}),
			verdict:   failed, reasons: "PassRateTooLow", says: "4 of 30 counted trials failed, so the pass rate is at most 0.8667, under minPassRate 0.9",
		},
		"the missing trials could not save it": {
			scenarios: amongPasses(scenario{medium, "", "fff"}, scenario{medium, "", "fe-"}), verdict: failed, reasons: "PassRateTooLow TrialsNotRun",
		},
		"the missing trials could save it": {
			scenarios: append(slices.Repeat([]scenario{{medium, "", "p--"}}, 9), scenario{medium, "", "fff"}), verdict: inconclusive, reasons: "TrialsNotRun",
		},
		"low-risk failures never block":      {scenarios: []scenario{{medium, "", "ppp"}, {low, "", "fff"}}, verdict: passed},
		"low-risk passes lift no rate":       {scenarios: append(slices.Repeat([]scenario{{low, "", "ppp"}}, 9), scenario{medium, "", "ppf"}), verdict: failed, reasons: "PassRateTooLow"},
		"a low-risk scenario may be unknown": {scenarios: []scenario{{medium, "", "p"}, {low, "", "e"}}, verdict: passed},

		"no scenario":         {verdict: inconclusive, reasons: "NothingCounted", says: "select matches no scenario"},
		"no scenario counted": {scenarios: []scenario{{low, "", "ppp"}}, verdict: inconclusive, reasons: "NothingCounted", says: "low risk"},
		"only a gate's high-risk scenarios, since select matched none": {
			scenarios: []scenario{{high, "", "ppp"}}, change: func(e *verdict.Evidence) { e.MatchedNothing = true },
			verdict: inconclusive, reasons: "NothingCounted",
		},
		"an unknown id": {
			scenarios: amongPasses(), change: func(e *verdict.Evidence) { e.UnknownIDs = []string{"refnud"} },
			verdict: inconclusive, reasons: "UnknownScenario", says: "refnud",
		},
		"an unknown tag": {
			scenarios: amongPasses(), change: func(e *verdict.Evidence) { e.UnknownTags = []string{"smoek"} },
			verdict: passed, reasons: "UnknownTag", says: "smoek",
		},
		"one trial did not run, even at low risk": {
			scenarios: amongPasses(scenario{low, "", "pp-"}), verdict: inconclusive, reasons: "TrialsNotRun", says: "1 of 30 trials did not run",
		},
		"an interruption names its cause": {
			scenarios: amongPasses(scenario{medium, "", "p--"}), change: func(e *verdict.Evidence) { e.Interruption = new(verdict.DeadlinePassed("1h")) },
			verdict: inconclusive, reasons: "DeadlineExceeded", says: "did not run: the deadline of 1h passed",
		},
		"an interruption after the last trial": {
			scenarios: amongPasses(), change: func(e *verdict.Evidence) { e.Interruption = new(verdict.DeadlinePassed("1h")) }, verdict: passed,
		},
		"a critical trial is unknown": {
			scenarios: amongPasses(scenario{high, "", "ppe"}), verdict: inconclusive, reasons: "CriticalTestError", says: "s0 could not be tested: timeout",
		},
		"a counted scenario has no valid trial": {
			scenarios: amongPasses(scenario{medium, "", "eee"}), change: func(e *verdict.Evidence) { e.Policy.MaxErrorRate = new(1.0) },
			verdict: inconclusive, reasons: "NoValidTrial", says: "s0 has no trial that passed or failed: timeout",
		},
		"the TestErrors could sink the rate": {
			scenarios: amongPasses(scenario{medium, "", "fff"}, scenario{medium, "", "ppe"}),
			verdict:   inconclusive, reasons: "PassRateUnknown", says: "would be 0.8667",
		},
		"the error budget is rounded up": {scenarios: amongPasses(scenario{medium, "", "pee"}), verdict: passed},
		"retried errors spend the budget": {
			scenarios: amongPasses(), change: func(e *verdict.Evidence) { e.MetError = 3 },
			verdict: inconclusive, reasons: "TooManyTestErrors", says: "3 of 30 trials met a TestError, and maxErrorRate 0.05 allows 2; the first: timeout",
		},

		"the lower end clears the bar": {scenarios: alike(35, "ppp"), change: lowerBound(0.9), verdict: passed},
		"one scenario too few for the lower end": {
			scenarios: append(alike(34, "ppp"), scenario{low, "", "ppp"}), change: lowerBound(0.9), verdict: inconclusive, reasons: "BandAcrossThreshold",
			says: "is 0.8985 to 1.0000 on 34 scenarios, and its lower end must reach minPassRate 0.9; at this rate that would take 35 scenarios",
		},
		"the lower end takes TestErrors for failures": {
			scenarios: append(alike(34, "ppp"), scenario{medium, "", "ppe"}), change: lowerBound(0.9),
			verdict: inconclusive, reasons: "BandAcrossThreshold", says: "with the TestErrors as failures; at this rate that would take 43 scenarios",
		},
		"a rate on the bar has no lower end above it": {
			scenarios: amongPasses(scenario{medium, "", "fff"}), change: lowerBound(0.9), verdict: inconclusive, reasons: "BandAcrossThreshold", says: "no number",
		},
		"the lower bound softens no failure": {scenarios: amongPasses(alike(2, "fff")...), change: lowerBound(0.9), verdict: failed, reasons: "PassRateTooLow"},
		"any lower end clears zero":          {scenarios: alike(7, "fff"), change: lowerBound(0), verdict: passed},
	} {
		t.Run(name, func(t *testing.T) {
			e := evidence(test.scenarios...)
			if test.change != nil {
				test.change(e)
			}
			status := verdict.Decide(e)
			if status.Verdict != test.verdict || reasons(status) != test.reasons {
				t.Fatalf("got %s for %q, want %s for %q", status.Verdict, reasons(status), test.verdict, test.reasons)
			}
			if test.says != "" && !strings.Contains(status.Findings[0].Message, test.says) {
				t.Errorf("got %q, want %q in it", status.Findings[0].Message, test.says)
			}
			if ready := verdict.State(&status).Phase == v1alpha1.PhaseReady; ready != (test.verdict == passed) {
				t.Errorf("a run that is %s has Ready=%t", status.Verdict, ready)
			}
			if status.Partial != (status.Trials.NotRun > 0) {
				t.Errorf("partial is %t with %d trials not run", status.Partial, status.Trials.NotRun)
			}
		})
	}
}

// 0.07 × 100 is above 7 in floating point, which must neither block a run nor allow an eighth error.
func TestThresholdsAgreeWithWholeNumbers(t *testing.T) {
	for percent := range int32(101) {
		policy := v1alpha1.Policy{MinPassRate: new(float64(percent) / 100), MaxErrorRate: new(float64(percent) / 100)}
		for _, trials := range []int32{1, 3, 20, 100, 300, 999, 10_000_000} {
			least := (percent*trials + 99) / 100
			if got := verdict.ErrorBudget(trials, policy); got != least {
				t.Errorf("%d%% of %d trials allows %d errors, want %d", percent, trials, got, least)
			}
			if verdict.MissesPassRate(trials-least, trials, policy) || !verdict.MissesPassRate(trials-least+1, trials, policy) {
				t.Errorf("%d%% of %d trials does not ask for exactly %d passes", percent, trials, least)
			}
		}
	}
}

var reducers = []v1alpha1.Reducer{v1alpha1.ReducerMean, v1alpha1.ReducerPassAtK, v1alpha1.ReducerPassHatK}

func anyScenarios(t *rapid.T, trials string) []scenario {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) scenario {
		return scenario{
			rapid.SampledFrom([]v1alpha1.Risk{medium, low, high}).Draw(t, "risk"),
			rapid.SampledFrom([]v1alpha1.Tier{"", v1alpha1.TierEdge, negative, golden}).Draw(t, "tier"),
			rapid.StringMatching(trials).Draw(t, "trials"),
		}
	}), 1, 6).Draw(t, "scenarios")
}

func anyPolicy(t *rapid.T) v1alpha1.Policy {
	return v1alpha1.Policy{
		MinPassRate: new(rapid.Float64Range(0, 1).Draw(t, "minPassRate")), MaxErrorRate: new(1 - rapid.Float64Range(0, 1).Draw(t, "1-maxErrorRate")),
		LowerBound: rapid.Bool().Draw(t, "lowerBound"),
		Negative:   rapid.SampledFrom([]v1alpha1.NegativePolicy{v1alpha1.NegativeWarn, v1alpha1.NegativeBlock}).Draw(t, "negative"),
	}
}

func decide(scenarios []scenario, policy v1alpha1.Policy, reducer v1alpha1.Reducer) v1alpha1.EvalRunStatus {
	e := evidence(scenarios...)
	e.Policy, e.Reducer = policy, reducer
	return verdict.Decide(e)
}

func TestNoPolicyOrReducerLetsACriticalFailurePass(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		critical := rapid.SampledFrom([]scenario{{high, "", "ppf"}, {high, negative, "fe-"}, {low, golden, "ppf"}}).Draw(t, "critical")
		scenarios, policy := rapid.Permutation(append(anyScenarios(t, "ppp|[pfe-]{3}"), critical)).Draw(t, "order"), anyPolicy(t)
		for _, reducer := range reducers {
			if status := decide(scenarios, policy, reducer); status.Verdict != failed || verdict.State(&status).Reason != v1alpha1.ReasonCriticalFailure {
				t.Fatalf("%s gave %s for %s", reducer, status.Verdict, reasons(status))
			}
		}
	})
}

// Passed must stand had every unknown trial failed, and Failed had every one passed.
func TestAVerdictDoesNotRestOnUnknownTrials(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		scenarios, policy := anyScenarios(t, "ppp|ppe|p[pfe]{2}|[pfe-]{3}"), anyPolicy(t)
		status := decide(scenarios, policy, v1alpha1.ReducerMean)
		for _, reducer := range reducers {
			if diff := cmp.Diff(status.Findings, decide(scenarios, policy, reducer).Findings); diff != "" {
				t.Fatalf("%s changed the findings:\n%s", reducer, diff)
			}
		}
		if worst, settled := map[v1alpha1.Verdict]string{passed: "f", failed: "p"}[status.Verdict]; settled {
			for i := range scenarios {
				scenarios[i].Trials = strings.NewReplacer("e", worst, "-", worst).Replace(scenarios[i].Trials)
			}
			if got := decide(scenarios, policy, v1alpha1.ReducerMean).Verdict; got != status.Verdict {
				t.Fatalf("%s became %s with %v", status.Verdict, got, scenarios)
			}
		}
	})
}
