package verdict_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/verdict"
)

func TestSummarize(t *testing.T) {
	e := evidence(scenario{high, golden, "pp"}, scenario{medium, "", "pf"}, scenario{medium, negative, "e-"}, scenario{low, "", "fe"})
	e.MetError, e.Reissued = 3, 4
	status := verdict.Summarize(e)

	if want := (v1alpha1.TrialCounts{Planned: 8, Passed: 3, Failed: 2, Errored: 2, NotRun: 1, Retried: 1, Reissued: 4}); *status.Trials != want {
		t.Errorf("the trials are %+v, want %+v", *status.Trials, want)
	}
	if want := (v1alpha1.TrialCounts{Planned: 2, Passed: 2}); *status.CriticalTrials != want {
		t.Errorf("the critical trials are %+v, want %+v", *status.CriticalTrials, want)
	}
	if all, counted := status.Score.FailedTrials, status.Counted.FailedTrials; all != 2 || counted != 1 {
		t.Errorf("%d trials failed and %d counted ones, want 2 and 1", all, counted)
	}
	if want := (v1alpha1.Display{Band: "0.1253-0.8747", Progress: "7/8"}); *status.Display != want || status.Verdict != "" {
		t.Errorf("got %+v and the verdict %q, want %+v and none", *status.Display, status.Verdict, want)
	}
	for _, test := range []struct {
		score v1alpha1.Score
		want  string
	}{
		{*status.Score, "rate 0.5000, 95% band 0.1253 to 0.8747 (n=3, k=2, mean)"},
		{*status.Counted, "rate 0.7500, 95% band 0.1979 to 0.9733 (n=2, k=2, mean)"},
		{status.ByRisk[medium], "rate 0.5000, 95% band 0.0546 to 0.9454 (n=1, k=2, mean)"},
		{status.ByTier[golden], "rate 1.0000, 95% band 0.2065 to 1.0000 (n=1, k=2, mean)"},
		{status.ByTier[negative], "no rate (n=0, k=2)"},
	} {
		if got := verdict.Describe(&test.score); got != test.want {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
	if len(status.ByRisk) != 3 || len(status.ByTier) != 2 {
		t.Errorf("there are scores for %d risks and %d tiers, want 3 and 2", len(status.ByRisk), len(status.ByTier))
	}
}

func TestFailuresAreTheFirstTwentyHighRiskFirst(t *testing.T) {
	many := slices.Repeat([]scenario{{medium, "", "fff"}}, 25)
	got := verdict.Summarize(evidence(append(many, scenario{medium, golden, "ppf"}, scenario{high, "", "pfe"})...)).Failures
	want := []v1alpha1.Failure{
		{Scenario: "s26", Risk: high, Passed: 1, Trials: 2, Message: "broke a check", Trace: "t-s26"},
		{Scenario: "s25", Risk: medium, Passed: 2, Trials: 3, Message: "broke a check", Trace: "t-s25"},
		{Scenario: "s0", Risk: medium, Trials: 3, Message: "broke a check", Trace: "t-s0"},
	}
	if len(got) != 20 {
		t.Fatalf("%d failures are listed, want 20", len(got))
	}
	if diff := cmp.Diff(want, got[:3]); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFindingsStayShort(t *testing.T) {
	e := evidence(amongPasses()...)
	e.UnknownIDs = slices.Repeat([]string{strings.Repeat("é", 100)}, 1000)
	if got := len(verdict.Decide(e).Findings[0].Message); got > 1500 {
		t.Errorf("the finding has %d bytes", got)
	}
}

func TestAbandon(t *testing.T) {
	soFar := func(scenarios ...scenario) v1alpha1.EvalRunStatus {
		e := evidence(scenarios...)
		e.Reducer = v1alpha1.ReducerPassAtK // hides a failure from the rate
		e.Policy.Negative = v1alpha1.NegativeBlock
		return verdict.Summarize(e)
	}
	for name, test := range map[string]struct {
		status  v1alpha1.EvalRunStatus
		verdict v1alpha1.Verdict
		reasons string
	}{
		"it never started":        {v1alpha1.EvalRunStatus{}, inconclusive, "StoreLost"},
		"every trial had passed":  {soFar(scenario{high, golden, "ppp"}), inconclusive, "StoreLost"},
		"a plain failure":         {soFar(scenario{medium, "", "pf-"}, scenario{medium, golden, "---"}), inconclusive, "StoreLost"},
		"a high-risk failure":     {soFar(scenario{medium, "", "f--"}, scenario{high, "", "pf-"}), failed, "CriticalFailure StoreLost"},
		"a golden failure":        {soFar(scenario{low, golden, "pf-"}), failed, "CriticalFailure StoreLost"},
		"a blocking negative one": {soFar(scenario{low, negative, "pf-"}), failed, "CriticalFailure StoreLost"},
		"it had already Failed":   {verdict.Decide(evidence(scenario{medium, "", "fff"})), failed, "PassRateTooLow"},
	} {
		verdict.Abandon(&test.status, verdict.Interruption{Reason: v1alpha1.ReasonStoreLost, Message: "the store is gone"})
		if test.status.Verdict != test.verdict || reasons(test.status) != test.reasons {
			t.Errorf("%s: got %s for %q, want %s for %q", name, test.status.Verdict, reasons(test.status), test.verdict, test.reasons)
		}
	}
}
