package checker

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

const maxReasonBytes = 2000

// Verdict is the answer to every request, even one that was not checked.
type Verdict struct {
	// Usable is true only if Outcome is Pass.
	Usable  bool          `json:"usable"`
	Outcome trace.Outcome `json:"outcome"`
	Message string        `json:"message"`
	// Rerun names the branches behind a Fail, the least confident first.
	Rerun []string `json:"rerun"`
	// NotChecked names the checks that were not made.
	NotChecked []string `json:"notChecked"`
	Scores     []Score  `json:"scores"`
	// ID and Trace find the stored scores.
	ID    string `json:"id,omitzero"`
	Trace string `json:"trace,omitzero"`
}

// Score is one check of one branch, or of the whole fan-out if Branch is empty.
type Score struct {
	trace.Score `json:",inline"`
	Branch      string `json:"branch,omitzero"`
}

// nameOf is a name such as shape[prices].
func nameOf(check, branch string) string {
	if branch == "" {
		return check
	}
	return check + "[" + branch + "]"
}

// plain moves each branch into the name of its check.
func plain(scores []Score) []trace.Score {
	all := make([]trace.Score, len(scores))
	for i, score := range scores {
		all[i] = score.Score
		all[i].Check = nameOf(score.Check, score.Branch)
	}
	return all
}

func outcomeOf(scores []Score) trace.Outcome {
	outcome, _ := trace.Conclude(plain(scores))
	return outcome
}

func (c *Config) verdict(f fanOut, scores []Score) Verdict {
	for i := range scores {
		scores[i].Reason = v1alpha1.Truncate(scores[i].Reason, maxReasonBytes)
	}
	outcome, deciding := trace.Conclude(plain(scores))
	v := Verdict{Usable: outcome == trace.Pass, Outcome: outcome, Scores: scores, Rerun: toRerun(f, scores), NotChecked: c.notChecked(scores)}
	switch {
	case v.Usable && c.Judge == nil:
		v.Message = "the code checks hold; there is no judge, so contradictions and off-topic answers were not looked for"
	case v.Usable:
		v.Message = "every check that was made holds"
	default:
		v.Message = summary(deciding)
	}
	return v
}

func summary(deciding []trace.Score) string {
	const shown = 3
	var parts []string
	for _, score := range deciding[:min(len(deciding), shown)] {
		parts = append(parts, score.Check+": "+score.Reason)
	}
	if len(deciding) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(deciding)-shown))
	}
	return strings.Join(parts, " | ")
}

func (c *Config) notChecked(scores []Score) []string {
	all := slices.Concat(codeChecks, []string{checkContradiction, checkOffTopic})
	for _, criterion := range c.criteria {
		if !slices.Contains(all, criterion.Name) {
			all = append(all, criterion.Name)
		}
	}
	return slices.DeleteFunc(all, func(name string) bool {
		return slices.ContainsFunc(scores, func(s Score) bool { return s.Check == name && s.Outcome != trace.TestError })
	})
}

// toRerun blames every branch for a fault of the whole fan-out: a judge can see that two disagree, but not which is right.
func toRerun(f fanOut, scores []Score) (names []string) {
	blame := func(name string) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, score := range scores {
		switch {
		case score.Outcome != trace.Fail:
		case score.Branch != "":
			blame(score.Branch)
		default:
			for _, b := range f.branches {
				blame(b.name)
			}
		}
	}
	confidence := func(name string) float64 {
		if i := slices.IndexFunc(f.branches, func(b branch) bool { return b.name == name }); i >= 0 && f.branches[i].confidence != nil {
			return *f.branches[i].confidence
		}
		return math.Inf(-1)
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(confidence(a), confidence(b)) })
	return names
}
