package cli

import (
	"context"
	"fmt"
	"iter"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/store"
)

// bindTraceFilter adds a flag for each part of a filter, and returns what reads them.
func bindTraceFilter(cmd *cobra.Command) func() (production.Filter, error) {
	flags := cmd.Flags()
	flags.StringArray("since", nil, "only traces from this time on: 24h, 2027-01-02 or 2027-01-02T15:04:05Z")
	flags.StringArray("until", nil, "only traces before this time")
	flags.StringArray("score-below", nil, "only traces in which a smaller share of the online checks held")
	for _, facet := range production.Facets {
		help := "only traces " + facet.Help
		if facet.Choices != nil {
			help += ": " + strings.Join(facet.Choices, ", ")
		}
		flags.StringArray(flagOfFacet(facet.Name), nil, help)
	}
	return func() (production.Filter, error) {
		filter, problems := production.ParseFilter(writtenTraceFilter(cmd), time.Now())
		// Not in the filter's own rules, since a saved queue may come to this as time passes.
		if !filter.Until.IsZero() && !filter.Since.Before(filter.Until) {
			problems.Add("since", "is not before --until, so no trace fits; swap them")
		}
		for i := range problems {
			problems[i].Place = "--" + flagOfFacet(problems[i].Place)
		}
		return filter, problems.Err()
	}
}

// writtenTraceFilter is what was given for the flags of bindTraceFilter.
func writtenTraceFilter(cmd *cobra.Command) url.Values {
	query, flags := url.Values{}, cmd.Flags()
	for _, name := range production.Parameters() {
		if flags.Changed(flagOfFacet(name)) {
			values, _ := flags.GetStringArray(flagOfFacet(name)) // bindTraceFilter added it
			query[name] = append(values, "")[:max(len(values), 1)]
		}
	}
	return query
}

// flagOfFacet steps aside for kubectl's --cluster.
func flagOfFacet(name string) string {
	if name == "cluster" {
		return "in-cluster"
	}
	return name
}

// allTraces yields those that a query finds, the newest first.
func allTraces(ctx context.Context, archive store.Archive, query store.TraceQuery) iter.Seq2[production.Trace, error] {
	return store.All(func(after string) (store.Page[production.Trace], error) {
		query.After = after
		return archive.Traces(ctx, query)
	})
}

func newTraceListCommand() *cobra.Command {
	var archive archiveFlags
	var output string
	var limit int
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "Find production traces, the newest first",
		Long:    "Find production traces, the newest first. Those of one --thread are listed in the order of the conversation.",
		Example: "  evalatch trace list --outcome Fail --since 24h\n  evalatch trace list --tool refund --feedback down -n shop",
		Args:    cobra.NoArgs,
	}
	filterOf := bindTraceFilter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		filter, err := filterOf()
		if err != nil {
			return err
		}
		return archive.use(cmd, func(open *openArchive) error {
			found, err := newestSummaries(cmd, limit, func(paging store.Paging) (store.Page[production.Trace], error) {
				return open.Traces(cmd.Context(), store.TraceQuery{Filter: filter, Paging: paging})
			})
			if err != nil {
				return err
			}
			if filter.Facets["thread"] != "" {
				slices.Reverse(found)
			}
			return printSummaries(cmd, output, found)
		})
	}
	archive.bind(cmd)
	bindOutput(cmd, &output, "print the summaries as json or yaml")
	cmd.Flags().IntVar(&limit, "limit", 50, "the most traces to list; 0 for all")
	return cmd
}

// newestSummaries reads pages up to the --limit, and says so if there are more.
func newestSummaries(cmd *cobra.Command, limit int, read func(store.Paging) (store.Page[production.Trace], error)) ([]production.Summary, error) {
	if limit < 0 {
		return nil, fmt.Errorf("--limit is %d; give 0 for all", limit)
	}
	found := []production.Summary{}
	for t, err := range store.All(func(after string) (store.Page[production.Trace], error) {
		return read(store.Paging{After: after, Limit: limit + min(limit, 1)})
	}) {
		if err != nil {
			return nil, err
		}
		if len(found) == limit && limit > 0 {
			cmd.PrintErrf("these are the newest %d; --limit 0 lists all\n", limit)
			break
		}
		found = append(found, t.Summary)
	}
	return found, nil
}

func printSummaries(cmd *cobra.Command, output string, found []production.Summary) error {
	if output != "" {
		return encodeList(cmd.OutOrStdout(), output, found)
	}
	if len(found) == 0 {
		cmd.PrintErrln("no trace was found")
	}
	rows := make([][]string, len(found))
	for i, t := range found {
		outcome := strings.TrimSpace(string(t.Outcome) + " " + strings.Join(t.FailedBy, ","))
		rows[i] = []string{t.ID, t.Time.UTC().Format(time.DateTime), t.Thread, t.Version, strconv.Itoa(int(t.Steps)), strconv.Itoa(int(t.Errors)), outcome, t.Feedback, t.Preview}
	}
	return printTable(cmd.OutOrStdout(), "TRACE\tTIME (UTC)\tTHREAD\tVERSION\tCALLS\tERRORS\tOUTCOME\tFEEDBACK\tINPUT", rows)
}

func newTraceGetCommand() *cobra.Command {
	var archive archiveFlags
	var output string
	cmd := &cobra.Command{
		Use:   "get TRACE",
		Short: "Print a production trace whole: its prompts, events and evaluations",
		Args:  exactlyOne("trace"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return archive.use(cmd, func(open *openArchive) error {
				t, err := open.Trace(cmd.Context(), label.ParseTraceID(args[0]))
				if err != nil {
					return err
				}
				return encodeAs(cmd.OutOrStdout(), output, t)
			})
		},
	}
	archive.bind(cmd)
	output = "yaml"
	bindOutput(cmd, &output, "json or yaml")
	return cmd
}
