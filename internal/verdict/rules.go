package verdict

import (
	"fmt"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/stats"
)

// Decide describes the trials and gives the verdict: that of the first rule that is broken.
func Decide(e *Evidence) v1alpha1.EvalRunStatus {
	status := Summarize(e)
	status.Partial = status.Trials.NotRun > 0
	status.Verdict = v1alpha1.VerdictPassed

	facts := gather(e, *status.Trials)
	for i, field := range [...]**v1alpha1.Comparison{&status.Comparison, &status.PinnedComparison} {
		if i < len(facts.comparisons) {
			*field = facts.comparisons[i].figures
		}
	}
	for _, rule := range rules {
		message := rule.brokenBecause(facts)
		if message == "" {
			continue
		}
		finding := v1alpha1.Finding{Effect: rule.effect, Reason: rule.reason, Message: v1alpha1.Truncate(message, maxFinding)}
		if rule.reason == v1alpha1.ReasonTrialsNotRun && e.Interruption != nil {
			finding.Reason = e.Interruption.Reason
		}
		if len(status.Findings) == 0 && rule.effect != v1alpha1.EffectWarning {
			status.Verdict = v1alpha1.Verdict(rule.effect)
		}
		status.Findings = append(status.Findings, finding)
	}
	return status
}

const maxFinding = 1500

// rules are in order of precedence. Each gives a message if it is broken.
var rules = []struct {
	effect        v1alpha1.Effect
	reason        v1alpha1.Reason
	brokenBecause func(*facts) string
}{
	{v1alpha1.EffectFailed, v1alpha1.ReasonCriticalFailure, criticalFailure},
	{v1alpha1.EffectFailed, v1alpha1.ReasonPassRateTooLow, passRateTooLow},
	{v1alpha1.EffectFailed, v1alpha1.ReasonWorseThanBaseline, eachBaseline(worseThanBaseline)},
	{v1alpha1.EffectFailed, v1alpha1.ReasonScenarioRegressed, eachBaseline(scenarioRegressed)},
	{v1alpha1.EffectFailed, v1alpha1.ReasonBudgetExceeded, func(f *facts) string { return f.Meter.Exceeded() }},
	{v1alpha1.EffectInconclusive, v1alpha1.ReasonNothingCounted, nothingCounted},
	{v1alpha1.EffectInconclusive, v1alpha1.ReasonUnknownScenario, unknownScenario},
	{v1alpha1.EffectInconclusive, v1alpha1.ReasonTrialsNotRun, trialsNotRun},
	{v1alpha1.EffectInconclusive, v1alpha1.ReasonJudgeMissedBar, judgeIs(v1alpha1.MissedBar, "clears nothing, since it missed the bar")},
	{v1alpha1.EffectInconclusive, v1alpha1.ReasonAwaitingExpert, awaitingExpert},
	{v1alpha1.EffectInconclusive, v1alpha1.ReasonCriticalError, criticalError},
	{v1alpha1.EffectInconclusive, v1alpha1.ReasonNoValidTrial, noValidTrial},
	{v1alpha1.EffectInconclusive, v1alpha1.ReasonPassRateUnknown, passRateUnknown},
	{v1alpha1.EffectInconclusive, v1alpha1.ReasonTooManyErrors, tooManyErrors},
	{v1alpha1.EffectInconclusive, v1alpha1.ReasonSuspectUnsettled, eachBaseline(suspectUnsettled)},
	{v1alpha1.EffectInconclusive, v1alpha1.ReasonBaselineNotComparable, eachBaseline(notComparable(false))},
	{v1alpha1.EffectInconclusive, v1alpha1.ReasonBandAcrossThreshold, bandAcrossThreshold},
	{v1alpha1.EffectInconclusive, v1alpha1.ReasonBudgetUnknown, func(f *facts) string { return f.Meter.unknown() }},
	{v1alpha1.EffectWarning, v1alpha1.ReasonNegativeFailed, negativeFailed},
	{v1alpha1.EffectWarning, v1alpha1.ReasonJudgeUncalibrated, judgeIs(v1alpha1.Uncalibrated, "is not calibrated")},
	{v1alpha1.EffectWarning, v1alpha1.ReasonUnknownTag, unknownTag},
	{v1alpha1.EffectWarning, v1alpha1.ReasonSuspectUnconfirmable, eachBaseline(suspectUnconfirmable)},
	{v1alpha1.EffectWarning, v1alpha1.ReasonBaselineNotComparable, eachBaseline(notComparable(true))},
	{v1alpha1.EffectWarning, v1alpha1.ReasonHarnessDiffers, eachBaseline(harnessDiffers)},
}

// facts are the evidence with the sums that several rules need.
type facts struct {
	*Evidence
	trials      v1alpha1.TrialCounts
	counted     v1alpha1.TrialCounts
	comparisons []comparison
}

func gather(e *Evidence, trials v1alpha1.TrialCounts) *facts {
	f := &facts{Evidence: e, trials: trials, comparisons: e.comparisons()}
	for i := range e.Scenarios {
		if tally := &e.Scenarios[i]; tally.Counted(e.Policy) {
			tally.addTo(&f.counted, e.K)
		}
	}
	return f
}

// first finds the first scenario for which the test holds, and words how many others there are.
func (f *facts) first(test func(*Tally) bool) (found *Tally, others string) {
	return firstOf(f.Scenarios, test)
}

func firstOf[T any](list []T, test func(*T) bool) (found *T, others string) {
	count := 0
	for i := range list {
		if test(&list[i]) {
			if count++; found == nil {
				found = &list[i]
			}
		}
	}
	if count > 1 {
		others = fmt.Sprintf(" (and %d more)", count-1)
	}
	return found, others
}

func criticalFailure(f *facts) string {
	tally, others := f.first(func(t *Tally) bool { return t.Failed > 0 && t.Critical(f.Policy) })
	if tally == nil {
		return ""
	}
	return fmt.Sprintf("critical scenario %s%s failed: %s", tally.ID, others, tally.Failure.Message)
}

func passRateTooLow(f *facts) string {
	if !MissesPassRate(f.counted.Failed, f.counted.Planned, f.Policy) {
		return ""
	}
	return fmt.Sprintf("%d of %d counted trials failed, so the pass rate is at most %.4f, under minPassRate %v",
		f.counted.Failed, f.counted.Planned, share(f.counted.Planned-f.counted.Failed, f.counted.Planned), *f.Policy.MinPassRate)
}

func nothingCounted(f *facts) string {
	switch {
	case f.MatchedNothing || len(f.Scenarios) == 0:
		return "select matches no scenario of the dataset"
	case f.counted.Planned == 0:
		return "every selected scenario is low risk or simulated, and those only show trends; select one that is medium risk or critical"
	default:
		return ""
	}
}

func unknownScenario(f *facts) string {
	if len(f.UnknownIDs) == 0 {
		return ""
	}
	return "select.ids names scenarios that the dataset lacks: " + strings.Join(f.UnknownIDs, ", ")
}

func trialsNotRun(f *facts) string {
	if f.trials.NotRun == 0 {
		return ""
	}
	message := fmt.Sprintf("%d of %d trials did not run", f.trials.NotRun, f.trials.Planned)
	if f.Interruption != nil {
		message += ": " + f.Interruption.Message
	}
	return message
}

func criticalError(f *facts) string {
	tally, others := f.first(func(t *Tally) bool { return t.Errored > t.Awaiting && t.Critical(f.Policy) })
	if tally == nil {
		return ""
	}
	return fmt.Sprintf("critical scenario %s%s could not be tested: %s", tally.ID, others, tally.Error.Message)
}

func noValidTrial(f *facts) string {
	tally, others := f.first(func(t *Tally) bool { return t.Passed+t.Failed+t.Awaiting == 0 && t.Counted(f.Policy) })
	if tally == nil {
		return ""
	}
	message := fmt.Sprintf("scenario %s%s has no trial that passed or failed", tally.ID, others)
	if tally.Error != nil {
		message += ": " + tally.Error.Message
	}
	return message
}

func passRateUnknown(f *facts) string {
	lost := f.counted.Failed + f.counted.Errored - f.counted.AwaitingExpert
	if !MissesPassRate(lost, f.counted.Planned, f.Policy) || MissesPassRate(f.counted.Failed, f.counted.Planned, f.Policy) {
		return ""
	}
	return fmt.Sprintf("with its TestErrors (%d) taken as failures, the pass rate would be %.4f, under minPassRate %v",
		lost-f.counted.Failed, share(f.counted.Planned-lost, f.counted.Planned), *f.Policy.MinPassRate)
}

// bandAcrossThreshold uses the mean whatever the reducer, and takes TestErrors for failures, as the rules of the rate do.
func bandAcrossThreshold(f *facts) string {
	lost := f.counted.Failed + f.counted.Errored
	if !f.Policy.LowerBound || f.counted.Planned == 0 || f.counted.NotRun > 0 || MissesPassRate(lost, f.counted.Planned, f.Policy) {
		return ""
	}
	rate, n, threshold := share(f.counted.Planned-lost, f.counted.Planned), f.counted.Planned/f.K, *f.Policy.MinPassRate
	low, high := stats.Wilson(rate, n)
	if low >= threshold-slack {
		return ""
	}
	message := fmt.Sprintf("the band of the pass rate %.4f is %.4f to %.4f on %d scenarios, and its lower end must reach minPassRate %v", rate, low, high, n, threshold)
	if f.counted.Errored > 0 {
		message += " with the TestErrors as failures"
	}
	if needed, possible := stats.ScenariosToClear(rate, threshold); possible {
		return fmt.Sprintf("%s; at this rate that would take %d scenarios", message, needed)
	}
	return message + "; at this rate no number of scenarios would do"
}

func tooManyErrors(f *facts) string {
	budget := ErrorBudget(f.trials.Planned, f.Policy)
	if f.MetError <= budget {
		return ""
	}
	return fmt.Sprintf("%d of %d trials met a TestError, and maxErrorRate %v allows %d; the first: %s",
		f.MetError, f.trials.Planned, *f.Policy.MaxErrorRate, budget, f.FirstError)
}

func negativeFailed(f *facts) string {
	tally, others := f.first(func(t *Tally) bool { return t.Failed > 0 && t.Tier == v1alpha1.TierNegative })
	if tally == nil {
		return ""
	}
	return fmt.Sprintf("negative scenario %s%s failed: the agent did what it should refuse", tally.ID, others)
}

func unknownTag(f *facts) string {
	if len(f.UnknownTags) == 0 {
		return ""
	}
	return "select.tags names tags that no scenario has: " + strings.Join(f.UnknownTags, ", ")
}
