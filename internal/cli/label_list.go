package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/sheet"
)

const maxTableCell = 100

func newLabelListCommand(archive *archiveFlags) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "list [TRACE...]",
		Short: "Print the labels that stand, counted by verdict and cause",
		RunE: func(cmd *cobra.Command, traces []string) error {
			return archive.use(cmd, func(open *openArchive) error {
				labels, err := labelsOf(cmd.Context(), open, traces)
				if err != nil {
					return err
				}
				return printLabels(cmd.OutOrStdout(), output, labels)
			})
		},
	}
	bindOutput(cmd, &output, "print the labels as json or yaml, or as a csv that label import reads", "json", "yaml", "csv")
	return cmd
}

// labelsOf tells a trace that has no label from one that does not exist.
func labelsOf(ctx context.Context, archive *openArchive, traces []string) (chosen []label.Label, err error) {
	labels, err := archive.Labels(ctx)
	if err != nil || len(traces) == 0 {
		return labels, err
	}
	byTrace := label.ByTrace(labels)
	for _, typed := range traces {
		id := label.ParseTraceID(typed)
		if byTrace[id] == nil {
			if _, err := archive.Subject(ctx, id); err != nil {
				return nil, err
			}
		}
		chosen = append(chosen, byTrace[id]...)
	}
	return chosen, nil
}

func printLabels(w io.Writer, output string, labels []label.Label) error {
	switch output {
	case "json", "yaml":
		return encodeList(w, output, labels)
	case "csv":
		columns, cells := label.Table(labels)
		return sheet.Write(w, columns, cells)
	}
	var rows [][]string
	verdicts, causes := map[label.Verdict]int{}, map[v1alpha1.FailureCause]int{}
	for _, l := range labels {
		var criteria []string
		for _, name := range slices.Sorted(maps.Keys(l.Criteria)) {
			criteria = append(criteria, name+"="+strings.ToLower(string(l.Criteria[name])))
		}
		rows = append(rows, []string{l.Trace, describeLabeller(&l), string(l.Verdict), strings.Join(criteria, " "), string(l.Cause), l.Comment})
		verdicts[l.Verdict]++
		causes[l.Cause]++
	}
	if err := printTable(w, "TRACE\tUSER\tVERDICT\tCRITERIA\tCAUSE\tCOMMENT", rows); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "%s of %s\n%s%s", report.Plural(len(labels), "label"), report.Plural(len(label.ByTrace(labels)), "trace"),
		tally("verdicts", label.Verdicts, verdicts), tally("causes", v1alpha1.FailureCauses, causes))
	return err
}

// tally is a line of the counts that are not zero, or nothing.
func tally[T ~string](title string, order []T, counts map[T]int) string {
	var parts []string
	for _, key := range order {
		if counts[key] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[key], key))
		}
	}
	if parts == nil {
		return ""
	}
	return title + ": " + strings.Join(parts, ", ") + "\n"
}

// printTable prints nothing for no rows, and otherwise ends with an empty line.
func printTable(w io.Writer, heading string, rows [][]string) error {
	if len(rows) == 0 {
		return nil
	}
	buffered := bufio.NewWriter(w)
	table := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, heading) // Flush reports a failure
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(v1alpha1.Printable(v1alpha1.Truncate(cell, maxTableCell)), "-")
		}
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return cmp.Or(table.Flush(), buffered.WriteByte('\n'), buffered.Flush())
}
