package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/store"
)

func newQueueCommand() *cobra.Command {
	var archive archiveFlags
	cmd := &cobra.Command{Use: "queue", Short: "Line production traces up for review, by generalists or by domain experts", RunE: needsCommand}
	archive.bind(cmd)
	cmd.AddCommand(newQueueAddCommand(&archive), newQueueListCommand(&archive), newQueueShowCommand(&archive), newQueueRemoveCommand(&archive))
	return cmd
}

func newQueueAddCommand(archive *archiveFlags) *cobra.Command {
	var queue production.Queue
	var output string
	cmd := &cobra.Command{
		Use:     "add NAME",
		Short:   "Store a filter. A trace waits while it fits and has no label from the queue's reviewers",
		Example: "  evalatch queue add unhappy --feedback down --since 168h\n  evalatch queue add dosing --feature dosing --score-below 1 --experts -n clinic",
		Args:    exactlyOne("queue"),
	}
	filterOf := bindTraceFilter(cmd)
	bindOutput(cmd, &output, "print the queue as json or yaml")
	cmd.Flags().BoolVar(&queue.Experts, "experts", false, "its reviewers are domain experts, and not generalists")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// This names a bad value by its flag.
		if _, err := filterOf(); err != nil {
			return err
		}
		queue.Name, queue.Filter = args[0], map[string]string{}
		for name, values := range writtenTraceFilter(cmd) {
			queue.Filter[name] = values[0]
		}
		if _, problems := queue.FilterAt(time.Now()); problems != nil {
			return problems.Err()
		}
		return archive.use(cmd, func(open *openArchive) error {
			if err := open.AddQueue(cmd.Context(), queue); err != nil {
				return err
			}
			added, err := open.Queue(cmd.Context(), queue.Name)
			if err == nil {
				err = printResult(cmd, output, added, describeQueue(added))
			}
			return err
		})
	}
	return cmd
}

func describeQueue(queue *store.QueueStatus) string {
	return fmt.Sprintf("queue %s has %s for %s", queue.Name, report.Plural(queue.Waiting, "trace"), queue.Reviewers())
}

func newQueueListCommand(archive *archiveFlags) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the queues, with how many traces wait in each",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return archive.use(cmd, func(open *openArchive) error {
				queues, err := open.Queues(cmd.Context())
				if err != nil {
					return err
				}
				return printQueues(cmd, output, queues)
			})
		},
	}
	bindOutput(cmd, &output, "print them as json or yaml")
	return cmd
}

func printQueues(cmd *cobra.Command, output string, queues []store.QueueStatus) error {
	if output != "" {
		return encodeAs(cmd.OutOrStdout(), output, append([]store.QueueStatus{}, queues...))
	}
	if len(queues) == 0 {
		cmd.PrintErrln(named(cmd, "there is no queue; make one with evalatch queue add"))
	}
	rows := make([][]string, len(queues))
	for i, queue := range queues {
		var flags []string
		for _, name := range production.Parameters() {
			if value, given := queue.Filter[name]; given {
				flags = append(flags, "--"+flagOfFacet(name), value)
			}
		}
		rows[i] = []string{queue.Name, queue.Reviewers(), strconv.Itoa(queue.Waiting), cmp.Or(strings.Join(flags, " "), "(all traces)")}
	}
	return printTable(cmd.OutOrStdout(), "QUEUE\tREVIEWERS\tWAITING\tFILTER", rows)
}

func newQueueShowCommand(archive *archiveFlags) *cobra.Command {
	var output string
	var limit int
	cmd := &cobra.Command{
		Use:   "show NAME",
		Short: "List the traces that wait in a queue, the newest first and without their grades",
		Args:  exactlyOne("queue"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return archive.use(cmd, func(open *openArchive) error {
				queue, err := open.Queue(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				cmd.PrintErrln(describeQueue(queue))
				found, err := newestSummaries(cmd, limit, func(paging store.Paging) (store.Page[production.Trace], error) {
					return open.Waiting(cmd.Context(), store.QueueQuery{Name: queue.Name, Paging: paging})
				})
				if err != nil {
					return err
				}
				return printWaiting(cmd, output, found)
			})
		},
	}
	bindOutput(cmd, &output, "print the summaries as json or yaml")
	cmd.Flags().IntVar(&limit, "limit", 50, "the most traces to list; 0 for all")
	return cmd
}

func printWaiting(cmd *cobra.Command, output string, found []production.Summary) error {
	if output != "" {
		return encodeAs(cmd.OutOrStdout(), output, found)
	}
	rows := make([][]string, len(found))
	for i, t := range found {
		rows[i] = []string{t.ID, t.Time.UTC().Format(time.DateTime), t.Feature, strconv.Itoa(int(t.Steps)), t.Feedback, t.Preview}
	}
	return printTable(cmd.OutOrStdout(), "TRACE\tTIME (UTC)\tFEATURE\tCALLS\tFEEDBACK\tINPUT", rows)
}

func newQueueRemoveCommand(archive *archiveFlags) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "remove NAME",
		Short: "Remove a queue. Its traces and their labels stay",
		Args:  exactlyOne("queue"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return archive.use(cmd, func(open *openArchive) error {
				queue, err := open.Queue(cmd.Context(), args[0])
				if err == nil {
					err = open.RemoveQueue(cmd.Context(), queue.Queue)
				}
				if err == nil {
					err = printResult(cmd, output, queue.Queue, "removed queue "+queue.Name)
				}
				return err
			})
		},
	}
	bindOutput(cmd, &output, "print the removed queue as json or yaml")
	return cmd
}
