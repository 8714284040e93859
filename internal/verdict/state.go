package verdict

import (
	"fmt"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// State is what the conditions of a run with a verdict say: Ready only for Passed, Stalled otherwise.
func State(status *v1alpha1.EvalRunStatus) v1alpha1.State {
	if status.Verdict == v1alpha1.VerdictPassed && status.RegradeOf != "" {
		return v1alpha1.Ready(v1alpha1.ReasonPassed, fmt.Sprintf("a regrade of %s: %s", status.RegradeOf, Describe(status.Score)))
	} else if status.Verdict == v1alpha1.VerdictPassed {
		return v1alpha1.Ready(v1alpha1.ReasonPassed, Describe(status.Score))
	}
	deciding := status.Findings[0]
	return v1alpha1.Stalled(deciding.Reason, deciding.Message)
}

// Describe words a score with its noise.
func Describe(score *v1alpha1.Score) string {
	if score.Rate == nil {
		return fmt.Sprintf("no rate (n=0, k=%d)", score.K)
	}
	return fmt.Sprintf("rate %.4f, 95%% band %.4f to %.4f (n=%d, k=%d, %s)",
		*score.Rate, score.NoiseBand.Low, score.NoiseBand.High, score.N, score.K, score.Reducer)
}

// DescribeComparison words a difference with its noise.
func DescribeComparison(c *v1alpha1.Comparison) string {
	return fmt.Sprintf("delta %+.4f, 95%% band %+.4f to %+.4f (n=%d: %d better, %d worse, %d tied; p=%.4f)",
		c.Delta, c.NoiseBand.Low, c.NoiseBand.High, c.N, c.Wins, c.Losses, c.Ties, c.PValue)
}

// Abandon gives a verdict to a run whose trials cannot be consulted, because it never started or
// its store is gone. It is Failed if the status already says so, or shows a critical failure, and never Passed.
func Abandon(status *v1alpha1.EvalRunStatus, cause Interruption) {
	if status.Verdict == v1alpha1.VerdictFailed {
		return
	}
	status.Verdict, status.Partial = v1alpha1.VerdictInconclusive, true
	status.Findings = nil
	if message := shownCriticalFailure(status); message != "" {
		status.Verdict = v1alpha1.VerdictFailed
		status.Findings = []v1alpha1.Finding{{Effect: v1alpha1.EffectFailed, Reason: v1alpha1.ReasonCriticalFailure, Message: message}}
	}
	status.Findings = append(status.Findings, v1alpha1.Finding{
		Effect: v1alpha1.EffectInconclusive, Reason: cause.Reason, Message: v1alpha1.Truncate(cause.Message, maxFinding),
	})
}

func shownCriticalFailure(status *v1alpha1.EvalRunStatus) string {
	switch {
	case status.CriticalTrials == nil || status.CriticalTrials.Failed == 0:
		return ""
	case len(status.Failures) > 0 && status.Failures[0].Risk == v1alpha1.RiskHigh:
		return fmt.Sprintf("critical scenario %s failed: %s", status.Failures[0].Scenario, status.Failures[0].Message)
	default:
		return fmt.Sprintf("%d of the %d trials of critical scenarios failed", status.CriticalTrials.Failed, status.CriticalTrials.Planned)
	}
}
