// Package label is what people say of stored traces. It does no I/O.
package label

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

// Verdict is a person's view of a whole trace.
type Verdict string

// Verdicts lists them, best first.
var Verdicts = []Verdict{Correct, PartlyCorrect, Wrong}

// The verdicts.
const (
	Correct       Verdict = "correct"
	PartlyCorrect Verdict = "partly-correct"
	Wrong         Verdict = "wrong"
)

// Label is what one person says of one trace. That person's later label amends it.
// What they say as an expert is a label of its own, since it takes another right.
type Label struct {
	Trace string `json:"trace"`
	// Scenario, if given, must be the trace's. It is not stored.
	Scenario string `json:"scenario,omitzero"`
	User     string `json:"user"`
	// Account is who the operator authenticated. User is only what that account said.
	Account string `json:"account,omitzero"`
	// Expert says that it is given as a domain expert.
	Expert  bool    `json:"expert,omitzero"`
	Verdict Verdict `json:"verdict,omitzero"`
	// Criteria holds Pass or Fail by name. That of a rubric calibrates or settles it.
	Criteria map[string]trace.Outcome `json:"criteria,omitempty"`
	// Implied holds what Verdict says of the rubrics that Criteria leaves out. It is worked out when the label is stored.
	Implied map[string]trace.Outcome `json:"implied,omitempty"`
	About   About                    `json:"about,omitzero"`
	Cause   v1alpha1.FailureCause    `json:"cause,omitzero"`
	Comment string                   `json:"comment,omitzero"`
	Time    time.Time                `json:"time,omitzero"`
}

// Set passes or fails a criterion. It returns the problem, if the label already says otherwise.
func (l *Label) Set(criterion string, outcome trace.Outcome) (problem string) {
	if earlier := l.Criteria[criterion]; earlier != "" && earlier != outcome {
		return criterion + ": is both passed and failed; choose one"
	}
	if l.Criteria == nil {
		l.Criteria = map[string]trace.Outcome{}
	}
	l.Criteria[criterion] = outcome
	return ""
}

// Removal withdraws a person's label of a trace, with its earlier forms.
type Removal struct {
	Trace string `json:"trace"`
	User  string `json:"user,omitzero"`
	// Expert selects the label that was given as an expert, in place of the other.
	Expert bool `json:"expert,omitzero"`
	// Everyone selects, in place of User's, all the labels that are no expert's, and with Expert those too.
	Everyone bool `json:"everyone,omitzero"`
}

// Subject is a trace that can be labelled. It is copied when it is labelled, and so outlives its run.
type Subject struct {
	Trace   string              `json:"trace"`
	Run     string              `json:"run"`
	Dataset v1alpha1.ObjectName `json:"dataset,omitzero"`
	// Work is WorkOf the trace, in the copy that a label makes.
	Work       v1alpha1.Digest `json:"work,omitzero"`
	ScenarioID string          `json:"scenarioId"`
	Trial      int32           `json:"trial"`
	Outcome    trace.Outcome   `json:"outcome"`
	// Cause, Message, DurationMicros, CostUSD and Final are those of the attempt.
	Cause          string   `json:"cause,omitzero"`
	Message        string   `json:"message,omitzero"`
	DurationMicros int64    `json:"durationMicros,omitzero"`
	CostUSD        *float64 `json:"costUSD,omitzero"`
	Final          bool     `json:"final,omitzero"`
	// Scenario is in canonical form, and Native is the trace as a native reply.
	Scenario jsontext.Value `json:"scenario,omitzero"`
	Native   jsontext.Value `json:"native,omitzero"`
	Scores   []trace.Score  `json:"scores,omitempty"`
}

// Judgment is what a judge said of a labelled trace. A TestError says that it could not tell.
// The first stands, so that no judge gets a second roll.
type Judgment struct {
	Trace string `json:"trace"`
	// Judge and Version are the digests of the judge and of the rubric.
	Judge   v1alpha1.Digest `json:"judge"`
	Version v1alpha1.Digest `json:"version"`
	// Probe says that instructions to the judge were planted in the trace.
	Probe     bool          `json:"probe,omitzero"`
	Outcome   trace.Outcome `json:"outcome"`
	Reasoning string        `json:"reasoning"`
}
