package check

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/redact"
)

// errRemoved is the error of a check that needs what stood in the place of a text's placeholder.
// Even two equal placeholders may have been spelt differently, so nothing follows from comparing them.
func errRemoved(text string) error {
	if !redact.Holds(text) {
		return nil
	}
	return fmt.Errorf("it needs %s, which was redacted before the trace was stored; run the trial again", redact.Placeholders(text)[0])
}

// removedFrom is nil unless the trace is redacted and a part of the value was taken out.
func removedFrom(value any, redacted bool) error {
	if !redacted {
		return nil
	}
	return errRemoved(jsonvalue.String(value))
}

func removedKey(object map[string]any) error {
	for key := range object {
		if redact.Holds(key) {
			return errRemoved(strings.Join(slices.Sorted(maps.Keys(object)), " "))
		}
	}
	return nil
}

func hasRemovedKey(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, hasRemovedKey)
	case map[string]any:
		return removedKey(value) != nil || slices.ContainsFunc(slices.Collect(maps.Values(value)), hasRemovedKey)
	default:
		return false
	}
}

// removedItself looks at a text, or at an object's keys, and not at what lies within.
func removedItself(value any) error {
	switch value := value.(type) {
	case string:
		return errRemoved(value)
	case map[string]any:
		return removedKey(value)
	default:
		return nil
	}
}

// mayHaveBeen says whether some values in the place of the placeholders would give the wanted text.
func mayHaveBeen(text, want string) bool {
	remains := redact.Remains(text)
	want, fits := strings.CutPrefix(want, remains[0])
	if len(remains) == 1 {
		return fits && want == ""
	}
	for _, part := range remains[1 : len(remains)-1] {
		var found bool
		if _, want, found = strings.Cut(want, part); !found {
			return false
		}
	}
	return fits && strings.HasSuffix(want, remains[len(remains)-1])
}

// subset gives a difference that no removed value could undo, or else an error if one could make a difference.
func subset(want, got any, redacted bool) (*jsonvalue.Difference, error) {
	var unsure error
	if redacted {
		got = assume(want, got, &unsure)
	}
	if difference := jsonvalue.Subset(want, got); difference != nil {
		return difference, nil
	}
	return nil, unsure
}

// assume copies got with what is wanted in the place of whatever may have been that.
func assume(want, got any, unsure *error) any {
	switch got := got.(type) {
	case string:
		var possible bool
		switch want := want.(type) {
		case string:
			possible = mayHaveBeen(got, want)
		case json.Number, bool:
			possible = true
		}
		if possible && redact.Holds(got) {
			*unsure = errRemoved(got)
			return want
		}
	case []any:
		if want, isList := want.([]any); isList && len(want) == len(got) {
			assumed := make([]any, len(got))
			for i := range got {
				assumed[i] = assume(want[i], got[i], unsure)
			}
			return assumed
		}
	case map[string]any:
		if want, isObject := want.(map[string]any); isObject {
			return assumeObject(want, got, unsure)
		}
	}
	return got
}

func assumeObject(want, got map[string]any, unsure *error) map[string]any {
	assumed, keys := maps.Clone(got), slices.Sorted(maps.Keys(got))
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if value, present := got[key]; present && !redact.Holds(key) {
			assumed[key] = assume(want[key], value, unsure)
		} else if i := slices.IndexFunc(keys, func(other string) bool { return mayHaveBeen(other, key) }); i >= 0 {
			assumed[key], *unsure = want[key], errRemoved(keys[i])
		}
	}
	return assumed
}
