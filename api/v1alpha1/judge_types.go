package v1alpha1

// Judge is the model that answers rubrics.
//
// +kubebuilder:validation:XValidation:rule="!has(self.api) || !has(self.protocol) || self.protocol == 'openai'",message="api goes with protocol openai"
type Judge struct {
	ModelEndpoint `json:",inline"`
	Credentials   `json:",inline"`

	// protocol is openai, the default, or anthropic.
	// +optional
	// +kubebuilder:validation:Enum=openai;anthropic
	Protocol string `json:"protocol,omitempty"`

	// api is chat, the default, or responses.
	// +optional
	// +kubebuilder:validation:Enum=chat;responses
	API string `json:"api,omitempty"`

	// samples is an odd number of answers of which the majority decides. Defaults to 1.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=9
	// +kubebuilder:validation:XValidation:rule="self in [1, 3, 5, 7, 9]",message="must be odd, so that there is a majority"
	Samples int32 `json:"samples,omitempty"`

	// concurrency is the most requests in flight over all shards together. Defaults to 8, or to one for each shard if that is more.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	Concurrency int32 `json:"concurrency,omitempty"`

	// rateLimit caps the requests over all shards together, retries included.
	// +optional
	RateLimit *RateLimit `json:"rateLimit,omitempty"`

	// timeout is how long the judge has for one answer. Defaults to 2m.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`

	// price turns the judge's tokens into a cost.
	// +optional
	Price *Price `json:"price,omitempty"`

	// calibration is the bar that the judge must meet against people's labels.
	// +optional
	Calibration *CalibrationBar `json:"calibration,omitempty"`
}

// Price is in US dollars for a million tokens.
type Price struct {
	// input tokens.
	// +required
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	Input float64 `json:"input"`

	// output tokens, those of reasoning among them.
	// +required
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	Output float64 `json:"output"`

	// cachedInput is for the input tokens that were read from a cache. Defaults to input.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	CachedInput *float64 `json:"cachedInput,omitempty"`
}

// CalibrationBar is what a judge must show, rubric by rubric.
type CalibrationBar struct {
	// labels is how many passes, and how many failures, people must have labelled. Defaults to 30.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	Labels int32 `json:"labels,omitempty"`

	// tpr is the least share of people's passes that the judge passes. Defaults to 0.8.
	// +optional
	// +kubebuilder:validation:Minimum=0.5
	// +kubebuilder:validation:Maximum=1
	TPR *float64 `json:"tpr,omitempty"`

	// tnr is the least share of people's failures that the judge fails. Defaults to 0.8.
	// +optional
	// +kubebuilder:validation:Minimum=0.5
	// +kubebuilder:validation:Maximum=1
	TNR *float64 `json:"tnr,omitempty"`

	// kappa is the least agreement beyond chance. Defaults to 0.6.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1
	Kappa *float64 `json:"kappa,omitempty"`
}

// Trust is what people's labels say of a judge on one rubric.
type Trust string

// The degrees of trust.
const (
	Calibrated   Trust = "Calibrated"
	Uncalibrated Trust = "Uncalibrated"
	MissedBar    Trust = "MissedBar"
)

// MaxListedRubrics is how many rubrics a status lists.
const MaxListedRubrics = 20

// JudgeHarness is the judge of a run.
type JudgeHarness struct {
	// model is its name.
	Model string `json:"model"`
	// digest covers the endpoint, the model, its settings and evalatch's prompt.
	Digest Digest `json:"digest"`
	// rubrics says how far it was trusted when the run started, for the first 20 rubrics of the counted scenarios, least trusted first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	Rubrics []RubricTrust `json:"rubrics,omitempty"`
}

// RubricTrust is a judge's calibration on one rubric.
type RubricTrust struct {
	// name of the rubric.
	Name string `json:"name"`
	// trust is Calibrated, Uncalibrated or MissedBar.
	Trust Trust `json:"trust"`
	// message gives the figures, or says what is missing.
	Message string `json:"message"`
}

// Judging is what the judge said of the planned trials, and what that took.
type Judging struct {
	// requests counts its answers, unreadable ones included.
	Requests int32 `json:"requests"`
	// inputTokens as far as it reported them.
	// +optional
	InputTokens int64 `json:"inputTokens,omitempty"`
	// outputTokens as far as it reported them.
	// +optional
	OutputTokens int64 `json:"outputTokens,omitempty"`
	// costUSD is absent unless the judge has a price.
	// +optional
	CostUSD *float64 `json:"costUSD,omitempty"`
	// rubrics are the first 20, most failures first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	Rubrics []RubricResult `json:"rubrics,omitempty"`
}

// RubricResult counts the trials that the judge passed and failed on one rubric.
type RubricResult struct {
	// name of the rubric.
	Name string `json:"name"`
	// passed trials.
	Passed int32 `json:"passed"`
	// failed trials.
	Failed int32 `json:"failed"`
	// dimensions has the mean of each, from 0 to 1.
	// +optional
	// +kubebuilder:validation:MaxProperties=10
	Dimensions map[string]float64 `json:"dimensions,omitempty"`
}
