package cluster

import (
	"context"
	"runtime"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/proof"
)

// audit is the report on the last content that a dataset had.
type audit struct {
	digest v1alpha1.Digest
	report *proof.Report
}

// Prove audits what Current has summarised, once for each content, and says whether the dataset is ReleaseReady.
// Nothing that starts a run calls it.
func (d *Datasets) Prove(ctx context.Context, object *v1alpha1.EvalDataset, summary Summary) (*v1alpha1.Proof, v1alpha1.State, error) {
	last, _ := d.audits.get(object.UID)
	if last.digest != summary.Digest {
		var err error
		if last, err = d.audit(ctx, object, summary); err != nil {
			return nil, v1alpha1.State{}, err
		}
	}
	d.audits.put(object.UID, last)
	history, err := d.store.History(ctx, object.Namespace, summary.Name)
	found, release := last.report.Conclude(history, summary.Version != "")
	return found, release, err
}

// audit takes one dataset at a time, and leaves half of the cores to the runs.
func (d *Datasets) audit(ctx context.Context, object *v1alpha1.EvalDataset, summary Summary) (audit, error) {
	end, err := d.auditing.Take(ctx)
	if err != nil {
		return audit{}, err
	}
	defer end()
	content, err := d.content(ctx, object, summary.DatasetIdentity)
	if err != nil {
		return audit{}, err
	}
	report, err := proof.Audit(ctx, content, v1alpha1.MaxFindingExamples, runtime.GOMAXPROCS(0)/2)
	return audit{content.Digest, report}, err
}
