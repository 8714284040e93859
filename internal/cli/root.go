// Package cli is the evalatch command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/version"
)

// The exit codes.
const (
	exitOK           = 0
	exitFailed       = 1
	exitInconclusive = 2
	exitBadInput     = 3
)

// exitError ends the command with a code of its own. Every other error is bad input or usage.
type exitError struct {
	code int
	// cause is nil if the output has said it all.
	cause error
}

func (e *exitError) Error() string { return fmt.Sprintf("exit %d: %v", e.code, e.cause) }

// Main runs the command and returns its exit code.
func Main() int {
	// A closed terminal must stop an agent that a run has started, unless nohup says to go on.
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	root := Root()
	args := answerTo(root, os.Args)
	if root.SetArgs(args); len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		addCompletions(root)
	}
	code, err := exitOf(root.ExecuteContext(ctx))
	if err != nil {
		for line := range strings.Lines(named(root, err.Error())) {
			root.PrintErrln("error:", v1alpha1.Printable(strings.TrimSuffix(line, "\n")))
		}
	}
	return code
}

// Root is the tree of all commands, from which the reference in the manual is generated too.
func Root() *cobra.Command {
	root := &cobra.Command{
		Use:           "evalatch",
		Short:         "Evaluate an AI agent on what it did, and hold its release until the evidence clears it",
		Long:          "Evaluate an AI agent on what it did.\n\nExit codes: 0 Passed or success, 1 Failed, 2 Inconclusive, 3 bad input or usage.",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(
		newInitCommand(), newValidateCommand(), newPlanCommand(), newRunCommand(), newRegradeCommand(), newReproduceCommand(),
		newSubmitCommand(), newFollowCommand(), newCancelCommand(), newGateCommand(), newDoctorCommand(),
		newListCommand(), newTraceCommand(), newCompareCommand(), newReportCommand(), newUICommand(), newScoreCommand(),
		newDatasetCommand(), newLabelCommand(), newQueueCommand(), newCalibrateCommand(),
		newCheckerCommand(), newStoreCommand(), newOptionsCommand(), newShardCommand(),
	)
	group(root)
	return root
}

// group sorts the help by what a person has come to do. A command that is not named here is listed last.
func group(root *cobra.Command) {
	for _, group := range []struct{ title, commands string }{
		{"Evaluate on this machine:", "init validate plan run regrade reproduce"},
		{"Evaluate and release on a cluster:", "submit follow cancel gate doctor"},
		{"Look into results:", "list trace compare report ui score"},
		{"Improve the evaluation:", "dataset label queue calibrate"},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range root.Commands() {
			if slices.Contains(strings.Fields(group.commands), cmd.Name()) {
				cmd.GroupID = group.title
			}
		}
	}
}

// exitOf splits what a command returned into its exit code and what is left to say.
func exitOf(err error) (int, error) {
	if err == nil {
		return exitOK, nil
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.code, exit.cause
	}
	return exitBadInput, err
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func wantsColour(w io.Writer) bool { return isTerminal(w) && os.Getenv("NO_COLOR") == "" }
