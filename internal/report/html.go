package report

import (
	_ "embed" // for the page and its style
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/trace"
)

const htmlOpening = "<!DOCTYPE html>\n<!-- evalatch report -->\n"

// The bounds of a page.
const (
	maxTraces       = 30
	maxGroups       = 12
	maxGroupMembers = 4
	maxGridRows     = 1000
	maxGridCells    = 20_000
)

var (
	//go:embed html.tmpl
	pageTemplate string
	//go:embed html.css
	pageStyle string
)

// htmlPage is what the template draws. The template escapes all of it but Style.
type htmlPage struct {
	*Document
	Style template.CSS
	// Reason is the deciding finding, and Findings are the others.
	Reason   *v1alpha1.Finding
	Findings []v1alpha1.Finding
	Groups   []inspect.Group
	Traces   []shownTrace
	Grid     []gridRow
	// These count what is left out.
	MoreGroups, MoreTraces, MoreRows int
}

type gridRow struct {
	*result
	// Anchor is the number, from 1, of its trace on the page, if it has one.
	Anchor int
	Cells  []inspect.Trial
	// Confirming sums up the trials beyond the planned ones.
	Confirming string
}

// writeHTML makes a page with no script, which loads nothing.
func writeHTML(w io.Writer, d *Document) error {
	p := &htmlPage{Document: d, Style: template.CSS(pageStyle), Findings: d.Status.Findings, Groups: d.Groups()}
	if d.Status.Verdict != v1alpha1.VerdictPassed {
		p.Reason, p.Findings = &p.Findings[0], p.Findings[1:]
	}
	p.Groups, p.MoreGroups = head(p.Groups, maxGroups)

	var troubled, rows []result
	troubled, p.MoreTraces = head(d.troubled(), maxTraces)
	anchors := map[string]int{}
	for i := range troubled {
		r := &troubled[i]
		story, err := d.Tell(r.ID, r.worst.Trace)
		if err != nil {
			return err
		}
		p.Traces, anchors[r.worst.Trace] = append(p.Traces, showTrace(r, story, d.showCommand(r))), i+1
		p.Traces[i].Anchor = i + 1
	}
	rows, p.MoreRows = head(d.results, min(maxGridRows, maxGridCells/int(d.Record.Spec.Trials)))
	for i := range rows {
		r := &rows[i]
		planned := d.Planned(r.Scenario)
		p.Grid = append(p.Grid, gridRow{r, anchors[r.worst.Trace], planned, confirming(r.Trials[len(planned):])})
	}

	// It is parsed here, so that no other command pays for it.
	page, err := template.New("page").Funcs(template.FuncMap{
		"line":        func(text string) string { return oneLine(text, 1500) },
		"short":       func(text string) string { return oneLine(text, 240) },
		"percent":     func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) },
		"points":      func(share float64) string { return fmt.Sprintf("%+.1f", 100*share) },
		"less":        func(a, b float64) float64 { return a - b },
		"plural":      Plural[int],
		"anchor":      func(traceID string) int { return anchors[traceID] },
		"members":     func(g inspect.Group) []inspect.Member { return g.Members[:min(len(g.Members), maxGroupMembers)] },
		"moreMembers": func(g inspect.Group) int { return max(0, len(g.Members)-maxGroupMembers) },
		"comparisons": comparisons, "outcomeOf": outcomeOf, "detectable": detectable, "dataset": Dataset, "curveOf": curveOf, "slicesOf": slicesOf,
	}).Parse(pageTemplate)
	if err == nil {
		_, err = io.WriteString(w, htmlOpening) // a template drops comments
	}
	if err != nil {
		return err
	}
	return page.Execute(w, p)
}

// head is the first items, and how many follow them.
func head[T any](items []T, most int) (first []T, rest int) {
	return items[:min(len(items), most)], max(0, len(items)-most)
}

func confirming(extra []inspect.Trial) string {
	switch {
	case len(extra) == 0:
		return ""
	case slices.ContainsFunc(extra, func(t inspect.Trial) bool { return t.Outcome == trace.Pass }):
		return fmt.Sprintf("cleared in %d more", len(extra))
	default:
		return fmt.Sprintf("no pass in %d more", len(extra))
	}
}

// slice is a part of the bar of trials.
type slice struct {
	Outcome trace.Outcome
	Label   string
	Count   int32
}

func slicesOf(counts *v1alpha1.TrialCounts) []slice {
	return slices.DeleteFunc([]slice{
		{trace.Pass, "passed", counts.Passed}, {trace.Fail, "failed", counts.Failed},
		{trace.TestError, "could not be tested", counts.Errored}, {trace.NotRun, "did not run", counts.NotRun},
	}, func(s slice) bool { return s.Count == 0 })
}

// curve is pass^j and pass@j as the points of two lines in a box of 100 by 100.
type curve struct {
	K            int
	All, Any     float64
	AllAt, AnyAt string
}

// curveOf is nil unless there are repeats.
func curveOf(score *v1alpha1.Score) *curve {
	k := len(score.PassHatK)
	if k < 2 {
		return nil
	}
	points := func(shares []float64) string {
		var text strings.Builder
		for j, share := range shares {
			fmt.Fprintf(&text, "%.1f,%.1f ", 100*float64(j)/float64(k-1), 100*(1-share))
		}
		return text.String()
	}
	return &curve{k, score.PassHatK[k-1], score.PassAtK[k-1], points(score.PassHatK), points(score.PassAtK)}
}

// Bar is the share that the counted scenarios must reach, if the score is one that it applies to.
func (p *htmlPage) Bar() *float64 {
	if score := p.Status.Score; score.N != p.Status.Counted.N || score.Reducer != v1alpha1.ReducerMean {
		return nil
	}
	return p.Record.Spec.Policy.MinPassRate
}
