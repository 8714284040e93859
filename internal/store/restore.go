package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
)

var errNotEmpty = errors.New("it is not empty, and nothing is ever overwritten; name a new file, or an empty database or schema")

// Restore fills an empty store from a backup, and migrates it. All of that is committed, or nothing.
func Restore(ctx context.Context, location string, backup io.Reader) (manifest *Manifest, err error) {
	defer func() { err = failedTo("restore to", location, err) }()
	d, err := databaseAt(location)
	if err != nil {
		return nil, err
	}
	return readBackup(backup, func(r *backupReader) error {
		if err := d.prepare(ctx); err != nil {
			return err
		}
		return changeSchema(ctx, d, func(tx *sql.Tx, version int) error {
			if err := emptyAt(ctx, d, tx, version, r.Schema); err != nil {
				return err
			}
			if err := load(ctx, d, tx, r); err != nil {
				return err
			}
			return migrate(ctx, d, tx, r.Schema, latestVersion())
		})
	})
}

// emptyAt takes a store with no rows from its version to the wanted one, which may be older.
func emptyAt(ctx context.Context, d database, tx *sql.Tx, version, wanted int) error {
	tables, err := tablesAt(ctx, version)
	if err != nil {
		return err
	}
	for _, table := range tables {
		var used bool
		if err = d.exclude(ctx, tx, table.Name); err == nil {
			err = tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM `+quoted(table.Name)+`)`).Scan(&used)
		}
		if err != nil {
			return err
		} else if used {
			return errNotEmpty
		}
	}
	if version > wanted {
		for _, table := range append(tables, Table{Name: migrationTable}) {
			if _, err := tx.ExecContext(ctx, `DROP TABLE `+quoted(table.Name)); err != nil {
				return err
			}
		}
		version = 0
	}
	return migrate(ctx, d, tx, version, wanted)
}

func load(ctx context.Context, d database, tx *sql.Tx, r *backupReader) error {
	tables, err := tablesAt(ctx, r.Schema)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(tables, r.Tables, func(a, b Table) bool { return a.Name == b.Name && slices.Equal(a.Columns, b.Columns) }) {
		return r.blame(fmt.Errorf("the backup's tables are not those of schema %d", r.Schema))
	}
	for i := range r.Tables {
		if err := loadTable(ctx, newBatch(d, tx), r, &r.Tables[i]); err != nil {
			return err
		}
	}
	if err := r.end(); err != nil {
		return err
	}
	loaded, err := survey(ctx, tx, r.Schema)
	if err == nil && !reflect.DeepEqual(loaded, &r.Manifest) {
		return fmt.Errorf("the database counts %d rows, and the backup has %d", loaded.Rows(), r.Rows())
	}
	return err
}

func loadTable(ctx context.Context, tx *batch, r *backupReader, table *Table) error {
	rows, values := tx.inserter(ctx, quoted(table.Name)+` (`+table.columnList()+`)`, ``), make([]any, len(table.Columns))
	left := table.Rows
	return r.eachRow(table, func(row []cell) error {
		for i := range row {
			values[i] = row[i].value()
		}
		err := rows.add(values...)
		if left--; err == nil && left == 0 {
			return rows.flush()
		}
		return err
	})
}
