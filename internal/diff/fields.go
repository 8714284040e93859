package diff

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/proof"
)

// fields compares two forms of one scenario, and says whether the earlier is from production.
func (c *comparison) fields(earlier, later dataset.Entry) (fields []Field, fromProduction bool) {
	before, after := membersOf(earlier.Body), membersOf(later.Body)
	for name := range differing(before, after) {
		switch name {
		case "id":
		case "expect":
			fields = append(fields, checks(name, before[name], after[name])...)
		case "turns":
			fields = append(fields, turns(itemsOf(before[name]), itemsOf(after[name]))...)
		case "tools":
			fields = append(fields, named(name, before[name], after[name], Changed, Changed)...)
		case "risk": // the canonical form leaves out medium
			fields = append(fields, fieldOf(name, lowered(v1alpha1.Risks, earlier.Risk, later.Risk), encode(earlier.Risk), encode(later.Risk)))
		default:
			fields = append(fields, fieldOf(name, effectOf(name, before[name], after[name]), before[name], after[name]))
		}
	}
	if before["counterexamples"] != nil && slices.ContainsFunc(fields, func(f Field) bool { return f.Effect != Harmless }) {
		fields = append(fields, c.nowAccepted(earlier.Scenario(), later.Scenario())...)
	}
	return fields, decode[v1alpha1.Provenance](before["provenance"]) == production
}

// effectOf is Changed for any field that it does not know to be harmless, such as the input.
func effectOf(name string, before, after jsontext.Value) Effect {
	switch name {
	case "cause", "causes":
		return Harmless
	case "tier":
		return lowered(append(slices.Clone(v1alpha1.Tiers), ""), decode[v1alpha1.Tier](before), decode[v1alpha1.Tier](after))
	case "provenance":
		return harmlessUnless(decode[v1alpha1.Provenance](before) == production, Weakened)
	case "counterexamples":
		return harmlessUnless(len(without(before, after)) > 0, Weakened)
	case "tags": // a gate may select by them
		return harmlessUnless(len(without(before, after)) > 0, Changed)
	case "reference", "source":
		return harmlessUnless(before != nil, Changed)
	}
	return Changed
}

func harmlessUnless(condition bool, effect Effect) Effect {
	if condition {
		return effect
	}
	return Harmless
}

func lowered[T comparable](highestFirst []T, before, after T) Effect {
	return harmlessUnless(slices.Index(highestFirst, after) > slices.Index(highestFirst, before), Weakened)
}

// named compares tools or rubrics. Nobody can tell what rewording one does.
func named(path string, earlier, later jsontext.Value, added, removed Effect) (fields []Field) {
	before, after := byName(earlier), byName(later)
	for name := range differing(before, after) {
		place := fmt.Sprintf("%s[%s]", path, name)
		switch {
		case before[name] == nil:
			fields = append(fields, fieldOf(place, added, nil, after[name]))
		case after[name] == nil:
			fields = append(fields, fieldOf(place, removed, before[name], nil))
		default:
			old, edited := membersOf(before[name]), membersOf(after[name])
			for part := range differing(old, edited) {
				fields = append(fields, fieldOf(place+"."+part, Changed, old[part], edited[part]))
			}
		}
	}
	if fields == nil { // only their order differs
		fields = []Field{fieldOf(path, Harmless, earlier, later)}
	}
	return fields
}

func turns(earlier, later []jsontext.Value) (fields []Field) {
	for i := range max(len(earlier), len(later)) {
		var before, after members
		if i < len(earlier) {
			before = membersOf(earlier[i])
		}
		if i < len(later) {
			after = membersOf(later[i])
		}
		for name := range differing(before, after) {
			if path := fmt.Sprintf("turns[%d].%s", i, name); name == "expect" {
				fields = append(fields, checks(path, before[name], after[name])...)
			} else {
				fields = append(fields, fieldOf(path, Changed, before[name], after[name]))
			}
		}
	}
	return fields
}

// nowAccepted finds the first counterexample that the old checks rejected and the new ones pass.
func (c *comparison) nowAccepted(before, after *v1alpha1.Scenario) []Field {
	accepts := func(scenario v1alpha1.Scenario, counterexample json.RawMessage) bool {
		scenario.Reference, scenario.Counterexamples = nil, []json.RawMessage{counterexample}
		suite, problems := c.compiler.Compile(&scenario)
		if len(problems) > 0 {
			return false
		}
		_, accepted := proof.Examples(suite, &scenario)
		return accepted != ""
	}
	for _, counterexample := range before.Counterexamples {
		if accepts(*after, counterexample) && !accepts(*before, counterexample) {
			return []Field{fieldOf("counterexamples (now accepted)", Weakened, jsontext.Value(counterexample), nil)}
		}
	}
	return nil
}
