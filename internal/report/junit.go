package report

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

const (
	junitOpening = xml.Header + "<!-- evalatch report -->\n"
	// maxCasesBytes keeps the file under the 30 MB that GitLab takes.
	maxCasesBytes = 25_000_000
	// maxDetailedCases is how many cases say why. The others only say how their trials ended.
	maxDetailedCases = 1000
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuite struct {
	junitCounts
	Skipped    int    `xml:"skipped,attr"`
	Timestamp  string `xml:"timestamp,attr"`
	Properties struct {
		List []junitProperty `xml:"property"`
	} `xml:"properties"`
	// Cases are encoded as they are added, since their size decides how many there are.
	Cases []byte `xml:",innerxml"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

// junitCase has at most one mark: Jenkins and GitHub's actions take a case that is both failed and skipped for skipped.
type junitCase struct {
	Class string `xml:"classname,attr"`
	Name  string `xml:"name,attr"`
	Time  string `xml:"time,attr"`
	Mark  *junitMark
	// Out never holds what an agent wrote, since GitLab and Jenkins read [[ATTACHMENT|path]] there.
	Out string `xml:"system-out,omitempty"`
}

// junitMark has its message in Text too, which is all that GitLab shows.
type junitMark struct {
	XMLName xml.Name
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

const (
	markFailure = "failure"
	markError   = "error"
	markSkipped = "skipped"
)

func newMark(element, kind, message string, details ...string) *junitMark {
	return &junitMark{xml.Name{Local: element}, kind, message, strings.Join(append([]string{message}, details...), "\n")}
}

// writeJUnit gives a case for the verdict and one for each scenario. It has a failure or an error if and only if the run did not pass.
func writeJUnit(w io.Writer, d *Document) error {
	// Jenkins takes what is before the last dot for a package.
	name := "evalatch." + strings.ReplaceAll(d.Record.Name, ".", "_")
	suite := junitSuite{junitCounts: junitCounts{Name: name, Time: seconds(d.wallMicros())}, Timestamp: d.Record.StartTime.UTC().Format("2006-01-02T15:04:05")}
	var facts []string
	for _, fact := range d.Facts() {
		suite.Properties.List, facts = append(suite.Properties.List, junitProperty(fact)), append(facts, fact.Name+": "+fact.Value)
	}
	for _, finding := range d.Status.Findings {
		if finding.Effect == v1alpha1.EffectWarning {
			suite.Properties.List = append(suite.Properties.List, junitProperty{"warning " + string(finding.Reason), v1alpha1.Printable(finding.Message)})
		}
	}

	var cases bytes.Buffer
	encoder := xml.NewEncoder(&cases)
	add := func(c junitCase) {
		suite.count(c.Mark)
		cases.WriteString("\n    ")
		_ = encoder.EncodeElement(c, xml.StartElement{Name: xml.Name{Local: "testcase"}}) // a buffer takes every write
	}
	out := strings.ReplaceAll(strings.Join(facts, "\n"), "[[", "[ [")
	add(junitCase{Class: name + ".run", Name: "verdict", Time: seconds(0), Mark: d.verdictMark(facts), Out: out})
	for i := range d.results {
		r := &d.results[i]
		if cases.Len() > maxCasesBytes {
			message := "left out to keep the file small; they are the least urgent, and the JSON Lines report has them all"
			add(junitCase{Class: name + ".run", Name: Plural(len(d.results)-i, "more scenario"), Time: seconds(0), Mark: newMark(markSkipped, "LeftOut", message)})
			break
		}
		add(junitCase{Class: name + ".scenarios", Name: v1alpha1.Printable(r.ID), Time: seconds(r.micros), Mark: d.scenarioMark(r, i < maxDetailedCases)})
	}
	suite.Cases = cases.Bytes()

	encoded, err := xml.MarshalIndent(junitSuites{junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", junitOpening, encoded)
	}
	return err
}

func (s *junitSuite) count(mark *junitMark) {
	if s.Tests++; mark == nil {
		return
	}
	switch mark.XMLName.Local {
	case markFailure:
		s.Failures++
	case markError:
		s.Errors++
	default:
		s.Skipped++
	}
}

func (d *Document) verdictMark(facts []string) *junitMark {
	if d.Status.Verdict == v1alpha1.VerdictPassed {
		return nil
	}
	element, findings := markError, d.Status.Findings
	if d.Status.Verdict == v1alpha1.VerdictFailed {
		element = markFailure
	}
	lines := make([]string, len(findings))
	for i, finding := range findings {
		lines[i] = string(finding.Effect) + ": " + v1alpha1.Printable(finding.Message)
	}
	return newMark(element, string(findings[0].Reason), lines[0], append(append(lines[1:], ""), facts...)...)
}

// scenarioMark skips what went wrong without holding the run back, so that it is neither red nor counted as a pass.
func (d *Document) scenarioMark(r *result, detailed bool) *junitMark {
	if r.Outcome == trace.Pass {
		return nil
	}
	element, message := markError, r.Standing()+", "+r.Tally()
	switch {
	case d.Status.Verdict == v1alpha1.VerdictPassed || !r.Counted:
		element, message = markSkipped, "tolerated: "+message
	case r.Outcome == trace.Fail:
		element = markFailure
	case r.Outcome == trace.NotRun && d.Status.Verdict == v1alpha1.VerdictFailed:
		element = markSkipped
	}
	if !detailed || !r.Troubled() {
		return newMark(element, string(r.Outcome), message)
	}
	reasons := r.reasons(5, 500)
	return newMark(element, string(r.Outcome), message+": "+reasons[0], append(reasons[1:], d.showCommand(r))...)
}

func (d *Document) wallMicros() int64 {
	if d.Status.CompletionTime == nil {
		return 0
	}
	return max(0, d.Status.CompletionTime.Sub(d.Record.StartTime).Microseconds())
}

func seconds(micros int64) string { return fmt.Sprintf("%.3f", float64(micros)/1e6) }
