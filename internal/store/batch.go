package store

import (
	"context"
	"database/sql"
)

// batch is a transaction that runs a few statements many times. Parsing each once cuts the time that shards wait for the writer.
type batch struct {
	tx *sql.Tx
	// These are closed with the transaction.
	prepared map[string]*sql.Stmt
}

func (s *Store) transactBatch(ctx context.Context, write func(*batch) error, locks ...lock) error {
	return s.transact(ctx, func(tx *sql.Tx) error { return write(&batch{tx, map[string]*sql.Stmt{}}) }, locks...)
}

func (b *batch) exec(ctx context.Context, statement string, args ...any) error {
	_, err := b.count(ctx, statement, args...)
	return err
}

// count runs a statement and returns how many rows it changed.
func (b *batch) count(ctx context.Context, statement string, args ...any) (rows int64, err error) {
	if b.prepared[statement] == nil {
		if b.prepared[statement], err = b.tx.PrepareContext(ctx, statement); err != nil {
			return 0, err
		}
	}
	result, err := b.prepared[statement].ExecContext(ctx, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
