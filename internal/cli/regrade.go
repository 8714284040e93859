package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trial"
)

const regradeSuffix = "-regrade"

func newRegradeCommand() *cobra.Command {
	var options runOptions
	cmd := &cobra.Command{
		Use:   "regrade RUN [-f FILE...]",
		Short: "Grade a run's stored traces again, with new checks, a new judge or experts' labels",
		Long: "Grade the stored traces of the latest run of that name again, and call no agent. A dataset among the files replaces the run's,\n" +
			"and an EvalRun or a ReleaseGate its judge, policy and selection. The result is a run of its own, named RUN" + regradeSuffix + ".",
		Example: "  evalatch regrade nightly -f dataset.yaml\n  evalatch regrade nightly -f run-with-new-judge.yaml",
		RunE:    options.regrade,
	}
	options.bind(cmd)
	options.bindOutput(cmd)
	return cmd
}

func (o *runOptions) regrade(cmd *cobra.Command, args []string) (err error) {
	if len(args) == 0 {
		return errors.New("name the run whose traces are to be graded")
	}
	if err := o.reports.prepare(slices.Concat(o.files, args[1:])); err != nil {
		return err
	}
	compiler, bundle := trial.NewCompiler(), &manifest.Bundle{}
	if len(o.files)+len(args) > 1 {
		if bundle, err = o.load(cmd, args[1:], compiler); err != nil {
			return err
		}
	}
	chosen, err := o.regradeOf(cmd.Context(), args[0], bundle)
	if err != nil {
		return err
	}
	return o.execute(cmd, compiler, bundle, chosen, nil)
}

// regradeOf describes the regrade. A dataset that comes from the store is added to the bundle.
func (o *runOptions) regradeOf(ctx context.Context, name string, bundle *manifest.Bundle) (chosen manifest.Placed[v1alpha1.EvalRun], err error) {
	stored, err := o.openExisting(ctx)
	if err != nil {
		return chosen, err
	}
	defer func() { _ = stored.Close() }()
	source, err := stored.LatestRun(ctx, localNamespace, name)
	if errors.Is(err, store.ErrNotFound) {
		return chosen, fmt.Errorf("the store %s has no run named %q", store.Describe(o.store), name)
	} else if err != nil {
		return chosen, err
	}

	settings, err := settingsIn(bundle, &source.Spec.RunSettings)
	if err != nil {
		return chosen, err
	}
	given, err := regradedWith(ctx, stored, source, bundle, settings)
	if err != nil {
		return chosen, err
	}
	if _, inFiles := bundle.Dataset(given.Namespace, given.Name); !inFiles {
		bundle.Datasets = append(bundle.Datasets, *given)
	}
	chosen = defaultRun(given)
	spec := &chosen.Object.Spec
	spec.Judge, spec.Policy, spec.Select, spec.Reducer, spec.Concurrency = settings.Judge, settings.Policy, settings.Select, settings.Reducer, settings.Concurrency
	spec.Policy.Approval, spec.Trials, spec.Subject = v1alpha1.ApprovalNever, source.Spec.Trials, source.Spec.Subject
	spec.Target.Regrade, spec.Redact = &v1alpha1.Regrade{Run: v1alpha1.ObjectName(name)}, settings.Redact
	chosen.Object.Name = name + regradeSuffix
	return chosen, nil
}

// settingsIn are those of the one EvalRun in the files, as for run, or else of the one ReleaseGate, or else the fallback.
func settingsIn(bundle *manifest.Bundle, fallback *v1alpha1.RunSettings) (*v1alpha1.RunSettings, error) {
	if len(bundle.Runs) == 1 {
		return &bundle.Runs[0].Object.Spec.RunSettings, nil
	}
	var places []string
	for _, run := range bundle.Runs {
		fallback, places = &run.Object.Spec.RunSettings, append(places, run.Place)
	}
	for _, gate := range bundle.Gates {
		fallback, places = &gate.Object.Spec.Run.RunSettings, append(places, gate.Place)
	}
	if len(places) > 1 {
		return nil, fmt.Errorf("the files hold several runs and gates, at %s; give one at a time", strings.Join(places, " and "))
	}
	return fallback, nil
}

// regradedWith finds the dataset that a run or gate in the files names, or else the one in the files, or else the stored run's.
func regradedWith(ctx context.Context, stored *store.Store, source *store.StoredRun, bundle *manifest.Bundle, settings *v1alpha1.RunSettings) (*manifest.Dataset, error) {
	named := len(bundle.Runs)+len(bundle.Gates) > 0 && settings.Dataset != source.Spec.Dataset
	switch {
	case named:
		return findDataset(ctx, bundle, stored, "", settings.Dataset)
	case len(bundle.Datasets) == 1:
		return &bundle.Datasets[0], nil
	case len(bundle.Datasets) > 1:
		return findDataset(ctx, bundle, stored, "", v1alpha1.DatasetReference{Name: source.Dataset.Name})
	}
	content, err := stored.Content(ctx, source.Dataset.Digest)
	return &manifest.Dataset{DatasetIdentity: source.Dataset, Content: content, Place: "run " + source.Name}, err
}
