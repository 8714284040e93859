package cli

import (
	"bufio"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/store"
)

type reportOptions struct {
	archive archiveFlags
	files   reportFiles
	output  string
}

func newReportCommand() *cobra.Command {
	var o reportOptions
	cmd := &cobra.Command{
		Use:   "report [RUN]",
		Short: "Write a run as JUnit XML, Markdown, JSON Lines or one HTML file",
		Long: "Report a run, by its name or the start of its UID, or else the latest. With neither -o nor --report, print its summary.\n" +
			"A run that has not ended is reported as Inconclusive. The exit code is 0 whatever the verdict.",
		Example: "  evalatch report nightly --report report.html --report junit.xml\n" +
			"  evalatch report support-42 -n shop -o markdown | gh pr comment --body-file -",
		Args: optionalRuns(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.files.check(nil); err != nil {
				return err
			}
			return o.archive.use(cmd, func(archive *openArchive) error {
				record, err := findRun(cmd.Context(), archive, strings.Join(args, ""))
				if err != nil {
					return err
				}
				return o.report(cmd, archive, record)
			})
		},
	}
	o.archive.bind(cmd)
	o.files.bind(cmd)
	var formats []string
	for _, format := range report.Formats {
		formats = append(formats, format.Name)
	}
	bindOutput(cmd, &o.output, "print the report as junit, markdown, jsonl or html", formats...)
	return cmd
}

func (o *reportOptions) report(cmd *cobra.Command, archive *openArchive, record *store.RunRecord) error {
	out := cmd.OutOrStdout()
	if o.output == "" && len(o.files.paths) == 0 {
		run := &v1alpha1.EvalRun{ObjectMeta: metav1.ObjectMeta{Name: record.Name}, Status: *report.StatusOf(record.Result)}
		return summarize(cmd, out, run, archive.where(cmd))
	}
	document, err := documentOf(cmd.Context(), archive, record, archive.where(cmd))
	if err != nil {
		return err
	}
	if err := o.files.save(cmd, document); err != nil || o.output == "" {
		return err
	}
	buffered := bufio.NewWriter(out)
	at := slices.IndexFunc(report.Formats, func(f report.Format) bool { return f.Name == o.output })
	if err := report.Formats[at].Write(buffered, document); err != nil {
		return err
	}
	return buffered.Flush()
}

// optionalRuns refuses an empty name, so that an unset variable in a script does not stand for some other run.
func optionalRuns(most int) cobra.PositionalArgs {
	return cobra.MatchAll(cobra.MaximumNArgs(most), func(_ *cobra.Command, names []string) error {
		if slices.Contains(names, "") {
			return errors.New("the run's name is empty; give one, or leave it out for the latest")
		}
		return nil
	})
}
