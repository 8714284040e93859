package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/trace"
)

const racers = 8

// replicas share a store and nothing else, as two processes do.
type replicas [2]*Store

func newReplicas(t *testing.T) replicas {
	location := newLocation(t)
	r := replicas{openAt(t, location), openAt(t, location)}
	if onPostgres { // a racer that had to connect first would be no rival
		for _, s := range r {
			var held []*sql.Conn
			for range racers / 2 {
				conn, err := s.writer.Conn(t.Context())
				must(t, err)
				held = append(held, conn)
			}
			for _, conn := range held {
				must(t, conn.Close())
			}
		}
	}
	return r
}

// race returns how many succeeded. The others must be refused as allowed says, which is nil if none may be.
func (r replicas) race(t *testing.T, allowed func(error) bool, work func(s *Store, racer int) error) int {
	t.Helper()
	var group sync.WaitGroup
	var won atomic.Int32
	for racer := range racers {
		group.Go(func() {
			if err := work(r[racer%2], racer); err == nil {
				won.Add(1)
			} else if allowed == nil || !allowed(err) {
				t.Errorf("racer %d: %v", racer, err)
			}
		})
	}
	group.Wait()
	return int(won.Load())
}

func is(want error) func(error) bool { return func(err error) bool { return errors.Is(err, want) } }

func isA[E error](err error) bool { return errors.As(err, new(E)) }

func TestOneOfSeveralFreezesAVersion(t *testing.T) {
	r := newReplicas(t)
	equal(t, "winners", 1, r.race(t, isA[*FrozenError], func(s *Store, racer int) error {
		content := contentOf(t, fmt.Sprint("a", racer))
		return s.Freeze(t.Context(), "shop", identify("v1", content), content)
	}))
	equal(t, "contents", column(t, r[0], "digest", "dataset_versions"), column(t, r[1], "digest", "contents"))
}

func TestRacingWritersLoseNothing(t *testing.T) {
	r, ctx := newReplicas(t), t.Context()
	addTraces(t, r[0], "shop", 0, 1)
	var added atomic.Int32
	r.race(t, nil, func(s *Store, _ int) error {
		recordErr := s.SaveRecord(ctx, "shop", "support", &v1alpha1.ReleaseRecord{}, func(_, _ *v1alpha1.ReleaseRecord) bool {
			time.Sleep(5 * time.Millisecond)
			return false
		})
		_, changeErr := s.ChangeTraces(ctx, "shop", []string{"0000000"}, func(t *production.Trace) {
			time.Sleep(5 * time.Millisecond)
			*t.Input += "!"
		})
		return errors.Join(recordErr, changeErr)
	})
	r.race(t, nil, func(s *Store, racer int) error {
		var scores []label.OutsideScore
		traces := numberedTraces(1, 21)
		for i := range traces {
			scores = append(scores, label.OutsideScore{ID: fmt.Sprint(racer, "-", i), Origin: "checker", Outcome: trace.Pass})
		}
		scoresErr := s.AddScores(ctx, "shop", scores)
		fresh, err := s.AddTraces(ctx, "shop", append(traces[racer:], traces[:racer]...))
		added.Add(int32(len(fresh)))
		return errors.Join(scoresErr, err)
	})
	changed, err := r[0].Trace(ctx, "shop", "0000000")
	must(t, err)
	equal(t, "changes", "hello!!!!!!!!", *changed.Input)
	equal(t, "records, scores and new traces", []int{racers, 20 * racers, 20},
		[]int{len(column(t, r[0], "number", "release_records")), len(column(t, r[0], "id", "outside_scores")), int(added.Load())})
	equal(t, "usage", column(t, r[0], "sum(bytes)", "traces"), column(t, r[0], "bytes", "trace_usage"))
}

func TestRacersGetOnlyTheRoomThatIsLeft(t *testing.T) {
	r, ctx := newReplicas(t), t.Context()
	for i := range maxQueues - 1 {
		must(t, r[0].Archive("shop").AddQueue(ctx, production.Queue{Name: fmt.Sprint("q", i)}))
	}
	equal(t, "queues", 1, r.race(t, is(ErrBadQueue), func(s *Store, racer int) error {
		return s.Archive("shop").AddQueue(ctx, production.Queue{Name: fmt.Sprint("last", racer)})
	}))

	_, err := r[0].writer.ExecContext(ctx, `WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
		INSERT INTO uploads SELECT 'shop', i, 0, '' FROM n`, maxNamespaceUploads)
	must(t, err)
	equal(t, "uploads", 1, r.race(t, is(ErrUploadsFull), func(s *Store, racer int) error {
		return s.Archive("shop").AddUpload(ctx, uploadOf(t, fmt.Sprint(racer)))
	}))

	addTraces(t, r[0], "shop", 0, racers)
	_, err = r[0].writer.ExecContext(ctx, `UPDATE traces SET bytes = $1`, pinQuota.mebibytes<<20)
	must(t, err)
	equal(t, "labels", 1, r.race(t, isA[label.Refusals], func(s *Store, racer int) error {
		return s.AddLabels(ctx, "shop", []label.Label{{Trace: fmt.Sprintf("%07d", racer), User: "ana", Verdict: label.Wrong}})
	}))
}

func TestATakeoverRecoversEveryCommitThatWasAcknowledged(t *testing.T) {
	r := newReplicas(t)
	for round := range 10 {
		earlier := start(t, r[0], fmt.Sprint("run", round))
		later := *earlier
		later.store = r[1]
		var acknowledged int32
		var group sync.WaitGroup
		var ended error
		group.Go(func() {
			for ended == nil {
				if ended = earlier.commit(engine.Change{Records: []engine.Record{attempt(acknowledged, trace.Fail, "")}}); ended == nil {
					acknowledged++
				}
				if !onPostgres { // SQLite gives another process its turn only in a pause
					time.Sleep(time.Millisecond)
				}
			}
		})
		time.Sleep(time.Duration(round) * time.Millisecond)
		_, records := later.recover()
		group.Wait()
		if !errors.Is(ended, engine.ErrTakenOver) || len(records) != int(acknowledged) {
			t.Fatalf("%d were acknowledged and %d recovered; the earlier coordinator got %v", acknowledged, len(records), ended)
		}
	}
}

func TestRunsThatFailTheSameScenariosInAnotherOrderBothCommit(t *testing.T) {
	r := newReplicas(t)
	var runs []*startedRun
	for racer := range racers {
		runs = append(runs, start(t, r[racer%2], fmt.Sprint("run", racer), forRevision("revision")))
	}
	r.race(t, nil, func(_ *Store, racer int) error {
		var change engine.Change
		for i := range 40 {
			change.CriticalFailures = append(change.CriticalFailures, engine.CriticalFailure{Content: v1alpha1.Digest(fmt.Sprint((i + 5*racer) % 40))})
		}
		return runs[racer].commit(change)
	})
	equal(t, "failures", 40, len(column(t, r[0], "content", "critical_failures")))
}

func TestTheSweepTakesNoContentFromARunThatIsStarting(t *testing.T) {
	r, content := newReplicas(t), contentOf(t, "a")
	must(t, r[0].transact(t.Context(), func(tx *sql.Tx) error { return saveContent(t.Context(), tx, content) }))
	var group sync.WaitGroup
	// The sweep has chosen the content and not yet committed when the run looks for it.
	must(t, r[0].transact(t.Context(), func(tx *sql.Tx) error {
		_, err := tx.ExecContext(t.Context(), `DELETE FROM contents`)
		group.Go(func() { start(t, r[1], "run") })
		time.Sleep(200 * time.Millisecond)
		return err
	}, sweepLock))
	group.Wait()
	_, err := r[0].Content(t.Context(), content.Digest)
	must(t, err)
}

func TestARunWaitsForNoOtherWriter(t *testing.T) {
	onlyOnPostgres(t)
	s := openAt(t, newLocation(t))
	slow, other := start(t, s, "slow"), start(t, s, "other")
	must(t, s.transact(t.Context(), func(tx *sql.Tx) error {
		must(t, holdEpoch(t.Context(), tx, &engine.Change{Run: slow.Run, Epoch: slow.epoch}))
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		return s.Commit(ctx, &engine.Change{Run: other.Run, Epoch: other.epoch, Records: []engine.Record{attempt(0, trace.Pass, "")}})
	}, sweepLock, tracesLock("shop"), scoresLock("shop")))
}
