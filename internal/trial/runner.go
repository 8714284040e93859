// Package trial makes one attempt at a scenario: it sets the stage, talks to the agent turn by turn,
// gathers what every witness saw, and grades it. It knows nothing of leases or retries.
package trial

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/judge"
	"github.com/evalatch/evalatch/internal/mock"
	"github.com/evalatch/evalatch/internal/otlp"
	"github.com/evalatch/evalatch/internal/proof"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/spans"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

// Plan is what all attempts of a run have in common.
type Plan struct {
	Run        string              `json:"run"`
	Timeout    v1alpha1.Duration   `json:"timeout"`
	Connection v1alpha1.Connection `json:"connection"`
	Model      *v1alpha1.Model     `json:"model,omitzero"`
	Simulator  *v1alpha1.Simulator `json:"simulator,omitzero"`
	Judge      *v1alpha1.Judge     `json:"judge,omitzero"`
	Redact     *v1alpha1.Redaction `json:"redact,omitzero"`
	// Processes is how many share the judge's limits.
	Processes int32 `json:"processes"`
}

// PlanOf takes a spec whose model, if it has one, holds its prompt.
func PlanOf(name string, spec *v1alpha1.EvalRunSpec) *Plan {
	target := &spec.Target
	plan := &Plan{
		Run: name, Timeout: spec.TrialTimeout, Connection: target.Connection, Model: target.Model,
		Simulator: spec.Simulator, Judge: spec.Judge, Redact: spec.Redact, Processes: spec.Shards,
	}
	// An agent that evalatch starts is told to hold no span back, so there is no batch to outwait.
	if trajectory := target.Trajectory; trajectory != nil && trajectory.Settle == "" && (target.Container != nil || target.Command != nil) {
		plan.Connection.Trajectory = trajectory.DeepCopy()
		plan.Connection.Trajectory.Settle = v1alpha1.Duration(otlp.DefaultSettle.String())
	}
	return plan
}

// Validate reports what no schema can: an expression that does not compile. Its places are below the target.
func Validate(connection *v1alpha1.Connection, model *v1alpha1.Model) error {
	_, err := target.For(connection, model, target.NewClient())
	if err == nil {
		_, err = converterOf(connection)
	}
	return err
}

func converterOf(connection *v1alpha1.Connection) (*spans.Converter, error) {
	if connection.Trajectory == nil {
		return nil, nil
	}
	converter, err := spans.NewConverter(connection.Trajectory.Mappings)
	if err != nil {
		return nil, fmt.Errorf("trajectory.%w", err)
	}
	return converter, nil
}

// NewCompiler validates a scenario's environment along with its checks.
func NewCompiler() *check.Compiler { return check.NewCompiler(mock.Validate) }

// Runner makes the attempts of one run. It is safe for concurrent use.
type Runner struct {
	// Agent is what the plan's connection speaks.
	Agent target.Protocol

	plan              *Plan
	host              *Host
	client, simulator *target.Client
	converter         *spans.Converter
	judge             *judge.Judge
	redaction         *redact.Rules
}

// NewRunner reads the plan's secrets from the environment. The Runner must be closed.
func NewRunner(plan *Plan, host *Host) (r *Runner, err error) {
	r = &Runner{plan: plan, host: host}
	if r.redaction, err = redact.New(plan.Redact, agentSecrets(os.Environ())); err != nil {
		return nil, fmt.Errorf("redact.%w", err)
	}
	if r.client, err = target.Connect(&plan.Connection.Credentials, os.LookupEnv); err != nil {
		return nil, fmt.Errorf("target: %w", err)
	}
	if plan.Simulator != nil {
		if r.simulator, err = target.Connect(&plan.Simulator.Credentials, os.LookupEnv); err != nil {
			return nil, fmt.Errorf("simulator: %w", err)
		}
	}
	if plan.Judge != nil {
		if r.judge, err = judge.New(plan.Judge, plan.Processes); err != nil {
			return nil, err
		}
	}
	if r.Agent, err = target.For(&plan.Connection, plan.Model, r.client); err != nil {
		return nil, fmt.Errorf("target.%w", err)
	}
	if r.converter, err = converterOf(&plan.Connection); r.converter != nil && host.Spans == nil {
		return nil, errors.New("nothing here receives spans")
	}
	return r, err
}

// Close drops the connections.
func (r *Runner) Close() {
	r.client.Close()
	if r.simulator != nil {
		r.simulator.Close()
	}
	if r.judge != nil {
		r.judge.Close()
	}
}

// Scenario is a scenario that is ready to run.
type Scenario struct {
	v1alpha1.Scenario
	// body is the scenario as the dataset stores it.
	body  []byte
	suite *check.Suite
	tools *mock.Tools
	// These say how its examples contradict its checks, if they do.
	rejectedReference, acceptedCounterexample string
}

// Compile reads a scenario in canonical form.
func Compile(compiler *check.Compiler, body []byte) (scenario *Scenario, err error) {
	scenario = &Scenario{body: body}
	// A shard older than its operator must not skip a check that it does not know.
	if err := json.Unmarshal(body, &scenario.Scenario, json.RejectUnknownMembers(true)); err != nil {
		return nil, err
	}
	var problems strict.Problems
	if scenario.suite, problems = compiler.Compile(&scenario.Scenario); problems != nil {
		return nil, problems
	}
	if !scenario.Asks() {
		return nil, errors.New("it has no input yet")
	}
	if len(scenario.Todo) > 0 {
		return nil, errors.New("it has a todo")
	}
	scenario.rejectedReference, scenario.acceptedCounterexample = proof.Examples(scenario.suite, &scenario.Scenario)
	scenario.tools, err = mock.Compile(&scenario.Environment)
	return scenario, err
}

// Result is what came of an attempt.
type Result struct {
	// Fault is set if it could not be had to the end, unless a check was broken before that.
	Fault  *target.Fault
	Scores []trace.Score
	// Trace is nil if nothing was seen.
	Trace *trace.Trace
	// Partial says that the trace is not all of a trial, so that no other checks could pass it.
	Partial bool
	// Duration is the agent's own time.
	Duration time.Duration
}

// Run makes one attempt, and gives it redacted.
func (r *Runner) Run(ctx context.Context, scenario *Scenario, url string, session target.Session, number int32) Result {
	if scenario.rejectedReference != "" {
		return Result{Scores: []trace.Score{unproven("reference", scenario.rejectedReference)}}
	}
	a := attempt{Runner: r, scenario: scenario, call: target.Call{
		URL: url, Timeout: r.plan.Timeout.Value(), Session: session,
		Run: r.plan.Run, Scenario: scenario.ID, Trial: number, Context: scenario.Context, Step: scenario.Step,
	}}
	result := a.run(ctx)
	r.finish(ctx, scenario, &result)
	if a.evidence == nil && result.Trace != nil {
		a.turns = nil // the trace holds them all
	}
	r.redact(scenario, &result, a.turns, a.unfinished)
	return result
}
