package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/trial"
)

// listeners are the flags that say where the agent reaches evalatch.
type listeners struct{ mockAddress, mockURL, otlpAddress string }

func (l *listeners) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&l.mockAddress, "mock-address", "", "where the mock tools listen (default: a free port on loopback)")
	cmd.Flags().StringVar(&l.mockURL, "mock-url", "", "how the agent reaches that address, as from inside Docker")
	cmd.Flags().StringVar(&l.otlpAddress, "otlp-address", "", "where spans are received (default: 127.0.0.1:4318, or a free port for a command)")
}

// stage is everything on this machine that a run needs besides its coordinator.
type stage struct {
	runner    *engine.Runner
	endpoints engine.Endpoints
	// agent is nil unless the target is a command.
	agent *localAgent
}

// setStage refuses a missing secret or a taken port before a run is stored. The stage must be closed.
func (l *listeners) setStage(compiler *check.Compiler, run *engine.Run, content *dataset.Content, logPath string) (s *stage, err error) {
	target, host := &run.Spec.Target, &trial.Host{MockAddress: l.mockAddress, MockURL: l.mockURL}
	s = &stage{runner: engine.NewRunner(compiler, host), endpoints: engine.FixedURL(target.FixedURL())}
	var variables []trial.Variable
	if target.Trajectory != nil {
		address := "127.0.0.1:4318"
		if target.Command != nil {
			address = "127.0.0.1:0"
		}
		url, err := host.ReceiveSpans(cmp.Or(l.otlpAddress, address))
		if err != nil {
			return s, fmt.Errorf("%w; name another address with --otlp-address", err)
		}
		variables = trial.SpanVariables(url)
	}
	if target.Command != nil || l.mockAddress != "" {
		url, err := host.ServeMocks()
		if err != nil {
			return s, err
		}
		variables = append(variables, trial.MockVariables(url)...)
		if err := host.OfferAll(trial.Mocks(content.Select(run.Spec.Select, false).Scenarios)); err != nil {
			return s, err
		}
	}
	plan := trial.PlanOf(run.Name, &run.Spec)
	plan.Processes = 1
	if err := s.runner.Prepare(plan); err != nil || target.Command == nil {
		return s, err
	}

	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return s, err
	}
	if s.agent, err = newLocalAgent(target, variables, log); err != nil {
		_ = log.Close() // nothing was written
		return s, fmt.Errorf("spec.target.command: %w", err)
	}
	s.endpoints = s.agent.endpoints
	return s, nil
}

func (s *stage) close() {
	s.runner.Close()
	if s.agent != nil {
		_ = s.agent.log.Close() // the agent wrote to it by itself
	}
}

// validateRun reports what the schema cannot see.
func validateRun(place string, settings *v1alpha1.RunSettings, connection *v1alpha1.Connection, model *v1alpha1.Model) error {
	if _, err := redact.New(settings.Redact); err != nil {
		return fmt.Errorf("%sredact.%w", place, err)
	}
	if err := trial.Validate(connection, model); err != nil {
		return fmt.Errorf("%starget.%w", place, err)
	}
	return nil
}
