package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/pattern"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/store"
)

type clusterer struct {
	archive   archiveFlags
	output    string
	all, save bool
	minSize   int
}

func newTraceClusterCommand() *cobra.Command {
	var c clusterer
	cmd := &cobra.Command{
		Use:   "cluster",
		Short: "Group stored traces by how they failed",
		Long: "Group the stored traces that look failed by their failed checks, tool errors, loops, handoffs, labelled causes and the calls that they made.\n" +
			"A trace looks failed if it is labelled wrong, or has no label and a failed evaluation, a thumbs-down or a tool error.",
		Example: "  evalatch trace cluster --since 24h --save\n  evalatch trace list --in-cluster 3fa9c210",
		Args:    cobra.NoArgs,
	}
	filterOf := bindTraceFilter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		filter, err := filterOf()
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("min-size") && c.minSize < 1 {
			return fmt.Errorf("--min-size is %d; give 1 or more", c.minSize)
		}
		return c.archive.use(cmd, func(open *openArchive) error { return c.run(cmd, open, filter) })
	}
	c.archive.bind(cmd)
	flags := cmd.Flags()
	bindOutput(cmd, &c.output, "print the clusters, with all their traces, as json or yaml")
	flags.BoolVar(&c.all, "all", false, "take the traces that do not look failed too")
	flags.BoolVar(&c.save, "save", false, "store each trace's cluster, for --in-cluster and review queues")
	flags.IntVar(&c.minSize, "min-size", 0, "the fewest traces that make a cluster (default 2, or a thousandth of the traces)")
	return cmd
}

func (c *clusterer) run(cmd *cobra.Command, archive store.Archive, filter production.Filter) error {
	ctx := cmd.Context()
	all, err := archive.Labels(ctx)
	if err != nil {
		return err
	}
	var collection pattern.Collection
	var saved []store.Membership
	labels, found := label.ByTrace(all), 0
	for t, err := range allTraces(ctx, archive, store.TraceQuery{Filter: filter, Whole: true}) {
		if err != nil {
			return err
		}
		taken := c.all || pattern.LooksFailed(&t.Summary, labels[t.ID])
		if found++; taken {
			collection.Add(&t, labels[t.ID])
		}
		if c.save && (taken || t.Cluster != "") {
			saved = append(saved, store.Membership{Trace: t.ID, Cluster: t.Cluster})
		}
	}
	clusters := collection.Clusters(cmp.Or(c.minSize, collection.DefaultMinSize()))
	if found == 0 {
		cmd.PrintErrln("no trace was found")
	} else if left := found - collection.Len(); left > 0 {
		cmd.PrintErrf("left out %d of %s that do not look failed; --all takes them too\n", left, report.Plural(found, "trace"))
	}
	if c.save {
		if err := archive.SetClusters(ctx, changedMemberships(clusters, saved)); err != nil {
			return fmt.Errorf("%w; saving again stores the rest", err)
		}
	} else if len(clusters) > 0 && c.output == "" {
		defer cmd.PrintErrln(named(cmd, "with --save, `evalatch trace list --in-cluster ID` and review queues find a cluster's traces"))
	}
	if c.output != "" {
		return encodeAs(cmd.OutOrStdout(), c.output, clusters)
	}
	return printClusters(cmd.OutOrStdout(), clusters, collection.Len())
}

// changedMemberships also takes out of their clusters the traces that were looked at and are now in none.
// It keeps the order of saved, since the store rewrites neighbours fastest.
func changedMemberships(clusters []pattern.Cluster, saved []store.Membership) (changed []store.Membership) {
	now := map[string]string{}
	for _, cluster := range clusters {
		for _, id := range cluster.Traces {
			now[id] = cluster.ID
		}
	}
	for _, was := range saved {
		if now[was.Trace] != was.Cluster {
			changed = append(changed, store.Membership{Trace: was.Trace, Cluster: now[was.Trace]})
		}
	}
	return changed
}

func printClusters(w io.Writer, clusters []pattern.Cluster, total int) error {
	var text strings.Builder
	for _, cluster := range clusters {
		what := "each " + strings.Join(cluster.Signs, ", and ")
		if cluster.ID == pattern.Other {
			what = "like too few others"
		}
		fmt.Fprintf(&text, "%-8s  %s (%.0f%%): %s\n", cluster.ID, report.Plural(cluster.Size, "trace"), 100*float64(cluster.Size)/float64(total), v1alpha1.Printable(what))
		for _, trait := range cluster.Traits {
			fmt.Fprintf(&text, "          %s: %.0f%% here, %.0f%% elsewhere\n", v1alpha1.Printable(trait.Sign), 100*trait.Inside, 100*trait.Outside)
		}
		fmt.Fprintf(&text, "          such as %s\n", strings.Join(cluster.Examples, " "))
	}
	_, err := io.WriteString(w, text.String())
	return err
}
