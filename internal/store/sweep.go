package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

const (
	// Rows this young may belong to objects that the census has not seen yet.
	sweepGrace = 10 * time.Minute
	// An undecided revision's trials are kept this long after its EvalRun is gone, for its next run to continue from.
	undecidedRetention = 30 * 24 * time.Hour
)

const unusedDatasets = `SELECT namespace || '/' || name FROM dataset_versions v GROUP BY namespace, name
	HAVING max(frozen_at) < $1 AND NOT EXISTS (SELECT 1 FROM runs r WHERE r.namespace = v.namespace AND r.dataset_name = v.name)`

// Census lists the objects that existed at a moment.
type Census struct {
	Taken time.Time
	// Runs and Pods hold UIDs, and Datasets holds namespace/name.
	Runs, Pods, Datasets map[string]bool
	// Uploads are those that a dataset names.
	Uploads map[UploadKey]bool
}

// Sweep removes the rows of objects that are gone. Baselines, labels, a revision's verdict and a candidate's
// critical failures stay, and so do a dataset's frozen versions and history while any run refers to it.
func (s *Store) Sweep(ctx context.Context, census Census) error {
	before := census.Taken.Add(-sweepGrace).UnixMicro()
	for _, step := range []struct {
		candidates string
		alive      map[string]bool
		remove     func(tx *sql.Tx, key string) error
	}{
		{
			`SELECT uid FROM runs WHERE started_at < $1 AND (orphaned_at IS NULL OR verdict IS NULL OR verdict = 'Inconclusive'
			 OR EXISTS (SELECT 1 FROM attempts WHERE run_uid = uid))`,
			census.Runs,
			func(tx *sql.Tx, uid string) error { return sweepRun(ctx, tx, uid, census.Taken) },
		},
		{
			`SELECT pod_uid FROM pod_configs WHERE seen_at < $1`,
			census.Pods,
			execWithKey(ctx, `DELETE FROM pod_configs WHERE pod_uid = $1`),
		},
		{
			unusedDatasets,
			census.Datasets,
			// Asks again, because a run or a new version may have come since.
			func(tx *sql.Tx, key string) error {
				_, err := tx.ExecContext(ctx, `DELETE FROM dataset_versions WHERE $2 IN (`+unusedDatasets+`) AND namespace || '/' || name = $2`, before, key)
				return err
			},
		},
		{
			unusedHistories,
			census.Datasets,
			func(tx *sql.Tx, key string) error {
				_, err := tx.ExecContext(ctx, `DELETE FROM histories WHERE $2 IN (`+unusedHistories+`) AND namespace || '/' || name = $2`, before, key)
				return err
			},
		},
	} {
		var key string
		var gone []string
		err := s.eachRow(ctx, step.candidates, []any{before}, []any{&key}, func() error {
			if !step.alive[key] {
				gone = append(gone, key)
			}
			return nil
		})
		// One transaction each, so that running shards get their turn in between.
		for i := 0; err == nil && i < len(gone); i++ {
			err = s.transact(ctx, func(tx *sql.Tx) error { return step.remove(tx, gone[i]) }, sweepLock)
		}
		if err != nil {
			return err
		}
	}
	if err := s.sweepUploads(ctx, census); err != nil {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, deleteOldScores, census.Taken.Add(-scoreRetention).UnixMicro()); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM contents WHERE stored_at < $1
			AND digest NOT IN (SELECT digest FROM dataset_versions UNION SELECT dataset_digest FROM runs)`, before)
		return err
	}, sweepLock)
}

func execWithKey(ctx context.Context, statement string) func(*sql.Tx, string) error {
	return func(tx *sql.Tx, key string) error {
		_, err := tx.ExecContext(ctx, statement, key)
		return err
	}
}

func sweepRun(ctx context.Context, tx *sql.Tx, uid string, now time.Time) error {
	var forGate, decided bool
	var orphanedAt int64
	err := tx.QueryRowContext(ctx, `UPDATE runs SET orphaned_at = coalesce(orphaned_at, $1) WHERE uid = $2
		RETURNING revision <> '', coalesce(verdict, '') IN ('Passed', 'Failed'), orphaned_at`, now.UnixMicro(), uid).
		Scan(&forGate, &decided, &orphanedAt)
	if errors.Is(err, sql.ErrNoRows) { // another replica has swept it
		return nil
	}
	if err != nil || (forGate && !decided && now.Sub(time.UnixMicro(orphanedAt)) < undecidedRetention) {
		return err
	}
	if err := deleteAttempts(ctx, tx, uid, attemptsPerStatement); err != nil {
		return err
	}
	statements := []string{`DELETE FROM leases WHERE run_uid = $1`}
	if !forGate || !decided {
		statements = append(statements, `DELETE FROM runs WHERE uid = $1`)
	}
	for _, statement := range statements {
		if err := execWithKey(ctx, statement)(tx, uid); err != nil {
			return err
		}
	}
	return nil
}

// deleteAttempts removes all of a run's, about so many in a statement.
func deleteAttempts(ctx context.Context, tx *sql.Tx, uid string, each int) error {
	return inRanges(ctx, tx, uid, each, func(after, last string) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM attempts WHERE run_uid = $1 AND scenario > $2 AND scenario <= $3`, uid, after, last)
		return err
	})
}
