package operator

import (
	"context"
	"sync"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// earlyCache runs before its manager does, so that holding the store to the statuses needs no second list of them.
type earlyCache struct{ cache.Cache }

func (c *earlyCache) build(config *rest.Config, options cache.Options) (_ cache.Cache, err error) {
	c.Cache, err = cache.New(config, options)
	return c, err
}

// start returns once the cache can be read, or ctx has ended. The cache outlasts ctx, as the controllers do while they stop.
func (c *earlyCache) start(ctx context.Context) (stop func()) {
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { _ = c.Cache.Start(life) }) // it fails only if it was started before
	c.WaitForCacheSync(ctx)
	return func() {
		cancel()
		running.Wait()
	}
}

// Start is what the manager calls.
func (*earlyCache) Start(ctx context.Context) error {
	<-ctx.Done()
	return nil
}
