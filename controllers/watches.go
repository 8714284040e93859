package controllers

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// dependents finds the objects of one kind that name another object, so that a change to it wakes them.
type dependents[T client.Object] struct {
	cached client.Reader
	list   client.ObjectList
	index  string
}

// indexDependents indexes a kind by the names that its objects depend on.
func indexDependents[T client.Object](ctx context.Context, mgr ctrl.Manager, kind T, list client.ObjectList, index string, names func(T) []string) (dependents[T], error) {
	err := mgr.GetFieldIndexer().IndexField(ctx, kind, index, func(object client.Object) []string { return names(object.(T)) })
	return dependents[T]{mgr.GetClient(), list, index}, err
}

func (d dependents[T]) of(ctx context.Context, namespace, name string) (requests []ctrl.Request) {
	list := d.list.DeepCopyObject().(client.ObjectList)
	err := d.cached.List(ctx, list, client.InNamespace(namespace), client.MatchingFields{d.index: name}, client.UnsafeDisableDeepCopy)
	if err == nil {
		err = meta.EachListItem(list, func(item runtime.Object) error {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(item.(T))})
			return nil
		})
	}
	if err != nil && ctx.Err() == nil {
		ctrl.LoggerFrom(ctx).Error(err, "cannot list the objects that depend on another", "index", d.index, "name", name)
	}
	return requests
}

// byName wakes the dependents of the object that changed.
func (d dependents[T]) byName() handler.EventHandler {
	return d.by(func(_ context.Context, changed client.Object) string { return changed.GetName() })
}

// by wakes the dependents of whatever the object that changed leads to.
func (d dependents[T]) by(name func(context.Context, client.Object) string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []ctrl.Request {
		return d.of(ctx, changed.GetNamespace(), name(ctx, changed))
	})
}

// lateWatch starts once the cluster has another project's CRD. Any sooner, it would keep the operator from starting.
type lateWatch struct {
	manager    ctrl.Manager
	controller controller.Controller
	kind       client.Object
	handler    handler.EventHandler

	mu      sync.Mutex
	started bool
}

func (w *lateWatch) ensure() (started bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.started {
		return true, nil
	}
	if _, err = w.manager.GetClient().IsObjectNamespaced(w.kind); meta.IsNoMatchError(err) {
		return false, nil
	} else if err == nil {
		err = w.controller.Watch(source.Kind(w.manager.GetCache(), w.kind, w.handler))
	}
	w.started = err == nil
	return w.started, err
}
