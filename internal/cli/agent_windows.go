package cli

import (
	"os/exec"
	"strconv"
)

// ownChildren ends the command's whole tree, since npm and its like run the agent as a child.
// Windows finds the children through their parent, so those of a command that ended by itself stay.
func ownChildren(cmd *exec.Cmd) (kill func()) {
	cmd.Cancel = func() error { return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run() }
	return func() {}
}
