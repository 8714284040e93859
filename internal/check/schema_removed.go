package check

import (
	"cmp"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/evalatch/evalatch/internal/localschema"
	"github.com/evalatch/evalatch/internal/redact"
)

// judge gives a violation that no removed value could undo, or else an error if one could be a violation, or if it would take too long to tell.
func (s *schema) judge(root string, value any, redacted bool) (violation string, unsure error) {
	if err := localschema.Affordable(s.compiled, value); err != nil {
		return "", err
	}
	if !redacted {
		return s.violation(root, value), nil
	}
	var r relaxer
	relaxed := schema{compiled: r.relax(s.compiled, value)}
	if violation = relaxed.violation(root, value); violation != "" {
		return violation, nil
	}
	return "", r.unsure
}

// relaxer copies a schema without the keywords that would look at a removed value.
type relaxer struct {
	// unsure is set once one has been left out.
	unsure error
	steps  int
}

// maxRelaxed ends a schema that refers to itself.
const maxRelaxed = 10_000

func (r *relaxer) relax(original *jsonschema.Schema, value any) *jsonschema.Schema {
	removed := removedFrom(value, true)
	if original == nil || original.Bool != nil || removed == nil {
		return original
	}
	s := *original
	if r.steps++; r.steps > maxRelaxed {
		r.unsure = removed
		return &jsonschema.Schema{Bool: new(true)}
	}
	s.Ref, s.AllOf = r.relax(s.Ref, value), slices.Clone(s.AllOf)
	for i := range s.AllOf {
		s.AllOf[i] = r.relax(s.AllOf[i], value)
	}
	dropped := anyOf(drop(&s.Enum), drop(&s.Const), drop(&s.Not), drop(&s.If), drop(&s.Then), drop(&s.Else), drop(&s.RecursiveRef), drop(&s.DynamicRef),
		drop(&s.UnevaluatedProperties), drop(&s.UnevaluatedItems), s.AnyOf != nil, s.OneOf != nil)
	s.AnyOf, s.OneOf = nil, nil
	switch value := value.(type) {
	case string:
		dropped = relaxText(&s, value) || dropped
	case []any:
		dropped = r.relaxList(&s, value) || dropped
	case map[string]any:
		dropped = r.relaxObject(&s, value) || dropped
	}
	if dropped {
		r.unsure = cmp.Or(r.unsure, removed)
	}
	return &s
}

func relaxText(s *jsonschema.Schema, text string) (dropped bool) {
	dropped = anyOf(drop(&s.MinLength), drop(&s.MaxLength), drop(&s.Pattern), drop(&s.Format))
	if slices.Equal(redact.Remains(text), []string{"", ""}) { // it may have been a number
		return anyOf(dropped, drop(&s.Types), drop(&s.Minimum), drop(&s.Maximum), drop(&s.ExclusiveMinimum), drop(&s.ExclusiveMaximum), drop(&s.MultipleOf))
	}
	return dropped
}

func (r *relaxer) relaxList(s *jsonschema.Schema, list []any) (dropped bool) {
	prefix := slices.Clone(s.PrefixItems)
	for i, item := range list {
		if i < len(prefix) {
			prefix[i] = r.relax(prefix[i], item)
		} else if s.Items2020 != nil {
			prefix = append(prefix, r.relax(s.Items2020, item))
		}
	}
	s.PrefixItems = prefix
	return anyOf(drop(&s.UniqueItems), drop(&s.Contains), drop(&s.Items), drop(&s.AdditionalItems))
}

func (r *relaxer) relaxObject(s *jsonschema.Schema, object map[string]any) (dropped bool) {
	dropped = s.Dependencies != nil || s.DependentSchemas != nil
	s.Dependencies, s.DependentSchemas = nil, nil
	properties, keysRemoved := map[string]*jsonschema.Schema{}, removedKey(object) != nil
	if keysRemoved {
		isAbsent := func(key string) bool { _, present := object[key]; return !present || redact.Holds(key) }
		unmatched := slices.ContainsFunc(slices.Collect(maps.Keys(s.Properties)), isAbsent)
		dropped = anyOf(dropped, unmatched, slices.ContainsFunc(s.Required, isAbsent), s.DependentRequired != nil, drop(&s.PropertyNames))
		if s.Required, s.DependentRequired = nil, nil; unmatched {
			s.AdditionalProperties = nil
		}
	}
	if s.PatternProperties != nil {
		s.PatternProperties, s.AdditionalProperties, dropped = nil, nil, true
	}
	additional, _ := s.AdditionalProperties.(*jsonschema.Schema)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if applied := cmp.Or(s.Properties[key], additional); applied != nil && (s.Properties[key] == nil || !redact.Holds(key)) {
			properties[key] = r.relax(applied, object[key])
		}
	}
	s.Properties = properties
	return dropped
}

// drop empties a keyword, and says whether it was set.
func drop[T comparable](keyword *T) bool {
	var unset T
	was := *keyword
	*keyword = unset
	return was != unset
}

// anyOf is || with no short cut.
func anyOf(conditions ...bool) bool { return slices.Contains(conditions, true) }
