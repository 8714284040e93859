package dataset

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/strict"
)

// validateCauses takes a scenario with its defaults. A key of causes is a kind of check that it has, or the name of one of its rubrics.
func validateCauses(scenario *v1alpha1.Scenario) (problems strict.Problems) {
	if scenario.Cause != "" {
		strict.OneOf(&problems, "cause", scenario.Cause, v1alpha1.FailureCauses...)
	}
	if len(scenario.Causes) == 0 {
		return problems
	}
	checks := map[string]jsontext.Value{}
	for _, turn := range append([]v1alpha1.Turn{{Expect: &scenario.Expect}}, scenario.Turns...) {
		if turn.Expect != nil {
			fields, _ := json.Marshal(turn.Expect) // it was decoded from JSON
			_ = json.Unmarshal(fields, &checks)
		}
	}
	for _, rubric := range scenario.Expect.Rubrics {
		checks[rubric.Name] = nil
	}
	for _, key := range slices.Sorted(maps.Keys(scenario.Causes)) {
		if _, has := checks[key]; !has {
			problems.Add("causes", "the scenario has no check of the kind %.60q; %s", key, strict.Advise(key, slices.Sorted(maps.Keys(checks))))
		}
		strict.OneOf(&problems, "causes."+key, scenario.Causes[key], v1alpha1.FailureCauses...)
	}
	return problems
}
