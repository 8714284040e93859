package operator

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/store"
)

// reportLosses tells of what the store no longer holds, and returns when a loss was last noticed.
func reportLosses(ctx context.Context, cached client.Reader, records *store.Store, recorder events.EventRecorder, options *Options) (time.Time, error) {
	bereft, err := cluster.Recall(ctx, cached, records)
	if len(bereft) > 0 {
		options.Log.Error("the store has lost records; check its volume, and restore a backup if there is one", "objects", len(bereft))
	}
	for _, object := range bereft {
		// Ended runs may be thousands, and one in progress tells by its own verdict.
		if _, isRun := object.(*v1alpha1.EvalRun); !isRun {
			recorder.Eventf(object, nil, corev1.EventTypeWarning, string(v1alpha1.ReasonStoreLost), "Start",
				"the operator's store has lost records that this status cites; check its volume, and restore a backup if there is one")
		}
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("compare the store with the statuses: %w", err)
	}
	return records.LastLoss(ctx)
}
