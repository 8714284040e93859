package store

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

// judgedRun starts a run of one scenario with one rubric.
func judgedRun(t testing.TB, s *Store, namespace, name, rubric string) *startedRun {
	t.Helper()
	content, err := dataset.FromDocuments("cases", []strict.Document{{
		JSON: fmt.Appendf(nil, `{"id": "a", "input": "hi", "expect": {"rubrics": [{"name": %q, "passIf": "It is so."}]}}`, rubric),
	}}, check.NewCompiler())
	must(t, err)
	spec := v1alpha1.DefaultEvalRunSpec()
	r := &startedRun{Run: engine.NewRun(namespace+name, namespace, name, &spec, identify("v1", content)), t: t, store: s}
	must(t, s.CreateRun(t.Context(), r.Run, content))
	r.recover()
	return r
}

// judged is an attempt whose output is its trace id.
func judged(t testing.TB, traceID string, judge v1alpha1.Digest, outcome trace.Outcome) engine.Record {
	t.Helper()
	record := attempt(0, outcome, "")
	var err error
	record.TraceID = traceID
	record.Scores, err = json.Marshal([]trace.Score{{
		Check: "rubrics[0]", Source: trace.LLMJudge, Outcome: outcome, Reason: "because", Judgment: &trace.Judgment{Judge: judge, Version: "v"},
	}})
	must(t, err)
	record.Trace, err = compress(func(w io.Writer) error {
		_, err := fmt.Fprintf(w, `{"output":%q}`, traceID)
		return err
	})
	must(t, err)
	return record
}

func said(t *testing.T, s *Store, namespace string) (lines []string) {
	t.Helper()
	labels, err := s.Labels(t.Context(), namespace)
	must(t, err)
	for _, l := range labels {
		lines = append(lines, fmt.Sprint(l.Trace, " ", l.User, " ", l.Expert, " ", l.Verdict, " ", l.Implied))
	}
	return lines
}

func judgedBy(t *testing.T, s *Store, namespace string, judge v1alpha1.Digest) (lines []string) {
	t.Helper()
	judgments, err := s.Judgments(t.Context(), namespace, judge)
	must(t, err)
	for _, j := range judgments {
		lines = append(lines, fmt.Sprint(j.Trace, " ", j.Probe, " ", j.Outcome))
	}
	return lines
}

func refused(t *testing.T, err error) (indexes []int) {
	t.Helper()
	refusals, ok := errors.AsType[label.Refusals](err)
	if !ok {
		t.Fatalf("got %v, want refusals", err)
	}
	for _, refusal := range refusals {
		indexes = append(indexes, refusal.Index)
	}
	return indexes
}

func TestLabelsAreStoredAllOrNotAtAll(t *testing.T) {
	s := newStore(t)
	silent := attempt(1, trace.Fail, "ServerError")
	judgedRun(t, s, "shop", "nightly", "polite").record(judged(t, "t1", "j", trace.Pass), silent)
	judgedRun(t, s, "bank", "nightly", "polite").record(judged(t, "t2", "j", trace.Pass))
	var labels []label.Label
	for _, id := range []string{"t1", "t2", silent.TraceID, "", "t1"} {
		labels = append(labels, label.Label{Trace: id, User: "ana", Verdict: label.Wrong})
	}
	equal(t, "refused", []int{1, 2, 3, 4}, refused(t, s.AddLabels(t.Context(), "shop", labels)))
	equal(t, "labels", nil, said(t, s, "shop"))
	equal(t, "judgments", nil, judgedBy(t, s, "shop", "j"))
	equal(t, "too many", []int{label.MaxBatch}, refused(t, s.AddLabels(t.Context(), "shop", make([]label.Label, label.MaxBatch+1))))

	must(t, s.AddLabels(t.Context(), "shop", labels[:1]))
	equal(t, "labels", []string{"t1 ana false wrong map[polite:Fail]"}, said(t, s, "shop"))
	equal(t, "another namespace's labels", nil, said(t, s, "bank"))
	equal(t, "another namespace's judgments", nil, judgedBy(t, s, "bank", "j"))
	for namespace, id := range map[string]string{"bank": "t1", "shop": "t2"} {
		if _, err := s.Subject(t.Context(), namespace, id); !errors.Is(err, ErrNotFound) {
			t.Errorf("%s read another namespace's trace: %v", namespace, err)
		}
	}
}

func TestALaterLabelAmendsThatPersonsEarlierOne(t *testing.T) {
	s := newStore(t)
	judgedRun(t, s, "shop", "nightly", "polite").record(judged(t, "t1", "j", trace.Pass))
	for _, l := range []label.Label{
		{User: "ana", Verdict: label.Wrong}, {User: "ana", Verdict: label.Correct},
		{User: "bo", Verdict: label.Correct}, {User: "bo", Verdict: label.Wrong, Expert: true}, {User: "bo", Verdict: label.Correct},
	} {
		l.Trace = "t1"
		must(t, s.AddLabels(t.Context(), "shop", []label.Label{l}))
	}
	equal(t, "labels", []string{
		"t1 ana false correct map[polite:Pass]", "t1 bo false correct map[polite:Pass]", "t1 bo true wrong map[polite:Fail]",
	}, said(t, s, "shop"))
	var rows int
	must(t, s.reader.QueryRow(`SELECT count(*) FROM labels`).Scan(&rows))
	equal(t, "rows", 5, rows)

	must(t, s.AddLabels(t.Context(), "shop", []label.Label{
		{Trace: "t1", User: "ana", Comment: "fine"}, {Trace: "t1", User: "ana", Expert: true, Criteria: map[string]trace.Outcome{"dosage": trace.Pass}},
	}))
	equal(t, "the verdict stays, and does not become an expert's", []string{"t1 ana false correct map[polite:Pass]", "t1 ana true  map[]"}, said(t, s, "shop")[:2])
}

func TestATracesCopyAndJudgmentsGoWithItsLastLabel(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	for _, namespace := range []string{"shop", "bank"} {
		judgedRun(t, s, namespace, "nightly", "polite").record(judged(t, "t1", "j", trace.Pass), judged(t, "t2", "j", trace.Pass))
		for range 2 {
			must(t, s.AddLabels(ctx, namespace, []label.Label{
				{Trace: "t1", User: "ana", Verdict: label.Wrong}, {Trace: "t1", User: "ana", Verdict: label.Wrong, Expert: true},
				{Trace: "t1", User: "bo", Verdict: label.Wrong}, {Trace: "t2", User: "ana", Verdict: label.Wrong},
			}))
		}
	}
	must(t, s.Sweep(ctx, Census{Taken: time.Now().Add(time.Hour)}))
	equal(t, "refused", []int{1, 2, 3}, refused(t, s.RemoveLabels(ctx, "shop", []label.Removal{
		{Trace: "t1", User: "ana"}, {Trace: "t1", User: "bo", Expert: true}, {Trace: "t3", Everyone: true}, {Trace: "t2", User: "bo", Everyone: true},
	})))
	for i, removal := range []label.Removal{{User: "ana"}, {Everyone: true}, {Everyone: true, Expert: true}} {
		equal(t, "labels", 4-i, len(said(t, s, "shop")))
		equal(t, "judgments", 2, len(judgedBy(t, s, "shop", "j")))
		removal.Trace = "t1"
		must(t, s.RemoveLabels(ctx, "shop", []label.Removal{removal}))
	}
	equal(t, "labels left", []string{"t2 ana false wrong map[polite:Fail]"}, said(t, s, "shop"))
	equal(t, "judgments left", []string{"t2 false Pass"}, judgedBy(t, s, "shop", "j"))
	if _, err := s.Subject(ctx, "shop", "t1"); !errors.Is(err, ErrNotFound) {
		t.Errorf("the copy is still there: %v", err)
	}
	equal(t, "elsewhere", []int{4, 2}, []int{len(said(t, s, "bank")), len(judgedBy(t, s, "bank", "j"))})
}

func TestANamespaceOverAQuotaIsRefusedUntilItMakesRoom(t *testing.T) {
	for q, column := range map[*quota]string{&labelQuota: "label", &subjectQuota: "subject", &judgmentQuota: "judgment"} {
		s, ctx, usual := newStore(t), t.Context(), q.mebibytes
		q.mebibytes = 1
		t.Cleanup(func() { q.mebibytes = usual })
		add := func(namespace, id string) error {
			return s.AddLabels(ctx, namespace, []label.Label{{Trace: id, User: "ana", Verdict: label.Wrong}})
		}
		for _, namespace := range []string{"shop", "bank"} {
			judgedRun(t, s, namespace, "nightly", "polite").record(judged(t, "t1", "j", trace.Pass), judged(t, "t2", "j", trace.Pass))
		}
		must(t, add("shop", "t1"))
		_, err := s.writer.Exec(`UPDATE `+q.table+` SET `+column+` = `+column+` || $1`, strings.Repeat(" ", 1<<20))
		must(t, err)
		err = add("shop", "t2")
		equal(t, q.holds, []int{label.WholeBatch}, refused(t, err))
		equal(t, err.Error(), true, strings.HasPrefix(err.Error(), "this would take the namespace's "+q.holds+" over the limit of 1 MiB"))
		equal(t, "labels", 1, len(said(t, s, "shop")))
		must(t, add("bank", "t2"))
		must(t, s.RemoveLabels(ctx, "shop", []label.Removal{{Trace: "t1", User: "ana"}}))
		must(t, add("shop", "t2"))
	}
}

func TestALabelledTraceOutlivesItsRunsWithWhatTheirJudgesSaid(t *testing.T) {
	s := newStore(t)
	judgedRun(t, s, "shop", "first", "polite").record(judged(t, "t1", "j", trace.Fail), judged(t, "t2", "j", trace.Pass), judged(t, "t3", "j", trace.TestError))
	judgedRun(t, s, "shop", "again", "polite").record(judged(t, "t1", "j", trace.Pass))
	judgedRun(t, s, "shop", "regrade", "honest").record(judged(t, "t1", "k", trace.Pass))
	before, err := s.Subject(t.Context(), "shop", "t1")
	must(t, err)
	equal(t, "run and trace", `regrade {"output":"t1"}`, before.Run+" "+string(before.Native))

	must(t, s.AddLabels(t.Context(), "shop", []label.Label{{Trace: "t1", User: "ana", Verdict: label.Correct}, {Trace: "t3", User: "ana", Verdict: label.Correct}}))
	must(t, s.Sweep(t.Context(), Census{Taken: time.Now().Add(time.Hour)}))
	after, err := s.Subject(t.Context(), "shop", "t1")
	must(t, err)
	equal(t, "subject", before, after)
	if _, err := s.Subject(t.Context(), "shop", "t2"); !errors.Is(err, ErrNotFound) {
		t.Errorf("a trace with no label outlived its run: %v", err)
	}
	equal(t, "the first judge", []string{"t1 false Fail"}, judgedBy(t, s, "shop", "j"))
	equal(t, "the second judge", []string{"t1 false Pass"}, judgedBy(t, s, "shop", "k"))

	must(t, s.AddLabels(t.Context(), "shop", []label.Label{{Trace: "t1", User: "bo", Verdict: label.Wrong}}))
	equal(t, "a label after the sweep", "t1 bo false wrong map[honest:Fail]", said(t, s, "shop")[1])
}

func TestAJudgesFirstWordStands(t *testing.T) {
	s := newStore(t)
	judgedRun(t, s, "shop", "nightly", "polite").record(judged(t, "t1", "j", trace.Fail), judged(t, "t2", "j", trace.Fail))
	must(t, s.AddLabels(t.Context(), "shop", []label.Label{{Trace: "t1", User: "ana", Verdict: label.Correct}}))
	judgments := []label.Judgment{
		{Trace: "t1", Judge: "j", Version: "v", Outcome: trace.Pass},
		{Trace: "t1", Judge: "j", Version: "v", Outcome: trace.Pass, Probe: true},
		{Trace: "t1", Judge: "j", Version: "w", Outcome: trace.NotRun},
		{Trace: "t2", Judge: "j", Version: "v", Outcome: trace.Pass},
	}
	equal(t, "refused", []int{2, 3}, refused(t, s.AddJudgments(t.Context(), "shop", judgments)))
	equal(t, "refused elsewhere", []int{0}, refused(t, s.AddJudgments(t.Context(), "bank", judgments[:1])))
	equal(t, "after refusals", []string{"t1 false Fail"}, judgedBy(t, s, "shop", "j"))
	must(t, s.AddJudgments(t.Context(), "shop", judgments[:2]))
	equal(t, "judgments", []string{"t1 false Fail", "t1 true Pass"}, judgedBy(t, s, "shop", "j"))
}

func scoreIDs(t *testing.T, s *Store, namespace string, filter ScoreFilter) (ids []string) {
	t.Helper()
	for score, err := range All(func(after string) (Page[label.OutsideScore], error) {
		filter.After = after
		return s.Scores(t.Context(), namespace, filter)
	}) {
		must(t, err)
		ids = append(ids, score.ID)
	}
	return ids
}

func TestOutsideScoresArePagedAndRepeatsChangeNothing(t *testing.T) {
	s := newStore(t)
	scores := []label.OutsideScore{
		{ID: "1", Origin: "merge", Outcome: trace.Pass}, {ID: "2", Origin: "merge", Outcome: trace.Fail, Trace: "t1"},
		{ID: "3", Origin: "plan", Outcome: trace.Fail}, {ID: "1", Origin: "merge", Outcome: trace.Fail},
		{ID: "4", Origin: "plan", Outcome: trace.Pass, Scores: []trace.Score{{Check: "tone", Source: trace.Human, Outcome: trace.Pass}}},
		{ID: "5", Origin: "plan", Outcome: trace.Pass, Scores: []trace.Score{{Reason: strings.Repeat("x", label.MaxOutsideScoreBytes)}}},
	}
	equal(t, "refused", []int{4, 5}, refused(t, s.AddScores(t.Context(), "shop", scores)))
	equal(t, "after refusals", nil, scoreIDs(t, s, "shop", ScoreFilter{}))
	must(t, s.AddScores(t.Context(), "shop", scores[:4]))
	equal(t, "all", []string{"3", "2", "1"}, scoreIDs(t, s, "shop", ScoreFilter{Paging: Paging{Limit: 2}}))
	equal(t, "failed", []string{"2"}, scoreIDs(t, s, "shop", ScoreFilter{Origin: "merge", Outcome: trace.Fail}))
	equal(t, "of a trace", []string{"2"}, scoreIDs(t, s, "shop", ScoreFilter{Trace: "t1"}))
	equal(t, "elsewhere", nil, scoreIDs(t, s, "bank", ScoreFilter{}))
	if _, err := s.Scores(t.Context(), "shop", ScoreFilter{Paging: Paging{After: "?"}}); !errors.Is(err, ErrBadCursor) {
		t.Errorf("a bad cursor gave %v", err)
	}

	must(t, s.Sweep(t.Context(), Census{Taken: time.Now().Add(scoreRetention - time.Hour)}))
	equal(t, "young", 3, len(scoreIDs(t, s, "shop", ScoreFilter{})))
	must(t, s.Sweep(t.Context(), Census{Taken: time.Now().Add(scoreRetention + time.Hour)}))
	equal(t, "old", nil, scoreIDs(t, s, "shop", ScoreFilter{}))
}

func TestAFloodOfScoresPushesOutOnlyThatNamespacesOldest(t *testing.T) {
	s := newStore(t)
	add := func(namespace, id string) {
		must(t, s.AddScores(t.Context(), namespace, []label.OutsideScore{{ID: id, Origin: "merge", Outcome: trace.Pass}}))
	}
	add("bank", "other")
	add("shop", "oldest")
	add("shop", "huge")
	_, err := s.writer.Exec(`UPDATE outside_scores SET reach = $1 WHERE id = 'huge'`, scoreBytesKept+50)
	must(t, err)
	add("shop", "newest")
	equal(t, "kept", []string{"newest", "huge"}, scoreIDs(t, s, "shop", ScoreFilter{}))
	equal(t, "elsewhere", []string{"other"}, scoreIDs(t, s, "bank", ScoreFilter{}))
}

func BenchmarkAddLabels(b *testing.B) {
	s := newStore(b)
	records, labels := make([]engine.Record, 5000), make([]label.Label, 5000)
	for i := range records {
		records[i] = judged(b, fmt.Sprint("t", i), "j", trace.Pass)
		labels[i] = label.Label{Trace: records[i].TraceID, User: "ana", Verdict: label.Correct}
	}
	for i := 0; b.Loop(); i++ {
		b.StopTimer()
		namespace := fmt.Sprint("shop-", i)
		judgedRun(b, s, namespace, "nightly", "polite").record(records...)
		b.StartTimer()
		must(b, s.AddLabels(b.Context(), namespace, labels))
	}
}

func TestLabelsAndJudgmentsComeInPages(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	judgedRun(t, s, "shop", "nightly", "polite").record(judged(t, "t1", "j", trace.Pass), judged(t, "t2", "j", trace.Fail))
	labels := []label.Label{{Trace: "t1", User: "ana"}, {Trace: "t1", User: "ana", Expert: true}, {Trace: "t1", User: "bo"}, {Trace: "t2", User: "ana"}}
	for i := range labels {
		labels[i].Verdict = label.Wrong
	}
	must(t, s.AddLabels(ctx, "shop", labels))
	must(t, s.AddJudgments(ctx, "shop", []label.Judgment{{Trace: "t1", Judge: "j", Version: "v", Probe: true, Outcome: trace.Fail}}))

	var paged []string
	for l, err := range All(func(after string) (Page[label.Label], error) {
		return s.Archive("shop").LabelPage(ctx, Paging{After: after, Limit: 1})
	}) {
		must(t, err)
		// One that is amended behind the reader does not come again.
		if paged = append(paged, fmt.Sprint(l.Trace, " ", l.User, " ", l.Expert)); len(paged) == 1 {
			must(t, s.AddLabels(ctx, "shop", labels[:1]))
		}
	}
	equal(t, "labels", []string{"t1 ana false", "t1 ana true", "t1 bo false", "t2 ana false"}, paged)

	judgments, err := Collect(func(after string) (Page[label.Judgment], error) {
		return s.Archive("shop").JudgmentPage(ctx, "j", Paging{After: after, Limit: 1})
	})
	must(t, err)
	whole, err := s.Judgments(ctx, "shop", "j")
	must(t, err)
	equal(t, "judgments", 3, len(judgments))
	equal(t, "their order", whole, judgments)
}
