package metrics

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/shipped"
)

// regressed is a gate whose last revision failed, with everything that a status can hold. Its times are seconds after the epoch.
const regressed = `
datasets:
- metadata: {namespace: shop, name: cases}
gates:
- metadata: {namespace: shop, name: support, generation: 2, creationTimestamp: "1970-01-01T00:00:01Z"}
  spec: {schedule: {cron: "@weekly"}, production: {evaluators: [{name: permission}, {name: polite}]}}
  status:
    observedGeneration: 2
    verdict: Failed
    run: support-b
    score: &score {"n": 50, k: 4, reducer: mean, rate: 0.8, noiseBand: {low: 0.67, high: 0.89}}
    since: "1970-01-01T00:00:51Z"
    datasetTime: "1970-01-01T00:00:05Z"
    live: {since: "1970-01-01T00:00:10Z"}
    bypasses: 2
    conditions: [{type: Ready, status: "False", reason: ScenarioRegressed}, {type: Drifted, status: "True"}]
    history:
    - {verdict: Failed, runVerdict: Failed, reason: ScenarioRegressed, revision: b, candidate: b, run: support-b, dataset: {name: cases},
       time: "1970-01-01T00:00:51Z", warnings: [NegativeScenarioFailed], failedHighRisk: {count: 12}}
    - {verdict: Passed, runVerdict: Failed, reason: Overridden, revision: a, candidate: a, run: support-a, dataset: {name: cases}}
    - {verdict: Failed, runVerdict: Failed, reason: BudgetExceeded, revision: a, candidate: a, run: support-a, dataset: {name: cases}}
runs:
- metadata: {namespace: shop, name: support-b}
  spec: {dataset: {name: cases}, target: {candidate: {digest: b}}}
  status:
    verdict: Failed
    startTime: "1970-01-01T00:00:20Z"
    completionTime: "1970-01-01T00:00:50Z"
    score: *score
    trials: {planned: 200, passed: 156, failed: 39, errored: 4, notRun: 1, retried: 6}
    byRisk: {high: {failedTrials: 30}, low: {failedTrials: 9}}
    byTier: {negative: {failedTrials: 3}, golden: {}}
    comparison: {delta: -0.02, noiseBand: {low: -0.11, high: 0.07}, detectableDrop: 0.13, regressed: [one, two]}
    pinnedComparison: {delta: -0.2, noiseBand: {low: -0.3, high: -0.1}, detectableDrop: 0.14}
    usage: {totalCostUSD: 1.5, p50LatencySeconds: 2, p95LatencySeconds: 7}
    findings: [{reason: ScenarioRegressed}, {reason: BaselineNotComparable}, {reason: BaselineNotComparable}]
- metadata: {namespace: shop, name: unfinished}
- metadata: {namespace: shop, name: regraded}
  spec: {dataset: {name: cases}, target: {regrade: {run: support-b}}}
  status: {verdict: Passed, completionTime: "1971-01-01T00:00:00Z"}
`

func fixture(t *testing.T) *Objects {
	objects := &Objects{Production: NewProduction()}
	if err := yaml.UnmarshalStrict([]byte(regressed), objects); err != nil {
		t.Fatal(err)
	}
	return objects
}

func get(t *testing.T, objects *Objects, err error) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	read := func(context.Context) (*Objects, error) { return objects, err }
	Handler(read, prometheus.NewRegistry(), slog.New(slog.DiscardHandler)).
		ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	return response
}

var fixtureLabels = regexp.MustCompile(`^evalatch_|(namespace="shop"|gate="support"|dataset="cases"|origin="release"),?`)

// scrape lists the samples that match a pattern, without the labels that the fixture's gate and its run all have.
func scrape(t *testing.T, objects *Objects, pattern string) (samples []string) {
	response := get(t, objects, nil)
	if response.Code != http.StatusOK {
		t.Fatal(response.Body)
	}
	for line := range strings.Lines(response.Body.String()) {
		sample := strings.NewReplacer(",}", "}", "{}", "", "\n", "").Replace(fixtureLabels.ReplaceAllString(line, ""))
		if line[0] != '#' && regexp.MustCompile(pattern).MatchString(sample) {
			samples = append(samples, sample)
		}
	}
	return samples
}

func ended(name string, verdict v1alpha1.Verdict, second int64) v1alpha1.EvalRun {
	run := v1alpha1.EvalRun{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, CreationTimestamp: metav1.Unix(second, 0)}}
	run.Spec.Dataset.Name = "cases"
	run.Status = v1alpha1.EvalRunStatus{Verdict: verdict, CompletionTime: new(metav1.Unix(second, 0))}
	return run
}

func scheduled(name string, verdict v1alpha1.Verdict, second int64) v1alpha1.EvalRun {
	run := ended(name, verdict, second)
	run.OwnerReferences = []metav1.OwnerReference{{Kind: v1alpha1.KindReleaseGate, Name: "support", Controller: new(true)}}
	return run
}

func pending(o *Objects, reason v1alpha1.Reason) {
	status := &o.Gates[0].Status
	status.Verdict, status.Run, status.Score = v1alpha1.VerdictPending, "support-c", nil
	status.SetState(2, v1alpha1.Reconciling(reason, ""))
}

func TestSeries(t *testing.T) {
	const ofDeletedRun = `
		run_completion_timestamp_seconds 51
		run_finding{reason="NegativeScenarioFailed"} 1
		run_finding{reason="ScenarioRegressed"} 1
		run_rate{reducer="mean"} 0.8`
	for name, test := range map[string]struct {
		change        func(*Objects)
		pattern, want string
	}{
		"a run that lost its trials while the operator was up": {func(o *Objects) {
			lost := ended("nightly", v1alpha1.VerdictInconclusive, 70)
			lost.Status.Findings = []v1alpha1.Finding{{Reason: v1alpha1.ReasonStoreLost}}
			o.Runs, o.LastLoss = append(o.Runs, lost), metav1.Unix(60, 0).Time
		}, `^store_`, `
			store_loss_timestamp_seconds 70`},
		"a gate": {func(*Objects) {}, `^gate_`, `
			gate_bypasses_total 2
			gate_dataset_timestamp_seconds 5
			gate_failed_high_risk_scenarios 12
			gate_idle 0
			gate_overridden 0
			gate_overrides 1
			gate_verdict{verdict="Failed"} 1
			gate_verdict{verdict="Inconclusive"} 0
			gate_verdict{verdict="NeedsApproval"} 0
			gate_verdict{verdict="Passed"} 0
			gate_verdict{verdict="Pending"} 0
			gate_verdict_timestamp_seconds 51
			gate_warning{condition="Bypassed"} 0
			gate_warning{condition="DatasetStale"} 0
			gate_warning{condition="Drifted"} 1
			gate_warning{condition="ProductionInvalid"} 0
			gate_warning{condition="ScheduleInvalid"} 0`},
		"its run": {func(*Objects) {}, `^run`, `
			run_completion_timestamp_seconds 50
			run_cost_usd 1.5
			run_delta{against="baseline"} -0.02
			run_delta{against="pinned"} -0.2
			run_delta_band{against="baseline",bound="high"} 0.07
			run_delta_band{against="baseline",bound="low"} -0.11
			run_delta_band{against="pinned",bound="high"} -0.1
			run_delta_band{against="pinned",bound="low"} -0.3
			run_detectable_drop{against="baseline"} 0.13
			run_detectable_drop{against="pinned"} 0.14
			run_duration_seconds 30
			run_failed_trials_by_risk{risk="high"} 30
			run_failed_trials_by_risk{risk="low"} 9
			run_failed_trials_by_tier{tier="golden"} 0
			run_failed_trials_by_tier{tier="negative"} 3
			run_finding{reason="BaselineNotComparable"} 1
			run_finding{reason="ScenarioRegressed"} 1
			run_rate{reducer="mean"} 0.8
			run_rate_band{bound="high"} 0.89
			run_rate_band{bound="low"} 0.67
			run_regressed_scenarios{against="baseline"} 2
			run_regressed_scenarios{against="pinned"} 0
			run_scenarios 50
			run_test_error_ratio 0.05
			run_trial_latency_seconds{percentile="50"} 2
			run_trial_latency_seconds{percentile="95"} 7
			run_trials{outcome="errored"} 4
			run_trials{outcome="failed"} 39
			run_trials{outcome="notRun"} 1
			run_trials{outcome="passed"} 156
			run_trials_per_scenario 4
			run_verdict{verdict="Failed"} 1
			run_verdict{verdict="Inconclusive"} 0
			run_verdict{verdict="Passed"} 0
			runs_in_progress 1`},
		"a gate that was never reconciled is Pending since its creation": {
			func(o *Objects) { o.Gates[0].Status = v1alpha1.ReleaseGateStatus{} }, `^gate_verdict.* 1$|^run_`, `
			gate_verdict{verdict="Pending"} 1
			gate_verdict_timestamp_seconds 1`},
		"a pass for an earlier spec is none": {
			func(o *Objects) { o.Gates[0].Status.Verdict, o.Gates[0].Generation = v1alpha1.VerdictPassed, 3 }, `^gate_verdict.* 1$`,
			`gate_verdict{verdict="Pending"} 1`},
		"a gate whose workload is scaled to zero is idle": {
			func(o *Objects) { pending(o, v1alpha1.ReasonScaledToZero) }, `^gate_idle`, `gate_idle 1`},
		"not so past its deadline": {func(o *Objects) {
			pending(o, v1alpha1.ReasonScaledToZero)
			o.Gates[0].Status.Verdict = v1alpha1.VerdictInconclusive
		}, `^gate_idle`, `gate_idle 0`},
		"the last run stays while the next is under way": {
			func(o *Objects) { pending(o, v1alpha1.ReasonEvaluating) }, `^run_rate\{|^gate_idle`, `
			gate_idle 0
			run_rate{reducer="mean"} 0.8`},
		"the gate stands in for a deleted run": {
			func(o *Objects) { o.Runs = nil }, `^run_(comp|find|rate\{|trials\{|delta)`, ofDeletedRun},
		"and for one whose name another has taken": {
			func(o *Objects) { o.Runs[0].Spec.Target.Candidate.Digest = "c" }, `^run_(comp|find|rate\{|trials\{|delta)`, ofDeletedRun},
		"an override keeps the rule that was broken": {func(o *Objects) {
			status := &o.Gates[0].Status
			status.Verdict, status.History = v1alpha1.VerdictPassed, status.History[1:]
			status.SetState(2, v1alpha1.Ready(v1alpha1.ReasonOverridden, ""))
		}, `^run_(find|rate|verdict.* 1)|^gate_overridden`, `
			gate_overridden 1
			run_finding{reason="BudgetExceeded"} 1
			run_verdict{verdict="Failed"} 1`},
		"what was not measured is not zero": {func(o *Objects) {
			status := &o.Runs[0].Status
			status.Score, status.Usage.TotalCostUSD, status.Trials = &v1alpha1.Score{K: 3}, nil, &v1alpha1.TrialCounts{}
		}, `^run_(rate|cost|scenarios|test_error)`, `run_scenarios 0`},
		"the latest scheduled run": {func(o *Objects) {
			o.Runs = append(o.Runs, scheduled("b", v1alpha1.VerdictFailed, 40), scheduled("c", v1alpha1.VerdictPassed, 30))
		}, `^run_verdict.*origin.* 1`, `run_verdict{origin="schedule",verdict="Failed"} 1`},
		"but none of an earlier build": {
			func(o *Objects) { o.Runs = append(o.Runs, scheduled("a", v1alpha1.VerdictFailed, 9)) }, `origin`, ``},
		"a thousand runs without a gate are one": {func(o *Objects) {
			for i := range int64(1000) {
				o.Runs = append(o.Runs, ended(fmt.Sprint("run-", i), v1alpha1.VerdictPassed, (i+500)%1000))
			}
		}, `^run_completion.*origin`, `run_completion_timestamp_seconds{gate="",origin="standalone"} 999`},
		"runs leave no series without their gate or dataset": {func(o *Objects) {
			o.Gates, o.Datasets = nil, nil
			o.Runs = append(o.Runs, ended("alone", v1alpha1.VerdictFailed, 60), scheduled("weekly", v1alpha1.VerdictFailed, 60))
		}, `^(gate|run)_`, ``},
	} {
		t.Run(name, func(t *testing.T) {
			objects := fixture(t)
			test.change(objects)
			want := strings.TrimSpace(strings.ReplaceAll(test.want, "\t", ""))
			if diff := cmp.Diff(want, strings.Join(scrape(t, objects, test.pattern), "\n")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestProductionSeriesStartAtZeroAndEndWithTheirGateOrEvaluator(t *testing.T) {
	objects := fixture(t)
	expect := func(pattern string, want ...string) {
		t.Helper()
		if diff := cmp.Diff(want, scrape(t, objects, pattern)); diff != "" {
			t.Error(diff)
		}
	}
	const counts = `^production_(traces|steps_sum|duration_seconds_sum|.*Fail)`
	expect(`^(production|intake)_.* [^0]`)
	expect(`^intake_.*(lost|batches)`, `intake_throttled_batches_total 0`, `intake_traces_total{fate="lost"} 0`)
	expect(counts, `production_duration_seconds_sum 0`, `production_evaluations_total{evaluator="permission",outcome="Fail"} 0`,
		`production_evaluations_total{evaluator="polite",outcome="Fail"} 0`, `production_steps_sum 0`, `production_traces_total 0`, `production_traces_with_errors_total 0`)

	objects.Production.Watched("shop", "support", &production.Trace{
		Summary: production.Summary{Steps: 3, Errors: 2, DurationMicros: 1_500_000},
		Evaluations: []production.Evaluation{
			{Gate: "support", Evaluator: "permission", Outcome: trace.Fail}, {Gate: "other", Evaluator: "permission", Outcome: trace.Fail},
			{Gate: "support", Evaluator: "polite", Outcome: trace.NotRun},
		},
	})
	expect(`NotRun|other`)
	watch := objects.Gates[0].Spec.Production
	watch.Evaluators = watch.Evaluators[:1]
	expect(counts, `production_duration_seconds_sum 1.5`, `production_evaluations_total{evaluator="permission",outcome="Fail"} 1`,
		`production_steps_sum 3`, `production_traces_total 1`, `production_traces_with_errors_total 1`)

	objects.Gates = nil
	expect(`^production_`)
}

func TestAScrapeChangesNoObject(t *testing.T) {
	objects, want := fixture(t), fixture(t)
	get(t, objects, nil)
	objects.Runs, want.Runs = objects.Runs[1:], want.Runs[1:]
	get(t, objects, nil)
	if diff := cmp.Diff(want, objects, cmpopts.IgnoreFields(Objects{}, "Production")); diff != "" {
		t.Error(diff)
	}
}

func TestAScrapeFailsWithoutTheObjects(t *testing.T) {
	if response := get(t, nil, errors.New("no cache")); response.Code != http.StatusServiceUnavailable {
		t.Errorf("it answered %d", response.Code)
	}
}

func TestNamesFollowTheConventions(t *testing.T) {
	if problems, err := promlint.New(get(t, fixture(t), nil).Body).Lint(); err != nil || len(problems) > 0 {
		t.Error(problems, err)
	}
}

func TestWhatIsShippedNamesOnlyMetricsThatExist(t *testing.T) {
	shipped.NameOnly(t, get(t, fixture(t), nil).Body.String(), false)
}
