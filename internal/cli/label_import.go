package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/sheet"
)

type labelImporter struct {
	labeller
	encoding string
	output   string
}

func newLabelImportCommand(archive *archiveFlags) *cobra.Command {
	var i labelImporter
	cmd := &cobra.Command{
		Use:     "import FILE",
		Short:   "Store the labels in a CSV: all of them, or none if a row is bad",
		Example: "  evalatch label import labels.csv\n  evalatch label import experts.csv -n shop --expert --encoding shift_jis",
		Args:    exactlyOne("file, or - for standard input"),
		RunE: func(cmd *cobra.Command, args []string) error {
			written, err := i.read(cmd, args[0])
			if errors.Is(err, sheet.ErrEncoding) {
				err = fmt.Errorf("%w, or name its encoding, as in --encoding shift_jis", err)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], manifest.WithoutPath(err))
			}
			return archive.use(cmd, func(open *openArchive) error { return i.add(cmd, open, args[0], written) })
		},
	}
	i.bind(cmd)
	bindOutput(cmd, &i.output, "print the labels of the file as json or yaml")
	cmd.Flags().StringVar(&i.encoding, "encoding", "", "the file's encoding if it is not UTF-8 or UTF-16, such as shift_jis or windows-1252")
	return cmd
}

func (i *labelImporter) read(cmd *cobra.Command, path string) (written []label.Written, err error) {
	file := io.NopCloser(cmd.InOrStdin())
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
	}
	defer func() { _ = file.Close() }()
	table, err := sheet.Read(file, i.encoding, label.TraceColumn)
	if err != nil {
		return nil, err
	}
	written, ignored, err := label.FromTable(table)
	for _, column := range ignored {
		cmd.PrintErrf("warning: the column %.60q is not stored\n", column)
	}
	if err == nil && len(written) == 0 {
		err = errors.New("no row is filled in; write pass or fail under a criterion, or a verdict, and save the file")
	}
	return written, err
}

func (i *labelImporter) add(cmd *cobra.Command, archive *openArchive, path string, written []label.Written) error {
	name, err := i.name(cmd.Context(), archive)
	if err != nil {
		return err
	}
	labels, unpromoted := make([]label.Label, len(written)), 0
	for n := range written {
		w := &written[n]
		switch w.User = cmp.Or(w.User, name); {
		case archive.cluster != nil && w.User != name:
			w.Problem = fmt.Sprintf("user: on a cluster you label as %s; let %.60q import this row, or empty the cell", name, w.User)
		case !i.expert || w.Expert:
		case w.User != name:
			unpromoted++
		case w.NotExpert:
			w.Problem = cmp.Or(w.Problem, "expert: the row says no, and --expert says yes; empty the cell, or leave the flag out")
		default:
			w.Expert = true
		}
		// A row with a problem goes as an empty label, which is always refused, so that one try names every bad row.
		if w.Problem == "" {
			labels[n] = w.Label
		}
	}
	err = archive.AddLabels(cmd.Context(), labels)
	if refusals, ok := errors.AsType[label.Refusals](err); ok {
		return refusedRows(path, written, refusals)
	} else if err != nil {
		return err
	}
	if unpromoted > 0 {
		cmd.PrintErrf("warning: --expert is for the rows of %s, and was not applied to %s of other people; for those, write yes under expert\n", name, report.Plural(unpromoted, "row"))
	}
	return printList(cmd, i.output, labels, "stored "+report.Plural(len(labels), "label"))
}

func refusedRows(path string, written []label.Written, refusals label.Refusals) error {
	var lines []string
	for _, refusal := range refusals {
		if refusal.Index < 0 || refusal.Index >= len(written) {
			return refusals
		}
		w := &written[refusal.Index]
		lines = append(lines, fmt.Sprintf("%s: row %d: %s", path, w.Row, cmp.Or(w.Problem, refusal.Message)))
	}
	return errors.New(strings.Join(append(slices.Compact(lines), "no label was stored"), "\n"))
}
