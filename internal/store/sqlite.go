package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// sqliteFile is an absolute path.
type sqliteFile string

// prepare makes the file before SQLite can, since traces hold what users told the agent.
// It opens no file that exists: closing one would drop this process's SQLite locks on it.
func (f sqliteFile) prepare(context.Context) error {
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(string(f), os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

func (f sqliteFile) connect(ctx context.Context, use poolUse) (*sql.DB, error) {
	if use != forWriting {
		if err := f.inspect(ctx); err != nil {
			return nil, err
		}
	}
	// With synchronous(FULL) an acknowledged failure survives a power cut.
	pool, err := f.open("_txlock=immediate&_pragma=synchronous(FULL)&_pragma=temp_store(MEMORY)")
	if err != nil {
		return nil, err
	}
	// SQLite takes one writer at a time. Queueing for one connection is fairer and faster than its busy loop.
	pool.SetMaxOpenConns(1)
	switch use {
	case forReading:
		pool.SetMaxOpenConns(4)
		pool.SetMaxIdleConns(4)
	case forMaintenance:
		if err := f.useLog(ctx, pool); err != nil {
			return nil, errors.Join(err, pool.Close())
		}
	}
	return pool, nil
}

func (f sqliteFile) open(settings string) (*sql.DB, error) {
	source := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(string(f)), "/"), RawQuery: "_pragma=busy_timeout(30000)&" + settings}
	return sql.Open("sqlite", source.String())
}

// inspect refuses a file with a log through a connection that cannot write. Any other would fold the log into the file when it closes.
func (f sqliteFile) inspect(ctx context.Context) error {
	if info, err := os.Stat(string(f)); errors.Is(err, fs.ErrNotExist) {
		return ErrNoStore
	} else if err == nil && !info.Mode().IsRegular() {
		return errNotAStore
	}
	if log, err := os.Stat(string(f) + "-wal"); err == nil && log.Size() > 0 {
		pool, err := f.open("mode=ro")
		if err != nil {
			return err
		}
		defer func() { _ = pool.Close() }()
		if _, err := schemaVersion(ctx, f, pool); errors.Is(err, errTooNew) || errors.Is(err, errNotAStore) {
			return err
		}
	}
	return nil
}

// useLog sets up a file that has no tables yet.
func (f sqliteFile) useLog(ctx context.Context, pool *sql.DB) error {
	// Processes that make a store together collide here, and SQLite does not wait.
	for attempt := 1; ; attempt++ {
		version, err := schemaVersion(ctx, f, pool)
		if err == nil && version == 0 {
			// Large pages take fewer writes for a batch of traces. WAL fixes the size, and the driver would reorder the two.
			_, err = pool.ExecContext(ctx, `PRAGMA page_size = 16384; PRAGMA journal_mode = WAL`)
		}
		if attempt == 10 || !isSQLite(err, sqlite3.SQLITE_BUSY) {
			return err
		}
		time.Sleep(time.Duration(attempt) * 20 * time.Millisecond)
	}
}

func isSQLite(err error, code int) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && failure.Code()&0xff == code
}

func (sqliteFile) tables(ctx context.Context, from querier) ([]string, error) {
	names, err := listOf(ctx, from, `SELECT name FROM sqlite_schema WHERE type = 'table' AND substr(name, 1, 7) <> 'sqlite_' ORDER BY name`)
	if isSQLite(err, sqlite3.SQLITE_NOTADB) {
		return nil, errNotAStore
	}
	return names, err
}

func (sqliteFile) translate(migration string) string { return migration }

// The driver finds each parameter by going through all of them.
func (sqliteFile) valuesPerInsert() int { return 16 }

// A transaction has the whole file from its start.
func (sqliteFile) acquire(context.Context, *sql.Tx, lock) error   { return nil }
func (sqliteFile) exclude(context.Context, *sql.Tx, string) error { return nil }
