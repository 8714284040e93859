package label

import (
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/rubric"
	"github.com/evalatch/evalatch/internal/trace"
)

// About is what a label was given on. It is worked out when the label is stored.
type About struct {
	Dataset v1alpha1.ObjectName `json:"dataset,omitzero"`
	// Rubrics has the version of each that the person was asked.
	Rubrics map[string]v1alpha1.Digest `json:"rubrics,omitempty"`
	// Likeness is the same for traces that a reader could not tell apart.
	Likeness v1alpha1.Digest `json:"likeness,omitzero"`
}

// WorkOf digests what an agent did and said, without ids, times and usage.
func WorkOf(native []byte) v1alpha1.Digest {
	var work struct {
		Output, State, Turns jsontext.Value
		Events               []struct {
			trace.Names
			Args, Result, Error jsontext.Value
		}
	}
	// A stored trace is JSON, and what cannot be read of one only makes it count less.
	_ = json.Unmarshal(native, &work, json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true))
	encoded, _ := json.Marshal(work, jsontext.AllowInvalidUTF8(true))
	return v1alpha1.DigestOf("", encoded)
}

func about(subject *Subject, rubrics []rubric.Rubric) About {
	var asked struct {
		Input, Context, Step jsontext.Value
	}
	_ = json.Unmarshal(subject.Scenario, &asked, json.MatchCaseInsensitiveNames(true)) // it is in canonical form
	encoded, _ := json.Marshal(asked)
	found := About{Dataset: subject.Dataset, Rubrics: map[string]v1alpha1.Digest{}, Likeness: v1alpha1.DigestOf(string(subject.Work), encoded)}
	for _, r := range rubrics {
		found.Rubrics[r.Name] = r.Version()
	}
	return found
}

// Settling is the expert's label that passes or fails a rubric as it is worded, or nil.
func Settling(labels []Label, r *rubric.Rubric) *Label {
	var given []Label
	for _, l := range labels {
		if l.Expert && l.Criteria[r.Name] != "" && l.About.Rubrics[r.Name] == r.Version() {
			given = append(given, l)
		}
	}
	return Deciding(given, r.Name)
}

// Reason words the label for a score.
func (l *Label) Reason() string {
	return fmt.Sprintf("labelled by %q: %s", l.User, cmp.Or(l.Comment, "no comment"))
}
