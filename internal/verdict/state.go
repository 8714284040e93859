package verdict

import (
	"fmt"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// State is what the conditions of a run with a verdict say: Ready only for Passed, Stalled otherwise.
func State(status *v1alpha1.EvalRunStatus) v1alpha1.State {
	if status.Verdict == v1alpha1.VerdictPassed {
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

// Abandon gives a verdict to a run whose trials cannot be consulted, because it never started or
// its store is gone. It is Failed if the status already shows a high-risk failure, and never Passed.
func Abandon(status *v1alpha1.EvalRunStatus, cause Interruption) {
	status.Verdict, status.Partial = v1alpha1.VerdictInconclusive, true
	status.Findings = nil
	if len(status.Failures) > 0 && status.Failures[0].Risk == v1alpha1.RiskHigh {
		failure := status.Failures[0]
		status.Verdict = v1alpha1.VerdictFailed
		status.Findings = []v1alpha1.Finding{{
			Effect: v1alpha1.EffectFailed, Reason: v1alpha1.ReasonCriticalFailure,
			Message: fmt.Sprintf("critical scenario %s failed: %s", failure.Scenario, failure.Message),
		}}
	}
	status.Findings = append(status.Findings, v1alpha1.Finding{
		Effect: v1alpha1.EffectInconclusive, Reason: cause.Reason, Message: v1alpha1.Truncate(cause.Message, maxFinding),
	})
}
