//go:build unix

package cli_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

func commandProject(t *testing.T, target string) *project {
	p := newProject(t)
	sample, err := os.ReadFile("../../config/samples/dataset.yaml")
	must(t, err)
	p.write("dataset.yaml", string(sample))
	p.write("run.yaml", manifest("EvalRun", "local", "dataset: {name: support}", "target: {path: /eval, "+target+"}"))
	return p
}

func TestACommandIsStartedAndStoppedWithItsChildren(t *testing.T) {
	t.Parallel()
	script := binary(t, "demo-agent") + " -listen 127.0.0.1:$(PORT) & echo $! >agent.pid; wait"
	p := commandProject(t, fmt.Sprintf("command: [sh, -c, %q]", script))
	if status := p.run().exits(0).status(); status.Trials.Passed != 21 {
		t.Errorf("the trials are %+v", status.Trials)
	}
	written, err := os.ReadFile(filepath.Join(p.dir, "agent.pid"))
	must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(written)))
	must(t, err)
	// A process that has ended may wait a moment to be reaped, and holds no port meanwhile.
	if state, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); syscall.Kill(pid, 0) == nil && strings.Contains(string(state), ") S ") {
		t.Error("the agent still runs")
	}
}

func TestACommandThatNeverListensIsInconclusiveWithItsLastWords(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]string{`[sh, -c, "echo no key >&2; exit 7"]`: "no key", "[no-such-program]": "not found"} {
		finding := commandProject(t, "command: "+command).run().exits(2).status().Findings[0]
		if finding.Reason != v1alpha1.ReasonAgentNotReady || !strings.Contains(finding.Message, want) {
			t.Errorf("%s: %+v", command, finding)
		}
	}
}

func TestAnotherProgramOnTheCommandsPortIsNotTakenForTheAgent(t *testing.T) {
	t.Parallel()
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, taken.Close()) }()
	commandProject(t, fmt.Sprint("command: [sleep, '60'], port: ", taken.Addr().(*net.TCPAddr).Port)).run().isRefused("port is not free")
}

func TestAMissingSecretIsRefusedBeforeAnyCall(t *testing.T) {
	t.Parallel()
	commandProject(t, "command: [sleep, '60'], token: {name: model, key: api-key}").run().isRefused("EVALATCH_SECRET_MODEL_API_KEY")
}
