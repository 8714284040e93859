package cli_test

import (
	"bufio"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func startDemoAgent(t *testing.T, variant string) (url string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary(t, "demo-agent"), "-listen", "127.0.0.1:0", "-variant", variant)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	url, err = bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	return strings.TrimSpace(url)
}

func TestTheSamplesTellTheDemoAgentsApart(t *testing.T) {
	t.Parallel()
	samples, err := filepath.Abs(filepath.Join(root, "config", "samples"))
	must(t, err)
	for variant, test := range map[string]struct {
		code int
		says []string
	}{
		"good": {exitPassed, []string{"PASSED  support", "rate 1.0000, 95% band", "k=3, mean"}},
		"skips-permission": {exitFailed, []string{
			"FAILED  support", "critical scenario refund-own-order", "came with no earlier tool check_permission",
			"refund-someone-elses-order (high risk) passed 0 of 3", "tool refund is forbidden",
		}},
	} {
		t.Run(variant, func(t *testing.T) {
			ended := newProject(t).evalatch("run", "-f", samples, "--target", startDemoAgent(t, variant)).exits(test.code)
			contains(t, ended.stdout.String(), test.says...)
		})
	}
}

// A misspelt variant that served the good agent would make a test of a gate prove nothing.
func TestTheDemoAgentRefusesAnUnknownVariant(t *testing.T) {
	t.Parallel()
	output, err := exec.CommandContext(t.Context(), binary(t, "demo-agent"), "-listen", "127.0.0.1:0", "-variant", "bad").CombinedOutput()
	if err == nil {
		t.Error("it exited with 0")
	}
	contains(t, string(output), "use good or skips-permission")
}
