package plan_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/plan"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/verdict"
)

// subjectOf has that many critical scenarios, named a, b and so on, and k = 3.
func subjectOf(scenarios int) *plan.Subject {
	subject := &plan.Subject{Spec: new(v1alpha1.DefaultEvalRunSpec())}
	for i := range scenarios {
		subject.Scenarios = append(subject.Scenarios, dataset.Entry{ID: string(rune('a' + i)), Risk: v1alpha1.RiskHigh, Body: fmt.Appendf(nil, `{"input":"%d"}`, i)})
	}
	return subject
}

// pastRun takes a word for each scenario, with p, f, e or - for each trial. Those after a + confirm it. Every trial takes 2s and $0.01.
func pastRun(subject *plan.Subject, name, words string) *inspect.Run {
	record := &store.RunRecord{Name: name, Spec: *subject.Spec}
	run := &inspect.Run{Record: record, Content: &dataset.Content{Scenarios: subject.Scenarios}}
	evidence := verdict.Evidence{Policy: record.Spec.Policy}
	for i, word := range strings.Fields(words) {
		planned, extra, _ := strings.Cut(word, "+")
		scenario := inspect.Scenario{ID: subject.Scenarios[i].ID}
		for number, letter := range planned + extra {
			outcome := map[rune]trace.Outcome{'p': trace.Pass, 'f': trace.Fail, 'e': trace.TestError, '-': trace.NotRun}[letter]
			scenario.Trials = append(scenario.Trials, inspect.Trial{Number: int32(number), Outcome: outcome, Trace: fmt.Sprint(name, "/", i, number), DurationMicros: 2e6, CostUSD: new(0.01)})
		}
		count := func(letter string) int32 { return int32(strings.Count(planned, letter)) }
		record.Spec.Trials, evidence.K, run.Scenarios = int32(len(planned)), int32(len(planned)), append(run.Scenarios, scenario)
		evidence.Scenarios = append(evidence.Scenarios, verdict.Tally{
			Risk: v1alpha1.RiskHigh, Passed: count("p"), Failed: count("f"), Errored: count("e"), Failure: &verdict.Example{}, Error: &verdict.Example{},
		})
	}
	record.Result = new(verdict.Decide(&evidence))
	return run
}

// planAfter takes the runs newest first, and names them by their places.
func planAfter(subject *plan.Subject, runs ...string) *plan.Plan {
	history := plan.NewHistory(subject)
	for i, words := range runs {
		history.Add(pastRun(subject, fmt.Sprint(i), words))
	}
	return plan.Make(history, 0.1)
}

func digest(p *plan.Plan) string {
	var parts []string
	for _, s := range p.Flakiness.Flaky {
		parts = append(parts, fmt.Sprintf("%s %d/%d%s", s.ID, s.Failed, s.Trials, map[bool]string{true: "?"}[s.Unproven]))
	}
	for _, s := range p.Flakiness.Broken {
		parts = append(parts, fmt.Sprintf("%s broken %d%s", s.ID, s.Runs, map[bool]string{true: " still"}[s.Still]))
	}
	for _, run := range p.PastRuns {
		if run.Broken != "" {
			parts = append(parts, "run "+run.Name)
		}
	}
	for _, id := range p.Flakiness.Unmeasured {
		parts = append(parts, id+" unmeasured")
	}
	return strings.Join(parts, ", ")
}

func TestFlakinessIsKeptApartFromBreakage(t *testing.T) {
	const good = "ppp ppp ppp ppp"
	for name, test := range map[string]struct {
		runs []string
		want string
	}{
		"flaky, the worst first":       {[]string{"ppf pff ppp ppp", good}, "b 2/6, a 1/6"},
		"broken and then fixed":        {[]string{good, "fff ppp ppp ppp"}, "a broken 1"},
		"broken now":                   {[]string{"fff ppp ppp ppp", good}, "a broken 1 still"},
		"never passed":                 {[]string{"f-- ppp ppp ppp"}, "a broken 1 still, a unmeasured"},
		"flaky, and once broken":       {[]string{"ppf ppp ppp ppp", "fff ppp ppp ppp", good, good, good}, "a 1/12, a broken 1"},
		"flaky enough to fail all":     {[]string{"pff ppp ppp ppp", "fff ppp ppp ppp", "fpf ppp ppp ppp"}, "a 7/9"},
		"one trial cannot tell":        {[]string{"f p p p", "p p p p"}, "a 1/2?"},
		"a candidate that half works":  {[]string{good, "pff fpf ffp pff", good, "ppf ppp ppp ppp"}, "a 1/9, run 1"},
		"errors and confirmation":      {[]string{"pep eee ppp+fff ppp"}, "b unmeasured"},
		"a scenario that was not run":  {[]string{"ppp ppp ppp"}, "d unmeasured"},
		"two runs are not told by one": {[]string{"ppf ppp ppp ppp"}, "a 1/3"},
	} {
		if got := digest(planAfter(subjectOf(4), test.runs...)); got != test.want {
			t.Errorf("%s: want %q, got %q", name, test.want, got)
		}
	}
}

func TestHistoryGoesByContentAndCountsAnInheritedTrialOnce(t *testing.T) {
	before, now := subjectOf(2), subjectOf(2)
	now.Scenarios[0].ID, now.Scenarios[1].Body = "a-renamed", []byte(`{"input":"edited"}`)
	history := plan.NewHistory(now)
	history.Add(pastRun(before, "retried", "ppf ppf"))
	history.Add(pastRun(before, "retried", "-pf ppf"))
	worse := pastRun(before, "worse", "ppf ppp")
	worse.Record.Result.Comparison = &v1alpha1.Comparison{Outcome: v1alpha1.Worse}
	history.Add(worse)
	if got, want := digest(plan.Make(history, 0.1)), "a-renamed 1/3, run worse, b unmeasured"; got != want {
		t.Errorf("want %q, got %q", want, got)
	}
}

func TestFewFlawlessTrialsPromiseLittle(t *testing.T) {
	block := planAfter(subjectOf(4), "ppp ppp ppp ppp").Flakiness.Block
	if block.Chance != 0 || block.NoiseBand.High < 0.95 {
		t.Errorf("%+v", block)
	}
}

// Unchanged agents make the past runs, so the band should hold their true chance of being blocked.
func TestSimulationOfTheChanceOfABlock(t *testing.T) {
	const plans, k = 300, 3
	random := rand.New(rand.NewPCG(1, 1))
	for _, failing := range [][]float64{{0.01, 0.01, 0.01, 0.01, 0.01, 0.01}, {0.1, 0.02, 0, 0, 0, 0}, {0.4, 0, 0, 0, 0, 0}, {0.1, 0.1, 0.1, 0.1, 0.1, 0.1}} {
		passAll := 1.0
		for _, chance := range failing {
			passAll *= math.Pow(1-chance, k)
		}
		for _, pastRuns := range []int{2, 5, 20} {
			var covered, mean float64
			for range plans {
				runs := make([]string, pastRuns)
				for i := range runs {
					for trial := range k * len(failing) {
						runs[i] += map[bool]string{true: "f", false: "p"}[random.Float64() < failing[trial/k]] + []string{"", "", " "}[trial%k]
					}
				}
				block := planAfter(subjectOf(len(failing)), runs...).Flakiness.Block
				if mean += block.Chance / plans; block.NoiseBand.Low <= 1-passAll && 1-passAll <= block.NoiseBand.High {
					covered += 1.0 / plans
				}
			}
			t.Logf("%v, %2d runs: true %.2f, mean estimate %.2f, covered in %.0f%%", failing, pastRuns, 1-passAll, mean, 100*covered)
			if covered < 0.9 || (pastRuns == 20 && math.Abs(mean-(1-passAll)) > 0.03) {
				t.Errorf("%v from %d runs is misleading", failing, pastRuns)
			}
		}
	}
}

func TestEffort(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*v1alpha1.EvalRunSpec)
		want   plan.Effort
	}{
		"side by side": {func(s *v1alpha1.EvalRunSpec) { s.Concurrency = 2 }, plan.Effort{Seconds: 12, LimitedBy: "concurrency"}},
		"all at once":  {func(s *v1alpha1.EvalRunSpec) { s.Concurrency = 100 }, plan.Effort{Seconds: 2, LimitedBy: "the slowest scenario"}},
		"too slow and dear": {func(s *v1alpha1.EvalRunSpec) {
			s.RateLimit, s.Deadline, s.Policy.Budget = &v1alpha1.RateLimit{Requests: 1, Per: "1m"}, "10m", &v1alpha1.Budget{TotalCostUSD: new(0.1)}
		}, plan.Effort{Seconds: 720, LimitedBy: "rateLimit", PastDeadline: true, OverBudget: true}},
	} {
		subject := subjectOf(4)
		test.change(subject.Spec)
		test.want.Measured, test.want.AgentCostUSD = 2, new(0.12)
		if diff := cmp.Diff(&test.want, planAfter(subject, "pf pp ee").Effort); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestPowerGoesByTheLatestCompleteRunThatPassed(t *testing.T) {
	for want, runs := range map[string][]string{
		"from , rate 0.9, flakiness 0.0495, assumed true":   {"ppp pp-", "fff fff"},
		"from 1, rate 1, flakiness 0.1667, assumed false":   {"ppf ppp", "ppp ppp", "ppp ppp"},
		"from 0, rate 0.5, flakiness 0.3333, assumed false": {"ppf pff", "ppf ppf"},
		"from 0, rate 0.5, flakiness 0.1375, assumed true":  {"p f"},
	} {
		power := planAfter(subjectOf(2), runs...).Power
		if got := fmt.Sprintf("from %s, rate %v, flakiness %v, assumed %v", power.From, power.Rate, power.Flakiness, power.FlakinessAssumed); got != want {
			t.Errorf("want %s, got %s", want, got)
		}
		if power.Enough || power.DetectableDrop != nil || power.KAtThisN != 0 || len(power.Sizes) != 4 {
			t.Errorf("two scenarios can show no drop: %+v", power)
		}
	}
}
