package store

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
)

const (
	// SQLite's driver is slow with many more values than this.
	valuesPerList  = 128
	bytesPerInsert = 4 << 20
)

// batch is a transaction that runs a few statements many times. Parsing each once cuts the time that shards wait for the writer.
type batch struct {
	tx       *sql.Tx
	database database
	// These are closed with the transaction.
	prepared map[string]*sql.Stmt
}

func newBatch(d database, tx *sql.Tx) *batch { return &batch{tx, d, map[string]*sql.Stmt{}} }

func (s *Store) transactBatch(ctx context.Context, write func(*batch) error, locks ...lock) error {
	return s.transact(ctx, func(tx *sql.Tx) error { return write(newBatch(s.database, tx)) }, locks...)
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

// inserter writes rows of one width, several to a statement. flush writes the last of them.
type inserter struct {
	run           func(statement string, values []any) (int64, error)
	before, after string
	// statements are by their number of values, and full is the number at which one is run.
	statements  map[int]string
	full        int
	values      []any
	width, size int
	// changed counts the rows that were written.
	changed int64
}

// inserter takes a table with its columns, and what follows the rows.
func (b *batch) inserter(ctx context.Context, into, onConflict string) *inserter {
	return &inserter{
		run:    func(statement string, values []any) (int64, error) { return b.count(ctx, statement, values...) },
		before: `INSERT INTO ` + into + ` VALUES `, after: ` ` + onConflict, statements: map[int]string{}, full: b.database.valuesPerInsert(),
	}
}

func (in *inserter) add(row ...any) error {
	for _, value := range row {
		switch value := value.(type) {
		case string:
			in.size += len(value)
		case []byte:
			in.size += len(value)
		}
	}
	if in.values, in.width = append(in.values, row...), len(row); len(in.values) < in.full && in.size < bytesPerInsert {
		return nil
	}
	return in.flush()
}

func (in *inserter) flush() error {
	if len(in.values) == 0 {
		return nil
	}
	if in.statements[len(in.values)] == "" {
		var rows []byte
		for i := 0; i < len(in.values); i += in.width {
			rows = append(appendPlaceholders(rows, i, in.width), ',')
		}
		in.statements[len(in.values)] = in.before + string(rows[:len(rows)-1]) + in.after
	}
	changed, err := in.run(in.statements[len(in.values)], in.values)
	in.values, in.size, in.changed = in.values[:0], 0, in.changed+changed
	return err
}

// appendPlaceholders writes a list of so many, after those that are taken.
func appendPlaceholders(to []byte, taken, count int) []byte {
	separator := byte('(')
	for i := range count {
		to, separator = strconv.AppendInt(append(to, separator, '$'), int64(taken+i+1), 10), ','
	}
	return append(to, ')')
}

// withLists calls use for a part of the values at a time, with a list for IN and the leading arguments followed by that part.
func withLists(values []string, leading []any, use func(list string, args []any) error) error {
	for part := range slices.Chunk(values, valuesPerList) {
		args := slices.Clone(leading)
		for _, value := range part {
			args = append(args, value)
		}
		if err := use(string(appendPlaceholders(nil, len(leading), len(part))), args); err != nil {
			return err
		}
	}
	return nil
}

// numberList is a list for IN, of one number or more.
func numberList(numbers []int64) string {
	list, separator := []byte(nil), byte('(')
	for _, number := range numbers {
		list, separator = strconv.AppendInt(append(list, separator), number, 10), ','
	}
	return string(append(list, ')'))
}
