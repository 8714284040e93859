package inspect

import (
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
)

func TestTheAttemptThatCountsStandsForItsTrial(t *testing.T) {
	retried := label.Subject{Trace: "retried", Outcome: trace.TestError}
	errored := label.Subject{Trace: "errored", Outcome: trace.TestError, Final: true}
	passed, failed := label.Subject{Trace: "passed", Outcome: trace.Pass}, label.Subject{Trace: "failed", Outcome: trace.Fail}
	for _, c := range []struct {
		a, b    label.Subject
		outcome trace.Outcome
		trace   string
	}{
		{retried, retried, trace.NotRun, "retried"}, {retried, errored, trace.TestError, "errored"},
		{errored, passed, trace.Pass, "passed"}, {passed, failed, trace.Fail, "failed"},
	} {
		for _, order := range [][]label.Subject{{c.a, c.b}, {c.b, c.a}} {
			var scenario Scenario
			for i := range order {
				scenario.add(&order[i])
			}
			equal(t, c.a.Trace+" and "+c.b.Trace, []Trial{{Outcome: c.outcome, Trace: c.trace, Attempts: 2}}, scenario.Trials)
		}
	}
}

func TestGroupsCountATrialOnceAndPutCriticalOnesFirst(t *testing.T) {
	failed := func(number int32, checks ...string) Trial {
		trial := Trial{Number: number, Outcome: trace.Fail, Message: "answered 500", Attempts: 1}
		for _, check := range checks {
			trial.Broken = append(trial.Broken, trace.Score{Check: check, Outcome: trace.Fail, Reason: check})
		}
		return trial
	}
	run := &Run{Record: &store.RunRecord{Spec: v1alpha1.EvalRunSpec{RunSettings: v1alpha1.RunSettings{Trials: 2}}}, Scenarios: []Scenario{
		{ID: "a", Trials: []Trial{failed(0, "order[0]", "turns[1].order[0]"), failed(1, "order[1]"), failed(2, "cel[0]")}},
		{ID: "b", Critical: true, Trials: []Trial{{Outcome: trace.Pass, Attempts: 1}, failed(1)}},
		{ID: "c", Explores: true, Trials: []Trial{failed(0, "cel[0]"), failed(1, "cel[0]")}},
	}}
	equal(t, "groups", []Group{
		{Check: "agent", Critical: true, Trials: 1, Members: []Member{{Scenario: "b", Critical: true, Trial: 1, Reason: "answered 500"}}},
		{Check: "order", Trials: 2, Members: []Member{{Scenario: "a", Reason: "order[0]"}}},
	}, run.Groups())
	equal(t, "the worst", "b", run.Worst())
}
