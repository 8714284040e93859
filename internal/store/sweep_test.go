package store

import (
	"database/sql"
	"testing"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/trace"
)

func column(t *testing.T, s *Store, name, table string) (values []string) {
	t.Helper()
	var value string
	must(t, s.eachRow(t.Context(), `SELECT DISTINCT `+name+` FROM `+table+` ORDER BY 1`, nil, []any{&value}, func() error {
		values = append(values, value)
		return nil
	}))
	return values
}

func sweepAfter(t *testing.T, s *Store, wait time.Duration, census Census) {
	t.Helper()
	census.Taken = time.Now().Add(wait)
	must(t, s.Sweep(t.Context(), census))
}

func TestSweepOfRuns(t *testing.T) {
	s := newStore(t)
	busy := func(uid string, changes ...func(*engine.Run)) *startedRun {
		run := start(t, s, uid, changes...).record(attempt(0, trace.Fail, ""))
		must(t, run.commit(engine.Change{Lease: &engine.Lease{Worker: "w"}}))
		return run
	}
	busy("alive")
	busy("plain")
	busy("plain-ended").end(v1alpha1.VerdictPassed)
	busy("undecided", forRevision("r1"))
	busy("inconclusive", forRevision("r2")).end(v1alpha1.VerdictInconclusive)
	late := busy("late", forRevision("r3"))
	failed := busy("failed", forRevision("r4"))
	must(t, failed.commit(engine.Change{CriticalFailures: []engine.CriticalFailure{{Content: "c", Scenario: "a"}}}))
	failed.end(v1alpha1.VerdictFailed)
	census := Census{Runs: map[string]bool{"alive": true}}

	all := column(t, s, "uid", "runs")
	sweepAfter(t, s, time.Minute, census)
	equal(t, "trials that are too young to judge", all, column(t, s, "run_uid", "attempts"))

	sweepAfter(t, s, time.Hour, census)
	equal(t, "runs", []string{"alive", "failed", "inconclusive", "late", "undecided"}, column(t, s, "uid", "runs"))
	equal(t, "trials", []string{"alive", "inconclusive", "late", "undecided"}, column(t, s, "run_uid", "attempts"))

	late.end(v1alpha1.VerdictPassed)
	sweepAfter(t, s, undecidedRetention+2*time.Hour, census)
	equal(t, "runs in the end", []string{"alive", "failed", "late"}, column(t, s, "uid", "runs"))
	equal(t, "trials in the end", []string{"alive"}, column(t, s, "run_uid", "attempts"))
	equal(t, "leases", []string{"alive"}, column(t, s, "run_uid", "leases"))
	equal(t, "critical failures", []string{"a"}, column(t, s, "scenario", "critical_failures"))
}

func TestSweepOfDatasetsAndPods(t *testing.T) {
	s := newStore(t)
	for _, namespace := range []string{"alive", "gone", "shop"} {
		content := contentOf(t, namespace)
		must(t, s.Freeze(t.Context(), namespace, identify("v1", content), content))
		must(t, s.SetPodConfig(t.Context(), namespace, "config"))
	}
	start(t, s, "run")
	census := Census{Runs: map[string]bool{"run": true}, Pods: map[string]bool{"alive": true}, Datasets: map[string]bool{"alive/support": true}}

	sweepAfter(t, s, time.Minute, census)
	equal(t, "young versions", []string{"alive", "gone", "shop"}, column(t, s, "namespace", "dataset_versions"))
	equal(t, "young pods", []string{"alive", "gone", "shop"}, column(t, s, "pod_uid", "pod_configs"))

	sweepAfter(t, s, time.Hour, census)
	equal(t, "versions", []string{"alive", "shop"}, column(t, s, "namespace", "dataset_versions"))
	equal(t, "pods", []string{"alive"}, column(t, s, "pod_uid", "pod_configs"))
	for id, want := range map[string]bool{"alive": true, "shop": true, "a": true, "gone": false} {
		_, err := s.Content(t.Context(), contentOf(t, id).Digest)
		equal(t, "content "+id+" is kept", want, err == nil)
	}

	delete(census.Runs, "run")
	sweepAfter(t, s, time.Hour, census)
	equal(t, "content once the last run is gone", []string{string(contentOf(t, "alive").Digest)}, column(t, s, "digest", "contents"))
}

func TestALargeRunIsSweptInParts(t *testing.T) {
	s := newStore(t)
	for _, uid := range []string{"gone", "kept"} {
		run := start(t, s, uid)
		for i := range int32(20) {
			record := attempt(i, trace.Pass, "")
			record.Scenario = string('a' + i/3)
			run.record(record)
		}
	}
	must(t, s.transact(t.Context(), func(tx *sql.Tx) error { return deleteAttempts(t.Context(), tx, "gone", 2) }))
	left, err := listOf(t.Context(), s.reader, `SELECT run_uid || ' ' || count(*) FROM attempts GROUP BY run_uid`)
	must(t, err)
	equal(t, "attempts", []string{"kept 20"}, left)
}
