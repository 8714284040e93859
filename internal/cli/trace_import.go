package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/spans"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/trial"
)

type traceImporter struct {
	archive                   archiveFlags
	gateFiles                 []string
	mappings, output          string
	redaction                 v1alpha1.Redaction
	service, version, feature string
}

func newTraceImportCommand() *cobra.Command {
	var i traceImporter
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Grade, redact and store the traces of exports",
		Long: "Store the traces of the files that `trace convert` reads. Secrets and personal data are taken out first. A trace that is stored already stays as it is.\n" +
			"On a cluster, the namespace's gates add their evaluators and their redaction. Here, those of --gate do.",
		Example: "  evalatch trace import spans.json --redact-field first_name --redact-field last_name\n  evalatch trace import spans.json --gate gate.yaml",
		RunE:    i.run,
	}
	i.archive.bind(cmd)
	i.archive.creates = true
	flags := cmd.Flags()
	flags.StringArrayVar(&i.gateFiles, "gate", nil, "a file with a ReleaseGate, whose mappings, code checks and redaction apply")
	flags.StringVar(&i.mappings, "mappings", "", "a YAML or JSON file with the mappings of a target's trajectory")
	flags.StringSliceVar(&i.redaction.Fields, "redact-field", nil, "keys whose values are taken out, wherever in a trace they stand")
	flags.StringArrayVar(&i.redaction.Patterns, "redact-pattern", nil, "an RE2 expression whose matches are taken out")
	flags.StringVar(&i.service, "service", "", "the service of traces that name none")
	flags.StringVar(&i.version, "version", "", "the agent's version, for traces that name none")
	flags.StringVar(&i.feature, "feature", "", "the feature of traces that name none")
	bindOutput(cmd, &i.output, "print the summaries of the traces that were added as json or yaml")
	return cmd
}

func (i *traceImporter) run(cmd *cobra.Command, files []string) error {
	if len(files) == 0 {
		return errors.New("name the files, or - for standard input")
	}
	gates, err := i.gates(cmd)
	if err != nil {
		return err
	}
	pipeline, err := production.NewPipeline(gates, &i.redaction)
	if err != nil {
		return err
	}
	traces, err := i.read(cmd, files, pipeline)
	if err != nil {
		return err
	}
	return i.archive.use(cmd, func(open *openArchive) error {
		var added []production.Summary
		if remote, onCluster := open.Archive.(*server.ArchiveClient); !onCluster {
			added, err = storeHere(cmd, open, pipeline, traces)
		} else if len(i.gateFiles) > 0 {
			return errors.New("--gate is for a store here; on a cluster the namespace's own gates apply")
		} else {
			added, err = remote.ImportTraces(cmd.Context(), traces, &i.redaction)
		}
		if err != nil && len(added) > 0 {
			return fmt.Errorf("%w; %d traces were stored before that, and importing again stores the rest", err, len(added))
		} else if err != nil {
			return err
		}
		return printList(cmd, i.output, added, describeImport(added, len(traces)))
	})
}

// read goes through all files before anything is stored.
func (i *traceImporter) read(cmd *cobra.Command, files []string, pipeline *production.Pipeline) (traces []*production.Trace, err error) {
	converter, err := loadConverter(i.mappings, cmd.InOrStdin())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", i.mappings, err)
	}
	now, strangers := time.Now(), 0
	for _, file := range files {
		var stories []spans.Story
		data, err := manifest.ReadFile(file, cmd.InOrStdin(), maxExportBytes)
		if err == nil && i.mappings != "" {
			stories, err = converter.Stories(data)
		} else if err == nil {
			stories, err = pipeline.Stories(data, i.service)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		for _, story := range stories {
			if !story.Agentic {
				strangers++
				continue
			}
			t := production.FromStory(&story, production.FromImport, now)
			if t.Service, t.Version, t.Feature = cmp.Or(t.Service, i.service), cmp.Or(t.Version, i.version), cmp.Or(t.Feature, i.feature); t.Check() != nil {
				return nil, fmt.Errorf("%s: %w", file, t.Check())
			}
			traces = append(traces, t)
		}
	}
	if len(traces) == 0 {
		return nil, errors.New("no trace in the files shows an agent, a model or a tool; for spans of your own, give --mappings")
	} else if strangers > 0 {
		cmd.PrintErrf("warning: %s with no agent, model or tool left out\n", report.Plural(strangers, "trace"))
	}
	return traces, nil
}

func storeHere(cmd *cobra.Command, open *openArchive, pipeline *production.Pipeline, traces []*production.Trace) (added []production.Summary, err error) {
	var unwatched []*production.Trace
	for _, t := range traces {
		if pipeline.Prepare(t); pipeline.Watchers != nil && pipeline.GatesOf(&t.Summary) == nil {
			unwatched = append(unwatched, t)
		}
	}
	if unwatched != nil {
		cmd.PrintErrf("warning: %s not graded, since no gate has a service such as %.60q in spec.production.services\n", report.Plural(len(unwatched), "trace"), unwatched[0].Service)
	}
	fresh, err := open.local.AddTraces(context.WithoutCancel(cmd.Context()), localNamespace, traces)
	for _, t := range fresh {
		added = append(added, t.Summary)
	}
	return added, err
}

func (i *traceImporter) gates(cmd *cobra.Command) (gates []*v1alpha1.ReleaseGate, err error) {
	if len(i.gateFiles) == 0 {
		return nil, nil
	}
	bundle, err := manifest.Load(i.gateFiles, cmd.InOrStdin(), trial.NewCompiler())
	if err != nil || len(bundle.Gates) == 0 {
		return nil, cmp.Or(err, errors.New("--gate: the files hold no ReleaseGate"))
	}
	for _, gate := range bundle.Gates {
		if err := production.Validate(gate.Object); err != nil {
			return nil, fmt.Errorf("%s: %w", gate.Place, err)
		}
		gates = append(gates, gate.Object)
	}
	return gates, nil
}

func describeImport(added []production.Summary, given int) string {
	var failed, incomplete int
	for _, t := range added {
		if t.Outcome == trace.Fail {
			failed++
		}
		if t.Incomplete != "" {
			incomplete++
		}
	}
	text := "stored " + report.Plural(len(added), "trace")
	for _, part := range []struct {
		count int
		what  string
	}{{failed, "failed an evaluator"}, {incomplete, "not whole"}, {given - len(added), "more stored before"}} {
		if part.count > 0 {
			text += fmt.Sprintf(", %d %s", part.count, part.what)
		}
	}
	return text
}
