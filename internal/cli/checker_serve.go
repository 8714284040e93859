package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"

	"github.com/spf13/cobra"
	kubevalidation "k8s.io/apimachinery/pkg/util/validation"

	"github.com/evalatch/evalatch/internal/checker"
	"github.com/evalatch/evalatch/internal/server"
)

type checkerServeOptions struct {
	file    checkerFile
	local   inputs
	address string

	operator, namespace, tokenFile, caFile string
}

func newCheckerServeCommand() *cobra.Command {
	var o checkerServeOptions
	cmd := &cobra.Command{
		Use:     "serve -f FILE",
		Short:   "Answer POST /check, and store every verdict as a score",
		Example: "  evalatch checker serve -f checker.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return o.file.with(cmd, func(c *checker.Checker) error { return o.serve(cmd, c) })
		},
	}
	o.file.bind(cmd)
	cmd.Flags().StringVar(&o.address, "address", "127.0.0.1:8090", "where to listen")
	cmd.Flags().StringVar(&o.local.store, "store", defaultStore, "the SQLite file or postgres:// URL that keeps the scores")
	cmd.Flags().StringVar(&o.operator, "operator", "", "in a pod: the HTTPS address of the operator, which then keeps the scores")
	cmd.Flags().StringVarP(&o.namespace, "namespace", "n", "", "with --operator: the namespace of the scores")
	cmd.Flags().StringVar(&o.tokenFile, "token-file", "/var/run/evalatch/token", "with --operator: a token for the audience "+server.UserAudience)
	cmd.Flags().StringVar(&o.caFile, "ca-file", "/var/run/evalatch/ca.crt", "with --operator: the operator's CA certificate")
	cmd.MarkFlagsRequiredTogether("operator", "namespace")
	cmd.MarkFlagsMutuallyExclusive("operator", "store")
	return cmd
}

func (o *checkerServeOptions) serve(cmd *cobra.Command, c *checker.Checker) error {
	if cmd.Flags().Changed("operator") {
		remote, err := o.operatorArchive()
		if err != nil {
			return err
		}
		return o.listen(cmd, c, remote)
	}
	if cmd.Flags().Changed("token-file") || cmd.Flags().Changed("ca-file") {
		return errors.New("--token-file and --ca-file go with --operator; give that, or remove them")
	}
	stored, err := o.local.openStore(cmd.Context())
	if err != nil {
		return err
	}
	defer func() { _ = stored.Close() }()
	return o.listen(cmd, c, stored.Archive(localNamespace))
}

// operatorArchive refuses now what would otherwise show only when the first scores are lost.
func (o *checkerServeOptions) operatorArchive() (*server.ArchiveClient, error) {
	if len(kubevalidation.IsDNS1123Label(o.namespace)) > 0 {
		return nil, fmt.Errorf("--namespace: %q cannot be the name of a namespace", o.namespace)
	}
	ca, err := os.ReadFile(o.caFile)
	if err != nil {
		return nil, fmt.Errorf("--ca-file: %w; mount ca.crt of the ConfigMap evalatch-ca", err)
	}
	if _, err := os.Stat(o.tokenFile); err != nil {
		return nil, fmt.Errorf("--token-file: %w; mount a projected token for the audience %s", err, server.UserAudience)
	}
	return server.NewPodArchive(o.operator, o.namespace, o.tokenFile, ca)
}

func (o *checkerServeOptions) listen(cmd *cobra.Command, c *checker.Checker, scores checker.Store) error {
	listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", o.address)
	if err != nil {
		return fmt.Errorf("--address: %w", err)
	}
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	log.Info("listening", "checker", c.Name, "url", "http://"+listener.Addr().String()+"/check")
	if c.Judge == nil {
		log.Warn("there is no judge, so contradictions and off-topic answers are not looked for")
	}
	if err := checker.NewService(c, scores, log).Serve(cmd.Context(), listener); err != nil {
		return &exitError{exitInconclusive, err}
	}
	return nil
}
