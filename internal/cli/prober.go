package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/shrink"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/trial"
)

// maxUnheard is how many tries in a row may fail to reach the agent.
const maxUnheard = 3

// unheardError means that no more can be learnt from the agent.
type unheardError struct{ error }

// prober tries scenarios on a stage one at a time, outside any run.
type prober struct {
	ctx   context.Context
	stop  func()
	stage *stage
	plan  *trial.Plan
	// interval is the least time for each turn, and next is when the run's rate limit allows another try.
	interval time.Duration
	next     time.Time
	tries    int32
}

// startProber starts an agent that is a command. The prober must be stopped.
func startProber(ctx context.Context, stage *stage, run *engine.Run) *prober {
	ctx, cancel := context.WithCancelCause(ctx)
	var supervisor sync.WaitGroup
	if stage.agent != nil {
		supervisor.Go(func() { cancel(stage.agent.supervise(ctx)) })
	}
	return &prober{ctx: ctx, stage: stage, plan: trial.PlanOf(run.Name, &run.Spec), interval: engine.Interval(run.Spec.RateLimit), stop: func() {
		cancel(nil)
		supervisor.Wait()
	}}
}

// agent is the one at a URL, or without one the run's.
func (p *prober) agent(url string) shrink.Agent {
	unheard := 0
	return func(scenario *v1alpha1.Scenario) (seen shrink.Observation, err error) {
		result, err := p.try(scenario, url)
		switch {
		case errors.Is(context.Cause(p.ctx), errAgentNotReady):
			return seen, unheardError{context.Cause(p.ctx)}
		case p.ctx.Err() != nil:
			return seen, unheardError{errors.New("it was interrupted")}
		case err != nil:
			return seen, err
		}
		if seen.Scores = result.Scores; result.Trace != nil {
			seen.Reply = result.Trace.Reply
		}
		switch fault := result.Fault; {
		case fault == nil:
			unheard = 0
		case fault.Cause.Outcome() == trace.Fail:
			seen.Breakdown, unheard = string(fault.Cause), 0
		default:
			if seen.Scores, unheard = nil, unheard+1; unheard == maxUnheard || p.tries == 1 {
				return seen, unheardError{fmt.Errorf("the agent cannot be tried: %s", fault.Message)}
			}
			p.sleep(fault.RetryAfter)
		}
		return seen, nil
	}
}

func (p *prober) try(scenario *v1alpha1.Scenario, url string) (trial.Result, error) {
	body, err := json.Marshal(scenario)
	for err == nil && url == "" && p.ctx.Err() == nil {
		var endpoints []engine.Endpoint
		if endpoints, err = p.stage.endpoints(p.ctx); err == nil && endpoints[0].Ready {
			url = endpoints[0].URL
			break
		}
		p.sleep(10 * time.Millisecond)
	}
	p.sleep(time.Until(p.next))
	if err := cmp.Or(err, p.ctx.Err()); err != nil {
		return trial.Result{}, err
	}
	p.tries, p.next = p.tries+1, time.Now().Add(p.interval*time.Duration(max(len(scenario.Turns), 1)))
	return p.stage.runner.Try(p.ctx, p.plan, body, url, p.tries-1)
}

func (p *prober) sleep(length time.Duration) {
	select {
	case <-time.After(length):
	case <-p.ctx.Done():
	}
}
