package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

var firstTraceTime = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// numberedTraces come in pairs that share a time. Every third calls refund, and every fifth fails.
func numberedTraces(from, to int) (traces []*production.Trace) {
	for i := from; i < to; i++ {
		t := &production.Trace{Summary: production.Summary{
			ID: fmt.Sprintf("%07d", i), Origin: production.FromOTLP, Time: firstTraceTime.Add(time.Duration(i/2) * time.Second),
			Thread: fmt.Sprint("t", i/4), Version: fmt.Sprint("v", i%2), Service: "support",
		}, Input: new("hello")}
		tool, outcome := "Refund", trace.Pass
		if i%3 == 0 {
			tool = "refund"
		}
		if i%5 == 0 {
			outcome = trace.Fail
		}
		t.Reply.Events = make([]trace.ReplyEvent, 1)
		t.Reply.Events[0].Tool = tool
		t.Evaluations = []production.Evaluation{{Evaluator: "e", Outcome: outcome, Scores: []trace.Score{{Check: "c", Outcome: outcome}}}}
		traces = append(traces, t)
	}
	return traces
}

func addTraces(t testing.TB, s *Store, namespace string, from, to int) int {
	added, err := s.AddTraces(t.Context(), namespace, numberedTraces(from, to))
	must(t, err)
	return len(added)
}

// foundTraces goes through pages of three.
func foundTraces(t *testing.T, s *Store, namespace string, filter production.Filter) string {
	var ids []string
	for found, err := range All(func(after string) (Page[production.Trace], error) {
		return s.Traces(t.Context(), namespace, TraceQuery{Filter: filter, Paging: Paging{Limit: 3, After: after}})
	}) {
		must(t, err)
		ids = append(ids, strings.TrimLeft(found.ID[:6], "0")+found.ID[6:])
	}
	return strings.Join(ids, " ")
}

func TestTracesAreFoundByEachPartOfAFilter(t *testing.T) {
	s := newStore(t)
	addTraces(t, s, "other", 0, 30)
	equal(t, "new traces", []int{10, 6}, []int{addTraces(t, s, "shop", 0, 10), addTraces(t, s, "shop", 4, 16)})
	_, err := s.ChangeTraces(t.Context(), "shop", []string{"0000007", "gone"}, func(t *production.Trace) { t.Feedback = "down" })
	must(t, err)
	for want, filter := range map[string]production.Filter{
		"15 14 13 12 11 10 9 8 7 6 5 4 3 2 1 0": {},
		"15 12 9 6 3 0":                         {Facets: map[string]string{"tool": "refund"}},
		"6":                                     {Facets: map[string]string{"thread": "t1", "tool": "refund"}},
		"15 5":                                  {Facets: map[string]string{"failed": "e", "version": "v1"}},
		"7":                                     {Facets: map[string]string{"feedback": "down"}},
		"15 10 5 0":                             {ScoreBelow: new(0.5)},
		"5 4 3 2":                               {Since: firstTraceTime.Add(time.Second), Until: firstTraceTime.Add(3 * time.Second)},
		"":                                      {Facets: map[string]string{"thread": "t1", "tool": "ref"}},
	} {
		equal(t, fmt.Sprint(filter), want, foundTraces(t, s, "shop", filter))
	}
	if _, err := s.Trace(t.Context(), "shop", "0000020"); !errors.Is(err, ErrNotFound) {
		t.Errorf("another namespace's trace gave %v", err)
	}
}

func TestRetentionSparesWhatIsPointedToAndTakesFromTheLargest(t *testing.T) {
	s, ctx, all := newStore(t), t.Context(), production.Filter{}
	addTraces(t, s, "calm", 0, 5)
	addTraces(t, s, "loud", 0, 300)
	must(t, s.AddLabels(ctx, "loud", []label.Label{{Trace: "0000001", User: "ann", Verdict: label.Wrong}}))
	content, err := dataset.FromDocuments("cases", []strict.Document{{
		JSON: []byte(`{"id": "a", "input": "hi", "source": {"trace": "0000002"}, "expect": {"required": [{"tool": "greet"}]}}`),
	}, { // as a label sheet writes an id
		JSON: []byte(`{"id": "b", "input": "ho", "source": {"trace": "trace-0000004"}, "expect": {"required": [{"tool": "greet"}]}}`),
	}}, check.NewCompiler())
	must(t, err)
	must(t, s.Freeze(ctx, "loud", identify("v1", content), content))

	_, total, err := s.traceUsage(ctx)
	must(t, err)
	must(t, s.TrimTraces(ctx, TraceRetention{Age: time.Hour, Bytes: total / 10}, time.Now()))
	left := foundTraces(t, s, "loud", all)
	if count := strings.Count(left, " ") + 1; count < 20 || count > 26 || !strings.HasPrefix(left, "299 ") || !strings.HasSuffix(left, " 4 2 1") {
		t.Errorf("the flood left %s", left)
	}
	equal(t, "the calm namespace", "4 3 2 1 0", foundTraces(t, s, "calm", all))

	must(t, s.TrimTraces(ctx, TraceRetention{Age: time.Hour}, time.Now().Add(2*time.Hour)))
	equal(t, "what outlasts its age", "4 2 1|", foundTraces(t, s, "loud", all)+"|"+foundTraces(t, s, "calm", all))
	equal(t, "a tag of a removed trace", "", foundTraces(t, s, "loud", production.Filter{Facets: map[string]string{"tool": "refund"}}))
	if err := s.TrimTraces(ctx, TraceRetention{Bytes: 1}, time.Now()); !errors.Is(err, ErrTracesFull) {
		t.Errorf("with no room beside the kept traces: %v", err)
	}
}

func TestRetentionComesBackForATraceThatLostItsLabel(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	addTraces(t, s, "shop", 0, 4)
	must(t, s.AddLabels(ctx, "shop", []label.Label{{Trace: "0000000", User: "ann", Verdict: label.Wrong}}))
	_, total, err := s.traceUsage(ctx)
	must(t, errors.Join(err, s.TrimTraces(ctx, TraceRetention{Bytes: total - 1}, time.Now())))
	equal(t, "what is left", "3 2 0", foundTraces(t, s, "shop", production.Filter{}))
	must(t, s.RemoveLabels(ctx, "shop", []label.Removal{{Trace: "0000000", User: "ann"}}))
	must(t, s.TrimTraces(ctx, TraceRetention{Bytes: 1}, time.Now()))
	equal(t, "what is left", "", foundTraces(t, s, "shop", production.Filter{}))
}

func TestANamespaceCanPinOnlySoMuch(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	promote := func(namespace, id string) error {
		content, err := dataset.FromDocuments("cases", []strict.Document{{
			JSON: fmt.Appendf(nil, `{"id": "a", "input": "hi", "source": {"trace": %q}, "expect": {"required": [{"tool": "greet"}]}}`, id),
		}}, check.NewCompiler())
		must(t, err)
		return s.KeepSources(ctx, namespace, content)
	}
	mark := func(namespace, id string) error {
		return s.AddLabels(ctx, namespace, []label.Label{{Trace: id, User: "ana", Verdict: label.Wrong}})
	}
	must(t, promote("shop", "0000002")) // not stored yet, so it pins nothing
	for _, namespace := range []string{"shop", "bank", ""} {
		addTraces(t, s, namespace, 0, 3)
	}
	_, err := s.writer.ExecContext(ctx, `UPDATE traces SET bytes = $1`, pinQuota.mebibytes<<19)
	must(t, err)
	must(t, errors.Join(mark("shop", "0000000"), promote("shop", "0000001"), mark("shop", "0000001")))

	equal(t, "a third label", []int{label.WholeBatch}, refused(t, mark("shop", "0000002")))
	equal(t, "a third source is refused", true, errors.Is(promote("shop", "0000002"), ErrPinsFull))
	must(t, errors.Join(promote("shop", "0000001"), mark("bank", "0000002"), mark("", "0000000"), promote("", "0000001"), mark("", "0000002")))
	must(t, s.RemoveLabels(ctx, "shop", []label.Removal{{Trace: "0000000", User: "ana"}}))
	must(t, promote("shop", "0000002"))
}
