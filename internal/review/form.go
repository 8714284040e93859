package review

import (
	"context"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/target"
)

// RunForm gives a row for each trace of a run, or with pending for each that still waits for a domain expert.
func RunForm(ctx context.Context, archive store.Archive, run *store.RunRecord, pending bool) (rows []label.FormRow, err error) {
	var filter store.SubjectFilter
	var labels []label.Label
	if pending {
		filter.Cause = string(target.AwaitingExpert)
		if labels, err = archive.Labels(ctx); err != nil {
			return nil, err
		}
	}
	byTrace, last := label.ByTrace(labels), ""
	for subject, err := range store.RunSubjects(ctx, archive, run, filter) {
		if err != nil {
			return nil, err
		}
		// One trace may be on record with two outcomes.
		if subject.Trace == last || (pending && !label.AwaitsExpert(&subject, byTrace[subject.Trace])) {
			continue
		}
		row, err := label.NewFormRow(&subject)
		if err != nil {
			return nil, err
		}
		rows, last = append(rows, row), subject.Trace
	}
	return rows, nil
}
