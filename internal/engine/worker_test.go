package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/mock"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/trial"
)

func TestARunOverHTTP(t *testing.T) {
	const broken = `{"events": [{"tool": "look"}, {"tool": "delete"}], "unknown": 12345678901234567890123}`
	replies := map[string]string{"good": good, "bad": broken, "empty": "", "html": "<html>", "blind": `{"output": "done"}`}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		if strings.Contains(string(request), "expect") || strings.Contains(string(request), "delete") {
			t.Errorf("the agent can see the checks in %s", request)
		}
		for id, reply := range replies {
			if strings.Contains(string(request), `"do `+id+`"`) {
				_, _ = io.WriteString(w, reply)
			}
		}
	}))
	defer server.Close()

	r := newRig(t, openStore(t, t.TempDir()), []string{"good", "bad", "empty", "html", "blind"}, func(s *spec) { s.Trials, s.Target.URL = 3, server.URL })
	must(t, r.work(t.Context(), 2, nil))
	status := r.status()
	status.Trials.Reissued = 0 // a stalled machine may outlast a lease
	equal(t, "trials", counts{Planned: 15, Passed: 3, Failed: 3, Errored: 9}, *status.Trials)

	attempts, err := r.Attempts(t.Context(), r.run.UID, "bad")
	must(t, err)
	equal(t, "the trace that the status names", attempts[0].Record.TraceID, status.Failures[0].Trace)
	equal(t, "trace", broken, string(attempts[0].Native))
	reason := strings.TrimPrefix(status.Failures[0].Message, "forbidden[0]: ")
	equal(t, "scores", []trace.Score{{Check: "forbidden[0]", Source: trace.CodeCheck, Outcome: trace.Fail, Reason: reason, Event: new(1)}}, attempts[0].Scores)
}

type syncFunc func(context.Context, *engine.SyncRequest) (*engine.SyncReply, error)

func (f syncFunc) Sync(ctx context.Context, request *engine.SyncRequest) (*engine.SyncReply, error) {
	return f(ctx, request)
}

func workThrough(ctx context.Context, agent *agent, coordinator syncFunc) error {
	runner := engine.NewRunner(check.NewCompiler(), &trial.Host{})
	defer runner.Close()
	runner.Speak(agent)
	return engine.Work(ctx, "w", coordinator, runner)
}

func TestAWorkerThatIsToldToEndDeliversWhatItHas(t *testing.T) {
	withRig(t, []string{"a", "b", "c"}, nil, func(t *testing.T, r *rig) {
		ending, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		reactions := map[string]reaction{"a": {reply: bad}, "b": {after: time.Second, reply: bad}, "c": {after: time.Hour, reply: good}}
		err := workThrough(ending, &agent{react: func(v visit) reaction { return reactions[v.Scenario] }},
			func(ctx context.Context, request *engine.SyncRequest) (*engine.SyncReply, error) {
				if len(request.Attempts) > 0 && ending.Err() == nil {
					<-ctx.Done()
					return nil, ctx.Err()
				}
				return r.Sync(ctx, request)
			})
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("error = %v", err)
		}
		r.expect("", counts{Planned: 3, Failed: 2, NotRun: 1, Reissued: 1})
		equal(t, "leased to another at once", trials(2), r.shard("other").call())
	})
}

func TestAShardSkipsNoCheckThatItDoesNotKnow(t *testing.T) {
	withRig(t, []string{"a"}, nil, func(t *testing.T, r *rig) {
		agent := always(reaction{reply: good})
		must(t, workThrough(t.Context(), agent, func(ctx context.Context, request *engine.SyncRequest) (*engine.SyncReply, error) {
			reply, err := r.Sync(ctx, request)
			for i := range reply.Assignments {
				reply.Assignments[i].Scenario = []byte(`{"id": "a", "input": "", "expect": {"forbidden": [{"tool": "delete"}], "future": true}}`)
			}
			return reply, err
		}))
		r.expect(v1alpha1.VerdictInconclusive, counts{Planned: 1, Errored: 1})
		equal(t, "calls", 0, len(agent.visits))
	})
}

func TestLargeTracesAreDeliveredInParts(t *testing.T) {
	const each = engine.MaxDeliveryBytes / 2
	finished := make([]engine.Attempt, 5)
	for i := range finished {
		finished[i] = engine.Attempt{Index: engine.TrialIndex(i), Trace: make([]byte, each)}
	}
	var delivered, holding []int
	for _, request := range engine.Reports(finished) {
		delivered, holding = append(delivered, len(request.Attempts)), append(holding, len(request.Holding))
	}
	equal(t, "attempts delivered", []int{2, 2, 1}, delivered)
	equal(t, "trials still held", []int{3, 1, 0}, holding)
}

func TestAnAgentsWordsCannotActOnATerminal(t *testing.T) {
	got := engine.Printable("a\x1b[2J\u202eb\xff" + strings.Repeat("é", 1000))
	if !strings.HasPrefix(got, "a\ufffd[2J\ufffdb") || !strings.HasSuffix(got, "é…") {
		t.Errorf("message = %q", got)
	}
}

func TestASidecarFindsEveryScenariosMocksAtItsFirstRequest(t *testing.T) {
	r := newRig(t, openStore(t, t.TempDir()), []string{"a-plain", "b-mocked", "c-mocked"}, func(s *spec) {
		s.Concurrency, s.Target.Container = 1, &v1alpha1.Container{Image: "agent"}
	})
	host := &trial.Host{}
	url, err := host.ServeMocks()
	must(t, err)
	list := sync.OnceValue(func() (listed struct{ Tools []struct{ Name string } }) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url+mock.HTTPPath, nil)
		if response, err := http.DefaultClient.Do(request); err == nil {
			_ = json.NewDecoder(response.Body).Decode(&listed)
			_ = response.Body.Close()
		}
		return listed
	})
	runner := engine.NewRunner(check.NewCompiler(), host)
	defer runner.Close()
	runner.Speak(&agent{react: func(visit) reaction { list(); return reaction{reply: good} }})
	must(t, engine.Work(t.Context(), "only", r, runner))
	equal(t, "tools", []struct{ Name string }{{"b-mocked"}, {"c-mocked"}}, list().Tools)
}
