package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/trial"
)

// Recordings are the stored trials of the run that is regraded.
type Recordings struct {
	// Content is that run's.
	Content *dataset.Content
	// Of gives, by trial, the attempt that decided it, with its trace, and its scores if that is partial.
	Of func(ctx context.Context, scenario string) (map[int32]*Attempt, error)
}

// attach gives each leased trial its recording. It leaves out those past the size of a reply, which the next call takes back.
func (r *Recordings) attach(ctx context.Context, reply *SyncReply, scenarioOf func(TrialIndex) dataset.Entry) error {
	size := 0
	for i := range reply.Assignments {
		assignment := &reply.Assignments[i]
		now := scenarioOf(assignment.Trials[0].Index)
		recorded, err := r.Of(ctx, now.ID)
		if err != nil {
			return fmt.Errorf("read the stored traces: %w", err)
		}
		then, known := r.Content.Find(now.ID)
		changed := known && !then.AsksTheSame(now)
		for j := range assignment.Trials {
			leased := &assignment.Trials[j]
			switch leased.Recorded = recorded[leased.Trial]; {
			case changed:
				leased.Recorded = &Attempt{Outcome: trace.TestError, Message: "the scenario now asks something else than the stored trace answers"}
			case leased.Recorded == nil:
				leased.Recorded = &Attempt{Outcome: trace.TestError, Message: "the store has no such trial of that run"}
			}
			if size += len(leased.Recorded.Trace) + len(leased.Recorded.Scores); size > maxAssignmentBytes {
				assignment.Trials, reply.Assignments = assignment.Trials[:j+1], slices.Clip(reply.Assignments[:i+1])
				return nil
			}
		}
	}
	return nil
}

// regrade keeps the trace's id, by which labels know it. A breakdown of the agent stays a failure, and no error is worth another try.
func (r *Runner) regrade(ctx context.Context, scenario *trial.Scenario, recorded *Attempt, attempt *Attempt) {
	if recorded.TraceID != "" {
		attempt.TraceID = recorded.TraceID
	}
	attempt.Outcome, attempt.Message, attempt.DurationMicros = trace.TestError, recorded.Message, recorded.DurationMicros
	if recorded.Trace != nil {
		stored, err := r.unpack(recorded.Trace)
		if err != nil {
			attempt.Message = fmt.Sprintf("the stored trace is damaged: %v", err)
			return
		}
		stored.Duration = time.Duration(recorded.DurationMicros) * time.Microsecond
		r.pack(r.trials.Regrade(ctx, scenario, stored, trial.ExtentOf(recorded.Partial, !recorded.answered(), recorded.scores())), attempt)
	}
	if recorded.Outcome == trace.Fail && recorded.Cause != "" && attempt.Outcome != trace.Fail {
		attempt.Outcome, attempt.Cause, attempt.Message = trace.Fail, recorded.Cause, recorded.Message
	}
}

func (r *Runner) unpack(packed []byte) (*trace.Trace, error) {
	native, err := r.decompressor().DecodeAll(packed, nil)
	if err != nil {
		return nil, err
	}
	return trace.ParseNative(native)
}
