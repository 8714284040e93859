package proof

import (
	"cmp"
	"fmt"
	"slices"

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
		case len(scenario.Todo) > 0: // it is reported as unfinished, and cannot run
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
	refuted = refuted && !plan.misspelt
	for i, outcome := range a.outcomes(only, plan) {
		fault := plan.faults[i]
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

// search is a check, and the outline of a reference in which nothing broke it. Once something has, the outline is empty.
type search struct{ identity, outline string }

// outcomes says what came of each fault. It does not repeat a search that is settled.
func (a *auditor) outcomes(only *check.Suite, plan plan) []trace.Outcome {
	if plan.searched == nil {
		return gradeFaults(only, plan.faults)
	}
	key := search{identity: plan.identity}
	if outcomes, found := a.settled[key]; found {
		return outcomes
	}
	key.outline = plan.searched()
	outcomes, found := a.settled[key]
	if !found {
		if outcomes = gradeFaults(only, plan.faults); slices.Contains(outcomes, trace.Fail) {
			key.outline = ""
		}
		a.settled[key] = outcomes
	}
	return outcomes
}

func gradeFaults(only *check.Suite, faults []fault) (outcomes []trace.Outcome) {
	for _, fault := range faults {
		outcome := gradeWays(only, fault)
		if outcomes = append(outcomes, outcome); outcome == trace.Fail && fault.proof == sought {
			break // one way to break it is all that was looked for
		}
	}
	return outcomes
}

// maxGuessedEvents bounds the guesses at one fault by the length of their traces.
const maxGuessedEvents = 20_000

// gradeWays is Fail if any of the traces breaks the check, and else Pass if any gets past it.
func gradeWays(only *check.Suite, fault fault) trace.Outcome {
	outcome, left := trace.NotRun, maxGuessedEvents
	for spoilt := range fault.ways {
		switch only.Grade(spoilt)[0].Outcome {
		case trace.Fail:
			return trace.Fail
		case trace.Pass:
			outcome = trace.Pass
		}
		if left -= len(spoilt.Events); left < 0 && fault.proof == sought {
			break
		}
	}
	return outcome
}
