package store

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/seeded"
)

const oddText = "nul \x00, cut \xe2\x82, half a pair \xed\xa0\x80, \ufffd, \U0010FE00, \\x00, é"

var escaping = seeded.Property{
	Examples: []string{oddText, "\xf4\x8f", "\U0010FEFF\U0010FF00"},
	Holds: func(t rapid.TB, text string) {
		if escaped := escapeText(text); !utf8.ValidString(escaped) || strings.Contains(escaped, "\x00") || unescapeText(escaped) != text {
			t.Fatalf("%q is stored as %q", text, escaped)
		}
	},
}

func FuzzEscapeText(f *testing.F) { escaping.Fuzz(f) }

func TestAnyTextIsEscapedToWhatPostgreSQLHoldsAndBack(t *testing.T) { escaping.Check(t) }

func TestWhateverAnAgentSaysIsStoredAsItIs(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	run, record := start(t, s, "run", forRevision("revision")), attempt(0, trace.Fail, "")
	record.Message, record.Worker, record.TraceID, record.Scores = oddText, oddText, oddText, []byte(oddText)
	failures := []engine.CriticalFailure{{Content: "c", Scenario: "a", Message: oddText}}
	must(t, run.commit(engine.Change{Records: []engine.Record{record}, CriticalFailures: failures, Lease: &engine.Lease{Worker: oddText}}))
	recovered, records := run.recover()
	equal(t, "the attempt", []string{oddText, oddText, oddText, oddText}, []string{records[0].Message, records[0].TraceID, string(records[0].Scores), recovered.Leases[0].Worker})
	stuck, err := s.CriticalFailures(ctx, "shop", "candidate")
	must(t, err)
	equal(t, "the failure", failures, stuck)

	traces := numberedTraces(0, 1)
	traces[0].Input, traces[0].Thread, traces[0].Reply.Events[0].Tool = new(oddText), oddText, oddText
	_, err = s.AddTraces(ctx, "shop", traces)
	must(t, err)
	equal(t, "a search", "", foundTraces(t, s, "shop", production.Filter{Facets: map[string]string{"tool": "\x00\xff"}}))
	if _, err := s.Archive("shop").Run(ctx, oddText); !is(ErrNotFound)(err) {
		t.Errorf("a run of that name: %v", err)
	}
}

// An entry of PostgreSQL's indexes has at most 2,704 bytes, after compression.
func TestTheLongestKeysFit(t *testing.T) {
	noise := func(size int) (text string) {
		for len(text) < size {
			text += rand.Text()
		}
		return text[:size]
	}
	s, ctx, namespace := newStore(t), t.Context(), noise(63)
	traces := numberedTraces(0, 1)
	id := noise(128)
	traces[0].ID, traces[0].Thread, traces[0].Reply.Events[0].Tool = id, noise(10_000), strings.Repeat("\xff\x00\U0010FE00", 5000)
	traces[0].Evaluations = []production.Evaluation{{Gate: noise(253), Evaluator: noise(63), Outcome: trace.NotRun}}
	_, err := s.AddTraces(ctx, namespace, traces)
	must(t, err)
	must(t, s.AddLabels(ctx, namespace, []label.Label{{Trace: id, User: noise(256), Verdict: label.Wrong}}))
	must(t, s.AddJudgments(ctx, namespace, []label.Judgment{{Trace: id, Judge: v1alpha1.Digest(noise(256)), Version: v1alpha1.Digest(noise(256)), Outcome: trace.Pass}}))
	must(t, s.AddScores(ctx, namespace, []label.OutsideScore{{ID: noise(256), Origin: noise(256), Outcome: trace.Pass}}))
}

func TestPagesFollowTheOrderOfBytesInAnyLocale(t *testing.T) {
	s, ids := newStore(t), []string{"a-b", "B", "a_a", "ab", "A", "é", "a.c", "z", "a10", "a2"}
	run := start(t, s, "run")
	for _, id := range ids {
		record := attempt(0, trace.Pass, "")
		record.Scenario = id
		run.record(record)
	}
	var paged []string
	for subject, err := range All(func(after string) (Page[label.Subject], error) {
		return s.Archive("shop").Subjects(t.Context(), &RunRecord{Name: "nightly", UID: "run"}, SubjectFilter{Untraced: true, Paging: Paging{After: after, Limit: 3}})
	}) {
		must(t, err)
		paged = append(paged, subject.ScenarioID)
	}
	equal(t, "order", slices.Sorted(slices.Values(ids)), paged)
	if onPostgres {
		equal(t, "the test's database sorts otherwise", []string{"true"}, column(t, s, "'a' < 'B'", "runs"))
		equal(t, "columns in its order", nil, column(t, s, "column_name",
			`information_schema.columns WHERE table_schema = 'public' AND data_type = 'text' AND collation_name IS DISTINCT FROM 'C'`))
	}
}
