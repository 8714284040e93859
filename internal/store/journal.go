package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
)

var _ engine.Journal = (*Store)(nil)

// Recover implements engine.Journal.
func (s *Store) Recover(ctx context.Context, runUID string, visit func(*engine.Record)) (recovered engine.Recovered, err error) {
	err = s.writer.QueryRowContext(ctx, `UPDATE runs SET epoch = epoch + 1 WHERE uid = $1 AND verdict IS NULL RETURNING epoch, reissued`, runUID).
		Scan(&recovered.Epoch, &recovered.Reissued)
	if errors.Is(err, sql.ErrNoRows) {
		run, err := s.Run(ctx, runUID)
		if err != nil {
			return recovered, err
		}
		return engine.Recovered{Result: run.Result}, nil
	} else if err != nil {
		return recovered, err
	}

	var r engine.Record
	err = s.eachRow(ctx, `SELECT `+attemptColumns+`, scores FROM attempts WHERE run_uid = $1 ORDER BY scenario, trial, trace_id, outcome`, []any{runUID},
		append(attemptFields(&r), (*[]byte)(&r.Scores)), func() error {
			visit(&r)
			return nil
		})
	if err != nil {
		return recovered, err
	}

	var lease engine.Lease
	var trials []byte
	err = s.eachRow(ctx, `SELECT worker, sequence, slots, trials FROM leases WHERE run_uid = $1 ORDER BY worker`, []any{runUID},
		[]any{&lease.Worker, &lease.Sequence, &lease.Slots, &trials}, func() error {
			recovered.Leases = append(recovered.Leases, lease)
			return json.Unmarshal(trials, &recovered.Leases[len(recovered.Leases)-1].Trials)
		})
	return recovered, err
}

// Commit implements engine.Journal.
func (s *Store) Commit(ctx context.Context, change *engine.Change) error {
	if err := s.keepSimulatedFailures(ctx, change); err != nil {
		return err
	}
	var locks []lock
	if len(change.CriticalFailures) > 0 {
		locks = append(locks, failuresLock(change.Run.Namespace))
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		for _, write := range [...]func(context.Context, *sql.Tx, *engine.Change) error{
			holdEpoch, s.insertAttempts, insertCriticalFailures, updateLeases, saveResult, saveBaseline, saveHistory,
		} {
			if err := write(ctx, tx, change); err != nil {
				return err
			}
		}
		return nil
	}, locks...)
}

// holdEpoch comes first and writes the run's row. A takeover then waits for this commit, and recovers it.
func holdEpoch(ctx context.Context, tx *sql.Tx, change *engine.Change) error {
	result, err := tx.ExecContext(ctx, `UPDATE runs SET reissued = $1 WHERE uid = $2 AND epoch = $3 AND verdict IS NULL`,
		change.Reissued, change.Run.UID, change.Epoch)
	if err != nil {
		return err
	}
	updated, err := result.RowsAffected()
	if err == nil && updated == 0 {
		return engine.ErrTakenOver
	}
	return err
}

func (s *Store) insertAttempts(ctx context.Context, tx *sql.Tx, change *engine.Change) error {
	rows := newBatch(s.database, tx).inserter(ctx, `attempts (run_uid, `+attemptColumns+`, scores, trace)`, `ON CONFLICT DO NOTHING`)
	for i := range change.Records {
		r := &change.Records[i]
		err := rows.add(change.Run.UID, r.Scenario, int64(r.Trial), r.TraceID, string(r.Outcome), r.Final,
			string(r.Cause), r.Message, r.Worker, r.Pod, int64(r.Crashes), r.StartedMicros, r.DurationMicros, r.CostUSD, r.Partial,
			sql.NullString{String: string(r.Scores), Valid: len(r.Scores) > 0}, r.Trace)
		if err != nil {
			return err
		}
	}
	return rows.flush()
}

func insertCriticalFailures(ctx context.Context, tx *sql.Tx, change *engine.Change) error {
	if len(change.CriticalFailures) == 0 {
		return nil
	}
	return addCriticalFailures(ctx, tx, change.Run.Namespace, change.Run.Spec.Target.Candidate.Digest, change.CriticalFailures)
}

func addCriticalFailures(ctx context.Context, tx *sql.Tx, namespace string, candidate v1alpha1.Digest, failures []engine.CriticalFailure) error {
	for _, failure := range failures {
		_, err := tx.ExecContext(ctx, `INSERT INTO critical_failures (namespace, candidate, content, scenario, run, message)
			VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
			namespace, candidate, failure.Content, failure.Scenario, failure.Run, failure.Message)
		if err != nil {
			return err
		}
	}
	return nil
}

func updateLeases(ctx context.Context, tx *sql.Tx, change *engine.Change) error {
	for _, worker := range change.EndedLeases {
		if _, err := tx.ExecContext(ctx, `DELETE FROM leases WHERE run_uid = $1 AND worker = $2`, change.Run.UID, worker); err != nil {
			return err
		}
	}
	lease := change.Lease
	if lease == nil {
		return nil
	}
	trials, err := json.Marshal(lease.Trials)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO leases (run_uid, worker, sequence, slots, trials) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (run_uid, worker) DO UPDATE SET sequence = excluded.sequence, slots = excluded.slots, trials = excluded.trials`,
		change.Run.UID, lease.Worker, lease.Sequence, lease.Slots, string(trials))
	return err
}

func saveResult(ctx context.Context, tx *sql.Tx, change *engine.Change) error {
	if change.Result == nil {
		return nil
	}
	result, err := json.Marshal(change.Result)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `UPDATE runs SET verdict = $1, result = $2, baselines = NULL WHERE uid = $3`,
		change.Result.Verdict, string(result), change.Run.UID)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `DELETE FROM leases WHERE run_uid = $1`, change.Run.UID)
	return err
}
