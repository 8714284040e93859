package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"slices"
)

// The nth by name takes the schema to version n.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

const migrationTable = "evalatch_migrations"

var (
	errTooNew    = errors.New("it was written by a newer evalatch; upgrade, or use another store")
	errNotAStore = errors.New("it is not an evalatch store; name one, a file that does not exist yet, or an empty database or schema")
)

func latestVersion() int {
	files, _ := migrationFiles.ReadDir("migrations") // it is embedded
	return len(files)
}

// schemaVersion only reads, so that what it refuses stays as it is. It is 0 where there are no tables.
func schemaVersion(ctx context.Context, d database, from querier) (version int, err error) {
	tables, err := d.tables(ctx, from)
	if err != nil || len(tables) == 0 {
		return 0, err
	}
	if !slices.Contains(tables, migrationTable) {
		return 0, errNotAStore
	}
	err = from.QueryRowContext(ctx, `SELECT coalesce(max(version_id), 0) FROM `+migrationTable).Scan(&version)
	if version > latestVersion() {
		return 0, errTooNew
	}
	return version, err
}

func (s *Store) upgrade(ctx context.Context, create bool) error {
	switch version, err := schemaVersion(ctx, s.database, s.reader); {
	case err != nil || version == latestVersion():
		return err
	case version == 0 && !create:
		return ErrNoStore
	}
	return changeSchema(ctx, s.database, func(tx *sql.Tx, version int) error { return migrate(ctx, s.database, tx, version, latestVersion()) })
}

// changeSchema commits all of a change or nothing. Of several processes, each waits its turn and gets the version that the last one left.
func changeSchema(ctx context.Context, d database, change func(tx *sql.Tx, version int) error) error {
	pool, err := d.connect(ctx, forMaintenance)
	if err != nil {
		return err
	}
	err = (&Store{database: d, writer: pool}).transact(ctx, func(tx *sql.Tx) error {
		version, err := schemaVersion(ctx, d, tx)
		if err != nil {
			return err
		}
		return change(tx, version)
	}, schemaLock)
	return errors.Join(err, pool.Close())
}

// migrate works in its caller's transaction, so that a restore can put an older backup's rows between two migrations.
func migrate(ctx context.Context, d database, tx *sql.Tx, from, to int) error {
	files, err := migrationFiles.ReadDir("migrations")
	if err == nil && from == 0 {
		_, err = tx.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS `+migrationTable+` (version_id BIGINT PRIMARY KEY, is_applied BOOLEAN NOT NULL)`)
	}
	if err != nil {
		return err
	}
	for i, file := range files[from:to] {
		statements, err := migrationFiles.ReadFile("migrations/" + file.Name())
		if err == nil {
			_, err = tx.ExecContext(ctx, d.translate(string(statements)))
		}
		if err == nil {
			_, err = tx.ExecContext(ctx, `INSERT INTO `+migrationTable+` (version_id, is_applied) VALUES ($1, TRUE)`, from+i+1)
		}
		if err != nil {
			return fmt.Errorf("migration %s: %w", file.Name(), err)
		}
	}
	if from < indexedSince && to == len(files) {
		return indexTraces(ctx, newBatch(d, tx))
	}
	return nil
}

// tablesAt finds a version's tables and columns by running its migrations in memory. So no list has to be kept
// up with them, and a table that somebody put beside the store's is never copied or dropped.
func tablesAt(ctx context.Context, version int) (tables []Table, err error) {
	scratch, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	defer func() { _ = scratch.Close() }()
	var d sqliteFile
	err = (&Store{database: d, writer: scratch}).transact(ctx, func(tx *sql.Tx) error {
		if err := migrate(ctx, d, tx, 0, version); err != nil {
			return err
		}
		names, err := d.tables(ctx, tx)
		for i := 0; err == nil && i < len(names); i++ {
			if table := (Table{Name: names[i]}); table.Name != migrationTable {
				table.Columns, err = listOf(ctx, tx, `SELECT name FROM pragma_table_info($1) ORDER BY cid`, table.Name)
				tables = append(tables, table)
			}
		}
		return err
	})
	return tables, err
}
