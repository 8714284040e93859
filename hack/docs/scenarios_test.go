package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/trial"
)

// No CRD holds a scenario, so only this ties the upper bounds that the reference shows to the validator.
func TestTheValidatorHoldsScenariosToTheBoundsShown(t *testing.T) {
	declared, err := readDeclarations("../../api/v1alpha1")
	if err != nil {
		t.Fatal(err)
	}
	const checked, judged = "expect: {forbidden: [{tool: refund}]}, ", "input: a, expect: {rubrics: [{name: r, %s}]}"
	// The value goes in place of N. With an item it is a list of so many, each with its number in place of I.
	for place, test := range map[string]struct{ scenario, item string }{
		"Scenario.turns":           {checked + "turns: N", "{input: aI}"},
		"Scenario.counterexamples": {checked + "input: a, counterexamples: N", "{output: aI}"},
		"Simulation.maxTurns":      {checked + "simulate: {goal: a, maxTurns: N}", ""},
		"Rubric.dimensions":        {fmt.Sprintf(judged, "dimensions: N"), "{name: dI, levels: [bad, good]}"},
		"Rubric.minScore":          {fmt.Sprintf(judged, "dimensions: [{name: answer}], minScore: N"), ""},
		"Dimension.weight":         {fmt.Sprintf(judged, "dimensions: [{name: answer, weight: N}]"), ""},
		"Dimension.levels":         {fmt.Sprintf(judged, "dimensions: [{name: d, levels: N}]"), "aI"},
	} {
		most := upperBound(t, declared, place)
		for _, n := range []int{most, most + 1} {
			value := fmt.Sprint(n)
			if test.item != "" {
				items := make([]string, n)
				for i := range items {
					items[i] = strings.ReplaceAll(test.item, "I", fmt.Sprint(i))
				}
				value = "[" + strings.Join(items, ", ") + "]"
			}
			scenario := "- {id: a, " + strings.ReplaceAll(test.scenario, "N", value) + "}"
			if _, err := manifest.Load([]string{"-"}, strings.NewReader(scenario), trial.NewCompiler()); (err == nil) != (n == most) {
				t.Errorf("%s is shown as at most %d, and %d gives: %v", place, most, n, err)
			}
		}
	}
}

func upperBound(t *testing.T, declared declarations, place string) (most int) {
	owner, name, _ := strings.Cut(place, ".")
	o, err := declared.object(owner)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range o.fields {
		if f.name == name && len(f.bounds) > 0 {
			for word := range strings.FieldsSeq(f.bounds[len(f.bounds)-1]) {
				if _, err := fmt.Sscan(word, &most); err == nil {
					return most
				}
			}
		}
	}
	t.Fatalf("%s is shown with no upper bound", place)
	return 0
}
