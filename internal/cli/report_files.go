package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/store"
)

// reportFiles is the flag --report. A command that makes a run calls prepare before anything else, and write once the run has ended.
type reportFiles struct{ paths []string }

func (r *reportFiles) bind(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&r.paths, "report", nil, "write a report to this file: .xml for JUnit, .md, .jsonl or .html; may be repeated")
}

// prepare refuses what could not be written. It removes earlier reports, so that a run which breaks off leaves no green one behind.
// inputs are the files and folders that the command reads.
func (r *reportFiles) prepare(inputs []string) error {
	if err := r.check(inputs); err != nil {
		return err
	}
	return r.each(func(path string, _ *report.Format) error {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

func (r *reportFiles) check(inputs []string) error {
	return r.each(func(path string, format *report.Format) error {
		folder := filepath.Dir(path)
		if slices.Contains(dataset.Extensions, extensionOf(path)) && slices.ContainsFunc(inputs, func(input string) bool { return sameFile(input, folder) }) {
			return errors.New("the next run would take it for scenarios, since -f names its folder; put it in another")
		}
		return canWrite(path, "a report", func() bool { return isReport(path, format) })
	})
}

// each goes on after an error, since one report is of use without another.
func (r *reportFiles) each(do func(path string, format *report.Format) error) error {
	var all []error
	for _, given := range r.paths {
		at := slices.IndexFunc(report.Formats, func(f report.Format) bool { return slices.Contains(f.Extensions, extensionOf(given)) })
		if at < 0 {
			all = append(all, fmt.Errorf("--report %q: the extension says the format; use .xml for JUnit, .md, .jsonl or .html", given))
		} else if err := do(given, &report.Formats[at]); err != nil {
			all = append(all, fmt.Errorf("--report %s: %w", given, manifest.WithoutPath(err)))
		}
	}
	return errors.Join(all...)
}

func extensionOf(path string) string { return strings.ToLower(filepath.Ext(path)) }

func isReport(path string, format *report.Format) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start, err := io.ReadAll(io.LimitReader(file, 256))
	return err == nil && format.Wrote(start)
}

// write reports a run of the archive, even after a signal.
func (r *reportFiles) write(cmd *cobra.Command, archive *openArchive, record *store.RunRecord) error {
	if len(r.paths) == 0 {
		return nil
	}
	document, err := documentOf(context.WithoutCancel(cmd.Context()), archive, record, archive.where(cmd))
	if err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	return r.save(cmd, document)
}

// writeLocal takes the status from the caller, since that of an interrupted run is not stored.
func (r *reportFiles) writeLocal(cmd *cobra.Command, l *localRun, status *v1alpha1.EvalRunStatus) error {
	record := store.RecordOf(&store.StoredRun{Run: *l.run, Result: status})
	return r.write(cmd, &openArchive{Archive: l.store.Archive(localNamespace), local: l.store}, &record)
}

func (r *reportFiles) save(cmd *cobra.Command, document *report.Document) error {
	return r.each(func(path string, format *report.Format) error {
		err := writeWhole(path, 0o644, func(w io.Writer) error {
			buffered := bufio.NewWriter(w)
			return errors.Join(format.Write(buffered, document), buffered.Flush())
		})
		if err == nil {
			cmd.PrintErrln("wrote", v1alpha1.Printable(path))
		}
		return err
	})
}

func documentOf(ctx context.Context, archive store.Archive, record *store.RunRecord, where string) (*report.Document, error) {
	run, err := inspect.Load(ctx, archive, record)
	if err != nil {
		return nil, err
	}
	return report.NewDocument(run, where, func(scenario, traceID string) (*inspect.Story, error) {
		subject, err := run.Subject(ctx, archive, scenario, traceID)
		if err != nil {
			return nil, err
		}
		return inspect.Tell(subject)
	}), nil
}

// where gives the flags that lead another command to the archive, each after a space. Reports are shared, so it tells nothing of the kubeconfig.
func (a *openArchive) where(cmd *cobra.Command) string {
	if a.cluster == nil {
		return whereLocal(cmd)
	}
	text := " -n " + a.cluster.Namespace
	if flag := cmd.Flags().Lookup("operator-namespace"); flag != nil && flag.Changed {
		text += " --operator-namespace " + report.ShellWord(flag.Value.String())
	}
	return text
}

func whereLocal(cmd *cobra.Command) string {
	if flag := cmd.Flags().Lookup("store"); flag.Changed || isPlugin(cmd) {
		return " --store " + report.ShellWord(store.Describe(flag.Value.String()))
	}
	return ""
}

// summarize prints a run's summary, and the command to go on with.
func summarize(cmd *cobra.Command, w io.Writer, run *v1alpha1.EvalRun, where string) error {
	return errors.Join(report.Summary(adviser{cmd, w}, run, wantsColour(w)), report.Next(adviser{cmd, w}, run, where))
}
