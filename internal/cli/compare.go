package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
)

type compareOptions struct {
	archive  archiveFlags
	scenario string
	all      bool
	output   string
}

func newCompareCommand() *cobra.Command {
	var o compareOptions
	cmd := &cobra.Command{
		Use:   "compare [[BEFORE] AFTER]",
		Short: "Put two runs side by side",
		Long: "Put two runs side by side: their figures, the paired test, and the scenarios that differ. A run is given by name or UID.\n" +
			"AFTER is by default the latest run, and BEFORE the run it regraded, its baseline, or else the last complete run of its name or dataset.\n" +
			"It gives no verdict, and exits with 0 whatever it finds.",
		Example: "  evalatch compare\n  evalatch compare support-41 support-42 -n shop\n  evalatch compare nightly --scenario refund-needs-approval",
		Args:    optionalRuns(2),
		RunE:    o.compare,
	}
	o.archive.bind(cmd)
	cmd.Flags().StringVar(&o.scenario, "scenario", "", "line up what the agent did in one trial of this scenario from each run")
	cmd.Flags().BoolVar(&o.all, "all", false, "list every scenario that differs, and cut no arguments short")
	bindOutput(cmd, &o.output, "print the comparison as json or yaml")
	return cmd
}

func (o *compareOptions) compare(cmd *cobra.Command, args []string) error {
	out := cmd.OutOrStdout()
	style := report.Style{Colour: wantsColour(out), Whole: o.all}
	return o.archive.use(cmd, func(open *openArchive) error {
		before, after, err := loadPair(cmd.Context(), open, args)
		if err != nil {
			return err
		}
		if o.scenario == "" {
			if o.output != "" {
				return encodeAs(out, o.output, inspect.Compare(before, after))
			}
			return report.Comparison(out, inspect.Compare(before, after), style)
		}
		pair, err := o.stories(cmd.Context(), open, before, after)
		if err != nil {
			return err
		} else if o.output != "" {
			return encodeAs(out, o.output, pair)
		}
		return report.Trajectories(out, pair.Before, pair.After, style)
	})
}

func loadPair(ctx context.Context, archive store.Archive, names []string) (before, after *inspect.Run, err error) {
	names = append(make([]string, 2-len(names)), names...)
	if after, err = loadRun(ctx, archive, names[1]); err != nil {
		return nil, nil, err
	}
	var record *store.RunRecord
	if names[0] != "" {
		record, err = archive.Run(ctx, names[0])
	} else if record, err = inspect.Predecessor(ctx, archive, after.Record); errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%w; name two runs", err)
	}
	switch {
	case err != nil:
		return nil, nil, err
	case record.UID == after.Record.UID:
		return nil, nil, fmt.Errorf("both are the latest run %s; name it once to compare it with the one before, or give the other's UID", record.Name)
	}
	before, err = inspect.LoadWith(ctx, archive, record, after.Content)
	return before, after, err
}

type storyPair struct {
	Before *inspect.Story `json:"before"`
	After  *inspect.Story `json:"after"`
}

// stories takes the later run's worst trial, and one of the earlier that ended otherwise if it can.
func (o *compareOptions) stories(ctx context.Context, archive store.Archive, before, after *inspect.Run) (pair storyPair, err error) {
	tell := func(run *inspect.Run, order []trace.Outcome) (*inspect.Story, error) {
		scenario, err := scenarioOf(run, o.scenario)
		if err != nil {
			return nil, err
		}
		subject, err := tellingSubject(ctx, archive, run, o.scenario, scenario.Trials, order)
		if err != nil {
			return nil, err
		}
		return inspect.Tell(subject)
	}
	if pair.After, err = tell(after, worstFirst); err != nil {
		return pair, err
	}
	order := worstFirst
	if pair.After.Outcome != trace.Pass {
		order = append([]trace.Outcome{trace.Pass}, order...)
	}
	pair.Before, err = tell(before, order)
	return pair, err
}
