package diff

import (
	"bytes"
	"iter"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

const maxValueBytes = 200

// members are those of an object in canonical JSON, where equal values have equal bytes.
type members map[string]jsontext.Value

// decode gives the zero value for what is absent. The dataset package wrote the rest.
func decode[T any](value jsontext.Value) (decoded T) {
	if value != nil {
		_ = json.Unmarshal(value, &decoded)
	}
	return decoded
}

func encode[T any](value T) jsontext.Value {
	encoded, _ := json.Marshal(value, json.Deterministic(true)) // it has just been decoded
	return encoded
}

func membersOf(object jsontext.Value) members { return decode[members](object) }

func itemsOf(list jsontext.Value) []jsontext.Value { return decode[[]jsontext.Value](list) }

// byName makes members of a list of tools or rubrics.
func byName(list jsontext.Value) members {
	named := members{}
	for _, item := range itemsOf(list) {
		named[decode[string](membersOf(item)["name"])] = item
	}
	return named
}

// differing yields the names, in order, of the members that are not the same in both.
func differing(before, after members) iter.Seq[string] {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	return slices.Values(slices.DeleteFunc(slices.Compact(names), func(name string) bool { return bytes.Equal(before[name], after[name]) }))
}

// without lists the items that the other list lacks.
func without(list, other jsontext.Value) []jsontext.Value {
	has := map[string]bool{}
	for _, item := range itemsOf(other) {
		has[string(item)] = true
	}
	return slices.DeleteFunc(itemsOf(list), func(item jsontext.Value) bool { return has[string(item)] })
}

func fieldOf(path string, effect Effect, before, after jsontext.Value) Field {
	if before.Kind() == '[' && after.Kind() == '[' {
		if went, came := without(before, after), without(after, before); len(went)+len(came) > 0 {
			before, after = listOrNil(went), listOrNil(came)
		}
	}
	return Field{path, effect, v1alpha1.Truncate(string(before), maxValueBytes), v1alpha1.Truncate(string(after), maxValueBytes)}
}

func listOrNil(items []jsontext.Value) jsontext.Value {
	if len(items) == 0 {
		return nil
	}
	return encode(items)
}
