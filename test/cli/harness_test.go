// Package cli_test runs the built binaries against agents on loopback.
package cli_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

const root = "../.."

const (
	exitPassed = iota
	exitFailed
	exitInconclusive
	exitBadInput
)

var binaries string

func TestMain(m *testing.M) {
	var err error
	if binaries, err = os.MkdirTemp("", "evalatch-test-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = os.RemoveAll(binaries) }()
	m.Run()
}

var build = sync.OnceValue(func() error {
	// go test cannot see what a child process reads. Listing the sources makes a change to them void its cached result.
	for _, dir := range []string{"api", "cmd", "config/samples", "internal"} {
		if err := filepath.WalkDir(filepath.Join(root, dir), func(string, fs.DirEntry, error) error { return nil }); err != nil {
			return err
		}
	}
	_, err := goCommand("build", "-trimpath", "-buildvcs=false", "-o", binaries, "./cmd/evalatch", "./cmd/demo-agent")
	return err
})

func goCommand(args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = root, append(os.Environ(), "CGO_ENABLED=0"), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, &stderr)
	}
	return string(stdout), nil
}

func binary(t *testing.T, name string) string {
	t.Helper()
	must(t, build())
	return filepath.Join(binaries, name)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// project is a user's folder, with a store of its own.
type project struct {
	t     *testing.T
	dir   string
	stdin string
}

func newProject(t *testing.T) *project { return &project{t: t, dir: t.TempDir()} }

func (p *project) write(name, content string) {
	p.t.Helper()
	must(p.t, os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o600))
}

// writeRun writes run.yaml, a run of the dataset "cases". Each setting is a line of its spec.
func (p *project) writeRun(url string, settings ...string) {
	p.t.Helper()
	p.write("run.yaml", manifest("EvalRun", "nightly", append([]string{"dataset: {name: cases}", "target: {url: '" + url + "'}"}, settings...)...))
}

func manifest(kind, name string, spec ...string) string {
	return fmt.Sprintf("apiVersion: evalatch.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec:\n  %s\n", kind, name, strings.Join(spec, "\n  "))
}

// scenarios are JSON Lines that pass when the agent says ok, with the ids prefix-0, prefix-1 and so on.
func scenarios(prefix string, risk v1alpha1.Risk, count int) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, `{"id":"%s-%d","risk":%q,"input":"hi","expect":{"output":{"equals":"ok"}}}`+"\n", prefix, i, risk)
	}
	return lines.String()
}

const (
	rightAnswer = `{"output":"ok","events":[]}`
	wrongAnswer = `{"output":"no","events":[]}`
)

// process is a call of evalatch. Its code and output are complete once wait has returned.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	code           int
	stdout, stderr strings.Builder
}

func (p *project) start(args ...string) *process {
	p.t.Helper()
	started := &process{t: p.t, cmd: exec.CommandContext(p.t.Context(), binary(p.t, "evalatch"), args...)}
	started.cmd.Dir, started.cmd.Stdin = p.dir, strings.NewReader(p.stdin)
	started.cmd.Stdout, started.cmd.Stderr = &started.stdout, &started.stderr
	must(p.t, started.cmd.Start())
	return started
}

func (p *project) evalatch(args ...string) *process {
	p.t.Helper()
	return p.start(args...).wait()
}

// run runs everything in the folder and prints JSON.
func (p *project) run(flags ...string) *process {
	p.t.Helper()
	return p.evalatch(append([]string{"run", "-f", ".", "-o", "json"}, flags...)...)
}

func (p *process) wait() *process {
	p.t.Helper()
	if err := p.cmd.Wait(); !errors.As(err, new(*exec.ExitError)) {
		must(p.t, err)
	}
	p.code = p.cmd.ProcessState.ExitCode()
	return p
}

func (p *process) exits(code int) *process {
	p.t.Helper()
	if p.code != code {
		p.t.Fatalf("%v exited with %d, want %d\n%s%s", p.cmd.Args[1:], p.code, code, &p.stdout, &p.stderr)
	}
	return p
}

// isRefused wants exit code 3, nothing on standard output, and an error that holds each part.
func (p *process) isRefused(parts ...string) {
	p.t.Helper()
	if p.exits(exitBadInput); p.stdout.Len() > 0 {
		p.t.Errorf("a refusal wrote to standard output:\n%s", &p.stdout)
	}
	contains(p.t, p.stderr.String(), parts...)
}

// status wants one EvalRun as JSON, and nothing else, on standard output.
func (p *process) status() *v1alpha1.EvalRunStatus {
	p.t.Helper()
	var run v1alpha1.EvalRun
	if err := json.Unmarshal([]byte(p.stdout.String()), &run); err != nil {
		p.t.Fatalf("standard output is not an EvalRun: %v\n%s%s", err, &p.stdout, &p.stderr)
	}
	return &run.Status
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

type trial struct {
	Scenario string `json:"scenario"`
	Trial    int    `json:"trial"`
}

func serve(t *testing.T, handler http.Handler) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func agent(t *testing.T, answer func(*http.Request, trial) string) (url string) {
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked struct {
			Eval trial `json:"eval"`
		}
		// The server notices a closed connection only after the body has been read to its end.
		if body, err := io.ReadAll(r.Body); err == nil && json.Unmarshal(body, &asked) == nil {
			_, _ = io.WriteString(w, answer(r, asked.Eval))
		}
	}))
}

func agentSaying(t *testing.T, reply string) (url string) {
	return agent(t, func(*http.Request, trial) string { return reply })
}

func uncalledAgent(t *testing.T) (url string) {
	return agent(t, func(_ *http.Request, asked trial) string {
		t.Errorf("the agent was called for %v", asked)
		return rightAnswer
	})
}
