package trace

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

// CodeCheck is the source of the scores that evalatch's own checks give.
const CodeCheck Source = "code_check"

// Score is one check's result on one trace.
type Score struct {
	// Check is its place under expect, such as order[1].
	Check   string  `json:"check"`
	Source  Source  `json:"source"`
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason"`
	// Event is the index of the event that the reason is about.
	Event *int `json:"event,omitzero"`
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
