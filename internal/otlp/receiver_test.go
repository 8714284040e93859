package otlp

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evalatch/evalatch/internal/spans"
)

const turnID = "00f067aa0ba902b7"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func says(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("error = %v, want one that says %q", err, part)
	}
}

func traceID(n int) string { return fmt.Sprintf("abcdef%026x", n) }

// span makes a span of trace 1. The parent 0 is the turn.
func span(id, parent int) spans.Span {
	made := spans.Span{TraceID: traceID(1), ID: fmt.Sprintf("%016x", id), ParentID: fmt.Sprintf("%016x", parent), Name: "step", StartNanos: 1, EndNanos: 2}
	if parent == 0 {
		made.ParentID = turnID
	}
	return made
}

func root() spans.Span {
	made := span(1, 0)
	made.Kind = spans.Server
	return made
}

func in(trace int, span spans.Span) []spans.Span {
	span.TraceID = traceID(trace)
	return []spans.Span{span}
}

func expecting(t *testing.T) *Receiver {
	r := NewReceiver()
	must(t, r.Expect(t.Context(), traceID(1)))
	return r
}

func await(t *testing.T, source Source, trace int) ([]spans.Span, error) {
	return source.Await(t.Context(), Request{TraceID: traceID(trace), Parent: turnID})
}

func TestWhenATurnIsTakenAsWhole(t *testing.T) {
	const second, reply = time.Second, time.Minute
	namesake, annotated := root(), span(2, 1)
	namesake.Name, annotated.Attributes = "another", spans.Attributes{"pod": "a"}
	type arrivals map[time.Duration][]spans.Span
	for name, c := range map[string]struct {
		arrivals        arrivals
		settle, elapsed time.Duration
		spans           int
		after           time.Duration
		says            string
	}{
		"the top span ends the wait":         {arrivals: arrivals{second: {span(2, 1)}, 5 * second: {root()}}, spans: 2, after: 6 * second},
		"a straggler starts settling anew":   {arrivals: arrivals{second: {root()}, 1500 * time.Millisecond: {span(2, 1)}}, spans: 2, after: 2500 * time.Millisecond},
		"a repeated span does not":           {arrivals: arrivals{second: {root()}, 1500 * time.Millisecond: {root()}}, spans: 1, after: 2 * second},
		"a lull before the reply is no end":  {arrivals: arrivals{-20 * second: {root()}, second / 2: {span(2, 1)}}, spans: 2, after: 1500 * time.Millisecond},
		"loose spans outwait an SDK's batch": {arrivals: arrivals{-second: {span(1, 0)}, 4 * second: {span(2, 0)}}, spans: 2, after: 10 * second},
		"unless settle is given":             {arrivals: arrivals{-second: {span(1, 0)}}, settle: second / 10, spans: 1, after: second / 10},
		"settling may pass the deadline":     {arrivals: arrivals{29 * second: {root()}}, settle: 5 * second, spans: 1, after: 34 * second},
		"spans may not":                      {arrivals: arrivals{29 * second: {root()}, 31 * second: {span(2, 1)}}, settle: 5 * second, spans: 2, after: 31 * second, says: "still arriving"},
		"a parent never comes":               {arrivals: arrivals{second: {root(), span(3, 2)}}, spans: 1, after: DefaultWait, says: "not whole 30s after"},
		"nothing comes":                      {after: DefaultWait, says: "point the agent's OTLP exporter"},
		"earlier polls count":                {elapsed: 25 * second, after: 5 * second, says: "within 30s"},
		"only other traces come":             {arrivals: arrivals{second: in(2, root())}, after: DefaultWait, says: "spans of other traces did"},
		"a copy may differ":                  {arrivals: arrivals{second: {root(), span(2, 1), annotated}}, spans: 2, after: 2 * second},
		"one id for two spans":               {arrivals: arrivals{second: {root(), namesake}}, spans: 1, after: second, says: "two different spans"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := expecting(t)
				for at, batch := range c.arrivals {
					time.AfterFunc(reply+at, func() { r.add(batch) })
				}
				time.Sleep(reply)
				start := time.Now()
				got, err := r.Await(t.Context(), Request{TraceID: traceID(1), Parent: turnID, Settle: c.settle, Elapsed: c.elapsed})
				if c.says != "" {
					says(t, err, c.says)
				} else {
					must(t, err)
				}
				if took := time.Since(start); len(got) < c.spans || (err == nil && len(got) != c.spans) || took != c.after {
					t.Errorf("%d spans after %s, want %d after %s", len(got), took, c.spans, c.after)
				}
			})
		})
	}
}

func TestOrderAndRepeatsDoNotChangeATurn(t *testing.T) {
	for seed := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			random, r, tree := rand.New(rand.NewPCG(seed, 0)), expecting(t), []spans.Span{root()}
			for id, size := 2, random.IntN(30); id <= size; id++ {
				tree = append(tree, span(id, 1+random.IntN(id-1)))
			}
			for _, span := range tree {
				for range 1 + random.IntN(3) {
					time.AfterFunc(time.Duration(random.Int64N(int64(DefaultSettle))), func() { r.add([]spans.Span{span}) })
				}
			}
			if got, err := await(t, r, 1); err != nil || len(got) != len(tree) {
				t.Errorf("seed %d: %d of %d spans, %v", seed, len(got), len(tree), err)
			}
		})
	}
}

func TestASpanThatMissedItsTurnSpoilsTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, second := expecting(t), span(10, 99)
		next := Request{TraceID: traceID(1), Parent: second.ParentID, OtherTurns: []string{turnID}}
		r.add(in(1, root()))
		_, err := await(t, r, 1)
		must(t, err)
		r.add([]spans.Span{root(), second})
		if got, err := r.Await(t.Context(), next); err != nil || len(got) != 1 || got[0].ID != second.ID {
			t.Errorf("the second turn has %v, %v", got, err)
		}
		r.add(in(1, span(2, 1)))
		_, err = r.Await(t.Context(), next)
		says(t, err, "after its turn had been judged")
	})
}

func TestASilentAgentFailsFastUntilItIsHeard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := NewReceiver()
		waited := func(run string, trace int) time.Duration {
			source, start := r.For(run), time.Now()
			must(t, source.Expect(t.Context(), traceID(trace)))
			defer source.Forget(traceID(trace))
			_, err := await(t, source, trace)
			says(t, err, "no span")
			return time.Since(start)
		}
		var total time.Duration
		for trace := range 1000 {
			total += waited("silent", trace)
		}
		if total != patience*DefaultWait {
			t.Errorf("1,000 trials waited %s", total)
		}
		if took := waited("another", 1000); took != DefaultWait {
			t.Errorf("another run waited %s", took)
		}
		r.add(in(7, root()))
		if took := waited("silent", 1001); took != DefaultWait {
			t.Errorf("after a late span the run waited %s", took)
		}
	})
}

func TestAnOverflowIsAnErrorAndNeverAShorterTrace(t *testing.T) {
	heavy := func(trace, id int) []spans.Span {
		made := span(id, 0)
		made.Attributes = spans.Attributes{"messages": []any{map[string]any{"text": strings.Repeat("a", 1<<20)}}}
		return in(trace, made)
	}
	t.Run("spans", func(t *testing.T) {
		r := expecting(t)
		for id := range maxSpans + 1 {
			r.add([]spans.Span{span(id+1, 0)})
		}
		_, err := await(t, r, 1)
		says(t, err, "more than 20000 spans")
	})
	t.Run("bytes", func(t *testing.T) {
		r := expecting(t)
		for id := range 32 {
			r.add(heavy(1, id+1))
		}
		_, err := await(t, r, 1)
		says(t, err, "more than 32 MiB")
		if r.Forget(traceID(1)); r.held != 0 {
			t.Errorf("%d bytes are still held", r.held)
		}
	})
	t.Run("all traces", func(t *testing.T) {
		r, one := NewReceiver(), heavy(0, 1)[0]
		for trace := range 256 {
			must(t, r.Expect(t.Context(), traceID(trace)))
			r.add(in(trace, one))
		}
		_, err := await(t, r, 255)
		says(t, err, "lower concurrency")
	})
}

func TestOnlyAnExpectedTraceIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := NewReceiver()
		r.add(in(1, root()))
		must(t, r.Expect(t.Context(), traceID(1)))
		_, err := await(t, r, 1)
		says(t, err, "no span arrived")
		says(t, r.Expect(t.Context(), strings.ToUpper(traceID(2))), "lower case")

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := r.Await(ctx, Request{TraceID: traceID(1), Parent: turnID}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a cancelled wait gives %v", err)
		}

		r.add(in(1, root()))
		time.Sleep(expiry + time.Second)
		r.add(nil)
		if _, err := await(t, r, 1); !errors.Is(err, ErrLost) || r.held != 0 || len(r.runs) != 0 {
			t.Errorf("after the expiry: %v, with %d bytes and %d runs", err, r.held, len(r.runs))
		}
	})
}
