package check

import (
	"cmp"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

// matcher is a compiled match.
type matcher struct {
	subject
	args    map[string]any
	where   *program
	outcome v1alpha1.CallOutcome
}

func (b *builder) matcher(place string, match v1alpha1.Match, defaultOutcome v1alpha1.CallOutcome) *matcher {
	names := trace.Names{Tool: match.Tool, State: match.State, Approval: match.Approval, Handoff: match.Handoff, Guardrail: match.Guardrail}
	kind, name, err := names.One()
	if err != nil {
		b.refuse(place, "%v", err)
	} else if name != strings.TrimSpace(name) {
		b.refuse(place+"."+string(kind), "%q would match nothing; remove the white space around it", name)
	}
	m := &matcher{subject: subject{kind, name}, outcome: cmp.Or(match.Outcome, defaultOutcome)}
	if match.Outcome != "" {
		strict.OneOf(&b.problems, b.place(place+".outcome"), match.Outcome, v1alpha1.CallOutcomes...)
	}
	if match.Args != nil {
		if m.args, err = parseObject(match.Args, "must map argument names to values"); err != nil {
			b.refuse(place+".args", "%v", err)
		}
	}
	if match.Where != "" {
		m.where = cached(b, place+".where", b.conditions, match.Where)
	}
	return m
}

// toolMatcher is for the checks that look at tool calls only.
func (b *builder) toolMatcher(place string, match v1alpha1.Match) *matcher {
	m := b.matcher(place, match, v1alpha1.CallAny)
	if m.kind != "" && m.kind != trace.Tool {
		b.refuse(place, "is about tool calls; name a tool in place of %s", m.kind)
	}
	return m
}

// test says whether the event fits. An error means that this cannot be known; it is never a mismatch.
func (m *matcher) test(event *trace.Event) (bool, error) {
	if !m.named(event) || !m.outcomeFits(event) {
		return false, nil
	}
	var argsErr error
	if len(m.args) > 0 {
		var args map[string]any
		var difference *jsonvalue.Difference
		if args, argsErr = event.Arguments(); argsErr == nil {
			if difference, argsErr = subset(m.args, args, event.Redacted); difference != nil {
				return false, nil
			}
		}
	}
	if m.where != nil {
		if holds, err := m.where.holds(&eventVariables{valuesOf(event.Redacted), event}); !holds {
			return false, err
		}
	}
	return argsErr == nil, argsErr
}

func (m *matcher) outcomeFits(event *trace.Event) bool {
	return m.outcome == v1alpha1.CallAny || (m.outcome == v1alpha1.CallError) == (event.Error != "")
}

// whyNot explains why an event of the right name does not fit.
func (m *matcher) whyNot(event *trace.Event) string {
	if !m.outcomeFits(event) {
		if event.Error == "" {
			return "it returned no error"
		}
		return "it returned the error " + jsonvalue.Excerpt(event.Error)
	}
	if args, err := event.Arguments(); err == nil {
		if difference, _ := subset(m.args, args, event.Redacted); difference != nil {
			return difference.In("args")
		}
	}
	return "where is false"
}

// nearMiss points at the last of the events that has the right name and does not fit.
func (m *matcher) nearMiss(events []trace.Event) (event int, explanation string) {
	for i := len(events) - 1; i >= 0; i-- {
		if !m.named(&events[i]) {
			continue
		}
		if fits, err := m.test(&events[i]); !fits && err == nil {
			return i, "; " + label(events, i) + " does not count: " + m.whyNot(&events[i])
		}
	}
	return -1, ""
}

func (m *matcher) String() string {
	text := string(m.kind) + " " + m.name
	if len(m.args) > 0 {
		text += " with args " + jsonvalue.Excerpt(m.args)
	}
	if m.where != nil {
		text += " where " + m.where.Source
	}
	if m.outcome == v1alpha1.CallError {
		text += " returning an error"
	}
	return text
}
