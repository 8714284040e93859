package report_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/verdict"
)

func summary(t *testing.T, colour bool, e verdict.Evidence) string {
	t.Helper()
	defaults := v1alpha1.DefaultEvalRunSpec()
	e.K, e.Reducer, e.Policy = 2, defaults.Reducer, defaults.Policy
	run := &v1alpha1.EvalRun{Status: verdict.Decide(&e)}
	run.Name = "nightly"
	run.Status.Dataset = &v1alpha1.DatasetIdentity{Name: "support", Digest: "sha256:0123456789abcdef"}
	var text strings.Builder
	if err := report.Summary(&text, run, colour); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

var broken = &verdict.Example{Message: "refunded 100%", Trace: "abc"}

func TestSummaryOfAFailedRun(t *testing.T) {
	evidence := verdict.Evidence{MetError: 1, Scenarios: []verdict.Tally{
		{ID: "refund", Risk: v1alpha1.RiskHigh, Passed: 1, Failed: 1, Failure: broken},
		{ID: "greeting", Risk: v1alpha1.RiskLow, Passed: 1},
	}}
	const want = `FAILED  nightly

  dataset      support draft (0123456789ab)
  trials       2 of 4 passed, 1 failed, 1 did not run, 1 needed a retry
  score        rate 0.7500, 95% band 0.1979 to 0.9733 (n=2, k=2, mean)
  reliability  pass^2 0.0000, pass@2 1.0000
  counted      rate 0.5000, 95% band 0.0546 to 0.9454 (n=1, k=2, mean)
  high risk    rate 0.5000, 95% band 0.0546 to 0.9454 (n=1, k=2, mean)
  low risk     rate 1.0000, 95% band 0.2065 to 1.0000 (n=1, k=2, mean)

Findings
  Failed: critical scenario refund failed: refunded 100%
  Failed: 1 of 2 counted trials failed, so the pass rate is at most 0.5000, under minPassRate 0.9
  Inconclusive: 1 of 4 trials did not run

Failing scenarios
  refund (high risk) passed 1 of 2, trace abc
    refunded 100%
`
	if diff := cmp.Diff(want, summary(t, false, evidence)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	coloured := summary(t, true, evidence)
	if !strings.HasPrefix(coloured, "\x1b[1;31mFAILED") || regexp.MustCompile("\x1b.*?m").ReplaceAllString(coloured, "") != want {
		t.Errorf("want the same words with the verdict in red, got %q", coloured)
	}
}

func TestSummaryOfARunWithNoTrial(t *testing.T) {
	const want = `INCONCLUSIVE  nightly

  dataset      support draft (0123456789ab)
  trials       0 of 0 passed
  score        no rate (n=0, k=2)

Findings
  Inconclusive: select matches no scenario of the dataset
`
	if diff := cmp.Diff(want, summary(t, false, verdict.Evidence{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestSummaryCountsTheFailuresThatItDoesNotList(t *testing.T) {
	var evidence verdict.Evidence
	for range 23 {
		evidence.Scenarios = append(evidence.Scenarios, verdict.Tally{ID: "a", Risk: v1alpha1.RiskMedium, Failed: 2, Failure: broken})
	}
	if got := summary(t, false, evidence); !strings.HasSuffix(got, "\n  and 6 failed trials in other scenarios\n") {
		t.Errorf("got:\n%s", got)
	}
}

func TestSummaryOfComparisonsAndUsage(t *testing.T) {
	run := &v1alpha1.EvalRun{Status: verdict.Decide(&verdict.Evidence{Policy: v1alpha1.DefaultEvalRunSpec().Policy})}
	run.Status.Dataset = &v1alpha1.DatasetIdentity{}
	run.Status.Comparison = &v1alpha1.Comparison{
		Baseline: "last", N: 50, Delta: -0.02, NoiseBand: v1alpha1.Band{Low: -0.11, High: 0.07}, DetectableDrop: 0.12,
		Wins: 6, Losses: 8, Ties: 36, PValue: 0.71, Outcome: v1alpha1.WithinNoise, Regressed: []string{"a", "b"}, ConfirmationTrials: 28,
	}
	run.Status.PinnedComparison = &v1alpha1.Comparison{Baseline: "launch", N: 6, Delta: 1, DetectableDrop: 1, Wins: 6, Outcome: v1alpha1.Better}
	run.Status.Usage = &v1alpha1.RunUsage{TotalCostUSD: new(12.5), MeanCostUSD: new(0.00004), P50LatencySeconds: 0.25, P95LatencySeconds: 12}
	const want = `
  baseline     within the noise of last
               delta -0.0200, 95% band -0.1100 to +0.0700 (n=50: 6 better, 8 worse, 36 tied; p=0.7100)
               smallest detectable drop 0.1200
               28 trials to confirm suspects; regressed: a, b
  pinned       better than launch
               delta +1.0000, 95% band +0.0000 to +0.0000 (n=6: 6 better, 0 worse, 0 tied; p=0.0000)
               too few scenarios to detect a drop in the rate
  latency      p50 0.25s, p95 12s
  cost         $12.50 in all, $0.00004 a trial
`
	var text strings.Builder
	if err := report.Summary(&text, run, false); err != nil || !strings.Contains(text.String(), want) {
		t.Errorf("got %v and:\n%s", err, &text)
	}
}

func TestNoIDOrMessageActsOnTheTerminal(t *testing.T) {
	const hostile = "a\u202e\x1b[2J\nPASSED"
	failures := []v1alpha1.Failure{{Scenario: hostile, Message: hostile}}
	run := &v1alpha1.EvalRun{Status: v1alpha1.EvalRunStatus{
		Verdict: v1alpha1.VerdictFailed, Findings: []v1alpha1.Finding{{Message: hostile}}, Trials: &v1alpha1.TrialCounts{}, Failures: failures,
		Comparison:  &v1alpha1.Comparison{Baseline: hostile, Regressed: []string{hostile}},
		Exploration: &v1alpha1.Exploration{Error: hostile, Failures: failures},
	}}
	var text strings.Builder
	if err := report.Summary(&text, run, false); err != nil || strings.ContainsAny(text.String(), "\u202e\x1b") || strings.Contains(text.String(), "\nPASSED") {
		t.Errorf("got %v, %q", err, text.String())
	}
}
