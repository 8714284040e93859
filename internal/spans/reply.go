package spans

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/trace"
)

// Reply reads the spans of one trace. Their order and their repetition do not matter.
func (c *Converter) Reply(all []Span) (*trace.Reply, error) { return c.reply(grow(distinct(all))) }

func (c *Converter) reply(t *tree) (*trace.Reply, error) {
	t.nameArguments()
	picked := false
	for _, s := range t.steps {
		mapped, err := c.apply(s)
		if err != nil {
			return nil, err
		}
		picked = picked || mapped
	}
	t.mergeCalls()

	reply := &trace.Reply{}
	if usage := tallyOf(t.roots).total(); usage != nil {
		reply.Usage = *usage
	}
	if text := t.output(); text != "" {
		reply.Output = trace.Text(text)
	}
	unspanned, seesTools := t.callsWithoutSpans()
	seen := t.sight()
	seen[trace.Tool] = seesTools
	if picked || seesTools || seen[trace.Handoff] || seen[trace.Guardrail] {
		for _, m := range c.mappings {
			// A mapping says nothing of the calls that it does not pick.
			seen[m.kind] = seen[m.kind] || m.kind != trace.Tool
		}
	}
	reply.Sight.Kinds = slices.DeleteFunc(slices.Clone(kinds), func(kind trace.Kind) bool { return !seen[kind] })
	if len(reply.Sight.Kinds) == 0 {
		reply.Sight.Kinds = nil
		return reply, nil
	}
	if reply.Events = inOrder(append(t.events(), unspanned...)); len(reply.Events) > trace.MaxEvents {
		return nil, tooMany(reply.Events)
	}
	return reply, nil
}

func tooMany(events []trace.ReplyEvent) error {
	return fmt.Errorf("there are %d events, and the limit is %d", len(events), trace.MaxEvents)
}

// timed is an event that is yet to be put in order.
type timed struct {
	*action
	at         *step
	start, end int64
}

func (t *tree) events() (events []timed) {
	for _, s := range t.steps {
		for _, done := range s.actions() {
			quiet := s.waiting || s.kind == trace.Guardrail && (s.fired == nil || !*s.fired)
			if done == &s.action && quiet {
				continue
			}
			event := timed{done, s, s.StartNanos, max(s.StartNanos, s.EndNanos)}
			if done.kind == trace.State { // it is entered at once, and so comes before what happens in it
				event.end = event.start
			}
			events = append(events, event)
		}
	}
	return events
}

// callsWithoutSpans gives the calls that only the model's messages show, and whether every call is then known.
func (t *tree) callsWithoutSpans() (events []timed, allKnown bool) {
	traced := t.tracesTools()
	allKnown = traced || t.showsRequests()
	for _, call := range t.unmatched() {
		var given *answer
		start, end := call.by.StartNanos, call.by.EndNanos
		if call.hosted {
			if i := slices.IndexFunc(call.by.said.answers, func(a answer) bool { return a.answers(&call.request) }); i >= 0 {
				given = &call.by.said.answers[i]
			}
		} else if traced || !allKnown {
			continue
		} else if answer, next := t.answerTo(call); answer != nil {
			given, start, end = answer, call.by.EndNanos, next.StartNanos
		} else {
			allKnown = false
			continue
		}
		events = append(events, timed{new(call.ran(given)), call.by, start, max(start, end)})
	}
	return events, allKnown
}

// showsRequests tells whether a trace without tool spans would have given a call away.
func (t *tree) showsRequests() bool {
	models := t.modelCalls()
	if slices.ContainsFunc(models, func(s *step) bool { return s.overflowed() || s.DroppedEvents > 0 }) {
		return false
	}
	// The client's span of a remote agent shows nothing of what that agent did.
	if slices.ContainsFunc(t.steps, func(s *step) bool { return s.role == agentRole && s.Kind != Client }) {
		return true
	}
	return len(models) > 0 && !slices.ContainsFunc(models, func(s *step) bool { return s.said == nil && s.failure == "" || s.DroppedAttributes > 0 })
}

func (t *tree) sight() map[trace.Kind]bool {
	seen := map[trace.Kind]bool{}
	var fired, tripped, mute, hiddenTransfer bool
	for _, s := range t.steps {
		for _, kind := range s.sees {
			seen[kind] = true
		}
		seen[s.kind] = true
		if s.kind == trace.Guardrail {
			mute, fired = mute || s.fired == nil, fired || s.fired != nil && *s.fired
		}
		hiddenTransfer = hiddenTransfer || s.isTool() && s.name == adkTransfer
		tripped = tripped || strings.Contains(strings.ToLower(s.failure), "guardrail tripwire")
	}
	// Some instrumentations make a span for a guardrail and leave out whether it fired.
	seen[trace.Guardrail] = seen[trace.Guardrail] && !mute && (fired || !tripped)
	seen[trace.Handoff] = seen[trace.Handoff] && !hiddenTransfer
	return seen
}

// output is the last answer of the outermost agent, or else that of the last model call, if the run ended with it.
func (t *tree) output() string {
	var agent, model *step
	for _, s := range t.steps {
		if s.kind == trace.Guardrail && s.fired != nil && *s.fired {
			return "" // what the model said may never have reached the user
		}
		if s.role == agentRole && s.host == nil {
			agent = s
		}
	}
	for _, s := range t.modelCalls() {
		if !s.inTool {
			model = s
		}
	}
	for _, s := range []*step{agent, model} {
		if s != nil && s.said != nil && !slices.ContainsFunc(s.said.calls, func(call request) bool { return !call.hosted }) {
			return s.said.text
		}
	}
	return ""
}

func inOrder(events []timed) []trace.ReplyEvent {
	const micro = 1e3
	slices.SortStableFunc(events, func(a, b timed) int {
		return cmp.Or(cmp.Compare(a.start, b.start), slices.Compare(a.at.rounds, b.at.rounds), cmp.Compare(a.end, b.end), cmp.Compare(a.at.depth, b.at.depth))
	})
	keepAskedOrder(events)
	ordered := make([]trace.ReplyEvent, len(events))
	for i, event := range events {
		ordered[i] = event.event(trace.Origin{
			SpanID: event.at.ID, ParentSpanID: event.at.ParentID, AgentName: event.at.agent,
			StartMicros: event.start / micro, EndMicros: event.end / micro,
		})
	}
	return ordered
}

// keepAskedOrder puts calls that start within one tick in the order in which the model asked for them, which chance does not change.
func keepAskedOrder(events []timed) {
	tied := map[int64][]timed{}
	for _, event := range events {
		if event.asked > 0 {
			tied[event.start] = append(tied[event.start], event)
		}
	}
	for _, calls := range tied {
		slices.SortFunc(calls, func(a, b timed) int { return a.asked - b.asked })
	}
	for i, event := range events {
		if event.asked > 0 {
			events[i], tied[event.start] = tied[event.start][0], tied[event.start][1:]
		}
	}
}

func (a *action) event(origin trace.Origin) trace.ReplyEvent {
	origin.CallID = a.callID
	event := trace.ReplyEvent{Args: raw(a.args), Result: raw(unwrap(a.result)), Origin: origin}
	names := [...]*string{&event.Tool, &event.State, &event.Approval, &event.Handoff, &event.Guardrail}
	*names[slices.Index(kinds, a.kind)] = a.name
	if a.failure != "" {
		event.Error = trace.Text(a.failure)
	}
	return event
}
