package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/gate"
	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/plan"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trial"
)

const (
	// maxPastRuns is how many runs are looked through for those of the plan's own name.
	maxPastRuns = 500
	// enoughPastTrials ends the reading of past runs, so that a large dataset is planned in seconds.
	enoughPastTrials = 250_000
)

type planOptions struct {
	inputs
	archive      archiveFlags
	gate, output string
	drop         float64
	past         int
}

func newPlanCommand() *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use:   "plan (-f FILE... | --gate NAME)",
		Short: "Say what a run will take, which drop it can see, and how often chance would block it",
		Long: "Count the calls that an EvalRun or a ReleaseGate will make, and say what n and k it takes to see a drop in the pass rate.\n" +
			"From past runs in the store, estimate time and cost, and how likely flaky critical scenarios are to block a release.\n" +
			"No agent is called, and nothing is stored.",
		Example: "  evalatch plan -f dataset.yaml -f run.yaml\n" +
			"  evalatch plan -f dataset.yaml -f gate.yaml --drop 0.05 -n shop\n" +
			"  evalatch plan --gate support -o json",
		RunE: o.run,
	}
	o.bind(cmd)
	o.archive.bind(cmd)
	cmd.Flags().StringVar(&o.gate, "gate", "", "plan this ReleaseGate on the cluster, in place of files")
	cmd.Flags().Float64Var(&o.drop, "drop", 0.1, "the drop in the pass rate to be seen: 0.1 is from 0.95 to 0.85")
	cmd.Flags().IntVar(&o.past, "past", 20, "how many of the latest runs to draw on")
	bindOutput(cmd, &o.output, "print the plan as json or yaml")
	return cmd
}

func (o *planOptions) run(cmd *cobra.Command, args []string) (err error) {
	if err := o.check(cmd, args); err != nil {
		return err
	}
	bundle := &manifest.Bundle{}
	if o.gate != "" {
		o.archive.onCluster = true
	} else if bundle, err = o.load(cmd, args, trial.NewCompiler()); err != nil {
		return err
	}
	// A first run is planned before there is a store.
	if _, err := os.Stat(o.store); errors.Is(err, fs.ErrNotExist) && !cmd.Flags().Changed("store") && !o.archive.isRemote(cmd) {
		return o.plan(cmd, bundle, nil)
	}
	return o.archive.use(cmd, func(archive *openArchive) error { return o.plan(cmd, bundle, archive) })
}

func (o *planOptions) check(cmd *cobra.Command, args []string) error {
	switch {
	case !(o.drop >= 0.001 && o.drop < 1):
		return fmt.Errorf("--drop %v must be at least 0.001 and under 1; write 0.05 for five points", o.drop)
	case o.past < 0 || o.past > maxPastRuns:
		return fmt.Errorf("--past %d must be 0 to %d", o.past, maxPastRuns)
	case cmd.Flags().Changed("gate") && len(o.files)+len(args) > 0:
		return errors.New("--gate takes the gate and its dataset from the cluster; leave out the files, or --gate")
	case cmd.Flags().Changed("gate"):
		return oneGateName(cmd, []string{o.gate})
	default:
		return nil
	}
}

// plan takes a nil archive for one with nothing in it.
func (o *planOptions) plan(cmd *cobra.Command, bundle *manifest.Bundle, archive *openArchive) error {
	ctx := cmd.Context()
	if o.gate != "" {
		found, err := archive.cluster.Gate(ctx, o.gate)
		if err != nil {
			return err
		}
		if found.Status.Dataset == nil || !upToDate(found) {
			return fmt.Errorf("gate %s has yet to take up its dataset; try again, or plan its files with -f", o.gate)
		}
		found.Spec.Run.Dataset.Version = found.Status.Dataset.Version
		bundle.Runs, bundle.Gates = nil, []manifest.Placed[v1alpha1.ReleaseGate]{{Object: found, Place: "gate " + o.gate}}
	}
	subject, err := subjectIn(ctx, bundle, archive)
	if err != nil {
		return err
	}
	history := plan.NewHistory(subject)
	if archive != nil && o.past > 0 {
		if err := o.readPast(ctx, archive, subject, history); err != nil {
			return err
		}
	}
	planned := plan.Make(history, o.drop)
	if o.output != "" {
		return encodeAs(cmd.OutOrStdout(), o.output, planned)
	}
	return report.Plan(cmd.OutOrStdout(), planned, wantsColour(cmd.OutOrStdout()))
}

// subjectIn is the one run in the files, or else their one gate, or else the default run of their one dataset.
func subjectIn(ctx context.Context, bundle *manifest.Bundle, archive *openArchive) (*plan.Subject, error) {
	if _, err := settingsIn(bundle, nil); err != nil {
		return nil, err
	}
	var subject plan.Subject
	var place, namespace string
	if len(bundle.Runs)+len(bundle.Gates) == 0 && len(bundle.Datasets) == 1 {
		bundle.Runs = append(bundle.Runs, defaultRun(&bundle.Datasets[0]))
	}
	switch {
	case len(bundle.Gates) == 1 && len(bundle.Runs) == 0:
		object := bundle.Gates[0].Object
		subject = plan.Subject{Kind: v1alpha1.KindReleaseGate, Name: object.Name, Spec: plan.OfGate(object)}
		place, namespace = bundle.Gates[0].Place+": spec.run.", object.Namespace
	case len(bundle.Runs) == 1:
		object := bundle.Runs[0].Object
		subject = plan.Subject{Kind: v1alpha1.KindEvalRun, Name: object.Name, Spec: &object.Spec}
		place, namespace = bundle.Runs[0].Place+": spec.", object.Namespace
	default:
		return nil, errors.New("the files hold no EvalRun or ReleaseGate; add one with -f, or give one dataset")
	}

	found, err := plannedDataset(ctx, bundle, archive, namespace, subject.Spec.Dataset)
	if err != nil {
		return nil, fmt.Errorf("%sdataset: %w", place, err)
	}
	// What validate refuses would not be run as planned.
	v := validation{bundle: &manifest.Bundle{Datasets: []manifest.Dataset{*found}}}
	forGate := subject.Spec.Target.Candidate != nil
	v.run(ctx, place, subject.Kind, subject.Name, namespace, &subject.Spec.RunSettings, forGate)
	subject.Dataset, subject.Scenarios = found.DatasetIdentity, found.Content.Select(subject.Spec.Select, forGate).Scenarios
	return &subject, v.problems.Err()
}

// plannedDataset prefers the files, and looks in the archive for a frozen version.
func plannedDataset(ctx context.Context, bundle *manifest.Bundle, archive *openArchive, namespace string, ref v1alpha1.DatasetReference) (*manifest.Dataset, error) {
	found, notInFiles := findDataset(ctx, bundle, nil, namespace, ref)
	if notInFiles == nil || archive == nil || ref.Version == "" {
		return found, notInFiles
	}
	content, err := archive.Version(ctx, ref)
	if errors.Is(err, store.ErrNotFound) {
		return nil, notInFiles
	} else if err != nil {
		return nil, err
	}
	return &manifest.Dataset{DatasetIdentity: v1alpha1.DatasetIdentity{Name: ref.Name, Version: ref.Version, Digest: content.Digest}, Content: content}, nil
}

// readPast takes the subject's own runs of its dataset. If it has none, those of any name stand in.
func (o *planOptions) readPast(ctx context.Context, archive store.Archive, subject *plan.Subject, history *plan.History) error {
	page, err := archive.Runs(ctx, store.RunFilter{Dataset: subject.Dataset.Name, Paging: store.Paging{Limit: maxPastRuns}})
	if err != nil {
		return err
	}
	records := slices.DeleteFunc(page.Items, func(r store.RunRecord) bool { return r.Result == nil || r.Spec.Target.Regrade != nil })
	if own := slices.DeleteFunc(slices.Clone(records), func(r store.RunRecord) bool { return !isRunOf(subject, r.Name) }); len(own) > 0 {
		records = own
	}
	var content *dataset.Content
	for i, trials := 0, 0; i < min(len(records), o.past) && trials < enoughPastTrials; i++ {
		run, err := inspect.LoadWith(ctx, archive, &records[i], content)
		if err != nil {
			return err
		}
		content = run.Content
		history.Add(run)
		trials += len(run.Scenarios) * int(run.Record.Spec.Trials)
	}
	return nil
}

// isRunOf knows a gate's runs by the one word that it adds to its name.
func isRunOf(subject *plan.Subject, name string) bool {
	if subject.Kind != v1alpha1.KindReleaseGate {
		return name == subject.Name
	}
	word, prefixed := strings.CutPrefix(name, gate.NamePrefix(subject.Name)+"-")
	return prefixed && !strings.Contains(word, "-")
}
