// Package ui_test drives the built binary's web UI in Chromium.
package ui_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/test/browser"
)

const root = "../.."

var binary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "evalatch-ui-")
	if err != nil {
		log.Fatal(err)
	}
	binary = filepath.Join(folder, "evalatch")
	build := exec.CommandContext(context.Background(), "go", "build", "-trimpath", "-buildvcs=false", "-o", binary, root+"/cmd/evalatch")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := build.Run(); err != nil {
		log.Fatal(err)
	}
	m.Run()
	_ = os.RemoveAll(folder)
}

// project is a user's folder, with a store of its own.
type project struct {
	t   testing.TB
	dir string
}

func newProject(t testing.TB) *project {
	// go test cannot see what a child process reads. Listing the sources makes a change to them void its cached result.
	must(t, filepath.WalkDir(root+"/internal", func(string, fs.DirEntry, error) error { return nil }))
	return &project{t, t.TempDir()}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (p *project) write(name, content string) {
	must(p.t, os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o600))
}

func (p *project) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.t.Context(), binary, args...)
	cmd.Dir = p.dir
	return cmd
}

// evalatch takes any verdict, and fails on bad input.
func (p *project) evalatch(args ...string) string {
	p.t.Helper()
	const inconclusive = 2
	var complaints strings.Builder
	cmd := p.command(args...)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() > inconclusive {
		p.t.Fatalf("%v: %v\n%s", args, err, &complaints)
	}
	return string(output)
}

// runArgs writes a run of the dataset of a file, which has the file's name. Each setting is a field of its spec.
func (p *project) runArgs(name, file, url string, settings ...string) []string {
	dataset, _, _ := strings.Cut(file, ".")
	p.write("run.yaml", fmt.Sprintf("{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: %s}, spec: {dataset: {name: %s}, target: {url: %q}, %s}}",
		name, dataset, url, strings.Join(settings, ", ")))
	return []string{"run", "-f", file, "-f", "run.yaml"}
}

func (p *project) run(name, file, url string, settings ...string) {
	p.t.Helper()
	p.evalatch(p.runArgs(name, file, url, settings...)...)
}

func (p *project) labels() (labels []label.Label) {
	must(p.t, json.Unmarshal([]byte(p.evalatch("label", "list", "-o", "json")), &labels))
	return labels
}

func (p *project) serve(args ...string) (link string) {
	p.t.Helper()
	return browser.Serve(p.t, binary, append(args, "--by", "ana", "--store", filepath.Join(p.dir, ".evalatch", "store.db"))...)
}

func (p *project) open(args ...string) *browser.Page {
	p.t.Helper()
	return browser.Open(p.t, p.serve(args...))
}

func serve(t testing.TB, handler http.Handler) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// agent answers 500 where its function returns nothing.
func agent(t testing.TB, answer func(scenario string, trial int) string) (url string) {
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked struct {
			Eval struct {
				Scenario string
				Trial    int
			}
		}
		_ = json.NewDecoder(r.Body).Decode(&asked) // the scenario is then unknown, and fails
		reply := answer(asked.Eval.Scenario, asked.Eval.Trial)
		if reply == "" {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = io.WriteString(w, reply)
	}))
}

// hostile is markup, a script, a link, a terminal's escape and a mark that turns text around. A page shows it as shownHostile.
const (
	hostile      = `</script><img src=x onerror="window.pwned=1"><a href="javascript:pwned=1">x</a>` + "\x1b[2J\u202e!"
	shownHostile = `</script><img src=x onerror="window.pwned=1"><a href="javascript:pwned=1">x</a>\u001b[2J\u202e!`
	markup       = `<img src=x onerror=`
)

// poisoned fills in a JSON text's HOSTILE, within its strings.
func poisoned(text string) string {
	quoted, _ := json.Marshal(hostile)
	return strings.ReplaceAll(text, "HOSTILE", string(quoted[1:len(quoted)-1]))
}
