package store

import (
	"database/sql"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/postgres"
)

func parseURL(t *testing.T, location string) *url.URL {
	parsed, err := url.Parse(location)
	must(t, err)
	return parsed
}

func TestLibpqsVariablesAndPasswordFileWork(t *testing.T) {
	onlyOnPostgres(t)
	location := newLocation(t)
	address := parseURL(t, location)
	must(t, openAt(t, "\ufeff"+location+"\r\n").SetPodConfig(t.Context(), "pod", "config"))
	passfile := filepath.Join(t.TempDir(), "pgpass")
	must(t, os.WriteFile(passfile, []byte("*:*:*:*:"+postgres.Password+"\n"), 0o600))
	for name, value := range map[string]string{"PGHOST": address.Hostname(), "PGPORT": address.Port(), "PGUSER": postgres.User, "PGDATABASE": address.Path[1:]} {
		t.Setenv(name, value)
	}
	for name, value := range map[string]string{"PGPASSWORD": postgres.Password, "PGPASSFILE": passfile} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, value)
			_, err := openAt(t, "postgres://").PodConfig(t.Context(), "pod")
			must(t, err)
		})
	}
}

func TestNoErrorShowsAPassword(t *testing.T) {
	onlyOnPostgres(t)
	address := parseURL(t, newLocation(t))
	t.Chdir(t.TempDir())
	at := address.Host + address.Path
	for location, want := range map[string]string{
		"postgres://evalatch:hunter2@" + at:                              "postgres://evalatch@" + at + ": failed to connect",
		"postgresql://evalatch@" + at + "?pass%77ord=hunter2":            "password authentication failed",
		"postgres://evalatch:hunter2@" + at + "?sslmode=often":           "sslmode is invalid",
		"postgres://" + at + "?sslpassword=hunter2&connect_timeout=soon": "connect_timeout",
		"postgres://evalatch:hunter2#hunter2@" + at:                      "password authentication failed",
		"postgres://evalatch:12/hunter2@" + at:                           "percent-encode",
		"postgres://evalatch:a@hunter2@" + at:                            "percent-encode",
		"postgres://evalatch:hunter2%zz@" + at:                           "percent-encode",
		"postgres://" + at + "?password=a@hunter2":                       "percent-encode",
		"postgres://" + at + "?password=a&hunter2":                       "percent-encode",
		"postgres://evalatch:hunter2":                                    "percent-encode",
		"postgres:/evalatch:hunter2@" + at:                               "a URL such as",
		"'postgres://evalatch:hunter2@" + at + "'":                       "a URL such as",
		"jdbc:postgresql://" + at + "?password=hunter2":                  "a URL such as",
		"user=evalatch password=hunter2":                                 "a URL such as",
	} {
		_, err := Open(t.Context(), location)
		if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", location, err, want)
		}
	}
	made, err := os.ReadDir(".")
	must(t, err)
	equal(t, "files", 0, len(made))
}

func TestAStoreCanHaveASchemaBesideAnotherProgram(t *testing.T) {
	onlyOnPostgres(t)
	location := newLocation(t)
	execute(t, location, `CREATE TABLE runs (id TEXT); CREATE SCHEMA evals`)
	equal(t, "attempts", []string{"0 Pass"}, start(t, openAt(t, location+"?search_path=evals"), "run").record(attempt(0, trace.Pass, "")).outcomes())
	equal(t, "the other's tables", map[string][]string{"runs": nil}, everything(t, location))
	if _, err := Open(t.Context(), location+"?search_path=mistyped"); err == nil || !strings.Contains(err.Error(), "no schema") {
		t.Errorf("got %v", err)
	}
}

func TestAServersDefaultsAndItsCrashLoseNothing(t *testing.T) {
	onlyOnPostgres(t)
	server := postgres.Start(t, "synchronous_commit = off", "wal_writer_delay = 10s", "default_transaction_isolation = serializable")
	if _, err := Open(t.Context(), server.Database(t, "TEMPLATE template0 ENCODING 'LATIN1'")); err == nil || !strings.Contains(err.Error(), "ENCODING 'UTF8'") {
		t.Errorf("a database in Latin-1: %v", err)
	}
	run := start(t, openAt(t, server.Database(t)), "run").record(attempt(0, trace.Fail, ""))
	equal(t, "isolation", []string{"read committed"}, column(t, run.store, "current_setting('transaction_isolation')", "runs"))
	server.Crash(t)
	server.Recover(t)
	equal(t, "after a crash", []string{"0 Fail", "1 Pass"}, run.record(attempt(1, trace.Pass, "")).outcomes())

	server.Crash(t)
	if run.commit(engine.Change{}) == nil {
		t.Error("a commit succeeded with no server")
	}
	server.Recover(t)
	equal(t, "after an outage", 3, len(run.record(attempt(2, trace.Pass, "")).outcomes()))
}

// cable is a way to the server that can go silent, with no connection closed.
type cable struct {
	location string
	cut      atomic.Bool
}

func newCable(t *testing.T, location string) *cable {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	server := parseURL(t, location).Host
	c := &cable{location: strings.Replace(location, server, listener.Addr().String(), 1)}
	carry := func(to, from net.Conn) {
		_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
			if c.cut.Load() {
				return len(p), nil
			}
			return to.Write(p)
		}), from)
		<-t.Context().Done()
		_ = to.Close()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", server); err == nil {
				go carry(near, far)
				go carry(far, near)
			}
		}
	}()
	return c
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestASilentConnectionHangsNobody(t *testing.T) {
	onlyOnPostgres(t)
	location := newLocation(t)
	link, heir := newCable(t, location), start(t, openAt(t, location), "run")
	cutOff, usual := openAt(t, link.location), postgresPatience
	postgresPatience = 8 * time.Second
	t.Cleanup(func() { postgresPatience = usual })

	err := cutOff.transact(t.Context(), func(tx *sql.Tx) error {
		change := &engine.Change{Run: heir.Run, Epoch: heir.epoch, Records: []engine.Record{attempt(0, trace.Pass, "")}}
		must(t, errors.Join(holdEpoch(t.Context(), tx, change), cutOff.insertAttempts(t.Context(), tx, change)))
		link.cut.Store(true)
		_, records := heir.recover()
		equal(t, "what the silent replica had not committed", 0, len(records))
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "has not answered") {
		t.Errorf("its commit: %v", err)
	}
	link.cut.Store(false)
	must(t, cutOff.SetPodConfig(t.Context(), "pod", "config"))
}
