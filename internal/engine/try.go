package engine

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trial"
)

// Try makes one attempt at a scenario that belongs to no run, and stores nothing.
func (r *Runner) Try(ctx context.Context, plan *trial.Plan, body jsontext.Value, url string, number int32) (trial.Result, error) {
	scenario, err := r.compile(plan, body)
	if err != nil {
		return trial.Result{}, err
	}
	return r.trials.Run(ctx, scenario, url, target.NewSession(), number), nil
}
