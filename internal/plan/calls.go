package plan

import (
	"cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/rubric"
	"github.com/evalatch/evalatch/internal/stats"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trial"
)

// Calls counts the requests of a run. Those that are throttled and sent again come on top.
type Calls struct {
	Agent         Bounds `json:"agent"`
	Judge         Bounds `json:"judge"`
	SimulatedUser Bounds `json:"simulatedUser"`
	// TrialsToConfirm is how many more trials confirm one scenario as regressed, against a baseline of the same k.
	TrialsToConfirm int32 `json:"trialsToConfirm"`
}

// Bounds are those of the requests to one peer.
type Bounds struct {
	// Least and Most hold if every trial passes at its first attempt. A failing trial makes no more, and may make fewer.
	Least int64 `json:"least"`
	Most  int64 `json:"most"`
	// Retries is the most that TestErrors add to the planned trials.
	Retries int64 `json:"retries"`
	// Confirmation is what is added, with no TestError, if every counted scenario has regressed.
	Confirmation int64 `json:"confirmation"`
}

// span is the fewest and the most requests of one passing trial.
type span struct{ least, most int64 }

func (b *Bounds) add(each span, planned, confirming int32) {
	b.Least += each.least * int64(planned)
	b.Most += each.most * int64(planned)
	b.Retries += each.most * int64(planned) * target.MaxRetries
	b.Confirmation += each.most * int64(confirming)
}

func countCalls(s *Subject, counted int32) (calls Calls) {
	k := s.Spec.Trials
	if s.Spec.Baseline != nil && counted > 0 {
		failures, _ := stats.FailuresToConfirm(counted, k)
		calls.TrialsToConfirm = max(0, failures-k)
	}
	for _, entry := range s.Scenarios {
		scenario, confirming := entry.Scenario(), int32(0)
		if s.counted(entry) {
			confirming = calls.TrialsToConfirm
		}
		agent, user := conversation(s.Spec, scenario)
		calls.Agent.add(agent, k, confirming)
		calls.SimulatedUser.add(user, k, confirming)
		if agent.most > 0 || s.Spec.Target.Regrade != nil {
			calls.Judge.add(judging(s.Spec.Judge, scenario), k, confirming)
		}
	}
	return calls
}

func conversation(spec *v1alpha1.EvalRunSpec, scenario *v1alpha1.Scenario) (agent, user span) {
	switch simulation := scenario.Simulate; {
	case spec.Target.Regrade != nil, simulation != nil && spec.Simulator == nil:
		return span{}, span{}
	case simulation != nil:
		turns := int64(cmp.Or(simulation.MaxTurns, trial.DefaultMaxTurns))
		// It takes the user a message of its own to end the conversation early.
		agent, user = span{1, turns}, span{min(2, turns), turns}
	default:
		turns := int64(max(1, len(scenario.Turns)))
		agent = span{turns, turns}
	}
	if model := spec.Target.Model; model != nil && scenario.Step == nil {
		agent.most *= int64(cmp.Or(model.MaxSteps, target.DefaultMaxSteps))
	}
	return agent, user
}

// judging stops sampling as soon as there is a majority.
func judging(judge *v1alpha1.Judge, scenario *v1alpha1.Scenario) (each span) {
	if judge == nil {
		return each
	}
	samples := int64(max(judge.Samples, 1))
	for _, asked := range rubric.Of(&scenario.Expect) {
		if !asked.Expert {
			each.least += samples/2 + 1
			each.most += samples
		}
	}
	return each
}
