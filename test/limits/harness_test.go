//go:build linux

// Package limits_test tries both sides of each limit on the built binary, under a cap on memory and CPU time.
package limits_test

import (
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const root = "../.."

const (
	exitPassed = iota
	exitFailed
	exitInconclusive
	exitBadInput
)

// cpuSeconds is many times what any case takes, and CPU time does not grow when the machine is busy.
const cpuSeconds = 60

// shardMiB is the memory limit that a shard has by default, and operatorMiB the operator's.
const shardMiB, operatorMiB = 512, 1024

var binaries string

func TestMain(m *testing.M) {
	var err error
	if binaries, err = os.MkdirTemp("", "evalatch-limits-"); err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(binaries) }()
	m.Run()
}

var build = sync.OnceValue(func() error {
	// go test cannot see what a child process reads. Listing the sources makes a change to them void its cached result.
	for _, dir := range []string{"api", "cmd", "internal", "test/limits/child"} {
		if err := filepath.WalkDir(filepath.Join(root, dir), func(string, fs.DirEntry, error) error { return nil }); err != nil {
			return err
		}
	}
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", binaries, "./cmd/evalatch", "./test/limits/child")
	cmd.Dir, cmd.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	return nil
})

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// files are a user's folder.
type files map[string]string

// outcome is an exit code, and parts of the output.
type outcome struct {
	code  int
	parts []string
}

func exits(code int, parts ...string) outcome { return outcome{code, parts} }

// try runs a built program among the files. It must end as wanted, within that memory, and its standard output is returned.
func (f files) try(t *testing.T, mebibytes int, want outcome, program string, args ...string) string {
	t.Helper()
	must(t, build())
	dir, report := t.TempDir(), filepath.Join(t.TempDir(), "peak")
	for name, content := range f {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	// Go maps more than it touches, so the hard cap is above the peak that is allowed.
	caps := []string{"cap", strconv.Itoa(2 * mebibytes), strconv.Itoa(cpuSeconds), report, filepath.Join(binaries, program)}
	cmd := exec.CommandContext(t.Context(), filepath.Join(binaries, "child"), append(caps, args...)...)
	var stdout, stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(os.Environ(), "GOMAXPROCS=2"), &stdout, &stderr
	ended := cmd.Run()
	output := stderr.String() + stdout.String()
	written, _ := os.ReadFile(report)
	peak, err := strconv.Atoi(string(written))
	// A Go program that runs out of memory exits with 2, as an Inconclusive run does.
	if err != nil || cmd.ProcessState.ExitCode() != want.code || strings.Contains(output, "fatal error:") {
		t.Fatalf("it ended with %v, and should exit with %d:\n%.3000s", ended, want.code, output)
	}
	t.Logf("%d MiB, %.1f s of CPU", peak>>10, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
	if peak>>10 > mebibytes {
		t.Errorf("it took %d MiB, and may take %d", peak>>10, mebibytes)
	}
	for _, part := range want.parts {
		if !strings.Contains(output, part) {
			t.Errorf("want %q in:\n%.3000s", part, output)
		}
	}
	return stdout.String()
}

func (f files) validate(t *testing.T, want outcome) {
	t.Helper()
	f.try(t, shardMiB, want, "evalatch", "validate", "-f", ".")
}

func manifest(kind, spec string) string {
	return fmt.Sprintf("{apiVersion: evalatch.dev/v1alpha1, kind: %s, metadata: {name: cases}, spec: {%s}}", kind, spec)
}

func runOf(url, fields string) string {
	return manifest("EvalRun", fmt.Sprintf("dataset: {name: cases}, target: {url: %q}, %s", url, fields))
}

func scenario(expect string) string {
	return `{"id":"a","risk":"high","input":"hi","expect":` + expect + "}\n"
}

const saysOK, okReply = `{"output":{"equals":"ok"}}`, `{"output":"ok","events":[]}`

// grade makes one trial of an agent that gives that reply.
func grade(t *testing.T, expect, reply string, want outcome) {
	t.Helper()
	files{"cases.jsonl": scenario(expect), "run.yaml": runOf(serve(t, reply), "trials: 1")}.try(t, shardMiB, want, "evalatch", "run", "-f", ".")
}

func serve(t *testing.T, reply string) (url string) {
	return serveWith(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, reply) })
}

func serveWith(t *testing.T, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// padded fills the … in a text, so that it has that size.
func padded(text string, size int) string {
	return strings.Replace(text, "…", strings.Repeat(" ", size-len(text)+len("…")), 1)
}

func listOf(item string, count int) string {
	return "[" + strings.Repeat(item+",", count-1) + item + "]"
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
