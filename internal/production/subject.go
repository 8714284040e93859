package production

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/label"
)

// Subject is the trace as people label it. Its criteria are the rubrics of its evaluations.
func (t *Trace) Subject() (*label.Subject, error) {
	subject := &label.Subject{Trace: t.ID, ScenarioID: string(t.Origin), Outcome: t.Outcome, DurationMicros: t.DurationMicros}
	var asked v1alpha1.Expect
	for _, evaluation := range t.Evaluations {
		var expect v1alpha1.Expect
		_ = json.Unmarshal(evaluation.Expect, &expect) // an evaluation without it has no rubrics to show
		if t.Origin == FromSimulation {
			// It is labelled as its trial is.
			subject.ScenarioID, subject.Scores, asked = evaluation.Evaluator, evaluation.Scores, expect
			break
		}
		for _, r := range expect.Rubrics {
			if !slices.ContainsFunc(asked.Rubrics, func(other v1alpha1.Rubric) bool { return other.Name == r.Name }) {
				asked.Rubrics = append(asked.Rubrics, r)
			}
		}
		asked.Assertions, subject.Scores = append(asked.Assertions, expect.Assertions...), append(subject.Scores, evaluation.Scores...)
	}
	scenario, scenarioErr := json.Marshal(t.Scenario(subject.ScenarioID, asked), jsontext.AllowInvalidUTF8(true))
	native, nativeErr := json.Marshal(&t.Reply, jsontext.AllowInvalidUTF8(true))
	subject.Scenario, subject.Native, subject.Work = scenario, native, label.WorkOf(native)
	return subject, errors.Join(scenarioErr, nativeErr)
}
