package v1alpha1

import (
	"bytes"
	"encoding/json"
)

// Rubric is one behaviour for a judge to pass or fail: by passIf and failIf, or by dimensions.
// In a scenario, a name alone stands for the dataset's rubric of that name.
//
// +kubebuilder:object:generate=false
type Rubric struct {
	// name is what labels, calibration and reports call it: a letter and up to 62 more letters, digits, - and _.
	Name string `json:"name"`
	// passIf is the one behaviour that is wanted.
	PassIf string `json:"passIf,omitempty"`
	// failIf lists conditions that each fail it.
	FailIf Strings `json:"failIf,omitempty"`

	// dimensions are scales, in place of passIf and failIf.
	// +kubebuilder:validation:MaxItems=10
	Dimensions []Dimension `json:"dimensions,omitempty"`
	// minScore is the least weighted mean of the dimensions, and above 0.
	// +kubebuilder:default=0.8
	// +kubebuilder:validation:Maximum=1
	MinScore *float64 `json:"minScore,omitzero"`

	// needs lists what must have been captured besides the output, or the trial is a TestError: events, state.
	Needs Strings `json:"needs,omitempty"`
	// expert says that no judge is asked, and only a domain expert's label settles it.
	Expert bool `json:"expert,omitzero"`
}

// ShortForm tells strict decoding that a text may stand in place of the fields.
func (Rubric) ShortForm() {}

// UnmarshalJSON takes the fields or a name.
func (r *Rubric) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '"' {
		return json.Unmarshal(data, &r.Name)
	}
	type fields Rubric
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode((*fields)(r))
}

// MaxDimensions is the most that a rubric may have.
const MaxDimensions = 10

// Dimension is one scale of a rubric. Some names come with a description and levels.
//
// +kubebuilder:object:generate=false
type Dimension struct {
	// name is your own, or toolSelection, arguments, order, answer or humanAgreement, which come with a description and levels.
	Name string `json:"name"`
	// weight is its share of the mean, and above 0.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Maximum=1000000
	Weight *float64 `json:"weight,omitzero"`
	// description says what it measures.
	Description string `json:"description,omitempty"`
	// levels are described worst first, and numbered from 0.
	// +kubebuilder:validation:MinItems=2
	// +kubebuilder:validation:MaxItems=10
	Levels []string `json:"levels,omitempty"`
	// minLevel fails the rubric below it, whatever the other dimensions say.
	MinLevel int32 `json:"minLevel,omitzero"`
}

// FailureCause says where a failure is to be fixed.
type FailureCause string

// CauseEvaluatorGap blames the checks, and not the agent.
const CauseEvaluatorGap FailureCause = "evaluator_gap"

// FailureCauses lists the causes.
var FailureCauses = []FailureCause{
	"instruction_missing", "tool_schema_ambiguous", "permission_too_broad", "context_missing", "guardrail_gap", CauseEvaluatorGap,
}
