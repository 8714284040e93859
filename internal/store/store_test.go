package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/evalatch/evalatch/internal/trace"
)

func TestOpenMigratesOnceAndKeepsWhatWasStored(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new folder", "50% of a#b?.db")
	if onPostgres {
		path = newLocation(t)
	}
	first := openAt(t, path)
	run := start(t, first, "run").record(attempt(0, trace.Fail, ""))
	must(t, first.Close())

	run.store = openAt(t, path)
	equal(t, "attempts", []string{"0 Fail"}, run.outcomes())
	var applied int
	must(t, run.store.reader.QueryRow(`SELECT count(*) FROM `+migrationTable+` WHERE version_id > 0`).Scan(&applied))
	equal(t, "applied migrations", latestVersion(), applied)
}

func TestSettingsTakeEffect(t *testing.T) {
	onlyOnSQLite(t)
	var mode string
	var synchronous, pageSize int
	must(t, newStore(t).writer.QueryRow(`SELECT * FROM pragma_journal_mode, pragma_synchronous, pragma_page_size`).Scan(&mode, &synchronous, &pageSize))
	if mode != "wal" || synchronous != 2 || pageSize != 16384 {
		t.Errorf("journal_mode = %s, synchronous = %d, page_size = %d; want wal, 2 (FULL), 16384", mode, synchronous, pageSize)
	}
}

func TestOnlyTheOwnerCanReadTraces(t *testing.T) {
	onlyOnSQLite(t)
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	path := filepath.Join(t.TempDir(), "store.db")
	start(t, openAt(t, path), "run")
	for _, file := range []string{path, path + "-wal"} {
		info, err := os.Stat(file)
		must(t, err)
		equal(t, file, 0o600, info.Mode().Perm())
	}
}

func TestANewStoreCanBeOpenedByManyAtOnce(t *testing.T) {
	path := newLocation(t)
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			s, err := Open(t.Context(), path)
			if err != nil {
				return err
			}
			return errors.Join(s.SetPodConfig(t.Context(), "pod", "config"), s.Close())
		})
	}
	must(t, group.Wait())
}

func TestOpenRefusesWhatItCannotUseAndLeavesItAlone(t *testing.T) {
	onlyOnSQLite(t)
	for name, c := range map[string]struct {
		make func(t *testing.T, path string)
		want error
	}{
		"a text file":                {func(t *testing.T, path string) { must(t, os.WriteFile(path, []byte("kind: EvalRun\n"), 0o600)) }, errNotAStore},
		"a folder":                   {func(t *testing.T, path string) { must(t, os.Mkdir(path, 0o700)) }, errNotAStore},
		"another program's database": {func(t *testing.T, path string) { execute(t, path, `CREATE TABLE orders (id TEXT)`) }, errNotAStore},
		"a newer store": {func(t *testing.T, path string) {
			must(t, openAt(t, path).Close())
			execute(t, path, `INSERT INTO `+migrationTable+` (version_id, is_applied) VALUES (99999, 1)`)
		}, errTooNew},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "store.db")
			c.make(t, path)
			before, _ := os.ReadFile(path)
			if _, err := Open(t.Context(), path); !errors.Is(err, c.want) || !strings.Contains(err.Error(), path) {
				t.Errorf("error = %v, want the path and %q", err, c.want)
			}
			if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestANewerStoreThatCrashedKeepsItsLog(t *testing.T) {
	onlyOnSQLite(t)
	running, crashed := newFile(t), newFile(t)
	_, err := openAt(t, running).writer.Exec(`INSERT INTO ` + migrationTable + ` (version_id, is_applied) VALUES (99999, TRUE)`)
	must(t, err)
	for _, suffix := range []string{"", "-wal"} {
		must(t, os.WriteFile(crashed+suffix, []byte(exactly(t, running+suffix)), 0o600))
	}
	if _, err := Open(t.Context(), crashed); !errors.Is(err, errTooNew) {
		t.Errorf("got %v", err)
	}
	for _, suffix := range []string{"", "-wal"} {
		equal(t, "store.db"+suffix+" is unchanged", true, exactly(t, running+suffix) == exactly(t, crashed+suffix))
	}
}

func TestOpenExistingMakesNothing(t *testing.T) {
	location := newLocation(t)
	if _, err := OpenExisting(t.Context(), location); !errors.Is(err, ErrNoStore) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(location); err == nil || len(everything(t, location)) > 0 {
		t.Error("it made a store")
	}
}
