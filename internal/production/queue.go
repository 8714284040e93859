package production

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/spans"
	"github.com/evalatch/evalatch/internal/strict"
)

// Queue holds the traces that fit its filter and have no label from its reviewers.
type Queue struct {
	Name string `json:"name"`
	// Experts says that its reviewers are domain experts, and not generalists.
	Experts bool `json:"experts"`
	// Filter holds Parameters as they were written, so that 24h is always the last day.
	Filter map[string]string `json:"filter,omitempty"`
}

// Reviewers names the queue's group.
func (q *Queue) Reviewers() string {
	if q.Experts {
		return "experts"
	}
	return "generalists"
}

// FilterAt is what the queue selects at that moment, or what is wrong with it.
func (q *Queue) FilterAt(now time.Time) (Filter, strict.Problems) {
	var problems strict.Problems
	if len(validation.IsDNS1123Label(q.Name)) > 0 {
		problems.Add("name", "%.70q is not allowed; use up to 63 lower-case letters, digits and inner hyphens", q.Name)
	}
	query := url.Values{}
	for _, name := range slices.Sorted(maps.Keys(q.Filter)) {
		strict.OneOf(&problems, "filter", name, Parameters()...)
		if query.Set(name, q.Filter[name]); len(q.Filter[name]) > 2*maxFacetBytes || strings.Contains(q.Filter[name], "\n") {
			problems.Add(name, "fits no trace; give one line of up to %d bytes", maxFacetBytes)
		}
	}
	filter, more := ParseFilter(query, now)
	return filter, append(problems, more...)
}

// Blind takes out all that tells how the trace was graded, which would sway a reviewer. What was asked of it stays.
func (t *Trace) Blind() {
	t.Outcome, t.FailedBy, t.Score, t.Cluster = "", nil, nil, ""
	for i := range t.Evaluations {
		t.Evaluations[i].Outcome, t.Evaluations[i].Scores = "", nil
	}
}

// FormRow is the trace in the queue's sheet.
func (q *Queue) FormRow(t *Trace) (label.FormRow, error) {
	subject, err := t.Subject()
	if err != nil {
		return label.FormRow{}, err
	}
	row, err := label.NewFormRow(subject)
	feedback := map[string]string{spans.FeedbackUp: "thumbs up", spans.FeedbackDown: "thumbs down"}[t.Feedback]
	row.ForQueue(q.Experts, feedback, t.Incomplete)
	return row, err
}
