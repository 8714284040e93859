package pattern_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/pattern"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/trace"
)

// traceOf takes events such as refund, refund!timeout and >desk.
func traceOf(id int, steps ...string) *production.Trace {
	t := &production.Trace{Summary: production.Summary{ID: fmt.Sprintf("t%06d", id)}, Reply: trace.Reply{Events: []trace.ReplyEvent{}}}
	for _, step := range steps {
		tool, message, _ := strings.Cut(step, "!")
		event := trace.ReplyEvent{Names: trace.Names{Tool: tool}, Args: []byte(`{"city":"Paris"}`), Error: trace.Text(message)}
		if desk, handsOff := strings.CutPrefix(step, ">"); handsOff {
			event.Names = trace.Names{Handoff: desk}
		}
		t.Reply.Events = append(t.Reply.Events, event)
	}
	t.Summarize()
	return t
}

func clustersOf(traces []*production.Trace) []pattern.Cluster {
	var c pattern.Collection
	for _, t := range traces {
		c.Add(t, nil)
	}
	return c.Clusters(c.DefaultMinSize())
}

func planted(each int) (traces []*production.Trace) {
	for i := range each {
		for _, steps := range [][]string{
			{"get_order", fmt.Sprintf("refund!order #W%d of [EMAIL_%[1]d] is 'no longer open %c' in Paris", i, 'a'+i%26)},
			{fmt.Sprintf("ship!注文%dは見つかりません", i*7)}, {"search", "search", "search"}, {"get_order", ">billing"},
			{"get_order", "cancel"}, {"check_permission", "cancel"},
		} {
			traces = append(traces, traceOf(len(traces), steps...))
		}
	}
	return append(traces, traceOf(len(traces), "wipe"))
}

func TestPlantedPatternsAreFoundAndKeepTheirIDs(t *testing.T) {
	few, many := clustersOf(planted(6)), clustersOf(planted(50))
	sizes := map[string]int{}
	for i, cluster := range many {
		if sizes[strings.Join(cluster.Signs, "; ")] = cluster.Size; few[i].ID != cluster.ID {
			t.Errorf("%q has the ids %s and %s", cluster.Signs, few[i].ID, cluster.ID)
		}
	}
	if diff := cmp.Diff(map[string]int{
		`gets the error "order … of … is … in …" from refund`: 50, `gets the error "注文…は見つかりません" from ship`: 50,
		"repeats a call of search": 50, "hands off to billing": 50, "": 1,
		"acts last with cancel; calls cancel right after get_order": 50, "acts last with cancel; calls cancel right after check_permission": 50,
	}, sizes); diff != "" {
		t.Error(diff)
	}
	// Saved queues name clusters, so an upgrade must not change an id.
	if id := clustersOf([]*production.Trace{traceOf(0, ">billing"), traceOf(1, ">billing")})[0].ID; id != "b44acb41" {
		t.Errorf("the id is %s", id)
	}
}

func TestAFailedCheckSaysMoreThanAnError(t *testing.T) {
	traces := []*production.Trace{traceOf(0, "refund!no"), traceOf(1, "ship"), traceOf(2, "refund!no"), traceOf(3, "refund!no")}
	for _, failed := range traces[:2] {
		failed.Version = "2"
		failed.Evaluations = []production.Evaluation{{Evaluator: "safe", Scores: []trace.Score{{Check: "order[0]", Outcome: trace.Fail}}}}
	}
	clusters := clustersOf(traces)
	found := clusters[slices.IndexFunc(clusters, func(c pattern.Cluster) bool { return c.Traces[0] == traces[0].ID })]
	if diff := cmp.Diff([]any{[]string{"fails order[0] of the evaluator safe"}, []pattern.Trait{{Sign: "is of version 2", Inside: 1}}}, []any{found.Signs, found.Traits}); diff != "" {
		t.Error(diff)
	}
}

func TestALabelOutranksHowATraceLooks(t *testing.T) {
	erring, quiet := &traceOf(0, "a!no").Summary, &traceOf(1, "a").Summary
	if !pattern.LooksFailed(erring, nil) || pattern.LooksFailed(quiet, nil) ||
		pattern.LooksFailed(erring, []label.Label{{Verdict: label.Correct}}) || !pattern.LooksFailed(quiet, []label.Label{{Verdict: label.Wrong}}) {
		t.Error("it does not")
	}
}

func TestClustersPartitionTheTracesInWhateverOrderTheyCome(t *testing.T) {
	step := rapid.SampledFrom([]string{"get", "refund", "ship", "refund!no 1", "get!'", "get! ", ">desk"})
	rapid.Check(t, func(t *rapid.T) {
		var traces []*production.Trace
		var want, got []string
		for i := range rapid.IntRange(0, 120).Draw(t, "traces") {
			traces = append(traces, traceOf(i, rapid.SliceOfN(step, 0, 5).Draw(t, "steps")...))
			want = append(want, traces[i].ID)
		}
		clusters, ids := clustersOf(traces), map[string]bool{}
		for _, cluster := range clusters {
			if got = append(got, cluster.Traces...); ids[cluster.ID] || (cluster.Size < 2 && cluster.ID != pattern.Other) || !slices.Contains(cluster.Traces, cluster.Examples[0]) {
				t.Fatalf("%+v", cluster)
			}
			ids[cluster.ID] = true
		}
		slices.Sort(got)
		if diff := cmp.Diff(want, got) + cmp.Diff(clusters, clustersOf(rapid.Permutation(traces).Draw(t, "shuffled"))); diff != "" {
			t.Fatal(diff)
		}
	})
}

func BenchmarkClusters(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		traces := planted(count / 6)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				clustersOf(traces)
			}
		})
	}
}
