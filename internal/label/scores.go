package label

import (
	"maps"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/trace"
)

// Scores gives the label as scores: one for its verdict, which passes only if correct, and one for each criterion that it names.
func (l *Label) Scores(of *Subject) (scores []trace.Score) {
	add := func(check, rubric string, outcome trace.Outcome, reason string) {
		score := trace.Score{Check: check, Rubric: rubric, Source: trace.Human, User: l.User, Outcome: outcome, Reason: reason}
		if outcome == trace.Fail {
			score.Cause = l.Cause
		}
		scores = append(scores, score)
	}
	if l.Verdict != "" {
		outcome := trace.Fail
		if l.Verdict == Correct {
			outcome = trace.Pass
		}
		add("verdict", "", outcome, strings.TrimSuffix(string(l.Verdict)+": "+l.Comment, ": "))
	}
	others := maps.Clone(l.Criteria)
	for _, r := range of.Rubrics() {
		if outcome := others[r.Name]; outcome != "" {
			add(r.Check, r.Name, outcome, l.Comment)
			delete(others, r.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		add(name, "", others[name], l.Comment)
	}
	return scores
}
