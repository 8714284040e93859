// Package store keeps dataset content, runs and trials in SQL. What is particular to one database is in sqlite.go and postgres*.go.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

var (
	// ErrNotFound means that the store has no such row.
	ErrNotFound = errors.New("not in the store")
	// ErrNoStore means that nothing has been stored at a location.
	ErrNoStore = errors.New("there is no store")
)

// database is what differs between SQLite and PostgreSQL.
type database interface {
	// prepare readies a location to take a new store, and changes no store that is there.
	prepare(ctx context.Context) error
	// connect gives ErrNoStore, errNotAStore or errTooNew where connecting would itself make or change a file.
	connect(ctx context.Context, use poolUse) (*sql.DB, error)
	// tables lists all that are where the store's belong, by name.
	tables(ctx context.Context, from querier) ([]string, error)
	// translate fits a migration's column types.
	translate(migration string) string
	// valuesPerInsert weighs a statement's round trip against the cost of a long one.
	valuesPerInsert() int
	// acquire holds a lock until the transaction ends.
	acquire(ctx context.Context, tx *sql.Tx, l lock) error
	// exclude keeps other writers out of a table until the transaction ends.
	exclude(ctx context.Context, tx *sql.Tx, table string) error
}

type poolUse int

const (
	forReading poolUse = iota
	forWriting
	// A migration or a copy takes as long as the store is large.
	forMaintenance
)

// Store is safe for concurrent use, also by several processes.
type Store struct {
	database database
	// With two pools, no number of slow readers keeps a run from committing.
	writer, reader *sql.DB
	trimmed        trimMarks
}

// Open opens the store in a SQLite file or at a postgres:// URL, creating and migrating it as needed.
func Open(ctx context.Context, location string) (*Store, error) { return open(ctx, location, true) }

// OpenExisting gives ErrNoStore where Open would make an empty store, as of a mistyped path.
func OpenExisting(ctx context.Context, location string) (*Store, error) {
	return open(ctx, location, false)
}

func open(ctx context.Context, location string, create bool) (s *Store, err error) {
	defer func() { err = failedTo("open the store", location, err) }()
	s = &Store{}
	if s.database, err = databaseAt(location); err != nil {
		return nil, err
	}
	if create {
		if err := s.database.prepare(ctx); err != nil {
			return nil, err
		}
	}
	if s.reader, err = s.database.connect(ctx, forReading); err != nil {
		return nil, err
	}
	if err = s.upgrade(ctx, create); err == nil {
		s.writer, err = s.database.connect(ctx, forWriting)
	}
	if err != nil {
		return nil, errors.Join(err, s.reader.Close())
	}
	return s, nil
}

func failedTo(action, location string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrNoStore):
		return fmt.Errorf("%w at %s", ErrNoStore, Describe(location))
	}
	return fmt.Errorf("%s %s: %w", action, Describe(location), err)
}

// Close closes the store.
func (s *Store) Close() error { return errors.Join(s.reader.Close(), s.writer.Close()) }
