package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	names "k8s.io/apimachinery/pkg/util/validation"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/kubeapi"
	"github.com/evalatch/evalatch/internal/strict"
)

func newGateCommand() *cobra.Command {
	var cluster kubeapi.Options
	cmd := &cobra.Command{
		Use:   "gate",
		Short: "Wait for a ReleaseGate on a cluster, decide about it, or read its records",
		RunE:  needsCommand,
	}
	bindKubeconfig(cmd, &cluster)

	cmd.AddCommand(newWaitCommand(&cluster), newRecordsCommand(&cluster))
	for _, act := range acts {
		cmd.AddCommand(newDecideCommand(&cluster, act))
	}
	return cmd
}

// needsCommand runs a group of commands. Left to cobra, a misspelt one would print the help and exit 0, which a pipeline takes for Passed.
func needsCommand(cmd *cobra.Command, args []string) error {
	var commands []string
	for _, sub := range cmd.Commands() {
		commands = append(commands, sub.Name())
	}
	if len(args) == 0 {
		return fmt.Errorf("%s needs a command; %s", cmd.Name(), strict.Advise("", commands))
	}
	return fmt.Errorf("%s has no command %q; %s", cmd.Name(), args[0], strict.Advise(args[0], commands))
}

func oneGateName(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one ReleaseGate; see %s --help", cmd.CommandPath())
	}
	if len(names.IsDNS1123Subdomain(args[0])) > 0 {
		return fmt.Errorf("%q cannot be the name of a ReleaseGate", args[0])
	}
	return nil
}

// upToDate is false while a gate's status is about an earlier spec, or the gate is on its way out.
func upToDate(gate *v1alpha1.ReleaseGate) bool {
	return gate.Status.ObservedGeneration == gate.Generation && gate.DeletionTimestamp == nil
}

// describeGate words a gate's verdict and its grounds.
func describeGate(gate *v1alpha1.ReleaseGate) string {
	text := fmt.Sprintf("gate %s is %s", gate.Name, gate.Status.Verdict)
	if gate.Status.Revision != "" {
		text += " for revision " + gate.Status.Revision.Short()
	}
	state := gate.Status.State()
	return v1alpha1.Printable(fmt.Sprintf("%s (%s): %s", text, state.Reason, state.Message))
}

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 2 * time.Second
)

var errInterrupted = errors.New("interrupted")

// poll calls done at least once, and then until it is true. Unlike a watch, it needs only the right to get,
// and has nothing to resume after an outage.
func poll(ctx context.Context, timeout time.Duration, done func() bool) error {
	deadline := time.Now().Add(timeout)
	for pause := firstPause; !done(); pause = min(2*pause, longestPause) {
		left := time.Until(deadline)
		if left <= 0 {
			return fmt.Errorf("timed out after %s", timeout)
		}
		select {
		case <-ctx.Done():
			return errInterrupted
		case <-time.After(min(pause, left)):
		}
	}
	return nil
}
