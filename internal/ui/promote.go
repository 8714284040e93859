package ui

import (
	"net/http"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/promote"
	"github.com/evalatch/evalatch/internal/review"
	"github.com/evalatch/evalatch/internal/strict"
)

type promotion struct {
	Grain promote.Grain `json:"grain"`
	Risk  v1alpha1.Risk `json:"risk"`
	ID    string        `json:"id"`
	// Good is a stored trace to compare with; by default the most similar that is labelled correct.
	Good  string `json:"good"`
	Turn  *int   `json:"turn"`
	Event *int   `json:"event"`
	Mocks bool   `json:"mocks"`
}

type draft struct {
	ID         string   `json:"id"`
	YAML       string   `json:"yaml"`
	Good       string   `json:"good,omitzero"`
	CodeChecks int      `json:"codeChecks"`
	Warnings   []string `json:"warnings"`
	Todo       []string `json:"todo"`
}

func (s *server) promote(r *http.Request, asked promotion) (*draft, error) {
	var problems strict.Problems
	strict.OneOf(&problems, "grain", asked.Grain, promote.Grains...)
	if strict.OneOf(&problems, "risk", asked.Risk, v1alpha1.Risks...); len(problems) > 0 {
		return nil, problems
	}
	ctx := r.Context()
	request := &promote.Request{ID: asked.ID, Grain: asked.Grain, Risk: asked.Risk, Turn: asked.Turn, Event: asked.Event, Mocks: asked.Mocks}
	gathered, err := review.Gather(ctx, s.Archive, request, traceOf(r))
	if err == nil && asked.Good != "" {
		err = gathered.CompareWith(ctx, label.ParseTraceID(asked.Good))
	} else if err == nil {
		err = gathered.CompareWithSimilar(ctx)
	}
	if err != nil {
		return nil, badRequest{err}
	}
	made, err := promote.Promote(request)
	if err != nil {
		return nil, badRequest{err}
	}
	text, err := review.ScenarioText(made.Scenario, made.Comments, "yaml", made.CodeChecks > 0)
	if err != nil {
		return nil, badRequest{err}
	}
	answer := &draft{ID: made.Scenario.ID, YAML: string(text), CodeChecks: made.CodeChecks, Warnings: made.Warnings, Todo: made.Scenario.Todo}
	if request.Good != nil {
		answer.Good = request.Good.Name
	}
	return answer, nil
}
