package controllers

import (
	"context"
	"sync"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
)

const (
	// Of a controller's workers, quickWorkers take new objects. The rest are for reconciles that have turned out slow.
	workers, quickWorkers = 20, 4
	slowAfter             = time.Second
	// maxSlow are the slow reconciles from which a namespace's other objects wait.
	maxSlow = 8
)

// fair keeps a dataset that is slow to read, and the runs and gates that wait for it, from taking all of a controller's workers.
type fair struct {
	next reconcile.Reconciler
	// datasetOf names the dataset that an object's reconcile would read, if any.
	datasetOf func(context.Context, ctrl.Request) v1alpha1.ObjectName
	turns     cluster.Turns

	mu sync.Mutex
	// slow has the dataset of each slow reconcile.
	slow map[ctrl.Request]v1alpha1.ObjectName
}

func fairly[T any, P interface {
	*T
	client.Object
}](next reconcile.Reconciler, cached client.Reader, datasetOf func(P) v1alpha1.ObjectName) *fair {
	return &fair{
		next: next, turns: cluster.NewTurns(quickWorkers, slowAfter), slow: map[ctrl.Request]v1alpha1.ObjectName{},
		datasetOf: func(ctx context.Context, request ctrl.Request) v1alpha1.ObjectName {
			object := P(new(T))
			if cached.Get(ctx, request.NamespacedName, object, client.UnsafeDisableDeepCopy) != nil {
				return "" // the reconciler meets the same error
			}
			return datasetOf(object)
		},
	}
}

// Reconcile implements reconcile.Reconciler.
func (f *fair) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	end, err := f.turns.Take(ctx)
	if err != nil {
		return ctrl.Result{}, err
	}
	defer end()
	dataset := f.datasetOf(ctx, request)
	if f.heldUp(request.Namespace, dataset) {
		return ctrl.Result{RequeueAfter: slowAfter}, nil
	}
	defer f.watch(request, dataset)()
	return f.next.Reconcile(ctx, request)
}

func (f *fair) heldUp(namespace string, dataset v1alpha1.ObjectName) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	neighbours, same := 0, false
	for request, read := range f.slow {
		if request.Namespace == namespace {
			neighbours, same = neighbours+1, same || read == dataset
		}
	}
	return dataset != "" && (same || neighbours >= maxSlow)
}

// watch counts a reconcile as slow a little before its turn goes to another, until ended is called.
func (f *fair) watch(request ctrl.Request, dataset v1alpha1.ObjectName) (ended func()) {
	over := false
	timer := time.AfterFunc(slowAfter*9/10, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if !over {
			f.slow[request] = dataset
		}
	})
	return func() {
		timer.Stop()
		f.mu.Lock()
		defer f.mu.Unlock()
		over = true
		delete(f.slow, request)
	}
}
