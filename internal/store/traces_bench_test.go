package store

import (
	"cmp"
	"encoding/base64"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/trace"
)

var (
	benchTraces   = flag.Int("traces", 1_000_000, "how many traces BenchmarkTraces stores")
	benchSQLite   = flag.String("traces.sqlite", "", "a file for BenchmarkTraces to fill once and use again")
	benchPostgres = flag.String("traces.postgres", "", "a postgres:// URL for the same")
)

const month = 30 * 24 * time.Hour

// monthOfTraffic is the ith of n traces. Versions follow each other, some common values never meet, and one trace in 200 is imported long after it started.
func monthOfTraffic(i, n int) production.Summary {
	random := rand.New(rand.NewPCG(uint64(i), 1))
	s := production.Summary{
		ID: fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()), Origin: production.FromOTLP,
		Time:   firstTraceTime.Add(month/time.Duration(n)*time.Duration(i) + time.Duration(random.Int64N(int64(time.Minute)))).Truncate(time.Microsecond),
		Thread: fmt.Sprint("thread-", i/4), Service: "support", Version: fmt.Sprint("v", 10*i/n), Feature: "chat",
		Preview: fmt.Sprint("Where is my order ", random.IntN(1e6), "? It should have come last week."),
		Tools:   []string{"lookup", fmt.Sprint("tool", random.IntN(20)), "search"}, Steps: 6, Outcome: trace.Pass, Score: new(1.0),
	}
	if random.IntN(2) == 0 {
		s.Feature, s.Tools[2] = "returns", "refund"
	}
	if random.IntN(10) == 0 {
		s.Outcome, s.FailedBy, s.Score, s.Cluster = trace.Fail, []string{"careful"}, new(0.5), fmt.Sprint("c", random.IntN(30))
	}
	if random.IntN(30) == 0 {
		s.Feedback = []string{"up", "down"}[random.IntN(2)]
	}
	if random.IntN(200) == 0 {
		s.Origin, s.Time = production.FromImport, firstTraceTime.Add(time.Duration(random.Int64N(int64(s.Time.Sub(firstTraceTime))+1))).Truncate(time.Microsecond)
	}
	if i%(n/60) == 7 {
		s.Service, s.Tools, s.Outcome, s.FailedBy, s.Score = "pilot", append(s.Tools, "delete"), trace.Fail, []string{"strict"}, new(0.0)
	}
	return s
}

// packedBodies have six calls and about 2 KB of JSON each.
func packedBodies(b *testing.B) (bodies [][]byte) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		t := &production.Trace{Input: new("Where is my order?")}
		t.Reply.Events = make([]trace.ReplyEvent, 6)
		for i := range t.Reply.Events {
			event := &t.Reply.Events[i]
			event.Tool, event.Args = "lookup", fmt.Appendf(nil, `{"order":"%d"}`, random.IntN(1e6))
			event.Result = fmt.Appendf(nil, `{"parcel":"%x","total":%d,"note":"%s"}`, random.Uint64(), random.IntN(1e4), slices.Repeat([]byte("Goods may be returned within thirty days. "), 5))
			event.SpanID = fmt.Sprintf("%016x", random.Uint64())
		}
		row, err := packTrace("", t)
		must(b, err)
		bodies = append(bodies, row.body)
	}
	return bodies
}

// fillTraces writes as AddTraces does, but in far larger commits and with bodies that are packed already.
func fillTraces(b *testing.B, s *Store, summaries []production.Summary) {
	bodies, packed := packedBodies(b), make(chan []traceRow, 1)
	if !onPostgres {
		_, err := s.writer.Exec(`PRAGMA cache_size = -262144`)
		must(b, err)
	}
	group, ctx := errgroup.WithContext(b.Context())
	group.Go(func() error {
		defer close(packed)
		for chunk := range slices.Chunk(summaries, 50_000) {
			rows := make([]traceRow, len(chunk))
			for i := range rows {
				rows[i].body = bodies[i%len(bodies)]
				if err := rows[i].describe("shop", &chunk[i]); err != nil {
					return err
				}
			}
			select {
			case packed <- rows:
			case <-ctx.Done():
			}
		}
		return nil
	})
	group.Go(func() (err error) {
		for rows := range packed {
			err = cmp.Or(err, s.transactBatch(b.Context(), func(tx *batch) error {
				_, err := insertTraces(b.Context(), tx, "shop", rows, time.Now())
				return err
			}))
		}
		return err
	})
	must(b, group.Wait())
	var labels []label.Label
	for _, summary := range summaries[len(summaries)-benchLabels(len(summaries)):] {
		labels = append(labels, label.Label{Trace: summary.ID, User: "ana", Verdict: label.Wrong})
	}
	must(b, s.AddLabels(b.Context(), "shop", labels))
}

// benchLabels is how many of the last traces have a label.
func benchLabels(traces int) int { return min(traces/200, label.MaxBatch) }

// searches are filters as a query has them. deep starts the page after nine tenths of the traces that fit, and queue asks through a queue.
var searches = []string{
	"", "deep",
	"thread=thread-1", "thread=none", "cluster=c7", "cluster=none", "failed=careful", "failed=strict", "failed=none", "feedback=down",
	"outcome=Pass", "outcome=Fail", "outcome=NotRun", "tool=lookup", "tool=delete", "tool=none", "feature=chat", "feature=none",
	"version=v9", "version=v0", "version=none", "origin=otlp", "origin=import", "origin=simulation", "service=support", "service=pilot", "service=none",
	"score-below=1", "score-below=0.1", "score-below=0.1&service=support", "score-below=1&outcome=Pass",
	"since=2026-01-30", "since=2026-03-01", "until=2026-01-02", "until=2025-01-01", "since=2026-01-10&until=2026-01-11&outcome=Fail",
	"tool=refund&outcome=Fail", "tool=refund&feature=chat", "tool=lookup&version=none", "feedback=down&cluster=c7&tool=tool3",
	"outcome=Pass&tool=refund&feature=returns&origin=otlp&service=support&version=v0",
	"outcome=Pass&tool=refund&feature=chat&origin=otlp&service=support&score-below=1",
	"thread=thread-1&cluster=c7&failed=careful&feedback=down&outcome=Fail&tool=lookup&feature=chat&version=v0&origin=otlp&service=support&score-below=1",
	"deep&tool=refund&outcome=Pass", "deep&outcome=Pass&tool=refund&feature=returns&origin=otlp&service=support", "deep&score-below=1&service=support",
	"queue", "queue&feedback=down", "queue&deep&score-below=1",
}

// BenchmarkTraces takes the median of each search, holds what it found to a plain walk over all traces, and reports the slowest.
func BenchmarkTraces(b *testing.B) {
	const pageSize = 50
	database, location := "SQLite", *benchSQLite
	if onPostgres {
		database, location = "PostgreSQL", *benchPostgres
	}
	if location == "" {
		location = newLocation(b)
	}
	summaries, s, ctx := make([]production.Summary, *benchTraces), openAt(b, location), b.Context()
	for i := range summaries {
		summaries[i] = monthOfTraffic(i, len(summaries))
	}
	if _, err := s.Trace(ctx, "shop", summaries[0].ID); err != nil {
		start := time.Now()
		fillTraces(b, s, summaries)
		fmt.Printf("%s: stored %d traces in %.0f s\n", database, len(summaries), time.Since(start).Seconds())
	}
	var stored int
	must(b, s.reader.QueryRow(`SELECT count(*) FROM traces WHERE namespace = 'shop'`).Scan(&stored))
	equal(b, "stored traces", len(summaries), stored)

	byID := medianTime(101, func() {
		want := &summaries[rand.IntN(len(summaries))]
		if got, err := s.Trace(ctx, "shop", want.ID); err != nil || got.Preview != want.Preview || len(got.Reply.Events) != 6 {
			b.Fatalf("trace %s: %+v, %v", want.ID, got, err)
		}
	})
	var worst time.Duration
	var worstSearch string
	order := newestFirst(summaries)
	for _, search := range searches {
		asked, _ := url.ParseQuery(search)
		filter, problems := production.ParseFilter(asked, time.Now())
		must(b, problems.Err())
		query, fitting := TraceQuery{Filter: filter, Paging: Paging{Limit: pageSize}}, thatFit(summaries, order, &filter)
		if asked.Has("queue") {
			query.waitingFor = &production.Queue{}
			fitting = slices.DeleteFunc(fitting, func(i int) bool { return i >= len(summaries)-benchLabels(len(summaries)) })
		}
		matches := len(fitting)
		if asked.Has("deep") {
			last := fitting[matches*9/10]
			cursor, _ := json.Marshal(tracePosition{summaries[last].Time.UnixMicro(), int64(last)})
			query.After, fitting = base64.RawURLEncoding.EncodeToString(cursor), fitting[matches*9/10+1:]
		}
		took := medianTime(5, func() {
			page, err := s.Traces(ctx, "shop", query)
			if must(b, err); !slices.EqualFunc(page.Items, fitting[:min(len(fitting), pageSize)], func(t production.Trace, i int) bool { return t.ID == summaries[i].ID }) {
				b.Fatalf("%q found %d traces, which are not the newest of the %d that fit", search, len(page.Items), len(fitting))
			}
		})
		if testing.Verbose() {
			fmt.Printf("%8.1f ms %8d fit  %s\n", milliseconds(took), matches, search)
		}
		if took > worst {
			worst, worstSearch = took, search
		}
	}
	fmt.Printf("%s, %d traces: one by id in %.2f ms (goal: 10 ms)\n", database, stored, milliseconds(byID))
	fmt.Printf("%s, %d traces: the slowest page of %d filters in %.1f ms (goal: 100 ms): %s\n", database, stored, len(searches), milliseconds(worst), worstSearch)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(milliseconds(byID), "ms/id")
	b.ReportMetric(milliseconds(worst), "ms/page")
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func medianTime(rounds int, work func()) time.Duration {
	times := make([]time.Duration, rounds)
	for i := range times {
		start := time.Now()
		work()
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[rounds/2]
}
