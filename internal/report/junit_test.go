package report_test

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

type parsedCase struct {
	Class    string `xml:"classname,attr"`
	Name     string `xml:"name,attr"`
	Out      string `xml:"system-out"`
	Children []struct {
		XMLName xml.Name
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	} `xml:",any"`
}

// parseJUnit holds a report to what CI systems rely on, and gives the mark of each case.
func parseJUnit(t rapid.TB, text []byte) (cases []parsedCase, marks []string) {
	t.Helper()
	var file struct {
		Suite struct {
			Tests    int          `xml:"tests,attr"`
			Failures int          `xml:"failures,attr"`
			Errors   int          `xml:"errors,attr"`
			Skipped  int          `xml:"skipped,attr"`
			Cases    []parsedCase `xml:"testcase"`
		} `xml:"testsuite"`
	}
	if err := xml.Unmarshal(text, &file); err != nil {
		t.Fatalf("%v in %.5000s", err, text)
	}
	suite, counts, names := file.Suite, map[string]int{}, map[[2]string]bool{}
	for _, c := range suite.Cases {
		if names[[2]string{c.Class, c.Name}] || len(c.Children) > 1 || strings.Contains(c.Out, "[[ATTACHMENT") {
			t.Fatalf("a case is repeated, has two marks or names an attachment: %+v", c)
		}
		mark := "pass"
		for _, child := range c.Children {
			if mark = child.XMLName.Local; child.Message == "" || !strings.HasPrefix(child.Text, child.Message) {
				t.Fatalf("the text lacks the message: %+v", child)
			}
		}
		names[[2]string{c.Class, c.Name}], counts[mark], marks = true, counts[mark]+1, append(marks, mark)
	}
	if suite.Tests != len(marks) || suite.Failures != counts["failure"] || suite.Errors != counts["error"] || suite.Skipped != counts["skipped"] {
		t.Fatalf("the cases count %v in %.500s", counts, text)
	}
	return suite.Cases, marks
}

func TestJUnitIsRedIfAndOnlyIfTheRunDidNotPass(t *testing.T) {
	seen := map[v1alpha1.Verdict]bool{}
	rapid.Check(t, func(t *rapid.T) {
		run, _ := drawRun(t)
		d := run.document()
		seen[d.Status.Verdict] = true
		_, marks := parseJUnit(t, written(t, "junit", d))
		all := strings.Join(marks, " ")
		red := strings.Contains(all, "failure") || strings.Contains(all, "error")
		want := map[v1alpha1.Verdict]string{v1alpha1.VerdictPassed: "pass", v1alpha1.VerdictFailed: "failure", v1alpha1.VerdictInconclusive: "error"}
		if len(marks) != 1+len(run.rows) || marks[0] != want[d.Status.Verdict] || red == (d.Status.Verdict == v1alpha1.VerdictPassed) {
			t.Fatalf("%s: %s", d.Status.Verdict, all)
		}
	})
	if len(seen) != 3 {
		t.Errorf("only %v were drawn", seen)
	}
}

func TestJUnitMarksScenarios(t *testing.T) {
	const high, medium, low = v1alpha1.RiskHigh, v1alpha1.RiskMedium, v1alpha1.RiskLow
	for name, test := range map[string]struct {
		rows []row
		want string
	}{
		"passed":       {[]row{{"a", high, "pp"}, {"b", medium, "pf"}, {"c", low, "ee"}}, "verdict:pass b:skipped c:skipped a:pass"},
		"failed":       {[]row{{"a", medium, "--"}, {"b", low, "ff"}, {"c", medium, "pe"}, {"verdict", high, "f-"}}, "verdict:failure verdict:failure c:error b:skipped a:skipped"},
		"inconclusive": {[]row{{"a", medium, "pp"}, {"b", medium, "p-"}}, "verdict:error b:error a:pass"},
	} {
		cases, marks := parseJUnit(t, written(t, "junit", staged{rows: test.rows, said: "no"}.document()))
		for i := range marks {
			marks[i] = cases[i].Name + ":" + marks[i]
		}
		if diff := cmp.Diff(test.want, strings.Join(marks, " ")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestJUnitKeepsTheWarningsOfAPassedRun(t *testing.T) {
	d := staged{rows: manyRows(1, "s", "p")}.document()
	d.Status.Findings = []v1alpha1.Finding{{Effect: v1alpha1.EffectWarning, Reason: v1alpha1.ReasonUnknownTag, Message: "no smoke"}}
	if text := string(written(t, "junit", d)); !strings.Contains(text, `<property name="warning UnknownTag" value="no smoke">`) {
		t.Error(text)
	}
}

func TestJUnitStaysUnderGitLabsLimitAndKeepsWhatIsUrgent(t *testing.T) {
	t.Parallel()
	rows := append(manyRows(25_000, strings.Repeat(`"`, 190), "f"), row{"last", v1alpha1.RiskHigh, "f"})
	text := written(t, "junit", staged{rows: rows, said: strings.Repeat(`"`, 2000)}.document())
	cases, _ := parseJUnit(t, text)
	if len(text) >= 30_000_000 || cases[1].Name != "last" || !strings.HasSuffix(cases[len(cases)-1].Name, "more scenarios") {
		t.Errorf("%d bytes, from %q to %q", len(text), cases[1].Name, cases[len(cases)-1].Name)
	}
}
