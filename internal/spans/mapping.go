package spans

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/formula"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

var kinds = []trace.Kind{trace.Tool, trace.State, trace.Approval, trace.Handoff, trace.Guardrail}

// Converter makes replies of spans. It is safe for concurrent use.
type Converter struct {
	mappings []mapping
	// parses is false if no expression could look at the parsed attributes, which are costly.
	parses bool
}

type mapping struct {
	place            string
	kind             trace.Kind
	when, name, args *formula.Formula
}

var language = formula.Over("name", "attributes", "parsed")

// NewConverter compiles the mappings. Its error is a strict.Problems.
func NewConverter(mappings []v1alpha1.SpanMapping) (*Converter, error) {
	var c Converter
	var problems strict.Problems
	for i, given := range mappings {
		place := fmt.Sprintf("mappings[%d].", i)
		compile := func(field string, source v1alpha1.Expression, want string) *formula.Formula {
			if source == "" {
				return nil
			}
			c.parses = c.parses || strings.Contains(string(source), "parsed")
			compiled, err := language.Compile(string(source))
			if err != nil {
				problems.Add(place+field, "%v", err)
			} else if got := compiled.Type.String(); want != "" && got != want && got != "dyn" && !strings.HasPrefix(got, "optional") {
				problems.Add(place+field, "gives %s, and must give %s", got, want)
			}
			return compiled
		}
		if given.When == "" {
			problems.Add(place+"when", "is required; write the condition that picks the spans")
		}
		strict.OneOf(&problems, place+"kind", trace.Kind(given.Kind), kinds...)
		c.mappings = append(c.mappings, mapping{
			place: place, kind: trace.Kind(given.Kind),
			when: compile("when", given.When, "bool"), name: compile("name", given.Name, "string"), args: compile("args", given.Args, ""),
		})
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	return &c, nil
}

// apply gives a step an event for each kind, from the first mapping of that kind that picks it.
func (c *Converter) apply(s *step) (picked bool, err error) {
	if c.mappings == nil {
		return false, nil
	}
	structured := map[string]any{}
	if c.parses {
		for key, attribute := range s.Attributes {
			switch value := parsed(attribute).(type) {
			case map[string]any, []any:
				structured[key] = value
			}
		}
	}
	variables := map[string]any{"name": s.Name, "attributes": map[string]any(s.Attributes), "parsed": structured}
	done := map[trace.Kind]bool{}
	for _, m := range c.mappings {
		if done[m.kind] {
			continue
		}
		if done[m.kind], err = m.apply(s, variables); err != nil {
			return false, fmt.Errorf("%s%w, on span %q (%s)%s", m.place, err, s.shortName(), s.ID, advice(err))
		}
		picked = picked || done[m.kind]
	}
	return picked, nil
}

func advice(err error) string {
	if strings.Contains(err.Error(), "no such key") {
		return "; for an attribute that some spans lack, write attributes[?'key'].orValue('')"
	}
	return ""
}

func (m *mapping) apply(s *step, variables map[string]any) (bool, error) {
	if picked, err := m.when.Holds(variables); err != nil {
		return false, fmt.Errorf("when: %w", err)
	} else if !picked {
		return false, nil
	}
	// A span that already is an event of this kind is corrected, not counted twice.
	event := &s.action
	if s.kind != m.kind {
		s.mapped = append(s.mapped, action{kind: m.kind, name: cmp.Or(s.Name, "unnamed"), failure: failureOf(s.Span)})
		event = &s.mapped[len(s.mapped)-1]
	} else if m.kind == trace.Guardrail {
		s.fired = new(true)
	}
	if m.name != nil {
		value, err := m.name.Eval(variables)
		if err != nil {
			return false, fmt.Errorf("name: %w", err)
		}
		if event.name, _ = value.(string); event.name == "" {
			return false, fmt.Errorf("name: gives %s, not a name", jsonvalue.Excerpt(value))
		}
	}
	if m.args != nil {
		value, err := m.args.Eval(variables)
		if err != nil {
			return false, fmt.Errorf("args: %w", err)
		}
		event.args = parsed(value)
	}
	return true, nil
}
