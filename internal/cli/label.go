package cli

import (
	"context"
	"errors"
	"fmt"
	"os/user"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/trace"
)

func newLabelCommand() *cobra.Command {
	var archive archiveFlags
	cmd := &cobra.Command{Use: "label", Short: "Say what stored traces deserve, one at a time or in a spreadsheet", RunE: needsCommand}
	archive.bind(cmd)
	cmd.AddCommand(newLabelAddCommand(&archive), newLabelExportCommand(&archive), newLabelImportCommand(&archive), newLabelListCommand(&archive),
		newLabelRemoveCommand(&archive))
	return cmd
}

// exactlyOne says what the argument is, where cobra would only count.
func exactlyOne(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("name one %s; see %s --help", what, cmd.CommandPath())
		}
		return nil
	}
}

// labeller is the flags that say who gives a label.
type labeller struct {
	user   string
	expert bool
}

func (l *labeller) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&l.user, "by", "", "who gives the label in a local store; by default you, as the system knows you")
	cmd.Flags().BoolVar(&l.expert, "expert", false, "label as a domain expert, which settles a rubric that needs one")
}

func (l *labeller) name(ctx context.Context, archive *openArchive) (string, error) {
	switch {
	case archive.cluster != nil && l.user != "":
		return "", errors.New("--by is for a local store; on a cluster a label has the name that the API server knows you by")
	case archive.cluster != nil:
		return archive.cluster.User(ctx)
	case l.user != "":
		return l.user, nil
	}
	current, err := user.Current()
	if err != nil {
		return "", fmt.Errorf("%w; say who you are with --by", err)
	}
	return current.Username, nil
}

type labelAdder struct {
	output string
	labeller
	verdict, cause, comment string
	passed, failed          []string
}

func newLabelAddCommand(archive *archiveFlags) *cobra.Command {
	var a labelAdder
	cmd := &cobra.Command{
		Use:   "add TRACE",
		Short: "Label one trace, or amend your earlier label of it",
		Example: "  evalatch label add 4bf92f3577b34da6a3ce929d0e0e4736 --verdict wrong --fail polite --cause instruction_missing\n" +
			"  evalatch label add 4bf92f3577b34da6a3ce929d0e0e4736 -n shop --expert --pass dosage",
		Args: exactlyOne("trace"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return archive.use(cmd, func(open *openArchive) error { return a.add(cmd, open, args[0]) })
		},
	}
	a.bind(cmd)
	bindOutput(cmd, &a.output, "print what was given as json or yaml")
	flags := cmd.Flags()
	flags.StringVar(&a.verdict, "verdict", "", "correct, partly-correct or wrong")
	flags.StringSliceVar(&a.passed, "pass", nil, "a criterion that holds: a rubric's name, its place such as assertions[0], or a name of your own")
	flags.StringSliceVar(&a.failed, "fail", nil, "a criterion that does not hold")
	flags.StringVar(&a.cause, "cause", "", "where the failure is to be fixed, such as instruction_missing or evaluator_gap")
	flags.StringVar(&a.comment, "comment", "", "why")
	return cmd
}

func (a *labelAdder) add(cmd *cobra.Command, archive *openArchive, traceID string) (err error) {
	given := label.Label{
		Trace: label.ParseTraceID(traceID), Expert: a.expert, Verdict: label.ParseVerdict(a.verdict), Cause: label.ParseCause(a.cause), Comment: a.comment,
	}
	for outcome, criteria := range map[trace.Outcome][]string{trace.Pass: a.passed, trace.Fail: a.failed} {
		for _, criterion := range criteria {
			if problem := given.Set(strings.TrimSpace(criterion), outcome); problem != "" {
				return errors.New(problem)
			}
		}
	}
	if given.User, err = a.name(cmd.Context(), archive); err != nil {
		return err
	}
	if err := archive.AddLabels(cmd.Context(), []label.Label{given}); err != nil {
		return err
	}
	return printResult(cmd, a.output, given, fmt.Sprintf("labelled trace %s as %s", given.Trace, describeLabeller(&given)))
}

func describeLabeller(l *label.Label) string {
	if l.Expert {
		return l.User + " (expert)"
	}
	return l.User
}
