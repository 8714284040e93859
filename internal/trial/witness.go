package trial

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/mock"
	"github.com/evalatch/evalatch/internal/otlp"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

// witness corrects an answer by each source that is better than the agent's word: its spans, the probes, the mocks, the script.
// After a fault there is at most the beginning of an answer.
func (a *attempt) witness(ctx context.Context, answer *trace.Trace, fault *target.Fault) (*trace.Trace, error) {
	if a.converter == nil && a.mocks == nil && a.scenario.Probes == nil && a.call.Thread == nil {
		return answer, nil
	}
	var reply trace.Reply
	var probed map[string]jsontext.Value
	if answer != nil {
		reply = *answer.Reply
	}
	if a.converter != nil {
		a.addSpans(ctx, &reply, fault)
	}
	if fault == nil {
		probed = a.probe(ctx)
	}
	// The mocks are read last, so that a call made in the background meanwhile is not put down to the next turn.
	if a.mocks != nil {
		a.addMocks(&reply)
	}
	a.addApproval(&reply)
	if err := a.addState(&reply, probed); err != nil {
		return nil, err
	}
	for i := range reply.Events {
		reply.Events[i].TurnIndex = a.call.Turn
	}
	seen, err := reply.Trace()
	if err == nil && fault == nil {
		seen.Duration = answer.Duration
	}
	return seen, err
}

func (a *attempt) addSpans(ctx context.Context, reply *trace.Reply, fault *target.Fault) {
	session, settings := a.call.Session, a.plan.Connection.Trajectory
	request := otlp.Request{
		TraceID: session.TraceID(), Parent: session.SpanID(a.call.Turn),
		Wait: cmp.Or(settings.Wait.Value(), otlp.DefaultWait), Settle: settings.Settle.Value(),
	}
	for turn := range a.call.Turn {
		request.OtherTurns = append(request.OtherTurns, session.SpanID(turn))
	}
	if fault != nil {
		if fault.Cause == target.NoConnection || fault.Cause == target.Throttled {
			return // the agent has done nothing
		}
		request.Wait = min(request.Wait, cmp.Or(request.Settle, otlp.OpenSettle))
	}
	// A call that the agent admits to and its spans lack is a lost span.
	a.glimpse(reply.Events)
	reply.Events, reply.Sight = nil, trace.Sight{}
	received, incomplete := a.host.Spans.Await(ctx, request)
	traced, err := a.converter.Reply(received)
	switch {
	case errors.Is(incomplete, otlp.ErrLost):
		a.fail(target.SpansLost, "%v", incomplete)
	case incomplete != nil:
		// Spans get lost on the way as requests do, so the trial may be tried again.
		if a.fail(target.Unavailable, "%v", incomplete); err == nil {
			a.glimpse(traced.Events)
		}
	case err != nil:
		a.fail(target.Unreadable, "the agent's spans cannot be read: %v", err)
	default:
		reply.Events, reply.Sight = traced.Events, traced.Sight
		if reply.Usage == (trace.Usage{}) {
			reply.Usage = traced.Usage
		}
		if reply.Output == nil {
			reply.Output = traced.Output
		}
	}
}

func (a *attempt) glimpse(events []trace.ReplyEvent) {
	if len(events) > 0 {
		a.glimpses = append(a.glimpses, events)
	}
}

func (a *attempt) addMocks(reply *trace.Reply) {
	seen, mocked := a.mocks.Calls(), a.mocks.Mocked()
	switch {
	case (a.plan.Model != nil && reply.Events != nil) || len(mocked)+len(seen) == 0:
		// evalatch made a model's calls itself.
	case reply.Events == nil:
		reply.Events, reply.Sight = append([]trace.ReplyEvent{}, seen...), trace.Sight{Kinds: []trace.Kind{trace.Tool}, Tools: append([]string{}, mocked...)}
	default:
		reply.Events = mock.Reconcile(reply.Events, seen, mocked)
		if reply.Sight.Kinds != nil && !slices.Contains(reply.Sight.Kinds, trace.Tool) {
			reply.Sight = trace.Sight{Kinds: append(slices.Clone(reply.Sight.Kinds), trace.Tool), Tools: mocked}
		} else if reply.Sight.Tools != nil {
			reply.Sight.Tools = slices.Concat(reply.Sight.Tools, mocked)
		}
	}
}

// addApproval makes the script the only one who can grant or deny, in a thread where it does.
func (a *attempt) addApproval(reply *trace.Reply) {
	if reply.Events == nil || !slices.ContainsFunc(a.scenario.Turns, func(turn v1alpha1.Turn) bool { return turn.Approval != nil }) {
		return
	}
	if reply.Sight.Kinds != nil && !slices.Contains(reply.Sight.Kinds, trace.Approval) {
		reply.Sight.Kinds = append(slices.Clone(reply.Sight.Kinds), trace.Approval)
	}
	var given []trace.ReplyEvent
	if approval := a.call.Approval; approval != nil {
		event := trace.ReplyEvent{Names: trace.Names{Approval: approval.Decision}, Args: jsontext.Value(approval.Args), Origin: trace.Origin{SeenBy: trace.SeenByScript}}
		// An agent that repeats the approval would otherwise have two to spend.
		if echo := slices.IndexFunc(reply.Events, func(e trace.ReplyEvent) bool { return e.Approval == approval.Decision }); echo >= 0 {
			if event.Args == nil {
				event.Args = reply.Events[echo].Args
			}
			reply.Events = slices.Delete(reply.Events, echo, echo+1)
		}
		given = append(given, event)
	}
	for i := range reply.Events {
		if event := &reply.Events[i]; event.Approval == v1alpha1.ApprovalGranted {
			event.Error = trace.Text("the user did not grant this")
		}
	}
	reply.Events = slices.Insert(reply.Events, 0, given...)
}

// probe is nil if the scenario has no probe, or one has failed.
func (a *attempt) probe(ctx context.Context) (answers map[string]jsontext.Value) {
	if a.scenario.Probes == nil {
		return nil
	}
	answers = map[string]jsontext.Value{}
	for _, key := range slices.Sorted(maps.Keys(a.scenario.Probes)) {
		body, ok := a.hook(ctx, "probes."+key, a.scenario.Probes[key])
		if answers[key] = body; !ok || !answers[key].IsValid() {
			a.fail(target.Unreadable, "probes.%s: the answer is not JSON", key)
			return nil
		}
	}
	return answers
}

// addState puts the mocks' state in place of the agent's, and each probe's answer under its key. What the agent says stands in for neither.
func (a *attempt) addState(reply *trace.Reply, probed map[string]jsontext.Value) (err error) {
	if a.mocks != nil {
		if mocked := a.mocks.State(); mocked != nil {
			reply.State = mocked
		}
	}
	if a.scenario.Probes == nil {
		return nil
	}
	var state map[string]jsontext.Value
	if json.Unmarshal(reply.State, &state) != nil || state == nil {
		state = map[string]jsontext.Value{}
	}
	if reply.State = nil; probed != nil {
		maps.Copy(state, probed)
		reply.State, err = json.Marshal(state, json.Deterministic(true))
	}
	return err
}

// whole joins turns, and the calls that reached a mock after the last of them.
func (a *attempt) whole(turns []*trace.Trace, late []trace.ReplyEvent) (*trace.Trace, error) {
	if a.call.Thread == nil && len(late) == 0 {
		return turns[0], nil
	}
	joined, captured := trace.Reply{Events: []trace.ReplyEvent{}}, true
	var usages []trace.Usage
	for i, turn := range turns {
		reply := turn.Reply
		joined.Output, joined.State, joined.Events = reply.Output, reply.State, append(joined.Events, reply.Events...)
		joined.Sight = trace.Sight{Kinds: common(joined.Sight.Kinds, reply.Sight.Kinds), Tools: common(joined.Sight.Tools, reply.Sight.Tools)}
		joined.Turns = append(joined.Turns, trace.Exchange{Input: a.inputs[i], Output: reply.Output, State: reply.State})
		usages, captured = append(usages, reply.Usage), captured && reply.Events != nil
	}
	for i := range late {
		late[i].TurnIndex = int32(len(turns) - 1)
	}
	if joined.Events, joined.Usage = append(joined.Events, late...), trace.Sum(usages...); !captured {
		a.glimpse(joined.Events)
		joined.Events = nil
	}
	whole, err := joined.Trace()
	if err == nil {
		for _, turn := range turns {
			whole.Duration += turn.Duration
		}
	}
	return whole, err
}

// common is what two sources can both see, where nil is everything.
func common[T comparable](a, b []T) []T {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	default:
		return slices.DeleteFunc(slices.Clone(a), func(item T) bool { return !slices.Contains(b, item) })
	}
}
