package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

var scoreOutcomes = []trace.Outcome{trace.Pass, trace.Fail, trace.TestError}

type scoreLister struct {
	archive archiveFlags
	filter  store.ScoreFilter
	output  string
}

func newScoreCommand() *cobra.Command {
	var l scoreLister
	list := &cobra.Command{Use: "list", Short: "Print the scores, newest first", Args: cobra.NoArgs, RunE: l.run}
	flags := list.Flags()
	flags.StringVar(&l.filter.Origin, "origin", "", "only those of this program, such as a checker's name")
	flags.StringVar(&l.filter.Trace, "trace", "", "only those of this trace")
	flags.StringVar((*string)(&l.filter.Outcome), "outcome", "", "only Pass, Fail or TestError")
	flags.IntVar(&l.filter.Limit, "limit", 50, "the most to print; 0 for all")
	bindOutput(list, &l.output, "print the scores as json or yaml")

	cmd := &cobra.Command{Use: "score", Short: "Read the scores that programs gave outside a run", RunE: needsCommand}
	l.archive.bind(cmd)
	cmd.AddCommand(list)
	return cmd
}

func (l *scoreLister) run(cmd *cobra.Command, _ []string) error {
	var problems strict.Problems
	if l.filter.Outcome != "" {
		strict.OneOf(&problems, "--outcome", l.filter.Outcome, scoreOutcomes...)
	}
	if l.filter.Limit < 0 {
		problems.Add("--limit", "must be 0 or more")
	}
	if problems != nil {
		return problems
	}
	return l.archive.use(cmd, func(open *openArchive) error {
		scores, err := l.read(cmd.Context(), open)
		if err != nil {
			return err
		} else if l.output != "" {
			return encodeAs(cmd.OutOrStdout(), l.output, scores)
		}
		return l.print(cmd.OutOrStdout(), scores)
	})
}

func (l *scoreLister) read(ctx context.Context, archive store.Archive) ([]label.OutsideScore, error) {
	scores := []label.OutsideScore{}
	for score, err := range store.All(func(after string) (store.Page[label.OutsideScore], error) {
		l.filter.After = after
		return archive.Scores(ctx, l.filter)
	}) {
		if err != nil {
			return nil, err
		}
		if scores = append(scores, score); len(scores) == l.filter.Limit {
			break
		}
	}
	return scores, nil
}

func (l *scoreLister) print(w io.Writer, scores []label.OutsideScore) error {
	var rows [][]string
	outcomes := map[trace.Outcome]int{}
	for _, score := range scores {
		var why string
		if _, deciding := trace.Conclude(score.Scores); len(deciding) > 0 {
			why = deciding[0].Check + ": " + deciding[0].Reason
		}
		rows = append(rows, []string{score.Time.Format(time.RFC3339), score.Origin, score.Trace, string(score.Outcome), why})
		outcomes[score.Outcome]++
	}
	if err := printTable(w, "TIME\tORIGIN\tTRACE\tOUTCOME\tWHY", rows); err != nil {
		return err
	}
	summary := report.Plural(len(scores), "score")
	if len(scores) > 0 && len(scores) == l.filter.Limit {
		summary += "; --limit 0 prints all"
	}
	_, err := fmt.Fprintf(w, "%s\n%s", summary, tally("outcomes", scoreOutcomes, outcomes))
	return err
}
