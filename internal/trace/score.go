package trace

import (
	"cmp"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Outcome is how a check or a trial ended.
type Outcome string

// The outcomes.
const (
	// Pass means that every check held.
	Pass Outcome = "Pass"
	// Fail means that the agent did wrong.
	Fail Outcome = "Fail"
	// TestError means that we could not know.
	TestError Outcome = "TestError"
	// NotRun means that the trial never finished.
	NotRun Outcome = "NotRun"
)

// Source is who gave a score.
type Source string

// The sources.
const (
	CodeCheck Source = "code_check"
	LLMJudge  Source = "llm_judge"
	Human     Source = "human"
)

// Score is one check's result on one trace.
type Score struct {
	// Check is its place under expect, such as order[1].
	Check   string  `json:"check"`
	Source  Source  `json:"source"`
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason"`
	// Event is the index of the event that the reason is about.
	Event *int `json:"event,omitzero"`
	// Cause is set on a failure whose scenario gives one.
	Cause v1alpha1.FailureCause `json:"cause,omitzero"`
	// Rubric is the name that labels and calibration know a rubric by.
	Rubric string `json:"rubric,omitzero"`
	// User gave it, if its source is a label.
	User string `json:"user,omitzero"`
	// Judgment is set if a judge was asked, whose reasoning is then the reason.
	Judgment *Judgment `json:"judgment,omitzero"`
}

// Name is the check's, or that of a rubric which has its own.
func (s *Score) Name() string {
	if s.Rubric != "" && KindOfCheck(s.Check) == "rubrics" {
		return "rubric " + s.Rubric
	}
	return s.Check
}

// CauseIn is what a scenario says of such a failure.
func (s *Score) CauseIn(scenario *v1alpha1.Scenario) v1alpha1.FailureCause {
	return cmp.Or(scenario.Causes[s.Rubric], scenario.Causes[KindOfCheck(s.Check)], scenario.Cause)
}

// Answered says that a judge passed it, failed it or said that it cannot tell, as opposed to an error.
func (s *Score) Answered() bool {
	return s.Judgment != nil && (s.Outcome != TestError || (s.Judgment.Requests > 0 && s.Judgment.Errors == 0))
}

// Judgment is how a judge came to a score.
type Judgment struct {
	Model string `json:"model"`
	// Judge and Version are the digests of the judge and of the rubric.
	Judge   v1alpha1.Digest `json:"judge"`
	Version v1alpha1.Digest `json:"version"`
	// Passes and Fails count the samples.
	Passes int32 `json:"passes"`
	Fails  int32 `json:"fails"`
	// Requests counts the answers that were paid for, and Errors the requests that gave no sample.
	Requests int32 `json:"requests"`
	Errors   int32 `json:"errors,omitzero"`
	Usage    Usage `json:"usage,omitzero"`
	// Denied says that the judge turned a request down as it would any other, as for a wrong key.
	Denied bool `json:"denied,omitzero"`
	// Dimensions are those of a sample on the side of the majority.
	Dimensions []DimensionScore `json:"dimensions,omitzero"`
}

// DimensionScore is a level on one scale. Score is that level from 0 to 1.
type DimensionScore struct {
	Name   string  `json:"name"`
	Level  int32   `json:"level"`
	Score  float64 `json:"score"`
	Reason string  `json:"reason"`
}

// KindOfCheck is the field of expect that a check's name stands under: order for turns[1].order[0].
func KindOfCheck(name string) string {
	if strings.HasPrefix(name, "turns[") {
		_, name, _ = strings.Cut(name, ".")
	}
	if end := strings.IndexAny(name, "[."); end >= 0 {
		return name[:end]
	}
	return name
}

// Conclude gives a trial's outcome and the scores that decide it. A broken check wins over
// one that could not be made, and a trial that nothing scored is no pass.
func Conclude(scores []Score) (Outcome, []Score) {
	var broken, unmade []Score
	for _, score := range scores {
		if score.Outcome == Fail {
			broken = append(broken, score)
		} else if score.Outcome != Pass {
			unmade = append(unmade, score)
		}
	}
	switch {
	case broken != nil:
		return Fail, broken
	case unmade != nil || len(scores) == 0:
		return TestError, unmade
	default:
		return Pass, nil
	}
}
