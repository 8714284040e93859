package operator

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/store"
)

const sweepInterval = 10 * time.Minute

// sweeper removes the rows of deleted objects. It stands in for finalizers, which would hold up a namespace's deletion.
type sweeper struct {
	cached  client.Reader
	records *store.Store
	log     *slog.Logger
}

// Start waits before the first sweep, so that a cluster being restored has its objects back by then.
func (s sweeper) Start(ctx context.Context) error {
	_ = wait.PollUntilContextCancel(ctx, sweepInterval, false, func(ctx context.Context) (bool, error) {
		census, err := cluster.TakeCensus(ctx, s.cached)
		if err == nil {
			err = errors.Join(s.records.Sweep(ctx, census), s.records.SweepGates(ctx, census.Taken))
		}
		if err != nil && ctx.Err() == nil {
			s.log.Error("the store was not swept", "cause", err)
		}
		return false, nil
	})
	return nil
}
