package store

import (
	"errors"
	"testing"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/verdict"
)

func baselineOf(uid string) *verdict.Baseline {
	return &verdict.Baseline{
		Format: verdict.BaselineFormat, Origin: verdict.Origin{Name: "nightly", UID: uid, Harness: v1alpha1.Harness{Version: "v1", Shards: 2}},
		Scenarios: []verdict.BaselineScenario{{ID: "a", Content: "c", Trials: verdict.Standings{verdict.Passed, verdict.Errored, verdict.Failed}}},
	}
}

func TestTheBaselineIsTheLastCompleteRunAndOutlivesIt(t *testing.T) {
	s := newStore(t)
	for _, uid := range []string{"first", "second"} {
		must(t, start(t, s, uid).commit(engine.Change{Result: &v1alpha1.EvalRunStatus{Verdict: v1alpha1.VerdictPassed}, Baseline: baselineOf(uid)}))
	}
	start(t, s, "partial").end(v1alpha1.VerdictFailed)
	sweepAfter(t, s, time.Hour, Census{})
	equal(t, "runs", nil, column(t, s, "uid", "runs"))

	got, err := s.Baseline(t.Context(), "shop", "nightly")
	must(t, err)
	equal(t, "baseline", baselineOf("second"), got)
	for namespace, name := range map[string]string{"bank": "nightly", "shop": "weekly"} {
		if _, err := s.Baseline(t.Context(), namespace, name); !errors.Is(err, ErrNotFound) {
			t.Errorf("%s/%s gave %v", namespace, name, err)
		}
	}
}

func TestOnlyAGatesRunReplacesTheBaselineOfARelease(t *testing.T) {
	s := newStore(t)
	for _, step := range []struct {
		uid      string
		revision v1alpha1.Digest
		want     string
	}{{"released", "sha256:aa", "released"}, {"namesake", "", "released"}, {"again", "sha256:aa", "again"}} {
		run := start(t, s, step.uid, func(run *engine.Run) { run.Revision = step.revision })
		must(t, run.commit(engine.Change{Result: &v1alpha1.EvalRunStatus{Verdict: v1alpha1.VerdictPassed}, Baseline: baselineOf(step.uid)}))
		must(t, s.MarkReleased(t.Context(), "shop", "support", "nightly"))
		got, err := s.Baseline(t.Context(), "shop", "nightly")
		must(t, err)
		equal(t, "after "+step.uid, baselineOf(step.want), got)
	}
}

func TestARunKeepsItsBaselinesUntilItsVerdict(t *testing.T) {
	s := newStore(t)
	want := []engine.NamedBaseline{{Name: "released", Baseline: baselineOf("old"), Optional: true}, {Name: "lost"}}
	run := start(t, s, "run", func(run *engine.Run) { run.Baselines = want })
	stored := func() []engine.NamedBaseline {
		got, err := s.Run(t.Context(), "run")
		must(t, err)
		return got.Baselines
	}
	equal(t, "while it runs", want, stored())
	run.end(v1alpha1.VerdictPassed)
	equal(t, "afterwards", nil, stored())
}

func TestValidScenarios(t *testing.T) {
	s := newStore(t)
	of := func(scenario string, trial int32, outcome trace.Outcome) engine.Record {
		record := attempt(trial, outcome, "")
		record.Scenario = scenario
		return record
	}
	start(t, s, "other").record(of("elsewhere", 0, trace.Fail))
	start(t, s, "run").record(
		of("good", 0, trace.Pass), of("flaky", 0, trace.Pass), of("flaky", 1, trace.Fail),
		of("unknown", 0, trace.TestError), of("unknown", 1, trace.NotRun), of("unplanned", 6, trace.Fail),
	)
	valid, failed, err := s.ValidScenarios(t.Context(), "run")
	must(t, err)
	equal(t, "valid", map[string]bool{"good": true, "flaky": true}, valid)
	equal(t, "failed", map[string]bool{"flaky": true}, failed)
}
