package v1alpha1

// NegativePolicy says what a failing negative scenario does.
//
// +kubebuilder:validation:Enum=warn;block
type NegativePolicy string

// The negative policies.
const (
	NegativeWarn  NegativePolicy = "warn"
	NegativeBlock NegativePolicy = "block"
)

// Policy sets the bar for Passed.
type Policy struct {
	// minPassRate is the least mean pass share of the counted scenarios.
	// +optional
	// +kubebuilder:default=0.9
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1
	MinPassRate *float64 `json:"minPassRate,omitempty"`

	// maxErrorRate is the share of trials that may meet a TestError, retried ones included.
	// +optional
	// +kubebuilder:default=0.05
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1
	MaxErrorRate *float64 `json:"maxErrorRate,omitempty"`

	// negative is warn, or block to make every negative scenario critical.
	// +optional
	// +kubebuilder:default=warn
	Negative NegativePolicy `json:"negative,omitempty"`

	// lowerBound asks that the noise band's lower end, not the rate, clear minPassRate.
	// +optional
	LowerBound bool `json:"lowerBound,omitempty"`

	// budget fails a run that is too costly or too slow.
	// +optional
	Budget *Budget `json:"budget,omitempty"`

	// approval says when a gate asks a person: never, onFailure for a failure that is not critical, or always.
	// +optional
	// +kubebuilder:default=never
	Approval ApprovalPolicy `json:"approval,omitempty"`
}

// Budget bounds what the trials of a run take together. A scenario's limits bound each by itself.
//
// +kubebuilder:validation:MinProperties=1
type Budget struct {
	// meanCostUSD is the most that a trial may cost on average, by the usage that the agent reports.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	MeanCostUSD *float64 `json:"meanCostUSD,omitempty"`

	// totalCostUSD is the most that the planned trials may cost in all.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	TotalCostUSD *float64 `json:"totalCostUSD,omitempty"`

	// p95Latency is the time within which 95% of the trials must be answered.
	// +optional
	P95Latency Duration `json:"p95Latency,omitempty"`
}

// ApprovalPolicy says when a gate waits for a person.
//
// +kubebuilder:validation:Enum=never;onFailure;always
type ApprovalPolicy string

// The approval policies.
const (
	ApprovalNever     ApprovalPolicy = "never"
	ApprovalOnFailure ApprovalPolicy = "onFailure"
	ApprovalAlways    ApprovalPolicy = "always"
)
