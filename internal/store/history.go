package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/proof"
)

const unusedHistories = `SELECT namespace || '/' || name FROM histories h
	WHERE updated_at < $1 AND NOT EXISTS (SELECT 1 FROM runs r WHERE r.namespace = h.namespace AND r.dataset_name = h.name)`

// History returns what the ended runs of a dataset have shown. It is empty before the first.
func (s *Store) History(ctx context.Context, namespace string, dataset v1alpha1.ObjectName) (proof.History, error) {
	history, err := scanHistory(s.reader.QueryRowContext(ctx, `SELECT executed, passed FROM histories WHERE namespace = $1 AND name = $2`, namespace, dataset))
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return history, err
}

func scanHistory(row *sql.Row) (proof.History, error) {
	var executed, passed []byte
	err := row.Scan(&executed, &passed)
	return proof.History{Executed: proof.DecodeKeys(executed), Passed: proof.DecodeKeys(passed)}, err
}

func saveHistory(ctx context.Context, tx *sql.Tx, change *engine.Change) error {
	if len(change.History.Executed) == 0 {
		return nil
	}
	namespace, name := change.Run.Namespace, change.Run.Dataset.Name
	// Writing first locks the row, so that two runs which end together lose nothing of each other's.
	stored, err := scanHistory(tx.QueryRowContext(ctx, `INSERT INTO histories (namespace, name, updated_at, executed, passed) VALUES ($1, $2, $3, '', '')
		ON CONFLICT (namespace, name) DO UPDATE SET updated_at = excluded.updated_at RETURNING executed, passed`, namespace, name, time.Now().UnixMicro()))
	if err != nil {
		return err
	}
	merged := stored.With(change.History)
	_, err = tx.ExecContext(ctx, `UPDATE histories SET executed = $1, passed = $2 WHERE namespace = $3 AND name = $4`,
		merged.Executed.Encode(), merged.Passed.Encode(), namespace, name)
	return err
}
