package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
)

// transact commits what write does, or nothing. It holds the locks from the start.
func (s *Store) transact(ctx context.Context, write func(*sql.Tx) error, locks ...lock) error {
	tx, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	for i := 0; err == nil && i < len(locks); i++ {
		err = s.database.acquire(ctx, tx, locks[i])
	}
	if err == nil {
		err = write(tx)
	}
	if err != nil {
		_ = tx.Rollback() // the first error says why
		return err
	}
	return tx.Commit()
}

// snapshot reads the store as it is at one moment.
func (s *Store) snapshot(ctx context.Context, read func(*sql.Tx) error) error {
	tx, err := s.reader.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	return read(tx)
}

// eachRow scans every row of a query into the same fields and calls visit after each.
func (s *Store) eachRow(ctx context.Context, query string, args, fields []any, visit func() error) error {
	return eachRowOf(ctx, s.reader, query, args, fields, visit)
}

// querier is the readers, or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func eachRowOf(ctx context.Context, from querier, query string, args, fields []any, visit func() error) error {
	rows, err := from.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// listOf returns the values of a query for one column of text.
func listOf(ctx context.Context, from querier, query string, args ...any) (values []string, err error) {
	var value string
	err = eachRowOf(ctx, from, query, args, []any{&value}, func() error {
		values = append(values, value)
		return nil
	})
	return values, err
}

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func notFound(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return ErrNotFound
	}
	return err
}
