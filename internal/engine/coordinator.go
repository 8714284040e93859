package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/verdict"
)

// Config is what a Coordinator works with.
type Config struct {
	Run       *Run
	Content   *dataset.Content
	Journal   Journal
	Endpoints Endpoints
	// Recordings are set for a regrade.
	Recordings *Recordings
	// WorkersGone says that the holders of stored leases ended with the last coordinator, as in the CLI.
	WorkersGone bool
	// KnownFailed is how many trials an earlier coordinator has reported as failed.
	KnownFailed int32
	// Finished, if set, is called once the verdict is committed. It must not block or call the Coordinator.
	Finished func()
}

// Coordinator leases one run's trials and decides it. It is safe for concurrent use.
type Coordinator struct {
	config   Config
	selected dataset.Selected

	mu sync.Mutex
	// state is nil after a failed commit, until it is rebuilt from the journal.
	state     *runState
	result    *v1alpha1.EvalRunStatus
	takenOver bool
	// unrecorded is the error of the last commit.
	unrecorded error
	// committedFailed is how many failed trials the journal has held. It never takes one back.
	committedFailed int32
}

// Open starts or continues a run that the journal knows.
func Open(ctx context.Context, config Config) (*Coordinator, error) {
	spec := &config.Run.Spec
	c := &Coordinator{config: config, selected: config.Content.Select(spec.Select, spec.Target.Candidate != nil), committedFailed: config.KnownFailed}
	err := c.update(ctx, func(state *runState, change *Change) error {
		state.settleInherited(change)
		if config.WorkersGone {
			state.expire(time.Now().Add(2*LeaseTTL), change)
		}
		return nil
	})
	return c, err
}

// Sync answers a worker. The attempts are committed before it returns.
func (c *Coordinator) Sync(ctx context.Context, request *SyncRequest) (*SyncReply, error) {
	var reply *SyncReply
	err := c.update(ctx, func(state *runState, change *Change) error {
		// The worker has given this call up. If its repeat came first, this one would take that one's trials back.
		if err := ctx.Err(); err != nil {
			return err
		}
		endpoints, err := c.config.Endpoints(ctx)
		if err != nil {
			return fmt.Errorf("find the agent's pods: %w", err)
		}
		if err := state.validate(request); err != nil {
			return err
		}
		if reply = state.sync(request, endpoints, time.Now(), change); state.over() {
			reply = nil
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case reply == nil:
		return &SyncReply{Stop: true}, nil
	case c.config.Recordings != nil:
		return reply, c.config.Recordings.attach(ctx, reply, func(index TrialIndex) dataset.Entry {
			return c.selected.Scenarios[int32(index)/c.config.Run.Spec.Trials]
		})
	default:
		return reply, nil
	}
}

// End gives the run the verdict that its trials so far support. A run that has one keeps it.
func (c *Coordinator) End(ctx context.Context, cause verdict.Interruption) error {
	return c.update(ctx, func(state *runState, change *Change) error {
		change.Result = c.decide(state, cause)
		return nil
	})
}

// update is the only way in which a run changes: step, decide if that ended it, commit.
// A step that returns an error must have changed nothing.
func (c *Coordinator) update(ctx context.Context, step func(*runState, *Change) error) error {
	// A caller that goes away must not abort a commit: memory is already ahead of the journal.
	ctx = context.WithoutCancel(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.load(ctx); err != nil || c.result != nil {
		return err
	}

	change := &Change{Run: c.config.Run, Epoch: c.state.epoch}
	if err := step(c.state, change); err != nil {
		return err
	}
	if change.Result == nil && c.state.over() {
		change.Result = c.decide(c.state, c.state.whyOver())
	}
	if change.empty() {
		return nil
	}
	if change.Result != nil && c.config.Run.RegradeOf == "" && !c.state.lostFailures {
		change.Baseline = c.state.ledger.evidence.Baseline()
		change.History = c.state.history()
	}
	if change.Reissued = c.state.ledger.evidence.Reissued; change.Result != nil {
		change.Reissued += c.state.unfinishedLeased()
	}
	if err := c.config.Journal.Commit(ctx, change); err != nil {
		c.state, c.takenOver, c.unrecorded = nil, errors.Is(err, ErrTakenOver), JournalError{fmt.Errorf("record trials: %w", err)}
		return c.unrecorded
	}
	c.unrecorded, c.committedFailed = nil, max(c.committedFailed, c.state.ledger.failed)
	if change.Result != nil {
		c.finish(change.Result)
	}
	return nil
}

func (c *Coordinator) load(ctx context.Context) error {
	if c.takenOver {
		return ErrTakenOver
	}
	if c.state != nil || c.result != nil {
		return nil
	}
	state := newRunState(c.config.Run, c.selected)
	recovered, err := c.config.Journal.Recover(ctx, c.config.Run.UID, state.replay)
	switch {
	case err != nil:
		return JournalError{fmt.Errorf("read the run from the store: %w", err)}
	case recovered.Result != nil:
		c.finish(recovered.Result)
	default:
		// Only these runs hold traces that somebody can have seen before they started.
		if run := c.config.Run; (run.Revision != "" && len(state.ledger.awaiting) > 0) || run.RegradeOf != "" {
			labels, err := c.config.Journal.Labels(ctx, run.Namespace)
			if err != nil {
				return fmt.Errorf("read the labels: %w", err)
			}
			state.labels = label.ByTrace(labels)
		}
		state.resume(recovered, time.Now())
		state.lostFailures = state.ledger.failed < c.committedFailed
		c.state = state
	}
	return nil
}

// TakenOver says that another has opened the run since, so that this one can commit no more.
func (c *Coordinator) TakenOver() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.takenOver
}

// KnownFailed is for the Config of a coordinator that takes this one's place.
func (c *Coordinator) KnownFailed() int32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.committedFailed
}

func (c *Coordinator) finish(result *v1alpha1.EvalRunStatus) {
	c.result, c.state, c.unrecorded = result, nil, nil
	if c.config.Finished != nil {
		c.config.Finished()
	}
}

func (c *Coordinator) decide(state *runState, cause verdict.Interruption) *v1alpha1.EvalRunStatus {
	evidence := state.ledger.evidence
	evidence.Interruption = &cause
	status := c.identify(verdict.Decide(&evidence))
	if state.lostFailures {
		verdict.Abandon(status, LostFailures)
	}
	status.CompletionTime = new(metav1.Now().Rfc3339Copy())
	return status
}

func (c *Coordinator) identify(status v1alpha1.EvalRunStatus) *v1alpha1.EvalRunStatus {
	run := c.config.Run
	status.Dataset, status.Revision, status.Harness = new(run.Dataset), run.Revision, run.Harness.DeepCopy()
	if regrade := run.Spec.Target.Regrade; regrade != nil {
		status.RegradeOf = cmp.Or(regrade.Run, regrade.Gate)
	}
	status.StartTime = new(metav1.NewTime(run.StartTime).Rfc3339Copy())
	return &status
}

// Status is the run's status without conditions: its result, or else its trials so far.
func (c *Coordinator) Status(ctx context.Context) (*v1alpha1.EvalRunStatus, error) {
	return c.view(ctx, func(state *runState) *v1alpha1.EvalRunStatus {
		return c.identify(verdict.Summarize(&state.ledger.evidence))
	})
}

// Preview is the status that End would give. The run can still be continued.
func (c *Coordinator) Preview(ctx context.Context, cause verdict.Interruption) (*v1alpha1.EvalRunStatus, error) {
	return c.view(ctx, func(state *runState) *v1alpha1.EvalRunStatus { return c.decide(state, cause) })
}

func (c *Coordinator) view(ctx context.Context, of func(*runState) *v1alpha1.EvalRunStatus) (*v1alpha1.EvalRunStatus, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.load(ctx); err != nil {
		return nil, err
	}
	if c.result != nil {
		return c.result.DeepCopy(), nil
	}
	return of(c.state), nil
}

// Progress is a glance at a run, cheap enough to take many times a second.
type Progress struct {
	Planned, Finished, Failed, MetError int32
	// Workers is how many have called within their lease.
	Workers int32
	// Confirming is how many suspects still need trials beyond the planned ones.
	Confirming int32
	Decided    bool
	// Unrecorded is why the last commit failed, if it did. The workers keep their results meanwhile.
	Unrecorded error
}

// Progress reports how far the run is.
func (c *Coordinator) Progress() Progress {
	c.mu.Lock()
	defer c.mu.Unlock()
	progress := Progress{Planned: int32(len(c.selected.Scenarios)) * c.config.Run.Spec.Trials, Unrecorded: c.unrecorded}
	if c.result != nil {
		trials := c.result.Trials
		progress.Finished, progress.Failed, progress.MetError = trials.Finished(), trials.Failed, trials.Errored+trials.Retried
		progress.Decided = true
	} else if c.state != nil {
		l := c.state.ledger
		progress.Finished, progress.Failed, progress.MetError = progress.Planned-l.open, l.failed, l.evidence.MetError
		progress.Confirming = int32(len(c.state.confirmation.pending))
		for _, held := range c.state.leases {
			if time.Now().Before(held.expires) {
				progress.Workers++
			}
		}
	}
	return progress
}
