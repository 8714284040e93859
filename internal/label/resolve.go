package label

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/rubric"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

const (
	maxCriteria     = 100
	maxCommentBytes = 8 << 10
)

// Rubrics lists those of the subject's scenario.
func (s *Subject) Rubrics() []rubric.Rubric {
	var scenario struct {
		Expect v1alpha1.Expect `json:"expect"`
	}
	_ = json.Unmarshal(s.Scenario, &scenario) // it is in canonical form
	return rubric.Of(&scenario.Expect)
}

// Redaction is for what people and judges say of the subject.
func (s *Subject) Redaction() *redact.Session {
	session := redact.Begin()
	session.Keep(s.Scenario)
	session.Learn(s.Native)
	return session
}

// Resolve validates a label of a subject, and returns it as it is stored: criteria by their rubrics' names, and Implied worked out.
// It keeps what it leaves blank of the earlier label that it amends, which is nil if there is none.
func Resolve(given Label, earlier *Label, subject *Subject) (Label, strict.Problems) {
	var problems strict.Problems
	if given.Scenario != "" && !sameID(given.Scenario, subject.ScenarioID) {
		problems.Add("scenario", "is %.100q, but this trace is of %q; if the columns were sorted apart, export again, and if a spreadsheet rewrote the ids, delete the column",
			given.Scenario, subject.ScenarioID)
	}
	validateName(&problems, "user", given.User)
	validateText(&problems, "comment", given.Comment, maxCommentBytes)
	if given.Verdict != "" {
		strict.OneOf(&problems, "verdict", given.Verdict, Verdicts...)
	} else if len(given.Criteria) == 0 && (earlier == nil || given.Cause == "" && given.Comment == "") {
		problems.Add("", "the label decides nothing; give a verdict, or pass or fail a criterion")
	}
	if given.Cause != "" {
		strict.OneOf(&problems, "cause", given.Cause, v1alpha1.FailureCauses...)
	}
	if len(given.Criteria) > maxCriteria {
		problems.Add("criteria", "has %d, and the limit is %d", len(given.Criteria), maxCriteria)
		return given, problems
	}

	rubrics, resolved := subject.Rubrics(), given
	resolved.Criteria, resolved.Scenario = nil, ""
	for _, written := range slices.Sorted(maps.Keys(given.Criteria)) {
		name, outcome := criterionName(&problems, written, rubrics), given.Criteria[written]
		if name == "" {
			continue
		}
		strict.OneOf(&problems, name, outcome, trace.Pass, trace.Fail)
		if problem := resolved.Set(name, outcome); problem != "" {
			problems.Add("", "%s", problem)
		} else if given.Verdict == Correct && outcome == trace.Fail {
			problems.Add(name, "fails, yet the verdict is correct; make the verdict partly-correct or wrong")
		}
	}
	if given.Comment != "" {
		resolved.Comment = v1alpha1.Truncate(subject.Redaction().Text(given.Comment), maxCommentBytes)
	}
	resolved.About = about(subject, rubrics)
	if earlier != nil && len(problems) == 0 {
		resolved.amend(&problems, earlier)
	}
	if given.Verdict != "" || earlier == nil {
		resolved.Implied = implied(&resolved, rubrics, subject.Scores)
	}
	return resolved, problems
}

// sameID allows for a spreadsheet, which saves 007 as 7 and true as TRUE.
func sameID(written, id string) bool {
	a, errA := strconv.ParseFloat(written, 64)
	b, errB := strconv.ParseFloat(id, 64)
	return strings.EqualFold(written, id) || (errA == nil && errB == nil && a == b)
}

// criterionName is empty for one that is refused. A misspelt name would be stored and calibrate nothing.
func criterionName(problems *strict.Problems, written string, rubrics []rubric.Rubric) string {
	before := len(*problems)
	if validateName(problems, "a criterion's name", written); len(*problems) > before {
		return ""
	}
	var names, alike []string
	for _, r := range rubrics {
		if written == r.Name {
			return r.Name
		}
		if strings.EqualFold(written, r.Name) || strings.EqualFold(written, r.Check) {
			alike = append(alike, r.Name)
		}
		names = append(names, r.Name, r.Check)
	}
	lower := strings.ToLower(written)
	meant, slip := strict.Closest(written, names)
	switch {
	case len(alike) == 1:
		return alike[0]
	case strings.HasPrefix(lower, "assertions["), strings.HasPrefix(lower, "rubrics["), strings.HasPrefix(lower, "assertion-"):
		problems.Add(written, "the trace's scenario has no such rubric; leave it out")
	case slip:
		problems.Add(written, "the trace's scenario has no such rubric; did you mean %q?", meant)
	default:
		return written
	}
	return ""
}

func (l *Label) failsACriterion() bool {
	return slices.Contains(slices.Collect(maps.Values(l.Criteria)), trace.Fail)
}

// implied blames a rubric for a bad verdict only if nothing else can be to blame.
func implied(l *Label, rubrics []rubric.Rubric, scores []trace.Score) map[string]trace.Outcome {
	outcome := trace.Pass
	if l.Verdict != Correct {
		codeFailed := slices.ContainsFunc(scores, func(s trace.Score) bool { return s.Source == trace.CodeCheck && s.Outcome == trace.Fail })
		if l.Verdict == "" || len(rubrics) != 1 || codeFailed || l.failsACriterion() {
			return nil
		}
		outcome = trace.Fail
	}
	outcomes := map[string]trace.Outcome{}
	for _, r := range rubrics {
		if !r.Expert && l.Criteria[r.Name] == "" {
			outcomes[r.Name] = outcome
		}
	}
	return outcomes
}
