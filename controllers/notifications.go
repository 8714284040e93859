package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/notify"
	"github.com/evalatch/evalatch/internal/store"
)

// NotificationReconciler sends what a gate's status says is due. It is apart from the gate's own
// reconciler, so that a slow webhook delays no verdict.
type NotificationReconciler struct {
	API
	// Live reads Secrets, which are never cached.
	Live   client.Reader
	Store  *store.Store
	Sender *notify.Sender
}

// WebhookRequest is one webhook of one gate. Each has its own turn and backoff, so one that fails holds no other.
type WebhookRequest struct {
	Gate    client.ObjectKey
	Webhook string
}

// SetupWithManager watches the gates.
func (r *NotificationReconciler) SetupWithManager(mgr ctrl.Manager) error {
	return builder.TypedControllerManagedBy[WebhookRequest](mgr).
		Named("notifications").
		Watches(&v1alpha1.ReleaseGate{}, handler.TypedEnqueueRequestsFromMapFunc(webhooksOf)).
		WithOptions(controller.TypedOptions[WebhookRequest]{
			MaxConcurrentReconciles: 32,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[WebhookRequest](time.Second, 5*time.Minute),
		}).
		Complete(r)
}

func webhooksOf(_ context.Context, object client.Object) (requests []WebhookRequest) {
	for _, webhook := range object.(*v1alpha1.ReleaseGate).Spec.Notifications {
		requests = append(requests, WebhookRequest{client.ObjectKeyFromObject(object), notify.WebhookKey(webhook)})
	}
	return requests
}

// Reconcile implements reconcile.TypedReconciler.
func (r *NotificationReconciler) Reconcile(ctx context.Context, request WebhookRequest) (ctrl.Result, error) {
	object := &v1alpha1.ReleaseGate{}
	if err := r.Get(ctx, request.Gate, object); err != nil {
		return retry(err)
	}
	i := slices.IndexFunc(object.Spec.Notifications, func(webhook v1alpha1.Notification) bool { return notify.WebhookKey(webhook) == request.Webhook })
	if i < 0 {
		return ctrl.Result{}, nil
	}
	var failure error
	var throttled notify.Throttled
	for _, notice := range notify.Due(object, time.Now()) {
		err := r.deliver(ctx, object.Spec.Notifications[i], &notice)
		// A notice that the receiver will not take holds up no later one, unless it has asked for a pause.
		if failure = cmp.Or(failure, err); errors.As(err, &throttled) {
			break
		}
	}
	if failure == nil || ctx.Err() != nil {
		return ctrl.Result{}, nil
	}
	note := fmt.Sprintf("spec.notifications[%d]: %v", i, failure)
	// The recorder folds events that differ only in their note, which would hide all causes but the first.
	action := fmt.Sprintf("Notify-%08x", crc32.ChecksumIEEE([]byte(note)))
	r.Events.Eventf(object, nil, corev1.EventTypeWarning, string(v1alpha1.ReasonNotDelivered), action, "%s", v1alpha1.Truncate(note, 1024))
	if throttled.Wait > 0 {
		return ctrl.Result{RequeueAfter: throttled.Wait}, nil
	}
	return ctrl.Result{}, fmt.Errorf("ReleaseGate %s: %s", request.Gate, note)
}

// deliver marks a notice only after it was taken, so a crash in between repeats it and never loses it.
func (r *NotificationReconciler) deliver(ctx context.Context, webhook v1alpha1.Notification, notice *notify.Notice) error {
	id := notice.ID(webhook)
	if delivered, err := r.Store.Notified(ctx, id); delivered || err != nil {
		return err
	}
	address, err := r.address(ctx, notice.Namespace, webhook)
	if err != nil {
		return err
	}
	if err := r.Sender.Send(ctx, webhook, address, notice); err != nil {
		return err
	}
	return r.Store.MarkNotified(context.WithoutCancel(ctx), id)
}

func (r *NotificationReconciler) address(ctx context.Context, namespace string, webhook v1alpha1.Notification) (string, error) {
	reference := webhook.URLSecret
	if reference == nil {
		return webhook.URL, nil
	}
	key := client.ObjectKey{Namespace: namespace, Name: string(reference.Name)}
	if problem, err := cluster.Unusable(ctx, r.Live, "Secret", key); err != nil {
		return "", err
	} else if problem != "" {
		return "", errors.New(problem)
	}
	var secret corev1.Secret
	if err := r.Live.Get(ctx, key, &secret); err != nil {
		return "", err
	}
	address, found := secret.Data[reference.Key]
	if !found {
		return "", fmt.Errorf("the Secret %s has no key %s; add it, or correct urlSecret.key", key.Name, reference.Key)
	}
	return string(address), nil
}
