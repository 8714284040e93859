package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/heap"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/trial"
	"github.com/evalatch/evalatch/internal/verdict"
)

type runOptions struct {
	inputs
	listeners listeners
	baselines baselineFiles
	reports   reportFiles
	output    string
	target    string
	only      []string
	resume    bool
}

func newRunCommand() *cobra.Command {
	var options runOptions
	cmd := &cobra.Command{
		Use:   "run -f FILE...",
		Short: "Run the EvalRun in the files here, with no cluster",
		Example: "  evalatch run -f dataset.yaml -f run.yaml\n" +
			"  evalatch run -f cases.jsonl --target http://localhost:8080/eval\n" +
			"  evalatch run -f manifests/ --baseline baseline.json --report junit.xml --report report.html",
		RunE: options.run,
	}
	options.bind(cmd)
	options.baselines.bind(cmd)
	options.listeners.bind(cmd)
	options.bindOutput(cmd)
	cmd.Flags().StringVar(&options.target, "target", "", "the agent's URL, in place of the run's target; with it, one dataset needs no EvalRun")
	options.bindOnly(cmd)
	cmd.Flags().BoolVar(&options.resume, "resume", false, "continue the unfinished run of that name")
	return cmd
}

func (o *runOptions) bindOutput(cmd *cobra.Command) {
	bindOutput(cmd, &o.output, "print the finished EvalRun as json or yaml, and nothing else, on standard output")
	o.reports.bind(cmd)
}

func (o *runOptions) run(cmd *cobra.Command, args []string) error {
	heap.Pace(heap.ForRun)
	if err := o.reports.prepare(slices.Concat(o.files, args)); err != nil {
		return err
	}
	compiler := trial.NewCompiler()
	bundle, err := o.load(cmd, args, compiler)
	if err != nil {
		return err
	}
	chosen, err := o.choose(bundle)
	if err != nil {
		return err
	}
	fileBaseline, err := o.baselines.prepare(cmd, chosen)
	if err != nil {
		return err
	}
	return o.execute(cmd, compiler, bundle, chosen, fileBaseline)
}

func (o *runOptions) execute(cmd *cobra.Command, compiler *check.Compiler, bundle *manifest.Bundle, chosen manifest.Placed[v1alpha1.EvalRun], fileBaseline *verdict.Baseline) error {
	// A signal ends the trials; what has to be stored is stored regardless.
	ctx := context.WithoutCancel(cmd.Context())
	stored, err := o.openStore(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = stored.Close() }()

	local := localRun{store: stored, progress: cmd.ErrOrStderr(), fileBaseline: fileBaseline}
	if err := local.prepare(ctx, bundle, chosen); err != nil {
		return err
	}
	local.stage, err = o.listeners.setStage(compiler, local.run, local.content, o.agentLog())
	defer local.stage.close()
	if err != nil {
		return fmt.Errorf("%s: %w", chosen.Place, err)
	}
	if err := local.begin(ctx, o.resume); err != nil {
		return err
	}
	status, err := local.execute(cmd.Context())
	if err != nil {
		return &exitError{exitInconclusive, err}
	}
	run := chosen.Object
	run.Status = *status
	run.Status.SetState(max(run.Generation, 1), verdict.State(status))
	run.Fit()
	run.Generation = run.Status.ObservedGeneration
	defer adviseDoctor(cmd, run)
	return exitAfter(status.Verdict, errors.Join(o.reports.writeLocal(cmd, &local, status), o.print(cmd, run, whereLocal(cmd)), o.baselines.save(ctx, &local, status)))
}

// chooseAnywhere finds the one run to make, here or on a cluster.
func (o *runOptions) chooseAnywhere(bundle *manifest.Bundle) (chosen manifest.Placed[v1alpha1.EvalRun], err error) {
	switch {
	case len(bundle.Runs) == 1:
		chosen = bundle.Runs[0]
	case len(bundle.Runs) > 1:
		var places []string
		for _, run := range bundle.Runs {
			places = append(places, run.Place)
		}
		return chosen, fmt.Errorf("the files hold several EvalRuns, at %s; give one at a time", strings.Join(places, " and "))
	case len(bundle.Datasets) == 1 && o.target != "":
		chosen = defaultRun(&bundle.Datasets[0])
	default:
		return chosen, errors.New("the files hold no EvalRun; add one with -f, or give one dataset and the agent's URL with --target")
	}

	target := &chosen.Object.Spec.Target
	if o.target != "" {
		if problems := manifest.ValidateURL(o.target); len(problems) > 0 {
			return chosen, fmt.Errorf("--target %w", problems)
		}
		if target.Model != nil {
			return chosen, fmt.Errorf("%s: --target is an agent's URL, and this run tests a model; set spec.target.model.url", chosen.Place)
		}
		*target = v1alpha1.Target{URL: o.target, Connection: target.Connection}
	}
	if target.Regrade != nil && target.Regrade.Gate != "" {
		return chosen, fmt.Errorf("%s: spec.target.regrade.gate: a gate makes such runs by itself, on a cluster", chosen.Place)
	}
	return chosen, cmp.Or(o.narrow(bundle, chosen.Object), validateRun(chosen.Place+": spec.", &chosen.Object.Spec.RunSettings, &target.Connection, target.Model))
}

// choose finds the one run to make here.
func (o *runOptions) choose(bundle *manifest.Bundle) (manifest.Placed[v1alpha1.EvalRun], error) {
	chosen, err := o.chooseAnywhere(bundle)
	if err != nil {
		return chosen, err
	}
	switch target := &chosen.Object.Spec.Target; {
	case target.Regrade != nil && o.baselines != baselineFiles{}:
		return chosen, fmt.Errorf("%s: a regrade runs no new trial, so it neither takes a baseline nor makes one", chosen.Place)
	case target.Container != nil:
		return chosen, fmt.Errorf("%s: spec.target.container: only a cluster can start it; use target.command, or start the agent here and give its URL with --target", chosen.Place)
	case target.Workload != nil:
		return chosen, fmt.Errorf("%s: spec.target.workload: its pods are on the cluster; give the agent's URL with --target", chosen.Place)
	default:
		return chosen, nil
	}
}

func defaultRun(of *manifest.Dataset) manifest.Placed[v1alpha1.EvalRun] {
	run := &v1alpha1.EvalRun{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.KindEvalRun},
		ObjectMeta: metav1.ObjectMeta{Name: string(of.Name), Namespace: of.Namespace},
		Spec:       v1alpha1.DefaultEvalRunSpec(),
	}
	run.Spec.Dataset = v1alpha1.DatasetReference{Name: of.Name, Version: of.Version}
	return manifest.Placed[v1alpha1.EvalRun]{Object: run, Place: of.Place}
}

func (o *runOptions) print(cmd *cobra.Command, run *v1alpha1.EvalRun, where string) error {
	if o.output == "" {
		return summarize(cmd, cmd.OutOrStdout(), run, where)
	}
	return errors.Join(summarize(cmd, cmd.ErrOrStderr(), run, where), encodeAs(cmd.OutOrStdout(), o.output, run))
}

// exitAfter is exitFor, unless the result could not be written: that is never a pass.
func exitAfter(v v1alpha1.Verdict, unwritten error) error {
	switch {
	case unwritten == nil:
		return exitFor(v)
	case v == v1alpha1.VerdictFailed:
		return &exitError{exitFailed, unwritten}
	default:
		return &exitError{exitInconclusive, unwritten}
	}
}

func exitFor(v v1alpha1.Verdict) error {
	switch v {
	case v1alpha1.VerdictPassed:
		return nil
	case v1alpha1.VerdictFailed:
		return &exitError{code: exitFailed}
	default:
		return &exitError{code: exitInconclusive}
	}
}
