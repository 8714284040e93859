package report

import (
	"bufio"
	jsonv1 "encoding/json"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/inspect"
)

const linesOpening = `{"type":"run","generator":"evalatch"`

// runLine is the first line.
type runLine struct {
	Type      string                   `json:"type"`
	Generator string                   `json:"generator"`
	Run       string                   `json:"run"`
	UID       string                   `json:"uid"`
	Verdict   v1alpha1.Verdict         `json:"verdict"`
	Facts     map[string]string        `json:"facts"`
	Dataset   v1alpha1.DatasetIdentity `json:"dataset"`
	Status    jsontext.Value           `json:"status"`
}

// trialLine is each of the others.
type trialLine struct {
	Type     string        `json:"type"`
	Run      string        `json:"run"`
	Scenario string        `json:"scenario"`
	Risk     v1alpha1.Risk `json:"risk"`
	Tier     v1alpha1.Tier `json:"tier,omitzero"`
	Tags     []string      `json:"tags,omitempty"`
	Critical bool          `json:"critical"`
	Counted  bool          `json:"counted"`
	Explores bool          `json:"explores,omitzero"`
	// Confirmation marks a trial beyond the planned ones, which is in no score.
	Confirmation bool `json:"confirmation,omitzero"`
	*inspect.Trial
}

func writeLines(w io.Writer, d *Document) error {
	first := runLine{Type: "run", Generator: "evalatch", Run: d.Record.Name, UID: d.Record.UID, Verdict: d.Status.Verdict, Facts: map[string]string{}, Dataset: d.Record.Dataset}
	for _, fact := range d.Facts() {
		first.Facts[fact.Name] = fact.Value
	}
	var err error
	// The API's types are tagged for encoding/json, whose omitempty means something else.
	if first.Status, err = jsonv1.Marshal(d.Status); err != nil {
		return err
	}
	buffered := bufio.NewWriter(w)
	// Some readers end a line at U+2028, which EscapeForJS keeps out.
	encoder := jsontext.NewEncoder(buffered, jsontext.AllowInvalidUTF8(true), jsontext.EscapeForJS(true), json.Deterministic(true))
	if err := json.MarshalEncode(encoder, &first); err != nil {
		return err
	}
	for i := 0; i < len(d.Scenarios) && !d.swept; i++ {
		s := &d.Scenarios[i]
		line := trialLine{Type: "trial", Run: d.Record.Name, Scenario: s.ID, Risk: s.Risk, Tier: s.Tier, Tags: s.Tags, Critical: s.Critical, Counted: s.Counted, Explores: s.Explores}
		for j := range s.Trials {
			line.Trial, line.Confirmation = &s.Trials[j], s.Trials[j].Number >= d.Record.Spec.Trials
			if err := json.MarshalEncode(encoder, &line); err != nil {
				return err
			}
		}
	}
	return buffered.Flush()
}
