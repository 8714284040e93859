package checker

import (
	"fmt"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/rubric"
	"github.com/evalatch/evalatch/internal/strict"
)

// The checks that every judge is asked.
const (
	checkContradiction = "contradiction"
	checkOffTopic      = "offTopic"
)

const maxRubrics = 10

// criterion is a rubric, which is asked of each branch by itself or once of the whole fan-out.
type criterion struct {
	rubric.Rubric
	ofEachBranch bool
}

func newCriterion(written v1alpha1.Rubric, ofEachBranch bool) criterion {
	return criterion{rubric.Rubric{Rubric: written, Check: written.Name}, ofEachBranch}
}

func builtInCriteria() []criterion {
	return []criterion{
		newCriterion(v1alpha1.Rubric{
			Name:   checkContradiction,
			PassIf: "The data holds a task, and the results of branches that worked on it side by side. All of their results can be true together.",
			FailIf: v1alpha1.Strings{
				"Two branches state facts, figures or conclusions that cannot both be true. Name the two.",
				"Two branches rest on assumptions that cannot both hold, even if neither says so outright. Name the two.",
			},
		}, false),
		newCriterion(v1alpha1.Rubric{
			Name:   checkOffTopic,
			PassIf: "The data holds a task, and the result of one of the branches that shared it. That result deals with the task or with a part of it; it need not cover the whole.",
			FailIf: v1alpha1.Strings{
				"The result answers a question that the task does not ask, or is about another subject.",
				"The result only refuses, apologises or repeats the task.",
			},
		}, true),
	}
}

// furtherRubrics are the user's own.
type furtherRubrics struct {
	Branch []v1alpha1.Rubric `json:"branch"`
	FanOut []v1alpha1.Rubric `json:"fanOut"`
}

// criteria lists all that a judge is asked.
func (r *furtherRubrics) criteria(problems *strict.Problems, hasJudge bool) []criterion {
	count := len(r.Branch) + len(r.FanOut)
	switch {
	case !hasJudge && count > 0:
		problems.Add("rubrics", "need a judge; add one, or remove them")
	case count > maxRubrics:
		problems.Add("rubrics", "has %d, and the limit is %d", count, maxRubrics)
	case hasJudge:
		all := appendCriteria(problems, builtInCriteria(), "rubrics.branch", r.Branch, true)
		return appendCriteria(problems, all, "rubrics.fanOut", r.FanOut, false)
	}
	return nil
}

func appendCriteria(problems *strict.Problems, all []criterion, field string, rubrics []v1alpha1.Rubric, ofEachBranch bool) []criterion {
	for i, written := range rubrics {
		refused := rubric.Complete(&written)
		next := newCriterion(written, ofEachBranch)
		if next.Name == checkSelfTest || slices.Contains(codeChecks, next.Name) || slices.ContainsFunc(all, func(other criterion) bool { return other.Name == next.Name }) {
			refused.Add("name", "%q is taken by another check; choose another", next.Name)
		}
		if next.Expert {
			refused.Add("expert", "a request cannot wait for a person; remove it")
		}
		if len(next.Needs) > 0 || next.ShowsExamples() {
			refused.Add("", "needs events, a state or example traces, and a checker sees only results; ask about those")
		}
		problems.Include(fmt.Sprintf("%s[%d]", field, i), refused)
		all = append(all, next)
	}
	return all
}
