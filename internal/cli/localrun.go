package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/verdict"
)

// localRun is a coordinator and its shards in one process.
type localRun struct {
	store    *store.Store
	stage    *stage
	progress io.Writer
	// fileBaseline is that of --baseline, or nil.
	fileBaseline *verdict.Baseline

	run     *engine.Run
	content *dataset.Content
}

// prepare freezes the files' versions and describes the run.
func (l *localRun) prepare(ctx context.Context, bundle *manifest.Bundle, chosen manifest.Placed[v1alpha1.EvalRun]) error {
	for _, given := range bundle.Datasets {
		if given.Version == "" {
			continue
		}
		if err := l.store.Freeze(ctx, localNamespace, given.DatasetIdentity, given.Content); err != nil {
			return fmt.Errorf("%s: %w", given.Place, err)
		}
	}
	object := chosen.Object
	found, err := findDataset(ctx, bundle, l.store, object.Namespace, object.Spec.Dataset)
	if err != nil {
		return fmt.Errorf("%s: spec.dataset: %w", chosen.Place, err)
	}

	if err := dataset.Unasked(found.Content.Select(object.Spec.Select, false).Scenarios); err != nil {
		return fmt.Errorf("%s: %w", cmp.Or(found.Place, chosen.Place), err)
	}

	l.content = found.Content
	l.run = engine.NewRun(uuid.NewString(), localNamespace, object.Name, &object.Spec, found.DatasetIdentity)
	return nil
}

// begin stores the run, or finds the one to resume.
func (l *localRun) begin(ctx context.Context, resume bool) error {
	if resume {
		return l.adoptUnfinished(ctx)
	}
	if err := errors.Join(l.fixBaseline(ctx), l.store.FixRegrade(ctx, l.run)); err != nil {
		return err
	}
	return l.store.CreateRun(ctx, l.run, l.content)
}

func (l *localRun) adoptUnfinished(ctx context.Context) error {
	last, err := l.store.LatestRun(ctx, localNamespace, l.run.Name)
	var why string
	switch {
	case errors.Is(err, store.ErrNotFound):
		why = "the store has no run of that name"
	case err != nil:
		return err
	case last.Result != nil:
		why = "it has already ended " + string(last.Result.Verdict)
	case last.Dataset != l.run.Dataset:
		why = "its dataset has changed"
	case !reflect.DeepEqual(last.Spec, l.run.Spec):
		why = "its spec has changed"
	case l.fileBaseline != nil && !startedWith(&last.Run, l.fileBaseline):
		why = "its baseline has changed"
	default:
		l.run = &last.Run
		return nil
	}
	return fmt.Errorf("cannot resume %s: %s; leave out --resume to start a new run", l.run.Name, why)
}

// execute runs the trials. When ctx ends first, the run stays unfinished and the status is that of the trials so far.
func (l *localRun) execute(ctx context.Context) (*v1alpha1.EvalRunStatus, error) {
	spec := &l.run.Spec
	workCtx, stopWork := context.WithTimeout(ctx, spec.Deadline.Value())
	defer stopWork()
	recordings, err := l.store.Recordings(ctx, l.run)
	if err != nil {
		return nil, err
	}
	coordinator, err := engine.Open(ctx, engine.Config{
		Run: l.run, Content: l.content, Journal: l.store, Endpoints: l.stage.endpoints,
		Recordings: recordings, WorkersGone: true, Finished: stopWork,
	})
	if err != nil {
		return nil, err
	}
	hideProgress := showProgress(l.progress, l.run.Name, coordinator.Progress)
	err = l.work(workCtx, coordinator)
	hideProgress()

	storeCtx := context.WithoutCancel(ctx)
	switch {
	case coordinator.Progress().Decided:
	case ctx.Err() != nil:
		return coordinator.Preview(storeCtx, verdict.Interruption{
			Reason: v1alpha1.ReasonCancelled, Message: "the run was interrupted; continue it with --resume",
		})
	case errors.Is(err, errAgentNotReady):
		return coordinator.Preview(storeCtx, verdict.Interruption{Reason: v1alpha1.ReasonAgentNotReady, Message: err.Error()})
	case workCtx.Err() != nil:
		if err := coordinator.End(storeCtx, verdict.DeadlinePassed(spec.Deadline)); err != nil {
			return nil, err
		}
	default:
		return nil, fmt.Errorf("%w; the finished trials are kept, and --resume continues the run", err)
	}
	return coordinator.Status(storeCtx)
}

func (l *localRun) work(ctx context.Context, coordinator *engine.Coordinator) error {
	shards, ctx := errgroup.WithContext(ctx)
	if agent := l.stage.agent; agent != nil {
		shards.Go(func() error { return agent.supervise(ctx) })
	}
	for shard := range l.run.Spec.Shards {
		name := fmt.Sprintf("local-%d-%x", shard, time.Now().UnixNano())
		shards.Go(func() error { return engine.Work(ctx, name, coordinator, l.stage.runner) })
	}
	return shards.Wait()
}
