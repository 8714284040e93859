package ui

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
)

// reviewable is what people are asked about a trace, and what they have said.
type reviewable struct {
	Questions []question    `json:"questions"`
	Labels    []label.Label `json:"labels"`
	// Faulted says that the label which stands finds fault, as a promotion needs.
	Faulted bool `json:"faulted"`
}

type question struct {
	Name       string               `json:"name"`
	PassIf     string               `json:"passIf,omitzero"`
	FailIf     []string             `json:"failIf,omitempty"`
	Answer     string               `json:"answer,omitzero"`
	Dimensions []v1alpha1.Dimension `json:"dimensions,omitempty"`
	Expert     bool                 `json:"expert,omitzero"`
}

func questionsOf(subject *label.Subject) (questions []question) {
	for _, r := range subject.Rubrics() {
		questions = append(questions, question{r.Name, r.PassIf, r.FailIf, r.Answer, r.Dimensions, r.Expert})
	}
	return questions
}

func (s *server) reviewableOf(ctx context.Context, subject *label.Subject) (*reviewable, error) {
	labels, err := s.Archive.Labels(ctx)
	labels = slices.DeleteFunc(labels, func(l label.Label) bool { return l.Trace != subject.Trace })
	standing := label.Standing(labels)
	return &reviewable{questionsOf(subject), labels, standing != nil && standing.Faults()}, err
}

type traceView struct {
	// Summary is nil for the trace of a trial.
	Summary    *production.Summary `json:"summary,omitzero"`
	Story      *inspect.Story      `json:"story"`
	Reviewable *reviewable         `json:"reviewable"`
}

func traceOf(r *http.Request) string { return label.ParseTraceID(r.PathValue("trace")) }

// subjectOf also returns the production trace, if it is one.
func (s *server) subjectOf(r *http.Request) (*label.Subject, *production.Trace, error) {
	t, err := s.Archive.Trace(r.Context(), traceOf(r))
	if errors.Is(err, store.ErrNotFound) {
		subject, err := s.Archive.Subject(r.Context(), traceOf(r))
		return subject, nil, err
	} else if err != nil {
		return nil, nil, err
	}
	subject, err := t.Subject()
	return subject, t, err
}

func (s *server) trace(r *http.Request) (view traceView, err error) {
	subject, t, err := s.subjectOf(r)
	if err != nil {
		return view, err
	}
	if t != nil {
		view.Summary = &t.Summary
	}
	// Labels are shown whole, beside the story.
	subject.Scores = slices.DeleteFunc(subject.Scores, func(score trace.Score) bool { return score.Source == trace.Human && score.User != "" })
	if view.Reviewable, err = s.reviewableOf(r.Context(), subject); err == nil {
		view.Story, err = inspect.Tell(subject)
	}
	return view, err
}

// blind gives a trace with nothing of how it was graded or labelled by others, which would sway its reviewer.
func (s *server) blind(r *http.Request) (view traceView, err error) {
	subject, t, err := s.subjectOf(r)
	if err != nil {
		return view, err
	}
	if t != nil {
		t.Blind()
		view.Summary = &t.Summary
	}
	view.Reviewable = &reviewable{Questions: questionsOf(subject)}
	view.Story, err = inspect.Tell(&label.Subject{Trace: subject.Trace, ScenarioID: subject.ScenarioID, Scenario: subject.Scenario, Native: subject.Native})
	return view, err
}
