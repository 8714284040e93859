//go:build unix

package cli_test

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

var colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)

func TestColourAndRedrawingNeedATerminalThatWantsThem(t *testing.T) {
	t.Parallel()
	for _, terminal := range []struct {
		name            string
		env             []string
		colours, redraw bool
	}{
		{"ordinary", nil, true, true},
		{"NO_COLOR", []string{"NO_COLOR=1"}, false, true},
		{"dumb", []string{"TERM=dumb"}, false, false},
	} {
		t.Run(terminal.name, func(t *testing.T) {
			p := newProject(t)
			p.write("cases.jsonl", scenarios("routine", v1alpha1.RiskMedium, 2))
			p.writeRun(agentSaying(t, wrongAnswer))
			shown := p.onTerminal(terminal.env, "run", "-f", ".").exits(exitFailed).stdout.String()
			contains(t, shown, "FAILED")
			if colour.MatchString(shown) != terminal.colours || strings.Contains(shown, "\x1b[2K") != terminal.redraw {
				t.Errorf("want colour %v and redrawing %v in %q", terminal.colours, terminal.redraw, shown)
			}
		})
	}
}

// onTerminal runs evalatch on a pseudo-terminal. All that it shows counts as standard output.
func (p *project) onTerminal(env []string, args ...string) *process {
	p.t.Helper()
	started := &process{t: p.t, cmd: exec.CommandContext(p.t.Context(), binary(p.t, "evalatch"), args...)}
	started.cmd.Dir, started.cmd.Env = p.dir, append(append(os.Environ(), "TERM=xterm", "NO_COLOR="), env...)
	terminal, err := pty.Start(started.cmd)
	must(p.t, err)
	_, _ = io.Copy(&started.stdout, terminal) // Linux ends a closed terminal with EIO, not EOF
	must(p.t, terminal.Close())
	return started.wait()
}
