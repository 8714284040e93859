package intake

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/spans"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/target"
)

// turn is how many traces of one namespace are worked on before the next has its turn.
const turn = 100

func (in *Intake) flush(ctx context.Context, due map[string][]*pending) {
	for len(due) > 0 {
		for _, namespace := range slices.Sorted(maps.Keys(due)) {
			count := min(len(due[namespace]), turn)
			some, rest := due[namespace][:count], due[namespace][count:]
			if due[namespace] = rest; len(rest) == 0 {
				delete(due, namespace)
			}
			if err := in.store(ctx, namespace, some); err != nil {
				in.Observer.Met(namespace, Lost, len(some))
				in.Log.Error("production traces were lost", "namespace", namespace, "traces", len(some), "cause", err)
			}
			in.waiting.release(namespace, some)
			clear(some)
		}
	}
}

func (in *Intake) store(ctx context.Context, namespace string, due []*pending) error {
	pipeline, err := in.Pipeline(ctx, namespace, nil)
	if err != nil {
		return err
	}
	in.working.Lock()
	defer in.working.Unlock()
	var traces []*production.Trace
	read := map[string]*production.Trace{}
	for _, p := range due {
		if t := p.read(pipeline); t != nil {
			traces, read[t.ID] = append(traces, t), t
		}
	}
	fresh, err := in.write(ctx, namespace, traces)
	if err != nil {
		return err
	}
	isFresh := map[string]bool{}
	for _, t := range fresh {
		isFresh[t.ID] = true
		for _, gate := range pipeline.GatesOf(&t.Summary) {
			in.Observer.Watched(namespace, gate, t)
		}
	}
	in.Observer.Met(namespace, Stored, len(fresh))
	for _, p := range due {
		if id := p.spans[0].TraceID; !isFresh[id] {
			in.Observer.Met(namespace, in.amend(ctx, namespace, p, read[id]), 1)
		}
	}
	return nil
}

// read is nil for a trace that is not an agent's work for a user.
func (p *pending) read(pipeline *production.Pipeline) *production.Trace {
	if slices.ContainsFunc(p.spans, ofTrial) {
		return nil
	}
	t := pipeline.Read(p.spans, time.Now())
	if t != nil {
		t.Incomplete = cmp.Or(p.cutShort, t.Incomplete)
		pipeline.Prepare(t)
	}
	return t
}

// ofTrial knows a trial's spans by their parent. A Collector sends them with all the others.
func ofTrial(span spans.Span) bool {
	var session target.Session
	_, err := hex.Decode(session[:], []byte(span.TraceID[:min(len(span.TraceID), 2*len(session))]))
	return err == nil && session.IsTurn(span.ParentID)
}

// amend deals with spans whose trace may be stored already. Feedback is expected to come late; anything else means that the trace was cut.
func (in *Intake) amend(ctx context.Context, namespace string, p *pending, again *production.Trace) Fate {
	id, feedback := p.spans[0].TraceID, spans.FeedbackIn(p.spans)
	if again == nil && feedback == "" {
		return Ignored
	}
	stored, err := in.Store.Trace(ctx, namespace, id)
	if errors.Is(err, store.ErrNotFound) {
		return Ignored
	}
	late := err == nil && again != nil && !stored.Covers(again)
	var news []production.Evaluation
	if err == nil && (late || feedback != "") {
		_, err = in.Store.ChangeTraces(ctx, namespace, []string{id}, func(t *production.Trace) {
			if t.Feedback = cmp.Or(feedback, t.Feedback); late {
				news = t.Outgrown(again)
			}
		})
	}
	switch {
	case err != nil:
		in.Log.Error("a production trace was not amended", "namespace", namespace, "cause", err)
		return Lost
	case late:
		for i := 0; stored.Counts() && i < len(news); i++ {
			in.Observer.Evaluated(namespace, news[i].Gate, news[i].Evaluator, news[i].Outcome)
		}
		return Late
	default:
		return Ignored
	}
}
