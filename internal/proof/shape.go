package proof

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
)

// shape is what samples and schemas show of a value. Nil stands for a value of which nothing is known.
type shape struct {
	// types are JSON Schema's names, and sample has the first of them.
	types  []string
	sample any
	// fields is nil unless some are known, or an object has been seen.
	fields map[string]*shape
	item   *shape
}

func typeOf(value any) string {
	switch value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case json.Number:
		return "number"
	case bool:
		return "boolean"
	default:
		return "null"
	}
}

// shapeOf takes a null to say nothing of the type.
func shapeOf(value any) *shape {
	if value == nil {
		return nil
	}
	s := &shape{types: []string{typeOf(value)}, sample: value}
	switch value := value.(type) {
	case map[string]any:
		s.fields = make(map[string]*shape, len(value))
		for name, part := range value {
			s.fields[name] = shapeOf(part)
		}
	case []any:
		for _, item := range value {
			s.item = s.item.with(shapeOf(item))
		}
	}
	return s
}

// shapeOfSchema reads types, properties, items and alternatives. It follows no $ref.
func shapeOfSchema(value any) *shape {
	schema, isObject := value.(map[string]any)
	if !isObject {
		return nil
	}
	s := &shape{item: shapeOfSchema(schema["items"])}
	types, _ := schema["type"].([]any)
	for _, name := range append(types, schema["type"]) {
		if name == "integer" {
			name = "number"
		}
		if i := slices.IndexFunc(oddities(), func(value any) bool { return typeOf(value) == name }); i >= 0 {
			s = s.with(&shape{types: []string{typeOf(oddities()[i])}, sample: oddities()[i]})
		}
	}
	if properties, _ := schema["properties"].(map[string]any); len(properties) > 0 {
		s.fields = make(map[string]*shape, len(properties))
		for name, property := range properties {
			s.fields[name] = shapeOfSchema(property)
		}
	}
	for _, keyword := range [...]string{"allOf", "anyOf", "oneOf"} {
		alternatives, _ := schema[keyword].([]any)
		for _, alternative := range alternatives {
			s = s.with(shapeOfSchema(alternative))
		}
	}
	return s
}

// with widens s to take in the other, whose parts it may keep.
func (s *shape) with(other *shape) *shape {
	if s == nil {
		return other
	}
	if other == nil {
		return s
	}
	if s.sample == nil {
		s.sample = other.sample
	}
	for _, name := range other.types {
		if !slices.Contains(s.types, name) {
			s.types = append(s.types, name)
		}
	}
	if s.fields == nil {
		s.fields = other.fields
	} else {
		for name, field := range other.fields {
			s.fields[name] = s.fields[name].with(field)
		}
	}
	s.item = s.item.with(other.item)
	return s
}

func (s *shape) clone() *shape {
	if s == nil {
		return nil
	}
	copied := &shape{slices.Clone(s.types), s.sample, maps.Clone(s.fields), s.item.clone()}
	for name, field := range copied.fields {
		copied.fields[name] = field.clone()
	}
	return copied
}

func (s *shape) hasFields() bool { return s != nil && s.fields != nil }

// field is false for a name that such a value is not known to have, where any are known.
func (s *shape) field(name string) (*shape, bool) {
	if !s.hasFields() {
		return nil, s.takes("object")
	}
	field, found := s.fields[name]
	return field, found
}

func (s *shape) takes(typeName string) bool {
	return s == nil || len(s.types) == 0 || slices.Contains(s.types, typeName)
}

// admits says whether the value has only known fields, each of a known type.
func (s *shape) admits(value any) bool {
	if s == nil || value == nil {
		return true
	}
	switch value := value.(type) {
	case map[string]any:
		for name, part := range value {
			if field, found := s.field(name); !found || !field.admits(part) {
				return false
			}
		}
	case []any:
		if slices.ContainsFunc(value, func(item any) bool { return !s.item.admits(item) }) {
			return false
		}
	}
	return s.takes(typeOf(value))
}

// meant is the field that an unknown name may be a slip for, other than those that are named beside it.
func meant[Part any](s *shape, name string, beside map[string]Part) (string, bool) {
	const shortest = 4 // shorter names are all near each other
	if _, found := s.field(name); found || !s.hasFields() || len(name) < shortest || len(s.fields) > maxCompared {
		return "", false
	}
	return strict.Closest(name, slices.DeleteFunc(slices.Sorted(maps.Keys(s.fields)), func(other string) bool { _, named := beside[other]; return named }))
}

// slipIn finds a property of a schema that nearly names a field of s.
func (s *shape) slipIn(schema *shape) (slip, field string) {
	if s == nil || schema == nil {
		return "", ""
	}
	for _, name := range slices.Sorted(maps.Keys(schema.fields)) {
		if field, near := meant(s, name, schema.fields); near {
			return name, field
		}
		if slip, field = s.fields[name].slipIn(schema.fields[name]); slip != "" {
			return slip, field
		}
	}
	return s.item.slipIn(schema.item)
}

// respelt follows s where a wanted value differs from it by a slip in a name, or by quotes around a value.
func (s *shape) respelt(wanted any) any {
	if s == nil {
		return wanted
	}
	switch given := wanted.(type) {
	case map[string]any:
		object := make(map[string]any, len(given))
		for _, name := range slices.Sorted(maps.Keys(given)) {
			part := given[name]
			if field, near := meant(s, name, given); near {
				name = field
			}
			object[name] = s.fields[name].respelt(part)
		}
		return object
	case []any:
		list := make([]any, len(given))
		for i, item := range given {
			list[i] = s.item.respelt(item)
		}
		return list
	case json.Number, bool:
		if !s.takes(typeOf(given)) && s.takes("string") {
			return jsonvalue.String(given)
		}
	case string:
		if number, _ := jsonvalue.Parse([]byte(given)); !s.takes("string") && s.takes("number") && number == json.Number(given) {
			return number
		}
	}
	return wanted
}

// outline is the same for values with the same fields and types, going by the first item of a list.
func outline(text *strings.Builder, value any) {
	text.WriteString(typeOf(value) + "(")
	object, _ := value.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(object)) {
		text.WriteString(name + ":")
		outline(text, object[name])
	}
	if list, _ := value.([]any); len(list) > 0 {
		outline(text, list[0])
	}
	text.WriteByte(')')
}
