// Package postgres gives tests a real PostgreSQL, which is thrown away with their process.
package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
)

// The account that owns every database. It is no superuser, as on a managed service.
const (
	User     = "evalatch"
	Password = "s3cret-of-the-tests"
)

// PostgreSQL refuses to run as root.
const nobody = 65534

// Server listens on 127.0.0.1. Its databases sort text as en-US does, which is not by bytes.
type Server struct {
	// Address is its host and port.
	Address string

	programs, folder string
	janitor          *exec.Cmd
	// Closing this, as the end of the process does, has the janitor stop the server and remove its files.
	lifeline io.Closer
}

var shared = sync.OnceValues(func() (*Server, error) { return launch(nil) })

// Database returns the URL of a new, empty database on the server that the process's tests share.
func Database(t testing.TB) string {
	t.Helper()
	s, err := shared()
	need(t, err)
	url := s.Database(t)
	t.Cleanup(func() { need(t, s.administer(`DROP DATABASE `+url[strings.LastIndex(url, "/")+1:]+` WITH (FORCE)`)) })
	return url
}

// Start gives a test a server of its own. Each setting is a line of postgresql.conf.
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	s, err := launch(settings)
	need(t, err)
	t.Cleanup(func() { need(t, errors.Join(s.lifeline.Close(), s.janitor.Wait())) })
	return s
}

// Database returns the URL of a new, empty database. The options are those of CREATE DATABASE.
func (s *Server) Database(t testing.TB, options ...string) string {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	need(t, s.administer(`CREATE DATABASE `+name+` OWNER `+User+` `+strings.Join(options, " ")))
	return s.url(User, name)
}

// Crash stops the server with no checkpoint and no goodbye.
func (s *Server) Crash(t testing.TB) {
	t.Helper()
	need(t, s.run("pg_ctl", "stop", "--mode=immediate"))
}

// Recover starts it again, at the same address.
func (s *Server) Recover(t testing.TB) {
	t.Helper()
	need(t, s.start())
}

var errNotInstalled = errors.New("PostgreSQL is not installed: apt-get install postgresql, or put its initdb on PATH")

func need(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, errNotInstalled) && os.Getenv("CI") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
}

func findPrograms() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(initdb), nil
	}
	debians, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is well formed
	if len(debians) == 0 {
		return "", errNotInstalled
	}
	return filepath.Dir(debians[len(debians)-1]), nil
}

func launch(settings []string) (s *Server, err error) {
	s = &Server{}
	if s.programs, err = findPrograms(); err != nil {
		return nil, err
	}
	if s.folder, err = os.MkdirTemp("", "evalatch-postgres-"); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		if err := os.Chown(s.folder, nobody, nobody); err != nil {
			return nil, err
		}
	}
	s.janitor = s.command("sh", "-c", `trap '' INT TERM HUP; read -r _; "$1/pg_ctl" stop --mode=immediate; rm -rf "$2"`, "janitor", s.programs, s.folder)
	if s.lifeline, err = s.janitor.StdinPipe(); err != nil {
		return nil, err
	}
	if err := s.janitor.Start(); err != nil {
		return nil, err
	}
	if err := s.initialize(settings); err != nil {
		return nil, err
	}
	if err := s.start(); err != nil {
		return nil, err
	}
	return s, s.administer(`CREATE ROLE ` + User + ` LOGIN PASSWORD '` + Password + `'`)
}

func (s *Server) initialize(settings []string) error {
	password := filepath.Join(s.folder, "password")
	if err := os.WriteFile(password, []byte(Password), 0o644); err != nil {
		return err
	}
	err := s.run("initdb", "--no-sync", "--username=postgres", "--pwfile="+password, "--auth=scram-sha-256",
		"--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US")
	if err != nil {
		return err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.Address = free.Addr().String()
	lines := append([]string{
		"listen_addresses = '127.0.0.1'", "port = " + strconv.Itoa(free.Addr().(*net.TCPAddr).Port), "unix_socket_directories = ''", "fsync = off", "max_connections = 200",
	}, settings...)
	return errors.Join(free.Close(), os.WriteFile(filepath.Join(s.folder, "data", "postgresql.auto.conf"), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

func (s *Server) start() error {
	log := filepath.Join(s.folder, "log")
	if err := s.run("pg_ctl", "start", "--timeout=300", "--log="+log); err != nil {
		said, _ := os.ReadFile(log) // there may be none
		return fmt.Errorf("%w\n%s", err, said)
	}
	return nil
}

func (s *Server) command(words ...string) *exec.Cmd {
	if os.Geteuid() == 0 {
		words = append([]string{"setpriv", fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups"}, words...)
	}
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Env = s.folder, []string{"PATH=" + os.Getenv("PATH"), "PGDATA=" + filepath.Join(s.folder, "data")}
	return cmd
}

func (s *Server) run(program string, args ...string) error {
	if output, err := s.command(append([]string{filepath.Join(s.programs, program)}, args...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

func (s *Server) url(user, database string) string {
	return "postgres://" + user + ":" + Password + "@" + s.Address + "/" + database
}

func (s *Server) administer(statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.url("postgres", "postgres"))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}
