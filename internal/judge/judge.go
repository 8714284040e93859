// Package judge has a model answer rubrics. Whatever is not a clear answer is a TestError.
package judge

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/rubric"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

const (
	defaultTimeout = "2m"
	// MaxDataBytes is the most that a judge is shown. Cutting a longer trace could hide what fails it.
	MaxDataBytes = 1 << 20
	maxReasoning = 4000
)

// Judge is safe for concurrent use.
type Judge struct {
	spec   *v1alpha1.Judge
	digest v1alpha1.Digest
	client *target.Client
	model  *target.Structured
	limits *limits
}

// New reads the judge's secrets from the environment. shares is how many processes share its limits. The Judge must be closed.
func New(spec *v1alpha1.Judge, shares int32) (*Judge, error) {
	client, err := target.Connect(&spec.Credentials, os.LookupEnv)
	if err != nil {
		return nil, fmt.Errorf("judge: %w", err)
	}
	model, err := target.NewStructured(&v1alpha1.Connection{Protocol: protocolOf(spec), API: spec.API}, client)
	if err != nil {
		return nil, fmt.Errorf("judge: %w", err)
	}
	model.Peer, model.Model, model.Timeout = "the judge", &spec.ModelEndpoint, cmp.Or(spec.Timeout, defaultTimeout).Value()
	return &Judge{spec: spec, digest: Digest(spec), client: client, model: model, limits: newLimits(spec, shares)}, nil
}

func protocolOf(spec *v1alpha1.Judge) v1alpha1.Protocol {
	return cmp.Or(v1alpha1.Protocol(spec.Protocol), v1alpha1.ProtocolOpenAI)
}

// Close drops the connections.
func (j *Judge) Close() { j.client.Close() }

// Question is a rubric and what it is about.
type Question struct {
	Rubric *rubric.Rubric
	// Data is JSON that nobody vouches for. The judge gets it apart from its instructions.
	Data jsontext.Value
}

// Ask takes samples until a majority is certain or can no longer be had.
func (j *Judge) Ask(ctx context.Context, q Question) trace.Score {
	a := asking{Judge: j, Question: q, judgment: trace.Judgment{Model: j.spec.Name, Judge: j.digest, Version: q.Rubric.Version()}}
	deciding := sample{outcome: trace.TestError}
	if len(q.Data) > MaxDataBytes {
		deciding.reasoning = fmt.Sprintf("the trace is %d bytes, and a judge is shown at most %d", len(q.Data), MaxDataBytes)
	} else {
		deciding = a.majority(ctx)
	}
	a.judgment.Dimensions = deciding.dimensions
	return trace.Score{
		Check: q.Rubric.Check, Rubric: q.Rubric.Name, Source: trace.LLMJudge, Judgment: &a.judgment,
		Outcome: deciding.outcome, Reason: v1alpha1.Truncate(deciding.reasoning, maxReasoning), Event: deciding.event,
	}
}

// asking is one question on its way to a score.
type asking struct {
	*Judge
	Question
	judgment trace.Judgment
}

// majority counts a sample without a verdict for neither side, so errors never make a pass.
func (a *asking) majority(ctx context.Context) sample {
	samples, votes := max(a.spec.Samples, 1), &a.judgment
	var undecided sample
	for left := samples; max(votes.Passes, votes.Fails)+left > samples/2; left-- {
		taken := a.sample(ctx)
		switch taken.outcome {
		case trace.Pass:
			votes.Passes++
		case trace.Fail:
			votes.Fails++
		default:
			undecided = taken
		}
		if max(votes.Passes, votes.Fails) > samples/2 {
			return taken
		}
	}
	return undecided
}

// sample asks again after an error, never after an answer.
func (a *asking) sample(ctx context.Context) sample {
	system, schema := instructions(a.Rubric), schemaOf(a.Rubric)
	for retries := 0; ; retries++ {
		answer, failed := a.limits.send(ctx, func() (target.Answer, *target.Fault) { return a.model.Ask(ctx, system, string(a.Data), schema) })
		answered := failed == nil
		if answered {
			a.charge(answer.Usage)
			taken, err := read(a.Rubric, answer)
			if err == nil {
				return taken
			}
			failed = &target.Fault{Cause: target.Unreadable, Message: err.Error()}
		}
		a.judgment.Errors++
		a.judgment.Denied = failed.Denied
		// Waiting does nothing for a model that answered in the wrong form.
		if retries == target.MaxRetries || ctx.Err() != nil || (!answered && !retryAfter(ctx, failed, retries)) {
			return sample{outcome: trace.TestError, reasoning: failed.Message}
		}
	}
}

func retryAfter(ctx context.Context, failed *target.Fault, earlier int) bool {
	if failed.Rejected || failed.Cause == target.Throttled || failed.RetryAfter > target.MaxRetryAfter {
		return false
	}
	return sleep(ctx, max(failed.RetryAfter, target.Backoff(earlier)))
}

func (a *asking) charge(usage trace.Usage) {
	if price := a.spec.Price; price != nil && usage.InputTokens != nil && usage.OutputTokens != nil {
		cached := min(*cmp.Or(usage.CacheReadTokens, new(0.0)), *usage.InputTokens)
		usage.CostUSD = new(((*usage.InputTokens-cached)*price.Input + cached**cmp.Or(price.CachedInput, &price.Input) + *usage.OutputTokens*price.Output) / 1e6)
	}
	if a.judgment.Requests++; a.judgment.Requests > 1 {
		usage = trace.Sum(a.judgment.Usage, usage)
	}
	a.judgment.Usage = usage
}
