package controllers

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// labelsSettle turns the many small writes of a calibration into a few looks at each gate.
const labelsSettle = 500 * time.Millisecond

// labelWatch carries news from the store, which the API server knows nothing of.
type labelWatch struct {
	wake atomic.Pointer[func(namespace string)]
}

func (w *labelWatch) source(gates client.Reader) source.Source {
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		w.wake.Store(new(func(namespace string) {
			var list v1alpha1.ReleaseGateList
			_ = gates.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy) // a cache fails only as it stops
			for i := range list.Items {
				queue.AddAfter(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&list.Items[i])}, labelsSettle)
			}
		}))
		return nil
	})
}

// LabelsChanged has the namespace's gates look again, or with none named, all gates. Before the controller starts there is no need.
func (r *ReleaseGateReconciler) LabelsChanged(namespace string) {
	if wake := r.labels.wake.Load(); wake != nil {
		(*wake)(namespace)
	}
}
