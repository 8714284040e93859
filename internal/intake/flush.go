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

// retryEvery is the pause before the traces that could not be stored are tried again.
const retryEvery = 30 * time.Second

func (in *Intake) flush(ctx context.Context, due map[string][]*pending, now time.Time) {
	if now.After(in.retryAt) {
		for namespace, earlier := range in.unstored {
			due[namespace] = append(earlier, due[namespace]...)
		}
		in.unstored, in.retryAt = map[string][]*pending{}, now.Add(retryEvery)
	}
	for namespace, earlier := range in.unstored {
		// Later spans must not pass the trace that they amend.
		in.unstored[namespace] = append(earlier, due[namespace]...)
		delete(due, namespace)
	}
	for len(due) > 0 {
		for _, namespace := range slices.Sorted(maps.Keys(due)) {
			all := due[namespace]
			done := min(len(all), turn)
			if err := in.store(ctx, namespace, all[:done]); err != nil {
				in.postpone(namespace, all, err, now)
				done = len(all)
			} else {
				in.waiting.release(namespace, all[:done])
			}
			clear(all[:done])
			if due[namespace] = all[done:]; done == len(all) {
				delete(due, namespace)
			}
		}
	}
}

// postpone keeps traces that their sender was told are taken. They stay charged, so a long outage makes senders keep the rest.
func (in *Intake) postpone(namespace string, traces []*pending, cause error, now time.Time) {
	var lost []*pending
	for _, p := range traces {
		if now.Sub(p.last) < oldest {
			in.unstored[namespace] = append(in.unstored[namespace], p)
		} else {
			lost = append(lost, p)
		}
	}
	in.waiting.release(namespace, lost)
	in.Observer.Met(namespace, Lost, len(lost))
	in.Log.Error("production traces were not stored", "namespace", namespace, "waiting", len(in.unstored[namespace]), "lost", len(lost), "cause", cause)
}

func (in *Intake) store(ctx context.Context, namespace string, due []*pending) error {
	pipeline, err := in.Pipeline(ctx, namespace, nil)
	if err != nil {
		return err
	}
	in.working.Lock()
	defer in.working.Unlock()
	var traces []*production.Trace
	read := make([]*production.Trace, len(due))
	for i, p := range due {
		if read[i] = p.read(pipeline); read[i] != nil {
			traces = append(traces, read[i])
		}
	}
	fresh, err := in.write(ctx, namespace, traces)
	if err != nil {
		return err
	}
	isFresh := map[*production.Trace]bool{}
	for _, t := range fresh {
		isFresh[t] = true
		for _, gate := range pipeline.GatesOf(&t.Summary) {
			in.Observer.Watched(namespace, gate, t)
		}
	}
	in.Observer.Met(namespace, Stored, len(fresh))
	for i, p := range due {
		if isFresh[read[i]] {
			continue
		}
		// The whole batch is then tried again, which changes nothing that was stored.
		fate, err := in.amend(ctx, namespace, p, read[i])
		if err != nil {
			return err
		}
		in.Observer.Met(namespace, fate, 1)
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
func (in *Intake) amend(ctx context.Context, namespace string, p *pending, again *production.Trace) (Fate, error) {
	id, feedback := p.spans[0].TraceID, spans.FeedbackIn(p.spans)
	if again == nil && feedback == "" {
		return Ignored, nil
	}
	stored, err := in.Store.Trace(ctx, namespace, id)
	if errors.Is(err, store.ErrNotFound) {
		return Ignored, nil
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
		return Lost, err
	case late:
		for i := 0; stored.Counts() && i < len(news); i++ {
			in.Observer.Evaluated(namespace, news[i].Gate, news[i].Evaluator, news[i].Outcome)
		}
		return Late, nil
	default:
		return Ignored, nil
	}
}
