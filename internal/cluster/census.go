package cluster

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/store"
)

// TakeCensus lists the objects that the store keeps rows for.
func TakeCensus(ctx context.Context, cached client.Reader) (store.Census, error) {
	census := store.Census{Taken: time.Now(), Runs: map[string]bool{}, Pods: map[string]bool{}, Datasets: map[string]bool{}}
	uid := func(object client.Object) string { return string(object.GetUID()) }
	census.Uploads = map[store.UploadKey]bool{}
	nameAndUploads := func(object client.Object) string {
		for _, source := range object.(*v1alpha1.EvalDataset).Spec.Sources {
			if source.Pushed != nil {
				census.Uploads[store.UploadKey{Namespace: object.GetNamespace(), Digest: source.Pushed.Digest}] = true
			}
		}
		return client.ObjectKeyFromObject(object).String()
	}
	count := func(list client.ObjectList, into map[string]bool, key func(client.Object) string) error {
		if err := cached.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
		return meta.EachListItem(list, func(item runtime.Object) error {
			into[key(item.(client.Object))] = true
			return nil
		})
	}
	return census, errors.Join(
		count(&v1alpha1.EvalRunList{}, census.Runs, uid),
		count(&corev1.PodList{}, census.Pods, uid),
		count(&v1alpha1.EvalDatasetList{}, census.Datasets, nameAndUploads),
	)
}
