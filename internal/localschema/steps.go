package localschema

import (
	"fmt"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// MaxSteps bounds how often a schema's parts may apply to the parts of one value. Each level of $ref can double that.
const MaxSteps = 2_000_000

// ErrTooManySteps means that it is not known whether a value fits.
var ErrTooManySteps = fmt.Errorf("the schema would take more than the limit of %d steps on this value; give it fewer branches that lead to the same $ref", MaxSteps)

// Affordable is asked before a value is validated, which cannot be stopped. It counts every branch as taken.
func Affordable(schema *jsonschema.Schema, value any) error {
	var w walk
	if w.apply(schema, value, nil); w.steps > MaxSteps {
		return ErrTooManySteps
	}
	return nil
}

type walk struct{ steps, depth int }

// apply takes the schemas that led here without moving into the value. The validator stops at such a cycle too.
func (w *walk) apply(s *jsonschema.Schema, value any, through []*jsonschema.Schema) {
	if s == nil || w.steps > MaxSteps || slices.Contains(through, s) {
		return
	}
	// A violation copies its path, and each step looks back for a cycle.
	w.steps += 1 + (w.depth+len(through))/16
	through = append(through, s)
	for _, group := range [][]*jsonschema.Schema{{s.Ref, s.RecursiveRef, s.Not, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf} {
		for _, part := range group {
			w.apply(part, value, through)
		}
	}
	if s.DynamicRef != nil {
		w.apply(s.DynamicRef.Ref, value, through)
	}
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			w.apply(s.DependentSchemas[key], value, through)
			w.apply(asSchema(s.Dependencies[key]), value, through)
			w.member(s, key, member)
		}
	case []any:
		for i, item := range value {
			w.item(s, i, item)
		}
	}
}

func (w *walk) member(s *jsonschema.Schema, key string, member any) {
	w.enter(key, s.PropertyNames)
	for pattern, part := range s.PatternProperties {
		if pattern.MatchString(key) {
			w.enter(member, part)
		}
	}
	if named := s.Properties[key]; named != nil {
		w.enter(member, named)
	} else {
		w.enter(member, asSchema(s.AdditionalProperties), s.UnevaluatedProperties)
	}
}

func (w *walk) item(s *jsonschema.Schema, i int, item any) {
	byPlace, _ := s.Items.([]*jsonschema.Schema)
	for _, listed := range [][]*jsonschema.Schema{byPlace, s.PrefixItems} {
		if i < len(listed) {
			w.enter(item, listed[i])
		}
	}
	w.enter(item, asSchema(s.Items), asSchema(s.AdditionalItems), s.Items2020, s.Contains, s.UnevaluatedItems)
}

func (w *walk) enter(value any, schemas ...*jsonschema.Schema) {
	w.depth++
	for _, s := range schemas {
		w.apply(s, value, nil)
	}
	w.depth--
}

// asSchema is nil for a keyword that holds something else.
func asSchema(keyword any) *jsonschema.Schema {
	s, _ := keyword.(*jsonschema.Schema)
	return s
}
