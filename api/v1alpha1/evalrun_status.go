package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// EvalRunStatus is a bounded summary of a run. The trials themselves are in the store.
type EvalRunStatus struct {
	// verdict is Passed, Failed or Inconclusive. It is absent until the run ends and never changes after.
	// +optional
	Verdict Verdict `json:"verdict,omitempty"`

	// partial is true when the run ended before its last trial.
	// +optional
	Partial bool `json:"partial,omitempty"`

	// dataset is the content that the run started with.
	// +optional
	Dataset *DatasetIdentity `json:"dataset,omitempty"`

	// revision is what this run is evidence for, when its target is a candidate.
	// +optional
	Revision Digest `json:"revision,omitempty"`

	// regradeOf names the run, or for production the gate, whose stored traces were graded, if no agent was called.
	// +optional
	RegradeOf ObjectName `json:"regradeOf,omitempty"`

	// image is the digest that every shard tested, when the target is a container.
	// +optional
	Image string `json:"image,omitempty"`

	// trials counts the planned trials by outcome.
	// +optional
	Trials *TrialCounts `json:"trials,omitempty"`

	// criticalTrials counts those of the critical scenarios.
	// +optional
	CriticalTrials *TrialCounts `json:"criticalTrials,omitempty"`

	// score covers all scenarios.
	// +optional
	Score *Score `json:"score,omitempty"`

	// counted covers the critical and medium-risk scenarios, to which minPassRate applies.
	// +optional
	Counted *Score `json:"counted,omitempty"`

	// byRisk has a score for each risk that the run holds.
	// +optional
	// +kubebuilder:validation:MaxProperties=3
	ByRisk map[Risk]Score `json:"byRisk,omitempty"`

	// byTier has a score for each tier that the run holds.
	// +optional
	// +kubebuilder:validation:MaxProperties=3
	ByTier map[Tier]Score `json:"byTier,omitempty"`

	// comparison is that with the baseline: with baseline.gate, if both are named.
	// +optional
	Comparison *Comparison `json:"comparison,omitempty"`

	// pinnedComparison is that with baseline.run, if both are named.
	// +optional
	PinnedComparison *Comparison `json:"pinnedComparison,omitempty"`

	// exploration reports the scenarios with a simulated user. They are in no other field, and decide nothing.
	// +optional
	Exploration *Exploration `json:"exploration,omitempty"`

	// usage is what the planned trials took.
	// +optional
	Usage *RunUsage `json:"usage,omitempty"`

	// judging is what the judge said of them.
	// +optional
	Judging *Judging `json:"judging,omitempty"`

	// findings are every rule that was broken, the deciding one first, and then the warnings.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Findings []Finding `json:"findings,omitempty"`

	// failures are the first 20 scenarios with a failed trial, high risk first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	Failures []Failure `json:"failures,omitempty"`

	// failuresByCheck counts the failed trials by each kind of check that they broke; agent stands for a breakdown.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	FailuresByCheck map[string]int32 `json:"failuresByCheck,omitempty"`

	// failuresByCause counts them by each cause that their scenarios give.
	// +optional
	// +kubebuilder:validation:MaxProperties=8
	FailuresByCause map[FailureCause]int32 `json:"failuresByCause,omitempty"`

	// harness is what took the measurement.
	// +optional
	Harness *Harness `json:"harness,omitempty"`

	// display holds text for kubectl's columns.
	// +optional
	Display *Display `json:"display,omitempty"`

	// startTime is when the run took its dataset.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`

	// completionTime is when it got its verdict.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`

	Observed `json:",inline"`
}

// DatasetIdentity names exact content.
type DatasetIdentity struct {
	// name of the EvalDataset.
	Name ObjectName `json:"name"`
	// version is absent for a draft.
	// +optional
	Version VersionName `json:"version,omitempty"`
	// digest identifies the content.
	Digest Digest `json:"digest"`
}

// TrialCounts counts trials. The four outcomes add up to planned.
type TrialCounts struct {
	// planned is the selected scenarios times k.
	Planned int32 `json:"planned"`
	// passed trials held every check.
	Passed int32 `json:"passed"`
	// failed trials broke a check, or the agent broke down.
	Failed int32 `json:"failed"`
	// errored trials ended as TestError: what the agent did could not be known.
	Errored int32 `json:"errored"`
	// notRun trials have not finished.
	NotRun int32 `json:"notRun"`
	// awaitingExpert counts those of the errored that lack only a domain expert's label.
	// +optional
	AwaitingExpert int32 `json:"awaitingExpert,omitempty"`
	// retried trials met a TestError and then got a result or were left unfinished.
	// +optional
	Retried int32 `json:"retried,omitempty"`
	// reissued counts the trials handed out again because their shard or the agent's pod was lost, or an earlier run of the revision ended with them in flight.
	// +optional
	Reissued int32 `json:"reissued,omitempty"`
}

// Finished is how many trials have an outcome.
func (c TrialCounts) Finished() int32 { return c.Planned - c.NotRun }

// Score is a rate with its noise. All figures have four decimals.
type Score struct {
	// n counts the scenarios with a valid trial, never trials.
	N int32 `json:"n"`
	// k is the planned trials of each scenario.
	K int32 `json:"k"`
	// reducer turned each scenario's trials into one number.
	Reducer Reducer `json:"reducer"`
	// rate is the mean of those numbers; absent when n is 0.
	// +optional
	Rate *float64 `json:"rate,omitempty"`
	// noiseBand is the 95% Wilson interval of the rate on n.
	NoiseBand Band `json:"noiseBand"`
	// failedTrials counts the trials of these scenarios that failed.
	// +optional
	FailedTrials int32 `json:"failedTrials,omitempty"`
	// passHatK is pass^1 to pass^k: the chance that all of j trials pass.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	PassHatK []float64 `json:"passHatK,omitempty"`
	// passAtK is pass@1 to pass@k: the chance that any of j trials passes.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	PassAtK []float64 `json:"passAtK,omitempty"`
}

// Band is an interval.
type Band struct {
	// low end.
	Low float64 `json:"low"`
	// high end.
	High float64 `json:"high"`
}

// Comparison pairs the counted scenarios whose content is the same in two runs.
type Comparison struct {
	// baseline names the other run.
	Baseline string `json:"baseline"`
	// n counts the pairs.
	N int32 `json:"n"`
	// delta is the mean difference of their pass shares; negative if this run is worse.
	Delta float64 `json:"delta"`
	// noiseBand is the 95% interval of delta.
	NoiseBand Band `json:"noiseBand"`
	// detectableDrop is the smallest drop in the rate that this n and k would find four times in five.
	DetectableDrop float64 `json:"detectableDrop"`
	// wins counts the pairs in which this run passed more often.
	Wins int32 `json:"wins"`
	// losses counts those in which it passed less often.
	Losses int32 `json:"losses"`
	// ties counts the rest.
	Ties int32 `json:"ties"`
	// pValue is that of the two-sided exact sign-flip test.
	PValue float64 `json:"pValue"`
	// outcome is Better or Worse when pValue is under 0.05, and otherwise WithinNoise.
	Outcome ComparisonOutcome `json:"outcome"`
	// regressed names the first 20 scenarios that always passed before, and failed until chance was ruled out.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	Regressed []string `json:"regressed,omitempty"`
	// confirmationTrials were run for that, beyond the planned ones.
	// +optional
	ConfirmationTrials int32 `json:"confirmationTrials,omitempty"`
}

// ComparisonOutcome says whether a difference stands out from the noise.
type ComparisonOutcome string

// The outcomes of a comparison.
const (
	Better      ComparisonOutcome = "Better"
	Worse       ComparisonOutcome = "Worse"
	WithinNoise ComparisonOutcome = "WithinNoise"
)

// Exploration is what simulated users found.
type Exploration struct {
	// trials counts their conversations.
	Trials TrialCounts `json:"trials"`
	// score covers their scenarios.
	Score Score `json:"score"`
	// failures are the first 20 of those with a failed trial.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	Failures []Failure `json:"failures,omitempty"`
	// error says why a conversation could not be had, if one could not.
	// +optional
	Error string `json:"error,omitempty"`
}

// RunUsage is the time that the trials which passed or failed took, and the cost of all that reported one.
type RunUsage struct {
	// totalCostUSD is absent unless the agent reported a cost.
	// +optional
	TotalCostUSD *float64 `json:"totalCostUSD,omitempty"`
	// meanCostUSD is that over the trials which reported one.
	// +optional
	MeanCostUSD *float64 `json:"meanCostUSD,omitempty"`
	// p50LatencySeconds is the median time to an answer.
	P50LatencySeconds float64 `json:"p50LatencySeconds"`
	// p95LatencySeconds is the time within which 95% were answered.
	P95LatencySeconds float64 `json:"p95LatencySeconds"`
}

// Effect is what a finding does to the verdict.
type Effect string

// The effects.
const (
	EffectFailed       Effect = "Failed"
	EffectInconclusive Effect = "Inconclusive"
	EffectWarning      Effect = "Warning"
)

// Finding is a broken rule or a warning.
type Finding struct {
	// effect is Failed, Inconclusive or Warning.
	Effect Effect `json:"effect"`
	// reason names the rule.
	Reason Reason `json:"reason"`
	// message says what happened.
	Message string `json:"message"`
}

// Failure is a scenario with a failed trial.
type Failure struct {
	// scenario is its id.
	Scenario string `json:"scenario"`
	// risk of the scenario.
	Risk Risk `json:"risk"`
	// passed is how many of its trials passed.
	Passed int32 `json:"passed"`
	// trials is how many passed or failed.
	Trials int32 `json:"trials"`
	// message says what the first failed trial broke.
	Message string `json:"message"`
	// cause says where to fix that, if the scenario says so.
	// +optional
	Cause FailureCause `json:"cause,omitempty"`
	// trace is that trial's trace id: the key in the store, and the id in the traceparent that the agent got.
	Trace string `json:"trace"`
	// content is the digest of a critical scenario that a gate's candidate failed, so that the failure sticks even if the store is lost.
	// +optional
	Content Digest `json:"content,omitempty"`
}

// Harness records what took a measurement, since it can move the result.
type Harness struct {
	// version of evalatch.
	Version string `json:"version"`
	// shards is the number of workers.
	Shards int32 `json:"shards"`
	// concurrency is the most trials in flight.
	Concurrency int32 `json:"concurrency"`
	// resources of each shard pod; absent for a run without a cluster.
	// +optional
	Resources *Resources `json:"resources,omitempty"`
	// judge is absent for a run without one.
	// +optional
	Judge *JudgeHarness `json:"judge,omitempty"`
}

// Display holds text for columns, which cannot join two fields by themselves.
type Display struct {
	// band is the noise band of score.
	// +optional
	Band string `json:"band,omitempty"`
	// progress is the finished trials out of the planned ones.
	// +optional
	Progress string `json:"progress,omitempty"`
}
