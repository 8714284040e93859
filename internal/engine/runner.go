package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	"github.com/evalatch/evalatch/internal/trial"
)

// Runner makes the attempts of one run, and packs them for the store. It is safe for concurrent use.
type Runner struct {
	compiler *check.Compiler
	host     *trial.Host
	// quick leaves out the entropy coding, whose tables are half the work on a short trace and save a few hundred bytes.
	compressors, quick *sync.Pool
	// decompressor is made when a regrade first needs it.
	decompressor func() *zstd.Decoder
	turn         atomic.Uint32
	// agent stands in for the plan's, if it is set.
	agent target.Protocol

	prepared   sync.Once
	trials     *trial.Runner
	prepareErr error
}

// NewRunner returns a Runner that must be closed, which also closes the host.
func NewRunner(compiler *check.Compiler, host *trial.Host) *Runner {
	return &Runner{compiler: compiler, host: host, compressors: compressors(true), quick: compressors(false), decompressor: sync.OnceValue(func() *zstd.Decoder {
		decompressor, _ := zstd.NewReader(nil)
		return decompressor
	})}
}

// compressors keeps each with one processor, whose cache then holds its table. An encoder's own pool passes them around.
func compressors(entropyCoding bool) *sync.Pool {
	return &sync.Pool{New: func() any {
		// The options are constants, so there is no error.
		compressor, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<18), zstd.WithLowerEncoderMem(true),
			zstd.WithEncoderConcurrency(1), zstd.WithNoEntropyCompression(!entropyCoding))
		return compressor
	}}
}

// Prepare takes the run's plan, once. The first assignment brings it too.
func (r *Runner) Prepare(plan *trial.Plan) error {
	r.prepared.Do(func() {
		if r.trials, r.prepareErr = trial.NewRunner(plan, r.host); r.prepareErr == nil && r.agent != nil {
			r.trials.Agent = r.agent
		}
	})
	return r.prepareErr
}

// Close drops the connections to the agent.
func (r *Runner) Close() {
	if r.trials != nil {
		r.trials.Close()
	}
	r.host.Close()
}

// task is a leased trial in a worker.
type task struct {
	LeasedTrial
	startAt time.Time
	// scenario is shared by the trials of an assignment, and compiled by the first to need it.
	scenario func() (*trial.Scenario, error)
}

func (r *Runner) tasks(reply *SyncReply, now time.Time) (tasks []*task) {
	for _, assignment := range reply.Assignments {
		scenario := sync.OnceValues(func() (*trial.Scenario, error) { return r.compile(reply.Plan, assignment.Scenario) })
		for _, leased := range assignment.Trials {
			tasks = append(tasks, &task{leased, now.Add(time.Duration(leased.DelayMicros) * time.Microsecond), scenario})
		}
	}
	return tasks
}

func (r *Runner) compile(plan *trial.Plan, body jsontext.Value) (*trial.Scenario, error) {
	if plan == nil {
		return nil, errors.New("it came without a plan")
	}
	if err := r.Prepare(plan); err != nil {
		return nil, err
	}
	scenario, err := trial.Compile(r.compiler, body)
	if err == nil {
		r.host.Offer(scenario)
	}
	return scenario, err
}

// attempt returns false if ctx ended it before it had a result.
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
	if err != nil {
		attempt.Outcome, attempt.Message = trace.TestError, fmt.Sprintf("this shard cannot run the scenario: %v", err)
		return attempt, true
	}

	if t.Recorded != nil {
		r.regrade(ctx, scenario, t.Recorded, &attempt)
	} else {
		r.pack(r.trials.Run(ctx, scenario, endpoint.URL, session, t.Trial), &attempt)
	}
	return attempt, ctx.Err() == nil || attempt.Outcome != trace.TestError
}

func (r *Runner) pack(result trial.Result, attempt *Attempt) {
	attempt.DurationMicros = result.Duration.Microseconds()
	if recorded := result.Trace; recorded != nil {
		attempt.Trace, attempt.CostUSD = r.compress(recorded.Native), recorded.Usage.CostUSD
		attempt.Scores, _ = json.Marshal(result.Scores, jsontext.AllowInvalidUTF8(true)) // nothing else in a score can fail
		attempt.Partial = result.Partial
	}
	if fault := result.Fault; fault != nil {
		attempt.Outcome, attempt.Cause, attempt.Message = fault.Cause.Outcome(), fault.Cause, printable(fault.Message)
		attempt.RetryAfterMillis = fault.RetryAfter.Milliseconds()
		return
	}
	outcome, deciding := trace.Conclude(result.Scores)
	if attempt.Outcome, attempt.Message = outcome, describe(deciding); outcome == trace.TestError && awaitsExpert(deciding) {
		attempt.Cause = target.AwaitingExpert
	}
	attempt.JudgeRetried = slices.ContainsFunc(result.Scores, func(score trace.Score) bool { return score.Judgment != nil && score.Judgment.Errors > 0 })
}

func (r *Runner) compress(native []byte) []byte {
	const short = 4 << 10
	pool, room := r.compressors, len(native)/3
	if len(native) < short {
		pool, room = r.quick, len(native)
	}
	compressor := pool.Get().(*zstd.Encoder)
	defer pool.Put(compressor)
	return compressor.EncodeAll(native, make([]byte, 0, room))
}

func describe(deciding []trace.Score) string {
	const shown = 3
	var parts []string
	for _, score := range deciding[:min(len(deciding), shown)] {
		parts = append(parts, score.Name()+": "+score.Reason)
	}
	if len(deciding) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(deciding)-shown))
	}
	return printable(strings.Join(parts, " | "))
}

func printable(message string) string {
	return v1alpha1.Printable(v1alpha1.Truncate(message, maxMessage))
}
