package label

import (
	"cmp"
	"maps"
	"slices"

	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

// amend fills what the label leaves blank from the same person's earlier one.
// What is kept stays bound to the wording that it was given on, since the person has not been asked again.
func (l *Label) amend(problems *strict.Problems, earlier *Label) {
	keepWording := func(name string) {
		delete(l.About.Rubrics, name)
		if version, asked := earlier.About.Rubrics[name]; asked {
			l.About.Rubrics[name] = version
		}
	}
	if l.Verdict == "" && earlier.Verdict == Correct && l.failsACriterion() {
		problems.Add("verdict", "a criterion fails, yet your earlier verdict is correct; make the verdict partly-correct or wrong")
	}
	for _, name := range slices.Sorted(maps.Keys(earlier.Criteria)) {
		if l.Criteria[name] != "" {
			continue
		}
		l.Set(name, earlier.Criteria[name])
		keepWording(name)
		if l.Verdict == Correct && l.Criteria[name] == trace.Fail {
			problems.Add(name, "fails in your earlier label, yet the verdict is correct; pass it too, or first run evalatch label remove")
		}
	}
	if len(l.Criteria) > maxCriteria {
		problems.Add("criteria", "has %d with those of your earlier label, and the limit is %d", len(l.Criteria), maxCriteria)
	}
	if l.Verdict == "" {
		l.Implied = map[string]trace.Outcome{}
		for name, outcome := range earlier.Implied {
			// A bad verdict no longer blames the only rubric once something else has failed.
			if l.Criteria[name] == "" && !l.failsACriterion() {
				l.Implied[name] = outcome
				keepWording(name)
			}
		}
	}
	l.Verdict, l.Cause, l.Comment = cmp.Or(l.Verdict, earlier.Verdict), cmp.Or(l.Cause, earlier.Cause), cmp.Or(l.Comment, earlier.Comment)
}
