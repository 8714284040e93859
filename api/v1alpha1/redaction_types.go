package v1alpha1

// Redaction adds to what is always taken out before anything is stored: secrets, e-mail addresses, phone and card numbers.
type Redaction struct {
	// fields are keys, at any depth, whose values are replaced: there, and wherever else in the trace they stand.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=200
	Fields []string `json:"fields,omitempty"`

	// patterns are RE2 expressions whose matches are replaced.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=1000
	Patterns []string `json:"patterns,omitempty"`

	// rawEvalTraces stores the traces of trials as they were. Messages, scores and production traces are redacted all the same.
	// +optional
	RawEvalTraces bool `json:"rawEvalTraces,omitempty"`
}

// KeepsRaw says whether the traces of trials are stored as they were. The Redaction may be nil.
func (r *Redaction) KeepsRaw() bool { return r != nil && r.RawEvalTraces }
