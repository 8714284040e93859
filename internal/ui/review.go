package ui

import (
	"net/http"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/review"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
)

// batchSize is how many traces a reviewer is handed at once.
const batchSize = 200

// batch is the next traces to label.
type batch struct {
	Traces  []string `json:"traces"`
	Waiting int      `json:"waiting"`
	Experts bool     `json:"experts"`
}

func (s *server) queues(r *http.Request) ([]store.QueueStatus, error) {
	return s.Archive.Queues(r.Context())
}

func (s *server) addQueue(r *http.Request, queue production.Queue) (*store.QueueStatus, error) {
	if err := s.Archive.AddQueue(r.Context(), queue); err != nil {
		return nil, err
	}
	return s.Archive.Queue(r.Context(), queue.Name)
}

func (s *server) waiting(r *http.Request) (*batch, error) {
	queue, err := s.Archive.Queue(r.Context(), r.PathValue("queue"))
	if err != nil {
		return nil, err
	}
	page, err := s.Archive.Waiting(r.Context(), store.QueueQuery{Name: queue.Name, Paging: store.Paging{Limit: batchSize}})
	next := &batch{Waiting: queue.Waiting, Experts: queue.Experts}
	for i := range page.Items {
		next.Traces = append(next.Traces, page.Items[i].ID)
	}
	return next, err
}

// unlabelled draws a run's traces as `label export --sample` does, less those that the user has labelled.
// With pending, it draws those that wait for an expert.
func (s *server) unlabelled(r *http.Request) (*batch, error) {
	record, err := s.record(r)
	if err != nil {
		return nil, err
	}
	next := &batch{Experts: r.URL.Query().Has("pending")}
	rows, err := review.RunForm(r.Context(), s.Archive, record, next.Experts)
	if err != nil {
		return nil, err
	}
	labels, err := s.Archive.Labels(r.Context())
	if err != nil {
		return nil, err
	}
	byTrace := label.ByTrace(labels)
	done := func(row label.FormRow) bool {
		return !next.Experts && slices.ContainsFunc(byTrace[row.Trace()], func(l label.Label) bool { return l.User == s.User })
	}
	next.Waiting = len(slices.DeleteFunc(slices.Clone(rows), done))
	// In the order of the draw, so that a reviewer who stops early has still labelled a fair sample.
	for _, row := range label.Draw(rows, 0) {
		if len(next.Traces) < batchSize && !done(row) {
			next.Traces = append(next.Traces, row.Trace())
		}
	}
	return next, nil
}

// opinion is the part of a label that its giver chooses.
type opinion struct {
	Verdict  label.Verdict            `json:"verdict"`
	Criteria map[string]trace.Outcome `json:"criteria"`
	Cause    v1alpha1.FailureCause    `json:"cause"`
	Comment  string                   `json:"comment"`
	Expert   bool                     `json:"expert"`
}

func (s *server) label(r *http.Request, said opinion) (label.Label, error) {
	given := label.Label{Trace: traceOf(r), User: s.User, Expert: said.Expert, Verdict: said.Verdict, Criteria: said.Criteria, Cause: said.Cause, Comment: said.Comment}
	return given, s.Archive.AddLabels(r.Context(), []label.Label{given})
}
