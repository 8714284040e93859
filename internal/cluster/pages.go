package cluster

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
)

func newInformer(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	return toolscache.NewSharedIndexInformer(inPages(toolscache.ToListerWatcherWithContext(source)), kind, resync, indexers)
}

// inPages is for an API server that cannot stream a list. An informer starts by asking for any version, and gets
// all objects in one reply, which may be old and would set the operator's peak of memory. The latest version comes in pages.
func inPages(source toolscache.ListerWatcherWithContext) *toolscache.ListWatch {
	return &toolscache.ListWatch{
		WatchFuncWithContext: source.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if options.ResourceVersion == "0" {
				options.ResourceVersion = ""
			}
			page, err := source.ListWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			// The informer would trim only once it has all pages.
			return page, meta.EachListItem(page, func(item runtime.Object) error {
				_, err := trim(item)
				return err
			})
		},
	}
}
