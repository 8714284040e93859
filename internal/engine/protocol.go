// Package engine runs trials. One Coordinator leases them to any number of workers and decides
// every retry; a worker only makes attempts. The CLI joins the two in memory and the operator over TLS.
package engine

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/trial"
)

// Syncer is the one call that a worker makes: it delivers results, renews its lease and gets more work.
// A worker has one call open at a time, and repeats it unchanged until it is answered.
type Syncer interface {
	Sync(ctx context.Context, request *SyncRequest) (*SyncReply, error)
}

// TrialIndex numbers a run's trials: the scenario's place in id order times k, plus the trial.
// The trials that confirm suspects follow, with the same room for each scenario.
type TrialIndex int32

// SyncRequest is a worker's report.
type SyncRequest struct {
	Worker string `json:"worker"`
	// Sequence rises with each new request, which tells a repeat from a new one.
	Sequence int64     `json:"sequence"`
	Attempts []Attempt `json:"attempts,omitempty"`
	// Holding lists the trials that the worker has and does not report here.
	Holding []TrialIndex `json:"holding,omitempty"`
	// Slots is the most trials that the worker may have in flight until it hears the reply.
	Slots int32 `json:"slots"`
	// Leaving gives the lease up. Holding then lists the trials that were cut off.
	Leaving bool `json:"leaving,omitzero"`
}

// SyncReply acknowledges the attempts, which are then committed, and says what to do next.
type SyncReply struct {
	Stop bool `json:"stop,omitzero"`
	// Slots is the worker's share of the concurrency.
	Slots       int32        `json:"slots"`
	Assignments []Assignment `json:"assignments,omitempty"`
	// WaitMillis is the longest that the worker should go without calling again.
	WaitMillis int64 `json:"waitMillis"`

	// Plan comes with the assignments.
	Plan      *trial.Plan `json:"plan,omitzero"`
	Endpoints []Endpoint  `json:"endpoints,omitempty"`
	// Mocks are the tools of all scenarios, which a worker with a sidecar gets in its first reply.
	Mocks []v1alpha1.Tool `json:"mocks,omitempty"`
}

// Assignment is some trials of one scenario.
type Assignment struct {
	Scenario jsontext.Value `json:"scenario"`
	Trials   []LeasedTrial  `json:"trials"`
}

// LeasedTrial is leave for one attempt.
type LeasedTrial struct {
	Index TrialIndex `json:"index"`
	Trial int32      `json:"trial"`
	// DelayMicros is its turn under the rate limit, counted from the reply so that clocks need not agree.
	DelayMicros int64 `json:"delayMicros,omitzero"`
	// Recorded is what a regrade has in place of the agent.
	Recorded *Attempt `json:"recorded,omitzero"`
}

// Endpoint is a place where the agent takes trials.
type Endpoint struct {
	URL   string `json:"url"`
	Ready bool   `json:"ready"`
	// Pod is the UID of the candidate's pod; empty for a plain URL.
	Pod string `json:"pod,omitempty"`
	// Shard names the only shard that may call it, if it is a sidecar. That shard's workers are named SHARD/….
	Shard string `json:"-"`
	// Crashes counts how often the pod's containers have ended.
	Crashes int32 `json:"crashes,omitzero"`
	// Killed says that a container has ended, and it is not yet known whether it crashed or its pod is being taken away.
	Killed bool `json:"-"`
}

// Endpoints lists the places that are the agent under test right now, ready or not.
type Endpoints func(ctx context.Context) ([]Endpoint, error)

// FixedURL is the Endpoints of a target with a url.
func FixedURL(url string) Endpoints {
	endpoints := []Endpoint{{URL: url, Ready: true}}
	return func(context.Context) ([]Endpoint, error) { return endpoints, nil }
}

// Attempt is one try at a trial, in a session of its own.
type Attempt struct {
	Index   TrialIndex    `json:"index"`
	TraceID string        `json:"traceId"`
	Outcome trace.Outcome `json:"outcome"`
	// Cause is set unless the scores alone decided the outcome.
	Cause            target.Cause `json:"cause,omitempty"`
	Message          string       `json:"message,omitempty"`
	RetryAfterMillis int64        `json:"retryAfterMillis,omitzero"`
	StartedMicros    int64        `json:"startedMicros"`
	DurationMicros   int64        `json:"durationMicros"`
	// CostUSD is nil unless the agent reported it.
	CostUSD *float64 `json:"costUSD,omitzero"`
	// Pod and Crashes are those of the endpoint when the attempt began.
	Pod     string `json:"pod,omitempty"`
	Crashes int32  `json:"crashes,omitzero"`
	// Scores is a JSON list of trace.Score.
	Scores jsontext.Value `json:"scores,omitzero"`
	// Trace is the native form, compressed with zstd.
	Trace []byte `json:"trace,omitempty"`
	// Partial says that the trace is not all of a trial.
	Partial bool `json:"partial,omitzero"`
	// JudgeRetried says that the judge met an error on the way.
	JudgeRetried bool `json:"judgeRetried,omitzero"`
}

func (a *Attempt) scores() (scores []trace.Score) {
	_ = json.Unmarshal(a.Scores, &scores) // an attempt may have none
	return scores
}

// deniedByJudge says that the attempt has no result because the judge takes no request of this run.
func (a *Attempt) deniedByJudge() bool {
	return a.Outcome == trace.TestError && a.JudgeRetried &&
		slices.ContainsFunc(a.scores(), func(score trace.Score) bool { return score.Judgment != nil && score.Judgment.Denied })
}

// answered says whether the agent gave a reply.
func (a *Attempt) answered() bool { return a.Cause == "" || a.Cause == target.AwaitingExpert }
