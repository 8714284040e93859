package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// An EvalRun's spec is immutable, so what may change later is said in annotations.
const (
	// AnnotationCancel ends the run. Any value but "false" does; it is shown as the cause.
	AnnotationCancel = "evalatch.dev/cancel"
	// AnnotationRetention is how long the run is kept after it ends: a duration, or "forever".
	AnnotationRetention = "evalatch.dev/retention"
)

// EvalRunSpec says what to run against which agent.
//
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="an EvalRun's spec is immutable; create another EvalRun"
// +kubebuilder:validation:XValidation:rule="self.policy.approval == 'never'",message="policy.approval is for a ReleaseGate; nobody can approve an EvalRun"
// +kubebuilder:validation:XValidation:rule="!has(self.target.regrade) || (!has(self.baseline) && !has(self.simulator))",message="a regrade runs no new trial, so it takes no baseline and no simulator"
type EvalRunSpec struct {
	RunSettings `json:",inline"`

	// target is the agent.
	// +required
	Target Target `json:"target"`

	// baseline is what the run is compared with. It is fixed when the run starts.
	// +optional
	Baseline *Baseline `json:"baseline,omitempty"`

	// simulator plays the user in scenarios that have simulate. Without it they are TestErrors, which decide nothing.
	// +optional
	Simulator *Simulator `json:"simulator,omitempty"`

	// stopEarly makes the other trials wait for the critical ones, and ends the run as soon as
	// it would be Failed even if every outstanding trial passed.
	// +optional
	// +kubebuilder:default=false
	StopEarly *bool `json:"stopEarly,omitempty"`

	// deadline is how long after its creation the run ends, whatever is left to do.
	// +optional
	// +kubebuilder:default="24h"
	Deadline Duration `json:"deadline,omitempty"`
}

// Secrets lists the keys that the run's shards read, each once.
func (s *EvalRunSpec) Secrets() (keys []KeyReference) {
	all := s.Target.Secrets()
	if s.Simulator != nil {
		all = append(all, s.Simulator.Secrets()...)
	}
	if s.Judge != nil {
		all = append(all, s.Judge.Secrets()...)
	}
	for _, key := range all {
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Baseline names earlier results. With both fields, the run is compared with each.
//
// +kubebuilder:validation:XValidation:rule="has(self.run) || has(self.gate)",message="set run or gate"
type Baseline struct {
	// run is the latest complete run of that name, even if its EvalRun is gone.
	// +optional
	Run ObjectName `json:"run,omitempty"`

	// gate stands for the last complete run that this ReleaseGate released.
	// +optional
	Gate ObjectName `json:"gate,omitempty"`
}

// RunSettings are the fields that an EvalRun and a gate's run have in common.
//
// +kubebuilder:validation:XValidation:rule="!has(self.judge) || !has(self.judge.concurrency) || self.judge.concurrency >= self.shards",message="judge.concurrency is shared out among the shards; make it at least shards"
type RunSettings struct {
	// dataset holds the scenarios.
	// +required
	Dataset DatasetReference `json:"dataset"`

	// select narrows the dataset. Fields are ANDed and their values ORed.
	// +optional
	Select *Selection `json:"select,omitempty"`

	// subject says what is being tested. On a gate it is part of the candidate.
	// +optional
	Subject *Subject `json:"subject,omitempty"`

	// judge answers the scenarios' rubrics. Without it a trial that needs one is a TestError.
	// +optional
	Judge *Judge `json:"judge,omitempty"`

	// redact lists more to take out of traces and messages before they are stored. On a gate it also covers production traces.
	// +optional
	Redact *Redaction `json:"redact,omitempty"`

	// trials is k: how many times each scenario is run, each time in a fresh session.
	// +optional
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Trials int32 `json:"trials,omitempty"`

	// shards is how many workers share the trials: pods on a cluster.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Shards int32 `json:"shards,omitempty"`

	// concurrency is the most trials in flight over all shards together.
	// +optional
	// +kubebuilder:default=8
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	Concurrency int32 `json:"concurrency,omitempty"`

	// rateLimit caps the requests to the agent over all shards together, retries included.
	// +optional
	RateLimit *RateLimit `json:"rateLimit,omitempty"`

	// trialTimeout is how long the agent has to answer. An agent that takes the request and
	// does not answer in time fails the trial.
	// +optional
	// +kubebuilder:default="2m"
	TrialTimeout Duration `json:"trialTimeout,omitempty"`

	// reducer turns a scenario's trials into its share of the reported rate. It never changes the verdict.
	// +optional
	// +kubebuilder:default=mean
	Reducer Reducer `json:"reducer,omitempty"`

	// policy sets the bar. No policy lets a critical failure pass.
	// +optional
	// +kubebuilder:default={}
	Policy Policy `json:"policy,omitzero"`

	// resources of each shard pod. What is left out is 100m CPU and 64Mi requested, and a 512Mi limit.
	// +optional
	Resources *Resources `json:"resources,omitempty"`
}

// DatasetReference names an EvalDataset in the same namespace.
type DatasetReference struct {
	// name of the EvalDataset.
	// +required
	Name ObjectName `json:"name"`

	// version is a frozen version, current or earlier. Without it the dataset is taken as it stands.
	// +optional
	Version VersionName `json:"version,omitempty"`
}

// Selection picks scenarios.
type Selection struct {
	// risks to keep.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=3
	Risks []Risk `json:"risks,omitempty"`

	// tiers to keep.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=3
	Tiers []Tier `json:"tiers,omitempty"`

	// tags to keep.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=200
	Tags []string `json:"tags,omitempty"`

	// ids to keep. An id that the dataset lacks makes the run Inconclusive.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=200
	IDs []string `json:"ids,omitempty"`

	// sample keeps a repeatable random part of what the other fields select.
	// +optional
	Sample *Sample `json:"sample,omitempty"`
}

// Sample is a seeded random choice of scenarios.
type Sample struct {
	// size is the most scenarios to keep.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	Size int32 `json:"size"`

	// seed decides which ones.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Seed int32 `json:"seed,omitempty"`
}

// Subject describes what is being tested, in the team's own version names.
type Subject struct {
	// agent is the version of the agent's code.
	// +optional
	// +kubebuilder:validation:MaxLength=200
	Agent string `json:"agent,omitempty"`

	// model is the model's name and version.
	// +optional
	// +kubebuilder:validation:MaxLength=200
	Model string `json:"model,omitempty"`

	// prompt is the version of the prompt.
	// +optional
	// +kubebuilder:validation:MaxLength=200
	Prompt string `json:"prompt,omitempty"`

	// toolSchema is the version of the tool definitions.
	// +optional
	// +kubebuilder:validation:MaxLength=200
	ToolSchema string `json:"toolSchema,omitempty"`
}

// RateLimit spaces requests evenly, with no burst.
type RateLimit struct {
	// requests is how many may start in each period.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	Requests int32 `json:"requests"`

	// per is the period.
	// +required
	Per Duration `json:"per"`
}

// Reducer turns a scenario's passes and valid trials into a number from 0 to 1.
//
// +kubebuilder:validation:Enum=mean;"pass@k";"pass^k"
type Reducer string

// The reducers.
const (
	ReducerMean     Reducer = "mean"
	ReducerPassAtK  Reducer = "pass@k"
	ReducerPassHatK Reducer = "pass^k"
)

// Resources are the requests and limits of a container.
type Resources struct {
	// requests are what the container is guaranteed.
	// +optional
	Requests ResourceAmounts `json:"requests,omitzero"`

	// limits are the most that it may use.
	// +optional
	Limits ResourceAmounts `json:"limits,omitzero"`
}

// ResourceAmounts are amounts of CPU and memory.
type ResourceAmounts struct {
	// cpu in cores.
	// +optional
	CPU Quantity `json:"cpu,omitempty"`

	// memory in bytes.
	// +optional
	Memory Quantity `json:"memory,omitempty"`
}

// EvalRun is one evaluation of one agent on one dataset.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=evalatch
// +kubebuilder:printcolumn:name="Verdict",type=string,JSONPath=`.status.verdict`
// +kubebuilder:printcolumn:name="N",type=integer,JSONPath=`.status.score.n`
// +kubebuilder:printcolumn:name="K",type=integer,JSONPath=`.spec.trials`
// +kubebuilder:printcolumn:name="Rate",type=number,JSONPath=`.status.score.rate`
// +kubebuilder:printcolumn:name="Band",type=string,JSONPath=`.status.display.band`
// +kubebuilder:printcolumn:name="Trials",type=string,JSONPath=`.status.display.progress`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type EvalRun struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec EvalRunSpec `json:"spec"`

	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status EvalRunStatus `json:"status,omitzero"`
}

// EvalRunList is a list of EvalRuns.
//
// +kubebuilder:object:root=true
type EvalRunList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []EvalRun `json:"items"`
}
