package proof

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/trace"
)

// counterexamples returns the names of the checks that any of them breaks.
func (a *auditor) counterexamples(suite *check.Suite, scenario *v1alpha1.Scenario) (broken map[string]bool) {
	if len(scenario.Counterexamples) == 0 {
		return nil
	}
	broken = map[string]bool{}
	for i, native := range scenario.Counterexamples {
		a.counts.Counterexamples++
		example := replay(suite, native)
		for _, score := range example.scores {
			broken[score.Check] = broken[score.Check] || score.Outcome == trace.Fail
		}
		switch unmade := example.first(trace.TestError); {
		case example.first(trace.Fail) != nil:
		case unmade != nil:
			a.findings.add(v1alpha1.ReasonExampleIncomplete, "%s: counterexamples[%d]: %s: %s", scenario.ID, i, unmade.Check, unmade.Reason)
		case scenario.Expect.HasRubrics():
			a.counts.AwaitingJudge++
		default:
			a.findings.add(v1alpha1.ReasonCounterexampleAccepted, "%s: %s", scenario.ID, acceptance(i))
		}
	}
	return broken
}

func (a *auditor) reference(suite *check.Suite, scenario *v1alpha1.Scenario, broken map[string]bool) {
	a.counts.References++
	reference := replay(suite, scenario.Reference)
	if rejection := reference.rejection(); rejection != "" {
		a.findings.add(v1alpha1.ReasonReferenceRejected, "%s: %s", scenario.ID, rejection)
		return
	}
	holds := make(map[string]bool, len(reference.scores))
	for _, score := range reference.scores {
		holds[score.Check] = score.Outcome == trace.Pass
	}
	if unmade := reference.first(trace.TestError); unmade != nil {
		a.findings.add(v1alpha1.ReasonExampleIncomplete, "%s: reference: %s: %s", scenario.ID, unmade.Check, unmade.Reason)
	}
	plant := func(suite *check.Suite, prefix string, expect *v1alpha1.Expect, good *trace.Trace) {
		p := planter{compiler: a.compiler, known: a.known, scenario: scenario, good: good, whole: prefix == ""}
		for name, plan := range p.plans(expect) {
			if name = prefix + name; holds[name] {
				a.prove(suite.Only(name), scenario.ID, name, plan, broken[name])
			}
		}
	}
	for i, turn := range scenario.Turns {
		if turn.Expect == nil {
			continue
		}
		if part, err := check.TurnOf(reference.trace, i); err == nil {
			plant(suite.Turn(i), fmt.Sprintf("turns[%d].", i), turn.Expect, part)
		}
	}
	plant(suite, "", &scenario.Expect, reference.trace)
}

// prove plants a check's faults. Refuted says that it has rejected a counterexample.
func (a *auditor) prove(only *check.Suite, scenario, name string, plan plan, refuted bool) {
	var total v1alpha1.FaultCount
	for _, fault := range plan.faults {
		outcome := gradeWays(only, fault.ways)
		unnoticed := outcome == trace.Pass && (fault.proof == certain || (fault.proof == likely && !refuted))
		if outcome != trace.Fail && !unnoticed {
			continue
		}
		count := v1alpha1.FaultCount{Planted: 1, Caught: 1}
		if unnoticed {
			count.Caught = 0
			a.findings.add(v1alpha1.ReasonFaultMissed, "%s: %s still holds %s", scenario, name, fault.what)
		}
		total, a.faults[fault.kind] = sum(total, count), sum(a.faults[fault.kind], count)
		if fault.proof == sought {
			break // one way to break it is all that was looked for
		}
	}
	switch {
	case total.Caught < total.Planted:
	case total.Caught > 0 || refuted:
		a.counts.Proven++
		if plan.identity != "" {
			a.provenChecks[plan.identity] = true
		}
	case !plan.reported:
		a.unproven = append(a.unproven, unproven{scenario, name, plan.identity, cmp.Or(plan.obstacle, "nothing that was tried breaks it")})
	}
}

// gradeWays is Fail if any of the traces breaks the check, and else Pass if any gets past it.
func gradeWays(only *check.Suite, ways iter.Seq[*trace.Trace]) trace.Outcome {
	outcome := trace.NotRun
	for spoilt := range ways {
		switch only.Grade(spoilt)[0].Outcome {
		case trace.Fail:
			return trace.Fail
		case trace.Pass:
			outcome = trace.Pass
		}
	}
	return outcome
}
