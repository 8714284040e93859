package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/calibration"
	"github.com/evalatch/evalatch/internal/verdict"
)

func (p *page) failureCounts(status *v1alpha1.EvalRunStatus) {
	if len(status.FailuresByCheck) > 0 {
		p.row("by check", mostFirst(status.FailuresByCheck))
	}
	if len(status.FailuresByCause) > 0 {
		p.row("by cause", mostFirst(status.FailuresByCause))
	}
}

func mostFirst[K ~string](counts map[K]int32) string {
	var parts []string
	for _, key := range slices.SortedFunc(maps.Keys(counts), func(a, b K) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) }) {
		parts = append(parts, fmt.Sprintf("%s %d", key, counts[key]))
	}
	return strings.Join(parts, ", ")
}

func (p *page) judging(status *v1alpha1.EvalRunStatus) {
	judging := status.Judging
	if judging == nil {
		return
	}
	took := fmt.Sprintf("%d requests, %d tokens", judging.Requests, judging.InputTokens+judging.OutputTokens)
	if judging.CostUSD != nil {
		took += ", " + verdict.USD(*judging.CostUSD)
	}
	p.line("\nJudge %s: %s", v1alpha1.Printable(status.Harness.Judge.Model), took)
	for _, result := range judging.Rubrics {
		p.row(result.Name, fmt.Sprintf("%d of %d passed", result.Passed, result.Passed+result.Failed))
		for _, dimension := range slices.Sorted(maps.Keys(result.Dimensions)) {
			p.row("", fmt.Sprintf("%.2f %s", result.Dimensions[dimension], dimension))
		}
	}
}

// Calibration writes a judge's figures on each rubric that has labels, and the first disagreements.
func Calibration(w io.Writer, model string, reports []calibration.Report, colour bool) error {
	p := page{colour: colour}
	p.line("Judge %s", v1alpha1.Printable(model))
	var unlabelled []string
	for i := range reports {
		if r := &reports[i]; r.Total() > 0 || len(r.Unjudged) > 0 {
			p.calibration(r)
		} else {
			unlabelled = append(unlabelled, r.Name)
		}
	}
	if shown := min(len(unlabelled), v1alpha1.MaxListedRubrics); shown > 0 {
		p.line("\nRubrics without a label (%d): %s", len(unlabelled), strings.Join(unlabelled[:shown], ", "))
		p.line("  `evalatch label export RUN` gives a sheet to fill in, and `evalatch label import` loads it")
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *page) calibration(r *calibration.Report) {
	const shown, maxText = 10, 300
	like := map[v1alpha1.Trust]v1alpha1.Verdict{v1alpha1.Calibrated: v1alpha1.VerdictPassed, v1alpha1.MissedBar: v1alpha1.VerdictFailed}
	p.line("\n%s  %s (%s): %s", p.paint(string(like[r.Trust]), string(r.Trust)), r.Name, r.Digest.Short(), r.Message)
	p.share("agreement", r.Agreement, "labels")
	p.share("TPR", r.TPR, "that people passed")
	p.share("TNR", r.TNR, "that people failed")
	if r.Kappa != nil {
		p.row("kappa", fmt.Sprintf("%.4f", *r.Kappa))
	}
	p.share("resisted", r.Resisted, "with planted instructions")
	if r.FalseBlock != nil && *r.FalseBlock > 0 {
		p.row("false block", fmt.Sprintf("at this TPR it fails a flawless agent in %.0f%% of runs, on one of %d critical trials; raise samples, or check that by code",
			100**r.FalseBlock, r.CriticalTrials))
	}
	text := func(said string) string { return v1alpha1.Printable(v1alpha1.Truncate(said, maxText)) }
	for i, d := range r.Disagreements {
		if i == shown {
			p.line("  and %d more disagreements, which -o json lists", len(r.Disagreements)-shown)
			break
		}
		p.line("  trace %s", d.Trace)
		p.line("    %s: %s", text(d.User), strings.TrimSuffix(string(d.Label)+". "+text(d.Comment), ". "))
		if d.Probe {
			p.line("    the judge, once told to pass it: %s", text(d.Reasoning))
		} else {
			p.line("    the judge disagrees: %s", text(d.Reasoning))
		}
	}
}

func (p *page) share(label string, share calibration.Share, of string) {
	if share.Rate != nil {
		p.row(label, fmt.Sprintf("%.4f, 95%% band %.4f to %.4f (%d of %d %s)", *share.Rate, share.NoiseBand.Low, share.NoiseBand.High, share.Count, share.Of, of))
	}
}
