package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/proof"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/stats"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trial"
	"github.com/evalatch/evalatch/internal/verdict"
)

func newValidateCommand() *cobra.Command {
	var in inputs
	var v validation
	var output string
	cmd := &cobra.Command{
		Use:   "validate -f FILE...",
		Short: "Check everything that can be checked without calling the agent",
		Long: "Check datasets, runs and gates as the API server and the operator would. If the store exists,\n" +
			"versions are compared with those frozen in it. Nothing is frozen or created.\n\n" +
			"Each dataset's checks are put to the test: a reference must pass them, a counterexample must not, and\n" +
			"faults planted in the references must be noticed. Weaknesses are warnings on standard error.",
		Example: "  evalatch validate -f dataset.yaml -f run.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			bundle, err := in.load(cmd, args, trial.NewCompiler())
			if err != nil {
				return err
			}
			v.bundle = bundle
			if v.store, err = store.OpenExisting(cmd.Context(), in.store); err == nil {
				defer func() { _ = v.store.Close() }()
			} else if !errors.Is(err, store.ErrNoStore) {
				return err
			}
			err = v.all(cmd.Context())
			if err = errors.Join(err, v.printFindings(cmd.ErrOrStderr())); err != nil {
				return err
			}
			return printResult(cmd, output, v.objects, named(cmd, strings.Join(v.accepted, "\n")))
		},
	}
	in.bind(cmd)
	bindOutput(cmd, &output, "if all is valid, print the objects, and each dataset's proof, as json or yaml")
	cmd.Flags().BoolVar(&v.strict, "strict", false, "fail on warnings too")
	cmd.Flags().BoolVar(&v.everyCase, "all", false, "list every case of a finding, and not only the first few")
	cmd.Flags().BoolVar(&v.askJudge, "judge", false, "also put the references and counterexamples to the judge of each run and gate")
	return cmd
}

// validation holds the checks that need more than one object.
type validation struct {
	strict, everyCase, askJudge bool
	// judged says that the files named a judge to ask.
	judged bool

	bundle   *manifest.Bundle
	store    *store.Store // nil if there is none
	accepted []string
	objects  []validObject
	proven   []provenDataset
	problems strict.Problems
}

// validObject is what -o says of one that was accepted.
type validObject struct {
	Kind      string                    `json:"kind"`
	Name      string                    `json:"name"`
	Dataset   *v1alpha1.DatasetIdentity `json:"dataset,omitempty"`
	Scenarios int                       `json:"scenarios,omitempty"`
	Trials    int32                     `json:"k,omitempty"`
	Proof     *v1alpha1.Proof           `json:"proof,omitempty"`
}

func (v *validation) all(ctx context.Context) error {
	for i := range v.bundle.Datasets {
		v.dataset(ctx, &v.bundle.Datasets[i])
		if err := v.prove(ctx, &v.bundle.Datasets[i]); err != nil {
			return err
		}
	}
	for _, run := range v.bundle.Runs {
		spec := &run.Object.Spec
		v.target(run.Place+": spec.", &spec.RunSettings, &spec.Target.Connection, spec.Target.Model)
		v.run(ctx, run.Place+": spec.", v1alpha1.KindEvalRun, run.Object.Name, run.Object.Namespace, &spec.RunSettings, spec.Target.Candidate != nil)
	}
	for _, gate := range v.bundle.Gates {
		v.target(gate.Place+": spec.run.", &gate.Object.Spec.Run.RunSettings, &gate.Object.Spec.Run.Target.Connection, gate.Object.Spec.Run.Target.Model)
		if problems, refused := errors.AsType[strict.Problems](production.Validate(gate.Object)); refused {
			v.problems.Include(gate.Place, problems)
		}
		v.run(ctx, gate.Place+": spec.run.", v1alpha1.KindReleaseGate, gate.Object.Name, gate.Object.Namespace, &gate.Object.Spec.Run.RunSettings, true)
	}
	for _, decision := range v.bundle.Decisions {
		v.accepted = append(v.accepted, "ok  ReleaseDecision "+decision.Object.Name)
		v.objects = append(v.objects, validObject{Kind: v1alpha1.KindReleaseDecision, Name: decision.Object.Name})
	}
	if len(v.accepted) == 0 && len(v.problems) == 0 {
		return errors.New("the files hold no EvalDataset, EvalRun, ReleaseGate or scenario")
	}
	if v.askJudge && !v.judged && len(v.problems) == 0 {
		return errors.New("--judge needs a run or a gate with a judge among the files")
	}
	return v.problems.Err()
}

func (v *validation) target(in string, settings *v1alpha1.RunSettings, connection *v1alpha1.Connection, model *v1alpha1.Model) {
	if err := validateRun(in, settings, connection, model); err != nil {
		v.problems.Add("", "%v", err)
	}
}

func (v *validation) dataset(ctx context.Context, given *manifest.Dataset) {
	v.accepted = append(v.accepted, fmt.Sprintf("ok  EvalDataset %s: %d scenarios", report.Dataset(given.DatasetIdentity), len(given.Content.Scenarios)))
	if v.store == nil || given.Version == "" {
		return
	}
	frozen, err := v.store.Version(ctx, localNamespace, v1alpha1.DatasetReference{Name: given.Name, Version: given.Version})
	if err == nil && frozen != given.Digest {
		err = &store.FrozenError{Version: given.Version, Frozen: frozen, Now: given.Digest}
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		v.problems.Add(given.Place, "%v", err)
	}
}

func (v *validation) run(ctx context.Context, in, kind, name, namespace string, run *v1alpha1.RunSettings, forGate bool) {
	found, err := findDataset(ctx, v.bundle, v.store, namespace, run.Dataset)
	if err != nil {
		v.problems.Add(in+"dataset", "%v", err)
		return
	}
	if forGate && found.Version == "" {
		v.problems.Add(in+"dataset", "%s is a draft, and gates refuse drafts; set its spec.version", found.Name)
	}
	selected := found.Content.Select(run.Select, forGate)
	v.runnable(in, run, selected.Scenarios)
	var counted int64
	for _, entry := range selected.Scenarios {
		if !entry.Explores && verdict.Counted(entry.Risk, entry.Tier, run.Policy) {
			counted++
		}
	}
	needed, possible := stats.ScenariosToClear(1, *run.Policy.MinPassRate)
	switch {
	case len(selected.UnknownIDs) > 0:
		v.problems.Add(in+"select.ids", "dataset %s has no scenario %s; correct or remove it", found.Name, strings.Join(selected.UnknownIDs, ", "))
	case len(selected.UnknownTags) > 0:
		v.problems.Add(in+"select.tags", "no scenario of %s has the tag %s; correct or remove it", found.Name, strings.Join(selected.UnknownTags, ", "))
	case selected.MatchedNothing:
		v.problems.Add(in+"select", "matches no scenario of %s, so the run could never pass; widen it", found.Name)
	case counted == 0:
		v.problems.Add(in+"select", "holds only low-risk scenarios, so the run could never pass; add one of medium or high risk")
	case run.Policy.LowerBound && !possible:
		v.problems.Add(in+"policy.lowerBound", "no band's lower end reaches %v, so the run could never pass; lower minPassRate", *run.Policy.MinPassRate)
	case run.Policy.LowerBound && counted < needed:
		v.problems.Add(in+"policy.lowerBound", "even a flawless run needs %d counted scenarios to clear minPassRate %v, and this has %d; add some, or lower it",
			needed, *run.Policy.MinPassRate, counted)
	}
	scenarios := len(selected.Scenarios)
	v.accepted = append(v.accepted, fmt.Sprintf("ok  %s %s: n=%d, k=%d, %d trials", kind, name, scenarios, run.Trials, scenarios*int(run.Trials)))
	v.objects = append(v.objects, validObject{Kind: kind, Name: name, Dataset: &found.DatasetIdentity, Scenarios: scenarios, Trials: run.Trials})
	if v.askJudge && run.Judge != nil {
		v.judgeExamples(ctx, in, run.Judge, selected.Scenarios)
	}
}

// runnable reports the first scenario that the run could not ask, and the first that it could not grade.
func (v *validation) runnable(in string, run *v1alpha1.RunSettings, scenarios []dataset.Entry) {
	if err := dataset.Unasked(scenarios); err != nil {
		v.problems.Add(in+"dataset", "%v, or leave it out with select", err)
	}
	for _, entry := range scenarios {
		if run.Judge == nil && entry.Judged && proof.NeedsJudge(entry.Scenario()) {
			v.problems.Add(in+"judge", "is required, since scenario %q has rubrics; name the model that answers them", entry.ID)
			return
		}
	}
}
