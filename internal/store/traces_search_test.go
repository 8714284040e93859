package store

import (
	"cmp"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/trace"
)

// newestFirst orders the places of summaries, which are in the order in which they were stored.
func newestFirst(summaries []production.Summary) []int {
	order := make([]int, len(summaries))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(summaries[b].Time.Compare(summaries[a].Time), b-a) })
	return order
}

// thatFit is what a filter means, with no index.
func thatFit(summaries []production.Summary, order []int, filter *production.Filter) (fitting []int) {
	var facets []production.Facet
	var values []string
	for _, facet := range production.Facets {
		if value, given := filter.Facets[facet.Name]; given {
			facets, values = append(facets, facet), append(values, value)
		}
	}
	for _, i := range order {
		s := &summaries[i]
		fits := !s.Time.Before(filter.Since) && (filter.Until.IsZero() || s.Time.Before(filter.Until)) &&
			(filter.ScoreBelow == nil || (s.Score != nil && *s.Score < *filter.ScoreBelow))
		for j := 0; fits && j < len(facets); j++ {
			fits = slices.Contains(facets[j].Of(s), values[j])
		}
		if fits {
			fitting = append(fitting, i)
		}
	}
	return fitting
}

func TestTheIndexAgreesWithTheTracesThroughEveryChange(t *testing.T) {
	s, ctx, random := newStore(t), t.Context(), rand.New(rand.NewPCG(1, 2))
	archive, moment := s.Archive("shop"), func(second int) time.Time { return firstTraceTime.Add(time.Duration(second) * time.Second) }
	var held []production.Summary
	labelled := map[string]bool{}
	add := func(from, to int, second func(i int) int) {
		traces := numberedTraces(from, to)
		for i, made := range traces {
			made.Time = moment(second(from + i))
			if made.Evaluations[0].Scores = append(made.Evaluations[0].Scores, make([]trace.Score, i%3)...); i%7 == 0 {
				made.Evaluations = nil
			} else if i%3 == 2 {
				made.Evaluations[0].Scores[1].Outcome, made.Evaluations[0].Scores[2].Outcome = trace.Pass, trace.Fail
			}
		}
		added, err := s.AddTraces(ctx, "shop", append(traces, traces[0]))
		must(t, err)
		for _, fresh := range added {
			held = append(held, fresh.Summary)
		}
	}
	agrees := func(after string) {
		order := newestFirst(held)
		for i, written := range []map[string]string{
			{}, {"tool": "refund"}, {"tool": "refund", "version": "v1", "outcome": "Fail"}, {"thread": "t700"}, {"feedback": "down"}, {"cluster": "a"},
			{"score-below": "0.3333"}, {"score-below": "0.3334"}, {"score-below": "1", "version": "v0"},
			{"since": moment(900).Format(time.RFC3339), "until": moment(4000).Format(time.RFC3339), "tool": "Refund"},
		} {
			queue := production.Queue{Name: fmt.Sprint("q", i), Filter: written}
			filter, _ := queue.FilterAt(time.Now())
			var want, got []string
			for _, i := range thatFit(held, order, &filter) {
				if !labelled[held[i].ID] {
					want = append(want, held[i].ID)
				}
			}
			must(t, archive.AddQueue(ctx, queue))
			for found, err := range All(func(after string) (Page[production.Trace], error) {
				return archive.Waiting(ctx, QueueQuery{Name: queue.Name, Paging: Paging{After: after, Limit: 1 + len(want)/7}})
			}) {
				must(t, err)
				got = append(got, found.ID)
			}
			status, err := archive.Queue(ctx, queue.Name)
			if must(t, err); !slices.Equal(want, got) || status.Waiting != len(want) {
				t.Fatalf("after %s, %v found %d and counted %d; want %d, in order", after, written, len(got), status.Waiting, len(want))
			}
		}
		var sum int64
		must(t, s.reader.QueryRow(`SELECT coalesce(sum(bytes), 0) FROM traces`).Scan(&sum))
		_, charged, err := s.traceUsage(ctx)
		must(t, err)
		equal(t, "bytes after "+after, sum, charged)
	}
	add(0, 2000, func(i int) int { return i })
	add(1900, 4000, func(int) int { return random.IntN(5000) })
	add(4000, 6500, func(int) int { return 3000 })
	equal(t, "new traces", 6500, len(held))
	agrees("adding")

	var ids []string
	var memberships []Membership
	for i := 5; i < len(held); i += 41 {
		ids, memberships = append(ids, held[i].ID, held[i].ID), append(memberships, Membership{held[i+1].ID, "a"})
		held[i].Feedback, held[i].Outcome, held[i].FailedBy, held[i].Score, held[i+1].Cluster = "down", trace.NotRun, nil, nil, "a"
	}
	_, err := s.ChangeTraces(ctx, "shop", ids, func(t *production.Trace) {
		t.Feedback, t.Evaluations = "down", []production.Evaluation{{Gate: "g", Evaluator: "e", Outcome: trace.NotRun}}
	})
	must(t, cmp.Or(err, archive.SetClusters(ctx, memberships)))
	labelled[held[3].ID] = true
	must(t, s.AddLabels(ctx, "shop", []label.Label{{Trace: held[3].ID, User: "ann", Verdict: label.Wrong}}))
	agrees("changing")

	_, total, err := s.traceUsage(ctx)
	must(t, cmp.Or(err, s.TrimTraces(ctx, TraceRetention{Bytes: total / 2}, time.Now())))
	var left int
	must(t, s.reader.QueryRow(`SELECT count(*) FROM traces`).Scan(&left))
	held = append(held[3:4], held[len(held)-left+1:]...)
	agrees("trimming")

	must(t, s.RemoveLabels(ctx, "shop", []label.Removal{{Trace: held[0].ID, User: "ann"}}))
	must(t, s.TrimTraces(ctx, TraceRetention{Age: time.Hour}, time.Now().Add(2*time.Hour)))
	for _, table := range []string{"traces", "trace_blocks", "trace_sets", "trace_questions"} {
		must(t, s.reader.QueryRow(`SELECT count(*) FROM `+table).Scan(&left))
		equal(t, "rows of "+table, 0, left)
	}
	held, labelled = nil, nil
	add(0, 10, func(i int) int { return i })
	agrees("starting again")
}

func TestASearchDoesNotWaitForAWriter(t *testing.T) {
	s := newStore(t)
	addTraces(t, s, "shop", 0, 2)
	must(t, s.transact(t.Context(), func(tx *sql.Tx) error {
		_, err := tx.Exec(`DELETE FROM trace_sets`)
		equal(t, "traces", "1 0", foundTraces(t, s, "shop", production.Filter{}))
		return err
	}, tracesLock("shop")))
}
