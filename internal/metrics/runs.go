package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// An origin says which run a series stands for. No label names a run, so a new one takes over the series of the last.
const (
	originRelease    = "release"
	originSchedule   = "schedule"
	originStandalone = "standalone"
)

func runMetric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("evalatch_run_"+name, help, append([]string{"namespace", "gate", "dataset", "origin"}, labels...), nil)
}

func runSeries(out sink, namespace, gate, dataset, origin string) series {
	return series{out, []string{namespace, gate, dataset, origin}}
}

var (
	runVerdict    = runMetric("verdict", "1 for the run's verdict, 0 for the others.", "verdict")
	runFinding    = runMetric("finding", "1 for each rule that the run broke, and each warning.", "reason")
	runCompletion = runMetric("completion_timestamp_seconds", "When the run ended.")
	runDuration   = runMetric("duration_seconds", "How long the run took.")

	runRate      = runMetric("rate", "The rate over all scenarios.", "reducer")
	runBand      = runMetric("rate_band", "The low and high ends of the rate's 95% noise band.", "bound")
	runScenarios = runMetric("scenarios", "n: the scenarios with a valid trial.")
	runK         = runMetric("trials_per_scenario", "k: the planned trials of each scenario.")

	runTrials     = runMetric("trials", "Planned trials by outcome: passed, failed, errored, notRun.", "outcome")
	runByRisk     = runMetric("failed_trials_by_risk", "Failed trials by their scenario's risk.", "risk")
	runByTier     = runMetric("failed_trials_by_tier", "Failed trials by their scenario's tier.", "tier")
	runTestErrors = runMetric("test_error_ratio", "The share of planned trials that met a TestError, retried ones included.")

	runDelta      = runMetric("delta", "The mean difference of pass shares against the baseline or the pinned run; negative if this run is worse.", "against")
	runDeltaBand  = runMetric("delta_band", "The low and high ends of the delta's 95% noise band.", "against", "bound")
	runDetectable = runMetric("detectable_drop", "The smallest drop that the comparison would find four times in five.", "against")
	runRegressed  = runMetric("regressed_scenarios", "Scenarios confirmed as regressed, up to 20.", "against")

	runLatency = runMetric("trial_latency_seconds", "The time within which 50 and 95 percent of the trials were answered.", "percentile")
	runCost    = runMetric("cost_usd", "What the planned trials cost in all, by the agent's own report.")
)

var runVerdicts = []v1alpha1.Verdict{v1alpha1.VerdictPassed, v1alpha1.VerdictFailed, v1alpha1.VerdictInconclusive}

// run leaves out what the status does not know, since a zero would be a claim.
func (s series) run(status *v1alpha1.EvalRunStatus) {
	s.verdict(runVerdict, status.Verdict, runVerdicts)
	s.findings(status.Findings)
	s.moment(runCompletion, status.CompletionTime)
	if status.StartTime != nil {
		s.set(runDuration, status.CompletionTime.Sub(status.StartTime.Time).Seconds())
	}
	s.score(status.Score)
	s.trials(status)
	s.comparison(status.Comparison, "baseline")
	s.comparison(status.PinnedComparison, "pinned")
	s.usage(status.Usage)
}

func (s series) findings(findings []v1alpha1.Finding) {
	for i, finding := range findings {
		// Two baselines can give one reason, and a repeated series fails the whole scrape.
		if !slices.ContainsFunc(findings[:i], func(earlier v1alpha1.Finding) bool { return earlier.Reason == finding.Reason }) {
			s.set(runFinding, 1, string(finding.Reason))
		}
	}
}

func (s series) score(score *v1alpha1.Score) {
	if score == nil {
		return
	}
	s.set(runScenarios, float64(score.N))
	s.set(runK, float64(score.K))
	if score.Rate != nil {
		s.set(runRate, *score.Rate, string(score.Reducer))
		s.band(runBand, score.NoiseBand)
	}
}

func (s series) trials(status *v1alpha1.EvalRunStatus) {
	trials := status.Trials
	if trials == nil || trials.Planned == 0 {
		return
	}
	s.set(runTrials, float64(trials.Passed), "passed")
	s.set(runTrials, float64(trials.Failed), "failed")
	s.set(runTrials, float64(trials.Errored), "errored")
	s.set(runTrials, float64(trials.NotRun), "notRun")
	s.set(runTestErrors, float64(trials.Errored-trials.AwaitingExpert+trials.Retried)/float64(trials.Planned))
	for risk, score := range status.ByRisk {
		s.set(runByRisk, float64(score.FailedTrials), string(risk))
	}
	for tier, score := range status.ByTier {
		s.set(runByTier, float64(score.FailedTrials), string(tier))
	}
}

func (s series) comparison(comparison *v1alpha1.Comparison, against string) {
	if comparison == nil {
		return
	}
	s.set(runDelta, comparison.Delta, against)
	s.band(runDeltaBand, comparison.NoiseBand, against)
	s.set(runDetectable, comparison.DetectableDrop, against)
	s.set(runRegressed, float64(len(comparison.Regressed)), against)
}

func (s series) usage(usage *v1alpha1.RunUsage) {
	if usage == nil {
		return
	}
	s.set(runLatency, usage.P50LatencySeconds, "50")
	s.set(runLatency, usage.P95LatencySeconds, "95")
	if usage.TotalCostUSD != nil {
		s.set(runCost, *usage.TotalCostUSD)
	}
}
