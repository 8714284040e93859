package browser

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Serve runs evalatch ui on a free port until the test ends, and returns its link.
func Serve(t testing.TB, binary string, args ...string) (link string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary, append([]string{"ui", "--port", "0"}, args...)...)
	var complaints strings.Builder
	cmd.Stderr, cmd.Cancel = &complaints, func() error { return cmd.Process.Signal(os.Interrupt) }
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = cmd.Wait(); !cmd.ProcessState.Success() {
			t.Errorf("evalatch ui ended with %s:\n%s", cmd.ProcessState, &complaints)
		}
	})
	if link, err = bufio.NewReader(stdout).ReadString('\n'); err != nil {
		t.Fatal("evalatch ui printed no link: ", err)
	}
	return strings.TrimSpace(link)
}
