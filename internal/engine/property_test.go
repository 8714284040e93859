package engine_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

// TestMain fixes the seed. Flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "30", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// fate is what the agent does with a trial, whenever it is asked.
type fate struct {
	Outcome trace.Outcome
	Cause   target.Cause
}

var fates = []fate{
	{trace.Pass, ""}, {trace.Pass, ""}, {trace.Pass, ""}, {trace.Fail, ""},
	{trace.Fail, target.TimedOut}, {trace.TestError, ""}, {trace.TestError, target.Unavailable},
}

// world is a run with three shards, in which anything can happen to a call.
type world struct {
	*rig
	fates  []fate
	shards []*shard
	// unanswered is the request that a shard has to repeat.
	unanswered map[*shard]*engine.SyncRequest
	answered   []*engine.SyncRequest
}

func (w *world) next(s *shard, finishing []engine.TrialIndex) *engine.SyncRequest {
	if w.unanswered[s] == nil {
		var attempts []engine.Attempt
		for _, index := range finishing {
			attempt := made(index, w.fates[index].Outcome, w.fates[index].Cause)
			attempt.Message = fmt.Sprint("trial ", index)
			attempts = append(attempts, attempt)
		}
		w.unanswered[s] = s.request(attempts...)
	}
	return w.unanswered[s]
}

func (w *world) deliver(s *shard, request *engine.SyncRequest) {
	s.send(request)
	w.answered = append(w.answered, request)
	delete(w.unanswered, s)
}

func (w *world) disturb(t *rapid.T) {
	s := w.shards[rapid.IntRange(0, len(w.shards)-1).Draw(t, "shard")]
	some := func() *engine.SyncRequest {
		shuffled := rapid.Permutation(s.holding).Draw(t, "order")
		return w.next(s, shuffled[:rapid.IntRange(0, len(shuffled)).Draw(t, "finished")])
	}
	switch rapid.SampledFrom([]string{"deliver", "deliver", "lose the reply", "fail the commit", "duplicate", "restart", "fall silent", "die"}).Draw(t, "event") {
	case "deliver":
		w.deliver(s, some())
	case "lose the reply":
		_, err := w.Sync(t.Context(), some())
		must(t, err)
	case "fail the commit":
		w.commitErr, w.commitAnyway = errOutage, rapid.Bool().Draw(t, "written")
		_, _ = w.Sync(t.Context(), some()) // the shard repeats it either way
		w.commitErr = nil
	case "duplicate":
		if len(w.answered) > 0 {
			_, err := w.Sync(t.Context(), w.answered[rapid.IntRange(0, len(w.answered)-1).Draw(t, "request")])
			must(t, err)
		}
	case "restart":
		w.restart(false)
	case "fall silent":
		for range 2 {
			time.Sleep(engine.LeaseTTL)
			w.deliver(s, w.next(s, nil))
		}
	case "die":
		delete(w.unanswered, s)
		*s = *w.shard(s.name + "'")
	}
}

func (w *world) finish() *v1alpha1.EvalRunStatus {
	for round := 0; !w.coordinator.Progress().Decided; round++ {
		if round == 100 {
			w.t.Fatalf("the run is stuck at %+v", w.status().Trials)
		}
		for _, s := range w.shards {
			w.deliver(s, w.next(s, slices.Clone(s.holding)))
		}
		time.Sleep(time.Second)
	}
	return w.status()
}

func TestTheStatusDoesNotDependOnHowResultsArrive(t *testing.T) {
	ids := []string{"a", "b", "c-high", "d-low"}
	rapid.Check(t, func(rt *rapid.T) {
		rapid.SyncTest(rt, func(rt *rapid.T) {
			s := openStore(rt, t.TempDir())
			script := rapid.SliceOfN(rapid.SampledFrom(fates), 3*len(ids), 3*len(ids)).Draw(rt, "fates")
			newWorld := func() *world {
				r := newRig(rt, s, ids, func(s *spec) { s.Trials, s.Concurrency = 3, 4 })
				return &world{rig: r, fates: script, shards: []*shard{r.shard("x"), r.shard("y"), r.shard("z")}, unanswered: map[*shard]*engine.SyncRequest{}}
			}
			want := newWorld().finish()
			disturbed := newWorld()
			for range 40 {
				disturbed.disturb(rt)
			}
			equal(rt, "status", want, disturbed.finish(),
				cmpopts.IgnoreFields(v1alpha1.EvalRunStatus{}, "StartTime", "CompletionTime", "Trials.Reissued"),
				cmpopts.IgnoreFields(v1alpha1.Failure{}, "Trace"))
		})
	})
}
