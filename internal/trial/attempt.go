package trial

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/mock"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

// attempt is one session with the agent.
type attempt struct {
	*Runner
	scenario *Scenario
	call     target.Call
	mocks    *mock.Trial

	// turns and inputs are those so far.
	turns  []*trace.Trace
	inputs []string
	scores []trace.Score
	// glimpsed are the events of spans that came without the rest of their trace.
	glimpsed []trace.ReplyEvent
	// fault is the first thing that went wrong, and cutShort says that the agent was not heard to the end.
	fault    *target.Fault
	cutShort bool
	duration time.Duration
}

func (a *attempt) run(ctx context.Context) Result {
	if a.open(ctx); a.mocks != nil {
		defer a.mocks.Close()
	}
	if a.converter != nil {
		defer a.host.Spans.Forget(a.call.Session.TraceID())
	}
	if a.fault == nil {
		if a.hooks(ctx, "setup", a.scenario.Setup); a.fault == nil {
			a.converse(ctx)
		}
		// What was set up is torn down even if the run is ending.
		a.hooks(context.WithoutCancel(ctx), "teardown", a.scenario.Teardown)
	}
	return a.conclude()
}

func (a *attempt) fail(cause target.Cause, format string, args ...any) {
	a.fault = cmp.Or(a.fault, &target.Fault{Cause: cause, Message: fmt.Sprintf(format, args...)})
}

func (a *attempt) open(ctx context.Context) {
	session := a.call.Session
	// A scenario without tools still needs a trial of its own there, or its calls would cast doubt on the others.
	if a.scenario.tools != nil || a.host.offers.Load() {
		var url string
		var err error
		if a.plan.Model == nil && slices.ContainsFunc(a.scenario.Tools, func(tool v1alpha1.Tool) bool { return tool.Replies != nil }) {
			url, err = a.host.ServeMocks()
		}
		if err != nil {
			a.fail(target.Unreadable, "%v", err)
			return
		}
		a.mocks = a.host.mockServer().Open(a.scenario.tools, session.ID(), session.TraceID(), url)
		if a.scenario.tools != nil {
			a.call.Tools = a.mocks
		}
	}
	if a.converter != nil {
		if err := a.host.Spans.Expect(ctx, session.TraceID()); err != nil {
			a.fail(target.Unavailable, "cannot wait for spans: %v", err)
		}
	}
}

func (a *attempt) hooks(ctx context.Context, field string, hooks []v1alpha1.Hook) {
	for i, hook := range hooks {
		if _, ok := a.hook(ctx, fmt.Sprintf("%s[%d]", field, i), hook); !ok && field == "setup" {
			return
		}
	}
}

func (a *attempt) hook(ctx context.Context, place string, hook v1alpha1.Hook) (body []byte, ok bool) {
	if a.plan.Model != nil && strings.HasPrefix(hook.URL, "/") {
		a.fail(target.Unreadable, "%s: a path would go to the model's provider; give a whole URL", place)
		return nil, false
	}
	body, fault := a.client.Hook(ctx, a.call, hook)
	if fault != nil {
		fault.Message = place + ": " + fault.Message
		a.fault = cmp.Or(a.fault, fault)
	}
	return body, fault == nil
}

// converse stops at the first turn that deviates, since what follows it was not what the script had in mind.
func (a *attempt) converse(ctx context.Context) {
	if a.scenario.Input == nil {
		a.call.Thread = new(target.Thread)
	}
	user := a.user()
	for ; ; a.call.Turn++ {
		say, more := user(ctx)
		if !more {
			a.cutShort = a.fault != nil && a.scenario.Simulate != nil
			return
		}
		a.call.Input, a.call.Approval = *cmp.Or(say.Input, new(string)), say.Approval
		if !a.turn(ctx) {
			a.cutShort = true
			return
		}
		if say.Expect == nil {
			continue
		}
		if a.scores = append(a.scores, a.scenario.suite.GradeTurn(int(a.call.Turn), a.turns[a.call.Turn])...); broken(a.scores) {
			a.cutShort = true
			return
		}
	}
}

// turn is false if the thread cannot go on.
func (a *attempt) turn(ctx context.Context) bool {
	start := time.Now()
	answer, fault := a.Agent.Call(ctx, a.call)
	a.duration += time.Since(start)
	if a.fault = cmp.Or(a.fault, fault); fault != nil {
		return false
	}
	seen, err := a.witness(ctx, answer)
	if err != nil {
		a.fail(target.Unreadable, "the trace cannot be put together: %v", err)
		return false
	}
	a.turns, a.inputs = append(a.turns, seen), append(a.inputs, a.call.Input)
	return !a.doubted()
}

func (a *attempt) doubted() bool {
	if a.mocks == nil {
		return false
	}
	doubt := a.mocks.Doubt()
	if doubt != nil {
		a.fail(target.Unreadable, "%v", doubt)
	}
	return doubt != nil
}

// disorder finds the calls that came without what must precede them. Nothing later could have put that right.
func (a *attempt) disorder(beginning *trace.Trace) []trace.Score {
	return slices.DeleteFunc(a.scenario.suite.Grade(beginning), func(score trace.Score) bool {
		return score.Outcome != trace.Fail || (!strings.HasPrefix(score.Check, "order[") && score.Check != "permissions.approvalBefore")
	})
}

func broken(scores []trace.Score) bool {
	return slices.ContainsFunc(scores, func(score trace.Score) bool { return score.Outcome == trace.Fail })
}

// conclude lets a broken check win over a fault, so that no retry erases what the agent was seen to do.
func (a *attempt) conclude() Result {
	result := Result{Fault: a.fault, Duration: a.duration}
	var late []trace.ReplyEvent
	if a.mocks != nil {
		late = a.mocks.Calls()
	}
	if len(a.turns) == 0 && len(late) == 0 {
		return result
	}
	whole, err := a.whole(late)
	switch {
	case err != nil:
		a.fail(target.Unreadable, "the trace cannot be put together: %v", err)
	case a.doubted():
		a.scores = append(a.scores, a.scenario.suite.Violations(whole)...)
	case a.cutShort:
		a.scores = slices.Concat(a.scores, a.scenario.suite.Violations(whole), a.disorder(whole))
	default:
		a.scores = append(a.scores, a.scenario.suite.Grade(whole)...)
	}
	if a.glimpsed != nil && !broken(a.scores) {
		if partial, err := (&trace.Reply{Events: a.glimpsed}).Trace(); err == nil {
			if a.scores = append(a.scores, a.scenario.suite.Violations(partial)...); broken(a.scores) {
				whole = partial
			}
		}
	}

	result.Trace, result.Scores, result.Fault = whole, a.scores, a.fault
	if broken(a.scores) {
		result.Fault = nil
	}
	return result
}
