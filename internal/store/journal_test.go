package store

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

func TestRecoverReturnsWhatWasCommitted(t *testing.T) {
	s := newStore(t)
	start(t, s, "other").record(attempt(1, trace.Pass, ""))
	run := start(t, s, "run")
	record := engine.Record{Scenario: "007", Trial: 2, Worker: "w1", Final: true, Attempt: engine.Attempt{
		TraceID: "00000000000000000000000000001e10", Outcome: trace.TestError, Cause: target.Dropped, Message: "it broke …",
		StartedMicros: 1_800_000_000_000_001, DurationMicros: 42, Pod: "pod", Crashes: 3,
	}}
	renewed := engine.Lease{Worker: "w1", Sequence: 2, Slots: 4, Trials: []engine.TrialIndex{7, 8}}
	other := engine.Lease{Worker: "w3", Sequence: 1, Slots: 1, Trials: []engine.TrialIndex{9}}
	for _, change := range []engine.Change{
		{Lease: &engine.Lease{Worker: "w1", Sequence: 1, Slots: 8, Trials: []engine.TrialIndex{1}}},
		{Lease: &engine.Lease{Worker: "w2"}},
		{Lease: &other},
		{Lease: &renewed, EndedLeases: []string{"w2"}, Reissued: 5, Records: []engine.Record{record}},
	} {
		must(t, run.commit(change))
	}
	recovered, records := run.recover()
	equal(t, "state", engine.Recovered{Epoch: 2, Reissued: 5, Leases: []engine.Lease{renewed, other}}, recovered)
	equal(t, "records", []engine.Record{record}, records)

	if _, err := s.Recover(t.Context(), "unknown", nil); !errors.Is(err, ErrNotFound) {
		t.Errorf("an unknown run: %v", err)
	}
}

func TestAttemptsAreOnlyEverAdded(t *testing.T) {
	run := start(t, newStore(t), "run")
	failure := attempt(0, trace.Fail, "")
	failure.Message = "refunded without approval"
	run.record(failure, failure).record(failure)
	equal(t, "after repeats", []string{"0 Fail"}, run.outcomes())

	reworded, reversed := failure, failure
	reworded.Message, reversed.Outcome, reversed.StartedMicros = "nothing happened", trace.Pass, 1
	run.record(reworded, reversed)
	_, records := run.recover()
	equal(t, "records", []engine.Record{failure, reversed}, records)
}

func TestEvidenceIsReadBackWhole(t *testing.T) {
	native := []byte(`{"output":"` + strings.Repeat("é ", 200_000) + `","unknown":12345678901234567890123}`)
	graded, lost := attempt(0, trace.Fail, ""), attempt(1, trace.TestError, target.NoConnection)
	want := []StoredAttempt{
		{graded, []trace.Score{{Check: "order[0]", Source: trace.CodeCheck, Outcome: trace.Fail, Reason: "too soon", Event: new(0)}}, native},
		{Record: lost},
	}
	compressor, err := zstd.NewWriter(nil)
	must(t, err)
	graded.Trace = compressor.EncodeAll(native, nil)
	graded.Scores = []byte(`[{"check":"order[0]","source":"code_check","outcome":"Fail","reason":"too soon","event":0}]`)

	run := start(t, newStore(t), "run").record(lost, graded)
	got, err := run.store.Attempts(t.Context(), "run", "a")
	must(t, err)
	equal(t, "attempts", want, got, cmp.Comparer(bytes.Equal))

	graded.Trial, graded.Trace = 2, graded.Trace[:len(graded.Trace)-1]
	if _, err := run.record(graded).store.Attempts(t.Context(), "run", "a"); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("a trace that was cut short: %v", err)
	}
}

func TestACommitThatFailsWritesNothing(t *testing.T) {
	run := start(t, newStore(t), "run")
	_, err := run.store.writer.Exec(`ALTER TABLE leases ADD COLUMN room BIGINT DEFAULT 0 CHECK (room > 0)`)
	must(t, err)
	if run.commit(engine.Change{Reissued: 1, Records: []engine.Record{attempt(0, trace.Pass, "")}, Lease: &engine.Lease{Worker: "w"}}) == nil {
		t.Fatal("the commit succeeded")
	}
	recovered, _ := run.recover()
	equal(t, "state", engine.Recovered{Epoch: 2}, recovered)
	equal(t, "attempts after the next commit", []string{"1 Fail"}, run.record(attempt(1, trace.Fail, "")).outcomes())
}

func TestAnEarlierCoordinatorCannotWrite(t *testing.T) {
	run := start(t, newStore(t), "run")
	earlier := *run
	run.recover()
	err := earlier.commit(engine.Change{Result: &v1alpha1.EvalRunStatus{Verdict: v1alpha1.VerdictPassed}})
	if recovered, _ := run.recover(); !errors.Is(err, engine.ErrTakenOver) || recovered.Result != nil {
		t.Errorf("error = %v, result = %+v", err, recovered.Result)
	}
}

func TestAVerdictIsWrittenOnce(t *testing.T) {
	run := start(t, newStore(t), "run")
	result := &v1alpha1.EvalRunStatus{
		Verdict: v1alpha1.VerdictFailed, Partial: true, Trials: &v1alpha1.TrialCounts{Planned: 3, Failed: 1, NotRun: 2},
		Score:          &v1alpha1.Score{N: 1, K: 3, Rate: new(0.0), PassHatK: []float64{0}},
		Findings:       []v1alpha1.Finding{{Message: "cancelled by \xff"}},
		CompletionTime: new(metav1.NewTime(time.Unix(1_800_000_000, 0))),
	}
	must(t, run.commit(engine.Change{Result: result, Lease: &engine.Lease{Worker: "w"}}))
	if err := run.commit(engine.Change{Result: &v1alpha1.EvalRunStatus{Verdict: v1alpha1.VerdictPassed}}); !errors.Is(err, engine.ErrTakenOver) {
		t.Errorf("a second verdict: %v", err)
	}
	recovered, _ := run.recover()
	result.Findings[0].Message = "cancelled by \ufffd"
	equal(t, "state", engine.Recovered{Result: result}, recovered)
}
