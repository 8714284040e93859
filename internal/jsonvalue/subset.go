package jsonvalue

import (
	"fmt"
	"strconv"
	"strings"
)

// Difference is the first place at which a value fails to hold a subset.
type Difference struct {
	path      string
	want, got any
	missing   bool
}

// Subset returns nil if got holds want: objects may have more keys, lists match element by
// element and in length, and everything else must be equal in type and value.
func Subset(want, got any) *Difference {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			return objectSubset(want, got)
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			return listSubset(want, got)
		}
	default:
		if want == got {
			return nil
		}
	}
	return &Difference{want: want, got: got}
}

func objectSubset(want, got map[string]any) *Difference {
	for _, key := range sortedKeys(want) {
		value, present := got[key]
		if !present {
			return &Difference{path: "." + key, want: want[key], missing: true}
		}
		if difference := Subset(want[key], value); difference != nil {
			difference.path = "." + key + difference.path
			return difference
		}
	}
	return nil
}

func listSubset(want, got []any) *Difference {
	for i := range want {
		if difference := Subset(want[i], got[i]); difference != nil {
			difference.path = "[" + strconv.Itoa(i) + "]" + difference.path
			return difference
		}
	}
	return nil
}

// In describes the difference, given the name of the value that was compared.
func (d *Difference) In(root string) string {
	if d.missing {
		return fmt.Sprintf("%s%s is missing, expected %s", root, d.path, Excerpt(d.want))
	}
	return fmt.Sprintf("%s%s is %s, expected %s", root, d.path, Excerpt(d.got), Excerpt(d.want))
}

// Excerpt is a value in canonical form, cut short enough for a message.
func Excerpt(value any) string {
	const limit = 120
	if text, ok := value.(string); ok && len(text) > limit {
		value = text[:limit]
	}
	text := String(value)
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
