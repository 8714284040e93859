// Package frameworks_test runs the built evalatch against agents as people write them: on real frameworks, with mock tools and spans.
package frameworks_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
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

var binary string

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == puppetCommand {
		fmt.Fprintln(os.Stderr, runPuppet())
		os.Exit(1)
	}
	dir, err := os.MkdirTemp("", "evalatch-test-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary = filepath.Join(dir, "evalatch")
	m.Run()
}

var build = sync.OnceValue(func() error {
	// go test cannot see what a child process reads. Listing those files makes a change to them void its cached result.
	for _, dir := range []string{"api", "cmd", "internal", "test/frameworks"} {
		err := filepath.WalkDir(filepath.Join(root, dir), func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "node_modules" {
				return fs.SkipDir
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", binary, "./cmd/evalatch")
	cmd.Dir, cmd.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	return succeed(cmd)
})

func succeed(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func serve(t *testing.T, handler http.Handler) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func manifest(kind string, spec ...string) string {
	return fmt.Sprintf("\n---\napiVersion: evalatch.dev/v1alpha1\nkind: %s\nmetadata: {name: support}\nspec:\n  %s\n", kind, strings.Join(spec, "\n  "))
}

// evalRun is a run of the dataset "support". Each setting is a line of its spec.
func evalRun(settings ...string) string {
	return manifest("EvalRun", append([]string{"dataset: {name: support}"}, settings...)...)
}

// evalatch calls the binary with a store of its own, and the manifests on standard input.
// Its agents inherit no variables but env, so no key or setting of the developer's can turn on a framework's telemetry.
func evalatch(t *testing.T, manifests string, env []string, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	must(t, build())
	var out, diagnostics bytes.Buffer
	store := filepath.Join(t.TempDir(), "store.db")
	t.Cleanup(func() {
		if logged, _ := os.ReadFile(store + ".agent.log"); t.Failed() && len(logged) > 0 {
			t.Logf("the agent wrote:\n%s", logged)
		}
	})
	cmd := exec.CommandContext(t.Context(), binary, append(args, "-f", "-", "--store", store)...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(manifests), &out, &diagnostics
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		must(t, err)
	}
	return out.String(), diagnostics.String(), cmd.ProcessState.ExitCode()
}

// result is a finished run.
type result struct {
	v1alpha1.EvalRunStatus
	t    *testing.T
	code int
}

func run(t *testing.T, manifests string, env ...string) *result {
	t.Helper()
	stdout, stderr, code := evalatch(t, manifests, env, "run", "-o", "json")
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("evalatch wrote:\n%s", stderr)
		}
	})
	var finished v1alpha1.EvalRun
	if err := json.Unmarshal([]byte(stdout), &finished); err != nil {
		t.Fatalf("exit code %d, and standard output is not an EvalRun: %v\n%s", code, err, stdout)
	}
	return &result{EvalRunStatus: finished.Status, t: t, code: code}
}

// reasons holds, for each scenario that fails, parts of the message.
type reasons map[string][]string

func (r reasons) and(scenario string, parts ...string) reasons {
	more := maps.Clone(r)
	more[scenario] = parts
	return more
}

// passes wants that many trials, all passed at the first attempt.
func (r *result) passes(trials int32) {
	r.t.Helper()
	r.ends(v1alpha1.VerdictPassed, 0, v1alpha1.TrialCounts{Planned: trials, Passed: trials})
}

// fails wants every trial of these scenarios to have failed for its reason, and all others to have passed.
func (r *result) fails(want reasons) {
	r.t.Helper()
	r.ends(v1alpha1.VerdictFailed, 1, v1alpha1.TrialCounts{
		Planned: r.Trials.Planned,
		Passed:  r.Trials.Planned - int32(len(want))*r.Score.K,
		Failed:  int32(len(want)) * r.Score.K,
	})
	failedFor(r.t, r.Failures, want)
}

func (r *result) ends(verdict v1alpha1.Verdict, code int, trials v1alpha1.TrialCounts) {
	r.t.Helper()
	if r.Verdict != verdict || r.code != code || *r.Trials != trials {
		r.t.Fatalf("got %s (exit code %d) with %+v\nwant %s with %+v\nfindings: %+v\nfailures: %+v", r.Verdict, r.code, *r.Trials, verdict, trials, r.Findings, r.Failures)
	}
}

func failedFor(t *testing.T, failures []v1alpha1.Failure, want reasons) {
	t.Helper()
	if len(failures) != len(want) {
		t.Errorf("failures are %+v, want %v", failures, want)
	}
	for _, failure := range failures {
		t.Logf("%s: %s", failure.Scenario, failure.Message)
		parts, wanted := want[failure.Scenario]
		if !wanted || failure.Passed > 0 {
			t.Errorf("unexpected failure %+v", failure)
		}
		for _, part := range parts {
			if !strings.Contains(failure.Message, part) {
				t.Errorf("%s: want %q in %q", failure.Scenario, part, failure.Message)
			}
		}
	}
}
