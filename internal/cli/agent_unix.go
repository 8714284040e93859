//go:build unix

package cli

import (
	"os/exec"
	"syscall"
)

// ownChildren gives the command a process group, so that what npm or a shell started ends with it.
func ownChildren(cmd *exec.Cmd) (kill func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) } // the group is usually gone
}
