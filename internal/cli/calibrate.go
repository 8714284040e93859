package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/calibration"
	"github.com/evalatch/evalatch/internal/judge"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/review"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trial"
)

type calibrateOptions struct {
	inputs
	archive archiveFlags
	output  string
}

func newCalibrateCommand() *cobra.Command {
	var options calibrateOptions
	cmd := &cobra.Command{
		Use:   "calibrate RUN | -f FILE...",
		Short: "Measure a judge against people's labels",
		Long: "Put the labelled traces to a judge, store its answers, and report how far it agrees with people, rubric by rubric.\n" +
			"The judge and the rubrics are those of a stored run, or of a run or gate and its dataset in the files.\n\n" +
			"Exit codes: 0 calibrated, 1 it missed the bar, 2 too little to tell, 3 bad input or usage.",
		Example: "  evalatch calibrate nightly\n  evalatch calibrate -f dataset.yaml -f gate.yaml --remote",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(options.files) == 0 && len(args) != 1 {
				return errors.New("name one run, or give a dataset and a run or gate with -f")
			}
			return options.archive.use(cmd, func(archive *openArchive) error { return options.calibrate(cmd, args, archive) })
		},
	}
	options.bind(cmd)
	options.archive.bind(cmd)
	bindOutput(cmd, &options.output, "print the figures and every disagreement as json or yaml")
	return cmd
}

func (o *calibrateOptions) calibrate(cmd *cobra.Command, args []string, archive store.Archive) error {
	spec, uses, err := o.judgeAndRubrics(cmd, args, archive)
	switch {
	case err != nil:
		return err
	case spec == nil:
		return errors.New("the run has no judge; add one, and give the files with -f")
	case len(uses) == 0:
		return errors.New("the dataset has no rubric for a judge to answer")
	}
	asked, err := judge.New(spec, 1)
	if err != nil {
		return err
	}
	defer asked.Close()
	reports, warnings, err := review.Examine(cmd.Context(), archive, spec, asked, uses)
	for _, warning := range warnings {
		cmd.PrintErrln("warning:", v1alpha1.Printable(warning))
	}
	if cmd.Context().Err() != nil {
		err = errInterrupted
	}
	if err != nil {
		return &exitError{exitInconclusive, err}
	}
	if o.output == "" {
		err = report.Calibration(adviser{cmd, cmd.OutOrStdout()}, spec.Name, reports, wantsColour(cmd.OutOrStdout()))
	} else {
		err = encodeAs(cmd.OutOrStdout(), o.output, reports)
	}
	if err != nil {
		return err
	}
	return exitForTrust(reports)
}

// exitForTrust goes by the rubrics that can block a release, or by all if none can.
func exitForTrust(leastTrustedFirst []calibration.Report) error {
	switch leastTrustedFirst[max(slices.IndexFunc(leastTrustedFirst, func(r calibration.Report) bool { return r.Counted }), 0)].Trust {
	case v1alpha1.Calibrated:
		return nil
	case v1alpha1.MissedBar:
		return &exitError{code: exitFailed}
	default:
		return &exitError{code: exitInconclusive}
	}
}

func (o *calibrateOptions) judgeAndRubrics(cmd *cobra.Command, args []string, archive store.Archive) (*v1alpha1.Judge, []calibration.Use, error) {
	if len(o.files) == 0 {
		run, err := archive.Run(cmd.Context(), args[0])
		if err != nil {
			return nil, nil, err
		}
		return review.JudgeOf(cmd.Context(), archive, run)
	}
	bundle, err := o.load(cmd, args, trial.NewCompiler())
	if err != nil {
		return nil, nil, err
	}
	settings, err := settingsIn(bundle, nil)
	if err != nil || settings == nil {
		return nil, nil, cmp.Or(err, errors.New("the files hold no EvalRun or ReleaseGate; add the one with the judge"))
	}
	given, found := bundle.Dataset("", settings.Dataset.Name)
	if !found || (settings.Dataset.Version != "" && settings.Dataset.Version != given.Version) {
		content, err := archive.Version(cmd.Context(), settings.Dataset)
		if err != nil {
			return nil, nil, fmt.Errorf("dataset %s is not in the files at that version; add its file with -f (%w)", settings.Dataset.Name, err)
		}
		given = &manifest.Dataset{Content: content}
	}
	run := &v1alpha1.EvalRunSpec{RunSettings: *settings}
	if len(bundle.Gates) > 0 {
		run.Target.Candidate = &v1alpha1.CandidateReference{}
	}
	return settings.Judge, calibration.Uses(given.Content, run), nil
}
