package gate

import (
	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/judge"
)

// JudgingRunName is that of the run in which a gate's judge answers for production traces.
func JudgingRunName(gate string) string { return NamePrefix(gate) + "-production" }

// JudgingSpec is the spec of that run. It names no candidate, so it shuts no gate, and no rate of failures fails it.
func JudgingSpec(gate *v1alpha1.ReleaseGate) *v1alpha1.EvalRunSpec {
	run, spec := gate.Spec.Run.DeepCopy(), v1alpha1.DefaultEvalRunSpec()
	spec.Dataset.Name, spec.Target.Regrade = run.Dataset.Name, &v1alpha1.Regrade{Gate: v1alpha1.ObjectName(gate.Name)}
	spec.Judge, spec.Redact, spec.Resources, spec.Deadline = run.Judge, run.Redact, run.Resources, run.Deadline
	spec.Trials, spec.Concurrency, spec.Policy.MinPassRate = 1, judge.Concurrency(run.Judge), new(0.0)
	return &spec
}

func (d *decider) flagProduction() {
	var invalid v1alpha1.State
	if d.ProductionProblem != "" {
		invalid = *stalled(v1alpha1.ReasonBadEvaluator, "no production trace is graded: %s", d.ProductionProblem)
	}
	d.plan.Status.Warn(v1alpha1.ConditionProductionInvalid, invalid)
}
