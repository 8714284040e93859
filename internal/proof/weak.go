package proof

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/trace"
)

// NeedsJudge says whether any of the scenario's rubrics is for a judge, and not for an expert.
func NeedsJudge(scenario *v1alpha1.Scenario) bool {
	expect := &scenario.Expect
	return len(expect.Assertions) > 0 || expect.Answer != "" || slices.ContainsFunc(expect.Rubrics, func(r v1alpha1.Rubric) bool { return !r.Expert })
}

// restsOnJudge does not count limits, which say nothing of whether the work was right.
func restsOnJudge(scenario *v1alpha1.Scenario, checks []string) bool {
	return NeedsJudge(scenario) &&
		!slices.ContainsFunc(scenario.Expect.Rubrics, func(r v1alpha1.Rubric) bool { return r.Expert }) &&
		!slices.ContainsFunc(checks, func(name string) bool { return trace.KindOfCheck(name) != "limits" })
}

// passesIdle grades an agent that answers with nothing and calls nothing. Its state is known only where the scenario sets one up.
func passesIdle(suite *check.Suite, scenario *v1alpha1.Scenario) bool {
	none := new(0.0)
	idle := trace.Reply{
		Output: trace.Text(""), Events: []trace.ReplyEvent{}, Usage: trace.Usage{InputTokens: none, OutputTokens: none, CostUSD: none},
		State: initialState(scenario),
	}
	for i, turn := range scenario.Turns {
		exchange := trace.Exchange{Output: idle.Output, State: idle.State}
		if turn.Input != nil {
			exchange.Input = *turn.Input
		}
		idle.Turns = append(idle.Turns, exchange)
		if approval := turn.Approval; approval != nil {
			idle.Events = append(idle.Events, trace.ReplyEvent{
				Names: trace.Names{Approval: approval.Decision}, Args: jsontext.Value(approval.Args), Origin: trace.Origin{TurnIndex: int32(i)},
			})
		}
	}
	t, err := idle.Trace()
	return err == nil && graded{t, suite.Replay(t)}.held()
}

// initialState is nil if it is not known, as when probes add to it.
func initialState(scenario *v1alpha1.Scenario) jsontext.Value {
	if len(scenario.Probes) > 0 {
		return nil
	}
	return jsontext.Value(scenario.InitialState)
}
