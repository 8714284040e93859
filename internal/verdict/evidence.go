// Package verdict turns a run's counts into scores, findings and a verdict. It does no I/O.
package verdict

import (
	"math"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Evidence is everything that a verdict rests on.
type Evidence struct {
	Origin    Origin
	K         int32
	Reducer   v1alpha1.Reducer
	Policy    v1alpha1.Policy
	Scenarios []Tally
	// Content gives the content digest of the scenario at that place. Most runs need it only at their end.
	Content func(scenario int) v1alpha1.Digest
	// Baselines are at most two: the first gives status.comparison and the second status.pinnedComparison.
	Baselines []NamedBaseline
	Meter     Meter
	Graders   Graders
	// MetError counts the trials that met a TestError, whatever came of them.
	MetError int32
	// FirstError says what the first TestError was, even if a retry got past it.
	FirstError string
	Reissued   int32

	// UnknownIDs, UnknownTags and MatchedNothing are faults of the selection.
	UnknownIDs, UnknownTags []string
	MatchedNothing          bool
	// Interruption says why the run was ended from outside, if it was.
	Interruption *Interruption
}

// Interruption is a cause for ending a run before its last trial.
type Interruption struct {
	Reason  v1alpha1.Reason
	Message string
}

// DeadlinePassed is the Interruption of a run that took too long.
func DeadlinePassed(deadline v1alpha1.Duration) Interruption {
	return Interruption{Reason: v1alpha1.ReasonDeadlineExceeded, Message: "the deadline of " + string(deadline) + " passed"}
}

// Tally is one scenario's trials. Those that it does not count have not run.
type Tally struct {
	ID                      string
	Risk                    v1alpha1.Risk
	Tier                    v1alpha1.Tier
	Passed, Failed, Errored int32
	// Awaiting counts those of the errored that lack only an expert's label.
	Awaiting int32
	// Explores says that its user is simulated. It is then of low risk and no tier, and is reported apart.
	Explores bool
	// Trials are the k planned ones. Extra are those that confirm a suspect, and are counted nowhere else.
	Trials, Extra Standings
	// Failure and Error describe the lowest-numbered planned trial that ended so, and ExtraError such an extra one.
	Failure, Error, ExtraError *Example
}

// Example is one trial that stands for its scenario in messages.
type Example struct {
	Trial   int32
	Message string
	Trace   string
	Cause   v1alpha1.FailureCause
}

// Critical says whether one failed trial of such a scenario fails the run.
func Critical(risk v1alpha1.Risk, tier v1alpha1.Tier, policy v1alpha1.Policy) bool {
	return risk == v1alpha1.RiskHigh || tier == v1alpha1.TierGolden ||
		(tier == v1alpha1.TierNegative && policy.Negative == v1alpha1.NegativeBlock)
}

// Critical says whether one failed trial of the scenario fails the run.
func (t *Tally) Critical(policy v1alpha1.Policy) bool { return Critical(t.Risk, t.Tier, policy) }

// Counted says whether minPassRate applies to such a scenario.
func Counted(risk v1alpha1.Risk, tier v1alpha1.Tier, policy v1alpha1.Policy) bool {
	return risk == v1alpha1.RiskMedium || Critical(risk, tier, policy)
}

// Counted says whether minPassRate applies to the scenario.
func (t *Tally) Counted(policy v1alpha1.Policy) bool { return Counted(t.Risk, t.Tier, policy) }

// slack keeps a rate that equals its threshold from missing it by a rounding error.
const slack = 1e-12

// MissesPassRate says whether losing that many of the counted trials puts the mean pass share under
// the policy's. Every scenario has k trials, so the mean over scenarios is the share over trials.
func MissesPassRate(lost, countedTrials int32, policy v1alpha1.Policy) bool {
	return countedTrials > 0 && share(countedTrials-lost, countedTrials) < *policy.MinPassRate-slack
}

// ErrorBudget is how many of the planned trials may meet a TestError.
func ErrorBudget(planned int32, policy v1alpha1.Policy) int32 {
	return int32(math.Ceil(*policy.MaxErrorRate * float64(planned) * (1 - slack)))
}

func share(part, whole int32) float64 { return float64(part) / float64(whole) }
