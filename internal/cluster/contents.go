package cluster

import (
	"context"
	"maps"
	"sync"
	"weak"

	"golang.org/x/sync/singleflight"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/store"
)

// contents lets the runs, gates and audit of a dataset share one copy, for as long as any of them holds it.
type contents struct {
	store *store.Store
	loads singleflight.Group

	mu   sync.Mutex
	held map[v1alpha1.Digest]weak.Pointer[dataset.Content]
}

func newContents(store *store.Store) *contents {
	return &contents{store: store, held: map[v1alpha1.Digest]weak.Pointer[dataset.Content]{}}
}

func (c *contents) get(ctx context.Context, digest v1alpha1.Digest) (*dataset.Content, error) {
	content, err, _ := c.loads.Do(string(digest), func() (any, error) {
		c.mu.Lock()
		content := c.held[digest].Value()
		c.mu.Unlock()
		if content != nil {
			return content, nil
		}
		// One caller that gives up must not fail the others.
		content, err := c.store.Content(context.WithoutCancel(ctx), digest)
		c.mu.Lock()
		defer c.mu.Unlock()
		maps.DeleteFunc(c.held, func(_ v1alpha1.Digest, other weak.Pointer[dataset.Content]) bool { return other.Value() == nil })
		c.held[digest] = weak.Make(content)
		return content, err
	})
	return content.(*dataset.Content), err
}
