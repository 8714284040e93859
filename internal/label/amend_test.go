package label

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/internal/trace"
)

func amended(t *testing.T, first Label, then *Subject, second Label, now *Subject) (Label, error) {
	t.Helper()
	first.User, second.User = "ana", "ana"
	earlier, problems := Resolve(first, nil, then)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	merged, problems := Resolve(second, &earlier, now)
	return merged, problems.Err()
}

func TestWhatALaterLabelLeavesBlankStays(t *testing.T) {
	subject, fails := expecting(oneRubric), outcomes{"tone": trace.Fail}
	for want, labels := range map[string][2]Label{
		"wrong map[polite:Pass tone:Fail] map[] guardrail_gap why": {{Verdict: Wrong, Criteria: fails, Cause: "guardrail_gap", Comment: "why"}, {Criteria: outcomes{"polite": trace.Pass}}},
		"wrong map[] map[polite:Fail]  because":                    {{Verdict: Wrong, Comment: "why"}, {Comment: "because"}},
		"wrong map[tone:Fail] map[]  ":                             {{Verdict: Wrong}, {Criteria: fails}},
		"partly-correct map[tone:Fail] map[]  ":                    {{Criteria: fails}, {Verdict: PartlyCorrect}},
		"correct map[tone:Pass] map[polite:Pass]  ":                {{Verdict: Wrong, Criteria: fails}, {Verdict: Correct, Criteria: outcomes{"tone": trace.Pass}}},
		"tone: fails in your earlier label":                        {{Criteria: fails}, {Verdict: Correct}},
		"verdict: a criterion fails, yet your earlier verdict":     {{Verdict: Correct}, {Criteria: fails}},
		"the label decides nothing":                                {{Verdict: Correct}, {}},
	} {
		l, err := amended(t, labels[0], subject, labels[1], subject)
		got := fmt.Sprintf("%s %v %v %s %s", l.Verdict, l.Criteria, l.Implied, l.Cause, l.Comment)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWhatIsKeptDoesNotSpeakForARewordedOrNewRubric(t *testing.T) {
	const rubrics = `{"rubrics":[{"name":"a","passIf":%[1]q,"expert":true},{"name":"b","passIf":%[1]q,"expert":true},{"name":"c","passIf":%[1]q}%s]}`
	then, now := expecting(fmt.Sprintf(rubrics, "x", "")), expecting(fmt.Sprintf(rubrics, "y", `,{"name":"own","passIf":"y","expert":true},{"name":"new","passIf":"y"}`))
	l, err := amended(t, Label{Expert: true, Verdict: Correct, Criteria: outcomes{"a": trace.Pass, "own": trace.Pass}}, then, Label{Expert: true, Criteria: outcomes{"b": trace.Pass}}, now)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range now.Rubrics() {
		if speaks := l.On(r.Name) != "" && l.About.Rubrics[r.Name] == r.Version(); speaks != (r.Name == "b") {
			t.Errorf("speaks for %s as it is worded now: %t", r.Name, speaks)
		}
	}
}

func TestAScenarioMustBeThatOfTheTrace(t *testing.T) {
	for _, c := range []struct {
		written, id string
		fits        bool
	}{{"", "a", true}, {"a", "a", true}, {"7", "007", true}, {"TRUE", "true", true}, {"b", "a", false}, {"8", "007", false}} {
		l, problems := Resolve(Label{User: "ana", Verdict: Wrong, Scenario: c.written}, nil, &Subject{ScenarioID: c.id})
		if (len(problems) == 0) != c.fits || l.Scenario != "" {
			t.Errorf("%+v gave %q, %v", c, l.Scenario, problems)
		}
	}
}
