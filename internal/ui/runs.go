package ui

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/store"
)

// runView leaves out the target, which may hold headers.
type runView struct {
	Name string `json:"name"`
	// UID is empty for an EvalRun that the store does not have.
	UID       string                   `json:"uid,omitzero"`
	StartTime time.Time                `json:"startTime"`
	Dataset   v1alpha1.DatasetIdentity `json:"dataset"`
	Subject   *v1alpha1.Subject        `json:"subject,omitzero"`
	Policy    v1alpha1.Policy          `json:"policy"`
	K         int32                    `json:"k"`
	Judged    bool                     `json:"judged"`
	// Status is the result, or until there is one the EvalRun's status. It is nil for an unfinished local run.
	Status *v1alpha1.EvalRunStatus `json:"status,omitzero"`
	// Unstored says why only the EvalRun is shown.
	Unstored string `json:"unstored,omitzero"`
}

func viewOfRecord(record *store.RunRecord) runView {
	spec := &record.Spec
	return runView{record.Name, record.UID, record.StartTime, record.Dataset, spec.Subject, spec.Policy, spec.Trials, spec.Judge != nil, record.Result, ""}
}

func viewOfEvalRun(run *v1alpha1.EvalRun) runView {
	view := viewOfRecord(&store.RunRecord{
		Name: run.Name, StartTime: run.CreationTimestamp.Time, Spec: run.Spec, Result: &run.Status,
		Dataset: v1alpha1.DatasetIdentity{Name: run.Spec.Dataset.Name, Version: run.Spec.Dataset.Version},
	})
	if run.Status.Dataset != nil {
		view.Dataset = *run.Status.Dataset
	}
	return view
}

// evalRun is nil if it cannot be had: it only adds to a page, and may be gone or beyond the user's rights.
func (s *server) evalRun(ctx context.Context, name string) *v1alpha1.EvalRun {
	if s.Cluster == nil || name == "" {
		return nil
	}
	run, _ := s.Cluster.Run(ctx, name)
	return run
}

type runList struct {
	Items []runView `json:"items"`
	Next  string    `json:"next,omitzero"`
	// Warning says which of the store and the API server could not be read.
	Warning string `json:"warning,omitzero"`
}

func (s *server) runs(r *http.Request) (list runList, err error) {
	asked := r.URL.Query()
	filter := store.RunFilter{Name: asked.Get("name"), Dataset: v1alpha1.ObjectName(asked.Get("dataset")), Paging: store.Paging{After: asked.Get("after"), Limit: pageItems}}
	page, storeErr := s.Archive.Runs(r.Context(), filter)
	list.Next = page.Next
	for i := range page.Items {
		list.Items = append(list.Items, viewOfRecord(&page.Items[i]))
	}
	if s.Cluster == nil || filter.After != "" {
		return list, storeErr
	}
	live, err := s.Cluster.Runs(r.Context())
	switch {
	case storeErr != nil && err != nil:
		return list, storeErr
	case storeErr != nil:
		list.Warning = "These are the EvalRuns alone, since the store cannot be read: " + storeErr.Error()
	case err != nil:
		list.Warning = "These are the stored runs alone, since the EvalRuns cannot be read: " + err.Error()
	}
	list.addLive(live, filter)
	return list, nil
}

// addLive gives unfinished runs their progress, and adds the EvalRuns that the store has not seen, such as those that cannot start.
func (l *runList) addLive(live []v1alpha1.EvalRun, filter store.RunFilter) {
	stored := l.Items
	for i := range live {
		run := &live[i]
		view := viewOfEvalRun(run)
		at := slices.IndexFunc(stored, func(v runView) bool { return v.UID == string(run.UID) })
		switch {
		case at >= 0:
			if l.Items[at].Status == nil {
				l.Items[at].Status = view.Status
			}
		case l.Next != "" && run.Status.StartTime != nil: // it is on a later page
		case (filter.Name == "" || filter.Name == view.Name) && (filter.Dataset == "" || filter.Dataset == view.Dataset.Name):
			l.Items = append(l.Items, view)
		}
	}
	slices.SortStableFunc(l.Items, func(a, b runView) int { return b.StartTime.Compare(a.StartTime) })
}

func (s *server) record(r *http.Request) (*store.RunRecord, error) {
	return s.Archive.Run(r.Context(), r.PathValue("run"))
}

func (s *server) run(r *http.Request) (runView, error) {
	record, err := s.record(r)
	if err != nil {
		run := s.evalRun(r.Context(), r.PathValue("run"))
		if run == nil {
			return runView{}, err
		}
		view := viewOfEvalRun(run)
		view.Unstored = err.Error()
		return view, nil
	}
	view := viewOfRecord(record)
	if view.Status == nil {
		if run := s.evalRun(r.Context(), record.Name); run != nil && string(run.UID) == record.UID {
			view.Status = &run.Status
		}
	}
	return view, nil
}
