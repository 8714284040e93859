package store

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"time"
)

// postgresURL may hold a password.
type postgresURL string

// A process makes at most twice this many connections.
const postgresPoolSize = 8

func (postgresURL) prepare(context.Context) error { return nil }

func (u postgresURL) connect(_ context.Context, use poolUse) (*sql.DB, error) {
	pool := sql.OpenDB(postgresConnector{url: u, patient: use == forMaintenance})
	pool.SetMaxOpenConns(postgresPoolSize)
	pool.SetMaxIdleConns(postgresPoolSize)
	// In time this moves to a new primary, password or certificate.
	pool.SetConnMaxLifetime(30 * time.Minute)
	pool.SetConnMaxIdleTime(5 * time.Minute)
	return pool, nil
}

// tables leaves out those of extensions, which some services put in every database.
func (postgresURL) tables(ctx context.Context, from querier) ([]string, error) {
	return listOf(ctx, from, `SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE nspname = current_schema() AND relkind IN ('r', 'p')
		AND NOT EXISTS (SELECT 1 FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e') ORDER BY relname`)
}

// translate gives columns what they have in SQLite: text in the order of its bytes, whatever the database's locale, and 64 bits.
func (postgresURL) translate(migration string) string {
	migration = regexp.MustCompile(`\bTEXT\b`).ReplaceAllString(migration, `TEXT COLLATE "C"`)
	return regexp.MustCompile(`\bINTEGER\b`).ReplaceAllString(migration, `BIGINT`)
}

func (postgresURL) valuesPerInsert() int { return 256 }

func (postgresURL) acquire(ctx context.Context, tx *sql.Tx, l lock) error {
	function := "pg_advisory_xact_lock"
	if l.shared {
		function += "_shared"
	}
	_, err := tx.ExecContext(ctx, fmt.Sprintf(`SELECT %s(hashtextextended(concat('evalatch/', current_schema(), '/', $1::text), 0))`, function), l.name)
	return err
}

func (postgresURL) exclude(ctx context.Context, tx *sql.Tx, table string) error {
	_, err := tx.ExecContext(ctx, `LOCK TABLE `+quoted(table)+` IN EXCLUSIVE MODE`)
	return err
}
