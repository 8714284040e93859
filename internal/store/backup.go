package store

import (
	"context"
	"database/sql"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Backup writes the store as it is at one moment, while others go on writing to it. It does not migrate the store.
func Backup(ctx context.Context, location string, to io.Writer) (manifest *Manifest, err error) {
	defer func() { err = failedTo("back up the store", location, err) }()
	d, err := databaseAt(location)
	if err != nil {
		return nil, err
	}
	pool, err := d.connect(ctx, forMaintenance)
	if err != nil {
		return nil, err
	}
	defer func() { _ = pool.Close() }()
	snapshot, err := pool.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer func() { _ = snapshot.Rollback() }()

	version, err := schemaVersion(ctx, d, snapshot)
	if err != nil {
		return nil, err
	} else if version == 0 {
		return nil, ErrNoStore
	}
	if manifest, err = survey(ctx, snapshot, version); err != nil {
		return nil, err
	}
	return manifest, compressTo(to, func(w io.Writer) error {
		_, err := io.WriteString(w, backupMagic)
		encoder := gob.NewEncoder(w)
		if err == nil {
			err = encoder.Encode(manifest)
		}
		for i := 0; err == nil && i < len(manifest.Tables); i++ {
			err = dumpTable(ctx, snapshot, &manifest.Tables[i], encoder)
		}
		return err
	})
}

// survey counts the rows of a store at that version.
func survey(ctx context.Context, from querier, version int) (*Manifest, error) {
	tables, err := tablesAt(ctx, version)
	for i := 0; err == nil && i < len(tables); i++ {
		err = from.QueryRowContext(ctx, `SELECT count(*) FROM `+quoted(tables[i].Name)).Scan(&tables[i].Rows)
	}
	return &Manifest{version, tables}, err
}

func (t *Table) columnList() string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = quoted(column)
	}
	return strings.Join(names, ", ")
}

func dumpTable(ctx context.Context, from querier, table *Table, to *gob.Encoder) error {
	rows, err := from.QueryContext(ctx, `SELECT `+table.columnList()+` FROM `+quoted(table.Name))
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	types, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	values, fields, row := make([]any, len(types)), make([]any, len(types)), make([]cell, len(types))
	for i := range values {
		fields[i] = &values[i]
	}
	written := 0
	for ; rows.Next(); written++ {
		err := rows.Scan(fields...)
		for i := 0; err == nil && i < len(row); i++ {
			row[i], err = cellOf(values[i], types[i].DatabaseTypeName() == "BOOLEAN")
		}
		if err == nil {
			err = to.Encode(row)
		}
		if err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil || written == table.Rows {
		return err
	}
	return fmt.Errorf("the database is damaged: table %s counts %d rows and gives %d", table.Name, table.Rows, written)
}

// Verify reads a backup to its end.
func Verify(backup io.Reader) (*Manifest, error) {
	return readBackup(backup, func(r *backupReader) error {
		for i := range r.Tables {
			if err := r.eachRow(&r.Tables[i], func([]cell) error { return nil }); err != nil {
				return err
			}
		}
		return r.end()
	})
}

// Move restores a backup of one store to another, with no file in between. The first stays as it is.
func Move(ctx context.Context, from, to string) (*Manifest, error) {
	reader, writer := io.Pipe()
	backedUp := make(chan error, 1)
	go func() {
		_, err := Backup(ctx, from, writer)
		_ = writer.CloseWithError(err)
		backedUp <- err
	}()
	manifest, err := Restore(ctx, to, reader)
	_ = reader.Close()
	if cause := <-backedUp; cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
		return nil, cause
	}
	return manifest, err
}
