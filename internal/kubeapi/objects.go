package kubeapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Dataset reads an EvalDataset.
func (c *Client) Dataset(ctx context.Context, name v1alpha1.ObjectName) (*v1alpha1.EvalDataset, error) {
	return Get[v1alpha1.EvalDataset](ctx, c, c.Path("evaldatasets/"+string(name)))
}

// Names lists those in a collection.
func (c *Client) Names(ctx context.Context, path string) (names []string, err error) {
	objects, err := List[metav1.PartialObjectMetadata](ctx, c, path)
	for i := range objects {
		names = append(names, objects[i].Name)
	}
	return names, err
}

// Amend merges metadata into that of the object at a path.
func (c *Client) Amend(ctx context.Context, path string, metadata metav1.ObjectMeta) error {
	_, err := call(ctx, c, http.MethodPatch, path, &metav1.PartialObjectMetadata{ObjectMeta: metadata})
	return err
}

// Delete deletes the object at a path.
func (c *Client) Delete(ctx context.Context, path string) error {
	_, err := call[json.RawMessage](ctx, c, http.MethodDelete, path, nil)
	return err
}

// IsHiccup says that the API server was away or busy, and so has refused nothing.
func IsHiccup(err error) bool {
	if refused, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return refused.ErrStatus.Code >= http.StatusInternalServerError || refused.ErrStatus.Code == http.StatusTooManyRequests
	}
	return err != nil
}
