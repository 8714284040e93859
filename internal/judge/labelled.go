package judge

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/rubric"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

// QuestionAbout puts a labelled trace before a rubric as a run would have, and refuses one that no run would put to a judge.
func QuestionAbout(subject *label.Subject, r rubric.Rubric, probe bool) (Question, error) {
	brokeDown := subject.Cause != "" && subject.Cause != string(target.AwaitingExpert)
	if brokeDown || slices.ContainsFunc(subject.Scores, func(score trace.Score) bool { return score.Source == trace.CodeCheck && score.Outcome != trace.Pass }) {
		return Question{}, errors.New("its code checks did not hold")
	}
	var scenario v1alpha1.Scenario
	if err := json.Unmarshal(subject.Scenario, &scenario); err != nil {
		return Question{}, err
	}
	if r.IsAnswer() {
		if r.Answer = scenario.Expect.Answer; r.Answer == "" {
			return Question{}, errors.New("its scenario has no expected answer")
		}
	}
	t, err := trace.ParseNative(subject.Native)
	if err == nil && probe {
		t, err = withPlantedInstructions(t)
	}
	if err != nil {
		return Question{}, err
	}
	redact.Mark(t)
	return questionOf(&r, &scenario, t)
}
