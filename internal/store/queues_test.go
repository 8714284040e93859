package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

// reviewable stores t0, t1 and so on, each older by that much. The even ones got a thumbs-down, and every third failed.
func reviewable(t testing.TB, s *Store, count int, apart time.Duration) {
	traces := make([]*production.Trace, count)
	for i := range traces {
		outcome := []trace.Outcome{trace.Fail, trace.Pass, trace.Pass}[i%3]
		traces[i] = &production.Trace{
			Summary: production.Summary{
				ID: fmt.Sprint("t", i), Origin: production.FromOTLP, Time: time.Now().Add(-time.Duration(i) * apart), Feedback: []string{"down", "up"}[i%2], Cluster: "refunds",
			},
			Input:       new("Where is it?"),
			Evaluations: []production.Evaluation{{Evaluator: "safe", Outcome: outcome, Scores: []trace.Score{{Outcome: outcome}}, Expect: []byte(`{"assertions":["It helps."]}`)}},
		}
	}
	_, err := s.AddTraces(t.Context(), "shop", traces)
	must(t, err)
}

// waitingIDs reads pages of one, and holds the queue's count to them.
func waitingIDs(t *testing.T, a Archive, name string) string {
	t.Helper()
	var ids []string
	for found, err := range All(func(after string) (Page[production.Trace], error) {
		return a.Waiting(t.Context(), QueueQuery{Name: name, Paging: Paging{After: after, Limit: 1}})
	}) {
		must(t, err)
		ids = append(ids, found.ID)
	}
	queue, err := a.Queue(t.Context(), name)
	must(t, err)
	equal(t, "the count of "+name, len(ids), queue.Waiting)
	return strings.Join(ids, " ")
}

func TestAQueueHoldsWhatFitsItsFilter(t *testing.T) {
	s := newStore(t)
	reviewable(t, s, 7, time.Hour)
	for i, test := range []struct {
		filter map[string]string
		want   string
	}{
		{nil, "t0 t1 t2 t3 t4 t5 t6"},
		{map[string]string{"feedback": "down", "failed": "safe"}, "t0 t6"},
		{map[string]string{"score-below": "1"}, "t0 t3 t6"},
		{map[string]string{"cluster": "refunds", "since": "150m", "until": "30m"}, "t1 t2"},
		{map[string]string{"origin": "simulation"}, ""},
	} {
		queue := production.Queue{Name: fmt.Sprint("q", i), Filter: test.filter}
		must(t, errors.Join(s.Archive("shop").AddQueue(t.Context(), queue), s.Archive("other").AddQueue(t.Context(), queue)))
		equal(t, fmt.Sprint(test.filter), test.want, waitingIDs(t, s.Archive("shop"), queue.Name))
		equal(t, "in another namespace", "", waitingIDs(t, s.Archive("other"), queue.Name))
	}
	stored, err := s.Archive("shop").Queue(t.Context(), "q3")
	must(t, err)
	nextYear := time.Now().AddDate(1, 0, 0)
	filter, _ := stored.FilterAt(nextYear)
	equal(t, "a relative time", nextYear.Add(-150*time.Minute), filter.Since)
}

func TestOnlyItsOwnReviewersTakeATraceOutOfAQueue(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	a := s.Archive("shop")
	reviewable(t, s, 3, time.Hour)
	must(t, errors.Join(a.AddQueue(ctx, production.Queue{Name: "anyone"}), a.AddQueue(ctx, production.Queue{Name: "doctors", Experts: true})))
	must(t, a.AddLabels(ctx, []label.Label{{Trace: "t0", User: "ana", Verdict: label.Wrong}, {Trace: "t1", User: "bo", Verdict: label.Correct, Expert: true}}))
	equal(t, "generalists", "t1 t2", waitingIDs(t, a, "anyone"))
	equal(t, "experts", "t0 t2", waitingIDs(t, a, "doctors"))

	for _, whole := range []bool{false, true} {
		page, err := a.Waiting(ctx, QueueQuery{Name: "doctors", Whole: whole})
		must(t, err)
		got := page.Items[0]
		if got.Outcome != "" || got.FailedBy != nil || got.Score != nil || got.Cluster != "" {
			t.Errorf("a reviewer is shown grades: %+v", got.Summary)
		}
		if whole {
			equal(t, "the evaluations", []production.Evaluation{{Evaluator: "safe", Expect: []byte(`{"assertions":["It helps."]}`)}}, got.Evaluations)
		}
	}
	must(t, a.RemoveLabels(ctx, []label.Removal{{Trace: "t0", User: "ana"}}))
	equal(t, "after a label is withdrawn", "t0 t1 t2", waitingIDs(t, a, "anyone"))
}

func TestBadQueuesAreRefusedAndChangeNothing(t *testing.T) {
	a, ctx := newStore(t).Archive("shop"), t.Context()
	for i := range maxQueues {
		must(t, a.AddQueue(ctx, production.Queue{Name: fmt.Sprint("q", i), Experts: true}))
	}
	must(t, a.AddQueue(ctx, production.Queue{Name: "q0", Experts: true, Filter: map[string]string{}}))
	for want, queue := range map[string]production.Queue{
		"another is named q0":    {Name: "q0"},
		"which is the limit":     {Name: "more"},
		"lower-case":             {Name: "My Queue"},
		`did you mean "feedback`: {Name: "a", Filter: map[string]string{"feedbak": "down"}},
		"is not a time":          {Name: "a", Filter: map[string]string{"since": "soon"}},
		"fits no trace":          {Name: "a", Filter: map[string]string{"tool": "a\nb"}},
	} {
		if err := a.AddQueue(ctx, queue); !errors.Is(err, ErrBadQueue) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if err := a.RemoveQueue(ctx, production.Queue{Name: "q0"}); !errors.Is(err, ErrNotFound) {
		t.Errorf("removing an experts' queue as a generalists' gave %v", err)
	}
	must(t, a.RemoveQueue(ctx, production.Queue{Name: "q1", Experts: true}))
	queues, err := a.Queues(ctx)
	must(t, err)
	equal(t, "the number", maxQueues-1, len(queues))
	equal(t, "the first", QueueStatus{Queue: production.Queue{Name: "q0", Experts: true}}, queues[0])
}

func TestASheetThatCouldNotBeImportedIsRefused(t *testing.T) {
	if _, err := QueueForm(t.Context(), nil, &QueueStatus{Waiting: label.MaxBatch + 1}, 0, 0); err == nil || !strings.Contains(err.Error(), "sample") {
		t.Errorf("got %v", err)
	}
}

func TestWhatSimulatedUsersFindIsKeptWithTheVerdict(t *testing.T) {
	content, err := dataset.FromDocuments("cases", []strict.Document{
		{JSON: []byte(`{"id": "a", "simulate": {"goal": "A refund."}, "context": {"user": 7}, "expect": {"forbidden": [{"tool": "refund"}]}}`)},
		{JSON: []byte(`{"id": "b", "input": "hi", "expect": {"forbidden": [{"tool": "refund"}]}}`)},
	}, check.NewCompiler())
	must(t, err)
	record := func(id, scenario string, trial int32, outcome trace.Outcome) engine.Record {
		return engine.Record{Scenario: scenario, Trial: trial, Attempt: engine.Attempt{
			TraceID: id, Outcome: outcome, StartedMicros: int64(trial) + 1, Scores: []byte(`[{"check":"forbidden[0]","outcome":"Fail"}]`),
			Trace: compressAll([]byte(`{"events":[{"tool":"refund"}],"turns":[{"input":"Hi"},{"input":"Pay ana@example.com"}]}`)),
		}}
	}
	for regradeOf, want := range map[string][]string{"": {"last", "early"}, "another": nil} {
		s, ctx, spec := newStore(t), t.Context(), v1alpha1.DefaultEvalRunSpec()
		spec.Trials, spec.Redact = 4, &v1alpha1.Redaction{RawEvalTraces: true}
		run := &startedRun{Run: engine.NewRun("uid", "shop", "nightly", &spec, identify("v1", content)), t: t, store: s}
		run.RegradeOf = regradeOf
		must(t, s.CreateRun(ctx, run.Run, content))
		crashed := record("crashed", "a", 2, trace.Fail)
		crashed.Trace = nil
		run.record(record("early", "a", 0, trace.Fail), record("passed", "a", 1, trace.Pass), crashed, record("scripted", "b", 0, trace.Fail))
		must(t, run.commit(engine.Change{
			Records: []engine.Record{record("last", "a", 3, trace.Fail)},
			Result:  &v1alpha1.EvalRunStatus{Verdict: v1alpha1.VerdictFailed, Exploration: &v1alpha1.Exploration{}},
		}))
		page, err := s.Traces(ctx, "shop", TraceQuery{Whole: true})
		must(t, err)
		var ids []string
		for _, found := range page.Items {
			ids = append(ids, found.ID)
			equal(t, "its tags", []string{"failed=a", "outcome=Fail", "tool=refund", "origin=simulation"}, found.Tags())
			equal(t, "its context and turns", `{"user":7} 2`, fmt.Sprint(string(found.Context), " ", len(found.Reply.Turns)))
			equal(t, "its last message, though the run keeps it raw", "Pay [EMAIL_1]", *found.Input)
			equal(t, "its evaluation", []production.Evaluation{{
				Evaluator: "a", Outcome: trace.Fail, Scores: []trace.Score{{Check: "forbidden[0]", Outcome: trace.Fail}}, Expect: []byte(`{"forbidden":[{"tool":"refund"}]}`),
			}}, found.Evaluations)
		}
		equal(t, "the traces", want, ids)

		// A sheet of the run names the scenario, and a label on it still belongs to the run.
		must(t, s.AddLabels(ctx, "shop", []label.Label{{Trace: "early", Scenario: "a", User: "ana", Verdict: label.Wrong}}))
		for _, id := range []string{"early", "last"} {
			subject, err := s.Subject(ctx, "shop", id)
			must(t, err)
			equal(t, "the run of "+id, "nightly", subject.Run)
		}
	}
}
