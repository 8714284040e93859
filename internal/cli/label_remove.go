package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/report"
)

type labelRemover struct {
	labeller
	everyone bool
	output   string
}

func newLabelRemoveCommand(archive *archiveFlags) *cobra.Command {
	var r labelRemover
	cmd := &cobra.Command{
		Use:   "remove TRACE...",
		Short: "Withdraw your label of each trace; a trace's copy and judgments go with its last label",
		Example: "  evalatch label remove 4bf92f3577b34da6a3ce929d0e0e4736\n" +
			"  evalatch label remove 4bf92f3577b34da6a3ce929d0e0e4736 -n shop --everyone --expert",
		RunE: func(cmd *cobra.Command, traces []string) error {
			if len(traces) == 0 {
				return errors.New("name a trace; evalatch label list shows those with labels")
			}
			if r.everyone && r.user != "" {
				return errors.New("--by does not go with --everyone; give one of them")
			}
			return archive.use(cmd, func(open *openArchive) error { return r.remove(cmd, open, traces) })
		},
	}
	cmd.Flags().StringVar(&r.user, "by", "", "whose label to remove in a local store; by default yours")
	cmd.Flags().BoolVar(&r.expert, "expert", false, "remove the label that was given as a domain expert")
	cmd.Flags().BoolVar(&r.everyone, "everyone", false, "remove everyone's labels, and with --expert the experts' too")
	bindOutput(cmd, &r.output, "print the removals as json or yaml")
	return cmd
}

func (r *labelRemover) remove(cmd *cobra.Command, archive *openArchive, traces []string) (err error) {
	removal, what := label.Removal{Expert: r.expert, Everyone: r.everyone}, "every label"
	if !r.everyone {
		if removal.User, err = r.name(cmd.Context(), archive); err != nil {
			return err
		}
		what = "the label of " + describeLabeller(&label.Label{User: removal.User, Expert: r.expert})
	} else if !r.expert {
		what += " that is no expert's"
	}
	for i := range traces {
		traces[i] = label.ParseTraceID(traces[i])
	}
	slices.Sort(traces)
	var removals []label.Removal
	for _, removal.Trace = range slices.Compact(traces) {
		removals = append(removals, removal)
	}
	if err := archive.RemoveLabels(cmd.Context(), removals); err != nil {
		return err
	}
	return printResult(cmd, r.output, removals, fmt.Sprintf("removed %s from %s", what, report.Plural(len(removals), "trace")))
}
