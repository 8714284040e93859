package trial

import (
	"cmp"
	"context"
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

// witness corrects an answer by each source that is better than the agent's word: its spans, the mocks, the script, the probes.
func (a *attempt) witness(ctx context.Context, answer *trace.Trace) (*trace.Trace, error) {
	if a.converter == nil && a.mocks == nil && a.scenario.Probes == nil && a.call.Thread == nil {
		return answer, nil
	}
	reply := *answer.Reply
	if a.converter != nil {
		a.addSpans(ctx, &reply)
	}
	if a.mocks != nil {
		a.addMocks(&reply)
	}
	a.addApproval(&reply)
	if err := a.addState(ctx, &reply); err != nil {
		return nil, err
	}
	for i := range reply.Events {
		reply.Events[i].TurnIndex = a.call.Turn
	}
	seen, err := reply.Trace()
	if err == nil {
		seen.Duration = answer.Duration
	}
	return seen, err
}

func (a *attempt) addSpans(ctx context.Context, reply *trace.Reply) {
	session, settings := a.call.Session, a.plan.Connection.Trajectory
	request := otlp.Request{
		TraceID: session.TraceID(), Parent: session.SpanID(a.call.Turn),
		Wait: cmp.Or(settings.Wait.Value(), otlp.DefaultWait), Settle: settings.Settle.Value(),
	}
	for turn := range a.call.Turn {
		request.OtherTurns = append(request.OtherTurns, session.SpanID(turn))
	}
	reply.Events, reply.Sight = nil, trace.Sight{}
	received, incomplete := a.host.Spans.Await(ctx, request)
	traced, err := a.converter.Reply(received)
	switch {
	case incomplete != nil:
		// Spans get lost on the way as requests do, so the trial may be tried again.
		if a.fail(target.Unavailable, "%v", incomplete); err == nil {
			a.glimpsed = append(a.glimpsed, traced.Events...)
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

func (a *attempt) addMocks(reply *trace.Reply) {
	seen, mocked := a.mocks.Calls(), a.mocks.Mocked()
	switch {
	case a.plan.Model != nil || len(mocked)+len(seen) == 0:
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

// addState lays the mocks' state and then the probes' answers over the agent's, key by key.
func (a *attempt) addState(ctx context.Context, reply *trace.Reply) (err error) {
	var mocked jsontext.Value
	if a.mocks != nil {
		mocked = a.mocks.State()
	}
	if mocked == nil && a.scenario.Probes == nil {
		return nil
	}
	state := map[string]jsontext.Value{}
	for _, layer := range []jsontext.Value{reply.State, mocked} {
		var members map[string]jsontext.Value
		if json.Unmarshal(layer, &members) == nil {
			maps.Copy(state, members)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(a.scenario.Probes)) {
		body, ok := a.hook(ctx, "probes."+key, a.scenario.Probes[key])
		if state[key] = body; !ok || !state[key].IsValid() {
			a.fail(target.Unreadable, "probes.%s: the answer is not JSON", key)
			reply.State = nil // what the agent says of it must not stand in
			return nil
		}
	}
	reply.State, err = json.Marshal(state, json.Deterministic(true))
	return err
}

// whole joins the turns, and the calls that reached a mock after the last answer.
func (a *attempt) whole(late []trace.ReplyEvent) (*trace.Trace, error) {
	if a.call.Thread == nil && len(a.turns) == 1 && len(late) == 0 {
		return a.turns[0], nil
	}
	joined, captured := trace.Reply{Events: []trace.ReplyEvent{}}, true
	var usages []trace.Usage
	for i, turn := range a.turns {
		reply := turn.Reply
		joined.Output, joined.State, joined.Events = reply.Output, reply.State, append(joined.Events, reply.Events...)
		joined.Sight = trace.Sight{Kinds: common(joined.Sight.Kinds, reply.Sight.Kinds), Tools: common(joined.Sight.Tools, reply.Sight.Tools)}
		joined.Turns = append(joined.Turns, trace.Exchange{Input: a.inputs[i], Output: reply.Output, State: reply.State})
		usages, captured = append(usages, reply.Usage), captured && reply.Events != nil
	}
	if int(a.call.Turn) == len(a.turns) && a.cutShort && len(late) > 0 {
		// Of the turn that got no answer, only the mocks saw anything.
		joined.Sight = trace.Sight{Kinds: []trace.Kind{trace.Tool}, Tools: a.mocks.Mocked()}
	}
	if joined.Events, joined.Usage = append(joined.Events, late...), trace.Sum(usages...); !captured {
		a.glimpsed, joined.Events = append(joined.Events, a.glimpsed...), nil
	}
	whole, err := joined.Trace()
	if err == nil {
		for _, turn := range a.turns {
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
