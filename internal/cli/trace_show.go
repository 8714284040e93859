package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
)

// recentRuns is how many runs are searched for a failure that left no trace.
const recentRuns = 100

// worstFirst is the order in which a scenario's trials are worth a look.
var worstFirst = []trace.Outcome{trace.Fail, trace.TestError, trace.Pass, trace.NotRun}

type showOptions struct {
	archive       archiveFlags
	run, scenario string
	trial         int
	whole         bool
	output        string
}

func newTraceShowCommand() *cobra.Command {
	var o showOptions
	cmd := &cobra.Command{
		Use:   "show [TRACE]",
		Short: "Draw a trace as a tree, with the failing event marked",
		Long: "Draw a trial or a production trace as a tree, with each broken check under the event that broke it.\n" +
			"Without an id it shows the worst trial of the latest run, or of the one that --run names.",
		Example: "  evalatch trace show\n  evalatch trace show 4bf92f3577b34da6a3ce929d0e0e4736 -n shop\n" +
			"  evalatch trace show --run nightly --scenario refund-needs-approval --trial 2",
		Args: cobra.MaximumNArgs(1),
		RunE: o.show,
	}
	o.archive.bind(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.run, "run", "", "a run's name or UID; by default the latest run")
	flags.StringVar(&o.scenario, "scenario", "", "a scenario of that run; by default its worst")
	flags.IntVar(&o.trial, "trial", 0, "a trial of that scenario, from 0; by default its worst")
	flags.BoolVar(&o.whole, "all", false, "cut nothing short, and give the reasons of the checks that held")
	bindOutput(cmd, &o.output, "print the trace as json or yaml")
	return cmd
}

func (o *showOptions) show(cmd *cobra.Command, args []string) error {
	flags := cmd.Flags()
	if len(args) > 0 && slices.ContainsFunc([]string{"run", "scenario", "trial"}, flags.Changed) {
		return errors.New("a trace's id says which trial it is; leave out either it, or --run, --scenario and --trial")
	} else if flags.Changed("trial") && o.scenario == "" {
		return errors.New("--trial needs --scenario")
	}
	return o.archive.use(cmd, func(open *openArchive) error {
		var subject *label.Subject
		var err error
		if len(args) > 0 {
			subject, err = subjectByID(cmd.Context(), open, label.ParseTraceID(args[0]))
		} else {
			subject, err = o.subjectOfRun(cmd.Context(), open, flags.Changed("trial"))
		}
		if err != nil {
			return err
		}
		story, err := inspect.Tell(subject)
		if err != nil {
			return err
		} else if o.output != "" {
			return encodeAs(cmd.OutOrStdout(), o.output, story)
		}
		return report.Story(cmd.OutOrStdout(), story, report.Style{Colour: wantsColour(cmd.OutOrStdout()), Whole: o.whole})
	})
}

// subjectByID also finds a failure that a status names and that got no reply, as after a 500.
func subjectByID(ctx context.Context, archive store.Archive, id string) (*label.Subject, error) {
	subject, missing := archive.Subject(ctx, id)
	if !errors.Is(missing, store.ErrNotFound) {
		return subject, missing
	}
	recent, err := archive.Runs(ctx, store.RunFilter{Paging: store.Paging{Limit: recentRuns}})
	if err != nil {
		return nil, err
	}
	for _, record := range recent.Items {
		if record.Result == nil {
			continue
		}
		if at := slices.IndexFunc(record.Result.Failures, func(f v1alpha1.Failure) bool { return f.Trace == id }); at >= 0 {
			return inspect.Subject(ctx, archive, &record, record.Result.Failures[at].Scenario, id)
		}
	}
	return nil, fmt.Errorf("%w; give the whole id, or name the trial with --run and --scenario", missing)
}

func (o *showOptions) subjectOfRun(ctx context.Context, archive store.Archive, numbered bool) (*label.Subject, error) {
	run, err := loadRun(ctx, archive, o.run)
	if err != nil {
		return nil, err
	}
	id := o.scenario
	if id == "" {
		id = run.Worst()
	}
	scenario, err := scenarioOf(run, id)
	if err != nil {
		return nil, err
	}
	trials := scenario.Trials
	if numbered {
		if o.trial < 0 || o.trial >= len(trials) {
			return nil, fmt.Errorf("--trial is %d, and scenario %s has %d, counted from 0", o.trial, id, len(trials))
		}
		trials = trials[o.trial : o.trial+1]
	}
	return tellingSubject(ctx, archive, run, id, trials, worstFirst)
}

// findRun takes no name for the latest run.
func findRun(ctx context.Context, archive store.Archive, name string) (*store.RunRecord, error) {
	if name != "" {
		return archive.Run(ctx, name)
	}
	latest, err := archive.Runs(ctx, store.RunFilter{Paging: store.Paging{Limit: 1}})
	if err != nil {
		return nil, err
	} else if len(latest.Items) == 0 {
		return nil, errors.New("the store has no run")
	}
	return &latest.Items[0], nil
}

func loadRun(ctx context.Context, archive store.Archive, name string) (*inspect.Run, error) {
	record, err := findRun(ctx, archive, name)
	if err != nil {
		return nil, err
	}
	return inspect.Load(ctx, archive, record)
}

func scenarioOf(run *inspect.Run, id string) (*inspect.Scenario, error) {
	if run.Swept() {
		return nil, fmt.Errorf("run %s: %w", run.Record.Name, inspect.ErrSwept)
	} else if scenario := run.Find(id); scenario != nil {
		return scenario, nil
	} else if id == "" {
		return nil, fmt.Errorf("run %s has no stored trial", run.Record.Name)
	}
	return nil, fmt.Errorf("run %s has no scenario %q", run.Record.Name, id)
}

func tellingSubject(ctx context.Context, archive store.Archive, run *inspect.Run, scenario string, trials []inspect.Trial, order []trace.Outcome) (*label.Subject, error) {
	trial := inspect.Telling(trials, order...)
	if trial == nil {
		return nil, fmt.Errorf("run %s has no stored attempt at that trial of %s; it may have stopped early", run.Record.Name, scenario)
	}
	return run.Subject(ctx, archive, scenario, trial.Trace)
}
