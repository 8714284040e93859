package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
)

// HasRun says whether the run with that UID is stored.
func (s *Store) HasRun(ctx context.Context, uid string) (stored bool, err error) {
	err = s.reader.QueryRowContext(ctx, `SELECT count(*) > 0 FROM runs WHERE uid = $1`, uid).Scan(&stored)
	return stored, err
}

// NoteLosses records that those items are missing, and says whether any of them is news.
func (s *Store) NoteLosses(ctx context.Context, items []string) (news bool, err error) {
	err = s.transact(ctx, func(tx *sql.Tx) error {
		for _, item := range items {
			result, err := tx.ExecContext(ctx, `INSERT INTO losses (item, noticed_at) VALUES ($1, $2) ON CONFLICT DO NOTHING`, item, time.Now().UnixMicro())
			if err != nil {
				return err
			}
			added, err := result.RowsAffected()
			if err != nil {
				return err
			}
			news = news || added > 0
		}
		return nil
	}, lossesLock)
	return news, err
}

// LastLoss says when one was last noticed. It is the start of 1970 if none ever was.
func (s *Store) LastLoss(ctx context.Context) (time.Time, error) {
	var micros int64
	err := s.reader.QueryRowContext(ctx, `SELECT coalesce(max(noticed_at), 0) FROM losses`).Scan(&micros)
	return time.UnixMicro(micros), err
}

// KeepCriticalFailures adds those of a candidate that the store does not have.
func (s *Store) KeepCriticalFailures(ctx context.Context, namespace string, candidate v1alpha1.Digest, failures []engine.CriticalFailure) error {
	if len(failures) == 0 {
		return nil
	}
	return s.transact(ctx, func(tx *sql.Tx) error { return addCriticalFailures(ctx, tx, namespace, candidate, failures) }, failuresLock(namespace))
}
