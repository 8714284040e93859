package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/proof"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/splice"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/trial"
)

func newRecordCommand() *cobra.Command {
	var in inputs
	var archive archiveFlags
	var inPlace bool
	r := recording{compiler: trial.NewCompiler(), skipped: map[string][]string{}}
	cmd := &cobra.Command{
		Use:   "record RUN -f FILE...",
		Short: "Take references from the passing trials of a stored run",
		Long: "Print the dataset's file with a reference added to each scenario that passed a trial of the run.\n" +
			"Comments, order and format stay as they are. Read the references before you keep them: a trial that passed\n" +
			"is only as good as the checks that it passed.",
		Example: "  evalatch dataset record nightly -f dataset.yaml --in-place",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || len(in.files) == 0 {
				return errors.New("name one run, and the dataset's files with -f")
			}
			if inPlace && slices.Contains(in.files, "-") {
				return errors.New("standard input cannot be rewritten; leave out --in-place")
			}
			files, err := loadEditable(in.files, cmd.InOrStdin(), in.outside(cmd.Context()), r.compiler)
			if err != nil {
				return err
			}
			err = archive.use(cmd, func(stored *openArchive) error { return r.collect(cmd.Context(), stored, args[0], files) })
			if err != nil {
				return err
			}
			unwritten, err := files.addReferences(r.dataset, r.references)
			if err != nil {
				return err
			}
			for _, id := range unwritten {
				if splice.FitsYAML(r.references[id]) {
					r.skip(id, "its text is not where it can be edited, as in a ConfigMap value that does not start with |")
				} else {
					r.skip(id, "YAML cannot hold its trace, as when a key has over 1,024 characters; put the scenario in a JSON Lines file")
				}
				delete(r.references, id)
			}
			if inPlace {
				err = files.rewrite()
			} else {
				err = files.print(cmd.OutOrStdout(), r.dataset)
			}
			if err == nil {
				r.summarize(cmd)
			}
			return err
		},
	}
	in.bind(cmd)
	archive.bind(cmd)
	cmd.Flags().BoolVar(&r.replace, "replace", false, "replace the references that scenarios already have")
	cmd.Flags().BoolVarP(&inPlace, "in-place", "w", false, "rewrite the files, and print nothing")
	return cmd
}

// recording gathers references for the dataset as the files have it.
type recording struct {
	compiler *check.Compiler
	replace  bool

	dataset    *manifest.Dataset
	references map[string]jsontext.Value
	// skipped lists the other scenarios under each of the reasons.
	skipped map[string][]string
	reasons []string
}

func (r *recording) skip(id, reason string) {
	if r.skipped[reason] == nil {
		r.reasons = append(r.reasons, reason)
	}
	r.skipped[reason] = append(r.skipped[reason], id)
}

func (r *recording) collect(ctx context.Context, stored store.Archive, name string, files *editableFiles) error {
	run, err := stored.Run(ctx, name)
	if err != nil {
		return err
	}
	if r.dataset, err = findDataset(ctx, files.bundle, nil, "", v1alpha1.DatasetReference{Name: run.Dataset.Name}); err != nil {
		return fmt.Errorf("run %s: %w", name, err)
	}
	ran, err := stored.Content(ctx, run)
	if err != nil {
		return err
	}
	wanted, whyNot := r.wanted(ran)
	r.references = map[string]jsontext.Value{}
	for passed, err := range store.All(func(after string) (store.Page[label.Subject], error) {
		return stored.Subjects(ctx, run, store.SubjectFilter{Outcome: trace.Pass, Paging: store.Paging{After: after}})
	}) {
		if err != nil {
			return err
		}
		if entry, open := wanted[passed.ScenarioID]; open && r.references[entry.ID] == nil {
			r.references[entry.ID], whyNot[entry.ID] = r.reference(entry.Scenario(), passed.Native, files.converted)
		}
	}
	maps.DeleteFunc(r.references, func(_ string, reference jsontext.Value) bool { return reference == nil })
	for _, entry := range r.dataset.Content.Scenarios {
		if r.references[entry.ID] == nil {
			r.skip(entry.ID, cmp.Or(whyNot[entry.ID], "no trial of it passed"))
		}
	}
	return nil
}

// wanted are the scenarios that may take a trace of a run with that content. Both results are by id.
func (r *recording) wanted(ran *dataset.Content) (wanted map[string]dataset.Entry, whyNot map[string]string) {
	then := make(map[string]dataset.Entry, len(ran.Scenarios))
	for _, entry := range ran.Scenarios {
		then[entry.ID] = entry
	}
	wanted, whyNot = map[string]dataset.Entry{}, map[string]string{}
	for _, entry := range r.dataset.Content.Scenarios {
		switch old, found := then[entry.ID]; {
		case !r.replace && entry.Scenario().Reference != nil:
			whyNot[entry.ID] = "it has one, which --replace would replace"
		case !found || (!bytes.Equal(old.Body, entry.Body) && old.ContentDigest() != entry.ContentDigest()):
			whyNot[entry.ID] = "it is new or has changed since the run"
		default:
			wanted[entry.ID] = entry
		}
	}
	return wanted, whyNot
}

func (r *recording) reference(scenario *v1alpha1.Scenario, native []byte, converted bool) (reference jsontext.Value, whyNot string) {
	suite, _ := r.compiler.Compile(scenario) // it has just been loaded
	if reference = proof.Reference(suite, native); reference == nil && redact.Holds(string(native)) {
		return nil, "its checks do not hold on what redaction has left of its trace; write the reference by hand, or record a run with redact.rawEvalTraces"
	} else if reference == nil {
		return nil, "its checks do not all hold on the stored trace"
	}
	if err := dataset.CanHold(scenario, reference, converted); err != nil {
		return nil, "a scenario cannot hold its trace: " + err.Error()
	}
	return reference, ""
}

func (r *recording) summarize(cmd *cobra.Command) {
	const shown = 10
	cmd.PrintErrf("recorded a reference for %d of %d scenarios\n", len(r.references), len(r.dataset.Content.Scenarios))
	for _, reason := range r.reasons[:min(len(r.reasons), shown)] {
		cmd.PrintErrln(v1alpha1.Printable(fmt.Sprintf("  none for %s: %s", proof.Some(r.skipped[reason]), reason)))
	}
	if version := r.dataset.Version; version != "" && len(r.references) > 0 {
		cmd.PrintErrf("references are frozen with their scenarios; if version %s is in use, name a new one. Its baselines and history carry over\n", version)
	}
}
