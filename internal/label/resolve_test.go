package label

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/internal/trace"
)

type outcomes = map[string]trace.Outcome

func expecting(expect string, scores ...trace.Score) *Subject {
	return &Subject{Scenario: []byte(`{"id":"a","expect":` + expect + `}`), Scores: scores}
}

var (
	oneRubric  = `{"rubrics":[{"name":"polite","passIf":"x"}]}`
	twoRubrics = expecting(`{"rubrics":[{"name":"polite","passIf":"x"}],"answer":"42"}`)
	forExperts = expecting(`{"rubrics":[{"name":"dosage","passIf":"x","expert":true}]}`)
	asserted   = expecting(`{"assertions":["It greets."]}`)
)

func TestResolve(t *testing.T) {
	greets := asserted.Rubrics()[0].Name
	for name, c := range map[string]struct {
		subject           *Subject
		label             Label
		criteria, implied outcomes
	}{
		"correct passes every rubric":        {twoRubrics, Label{Verdict: Correct}, nil, outcomes{"polite": trace.Pass, "answer": trace.Pass}},
		"wrong fails the only rubric":        {expecting(oneRubric), Label{Verdict: Wrong}, nil, outcomes{"polite": trace.Fail}},
		"so does partly correct":             {expecting(oneRubric), Label{Verdict: PartlyCorrect}, nil, outcomes{"polite": trace.Fail}},
		"wrong does not say which of two":    {twoRubrics, Label{Verdict: Wrong}, nil, nil},
		"a code check explains it":           {expecting(oneRubric, trace.Score{Source: trace.CodeCheck, Outcome: trace.Fail}), Label{Verdict: Wrong}, nil, nil},
		"another criterion explains it":      {expecting(oneRubric), Label{Verdict: Wrong, Criteria: outcomes{"speed": trace.Fail}}, outcomes{"speed": trace.Fail}, nil},
		"what is said is not implied":        {expecting(oneRubric), Label{Verdict: Wrong, Criteria: outcomes{"polite": trace.Pass}}, outcomes{"polite": trace.Pass}, nil},
		"no pass is implied for an expert":   {forExperts, Label{Verdict: Correct, Expert: true}, nil, nil},
		"nor a fail":                         {forExperts, Label{Verdict: Wrong, Expert: true}, nil, nil},
		"a caller cannot say what's implied": {forExperts, Label{Verdict: Correct, Implied: outcomes{"dosage": trace.Pass}}, nil, nil},
		"by its check":                       {asserted, Label{Criteria: outcomes{"assertions[0]": trace.Fail}}, outcomes{greets: trace.Fail}, nil},
		"in another case":                    {twoRubrics, Label{Criteria: outcomes{"POLITE": trace.Pass}}, outcomes{"polite": trace.Pass}, nil},
	} {
		c.label.User = "ana"
		got, problems := Resolve(c.label, nil, c.subject)
		if problems != nil || fmt.Sprint(got.Criteria, got.Implied) != fmt.Sprint(c.criteria, c.implied) {
			t.Errorf("%s: got %v and %v (%v), want %v and %v", name, got.Criteria, got.Implied, problems, c.criteria, c.implied)
		}
	}
}

func TestResolveRefuses(t *testing.T) {
	for want, given := range map[string]Label{
		`did you mean "polite"?`:          {User: "ana", Criteria: outcomes{"polit": trace.Pass}},
		"assertions[0]: the trace's":      {User: "ana", Criteria: outcomes{"assertions[0]": trace.Pass}},
		"both passed and failed":          {User: "ana", Criteria: outcomes{"polite": trace.Pass, "rubrics[0]": trace.Fail}},
		"yet the verdict is correct":      {User: "ana", Verdict: Correct, Criteria: outcomes{"speed": trace.Fail}},
		"decides nothing":                 {User: "ana", Comment: "hm"},
		`did you mean "partly-correct"?`:  {User: "ana", Verdict: "partly_correct"},
		`did you mean "context_missing"?`: {User: "ana", Verdict: Wrong, Cause: "context_mising"},
		`"TestError" is not allowed`:      {User: "ana", Criteria: outcomes{"polite": trace.TestError}},
		"the limit is 8192":               {User: "ana", Verdict: Wrong, Comment: strings.Repeat("x", maxCommentBytes+1)},
		"is not UTF-8":                    {User: "ana", Verdict: Wrong, Comment: "\xff"},
		"user: must be one line":          {User: "ana\x1b[2J", Verdict: Wrong},
		"name: must be one line":          {User: "ana", Criteria: outcomes{"": trace.Pass}},
	} {
		if _, problems := Resolve(given, nil, twoRubrics); len(problems) != 1 || !strings.Contains(problems.Error(), want) {
			t.Errorf("got %q, want %q", problems, want)
		}
	}
}

func TestAnExpertDecidesAndAmongEqualsAFail(t *testing.T) {
	pass, fail := outcomes{"polite": trace.Pass}, outcomes{"polite": trace.Fail}
	labels := []Label{{User: "silent", Expert: true}, {User: "ana", Criteria: pass}, {User: "bo", Implied: fail}, {User: "cy", Expert: true, Criteria: pass}}
	for count, want := range map[int]string{2: "ana", 3: "bo", 4: "cy"} {
		if got := Deciding(labels[:count], "polite").User; got != want {
			t.Errorf("of %d labels, %s decides; want %s", count, got, want)
		}
	}
}
