//go:build !unix

package cli

import "os/exec"

// ownChildren can do nothing without process groups: only the command itself is ended.
func ownChildren(*exec.Cmd) (kill func()) { return func() {} }
