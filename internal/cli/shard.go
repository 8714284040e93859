package cli

import (
	"log/slog"
	"os"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/heap"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/trial"
)

// newShardCommand is what a Job's pods run. It exits 0 whatever the verdict, since a Job
// that retried on failed trials would give a flaky agent another roll.
func newShardCommand() *cobra.Command {
	var config server.ClientConfig
	var listen listeners
	var sidecar bool
	cmd := &cobra.Command{
		Use:    "shard",
		Short:  "Work for an operator's run",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			heap.Pace(heap.ForShard)
			config.CA = []byte(os.Getenv(server.CAVariable))
			config.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			client, err := server.NewClient(config)
			if err != nil {
				return err
			}
			// A sidecar's spans come here, and any other agent's through the operator.
			host := &trial.Host{MockAddress: listen.mockAddress, MockURL: listen.mockURL, Spans: client}
			runner := engine.NewRunner(trial.NewCompiler(), host)
			defer runner.Close()
			if sidecar {
				// It knows the mocks' address from the start, whichever scenario comes first.
				host.WatchAll()
				if _, err := host.ServeMocks(); err != nil {
					return err
				}
			}
			if listen.otlpAddress != "" {
				if _, err := host.ReceiveSpans(listen.otlpAddress); err != nil {
					return err
				}
			}
			config.Log.Info("working", "run", config.RunUID)
			if err := engine.Work(cmd.Context(), uuid.NewString()[:8], client, runner); err != nil {
				return &exitError{exitInconclusive, err}
			}
			config.Log.Info("the run has ended")
			return nil
		},
	}
	cmd.Flags().StringVar(&config.Operator, "operator", "", "the operator's HTTPS address")
	cmd.Flags().StringVar(&config.RunUID, "run-uid", "", "the EvalRun's UID")
	cmd.Flags().StringVar(&config.TokenFile, "token-file", "", "the pod-bound token")
	cmd.Flags().BoolVar(&sidecar, "sidecar", false, "the agent runs in this pod")
	listen.bind(cmd)
	return cmd
}
