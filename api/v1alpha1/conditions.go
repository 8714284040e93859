package v1alpha1

import (
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The condition types, as kstatus reads them.
const (
	ConditionReady       = "Ready"
	ConditionReconciling = "Reconciling"
	ConditionStalled     = "Stalled"
)

// The warnings of a ReleaseGate. Each is present only while it is true, and none shuts the gate.
const (
	ConditionBypassed          = "Bypassed"
	ConditionDrifted           = "Drifted"
	ConditionDatasetStale      = "DatasetStale"
	ConditionScheduleInvalid   = "ScheduleInvalid"
	ConditionProductionInvalid = "ProductionInvalid"
)

// GateWarnings lists those condition types.
var GateWarnings = []string{ConditionBypassed, ConditionDrifted, ConditionDatasetStale, ConditionScheduleInvalid, ConditionProductionInvalid}

// Reason says in one word why a condition holds or which rule a finding is about.
type Reason string

// Reasons of an EvalDataset, which a run or a gate repeats while it waits for one.
const (
	ReasonFrozen            Reason = "Frozen"
	ReasonDraft             Reason = "Draft"
	ReasonDatasetInvalid    Reason = "DatasetInvalid"
	ReasonDatasetNotFound   Reason = "DatasetNotFound"
	ReasonSourceNotFound    Reason = "SourceNotFound"
	ReasonSourcesSettling   Reason = "SourcesSettling"
	ReasonSourceUnavailable Reason = "SourceUnavailable"
	ReasonSourceRefused     Reason = "SourceRefused"
	ReasonSourceBehind      Reason = "SourceBehind"
	ReasonNotPushed         Reason = "NotPushed"
	ReasonVersionFrozen     Reason = "VersionFrozen"
)

// Reasons of an EvalRun in progress.
const (
	ReasonRunning          Reason = "Running"
	ReasonShardCannotStart Reason = "ShardCannotStart"
	ReasonRedactInvalid    Reason = "RedactInvalid"
	ReasonTargetInvalid    Reason = "TargetInvalid"
	ReasonRunNotFound      Reason = "RunNotFound"
	ReasonWaitingForSlot   Reason = "WaitingForSlot"
)

// ReasonBadRetention is that of an event on a run whose retention annotation cannot be read.
const ReasonBadRetention Reason = "BadRetention"

// Reasons that decide a verdict.
const (
	ReasonPassed          Reason = "Passed"
	ReasonCriticalFailure Reason = "CriticalFailure"
	ReasonPassRateTooLow  Reason = "PassRateTooLow"
	ReasonNothingCounted  Reason = "NothingCounted"
	ReasonUnknownScenario Reason = "UnknownScenario"
	ReasonTrialsNotRun    Reason = "TrialsNotRun"
	ReasonCriticalError   Reason = "CriticalTestError"
	ReasonNoValidTrial    Reason = "NoValidTrial"
	ReasonPassRateUnknown Reason = "PassRateUnknown"
	ReasonTooManyErrors   Reason = "TooManyTestErrors"
	ReasonNegativeFailed  Reason = "NegativeScenarioFailed"
	ReasonUnknownTag      Reason = "UnknownTag"
)

// Reasons that come of a baseline, the lower bound or a budget.
const (
	ReasonWorseThanBaseline     Reason = "WorseThanBaseline"
	ReasonScenarioRegressed     Reason = "ScenarioRegressed"
	ReasonSuspectUnsettled      Reason = "SuspectUnsettled"
	ReasonSuspectUnconfirmable  Reason = "SuspectUnconfirmable"
	ReasonBaselineNotComparable Reason = "BaselineNotComparable"
	ReasonHarnessDiffers        Reason = "HarnessDiffers"
	ReasonBandAcrossThreshold   Reason = "BandAcrossThreshold"
	ReasonBudgetExceeded        Reason = "BudgetExceeded"
	ReasonBudgetUnknown         Reason = "BudgetUnknown"
)

// Reasons that come of a judge or an expert.
const (
	ReasonJudgeMissedBar    Reason = "JudgeMissedBar"
	ReasonJudgeUncalibrated Reason = "JudgeUncalibrated"
	ReasonJudgeRefused      Reason = "JudgeRefused"
	ReasonAwaitingExpert    Reason = "AwaitingExpert"
)

// Reasons why a run ended before its last trial.
const (
	ReasonCancelled        Reason = "Cancelled"
	ReasonDeadlineExceeded Reason = "DeadlineExceeded"
	ReasonShardsLost       Reason = "ShardsLost"
	ReasonStoreLost        Reason = "StoreLost"
	ReasonStoreUnavailable Reason = "StoreUnavailable"
	ReasonImageNotPulled   Reason = "ImageNotPulled"
	ReasonAgentNotReady    Reason = "AgentNotReady"
)

// Reasons of a ReleaseGate.
const (
	ReasonWorkloadNotFound  Reason = "WorkloadNotFound"
	ReasonWaitingForPods    Reason = "WaitingForPods"
	ReasonScaledToZero      Reason = "ScaledToZero"
	ReasonConfigNotFound    Reason = "ConfigMapNotFound"
	ReasonOutdatedPods      Reason = "OutdatedPods"
	ReasonMixedImages       Reason = "MixedImages"
	ReasonUnpinnedVolume    Reason = "UnpinnedVolume"
	ReasonCandidateTooLarge Reason = "CandidateTooLarge"
	ReasonEvaluating        Reason = "Evaluating"
	ReasonCannotStartRun    Reason = "CannotStartRun"
	ReasonCannotCopy        Reason = "CannotCopyContainer"
	ReasonPinningImage      Reason = "PinningImage"
	ReasonAwaitingApproval  Reason = "AwaitingApproval"
	ReasonApproved          Reason = "Approved"
	ReasonOverridden        Reason = "Overridden"
	ReasonWithdrawn         Reason = "Withdrawn"
	ReasonNotCleared        Reason = "NotCleared"
	ReasonNoNewScenarios    Reason = "NoNewScenarios"
	ReasonBadEvaluator      Reason = "BadEvaluator"
	ReasonBadSchedule       Reason = "BadSchedule"
	ReasonNotDelivered      Reason = "NotificationNotDelivered"
)

// Reasons of a ReleaseDecision.
const (
	ReasonApplied    Reason = "Applied"
	ReasonNotApplied Reason = "NotApplied"
)

// Phase is one of the three states that kstatus tells apart.
//
// +kubebuilder:object:generate=false
type Phase int

// The phases.
const (
	PhaseReconciling Phase = iota
	PhaseStalled
	PhaseReady
)

// State is everything that an object's conditions say.
//
// +kubebuilder:object:generate=false
type State struct {
	Phase   Phase
	Reason  Reason
	Message string
}

// Reconciling is the state of an object that is making progress or waiting for something to appear.
func Reconciling(reason Reason, message string) State {
	return State{PhaseReconciling, reason, message}
}

// Stalled is the state of an object that stays as it is until a person acts.
func Stalled(reason Reason, message string) State { return State{PhaseStalled, reason, message} }

// Ready is the state of an object that is healthy.
func Ready(reason Reason, message string) State { return State{PhaseReady, reason, message} }

// Observed is the part of a status that kstatus reads.
type Observed struct {
	// observedGeneration is the generation that this status describes; -1 until the operator has seen the object.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty,omitzero"`

	// conditions follow kstatus: Ready, and Reconciling or Stalled while Ready is not true.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

const maxConditionMessage, maxWarningMessage = 4096, 1024

// SetState writes the generation and all conditions together, so that they never disagree.
func (o *Observed) SetState(generation int64, state State) {
	o.ObservedGeneration = generation
	set := func(kind string, status metav1.ConditionStatus) {
		meta.SetStatusCondition(&o.Conditions, metav1.Condition{
			Type: kind, Status: status, ObservedGeneration: generation,
			Reason: string(state.Reason), Message: TruncateEncoded(state.Message, maxConditionMessage),
		})
	}
	if state.Phase == PhaseReady {
		set(ConditionReady, metav1.ConditionTrue)
	} else {
		set(ConditionReady, metav1.ConditionFalse)
	}
	for kind, phase := range map[string]Phase{ConditionReconciling: PhaseReconciling, ConditionStalled: PhaseStalled} {
		if state.Phase == phase {
			set(kind, metav1.ConditionTrue)
		} else {
			meta.RemoveStatusCondition(&o.Conditions, kind)
		}
	}
}

// Warn sets a condition that is present only while it is true; a state with no reason removes it.
func (o *Observed) Warn(kind string, state State) {
	if state.Reason == "" {
		meta.RemoveStatusCondition(&o.Conditions, kind)
		return
	}
	meta.SetStatusCondition(&o.Conditions, metav1.Condition{
		Type: kind, Status: metav1.ConditionTrue, ObservedGeneration: o.ObservedGeneration,
		Reason: string(state.Reason), Message: TruncateEncoded(state.Message, maxWarningMessage),
	})
}

// State reads back what SetState wrote.
func (o *Observed) State() State {
	ready := meta.FindStatusCondition(o.Conditions, ConditionReady)
	switch {
	case ready == nil:
		return State{}
	case ready.Status == metav1.ConditionTrue:
		return Ready(Reason(ready.Reason), ready.Message)
	case meta.IsStatusConditionTrue(o.Conditions, ConditionStalled):
		return Stalled(Reason(ready.Reason), ready.Message)
	default:
		return Reconciling(Reason(ready.Reason), ready.Message)
	}
}

// Truncate cuts text to at most limit bytes, at a character's boundary, and marks the cut.
func Truncate(text string, limit int) string {
	const mark = "…"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}

// Printable puts text on one line, and keeps what an agent or a user wrote from acting on a terminal that shows it.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			return unicode.ReplacementChar
		default:
			return r
		}
	}, text)
}
