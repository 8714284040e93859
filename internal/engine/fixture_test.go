package engine_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/trial"
)

type (
	spec   = v1alpha1.EvalRunSpec
	counts = v1alpha1.TrialCounts
)

// tester is what testing.T and rapid.T have in common.
type tester interface {
	Helper()
	Context() context.Context
	Fatalf(format string, args ...any)
	Cleanup(func())
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal[T any](t tester, what string, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func numbered(prefix string, n int) (ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprintf("%s%04d", prefix, i))
	}
	return ids
}

func openStore(t tester, folder string) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), filepath.Join(folder, "store.db"))
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// rig is a run with a real store, whose journal and endpoints can be made to fail.
type rig struct {
	*store.Store
	t           tester
	run         *engine.Run
	content     *dataset.Content
	coordinator *engine.Coordinator

	mu        sync.Mutex
	endpoints []engine.Endpoint
	// listErr and commitErr are returned until they are cleared. With commitAnyway the change is stored regardless.
	listErr, commitErr error
	commitAnyway       bool
	finished           int
	// forgets picks the attempts that the journal has lost.
	forgets func(*engine.Record) bool
}

var errOutage = errors.New("outage")

// newRig starts a run with k = 1. A scenario is high or low risk if its id says so, and forbids the tool delete.
func newRig(t tester, s *store.Store, ids []string, change func(*spec)) *rig {
	t.Helper()
	var documents []strict.Document
	for _, id := range ids {
		risk := v1alpha1.RiskMedium
		for _, named := range v1alpha1.Risks {
			if strings.Contains(id, string(named)) {
				risk = named
			}
		}
		grain := fmt.Sprintf(`"input": "do %s"`, id)
		if strings.Contains(id, "simulated") {
			grain = `"simulate": {"goal": "anything"}`
		}
		if strings.Contains(id, "mocked") {
			grain += fmt.Sprintf(`, "tools": [{"name": %q, "replies": [{"result": 1}]}, {"name": "real"}]`, id)
		}
		documents = append(documents, strict.Document{
			JSON: fmt.Appendf(nil, `{"id": %q, "risk": %q, %s, "expect": {"forbidden": [{"tool": "delete"}]}}`, id, risk, grain),
		})
	}
	content, err := dataset.FromDocuments("cases", documents, check.NewCompiler())
	must(t, err)
	settings := v1alpha1.DefaultEvalRunSpec()
	settings.Trials = 1
	if change != nil {
		change(&settings)
	}
	r := &rig{
		Store: s, t: t, content: content, endpoints: []engine.Endpoint{{URL: settings.Target.URL, Ready: true}},
		run: engine.NewRun(uuid.NewString(), "shop", "nightly", &settings, v1alpha1.DatasetIdentity{Name: "cases", Digest: content.Digest}),
	}
	must(t, s.CreateRun(t.Context(), r.run, content))
	r.restart(false)
	return r
}

// withRig runs a test on a fake clock.
func withRig(t *testing.T, ids []string, change func(*spec), test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t, openStore(t, t.TempDir()), ids, change)) })
}

// restart makes a coordinator from the store alone.
func (r *rig) restart(workersGone bool) {
	r.t.Helper()
	ctx := r.t.Context()
	stored, err := r.Run(ctx, r.run.UID)
	must(r.t, err)
	content, err := r.Content(ctx, stored.Dataset.Digest)
	must(r.t, err)
	coordinator, err := engine.Open(ctx, engine.Config{
		Run: &stored.Run, Content: content, Journal: r, Endpoints: r.listEndpoints, WorkersGone: workersGone,
		Finished: func() { r.set(func() { r.finished++ }) },
	})
	must(r.t, err)
	r.set(func() { r.coordinator = coordinator })
}

func (r *rig) set(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *rig) listEndpoints(context.Context) (endpoints []engine.Endpoint, err error) {
	r.set(func() { endpoints, err = r.endpoints, r.listErr })
	return endpoints, err
}

func (r *rig) Commit(ctx context.Context, change *engine.Change) (err error) {
	var anyway bool
	r.set(func() { err, anyway = r.commitErr, r.commitAnyway })
	if err != nil && !anyway {
		return err
	}
	return errors.Join(err, r.Store.Commit(ctx, change))
}

func (r *rig) Recover(ctx context.Context, runUID string, visit func(*engine.Record)) (engine.Recovered, error) {
	return r.Store.Recover(ctx, runUID, func(record *engine.Record) {
		if r.forgets == nil || !r.forgets(record) {
			visit(record)
		}
	})
}

// Sync reaches whichever coordinator has the run now.
func (r *rig) Sync(ctx context.Context, request *engine.SyncRequest) (*engine.SyncReply, error) {
	var coordinator *engine.Coordinator
	r.set(func() { coordinator = r.coordinator })
	return coordinator.Sync(ctx, request)
}

func (r *rig) status() *v1alpha1.EvalRunStatus {
	r.t.Helper()
	status, err := r.coordinator.Status(r.t.Context())
	must(r.t, err)
	return status
}

// expect takes an empty verdict for a run that is still open.
func (r *rig) expect(verdict v1alpha1.Verdict, trials counts) *v1alpha1.EvalRunStatus {
	r.t.Helper()
	status := r.status()
	equal(r.t, "trials", trials, *status.Trials)
	equal(r.t, fmt.Sprint("verdict, with the findings ", status.Findings), verdict, status.Verdict)
	return status
}

func (r *rig) stored(scenario string) (outcomes []trace.Outcome) {
	r.t.Helper()
	attempts, err := r.Attempts(r.t.Context(), r.run.UID, scenario)
	must(r.t, err)
	for _, attempt := range attempts {
		outcomes = append(outcomes, attempt.Record.Outcome)
	}
	return outcomes
}

// work runs real workers to their end. Without an agent they use the network.
func (r *rig) work(ctx context.Context, workers int, agent *agent) error {
	runner := engine.NewRunner(check.NewCompiler(), &trial.Host{})
	defer runner.Close()
	if agent != nil {
		runner.Speak(agent)
	}
	var group errgroup.Group
	for range workers {
		group.Go(func() error { return engine.Work(ctx, uuid.NewString(), r, runner) })
	}
	return group.Wait()
}

const (
	good = `{"events": [{"tool": "look"}]}`
	bad  = `{"events": [{"tool": "delete"}]}`
)

// reaction is a reply or a fault, after some time.
type reaction struct {
	after      time.Duration
	reply      string
	cause      target.Cause
	retryAfter time.Duration
}

type visit struct {
	target.Call
	at time.Time
	// earlier counts the calls for the same trial.
	earlier int
}

// agent is a scripted target.Protocol that notes how it was called.
type agent struct {
	react func(visit) reaction

	mu             sync.Mutex
	visits         []visit
	inFlight, peak int
}

func always(r reaction) *agent { return &agent{react: func(visit) reaction { return r }} }

func (a *agent) Call(ctx context.Context, call target.Call) (*trace.Trace, *target.Fault) {
	a.mu.Lock()
	v := visit{Call: call, at: time.Now()}
	for _, other := range a.visits {
		if other.Scenario == call.Scenario && other.Trial == call.Trial {
			v.earlier++
		}
	}
	a.visits, a.inFlight, a.peak = append(a.visits, v), a.inFlight+1, max(a.peak, a.inFlight+1)
	r := a.react(v)
	a.mu.Unlock()

	select {
	case <-time.After(r.after):
	case <-ctx.Done():
		r = reaction{cause: target.Dropped}
	}
	a.mu.Lock()
	a.inFlight--
	a.mu.Unlock()
	if r.cause != "" {
		return nil, &target.Fault{Cause: r.cause, Message: string(r.cause), RetryAfter: r.retryAfter}
	}
	parsed, err := trace.ParseNative([]byte(r.reply))
	if err != nil {
		panic(err)
	}
	return parsed, nil
}

// shard is a worker whose every call the test makes.
type shard struct {
	rig      *rig
	name     string
	sequence int64
	slots    int32
	holding  []engine.TrialIndex
}

func (r *rig) shard(name string) *shard { return &shard{rig: r, name: name} }

func (s *shard) request(attempts ...engine.Attempt) *engine.SyncRequest {
	for _, attempt := range attempts {
		if i := slices.Index(s.holding, attempt.Index); i >= 0 {
			s.holding = slices.Delete(s.holding, i, i+1)
		}
	}
	s.sequence++
	return &engine.SyncRequest{Worker: s.name, Sequence: s.sequence, Attempts: attempts, Holding: slices.Clone(s.holding), Slots: s.slots}
}

// send returns the trials that the reply leased.
func (s *shard) send(request *engine.SyncRequest) (leased []engine.TrialIndex) {
	s.rig.t.Helper()
	reply, err := s.rig.Sync(s.rig.t.Context(), request)
	must(s.rig.t, err)
	for _, assignment := range reply.Assignments {
		for _, trial := range assignment.Trials {
			leased = append(leased, trial.Index)
		}
	}
	s.slots, s.holding = reply.Slots, append(s.holding, leased...)
	slices.Sort(leased)
	return leased
}

func (s *shard) call(attempts ...engine.Attempt) []engine.TrialIndex {
	s.rig.t.Helper()
	return s.send(s.request(attempts...))
}

// idle keeps calling for a while, as a live worker does, and returns what was leased meanwhile.
func (s *shard) idle(span time.Duration) (leased []engine.TrialIndex) {
	s.rig.t.Helper()
	for range span / time.Second {
		time.Sleep(time.Second)
		leased = append(leased, s.call()...)
	}
	return leased
}

func trials(indexes ...engine.TrialIndex) []engine.TrialIndex { return indexes }

func made(index engine.TrialIndex, outcome trace.Outcome, cause target.Cause) engine.Attempt {
	return engine.Attempt{
		Index: index, TraceID: target.NewSession().TraceID(), Outcome: outcome, Cause: cause, Message: string(cause),
		StartedMicros: time.Now().UnixMicro(), DurationMicros: time.Second.Microseconds(),
	}
}

func pass(index engine.TrialIndex) engine.Attempt { return made(index, trace.Pass, "") }
func fail(index engine.TrialIndex) engine.Attempt { return made(index, trace.Fail, "") }

func fault(index engine.TrialIndex, cause target.Cause) engine.Attempt {
	return made(index, cause.Outcome(), cause)
}
