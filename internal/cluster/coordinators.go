package cluster

import (
	"context"
	"errors"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/gate"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/verdict"
)

// Coordinators holds the coordinator of each EvalRun in progress. Calls for one EvalRun must not overlap, but for Syncer.
type Coordinators struct {
	Store     *store.Store
	Datasets  *Datasets
	Workloads *Workloads
	Slots     *Slots
	Cached    client.Reader
	// Evaluated counts an online evaluation that could not be put to the judge.
	Evaluated func(namespace, gate, evaluator string, outcome trace.Outcome)
	// Finished is told when a run has its verdict. It must not block.
	Finished func(client.ObjectKey)

	mu    sync.RWMutex
	uids  map[client.ObjectKey]string
	byUID map[string]*engine.Coordinator
}

// Resume returns the coordinator of a run that has started, or else store.ErrNotFound.
func (c *Coordinators) Resume(ctx context.Context, object *v1alpha1.EvalRun) (*engine.Coordinator, error) {
	// One that was taken over lost the run to the last act of a deposed leader, or its store went back in time. It is opened again.
	if coordinator := c.find(string(object.UID)); coordinator == nil {
		// An EvalRun of the same name may have been deleted unseen, and the new one must start from its final trials.
		if err := c.Release(ctx, client.ObjectKeyFromObject(object)); err != nil {
			return nil, err
		}
	} else if !coordinator.TakenOver() {
		return coordinator, nil
	}
	stored, err := c.Store.Run(ctx, string(object.UID))
	if err != nil {
		return nil, err
	}
	content, err := c.Datasets.contents.get(ctx, stored.Dataset.Digest)
	if err != nil {
		return nil, err
	}
	return c.open(ctx, &stored.Run, content, c.knownFailed(object))
}

// Start takes the run's dataset and stores the run. It is Blocked while the dataset is, and then until there is a slot.
func (c *Coordinators) Start(ctx context.Context, object *v1alpha1.EvalRun) (*engine.Coordinator, error) {
	// A run that is in line does not read its dataset again at each look.
	if WaitsForSlot(object) {
		if err := c.Slots.take(ctx, object); err != nil {
			return nil, err
		}
	}
	coordinator, err := c.start(ctx, object)
	if err != nil {
		c.Slots.giveBack(object)
	}
	return coordinator, err
}

func (c *Coordinators) start(ctx context.Context, object *v1alpha1.EvalRun) (*engine.Coordinator, error) {
	id, content, err := c.scenarios(ctx, object)
	if err != nil {
		return nil, err
	}
	run := engine.NewRun(string(object.UID), object.Namespace, object.Name, &object.Spec, id)
	if err := validateRedaction(run.Spec.Redact); err != nil {
		return nil, err
	}
	if err := prepareTarget(ctx, c.Datasets.live, run.Namespace, &run.Spec.Target); err != nil {
		return nil, err
	}
	run.Revision, run.Harness.Resources = gate.Revision(&run.Spec, id.Digest), ShardResources(object.Spec.Resources)
	if run.Baselines, err = baselinesOf(ctx, c.Store, object); err != nil {
		return nil, err
	}
	if err := c.refuseOrWait(ctx, run, content); err != nil {
		return nil, err
	}
	if err := c.Slots.take(ctx, object); err != nil {
		return nil, err
	}
	if err := c.Store.CreateRun(ctx, run, content); err != nil {
		return nil, engine.JournalError{Cause: err}
	}
	return c.open(ctx, run, content, c.knownFailed(object))
}

func (c *Coordinators) scenarios(ctx context.Context, object *v1alpha1.EvalRun) (v1alpha1.DatasetIdentity, *dataset.Content, error) {
	if regrade := object.Spec.Target.Regrade; regrade != nil && regrade.Gate != "" {
		return c.questions(ctx, object)
	}
	return c.Datasets.Load(ctx, object.Namespace, object.Spec.Dataset)
}

// refuseOrWait is Blocked while the run has nothing to put to an agent, or no traces to take in its place.
func (c *Coordinators) refuseOrWait(ctx context.Context, run *engine.Run, content *dataset.Content) error {
	if err := dataset.Unasked(content.Select(run.Spec.Select, false).Scenarios); err != nil {
		return stall(v1alpha1.ReasonDatasetInvalid, err)
	}
	switch err := c.Store.FixRegrade(ctx, run); {
	case errors.Is(err, store.ErrNotFound):
		return waitFor(v1alpha1.ReasonRunNotFound, "target.regrade: %v", err)
	case errors.Is(err, store.ErrCannotRegrade):
		return stall(v1alpha1.ReasonTargetInvalid, err)
	default:
		return err
	}
}

func (c *Coordinators) open(ctx context.Context, run *engine.Run, content *dataset.Content, knownFailed int32) (*engine.Coordinator, error) {
	recordings, err := c.Store.Recordings(ctx, run)
	if err != nil {
		return nil, err
	}
	key := client.ObjectKey{Namespace: run.Namespace, Name: run.Name}
	coordinator, err := engine.Open(ctx, engine.Config{
		Run: run, Content: content, Journal: c.Store, Endpoints: c.Workloads.Endpoints(c.Cached, run),
		Recordings: recordings, KnownFailed: knownFailed, Finished: func() { c.Finished(key) },
	})
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.uids == nil {
		c.uids, c.byUID = map[client.ObjectKey]string{}, map[string]*engine.Coordinator{}
	}
	c.uids[key], c.byUID[run.UID] = run.UID, coordinator
	return coordinator, nil
}

// knownFailed is what the status and the last coordinator remember, neither of which goes back in time with the store.
func (c *Coordinators) knownFailed(object *v1alpha1.EvalRun) (failed int32) {
	if shown := object.Status.Trials; shown != nil {
		failed = shown.Failed
	}
	if last := c.find(string(object.UID)); last != nil {
		failed = max(failed, last.KnownFailed())
	}
	return failed
}

func (c *Coordinators) find(uid string) *engine.Coordinator {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byUID[uid]
}

// Release lets go of the run of that name. One without a verdict was deleted, and gets the one that its trials support.
func (c *Coordinators) Release(ctx context.Context, key client.ObjectKey) error {
	c.mu.RLock()
	uid := c.uids[key]
	c.mu.RUnlock()
	coordinator := c.find(uid)
	if coordinator == nil {
		return nil
	}
	err := coordinator.End(ctx, verdict.Interruption{Reason: v1alpha1.ReasonCancelled, Message: "the EvalRun was deleted"})
	if err != nil && !errors.Is(err, engine.ErrTakenOver) {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.uids, key)
	delete(c.byUID, uid)
	return nil
}

var errNotResumed = errors.New("the operator has not resumed this run yet")

// Syncer implements server.Runs.
func (c *Coordinators) Syncer(ctx context.Context, runUID string) (engine.Syncer, error) {
	if coordinator := c.find(runUID); coordinator != nil {
		return coordinator, nil
	}
	switch stored, err := c.Store.Run(ctx, runUID); {
	case errors.Is(err, store.ErrNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	case stored.Result != nil:
		return nil, nil
	default:
		return nil, errNotResumed
	}
}
