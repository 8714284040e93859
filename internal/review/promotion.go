package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/promote"
	"github.com/evalatch/evalatch/internal/store"
)

// maxGoodCandidates bounds the traces that are fetched to find the most similar.
const maxGoodCandidates = 500

// ErrOwnGood follows the name of whatever gave the good trace.
var ErrOwnGood = errors.New("is the failing trace itself; name one in which the agent did right")

// Promotion fills in a request from an archive.
type Promotion struct {
	archive store.Archive
	request *promote.Request
	labels  map[string][]label.Label
}

// Gather gives the request its trace, that trace's labels and its thread. It is an error if no label finds fault.
func Gather(ctx context.Context, archive store.Archive, request *promote.Request, id string) (p *Promotion, err error) {
	if request.Trace, err = archive.Trace(ctx, id); err != nil {
		return nil, err
	}
	all, err := archive.Labels(ctx)
	if err != nil {
		return nil, err
	}
	p = &Promotion{archive, request, label.ByTrace(all)}
	request.Labels = p.labels[id]
	if _, err := promote.Reviewed(id, request.Labels); err != nil {
		return nil, err
	}
	request.Traces, err = p.threadOf(ctx, request.Trace)
	return p, err
}

// CompareWith makes a stored trace the request's good one.
func (p *Promotion) CompareWith(ctx context.Context, id string) error {
	good, err := p.archive.Trace(ctx, id)
	if err != nil {
		return err
	} else if good.ID == p.request.Trace.ID {
		return fmt.Errorf("the good trace %w", ErrOwnGood)
	}
	return p.setGood(ctx, good, false)
}

// CompareWithSimilar takes the most similar trace that is labelled correct, if there is one.
func (p *Promotion) CompareWithSimilar(ctx context.Context) error {
	good, err := mostSimilarGood(ctx, p.archive, p.request.Trace, p.labels)
	if err != nil || good == nil {
		return err
	}
	return p.setGood(ctx, good, true)
}

func (p *Promotion) setGood(ctx context.Context, good *production.Trace, guessed bool) error {
	traces, err := p.threadOf(ctx, good)
	p.request.Good = &promote.Good{Name: good.ID, Guessed: guessed, Traces: traces}
	return err
}

// threadOf gives the traces of a conversation in their order, if the grain needs them and each turn is a trace.
func (p *Promotion) threadOf(ctx context.Context, t *production.Trace) (traces []*production.Trace, err error) {
	if p.request.Grain != promote.Thread || t.Thread == "" || len(t.Reply.Turns) > 1 {
		return []*production.Trace{t}, nil
	}
	query := store.TraceQuery{Filter: production.Filter{Facets: map[string]string{"thread": t.Thread}}, Whole: true}
	for other, err := range store.All(func(after string) (store.Page[production.Trace], error) {
		query.After = after
		return p.archive.Traces(ctx, query)
	}) {
		if err != nil {
			return nil, err
		}
		if other.Service == t.Service {
			traces = append(traces, &other)
		}
		if len(traces) > v1alpha1.MaxTurns {
			return nil, fmt.Errorf("the thread of %s has over %d traces, and a scenario holds no more turns; promote a turn or a step of it", t.ID, v1alpha1.MaxTurns)
		}
	}
	slices.Reverse(traces)
	return traces, nil
}

func mostSimilarGood(ctx context.Context, archive store.Archive, bad *production.Trace, labels map[string][]label.Label) (*production.Trace, error) {
	var correct []*label.Label
	for _, given := range labels {
		if standing := label.Standing(given); standing != nil && !standing.Faults() {
			correct = append(correct, standing)
		}
	}
	slices.SortFunc(correct, func(a, b *label.Label) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.Trace, b.Trace)) })
	var candidates []*production.Trace
	for _, l := range correct[:min(len(correct), maxGoodCandidates)] {
		// Trials of runs have labels too. Another turn of the same conversation is no other way of doing this one.
		if t, err := archive.Trace(ctx, l.Trace); err == nil && (t.Thread == "" || t.Thread != bad.Thread) {
			candidates = append(candidates, t)
		} else if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return promote.MostSimilar(bad, candidates), nil
}
