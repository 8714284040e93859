package cli

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/ui"
)

// defaultUIPort is fixed, so that a bookmark still leads to its page after the next start.
const defaultUIPort = 7411

type uiOptions struct {
	archive archiveFlags
	labeller
	port uint16
}

func newUICommand() *cobra.Command {
	var o uiOptions
	cmd := &cobra.Command{
		Use:   "ui [RUN]",
		Short: "Browse gates, runs and traces, and review traces, in a web browser",
		Long: "Serve the web UI for a local store or a namespace, until it is interrupted. It prints a link to open, which leads to RUN if one is named.\n" +
			"It listens on 127.0.0.1 and acts with your own rights. The link holds a token that is new at each start, so keep it to yourself.",
		Example: "  evalatch ui\n  evalatch ui nightly --store ci.db\n  evalatch ui -n shop",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.archive.use(cmd, func(open *openArchive) error { return o.serve(cmd, open, args) })
		},
	}
	o.archive.bind(cmd)
	cmd.Flags().Uint16Var(&o.port, "port", defaultUIPort, "the port on 127.0.0.1; 0 takes a free one")
	cmd.Flags().StringVar(&o.user, "by", "", "who gives labels in a local store; by default you, as the system knows you")
	return cmd
}

func (o *uiOptions) serve(cmd *cobra.Command, open *openArchive, args []string) (err error) {
	ctx := cmd.Context()
	options := ui.Options{Archive: open.Archive, Cluster: open.cluster, Place: store.Describe(o.archive.store), Token: rand.Text()}
	if open.cluster != nil {
		options.Place = open.cluster.Namespace
	}
	if options.User, err = o.name(ctx, open); err != nil {
		return err
	}
	// The token is in the fragment, which a browser sends to nobody.
	link := url.URL{Scheme: "http", Path: "/", Fragment: "token=" + options.Token}
	if len(args) > 0 {
		run, err := open.Run(ctx, args[0])
		if err != nil {
			return err
		}
		link.Path = "/runs/" + run.UID
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", o.port))
	if err != nil {
		return fmt.Errorf("%w; choose another with --port, or --port 0 for any that is free", err)
	}
	link.Host, options.Port = listener.Addr().String(), listener.Addr().(*net.TCPAddr).Port
	cmd.PrintErrf("Showing %s. Open this link; Ctrl-C stops it.\n", v1alpha1.Printable(options.Place))
	if _, err := fmt.Fprintln(cmd.OutOrStdout(), link.String()); err != nil {
		return err
	}
	return server.Serve(ctx, listener, ui.New(options))
}
