package v1alpha1

import (
	"bytes"
	"encoding/json"
)

// Rubric is one behaviour for a judge to pass or fail: by PassIf and FailIf, or by Dimensions.
// In a scenario, a name alone stands for the dataset's rubric of that name.
//
// +kubebuilder:object:generate=false
type Rubric struct {
	Name   string  `json:"name"`
	PassIf string  `json:"passIf,omitempty"`
	FailIf Strings `json:"failIf,omitempty"`

	Dimensions []Dimension `json:"dimensions,omitempty"`
	// MinScore is the least weighted mean of the dimensions, from 0 to 1.
	MinScore *float64 `json:"minScore,omitzero"`

	// Needs lists what must have been captured besides the output: events, state.
	Needs Strings `json:"needs,omitempty"`
	// Expert says that no judge is asked, and only a domain expert's label settles it.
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
	Name        string   `json:"name"`
	Weight      *float64 `json:"weight,omitzero"`
	Description string   `json:"description,omitempty"`
	// Levels are described worst first, and numbered from 0.
	Levels []string `json:"levels,omitempty"`
	// MinLevel fails the rubric below it, whatever the other dimensions say.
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
