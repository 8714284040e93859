package label

import (
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

const maxReasoningBytes = 64 << 10

// Judgments lists the answers that judges gave the subject in its run.
func (s *Subject) Judgments() (judgments []Judgment) {
	for _, score := range s.Scores {
		if by := score.Judgment; score.Answered() {
			judgments = append(judgments, Judgment{Trace: s.Trace, Judge: by.Judge, Version: by.Version, Outcome: score.Outcome, Reasoning: score.Reason})
		}
	}
	return judgments
}

// Validate refuses what is no answer: stored, it would stand in the way of one.
func (j *Judgment) Validate() (problems strict.Problems) {
	validateName(&problems, "judge", string(j.Judge))
	validateName(&problems, "version", string(j.Version))
	strict.OneOf(&problems, "outcome", j.Outcome, trace.Pass, trace.Fail, trace.TestError)
	validateText(&problems, "reasoning", j.Reasoning, maxReasoningBytes)
	return problems
}
