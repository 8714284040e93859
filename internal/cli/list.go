package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/kubeapi"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/verdict"
)

func newListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List runs, here or on a cluster, or gates", RunE: needsCommand}
	var cluster kubeapi.Options
	gates := newGateListCommand(&cluster, "gates", "list gates")
	bindKubeconfig(gates, &cluster)
	cmd.AddCommand(newRunListCommand(), gates)
	return cmd
}

// listedRun is the same for a stored run and an EvalRun.
type listedRun struct {
	Name    string                    `json:"name"`
	UID     string                    `json:"uid"`
	Time    time.Time                 `json:"time"`
	Dataset v1alpha1.DatasetReference `json:"dataset"`
	// Verdict is absent until the run has ended.
	Verdict v1alpha1.Verdict      `json:"verdict,omitempty"`
	Reason  v1alpha1.Reason       `json:"reason,omitempty"`
	Trials  *v1alpha1.TrialCounts `json:"trials,omitempty"`
	Score   *v1alpha1.Score       `json:"score,omitempty"`
}

type runLister struct {
	archive archiveFlags
	filter  store.RunFilter
	stored  bool
	output  string
}

func newRunListCommand() *cobra.Command {
	var l runLister
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List runs, newest first",
		Long: "List the runs of a local store, or the EvalRuns of a namespace, newest first. Where several runs have one name,\n" +
			"commands take the latest; the ID names any of them.",
		Example: "  evalatch list runs\n  evalatch list runs -n shop --dataset support",
		Args:    cobra.NoArgs,
		RunE:    l.run,
	}
	l.archive.bind(cmd)
	flags := cmd.Flags()
	flags.StringVar(&l.filter.Name, "name", "", "only those of this name, or submitted under it")
	flags.StringVar((*string)(&l.filter.Dataset), "dataset", "", "only those of this dataset")
	flags.IntVar(&l.filter.Limit, "limit", 30, "the most to print; 0 for all")
	flags.BoolVar(&l.stored, "stored", false, "on a cluster, list the operator's store, which also has runs whose EvalRun is gone")
	bindOutput(cmd, &l.output, "print them as json or yaml")
	return cmd
}

func (l *runLister) run(cmd *cobra.Command, _ []string) error {
	if l.filter.Limit < 0 {
		return errors.New("--limit must be 0 or more")
	}
	return l.archive.use(cmd, func(open *openArchive) error {
		runs, err := l.read(cmd.Context(), open)
		switch {
		case err != nil:
			return err
		case l.output != "":
			return encodeAs(cmd.OutOrStdout(), l.output, runs)
		case len(runs) == 0:
			cmd.PrintErrln("no run was found")
		case len(runs) == l.filter.Limit:
			defer cmd.PrintErrf("these are the latest %d; --limit 0 prints all\n", len(runs))
		}
		rows := make([][]string, len(runs))
		for i, run := range runs {
			var trials string
			if run.Trials != nil {
				trials = fmt.Sprintf("%d/%d", run.Trials.Finished(), run.Trials.Planned)
			}
			rows[i] = slices.Concat([]string{run.Name, run.UID[:min(len(run.UID), store.ShortUID)], string(run.Verdict)},
				scoreCells(run.Score), []string{trials, versionName(run.Dataset), string(run.Reason), age(run.Time)})
		}
		return printTable(cmd.OutOrStdout(), "NAME\tID\tVERDICT\t"+scoreHeadings+"\tTRIALS\tDATASET\tREASON\tAGE", rows)
	})
}

func (l *runLister) read(ctx context.Context, open *openArchive) ([]listedRun, error) {
	runs := []listedRun{}
	if open.cluster != nil && !l.stored {
		objects, err := open.cluster.Runs(ctx)
		for i := range objects {
			object := &objects[i]
			if slices.Contains([]string{"", object.Name, object.Annotations[annotationSubmittedAs]}, l.filter.Name) &&
				(l.filter.Dataset == "" || l.filter.Dataset == object.Spec.Dataset.Name) {
				runs = append(runs, listRun(object.Name, string(object.UID), object.CreationTimestamp.UTC(), object.Spec.Dataset, &object.Status))
			}
		}
		slices.SortStableFunc(runs, func(a, b listedRun) int { return b.Time.Compare(a.Time) })
		return runs[:min(len(runs), cmp.Or(l.filter.Limit, len(runs)))], err
	}
	for record, err := range store.All(func(after string) (store.Page[store.RunRecord], error) {
		l.filter.After = after
		return open.Runs(ctx, l.filter)
	}) {
		if err != nil {
			return nil, err
		}
		ref := v1alpha1.DatasetReference{Name: record.Dataset.Name, Version: record.Dataset.Version}
		if runs = append(runs, listRun(record.Name, record.UID, record.StartTime, ref, record.Result)); len(runs) == l.filter.Limit {
			break
		}
	}
	return runs, nil
}

// listRun takes no status for a stored run that has not ended.
func listRun(name, uid string, at time.Time, ref v1alpha1.DatasetReference, status *v1alpha1.EvalRunStatus) listedRun {
	run := listedRun{Name: name, UID: uid, Time: at, Dataset: ref, Reason: "Unfinished"}
	if status == nil {
		return run
	}
	if status.Dataset != nil {
		run.Dataset.Version = status.Dataset.Version
	}
	run.Verdict, run.Reason, run.Trials = status.Verdict, status.State().Reason, status.Trials
	if status.Verdict != "" {
		run.Reason, run.Score = verdict.State(status).Reason, status.Score
	}
	return run
}

func versionName(ref v1alpha1.DatasetReference) string {
	if ref.Version == "" {
		return string(ref.Name)
	}
	return fmt.Sprint(ref.Name, "@", ref.Version)
}

const scoreHeadings = "N\tK\tRATE\tBAND"

func scoreCells(score *v1alpha1.Score) []string {
	if score == nil || score.Rate == nil {
		return make([]string, 4)
	}
	return []string{
		strconv.Itoa(int(score.N)), strconv.Itoa(int(score.K)), fmt.Sprintf("%.4f", *score.Rate), fmt.Sprintf("%.4f-%.4f", score.NoiseBand.Low, score.NoiseBand.High),
	}
}

func age(since time.Time) string { return duration.HumanDuration(time.Since(since)) }
