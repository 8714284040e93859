// Package controllers holds one reconciler for each kind. They gather facts and write results; the
// decisions are made in internal/verdict and internal/gate.
package controllers

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
)

// +kubebuilder:rbac:groups=evalatch.dev,resources=evaldatasets;evalruns;releasegates;releasedecisions,verbs=get;list;watch
// +kubebuilder:rbac:groups=evalatch.dev,resources=evaldatasets/status;evalruns/status;releasegates/status;releasedecisions/status,verbs=patch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// API is what every reconciler needs of the API server.
type API struct {
	client.Client
	Events events.EventRecorder
}

// saveStatus writes a status that has changed, unless the object has changed since it was read.
func (a API) saveStatus(ctx context.Context, before, after client.Object) error {
	if growing, ok := after.(interface{ Fit() }); ok {
		growing.Fit()
	}
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	return a.Status().Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// announce emits an event for a transition. A message that only counts progress is none.
func (a API) announce(object client.Object, before, after v1alpha1.State) {
	if before.Phase != after.Phase || before.Reason != after.Reason {
		trouble := after.Phase == v1alpha1.PhaseStalled || after.Reason == v1alpha1.ReasonShardCannotStart || after.Reason == v1alpha1.ReasonStoreUnavailable
		a.event(object, trouble, after.Reason, after.Message)
	}
}

func (a API) event(object client.Object, warning bool, reason v1alpha1.Reason, message string) {
	const maxNote = 1024
	kind := corev1.EventTypeNormal
	if warning {
		kind = corev1.EventTypeWarning
	}
	a.Events.Eventf(object, nil, kind, string(reason), "Reconcile", "%s", v1alpha1.Truncate(message, maxNote))
}

// patientWorkers try again at least every 30 seconds. By default an outage would be followed by a wait of its own length, up to 17 minutes.
func patientWorkers(count int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: count,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](5*time.Millisecond, 30*time.Second),
	}
}

// retry ends a reconcile that met an error. A conflict is only a cache that lags, and an object that is gone needs nothing.
func retry(err error) (ctrl.Result, error) {
	if apierrors.IsConflict(err) {
		return ctrl.Result{RequeueAfter: 100 * time.Millisecond}, nil
	}
	return ctrl.Result{}, client.IgnoreNotFound(err)
}

// blockedBy splits an error into the state that it stands for, or else a fault to retry.
func blockedBy(err error) (*v1alpha1.State, error) {
	if blocked, ok := errors.AsType[*cluster.Blocked](err); ok {
		return &blocked.State, nil
	}
	return nil, err
}
