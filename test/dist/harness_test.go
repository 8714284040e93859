//go:build dist

// Package dist tests what make dist and go install give, as someone who has no checkout would use it.
// make test-dist runs it; test/e2e puts the image, the chart and install.yaml on a cluster.
package dist

import (
	"bufio"
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const root = "../.."

// shell runs a script in a folder, with further NAME=VALUE variables.
type shell struct {
	t      *testing.T
	folder string
	env    []string
}

func (s shell) try(script string) (output string, code int) {
	s.t.Helper()
	var said bytes.Buffer
	cmd := exec.CommandContext(s.t.Context(), "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.folder, append(os.Environ(), s.env...), &said, &said
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		s.t.Fatal(err)
	}
	return strings.TrimSpace(said.String()), cmd.ProcessState.ExitCode()
}

func (s shell) run(script string) string {
	s.t.Helper()
	output, code := s.try(script)
	if code != 0 {
		s.t.Fatalf("%s: exit code %d\n%s", script, code, output)
	}
	return output
}

func (s shell) says(script string, parts ...string) {
	s.t.Helper()
	output := s.run(script)
	for _, part := range parts {
		if !strings.Contains(output, part) {
			s.t.Errorf("%s should say %q:\n%.2000s", script, part, output)
		}
	}
}

// need fetches a program as the build's scripts do, and puts it on PATH.
func (s shell) need(program, conda string) shell {
	s.t.Helper()
	path := shell{t: s.t, folder: root}.run("source hack/conda.sh; need " + program + " " + conda + " 2>&1; echo; dirname $(type -P " + program + ")")
	s.env = append(s.env[:len(s.env):len(s.env)], "PATH="+path[strings.LastIndex(path, "\n")+1:]+":"+s.run("echo $PATH"))
	return s
}

// elsewhere is an empty folder outside the checkout, which is $CHECKOUT.
func elsewhere(t *testing.T, env ...string) shell {
	checkout, err := filepath.Abs(root)
	if err != nil {
		t.Fatal(err)
	}
	return shell{t, t.TempDir(), append(env, "CHECKOUT="+checkout)}
}

// serveAgent starts a version of the demo agent, which make has built, and returns its URL.
func serveAgent(t *testing.T, variant string) string {
	cmd := exec.CommandContext(t.Context(), filepath.Join(root, "bin", "demo-agent"), "-variant", variant, "-listen", "127.0.0.1:0")
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	url, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(url)
}

// evaluates requires that a command passes the good demo agent and fails the bad one.
func (s shell) evaluates(command string) {
	s.t.Helper()
	s.run(`cp "$CHECKOUT"/config/samples/dataset.yaml .`)
	for variant, want := range map[string]struct {
		code    int
		verdict string
	}{"good": {0, "PASSED"}, "skips-permission": {1, "FAILED"}} {
		output, code := s.try(command + " run -f dataset.yaml --target " + serveAgent(s.t, variant))
		if code != want.code || !strings.Contains(output, want.verdict) {
			s.t.Errorf("%s on the agent %s should be %s, and exited with %d:\n%s", command, variant, want.verdict, code, output)
		}
	}
}
