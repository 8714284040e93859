package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	names "k8s.io/apimachinery/pkg/util/validation"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/kubeapi"
	"github.com/evalatch/evalatch/internal/strict"
)

func newGateCommand() *cobra.Command {
	var cluster kubeapi.Options
	cmd := &cobra.Command{
		Use:   "gate",
		Short: "See why a ReleaseGate on a cluster is shut, wait for it, or decide about it",
		RunE:  needsCommand,
	}
	bindKubeconfig(cmd, &cluster)

	cmd.AddCommand(newGateStatusCommand(&cluster), newGateListCommand(&cluster, "list", "gate list"), newWaitCommand(&cluster), newRecordsCommand(&cluster))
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
	return oneName(v1alpha1.KindReleaseGate)(cmd, args)
}

func oneName(kind string) cobra.PositionalArgs {
	return cobra.MatchAll(exactlyOne(kind), func(_ *cobra.Command, args []string) error {
		if len(names.IsDNS1123Subdomain(args[0])) > 0 {
			return fmt.Errorf("%q cannot be the name of a Kubernetes object", args[0])
		}
		return nil
	})
}

// namePrefix starts the name of an object that is made for another. The API server would cut the rest off a longer one.
func namePrefix(name string) string { return strings.TrimRight(name[:min(len(name), 48)], ".-") + "-" }

// withNames says of an object that was not found which ones there are.
func withNames(ctx context.Context, client *kubeapi.Client, resource, name string, err error) error {
	if !apierrors.IsNotFound(err) {
		return err
	}
	err = fmt.Errorf("namespace %s: %w", client.Namespace, err)
	const mostListed = 10
	known, _ := client.Names(ctx, client.Path(resource))
	if _, slip := strict.Closest(name, known); slip || (len(known) > 0 && len(known) <= mostListed) {
		return fmt.Errorf("%w; %s", err, strict.Advise(name, known))
	}
	return err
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
