package label

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

// MaxOutsideScoreBytes is the largest that an OutsideScore may be, as JSON.
const MaxOutsideScoreBytes = 256 << 10

// OutsideScore is a verdict that a program gave outside any run. It is evidence for no gate.
type OutsideScore struct {
	// ID makes a repeat harmless: within an origin, the first with an ID stands.
	ID string `json:"id"`
	// Origin names the program, such as a checker.
	Origin string `json:"origin"`
	// Account is who the operator authenticated.
	Account string `json:"account,omitzero"`
	// Trace is optional, and need not be stored.
	Trace string `json:"trace,omitzero"`
	// Time is when it is stored, unless given.
	Time    time.Time     `json:"time,omitzero"`
	Outcome trace.Outcome `json:"outcome"`
	Scores  []trace.Score `json:"scores,omitempty"`
}

// Encode validates the score and gives its JSON. The source human is kept for labels, which take a right of their own.
func (s *OutsideScore) Encode() (encoded []byte, problems strict.Problems) {
	validateName(&problems, "id", s.ID)
	validateName(&problems, "origin", s.Origin)
	if s.Trace != "" {
		validateName(&problems, "trace", s.Trace)
	}
	strict.OneOf(&problems, "outcome", s.Outcome, trace.Pass, trace.Fail, trace.TestError)
	encoded, err := json.Marshal(s)
	if err != nil {
		problems.Add("", "%v", err)
	} else if len(encoded) > MaxOutsideScoreBytes {
		problems.Add("", "is %d bytes, and the limit is %d; shorten its reasons", len(encoded), MaxOutsideScoreBytes)
		return nil, problems
	}
	for i, score := range s.Scores {
		place := fmt.Sprintf("scores[%d].", i)
		validateName(&problems, place+"check", score.Check)
		strict.OneOf(&problems, place+"source", score.Source, trace.CodeCheck, trace.LLMJudge)
		strict.OneOf(&problems, place+"outcome", score.Outcome, trace.Pass, trace.Fail, trace.TestError)
		if score.User != "" {
			problems.Add(place+"user", "goes with a label; remove it")
		}
		if score.Cause != "" {
			strict.OneOf(&problems, place+"cause", score.Cause, v1alpha1.FailureCauses...)
		}
	}
	return encoded, problems
}
