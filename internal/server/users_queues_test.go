package server

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
)

func TestQueuesThroughTheAPIAreThoseOfTheStore(t *testing.T) {
	o, ctx := withUserAPI(t), t.Context()
	var traces []*production.Trace
	for _, id := range []string{"p1", "p2", "p3"} {
		traces = append(traces, &production.Trace{
			Summary: production.Summary{ID: id, Origin: production.FromOTLP, Time: time.Now()}, Input: new("<b>"),
			Evaluations: []production.Evaluation{{Evaluator: "safe", Outcome: trace.Fail}},
		})
	}
	_, err := o.store.AddTraces(ctx, "shop", traces)
	must(t, err)
	queue := production.Queue{Name: "remove", Experts: true, Filter: map[string]string{"failed": "safe", "since": "24h"}}
	must(t, o.AddQueue(ctx, queue))
	queues, err := o.Queues(ctx)
	must(t, err)
	one, err := o.Queue(ctx, queue.Name)
	must(t, err)
	if diff := cmp.Diff([]store.QueueStatus{{Queue: queue, Waiting: 3}, {Queue: queue, Waiting: 3}}, append(queues, *one)); diff != "" {
		t.Error(diff)
	}
	query := store.QueueQuery{Name: queue.Name, Whole: true, Paging: store.Paging{Limit: 2}}
	for range 2 {
		want, wantErr := o.store.Archive("shop").Waiting(ctx, query)
		got, err := o.Waiting(ctx, query)
		must(t, errors.Join(wantErr, err))
		if diff := cmp.Diff(want, got); diff != "" || len(got.Items) == 0 {
			t.Errorf("%d traces: %s", len(got.Items), diff)
		}
		query.After = got.Next
	}

	_, _, groupInBody := o.exchange(ctx, CreateLabels, nil, []byte(`{"experts": true}`), "queues", "a")
	for want, err := range map[string]error{
		"another is named": o.AddQueue(ctx, production.Queue{Name: queue.Name}),
		"is not a time":    o.AddQueue(ctx, production.Queue{Name: "a", Filter: map[string]string{"since": "soon"}}),
		"for generalists":  o.RemoveQueue(ctx, production.Queue{Name: queue.Name}),
		"the body must be": groupInBody,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	must(t, o.RemoveQueue(ctx, queue))
	if _, err := o.Waiting(ctx, query); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("a removed queue gave %v", err)
	}
}
