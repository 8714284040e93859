package store

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/trace"
)

func backupOf(t *testing.T, location string) []byte {
	t.Helper()
	var backup bytes.Buffer
	_, err := Backup(t.Context(), location, &backup)
	must(t, err)
	return backup.Bytes()
}

// rawPool neither checks nor migrates.
func rawPool(t *testing.T, location string) (database, *sql.DB) {
	t.Helper()
	d, err := databaseAt(location)
	must(t, err)
	must(t, d.prepare(t.Context()))
	pool, err := d.connect(t.Context(), forWriting)
	must(t, err)
	return d, pool
}

func execute(t *testing.T, location, statement string) {
	t.Helper()
	_, pool := rawPool(t, location)
	_, err := pool.ExecContext(t.Context(), statement)
	must(t, errors.Join(err, pool.Close()))
}

// everything has each table that the database lists, with its rows in a form that is the same on both. It shares no code with a backup.
func everything(t *testing.T, location string) map[string][]string {
	t.Helper()
	d, pool := rawPool(t, location)
	defer func() { must(t, pool.Close()) }()
	names, err := d.tables(t.Context(), pool)
	must(t, err)
	all := map[string][]string{}
	for _, name := range names {
		query := `SELECT * FROM ` + name
		if name == migrationTable {
			query = `SELECT version_id FROM ` + name + ` WHERE version_id > 0`
		}
		all[name] = rowsOf(t, pool, query)
	}
	return all
}

func rowsOf(t *testing.T, pool *sql.DB, query string) (lines []string) {
	rows, err := pool.QueryContext(t.Context(), query)
	must(t, err)
	defer func() { _ = rows.Close() }()
	columns, err := rows.Columns()
	must(t, err)
	for rows.Next() {
		fields, line := make([]any, len(columns)), ""
		for i := range fields {
			fields[i] = new(any)
		}
		must(t, rows.Scan(fields...))
		for _, field := range fields {
			value := *field.(*any)
			if truth, ok := value.(bool); ok {
				value = map[bool]int64{true: 1}[truth]
			}
			if data, ok := value.([]byte); ok {
				value = sha256.Sum256(data)
			}
			line += fmt.Sprintf("%T %q, ", value, fmt.Sprint(value))
		}
		lines = append(lines, line)
	}
	must(t, rows.Err())
	slices.Sort(lines)
	return lines
}

func TestACopyThereAndBackHasEveryValueOfEveryTable(t *testing.T) {
	first, there, back := fixtureFile(t, newestFixture(t)), newLocation(t), newFile(t)
	s, odd := openAt(t, first), attempt(0, trace.Fail, "")
	odd.Message, odd.CostUSD, odd.Final, odd.Trace = oddText, new(0.1+1e-17), true, bytes.Repeat([]byte{0xff}, bytesPerInsert)
	start(t, s, "odd").record(odd, attempt(1, trace.Pass, ""))
	execute(t, first, `INSERT INTO uploads VALUES ('shop', 'empty', -1, x'')`)
	want := everything(t, first)

	moved, err := Move(t.Context(), first, there)
	must(t, err)
	equal(t, "moved", want, everything(t, there))
	equal(t, "the source", want, everything(t, first))
	for _, table := range moved.Tables {
		equal(t, "rows of "+table.Name, len(want[table.Name]), table.Rows)
	}
	_, err = Restore(t.Context(), back, bytes.NewReader(backupOf(t, there)))
	must(t, err)
	equal(t, "restored", want, everything(t, back))
}

// Rows are copied table by table, in the order of their names, and into tables that migrations have just made.
func TestNoMigrationDoesWhatACopyCannotFollow(t *testing.T) {
	s := newStore(t)
	found, err := survey(t.Context(), s.reader, latestVersion())
	must(t, err)
	equal(t, "rows that migrations made", 0, found.Rows())
	if !onPostgres {
		equal(t, "foreign keys, triggers and sequences", nil,
			column(t, s, "name", `sqlite_schema WHERE type = 'trigger' OR sql LIKE '%REFERENCES%' OR name = 'sqlite_sequence'`))
	}
}

// interrupting lets something happen at the first write.
type interrupting struct {
	bytes.Buffer
	meanwhile func()
}

func (w *interrupting) Write(p []byte) (int, error) {
	if w.Len() == 0 {
		w.meanwhile()
	}
	return w.Buffer.Write(p)
}

func TestABackupIsOfOneMomentAndHoldsNoRunUp(t *testing.T) {
	location, restored := newLocation(t), newLocation(t)
	large := attempt(0, trace.Pass, "")
	large.Trace = make([]byte, 1<<20) // so that attempts are being written when the run ends
	run := start(t, openAt(t, location), "run").record(large)
	want := everything(t, location)
	backup := &interrupting{meanwhile: func() { run.record(attempt(1, trace.Fail, "")).end("Failed") }}
	_, err := Backup(t.Context(), location, backup)
	must(t, err)
	equal(t, "attempts since", 2, len(everything(t, location)["attempts"]))
	_, err = Restore(t.Context(), restored, backup)
	must(t, err)
	equal(t, "restored", want, everything(t, restored))
}

func TestADamagedBackupIsRefusedAndRestoresNothing(t *testing.T) {
	source, location := newFile(t), newLocation(t)
	start(t, openAt(t, source), "run").record(attempt(0, trace.Fail, ""))
	whole := backupOf(t, source)
	want := everything(t, source)
	damages := map[string][]byte{"twice over": slices.Concat(whole, whole), "with a line after it": slices.Concat(whole, []byte("done\n"))}
	for at := range whole {
		damages[fmt.Sprint("cut at ", at)] = whole[:at]
		if at > 8 { // the frame's header has bits that do not matter
			damages[fmt.Sprint("changed at ", at)] = slices.Concat(whole[:at], []byte{^whole[at]}, whole[at+1:])
		}
	}
	for name, backup := range damages {
		if _, err := Verify(bytes.NewReader(backup)); !errors.Is(err, errBadBackup) && !errors.Is(err, errNotABackup) {
			t.Errorf("%s: %v", name, err)
		}
	}

	// The damage comes after many rows have gone in.
	records := make([]engine.Record, 3000)
	for i := range records {
		records[i] = attempt(int32(i), trace.Pass, "")
	}
	larger := newFile(t)
	start(t, openAt(t, larger), "run").record(records...)
	long := backupOf(t, larger)
	for _, backup := range [][]byte{long[:len(long)-1], long[:len(long)*3/4], slices.Concat(long[:len(long)-1], []byte{^long[len(long)-1]}), slices.Concat(long, long)} {
		if _, err := Restore(t.Context(), location, bytes.NewReader(backup)); !errors.Is(err, errBadBackup) {
			t.Errorf("got %v", err)
		}
		equal(t, "tables", 0, len(everything(t, location)))
	}
	_, err := Restore(t.Context(), location, bytes.NewReader(whole))
	must(t, err)
	equal(t, "after those, a whole one", want, everything(t, location))
}

func TestOnlyAnEmptyStoreIsRestoredTo(t *testing.T) {
	old, location := backupOf(t, fixtureFile(t, "schema-1")), newLocation(t)
	s := openAt(t, location)
	execute(t, location, `CREATE TABLE notes (note TEXT); INSERT INTO notes VALUES ('an administrator''s')`)
	_, err := s.CriticalFailures(t.Context(), "shop", "candidate")
	must(t, err)

	_, err = Restore(t.Context(), location, bytes.NewReader(old))
	must(t, err)
	before := everything(t, location)
	equal(t, "notes and migrations", []int{1, latestVersion()}, []int{len(before["notes"]), len(before[migrationTable])})
	_, err = s.CriticalFailures(t.Context(), "shop", "candidate")
	must(t, err)

	_, again := Restore(t.Context(), location, bytes.NewReader(old))
	_, ontoItself := Move(t.Context(), location, location)
	if !errors.Is(again, errNotEmpty) || !errors.Is(ontoItself, errNotEmpty) {
		t.Errorf("got %v and %v", again, ontoItself)
	}
	equal(t, "the store", before, everything(t, location))
}

func TestWhatIsNotOursOrIsNewerIsNeitherOpenedNorCopied(t *testing.T) {
	source := fixtureFile(t, "schema-1")
	foreign, newer := newLocation(t), newLocation(t)
	execute(t, foreign, `CREATE TABLE runs (id TEXT)`)
	must(t, openAt(t, newer).Close())
	execute(t, newer, `INSERT INTO `+migrationTable+` (version_id, is_applied) VALUES (99999, TRUE)`)
	for location, want := range map[string]error{foreign: errNotAStore, newer: errTooNew} {
		before := exactly(t, location)
		_, opening := Open(t.Context(), location)
		_, backingUp := Backup(t.Context(), location, io.Discard)
		_, movingOut := Move(t.Context(), location, newFile(t))
		_, movingIn := Move(t.Context(), source, location)
		for _, err := range []error{opening, backingUp, movingOut, movingIn} {
			if !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
		equal(t, "unchanged", true, before == exactly(t, location))
	}
}

func TestANewerVersionsBackupIsRefused(t *testing.T) {
	backup, err := compress(func(w io.Writer) error {
		_, _ = io.WriteString(w, backupMagic)
		return gob.NewEncoder(w).Encode(Manifest{Schema: latestVersion() + 1})
	})
	must(t, err)
	if _, err := Restore(t.Context(), newLocation(t), bytes.NewReader(backup)); err == nil || !strings.Contains(err.Error(), "a newer evalatch") {
		t.Errorf("got %v", err)
	}
}

// exactly is a file's bytes, or a database's relations and rows with the transactions that wrote them.
func exactly(t *testing.T, location string) string {
	if IsFile(location) {
		file, err := os.ReadFile(location)
		must(t, err)
		return string(file)
	}
	_, pool := rawPool(t, location)
	defer func() { must(t, pool.Close()) }()
	state := rowsOf(t, pool, `SELECT relname, xmin::text, relfilenode FROM pg_class WHERE relnamespace = 'public'::regnamespace`)
	for table := range everything(t, location) {
		state = append(state, rowsOf(t, pool, `SELECT xmin::text, * FROM `+table)...)
	}
	slices.Sort(state)
	return strings.Join(state, "\n")
}
