package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/kubeapi"
)

// act is something that a person can do about a revision.
type act struct {
	action v1alpha1.Action
	// needs is the verdict that it applies to; empty for any.
	needs v1alpha1.Verdict
	short string
}

var acts = []act{
	{v1alpha1.ActionApprove, v1alpha1.VerdictNeedsApproval, "Release a revision that waits for approval"},
	{v1alpha1.ActionRetry, v1alpha1.VerdictInconclusive, "Run an Inconclusive revision's trials without a result again"},
	{v1alpha1.ActionOverride, "", "Release a revision whatever its verdict, which stays on record"},
}

func (a act) verb() string { return strings.ToLower(string(a.action)) }

type decider struct {
	act
	cluster  *kubeapi.Options
	reason   string
	revision string
	output   string
	timeout  time.Duration
}

func newDecideCommand(cluster *kubeapi.Options, a act) *cobra.Command {
	d := decider{act: a, cluster: cluster}
	cmd := &cobra.Command{
		Use:   a.verb() + " NAME --reason TEXT",
		Short: a.short,
		Long:  a.short + ".\n\nExit codes: 0 applied, 1 not applied, 2 no answer from the operator, 3 refused or bad usage.",
		Args:  oneGateName,
		RunE:  d.run,
	}
	cmd.Flags().StringVar(&d.reason, "reason", "", "why; it goes on record with your name")
	cmd.Flags().StringVar(&d.revision, "revision", "", "the revision that you looked at, or its first 12 digits; refuse if the gate has moved on")
	cmd.Flags().DurationVar(&d.timeout, "timeout", time.Minute, "how long to wait for the operator")
	bindOutput(cmd, &d.output, "print the applied ReleaseDecision as json or yaml")
	return cmd
}

func (d *decider) run(cmd *cobra.Command, args []string) error {
	if strings.TrimSpace(d.reason) == "" {
		return errors.New("say why with --reason; it goes on record")
	}
	if cmd.Flags().Changed("revision") && d.revision == "" {
		return errors.New("--revision is empty; give the gate's status.revision, or leave the flag out")
	}
	client, err := kubeapi.New(*d.cluster)
	if err != nil {
		return err
	}
	ctx := cmd.Context()
	decision, err := d.create(ctx, client, args[0])
	if err != nil {
		return err
	}
	spec := decision.Spec
	cmd.PrintErrln(v1alpha1.Printable(fmt.Sprintf("created ReleaseDecision %s: %s revision %s as %s", decision.Name, d.verb(), spec.Revision.Short(), spec.User)))

	state, err := d.outcome(ctx, client, decision)
	if err != nil {
		return &exitError{exitInconclusive, fmt.Errorf("%w; the decision stands, and the operator may still apply it", err)}
	}
	if state.Reason != v1alpha1.ReasonApplied {
		return &exitError{exitFailed, fmt.Errorf("the decision was not applied: %s", state.Message)}
	}
	report := "applied: " + v1alpha1.Printable(state.Message)
	// The decision has had its effect, whether or not the gate can be read once more.
	if gate, err := client.Gate(ctx, args[0]); err == nil {
		report += "\n" + describeGate(gate)
	}
	return printResult(cmd, d.output, decision, named(cmd, report))
}

func (d *decider) create(ctx context.Context, client *kubeapi.Client, name string) (*v1alpha1.ReleaseDecision, error) {
	gate, err := client.Gate(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := d.appliesTo(gate); err != nil {
		return nil, err
	}
	user, err := client.User(ctx)
	if err != nil {
		return nil, err
	}
	return client.Decide(ctx, namePrefix(name)+d.verb()+"-", v1alpha1.ReleaseDecisionSpec{
		Gate: v1alpha1.ObjectName(name), Revision: gate.Status.Revision, Action: d.action, User: user, Reason: d.reason,
	})
}

func (d *decider) appliesTo(gate *v1alpha1.ReleaseGate) error {
	revision := gate.Status.Revision
	digits := strings.TrimPrefix(d.revision, "sha256:")
	switch {
	case !upToDate(gate):
		return fmt.Errorf("gate %s has changed since the operator last saw it; try again in a moment", gate.Name)
	case revision == "":
		return fmt.Errorf("there is no revision to %s; %s", d.verb(), describeGate(gate))
	case d.revision != "" && digits != revision.Short() && "sha256:"+digits != string(revision):
		return fmt.Errorf("%s is not the gate's revision, in full or by its first 12 digits; %s", d.revision, describeGate(gate))
	case d.needs != "" && gate.Status.Verdict != d.needs:
		return fmt.Errorf("%s is for a gate that is %s; %s", d.verb(), d.needs, describeGate(gate))
	default:
		return nil
	}
}

// outcome waits until the operator has said what came of a decision. One that is NotApplied
// and still reconciling may yet open the gate.
func (d *decider) outcome(ctx context.Context, client *kubeapi.Client, decision *v1alpha1.ReleaseDecision) (state v1alpha1.State, err error) {
	var unread error
	err = poll(ctx, d.timeout, func() bool {
		var latest *v1alpha1.ReleaseDecision
		if latest, unread = client.Decision(ctx, decision.Name); unread == nil {
			*decision, state = *latest, latest.Status.State()
		}
		return state.Phase != v1alpha1.PhaseReconciling
	})
	if err != nil && state.Message != "" {
		err = fmt.Errorf("%w: %s", err, state.Message)
	}
	return state, errors.Join(unread, err)
}
