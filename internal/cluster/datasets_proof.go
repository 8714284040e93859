package cluster

import (
	"context"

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
		content, err := d.content(ctx, object, summary.DatasetIdentity)
		if err != nil {
			return nil, v1alpha1.State{}, err
		}
		last = audit{content.Digest, proof.Audit(content, v1alpha1.MaxFindingExamples)}
	}
	d.audits.put(object.UID, last)
	history, err := d.store.History(ctx, object.Namespace, summary.Name)
	found, release := last.report.Conclude(history, summary.Version != "")
	return found, release, err
}
