package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// witness reads through a cache and remembers what it was shown, absences too. The API server can then confirm
// all of that in one round of small calls, where reading past the cache takes a round for each object.
// It is not for concurrent use.
type witness struct {
	cached client.Reader
	scheme *runtime.Scheme
	seen   map[question]testimony
	// unsure says that a read failed, or that the cache changed between two reads of one thing.
	unsure bool
}

// question is a Get if it has a name, and else a List.
type question struct {
	kind      schema.GroupVersionKind
	key       client.ObjectKey
	selectors string
}

type testimony struct {
	versions string
	// askAgain returns the versions that another reader has.
	askAgain func(context.Context, client.Reader) (string, error)
}

func newWitness(cached client.Reader, scheme *runtime.Scheme) *witness {
	return &witness{cached: cached, scheme: scheme, seen: map[question]testimony{}}
}

// Get implements client.Reader.
func (w *witness) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	err := w.cached.Get(ctx, key, object, options...)
	kind, kindErr := apiutil.GVKForObject(object, w.scheme)
	version, readErr := versionOf(object, err)
	w.note(question{kind: kind, key: key}, errors.Join(kindErr, readErr), testimony{version, func(ctx context.Context, live client.Reader) (string, error) {
		now := &metav1.PartialObjectMetadata{}
		now.SetGroupVersionKind(kind)
		return versionOf(now, live.Get(ctx, key, now))
	}})
	return err
}

// List implements client.Reader.
func (w *witness) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	err := w.cached.List(ctx, list, options...)
	kind, kindErr := apiutil.GVKForObject(list, w.scheme)
	versions, readErr := versionsOf(list, err)
	chosen := new(client.ListOptions).ApplyOptions(options)
	asked := question{kind, client.ObjectKey{Namespace: chosen.Namespace}, fmt.Sprint(chosen.LabelSelector, ";", chosen.FieldSelector)}
	w.note(asked, errors.Join(kindErr, readErr), testimony{versions, func(ctx context.Context, live client.Reader) (string, error) {
		now := &metav1.PartialObjectMetadataList{}
		now.SetGroupVersionKind(kind)
		return versionsOf(now, live.List(ctx, now, options...))
	}})
	return err
}

func (w *witness) note(asked question, err error, told testimony) {
	earlier, repeated := w.seen[asked]
	w.unsure = w.unsure || err != nil || (repeated && earlier.versions != told.versions)
	w.seen[asked] = told
}

var errOutdated = errors.New("the cache is behind")

// confirmedBy is true only if every read would have given the same there.
func (w *witness) confirmedBy(ctx context.Context, live client.Reader) bool {
	if w.unsure {
		return false
	}
	var group errgroup.Group
	for _, told := range w.seen {
		group.Go(func() error {
			versions, err := told.askAgain(ctx, live)
			if err == nil && versions != told.versions {
				return errOutdated
			}
			return err
		})
	}
	return group.Wait() == nil
}

// versionOf takes the result of a Get. It is empty for an object that is not there.
func versionOf(object client.Object, err error) (string, error) {
	if apierrors.IsNotFound(err) {
		return "", nil
	}
	return string(object.GetUID()) + "/" + object.GetResourceVersion(), err
}

// versionsOf takes the result of a List, which a cache gives in any order.
func versionsOf(list client.ObjectList, err error) (string, error) {
	if err != nil {
		return "", err
	}
	var versions []string
	err = meta.EachListItem(list, func(item runtime.Object) error {
		version, err := versionOf(item.(client.Object), nil)
		versions = append(versions, version)
		return err
	})
	slices.Sort(versions)
	return strings.Join(versions, " "), err
}
