package trial

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/trace"
)

// finish does what follows the code checks, for a live trace and a stored one alike.
func (r *Runner) finish(ctx context.Context, scenario *Scenario, result *Result) {
	held := func() bool {
		return result.Fault == nil && result.Trace != nil &&
			!slices.ContainsFunc(result.Scores, func(score trace.Score) bool { return score.Outcome != trace.Pass })
	}
	if scenario.acceptedCounterexample != "" && held() {
		result.Scores = append(result.Scores, unproven("counterexamples", scenario.acceptedCounterexample))
	}
	if scenario.Expect.HasRubrics() && held() {
		result.Scores = append(result.Scores, r.judge.Grade(ctx, &scenario.Scenario, result.Trace)...)
	}
	for i := range result.Scores {
		if score := &result.Scores[i]; score.Outcome == trace.Fail {
			score.Cause = score.CauseIn(&scenario.Scenario)
		}
	}
}

// unproven is the score of a scenario whose own examples show that its checks are wrong.
func unproven(field, reason string) trace.Score {
	return trace.Score{Check: field, Source: trace.CodeCheck, Outcome: trace.TestError, Reason: reason, Cause: v1alpha1.CauseEvaluatorGap}
}

// Extent says how much of a trial its stored trace holds.
type Extent struct {
	Partial bool
	// Faulted says that something went wrong, so that a partial trace may end within its last turn.
	Faulted bool
}

// These stand for the checks that a partial trace does not allow. A failure or a regrade records no fault, so only shortAnswer tells that its last turn is not whole.
var (
	shortTrial  = trace.Score{Check: "trace", Source: trace.CodeCheck, Outcome: trace.TestError, Reason: "the trial was cut short, so only part of it is stored"}
	shortAnswer = trace.Score{Check: "lastAnswer", Source: trace.CodeCheck, Outcome: trace.TestError, Reason: "the trial was cut short, so its last answer may not be whole"}
)

// ExtentOf is that of a trace which was stored with those scores, and with or without a fault.
func ExtentOf(partial, faulted bool, scores []trace.Score) Extent {
	return Extent{Partial: partial, Faulted: faulted || slices.ContainsFunc(scores, func(score trace.Score) bool { return score.Check == shortAnswer.Check })}
}

func (e Extent) score() trace.Score {
	if e.Faulted {
		return shortAnswer
	}
	return shortTrial
}

// Regrade grades a stored trace. One that is partial can fail and never pass.
func (r *Runner) Regrade(ctx context.Context, scenario *Scenario, stored *trace.Trace, extent Extent) (result Result) {
	redact.Mark(stored)
	defer r.redact(scenario, &result, nil, nil) // this run may list more than that one did
	result = Result{Trace: stored, Duration: stored.Duration, Partial: extent.Partial}
	if scenario.rejectedReference != "" {
		if result.Scores = []trace.Score{unproven("reference", scenario.rejectedReference)}; extent.Partial {
			result.Scores = append(result.Scores, extent.score())
		}
		return result
	}
	if result.Scores = scenario.suite.Replay(stored); extent.Partial {
		last := max(len(stored.Reply.Turns)-1, 0)
		ofLast := fmt.Sprintf("turns[%d].", last)
		result.Scores = append(slices.DeleteFunc(result.Scores, func(score trace.Score) bool {
			if extent.Faulted && strings.HasPrefix(score.Check, ofLast) {
				return !scenario.lasts(scenario.suite.Turn(last), &score, stored)
			}
			return score.Outcome != trace.Fail || (!scenario.lasts(scenario.suite, &score, stored) && !ofTurn(score.Check))
		}), extent.score())
	}
	r.finish(ctx, scenario, &result)
	return result
}
