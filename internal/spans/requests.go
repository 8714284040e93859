package spans

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/trace"
)

// asked is a request with the model span that made it.
type asked struct {
	request
	by     *step
	number int
	// last says that no model was called after it: the run ended there, as it does to wait for an approval.
	last bool
}

func (a *asked) describe() string {
	if a.name == "" {
		return "a tool"
	}
	return fmt.Sprintf("tool %.60q", a.name)
}

// modelCalls leaves one step for a model call that several layers traced: the innermost that shows the answer.
func (t *tree) modelCalls() (calls []*step) {
	repeats := map[*step]bool{}
	for _, s := range t.steps {
		if s.role != modelRole || s.host == nil || s.host.role != modelRole {
			continue
		}
		for outer := s.host; outer != nil && outer.role == modelRole; outer = outer.host {
			if s.said == nil && outer.said != nil {
				repeats[s] = true
				break
			}
			repeats[outer], s.wantsTools = true, s.wantsTools || outer.wantsTools
		}
	}
	for _, s := range t.steps {
		if s.role == modelRole && !repeats[s] {
			calls = append(calls, s)
		}
	}
	return calls
}

func (t *tree) requests() (all []*asked) {
	models := t.modelCalls()
	seen := map[string]*step{}
	// A model that a tool or a guardrail asks does not show that the agent around it went on.
	lastOf := map[string]*step{}
	var final *step
	for _, s := range models {
		if !s.inTool || lastOf[s.agent] == nil || lastOf[s.agent].inTool {
			lastOf[s.agent] = s
		}
		if !s.inTool {
			final = s
		}
	}
	for _, s := range models {
		var calls []request
		if s.said != nil {
			calls = s.said.calls
		}
		if calls == nil && s.wantsTools {
			calls = []request{{}}
		}
		wentOn := func(later *step) bool {
			return later != nil && later != s && !later.overlaps(s.Span) && later.StartNanos >= s.StartNanos
		}
		last := !wentOn(lastOf[s.agent]) && !wentOn(final)
		for _, call := range calls {
			if earlier := seen[call.id]; call.id == "" || earlier == nil || earlier == s || !earlier.overlaps(s.Span) {
				seen[call.id], all = s, append(all, &asked{call, s, len(all) + 1, last})
			}
		}
	}
	return all
}

// unmatched are the requests that no span carries out. Each span serves one, and the surest pairs are made first.
func (t *tree) unmatched() []*asked {
	var free []*action
	handedOff := false
	for _, s := range t.steps {
		for _, done := range s.actions() {
			if done.kind == trace.Tool || done.kind == trace.Handoff {
				free, handedOff = append(free, done), handedOff || done.kind == trace.Handoff
			}
		}
	}
	open := t.requests()
	pair := func(keyOfCall func(*asked) string, keyOfSpan func(*action) string) {
		if len(open) == 0 {
			return
		}
		waiting := map[string][]int{}
		for i, done := range free {
			if done != nil {
				key := keyOfSpan(done)
				waiting[key] = append(waiting[key], i)
			}
		}
		open = slices.DeleteFunc(open, func(call *asked) bool {
			key := keyOfCall(call)
			if key == "" || len(waiting[key]) == 0 {
				return false
			}
			if call.name != "" {
				free[waiting[key][0]].asked = call.number
			}
			free[waiting[key][0]], waiting[key] = nil, waiting[key][1:]
			return true
		})
	}
	pair(func(call *asked) string { return call.id }, func(done *action) string { return done.callID })
	pair(func(call *asked) string { return call.name + string(raw(call.args)) }, func(done *action) string { return done.name + string(raw(done.args)) })
	pair(func(call *asked) string { return call.name }, func(done *action) string { return done.name })

	// Of several transfers asked for at once only one is made, and a transfer may have any name.
	kindOf := func(done *action) string { return string(done.kind) }
	transfer := func(call *asked) bool { return handedOff && strings.HasPrefix(call.name, "transfer_to_") }
	pair(func(call *asked) string { return keyIf(transfer(call), string(trace.Handoff)) }, kindOf)
	open = slices.DeleteFunc(open, transfer)
	pair(func(call *asked) string { return keyIf(!call.hosted, string(trace.Handoff)) }, kindOf)
	// A model that hides its content asked for some tool.
	pair(func(call *asked) string { return keyIf(call.name == "", string(trace.Tool)) }, kindOf)
	return open
}

func keyIf(condition bool, key string) string {
	if condition {
		return key
	}
	return ""
}

// actions are all that a span stands for, whether or not they become events.
func (s *step) actions() (all []*action) {
	if s.kind != "" {
		all = append(all, &s.action)
	}
	for i := range s.mapped {
		all = append(all, &s.mapped[i])
	}
	return all
}

// tracesTools tells whether a call that ran would have a span of its own.
func (t *tree) tracesTools() bool {
	return slices.ContainsFunc(t.steps, func(s *step) bool {
		return slices.Contains(s.sees, trace.Tool) || slices.ContainsFunc(s.actions(), func(done *action) bool { return done.kind == trace.Tool })
	})
}

// answerTo finds the result that a later model call was given: the proof that a call without a span ran.
func (t *tree) answerTo(call *asked) (*answer, *step) {
	for _, s := range t.steps[slices.Index(t.steps, call.by)+1:] {
		if s.role != modelRole || s.overlaps(call.by.Span) {
			continue
		}
		for _, given := range slices.Backward(s.wholeInput().answers) { // models reuse ids, and the input repeats the history
			if given.id != "" && given.id == call.id {
				return &given, s
			}
		}
	}
	return nil, nil
}

func (s *step) wholeInput() *message {
	if s.input == nil {
		s.input = &message{}
		if s.heard != nil {
			*s.input = join(s.heard())
		}
	}
	return s.input
}

// nameArguments restores the name of a tool's only argument, of which LangChain's instrumentation keeps just the value.
// The name comes from a request with that very value, so nothing is taken on the model's word.
func (t *tree) nameArguments() {
	type call struct{ tool, value string }
	named := map[call]any{}
	note := func(said *message) {
		for _, request := range said.calls {
			if args, _ := request.args.(map[string]any); len(args) == 1 {
				for _, value := range args {
					if text, isText := value.(string); isText {
						named[call{request.name, text}] = args
					}
				}
			}
		}
	}
	restore := func() (left bool) {
		for _, s := range t.steps {
			if value := s.Attributes.text("input.value"); s.isTool() && value != "" {
				if args := named[call{s.name, value}]; args != nil {
					s.args = args
				}
				left = left || object(s.args) == nil
			}
		}
		return left
	}
	for _, s := range t.steps {
		if s.said != nil {
			note(s.said)
		}
	}
	if restore() { // a call that waited for approval was asked for in an earlier turn
		for _, s := range t.steps {
			note(s.wholeInput())
		}
		restore()
	}
}
