package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/kubeapi"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/trial"
)

const reproducedSuffix = "-reproduced"

type reproducer struct {
	runOptions
	archive archiveFlags
	allowed []string
}

func newReproduceCommand() *cobra.Command {
	var r reproducer
	cmd := &cobra.Command{
		Use:   "reproduce RUN",
		Short: "Run an earlier run's scenarios again on this machine, such as those that shut a gate",
		Long: "Take the frozen scenarios and the settings of a run, on a cluster or in the store here, and run them on this machine\n" +
			"with no baseline. The result is a local run named RUN" + reproducedSuffix + ", which is no evidence for a gate.\n" +
			"A cluster's run calls no address but that of --target unless --allow names it: not a model, a judge, a simulator or a hook.",
		Example: "  evalatch reproduce support-3f9c2a71b0de -n shop --only refund-own-order --target http://localhost:8080/eval",
		Args:    exactlyOne("run"),
		RunE:    r.run,
	}
	r.archive.bind(cmd)
	r.listeners.bind(cmd)
	r.bindOutput(cmd)
	r.bindOnly(cmd)
	cmd.Flags().StringVar(&r.target, "target", "", "the agent's URL, in place of the run's target")
	cmd.Flags().StringArrayVar(&r.allowed, "allow", nil, "a scheme, host and port that a cluster's run may call from here, with its secrets; may be repeated")
	return cmd
}

func (r *reproducer) run(cmd *cobra.Command, args []string) error {
	if err := r.reports.prepare(nil); err != nil {
		return err
	}
	compiler := trial.NewCompiler()
	var spec *v1alpha1.EvalRunSpec
	var content *dataset.Content
	var remote bool
	if err := r.archive.use(cmd, func(open *openArchive) (err error) {
		if remote = open.cluster != nil; remote {
			if spec, content = fromObjects(cmd.Context(), open.cluster, args[0], compiler); content != nil {
				return nil
			}
		}
		record, err := open.Run(cmd.Context(), args[0])
		if err == nil {
			spec = &record.Spec
			content, err = open.Content(cmd.Context(), record)
		}
		return err
	}); err != nil {
		return err
	}
	switch {
	case spec.Target.Regrade != nil:
		return errors.New("that run graded stored traces and called no agent; reproduce the run that they came from")
	case remote && spec.Target.Model == nil && r.target == "":
		return errors.New("the run's agent is on the cluster; start it here, and give its URL with --target")
	}

	// As a draft, it takes no version's name in the local store.
	given := manifest.Dataset{DatasetIdentity: v1alpha1.DatasetIdentity{Name: spec.Dataset.Name, Digest: content.Digest}, Content: content, Place: "run " + args[0]}
	earlier := defaultRun(&given)
	earlier.Object.Name, earlier.Object.Spec = args[0]+reproducedSuffix, *reproduced(spec, content)
	bundle := &manifest.Bundle{Datasets: []manifest.Dataset{given}, Runs: []manifest.Placed[v1alpha1.EvalRun]{earlier}}
	chosen, err := r.choose(bundle)
	if err != nil {
		return err
	}
	if spec := &chosen.Object.Spec; remote {
		if err := refuseOthers(callsOf(spec, content), append(r.allowed, r.target)); err != nil {
			return err
		}
	}
	chosen.Object.Name, r.store = args[0]+reproducedSuffix, r.archive.store
	return r.execute(cmd, compiler, bundle, chosen, nil)
}

// reproduced leaves out what needs the cluster or the other scenarios.
func reproduced(spec *v1alpha1.EvalRunSpec, content *dataset.Content) *v1alpha1.EvalRunSpec {
	if spec.Target.Candidate != nil && spec.Select != nil {
		// A gate adds the high-risk scenarios to its selection.
		selected := &v1alpha1.Selection{}
		for _, entry := range content.Select(spec.Select, true).Scenarios {
			selected.IDs = append(selected.IDs, entry.ID)
		}
		spec.Select = selected
	}
	spec.Dataset.Version, spec.Baseline, spec.Target.Candidate, spec.Resources = "", nil, nil, nil
	spec.StopEarly, spec.Policy.LowerBound = new(false), false
	return spec
}

// fromObjects needs only the right to view, and no operator. It gives nothing unless the EvalDataset itself holds the run's content.
func fromObjects(ctx context.Context, client *kubeapi.Client, name string, compiler *check.Compiler) (*v1alpha1.EvalRunSpec, *dataset.Content) {
	run, err := client.Run(ctx, name)
	if err != nil || run.Status.Dataset == nil {
		return nil, nil
	}
	object, err := client.Dataset(ctx, run.Status.Dataset.Name)
	if err != nil || len(object.Spec.Sources) > 0 {
		return nil, nil
	}
	content, err := dataset.FromSpec(&object.Spec, nil, compiler)
	if err != nil || content.Digest != run.Status.Dataset.Digest {
		return nil, nil
	}
	return &run.Spec, content
}

func (o *runOptions) bindOnly(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&o.only, "only", nil, "a scenario's id, in place of the run's selection; may be repeated")
}

// narrow applies --only. The run gets another name, so that it never stands in for the whole one as a baseline.
func (o *runOptions) narrow(bundle *manifest.Bundle, run *v1alpha1.EvalRun) error {
	if o.only == nil {
		return nil
	}
	run.Name, run.Spec.Select = run.Name+"-only", &v1alpha1.Selection{IDs: o.only}
	given, inFiles := bundle.Dataset(run.Namespace, run.Spec.Dataset.Name)
	if !inFiles || (run.Spec.Dataset.Version != "" && run.Spec.Dataset.Version != given.Version) {
		return nil // the verdict names an id that is not there
	}
	if unknown := given.Content.Select(run.Spec.Select, false).UnknownIDs; len(unknown) > 0 {
		return fmt.Errorf("--only: dataset %s has no scenario %q; evalatch dataset export lists them", given.Name, unknown[0])
	}
	return nil
}
