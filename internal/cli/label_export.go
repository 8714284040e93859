package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/review"
	"github.com/evalatch/evalatch/internal/sheet"
	"github.com/evalatch/evalatch/internal/store"
)

const howToFillIn = "write pass or fail under each criterion, or correct, partly-correct or wrong under verdict, then run evalatch label import FILE"

type labelExporter struct {
	queue   string
	pending bool
	sample  int
	seed    int64
}

func newLabelExportCommand(archive *archiveFlags) *cobra.Command {
	var e labelExporter
	cmd := &cobra.Command{
		Use:   "export (RUN | --queue NAME)",
		Short: "Print the traces of a run or a review queue as a CSV to fill in, without their grades",
		Example: "  evalatch label export nightly --sample 80 > labels.csv\n  evalatch label export support-1a2b3c -n shop --pending > experts.csv\n" +
			"  evalatch label export --queue unhappy > review.csv",
		Args: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("queue") {
				return exactlyOne("run, or a --queue")(cmd, args)
			}
			if len(args) > 0 || e.pending {
				return errors.New("--queue goes with neither a run nor --pending")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if sampled := cmd.Flags().Changed("sample"); sampled && e.sample < 1 {
				return errors.New("--sample must be 1 or more; leave it out for every trace")
			} else if !sampled && cmd.Flags().Changed("seed") {
				return errors.New("--seed goes with --sample")
			}
			return archive.use(cmd, func(open *openArchive) error {
				if len(args) == 0 {
					return e.exportQueue(cmd, open)
				}
				return e.export(cmd, open, args[0])
			})
		},
	}
	cmd.Flags().StringVar(&e.queue, "queue", "", "the production traces that wait in this review queue")
	cmd.Flags().BoolVar(&e.pending, "pending", false, "only the traces that still wait for a domain expert")
	cmd.Flags().IntVar(&e.sample, "sample", 0, "only this many traces, drawn at random and spread over the scenarios")
	cmd.Flags().Int64Var(&e.seed, "seed", 0, "draws another sample")
	return cmd
}

func (e *labelExporter) export(cmd *cobra.Command, archive store.Archive, runName string) error {
	run, err := archive.Run(cmd.Context(), runName)
	if err != nil {
		return err
	}
	rows, err := review.RunForm(cmd.Context(), archive, run, e.pending)
	if err != nil {
		return err
	}
	if e.sample > 0 {
		rows = label.Sample(rows, e.sample, e.seed)
	}
	if err := printForm(cmd, rows); err != nil {
		return err
	}
	switch {
	case len(rows) == 0 && e.pending:
		cmd.PrintErrf("no trace of run %s waits for an expert\n", runName)
	case len(rows) == 0:
		cmd.PrintErrf("run %s has no stored trace\n", runName)
	case e.pending:
		advise(cmd, "%s; write pass or fail under each criterion, then run evalatch label import FILE --expert\n", report.Plural(len(rows), "trace"))
	default:
		advise(cmd, "%s; %s\n", report.Plural(len(rows), "trace"), howToFillIn)
	}
	return nil
}

func (e *labelExporter) exportQueue(cmd *cobra.Command, archive store.Archive) error {
	queue, err := archive.Queue(cmd.Context(), e.queue)
	if err != nil {
		return err
	}
	rows, err := store.QueueForm(cmd.Context(), archive, queue, e.sample, e.seed)
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		cmd.PrintErrf("no trace waits in queue %s\n", queue.Name)
	} else {
		advise(cmd, "%s for %s, as the column expert tells the import; %s\n", report.Plural(len(rows), "trace"), queue.Reviewers(), howToFillIn)
	}
	return printForm(cmd, rows)
}

func printForm(cmd *cobra.Command, rows []label.FormRow) error {
	columns, cells := label.Form(rows)
	return sheet.Write(cmd.OutOrStdout(), columns, cells)
}
