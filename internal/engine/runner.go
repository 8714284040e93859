package engine

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zstd"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

// Runner makes attempts: it calls the agent, grades the trace and packs both for the store.
// It is safe for concurrent use.
type Runner struct {
	client     *target.Client
	protocol   func(v1alpha1.Protocol, *target.Client) (target.Protocol, error)
	compiler   *check.Compiler
	compressor *zstd.Encoder
	turn       atomic.Uint32
}

// NewRunner returns a Runner that must be closed.
func NewRunner(compiler *check.Compiler) *Runner {
	// The options are constants, so there is no error.
	compressor, _ := zstd.NewWriter(nil,
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<18), zstd.WithLowerEncoderMem(true))
	return &Runner{client: target.NewClient(), protocol: target.For, compiler: compiler, compressor: compressor}
}

// Close drops the connections to the agent.
func (r *Runner) Close() { r.client.Close() }

// task is a leased trial in a worker.
type task struct {
	LeasedTrial
	startAt time.Time
	// scenario is shared by the trials of an assignment, and compiled by the first to need it.
	scenario func() (*compiledScenario, error)
}

type compiledScenario struct {
	v1alpha1.Scenario
	suite *check.Suite
}

func (r *Runner) tasks(assignments []Assignment, now time.Time) (tasks []*task) {
	for _, assignment := range assignments {
		scenario := sync.OnceValues(func() (*compiledScenario, error) { return r.compile(assignment.Scenario) })
		for _, trial := range assignment.Trials {
			tasks = append(tasks, &task{trial, now.Add(time.Duration(trial.DelayMicros) * time.Microsecond), scenario})
		}
	}
	return tasks
}

func (r *Runner) compile(body jsontext.Value) (*compiledScenario, error) {
	var compiled compiledScenario
	// A shard older than its operator must not skip a check that it does not know.
	if err := json.Unmarshal(body, &compiled.Scenario, json.RejectUnknownMembers(true)); err != nil {
		return nil, err
	}
	suite, problems := r.compiler.Compile(&compiled.Scenario)
	compiled.suite = suite
	return &compiled, problems.Err()
}

// attempt returns false if ctx ended it before the agent had answered.
func (r *Runner) attempt(ctx context.Context, t *task, orders *SyncReply) (Attempt, bool) {
	if t.DelayMicros > 0 {
		select {
		case <-time.After(time.Until(t.startAt)):
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return Attempt{}, false
	}
	endpoint := orders.Endpoints[int(r.turn.Add(1)%uint32(len(orders.Endpoints)))]
	session, start := target.NewSession(), time.Now()
	attempt := Attempt{
		Index: t.Index, TraceID: session.TraceID(), StartedMicros: start.UnixMicro(), Pod: endpoint.Pod, Crashes: endpoint.Crashes,
	}

	scenario, err := t.scenario()
	var protocol target.Protocol
	if err == nil {
		protocol, err = r.protocol(orders.Protocol, r.client)
	}
	if err != nil {
		attempt.Outcome, attempt.Message = trace.TestError, fmt.Sprintf("this shard cannot run the scenario: %v", err)
		return attempt, true
	}

	recorded, fault := protocol.Call(ctx, target.Call{
		URL: endpoint.URL, Timeout: orders.TrialTimeout.Value(), Session: session,
		Run: orders.Run, Scenario: scenario.ID, Trial: t.Trial, Input: *scenario.Input, Context: scenario.Context,
	})
	attempt.DurationMicros = time.Since(start).Microseconds()
	if fault != nil {
		attempt.Outcome, attempt.Cause, attempt.Message = fault.Cause.Outcome(), fault.Cause, printable(fault.Message)
		attempt.RetryAfterMillis = fault.RetryAfter.Milliseconds()
		return attempt, ctx.Err() == nil || attempt.Outcome == trace.Fail
	}
	r.grade(&attempt, scenario.suite, recorded)
	return attempt, true
}

func (r *Runner) grade(attempt *Attempt, suite *check.Suite, recorded *trace.Trace) {
	scores := suite.Grade(recorded)
	outcome, deciding := trace.Conclude(scores)
	attempt.Outcome, attempt.Message, attempt.CostUSD = outcome, describe(deciding), recorded.Usage.CostUSD
	attempt.Trace = r.compressor.EncodeAll(recorded.Native, make([]byte, 0, len(recorded.Native)/3))
	attempt.Scores, _ = json.Marshal(scores, jsontext.AllowInvalidUTF8(true)) // nothing else in a score can fail
}

func describe(deciding []trace.Score) string {
	const shown = 3
	var parts []string
	for _, score := range deciding[:min(len(deciding), shown)] {
		parts = append(parts, score.Check+": "+score.Reason)
	}
	if len(deciding) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(deciding)-shown))
	}
	return printable(strings.Join(parts, " | "))
}

func printable(message string) string {
	return v1alpha1.Printable(v1alpha1.Truncate(message, maxMessage))
}
