package ui

import (
	"net/http"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/calibration"
	"github.com/evalatch/evalatch/internal/judge"
	"github.com/evalatch/evalatch/internal/review"
	"github.com/evalatch/evalatch/internal/store"
)

// standing is where a run's judge stands against the labels. Judge is empty for a run without one.
type standing struct {
	Judge string `json:"judge,omitzero"`
	// URL is shown before the judge is asked, since the labelled traces go there.
	URL      string               `json:"url,omitzero"`
	Reports  []calibration.Report `json:"reports"`
	Warnings []string             `json:"warnings"`
}

func (s *server) judgeOf(r *http.Request) (*v1alpha1.Judge, []calibration.Use, error) {
	record, err := s.record(r)
	if err != nil {
		return nil, nil, err
	}
	return review.JudgeOf(r.Context(), s.Archive, record)
}

// calibration reads what the judge has answered so far, and does not call it.
func (s *server) calibration(r *http.Request) (standing, error) {
	spec, uses, err := s.judgeOf(r)
	if err != nil || spec == nil {
		return standing{}, err
	}
	reports, err := store.Calibration(r.Context(), s.Archive, spec, uses)
	return standing{Judge: spec.Name, URL: spec.URL, Reports: reports}, err
}

func (s *server) examine(r *http.Request) (standing, error) {
	spec, uses, err := s.judgeOf(r)
	if err != nil {
		return standing{}, err
	} else if spec == nil {
		return standing{}, refused("the run has no judge")
	}
	asked, err := judge.New(spec, 1)
	if err != nil {
		return standing{}, badRequest{err}
	}
	defer asked.Close()
	reports, warnings, err := review.Examine(r.Context(), s.Archive, spec, asked, uses)
	if err != nil {
		// What it did answer is stored, and the warnings say why it stopped.
		warnings = append(warnings, err.Error())
		reports, err = store.Calibration(r.Context(), s.Archive, spec, uses)
	}
	return standing{spec.Name, spec.URL, reports, warnings}, err
}
