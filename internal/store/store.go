// Package store keeps dataset content, runs and trials in SQL. Only this file is particular to SQLite.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrNotFound means that the store has no such row.
var ErrNotFound = errors.New("not in the store")

var (
	errTooNew    = errors.New("it was written by a newer evalatch; upgrade, or use another store")
	errNotAStore = errors.New("it is not an evalatch store; name one, or a file that does not exist yet")
)

const migrationTable = "evalatch_migrations"

// Store is safe for concurrent use.
type Store struct {
	// SQLite takes one writer at a time. Queueing for one connection is fairer and faster than its busy loop.
	writer *sql.DB
	reader *sql.DB
}

// Open opens the SQLite file at path, creating and migrating it as needed.
func Open(ctx context.Context, path string) (*Store, error) {
	s, err := open(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("open the store %s: %w", path, err)
	}
	return s, nil
}

func open(ctx context.Context, path string) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := createPrivately(path); err != nil {
		return nil, err
	}
	// With synchronous(FULL) an acknowledged failure survives a power cut.
	source := url.URL{
		Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=synchronous(FULL)&_pragma=temp_store(MEMORY)",
	}
	s := &Store{}
	if s.writer, err = sql.Open("sqlite", source.String()); err != nil {
		return nil, err
	}
	if s.reader, err = sql.Open("sqlite", source.String()); err != nil {
		return nil, errors.Join(err, s.writer.Close())
	}
	s.writer.SetMaxOpenConns(1)
	s.reader.SetMaxOpenConns(4)
	s.reader.SetMaxIdleConns(4)

	// Processes that open a new store together collide while creating it; the losers then find it done.
	for attempt := 1; ; attempt++ {
		if err = s.migrate(ctx); err == nil {
			return s, nil
		}
		if attempt == 5 || errors.Is(err, errTooNew) || errors.Is(err, errNotAStore) {
			return nil, errors.Join(err, s.Close())
		}
		time.Sleep(time.Duration(attempt) * 20 * time.Millisecond)
	}
}

// createPrivately makes the file before SQLite can, since traces hold what users told the agent.
// It opens no file that exists: closing one would drop this process's SQLite locks on it.
func createPrivately(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errNotAStore
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

// adopt looks before it writes, so that a mistyped path leaves another program's file as it is.
func (s *Store) adopt(ctx context.Context) error {
	var foreign bool
	err := s.writer.QueryRowContext(ctx, `SELECT count(*) > 0 AND sum(name = $1) = 0 FROM sqlite_schema`, migrationTable).Scan(&foreign)
	if failure, ok := errors.AsType[*sqlite.Error](err); foreign || (ok && failure.Code() == sqlite3.SQLITE_NOTADB) {
		return errNotAStore
	} else if err != nil {
		return err
	}
	// Large pages take fewer writes for a batch of traces. WAL fixes the size, and the driver would reorder the two.
	_, err = s.writer.ExecContext(ctx, `PRAGMA page_size = 16384; PRAGMA journal_mode = WAL`)
	return err
}

func (s *Store) migrate(ctx context.Context) error {
	if err := s.adopt(ctx); err != nil {
		return err
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.writer, files, goose.WithTableName(migrationTable))
	if err != nil {
		return err
	}
	current, latest, err := provider.GetVersions(ctx)
	switch {
	case err != nil:
		return err
	case current > latest:
		return errTooNew
	case current < latest:
		_, err = provider.Up(ctx)
	}
	return err
}

// Close closes the store.
func (s *Store) Close() error { return errors.Join(s.reader.Close(), s.writer.Close()) }
