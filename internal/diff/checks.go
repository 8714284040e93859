package diff

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// compound lists the checks whose fields are each judged by themselves.
var compound = []string{"output", "limits", "permissions", "guardrails", "noLeaks"}

// flatten names each check, as in limits.tokens. noLeaks is also there as a whole, since it checks something when empty.
func flatten(expect jsontext.Value) members {
	flat := members{}
	for name, value := range membersOf(expect) {
		if !slices.Contains(compound, name) {
			flat[name] = value
			continue
		}
		if name == "noLeaks" {
			flat[name] = jsontext.Value("{}")
		}
		for part, value := range membersOf(value) {
			flat[name+"."+part] = value
		}
	}
	return flat
}

// checks treats the old checks as defaults for the new ones. Those are at least as strict if that refuses nothing and adds nothing.
func checks(path string, earlier, later jsontext.Value) (fields []Field) {
	shortfall := dataset.ShortfallOf(new(decode[v1alpha1.Expect](later)), new(decode[v1alpha1.Expect](earlier)))
	canonical, _ := jsonvalue.Canonical(encode(shortfall.Completed)) // it has just been encoded
	before, after, completed := flatten(earlier), flatten(later), flatten(canonical)
	for name := range differing(before, after) {
		within := func(field string) bool {
			return field == name || strings.HasPrefix(field, name+"[") || (name == "state" && strings.HasPrefix(field, "state."))
		}
		effect := Harmless
		switch {
		case name == "rubrics":
			fields = append(fields, named(path+".rubrics", before[name], after[name], Harmless, Weakened)...)
			continue
		case slices.ContainsFunc(shortfall.Looser, within):
			effect = Weakened
		case slices.ContainsFunc(shortfall.Different, within):
			effect = Changed
		case bytes.Equal(completed[name], after[name]):
		case after[name].Kind() != '[':
			effect = Weakened
		case len(without(completed[name], after[name])) > 0:
			// What came may do the work of what went.
			if effect = Weakened; len(without(after[name], before[name])) > 0 {
				effect = Changed
			}
		}
		fields = append(fields, fieldOf(path+"."+name, effect, before[name], after[name]))
	}
	if fields == nil { // only an empty mapping came or went
		fields = []Field{fieldOf(path, Harmless, earlier, later)}
	}
	return fields
}
