package target

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

// DefaultMaxSteps is how often a model may be asked in one turn.
const DefaultMaxSteps = 20

// modelLoop is the agent that a model, a prompt and the mocks make together.
type modelLoop struct {
	endpoint
	model *v1alpha1.Model
}

func (p modelLoop) Call(ctx context.Context, call Call) (*trace.Trace, *Fault) {
	start := time.Now()
	deadline := start.Add(call.Timeout)
	asked := p.prompt(&call)
	seen := trace.Reply{Events: []trace.ReplyEvent{}, Sight: toolsOnly()}
	var usages []trace.Usage
	maxSteps := cmp.Or(p.model.MaxSteps, DefaultMaxSteps)
	for range maxSteps {
		stepStart := time.Now()
		answer, failed := p.step(ctx, &call, asked, deadline)
		usages = append(usages, answer.usage)
		seen.Events = append(seen.Events, events(answer.calls, stepStart, time.Now())...)
		goesOn := answer.waits() && call.Step == nil
		if failed != nil {
			if !answer.begun() && len(seen.Events) == 0 {
				return nil, failed
			}
			// A text that leads up to calls, as that of a broken stream may, is not the output.
			if seen.Usage = trace.Sum(usages...); answer.text != nil && failed.Cause == CutOff && !goesOn {
				seen.Output = trace.Text(*answer.text)
			}
			return unfinished(&seen, time.Since(start), failed)
		}
		asked.items = append(asked.items, answer.items...)
		if goesOn {
			asked.items = append(asked.items, p.dialect.results(answer.calls)...)
			continue
		}
		if call.Thread != nil {
			call.Thread.items = asked.items
		}
		seen.Output, seen.Usage = trace.Text(answer.conclusion()), trace.Sum(usages...)
		return finish(&seen, time.Since(start))
	}
	return nil, fault(AgentError, "the model was still calling tools after maxSteps (%d) answers; the last was %s",
		maxSteps, excerpt(seen.Events[len(seen.Events)-1].Tool))
}

func (p modelLoop) prompt(call *Call) *prompt {
	asked := &prompt{model: p.model.Name, system: p.model.System, temperature: p.model.Temperature, maxTokens: p.model.MaxTokens, tools: p.model.Tools}
	if len(asked.tools) == 0 && call.Tools != nil {
		asked.tools = call.Tools.Schemas()
	}
	if call.Step != nil {
		asked.system = cmp.Or(call.Step.System, asked.system)
	}
	if len(call.Context) > 0 {
		asked.system = strings.TrimPrefix(asked.system+"\n\nContext: "+string(call.Context), "\n\n")
	}
	if call.Thread != nil && call.Thread.items != nil {
		asked.items = append(slices.Clip(call.Thread.items), textItem{v1alpha1.RoleUser, call.said()})
	} else {
		asked.items = transcribe(p.dialect, call.messages())
	}
	return asked
}

// step asks the model once, and carries out its calls unless the answer stopped short or only the decision is wanted.
func (p modelLoop) step(ctx context.Context, call *Call, asked *prompt, deadline time.Time) (completion, *Fault) {
	// A provider is told nothing of the session or the mocks.
	out := request{peer: "the provider", method: http.MethodPost, url: call.URL, header: http.Header{}, timeout: time.Until(deadline)}
	answer, _, failed := p.ask(ctx, out, asked)
	if failed = cmp.Or(failed, answer.whole()); failed != nil {
		switch {
		case failed.Cause == AgentError && failed.Rejected:
			failed.Cause = Unreadable
		case failed.Cause == AgentError:
			failed.Cause = Unavailable
		case failed.Cause == TimedOut:
			failed = turnTimedOut(call)
		}
		return answer, failed
	}
	for _, requested := range answer.calls {
		switch {
		case requested.served:
		case requested.name == "" || requested.args == nil:
			return completion{}, fault(Unreadable, "the provider sent a call without a name or without arguments")
		case !requested.wellFormed():
			return answer, fault(AgentError, "the model called %s with arguments that are not a JSON object: %s", excerpt(requested.name), excerpt(*requested.args))
		}
	}
	if call.Step == nil {
		carryOut(ctx, call.Tools, answer.calls, deadline)
	}
	if ctx.Err() == nil && !time.Now().Before(deadline) {
		return answer, turnTimedOut(call)
	}
	return answer, nil
}

func turnTimedOut(call *Call) *Fault {
	return fault(TimedOut, "the model did not finish its turn within trialTimeout (%s)", call.Timeout)
}

func carryOut(ctx context.Context, tools Toolbox, calls []toolCall, deadline time.Time) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for i := range calls {
		switch call := &calls[i]; {
		case call.served:
		case tools == nil:
			call.failure = "no mock answers this tool"
		default:
			call.result, call.failure = tools.Invoke(ctx, call.name, []byte(*call.args))
		}
	}
}
