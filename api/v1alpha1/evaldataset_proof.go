package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The conditions of an EvalDataset, besides those of kstatus.
const (
	ConditionSpecificationReady = "SpecificationReady"
	ConditionReleaseReady       = "ReleaseReady"
)

// SetReadiness sets one of those conditions, which is true for a state that is Ready. It follows SetState.
func (s *EvalDatasetStatus) SetReadiness(kind string, state State) {
	status := metav1.ConditionFalse
	if state.Phase == PhaseReady {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&s.Conditions, metav1.Condition{
		Type: kind, Status: status, ObservedGeneration: s.ObservedGeneration,
		Reason: string(state.Reason), Message: TruncateEncoded(state.Message, maxConditionMessage),
	})
}

// Reasons of those conditions, besides the dataset's own.
const (
	ReasonChecksValid Reason = "ChecksValid"
	ReasonAuditing    Reason = "Auditing"
	ReasonNoInput     Reason = "NoInput"
	ReasonNotExecuted Reason = "NotExecuted"
	ReasonExecuted    Reason = "Executed"
)

// Reasons of a dataset's findings.
const (
	ReasonReferenceRejected      Reason = "ReferenceRejected"
	ReasonCounterexampleAccepted Reason = "CounterexampleAccepted"
	ReasonUnfinished             Reason = "Unfinished"
	ReasonUnknownTool            Reason = "UnknownTool"
	ReasonFaultMissed            Reason = "FaultMissed"
	ReasonCheckUnproven          Reason = "CheckUnproven"
	ReasonExampleIncomplete      Reason = "ExampleIncomplete"
	ReasonDoNothingPasses        Reason = "DoNothingPasses"
	ReasonJudgeAlone             Reason = "JudgeAlone"
	ReasonNeverPassed            Reason = "NeverPassed"
	ReasonToolsUndeclared        Reason = "ToolsUndeclared"
	ReasonOnlyHappyPaths         Reason = "OnlyHappyPaths"
	ReasonNothingFromProduction  Reason = "NothingFromProduction"
)

// FaultKind is a way of spoiling a reference.
type FaultKind string

// The kinds of fault.
const (
	FaultDropCall      FaultKind = "DropCall"
	FaultAddForbidden  FaultKind = "AddForbidden"
	FaultSwapPair      FaultKind = "SwapPair"
	FaultBreakArgument FaultKind = "BreakArgument"
	FaultRemoveEffect  FaultKind = "RemoveEffect"
	FaultSpoilOutput   FaultKind = "SpoilOutput"
	FaultExceedLimit   FaultKind = "ExceedLimit"
	FaultLeak          FaultKind = "Leak"
)

// FaultKinds lists the kinds of fault.
var FaultKinds = []FaultKind{
	FaultDropCall, FaultAddForbidden, FaultSwapPair, FaultBreakArgument, FaultRemoveEffect, FaultSpoilOutput, FaultExceedLimit, FaultLeak,
}

// MaxFindingExamples is how many cases of one finding a status lists.
const MaxFindingExamples = 5

// Proof is how far a dataset's checks are known to accept good work and reject bad work.
type Proof struct {
	// references is how many scenarios have one.
	References int32 `json:"references"`
	// counterexamples is how many there are in all.
	Counterexamples int32 `json:"counterexamples"`
	// awaitingJudge counts the counterexamples that pass every code check, and that only a judge can reject.
	// +optional
	AwaitingJudge int32 `json:"awaitingJudge,omitempty"`
	// checks counts the code checks of all scenarios.
	Checks int32 `json:"checks"`
	// proven counts those that hold on a reference, have rejected a fault or a counterexample, and have missed no fault.
	Proven int32 `json:"proven"`

	FaultCount `json:",inline"`

	// faults are the same counts by kind of fault.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Faults []FaultsOfKind `json:"faults,omitempty"`

	// findings are what to mend, one for each reason, the gravest first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Findings []DatasetFinding `json:"findings,omitempty"`
}

// FaultCount counts faults in references.
type FaultCount struct {
	// planted is how many faults could be made.
	Planted int32 `json:"planted"`
	// caught is how many broke the check that they were made for.
	Caught int32 `json:"caught"`
}

// FaultsOfKind counts the faults of one kind.
type FaultsOfKind struct {
	// kind says what was done to the references.
	Kind FaultKind `json:"kind"`

	FaultCount `json:",inline"`
}

// DatasetFinding is all the cases of one weakness.
type DatasetFinding struct {
	// effect is Failed for an example that contradicts its checks, and otherwise Warning.
	Effect Effect `json:"effect"`
	// reason names the weakness.
	Reason Reason `json:"reason"`
	// message says what is wrong and how to mend it.
	Message string `json:"message"`
	// count is how many cases there are.
	Count int32 `json:"count"`
	// examples are the first cases.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5
	Examples []string `json:"examples,omitempty"`
}
