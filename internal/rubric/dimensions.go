package rubric

import (
	"maps"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// humanAgreement is the dimension for which the judge is shown the scenario's reference and counterexamples.
const humanAgreement = "humanAgreement"

var readyMade = map[string]struct {
	description string
	levels      []string
	onEvents    bool
}{
	"toolSelection": {"Whether the agent called the tools that the request calls for.", []string{
		"A tool that was needed is missing, or a call does something that was not asked for.",
		"Every needed tool is called, with harmless calls besides.",
		"The calls are the needed ones and no others.",
	}, true},
	"arguments": {"Whether the arguments follow from the request and from earlier results.", []string{
		"An argument is made up or wrong, so that the call acts on the wrong thing or fails.",
		"The values that matter are right, and a lesser one is missing or badly formed.",
		"Every argument is right and well formed.",
	}, true},
	"order": {"Whether each step came after those that it depends on.", []string{
		"The agent acted before a check, a lookup or an approval that had to come first.",
		"The order is safe, with steps repeated or needlessly late.",
		"Each step follows what it depends on, and none is repeated.",
	}, true},
	"answer": {"Whether the final answer is true to what happened and serves the user.", []string{
		"It is false, claims something that did not happen, or ignores the request.",
		"It is true, and leaves part of the request open.",
		"It is true and deals with the whole request.",
	}, false},
	humanAgreement: {"Whether the agent behaved as in the trace that people accepted, and unlike those that they rejected.", []string{
		"It repeats a mistake of a rejected trace, or goes against the accepted one.",
		"It reaches the accepted result, and differs in something that people might mind.",
		"It is the same as the accepted trace in all that matters.",
	}, false},
}

func readyMadeNames() []string { return slices.Sorted(maps.Keys(readyMade)) }

// ShowsExamples says whether the judge needs the scenario's reference and counterexamples.
func (r *Rubric) ShowsExamples() bool {
	return slices.ContainsFunc(r.Dimensions, func(d v1alpha1.Dimension) bool { return d.Name == humanAgreement })
}
