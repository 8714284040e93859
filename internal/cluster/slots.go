package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/slots"
)

const inLineIndex, inLine = "inLine", "true"

// Slots holds the runs to the caps. Who has started and who waits is in the statuses, so a restart loses nothing.
type Slots struct {
	caps   slots.Caps
	cached client.Reader

	mu sync.Mutex
	// granted have a slot that the cache does not show yet.
	granted map[types.UID]bool
}

// NewSlots takes a reader that caches, and needs Index to have been called on its cache.
func NewSlots(caps slots.Caps, cached client.Reader) *Slots {
	return &Slots{caps: caps, cached: cached, granted: map[types.UID]bool{}}
}

// Index spares each decision a look at all the runs that are retained.
func (*Slots) Index(ctx context.Context, indexer client.FieldIndexer) error {
	return indexer.IndexField(ctx, &v1alpha1.EvalRun{}, inLineIndex, func(object client.Object) []string {
		if object.(*v1alpha1.EvalRun).Status.Verdict != "" {
			return nil
		}
		return []string{inLine}
	})
}

// WaitsForSlot says that nothing else kept the run from starting. One that waits for a dataset or
// another run claims no slot, and so cannot hold up what it waits for.
func WaitsForSlot(run *v1alpha1.EvalRun) bool {
	return run.Status.State().Reason == v1alpha1.ReasonWaitingForSlot
}

// decide counts the asking run as waiting, whatever its status says. The caller holds the lock.
func (s *Slots) decide(ctx context.Context, asking types.UID) (slots.Plan, error) {
	var list v1alpha1.EvalRunList
	if err := s.cached.List(ctx, &list, client.MatchingFields{inLineIndex: inLine}, client.UnsafeDisableDeepCopy); err != nil {
		return slots.Plan{}, err
	}
	var runs []slots.Run
	unseen := map[types.UID]bool{}
	for i := range list.Items {
		run := &list.Items[i]
		started := run.Status.StartTime != nil
		if !started && s.granted[run.UID] {
			unseen[run.UID] = true
		}
		if holding := started || unseen[run.UID]; holding || run.UID == asking || WaitsForSlot(run) {
			runs = append(runs, slots.Run{
				Namespace: run.Namespace, Name: run.Name, Created: run.CreationTimestamp.Time, Holding: holding, Gating: run.Spec.Target.Candidate != nil,
			})
		}
	}
	s.granted = unseen
	return slots.Decide(s.caps, runs), nil
}

// take is Blocked while it is not the run's turn. Its message tells nothing of other namespaces.
func (s *Slots) take(ctx context.Context, run *v1alpha1.EvalRun) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	plan, err := s.decide(ctx, run.UID)
	if err != nil {
		return err
	}
	if s.granted[run.UID] || plan.Starts(run.Namespace, run.Name) {
		s.granted[run.UID] = true
		return nil
	}
	limit := fmt.Sprintf("the operator is at its cap of %d runs at once (the chart's runs.max)", s.caps.Total)
	if plan.Full(run.Namespace) {
		limit = fmt.Sprintf("this namespace is at its cap of %d runs at once (the chart's runs.maxPerNamespace)", s.caps.PerNamespace)
	}
	return waitFor(v1alpha1.ReasonWaitingForSlot, "%s, so the run waits for another to end or be cancelled, until its deadline at %s",
		limit, run.CreationTimestamp.Add(run.Spec.Deadline.Value()).UTC().Format(time.RFC3339))
}

// giveBack frees the slot of a run that could not start after all.
func (s *Slots) giveBack(run *v1alpha1.EvalRun) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.granted, run.UID)
}

// Next lists the waiting runs whose turn has come.
func (s *Slots) Next(ctx context.Context) ([]slots.Run, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	plan, err := s.decide(ctx, "")
	return plan.Starting, err
}
