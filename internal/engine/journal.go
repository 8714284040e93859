package engine

import (
	"context"
	"errors"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/proof"
	"github.com/evalatch/evalatch/internal/verdict"
	"github.com/evalatch/evalatch/internal/version"
)

// Run is what is fixed when a run starts.
type Run struct {
	UID, Namespace, Name string
	Spec                 v1alpha1.EvalRunSpec
	Dataset              v1alpha1.DatasetIdentity
	// Revision is empty unless the target is a candidate.
	Revision v1alpha1.Digest
	// RegradeOf is the UID of the run whose traces stand in for the agent, if any do, or gate/NAME for those of production.
	RegradeOf string
	Harness   v1alpha1.Harness
	StartTime time.Time
	// Baselines are at most two: the first gives status.comparison and the second status.pinnedComparison.
	Baselines []NamedBaseline
}

// NamedBaseline is something that a run is to be compared with.
type NamedBaseline = verdict.NamedBaseline

// comparedWith keeps a run whose spec names a baseline from passing because nobody looked it up.
func (r *Run) comparedWith() []NamedBaseline {
	if named := r.Spec.Baseline; len(r.Baselines) == 0 && named != nil && named.Run != "" {
		return []NamedBaseline{{Name: string(named.Run)}}
	}
	return r.Baselines
}

// NewRun describes a run that starts now.
func NewRun(uid, namespace, name string, spec *v1alpha1.EvalRunSpec, dataset v1alpha1.DatasetIdentity) *Run {
	return &Run{
		UID: uid, Namespace: namespace, Name: name, Spec: *spec.DeepCopy(), Dataset: dataset, StartTime: time.Now(),
		Harness: v1alpha1.Harness{Version: version.String(), Shards: spec.Shards, Concurrency: spec.Concurrency},
	}
}

// Journal is the durable record from which a Coordinator can be rebuilt at any moment.
type Journal interface {
	// Recover takes the run over from any other coordinator. Unless the run has its verdict, it
	// passes each attempt to visit, without its trace.
	Recover(ctx context.Context, runUID string, visit func(*Record)) (Recovered, error)
	// Commit writes all of the change or none. It returns ErrTakenOver to an earlier coordinator.
	Commit(ctx context.Context, change *Change) error
	// Labels are what people have said of the namespace's traces.
	Labels(ctx context.Context, namespace string) ([]label.Label, error)
}

// ErrTakenOver means that another coordinator has the run, and this one may no longer decide it.
var ErrTakenOver = errors.New("another process has taken this run over")

// JournalError is a failure to read or write the journal, as on a full disk.
type JournalError struct{ Cause error }

func (e JournalError) Error() string { return e.Cause.Error() }
func (e JournalError) Unwrap() error { return e.Cause }

// Recovered is the state of a run, less its attempts.
type Recovered struct {
	Epoch    int64
	Reissued int32
	Leases   []Lease
	// Result is set once the run has its verdict.
	Result *v1alpha1.EvalRunStatus
}

// Record is an attempt as it is kept.
type Record struct {
	Attempt
	Scenario string
	Trial    int32
	Worker   string
	// Final marks a TestError that will not be tried again.
	Final bool
}

// Lease is what one worker holds.
type Lease struct {
	Worker   string
	Sequence int64
	// Slots is the part of the concurrency that is set aside for it.
	Slots  int32
	Trials []TrialIndex
}

// CriticalFailure is a failure that sticks to a candidate and a scenario's content.
type CriticalFailure struct {
	Content  v1alpha1.Digest
	Scenario string
	Run      string
	Message  string
}

// Change is the effect of one call on the journal.
type Change struct {
	Run   *Run
	Epoch int64
	// With a Result, Reissued includes the trials that the end cuts off. The revision's next run counts on from it.
	Reissued int32
	Records  []Record
	// CriticalFailures are written with their attempts, so that nothing can come between the two.
	CriticalFailures []CriticalFailure
	Lease            *Lease
	EndedLeases      []string
	Result           *v1alpha1.EvalRunStatus
	// Baseline comes with the result of a complete run.
	Baseline *verdict.Baseline
	// History comes with the result.
	History proof.History
}

func (c *Change) empty() bool {
	return len(c.Records) == 0 && c.Lease == nil && len(c.EndedLeases) == 0 && c.Result == nil
}
