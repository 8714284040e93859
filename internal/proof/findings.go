package proof

import (
	"fmt"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

const maxExampleBytes = 400

// weaknesses are the findings, the gravest first.
var weaknesses = [...]struct {
	reason  v1alpha1.Reason
	message string
}{
	{v1alpha1.ReasonReferenceRejected, "a known good trace fails its own checks; mend the check or the reference"},
	{v1alpha1.ReasonCounterexampleAccepted, "a known bad trace passes; add the check that it should break"},
	{v1alpha1.ReasonUnfinished, "a scenario has a todo, so it can be neither run nor frozen; do what each item says, and remove it"},
	{v1alpha1.ReasonUnknownTool, "a check names a tool that is neither declared nor called in an example; correct the name, or add it under tools"},
	{v1alpha1.ReasonFaultMissed, "a check did not notice a fault planted in the reference; tighten the check"},
	{v1alpha1.ReasonCheckUnproven, "no fault could be planted for a check; add a counterexample that breaks it"},
	{v1alpha1.ReasonExampleIncomplete, "a check cannot be made on an example; add what the example lacks"},
	{v1alpha1.ReasonDoNothingPasses, "an agent that does and says nothing passes; also check what it should do or say"},
	{v1alpha1.ReasonJudgeAlone, "a high-risk scenario rests on a judge alone; add a code check of what must or must not happen"},
	{v1alpha1.ReasonNeverPassed, "a scenario has been run and has never passed; read a failed trial to see whether it can"},
	{v1alpha1.ReasonToolsUndeclared, "no tools are declared, so a misspelt name could pass for ever; list the agent's tools under tools"},
	{v1alpha1.ReasonOnlyHappyPaths, "no scenario has the tier negative or edge; add requests that must be refused, and bad input"},
	{v1alpha1.ReasonNothingFromProduction, "no scenario has the provenance production; add requests that real users made"},
}

// findings count every case of each weakness, and keep the first few.
type findings struct {
	keep  int
	cases map[v1alpha1.Reason]cases
}

type cases struct {
	count    int32
	examples []string
}

func newFindings(keep int) findings { return findings{keep, map[v1alpha1.Reason]cases{}} }

// add takes an empty format for a weakness of the whole dataset.
func (f findings) add(reason v1alpha1.Reason, format string, args ...any) {
	found := f.cases[reason]
	if found.count++; format != "" && len(found.examples) < f.keep {
		found.examples = append(found.examples, v1alpha1.Truncate(fmt.Sprintf(format, args...), maxExampleBytes))
	}
	f.cases[reason] = found
}

func (f findings) include(later findings) {
	for reason, more := range later.cases {
		found := f.cases[reason]
		found.count += more.count
		found.examples = append(found.examples, more.examples[:min(len(more.examples), f.keep-len(found.examples))]...)
		f.cases[reason] = found
	}
}

func (f findings) list() (list []v1alpha1.DatasetFinding) {
	for _, weakness := range weaknesses {
		found := f.cases[weakness.reason]
		if found.count == 0 {
			continue
		}
		effect := v1alpha1.EffectWarning
		if weakness.reason == v1alpha1.ReasonReferenceRejected || weakness.reason == v1alpha1.ReasonCounterexampleAccepted {
			effect = v1alpha1.EffectFailed
		}
		list = append(list, v1alpha1.DatasetFinding{
			Effect: effect, Reason: weakness.reason, Message: weakness.message, Count: found.count, Examples: found.examples,
		})
	}
	return list
}
