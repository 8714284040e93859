package intake

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/otlp"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/spans"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

type fates map[Fate]int

func (f fates) Met(_ string, fate Fate, traces int)     { f[fate] += traces }
func (fates) Throttled(string)                          {}
func (fates) Watched(string, string, *production.Trace) {}
func (f fates) Evaluated(_, _, evaluator string, outcome trace.Outcome) {
	f[Fate(evaluator+" "+string(outcome))]++
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newIntake(t testing.TB, gates ...*v1alpha1.ReleaseGate) (*Intake, fates) {
	records, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	must(t, err)
	t.Cleanup(func() { must(t, records.Close()) })
	pipeline, err := production.NewPipeline(gates, nil)
	counted := fates{}
	must(t, err)
	return &Intake{Store: records, Observer: counted, Log: slog.Default(),
		Pipeline: func(context.Context, string, *v1alpha1.Redaction) (*production.Pipeline, error) { return pipeline, nil }}, counted
}

func span(trace, id, parent string, attributes spans.Attributes) spans.Span {
	return spans.Span{TraceID: trace, ID: id, ParentID: parent, Name: id, Service: "support", StartNanos: 1e18, EndNanos: 1e18 + 1e6, Attributes: attributes}
}

func agent(trace, parent string) spans.Span {
	return span(trace, "agent", parent, spans.Attributes{"gen_ai.operation.name": "invoke_agent"})
}

func call(trace, tool, result string) spans.Span {
	return span(trace, tool, "agent", spans.Attributes{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool, "gen_ai.tool.call.result": result})
}

// after sends the spans, and stores what is due that much later.
func (in *Intake) after(t *testing.T, wait time.Duration, batch ...spans.Span) {
	must(t, in.Take("shop", batch, 1))
	in.flush(t.Context(), in.waiting.due(time.Now().Add(wait)), time.Now().Add(wait))
}

func (in *Intake) holds(t *testing.T, id, want string) {
	t.Helper()
	got := "nothing"
	if stored, err := in.Store.Trace(t.Context(), "shop", id); !errors.Is(err, store.ErrNotFound) {
		must(t, err)
		got = strings.TrimSpace(fmt.Sprint(stored.Tools, " ", stored.Feedback, stored.Incomplete))
	}
	if got != want {
		t.Errorf("of trace %s the store holds %q, want %q", id, got, want)
	}
}

func TestATraceIsStoredOnceItIsWhole(t *testing.T) {
	in, counted := newIntake(t)
	in.after(t, time.Minute, call("a", "lookup", ""))
	in.holds(t, "a", "nothing")
	in.after(t, time.Second, agent("a", ""))
	in.holds(t, "a", "nothing")
	in.after(t, settle, call("a", "lookup", ""))
	in.holds(t, "a", "[lookup]")

	in.after(t, settle, agent("a", ""), call("a", "lookup", ""))
	in.holds(t, "a", "[lookup]")
	in.after(t, settle, span("a", "thumb", "agent", spans.Attributes{"evalatch.feedback": "down"}))
	in.holds(t, "a", "[lookup] down")
	in.after(t, patience, call("a", "refund", ""))
	in.holds(t, "a", "[lookup] downmore spans came after it had been stored")

	in.after(t, patience, call("b", "lookup", ""))
	in.holds(t, "b", "[lookup] its outermost span never came")
	if counted[Stored] != 2 || counted[Late] != 1 || counted[Lost] != 0 || in.waiting.held != 0 {
		t.Errorf("counted %v, with %d bytes still held", counted, in.waiting.held)
	}
}

func TestTrialsAndOtherServicesAreNotKept(t *testing.T) {
	in, counted := newIntake(t)
	session := target.Session{1, 2, 3, 4, 5, 6, 7, 8, 9}
	in.after(t, linger, agent(session.TraceID(), session.SpanID(1)), span("web", "GET /", "", nil))
	in.holds(t, session.TraceID(), "nothing")
	if in.holds(t, "web", "nothing"); counted[Ignored] != 2 {
		t.Errorf("counted %v", counted)
	}
}

func TestAFloodIsRefusedAndLeavesRoomForOthers(t *testing.T) {
	in, _ := newIntake(t)
	large := strings.Repeat("x", 1<<20)
	for _, namespace := range []string{"loud", "louder"} {
		var err error
		for i := 0; err == nil && i < 200; i++ {
			err = in.Take(namespace, []spans.Span{call(fmt.Sprint(i), "read", large)}, 1)
		}
		if !errors.Is(err, otlp.ErrThrottled) || !errors.Is(in.Admit(t.Context(), namespace), otlp.ErrThrottled) {
			t.Fatalf("the flood of %s got %v", namespace, err)
		}
	}
	must(t, in.Admit(t.Context(), "shop"))
	must(t, in.Take("shop", []spans.Span{agent("a", "")}, burstBytes))
	must(t, in.Take("shop", nil, burstBytes))
	if err := in.Admit(t.Context(), "shop"); !errors.Is(err, otlp.ErrThrottled) || in.waiting.held > maxHeldBytes {
		t.Errorf("past its pace a namespace got %v, and %d bytes are held", err, in.waiting.held)
	}
}

func TestAnOutageLosesOnlyWhatHasWaitedAnHour(t *testing.T) {
	in, counted := newIntake(t)
	in.Log = slog.New(slog.DiscardHandler)
	working := in.Pipeline
	broken := func(context.Context, string, *v1alpha1.Redaction) (*production.Pipeline, error) {
		return nil, errors.New("outage")
	}

	in.Pipeline = broken
	in.after(t, settle, agent("a", ""), call("a", "lookup", ""))
	in.after(t, 2*retryEvery)
	in.holds(t, "a", "nothing")
	in.Pipeline = working
	in.after(t, 2*retryEvery+time.Second, span("a", "thumb", "agent", spans.Attributes{"evalatch.feedback": "down"}))
	in.after(t, 4*retryEvery)
	in.holds(t, "a", "[lookup] down")

	in.Pipeline = broken
	in.after(t, 6*retryEvery, agent("b", ""))
	if in.after(t, oldest); counted[Stored] != 1 || counted[Lost] != 1 || in.waiting.held != 0 {
		t.Errorf("counted %v, with %d bytes still held", counted, in.waiting.held)
	}
}

func TestWhatCouldNotAmendATraceIsTriedAgain(t *testing.T) {
	in, _ := newIntake(t)
	in.Log = slog.New(slog.DiscardHandler)
	in.after(t, settle, agent("a", ""), call("a", "lookup", ""))
	must(t, in.Take("shop", []spans.Span{span("a", "thumb", "agent", spans.Attributes{"evalatch.feedback": "down"})}, 1))
	unreachable, cancel := context.WithCancel(t.Context())
	cancel()
	in.flush(unreachable, in.waiting.due(time.Now().Add(patience)), time.Now().Add(patience))
	in.holds(t, "a", "[lookup]")
	in.after(t, patience+2*retryEvery)
	in.holds(t, "a", "[lookup] down")
}

func TestAStopStoresWhatWaits(t *testing.T) {
	in, _ := newIntake(t)
	must(t, in.Take("shop", []spans.Span{agent("a", ""), call("a", "lookup", "")}, 1))
	ctx, stop := context.WithCancel(t.Context())
	stop()
	must(t, in.Start(ctx))
	in.holds(t, "a", "[lookup]")
	if err := in.Take("shop", []spans.Span{agent("b", "")}, 1); err == nil {
		t.Error("spans were taken that nobody will store")
	}
}

func watchingGate(t *testing.T) (gate *v1alpha1.ReleaseGate) {
	must(t, yaml.UnmarshalStrict([]byte(`{metadata: {name: support}, spec: {run: {judge: {name: m}}, production: {evaluators: [
		{name: careful, expect: {forbidden: [{tool: refund}]}}, {name: polite, expect: {assertions: [It is polite.]}}]}}}`), &gate))
	return gate
}

func (in *Intake) graded(t *testing.T, id, want string) {
	t.Helper()
	stored, err := in.Store.Trace(t.Context(), "shop", id)
	must(t, err)
	if got := fmt.Sprint(stored.Evaluations[0].Outcome, " ", stored.Evaluations[1].Outcome); got != want {
		t.Errorf("trace %s has %s, want %s: %+v", id, got, want, stored.Evaluations)
	}
}

func TestLateSpansTakeAPassBack(t *testing.T) {
	in, counted := newIntake(t, watchingGate(t))
	in.after(t, settle, agent("a", ""), call("a", "lookup", ""))
	in.graded(t, "a", "Pass NotRun")
	in.after(t, patience, call("a", "search", ""))
	in.graded(t, "a", "TestError TestError")
	for range 2 {
		in.after(t, patience, call("a", "refund", ""))
		in.graded(t, "a", "Fail TestError")
	}
	if counted["careful Fail"] != 1 || counted["careful TestError"] != 0 || counted["polite TestError"] != 1 {
		t.Errorf("counted %v", counted)
	}
}

func TestWhatNoJudgeAnswersInADayIsATestError(t *testing.T) {
	in, counted := newIntake(t, watchingGate(t))
	in.after(t, settle, agent("a", ""), call("a", "lookup", ""))
	imported, err := in.Store.Trace(t.Context(), "shop", "a")
	must(t, err)
	imported.ID = "b"
	_, err = in.Import(t.Context(), "shop", []*production.Trace{imported}, nil)
	must(t, err)
	must(t, in.expire(t.Context(), time.Now().Add(23*time.Hour)))
	in.graded(t, "a", "Pass NotRun")
	for range 2 {
		must(t, in.expire(t.Context(), time.Now().Add(25*time.Hour)))
		in.graded(t, "a", "Pass TestError")
		in.graded(t, "b", "Pass TestError")
	}
	if counted["polite TestError"] != 1 {
		t.Errorf("counted %v, of which an imported trace is no part", counted)
	}
}

func TestFeedbackIsNoPartOfTheWork(t *testing.T) {
	in, _ := newIntake(t)
	for _, parent := range []string{"", "agent", "browser"} {
		id := "a" + parent
		thumb := span(id, "thumb", parent, spans.Attributes{"evalatch.feedback": "down"})
		thumb.EndNanos += int64(time.Hour)
		in.after(t, settle, agent(id, ""), call(id, "lookup", ""), thumb)
		in.holds(t, id, "[lookup] down")
		if stored, err := in.Store.Trace(t.Context(), "shop", id); err != nil || stored.DurationMicros != 1000 {
			t.Errorf("with feedback below %q: %+v, %v", parent, stored, err)
		}
	}
}

func TestASpansNameIsNotCutInsideAPrivateValue(t *testing.T) {
	in, _ := newIntake(t, watchingGate(t))
	for padding := range 30 {
		id, stray := fmt.Sprint(padding), span(fmt.Sprint(padding), "stray", "gone", nil)
		stray.Name = "GET /users/" + strings.Repeat("x", 20+padding) + "/frank.smith@example.com"
		stored := (&pending{spans: []spans.Span{agent(id, ""), stray}}).read(pipelineOf(t, in))
		if text := fmt.Sprint(stored.Incomplete, stored.Evaluations); strings.Contains(text, "fra") || !strings.Contains(stored.Incomplete, "GET") {
			t.Errorf("stored as %s", text)
		}
	}
}

func pipelineOf(t *testing.T, in *Intake) *production.Pipeline {
	pipeline, err := in.Pipeline(t.Context(), "shop", nil)
	must(t, err)
	return pipeline
}

func TestTheFirstAgentOfAWorkflowIsNotTakenForAllOfIt(t *testing.T) {
	in, _ := newIntake(t)
	in.after(t, linger/2, agent("a", "flow"), call("a", "lookup", ""))
	in.holds(t, "a", "nothing")
	refund := call("a", "refund", "")
	refund.ParentID = "flow"
	in.after(t, settle, refund, span("a", "flow", "", nil))
	in.holds(t, "a", "[refund lookup]")

	in.after(t, linger, agent("called", "caller"), call("called", "lookup", ""))
	in.holds(t, "called", "[lookup]")
}
