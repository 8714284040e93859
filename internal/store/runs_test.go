package store

import (
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

func startedAt(second int64) func(*engine.Run) {
	return func(run *engine.Run) { run.StartTime = time.Unix(second, 0) }
}

func TestARunIsReadBackAsItStarted(t *testing.T) {
	s := newStore(t)
	latest := start(t, s, "latest", startedAt(2), forRevision("r1"), func(run *engine.Run) {
		run.Spec.Policy.MinPassRate, run.Spec.RateLimit = new(0.0), &v1alpha1.RateLimit{Requests: 5, Per: "1s"}
		run.Harness.Resources = &v1alpha1.Resources{Limits: v1alpha1.ResourceAmounts{CPU: "2"}}
	})
	start(t, s, "earlier", startedAt(1))
	start(t, s, "elsewhere", startedAt(3), inNamespace("bank"))

	got, err := s.LatestRun(t.Context(), "shop", "nightly")
	must(t, err)
	equal(t, "run", &StoredRun{Run: *latest.Run}, got)
	if _, err := s.LatestRun(t.Context(), "shop", "weekly"); !errors.Is(err, ErrNotFound) {
		t.Errorf("an unknown name: %v", err)
	}
	if err := s.CreateRun(t.Context(), latest.Run, contentOf(t, "a")); err == nil {
		t.Error("a run was started twice")
	}
}

func TestAFailedRunDecidesItsRevision(t *testing.T) {
	s := newStore(t)
	deciding := func() string {
		runs, err := s.DecidedRuns(t.Context(), "shop", "r1")
		if must(t, err); len(runs) == 0 {
			return ""
		}
		return runs[0].UID
	}
	start(t, s, "running", forRevision("r1"))
	start(t, s, "inconclusive", forRevision("r1")).end(v1alpha1.VerdictInconclusive)
	start(t, s, "other revision", forRevision("r2")).end(v1alpha1.VerdictPassed)
	start(t, s, "other namespace", forRevision("r1"), inNamespace("bank")).end(v1alpha1.VerdictPassed)
	equal(t, "with no verdict of its own", "", deciding())
	start(t, s, "passed", forRevision("r1")).end(v1alpha1.VerdictPassed)
	equal(t, "after a pass", "passed", deciding())
	start(t, s, "failed", forRevision("r1")).end(v1alpha1.VerdictFailed)
	start(t, s, "passed again", forRevision("r1")).end(v1alpha1.VerdictPassed)
	equal(t, "after a failure", "failed", deciding())
}

func TestARunInheritsFromItsRevisionOnly(t *testing.T) {
	s := newStore(t)
	start(t, s, "plain").record(attempt(0, trace.Pass, ""))
	start(t, s, "first", forRevision("r1")).record(
		attempt(0, trace.Pass, ""),
		attempt(1, trace.TestError, target.Unavailable), attempt(1, trace.Fail, ""),
		attempt(2, trace.TestError, target.Unreadable),
		attempt(3, trace.NotRun, ""),
		attempt(4, trace.TestError, target.Throttled), attempt(4, trace.Pass, ""),
		attempt(5, trace.TestError, target.Unavailable), attempt(5, trace.Pass, ""),
		attempt(6, trace.TestError, target.Unavailable), attempt(6, trace.Pass, ""), // beyond the planned ones
	)
	second := start(t, s, "second", forRevision("r1"))
	equal(t, "the second run", []string{"0 Pass", "1 Fail", "4 Pass", "6 Pass"}, second.outcomes())
	second.record(attempt(5, trace.Pass, ""))
	equal(t, "the third run", []string{"0 Pass", "1 Fail", "4 Pass", "5 Pass", "6 Pass"}, start(t, s, "third", forRevision("r1")).outcomes())

	equal(t, "another revision", nil, start(t, s, "next", forRevision("r2")).outcomes())
	equal(t, "another namespace", nil, start(t, s, "bank", forRevision("r1"), inNamespace("bank")).outcomes())
	equal(t, "a run without a revision", nil, start(t, s, "plain again").outcomes())
}

func TestALargeRunIsInheritedInParts(t *testing.T) {
	s := newStore(t)
	first, second := start(t, s, "first", forRevision("r1")), start(t, s, "second", forRevision("r1"))
	for i := range int32(20) {
		record := attempt(i, trace.Pass, "")
		record.Scenario = string('a' + i/3)
		first.record(record)
	}
	must(t, s.transact(t.Context(), func(tx *sql.Tx) error { return inherit(t.Context(), tx, second.Run, 2) }))
	stored, err := listOf(t.Context(), s.reader, `SELECT run_uid || ' ' || count(*) FROM attempts GROUP BY run_uid ORDER BY run_uid`)
	must(t, err)
	equal(t, "attempts", []string{"first 20", "second 20"}, stored)
}

func TestCriticalFailuresStickToTheCandidate(t *testing.T) {
	s := newStore(t)
	first := engine.CriticalFailure{Content: "c1", Scenario: "refund", Run: "first", Message: "no approval"}
	renamed := engine.CriticalFailure{Content: "c1", Scenario: "renamed", Run: "second", Message: "again"}
	other := engine.CriticalFailure{Content: "c2", Scenario: "delete", Run: "second", Message: "deleted"}
	must(t, start(t, s, "first", forRevision("r1")).commit(engine.Change{CriticalFailures: []engine.CriticalFailure{first}}))
	must(t, start(t, s, "second", forRevision("r2")).commit(engine.Change{CriticalFailures: []engine.CriticalFailure{renamed, other}}))

	for _, c := range []struct {
		namespace string
		candidate v1alpha1.Digest
		want      []engine.CriticalFailure
	}{{"shop", "candidate", []engine.CriticalFailure{other, first}}, {"shop", "fixed", nil}, {"bank", "candidate", nil}} {
		got, err := s.CriticalFailures(t.Context(), c.namespace, c.candidate)
		must(t, err)
		equal(t, c.namespace+"/"+string(c.candidate), c.want, got)
	}
}

func TestPodConfigTellsUnknownFromUnseen(t *testing.T) {
	s := newStore(t)
	if _, err := s.PodConfig(t.Context(), "pod"); !errors.Is(err, ErrNotFound) {
		t.Errorf("an unseen pod: %v", err)
	}
	for _, want := range []v1alpha1.Digest{"config", ""} {
		must(t, s.SetPodConfig(t.Context(), "pod", want))
		got, err := s.PodConfig(t.Context(), "pod")
		must(t, err)
		equal(t, "digest", want, got)
	}
}
