package trial

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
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
	// glimpses are events that are not the trace: spans that came without the rest, or a reply that the spans overrule.
	glimpses [][]trace.ReplyEvent
	// evidence is the glimpse that broke a check, if one did.
	evidence *trace.Trace
	// fault is the first thing that went wrong, and cutShort says that the agent was not heard to the end.
	fault    *target.Fault
	cutShort bool
	// unanswered says that the last of the turns got no whole answer.
	unanswered bool
	// brokeOff says that the last turn's events are only the beginning of the agent's own report.
	brokeOff bool
	// unfinished is what had come of an answer that stopped short.
	unfinished *trace.Reply
	duration   time.Duration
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
	if a.scenario.tools != nil || a.plan.Model != nil || a.host.watchesAll.Load() {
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
		if a.scenario.tools != nil || a.plan.Model != nil {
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
		if a.cutShort = !a.turn(ctx) || broken(a.scores); a.cutShort {
			return
		}
	}
}

// turn is false if the thread cannot go on. What the witnesses saw of a turn that got no answer is graded too.
func (a *attempt) turn(ctx context.Context) bool {
	start, earlierGlimpses := time.Now(), len(a.glimpses)
	answer, fault := a.Agent.Call(ctx, a.call)
	a.duration += time.Since(start)
	if fault != nil {
		// What the agent did outranks what went wrong with the test before that.
		if a.fault == nil || fault.Cause.Outcome() == trace.Fail || fault.Cause == target.Dropped {
			a.fault = fault
		}
		if answer != nil {
			a.unfinished = answer.Reply
		} else if a.mocks == nil && a.converter == nil {
			return false
		}
	}
	seen, err := a.witness(ctx, answer, fault)
	if err != nil {
		a.fail(target.Unreadable, "the trace cannot be put together: %v", err)
		return false
	}
	a.turns, a.inputs = append(a.turns, seen), append(a.inputs, a.call.Input)
	a.unanswered = fault != nil
	if a.scenario.Turns != nil {
		a.grade(a.scenario.suite.Turn(int(a.call.Turn)), seen, fault == nil, a.glimpses[earlierGlimpses:])
	}
	return fault == nil && !a.doubted()
}

// grade makes the checks that the evidence allows.
func (a *attempt) grade(suite *check.Suite, t *trace.Trace, complete bool, glimpses [][]trace.ReplyEvent) {
	switch {
	case a.doubted():
		a.scores = append(a.scores, suite.Violations(t)...)
	case !complete:
		a.scores = append(a.scores, a.scenario.lasting(suite, t)...)
	case a.scores == nil:
		a.scores = suite.Grade(t)
	default:
		a.scores = append(a.scores, suite.Grade(t)...)
	}
	if len(glimpses) > 0 && !broken(a.scores) {
		var scores []trace.Score
		scores, a.evidence = glimpse(suite, glimpses)
		a.scores = append(a.scores, scores...)
	}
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

// conclude lets a broken check win over a fault, so that no retry erases what the agent was seen to do.
func (a *attempt) conclude() Result {
	var late []trace.ReplyEvent
	if a.mocks != nil {
		late = a.mocks.Calls()
	}
	if len(a.turns) == 0 {
		return Result{Fault: a.fault, Duration: a.duration}
	}
	whole, err := a.whole(a.turns, late)
	if err != nil {
		a.fail(target.Unreadable, "the trace cannot be put together: %v", err)
	} else {
		a.grade(a.scenario.suite, whole, !a.cutShort, a.glimpses)
	}
	// Less can be seen of a turn that got no answer, which must not blind the checks to the turns before it.
	if answered := len(a.turns) - 1; a.cutShort && answered > 0 && !broken(a.scores) {
		if before, err := a.whole(a.turns[:answered], nil); err == nil {
			a.grade(a.scenario.suite, before, false, nil)
		}
	}

	result := Result{Trace: cmp.Or(a.evidence, whole), Scores: a.scores, Fault: a.fault, Duration: a.duration}
	result.Partial = a.fault != nil || a.evidence != nil || len(a.turns) < len(a.scenario.Turns)
	a.withholdCredentials(&result)
	if broken(a.scores) {
		if result.Fault = nil; a.unanswered {
			result.Scores = append(result.Scores, shortAnswer)
		}
	}
	return result
}

// withholdCredentials keeps a credential that the agent passed to a mock or put in a span out of the store and the status.
func (a *attempt) withholdCredentials(result *Result) {
	if result.Trace == nil {
		return
	}
	if repeated := a.client.Repeated(result.Trace.Native); repeated != nil {
		result.Trace, result.Fault = nil, repeated
		for i := range result.Scores {
			result.Scores[i].Reason = "the reason is withheld, because the trace repeats a credential"
		}
	}
}
