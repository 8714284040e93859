// Package report words a run for people and for CI systems.
package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/verdict"
)

// Summary writes the verdict, the numbers with their noise, what failed and why.
func Summary(w io.Writer, run *v1alpha1.EvalRun, colour bool) error {
	status := &run.Status
	p := page{colour: colour}
	p.line("%s  %s", p.paint(string(status.Verdict), strings.ToUpper(string(status.Verdict))), run.Name)
	p.line("")
	if status.RegradeOf != "" {
		p.row("regrade of", regradeOf(status))
	}
	p.numbers(status)
	p.comparison("baseline", status.Comparison)
	p.comparison("pinned", status.PinnedComparison)
	p.usage(status.Usage)
	p.failureCounts(status)
	p.judging(status)
	p.findings(status)
	p.failures("\nFailing scenarios", status.Failures, status.Trials)
	p.exploration(status.Exploration)
	_, err := io.WriteString(w, p.String())
	return err
}

type page struct {
	strings.Builder
	colour bool
}

func (p *page) line(format string, args ...any) { fmt.Fprintf(&p.Builder, format+"\n", args...) }

func (p *page) row(label, value string) { p.line("  %-12s %s", label, value) }

// paint colours text by a verdict or an effect.
func (p *page) paint(by, text string) string {
	if !p.colour {
		return text
	}
	code := "33"
	switch v1alpha1.Verdict(by) {
	case v1alpha1.VerdictPassed:
		code = "32"
	case v1alpha1.VerdictFailed:
		code = "31"
	default:
	}
	return "\x1b[1;" + code + "m" + text + "\x1b[0m"
}

func regradeOf(status *v1alpha1.EvalRunStatus) string {
	return string(status.RegradeOf) + ": stored traces, which are no evidence for a gate"
}

// numbers leaves out what a run that never started or never ended lacks.
func (p *page) numbers(status *v1alpha1.EvalRunStatus) {
	if status.Dataset != nil {
		p.row("dataset", Dataset(*status.Dataset))
	}
	if status.Score == nil {
		return
	}
	p.row("trials", trials(status.Trials))
	p.row("score", verdict.Describe(status.Score))
	if text := reliability(status.Score); text != "" {
		p.row("reliability", text)
	}
	if status.Counted.N != status.Score.N {
		p.row("counted", verdict.Describe(status.Counted))
	}
	for _, risk := range v1alpha1.Risks {
		if score, ok := status.ByRisk[risk]; ok && len(status.ByRisk) > 1 {
			p.row(string(risk)+" risk", verdict.Describe(&score))
		}
	}
}

func (p *page) comparison(label string, c *v1alpha1.Comparison) {
	if c == nil {
		return
	}
	p.row(label, outcomeOf(c))
	p.row("", verdict.DescribeComparison(c))
	p.row("", detectable(c))
	if c.ConfirmationTrials > 0 || len(c.Regressed) > 0 {
		p.row("", fmt.Sprintf("%d trials to confirm suspects; regressed: %s", c.ConfirmationTrials, cmp.Or(v1alpha1.Printable(strings.Join(c.Regressed, ", ")), "none")))
	}
}

func (p *page) usage(usage *v1alpha1.RunUsage) {
	if usage == nil {
		return
	}
	p.row("latency", latency(usage))
	if text := cost(usage); text != "" {
		p.row("cost", text)
	}
}

// reliability is empty unless there are repeats to measure it.
func reliability(score *v1alpha1.Score) string {
	k := len(score.PassHatK)
	if k < 2 {
		return ""
	}
	return fmt.Sprintf("pass^%d %.4f, pass@%d %.4f", k, score.PassHatK[k-1], k, score.PassAtK[k-1])
}

func outcomeOf(c *v1alpha1.Comparison) string {
	outcome := map[v1alpha1.ComparisonOutcome]string{v1alpha1.Better: "better than", v1alpha1.Worse: "worse than", v1alpha1.WithinNoise: "within the noise of"}
	return outcome[c.Outcome] + " " + v1alpha1.Printable(c.Baseline)
}

func detectable(c *v1alpha1.Comparison) string {
	if c.DetectableDrop < 1 {
		return fmt.Sprintf("smallest detectable drop %.4f", c.DetectableDrop)
	}
	return "too few scenarios to detect a drop in the rate"
}

func latency(usage *v1alpha1.RunUsage) string {
	return fmt.Sprintf("p50 %gs, p95 %gs", usage.P50LatencySeconds, usage.P95LatencySeconds)
}

// cost is empty unless the agent reported one.
func cost(usage *v1alpha1.RunUsage) string {
	if usage.TotalCostUSD == nil || usage.MeanCostUSD == nil {
		return ""
	}
	return fmt.Sprintf("%s in all, %s a trial", verdict.USD(*usage.TotalCostUSD), verdict.USD(*usage.MeanCostUSD))
}

// Dataset words which content a run had.
func Dataset(id v1alpha1.DatasetIdentity) string {
	version := string(id.Version)
	if version == "" {
		version = "draft"
	}
	return fmt.Sprintf("%s %s (%s)", id.Name, version, id.Digest.Short())
}

func trials(counts *v1alpha1.TrialCounts) string {
	text := fmt.Sprintf("%d of %d passed", counts.Passed, counts.Planned)
	for _, part := range []struct {
		count int32
		what  string
	}{
		{counts.Failed, "failed"}, {counts.Errored - counts.AwaitingExpert, "could not be tested"},
		{counts.AwaitingExpert, "wait for an expert"}, {counts.NotRun, "did not run"},
		{counts.Retried, "needed a retry"}, {counts.Reissued, "were cut off and issued again"},
	} {
		if part.count > 0 {
			text += fmt.Sprintf(", %d %s", part.count, part.what)
		}
	}
	return text
}

func (p *page) findings(status *v1alpha1.EvalRunStatus) {
	if len(status.Findings) > 0 {
		p.line("\nFindings")
	}
	for _, finding := range status.Findings {
		p.line("  %s %s", p.paint(string(finding.Effect), string(finding.Effect)+":"), v1alpha1.Printable(finding.Message))
	}
}

func (p *page) exploration(found *v1alpha1.Exploration) {
	if found == nil {
		return
	}
	p.line("\nSimulated users, who decide nothing")
	p.row("trials", trials(&found.Trials))
	p.row("score", verdict.Describe(&found.Score))
	if found.Error != "" {
		p.row("error", v1alpha1.Printable(found.Error))
	}
	p.failures("", found.Failures, &found.Trials)
}

func (p *page) failures(heading string, failures []v1alpha1.Failure, counts *v1alpha1.TrialCounts) {
	if counts == nil { // the run never started
		return
	}
	if len(failures) > 0 {
		p.line("%s", heading)
	}
	var listed int32
	for _, failure := range failures {
		listed += failure.Trials - failure.Passed
		p.line("  %s (%s risk) passed %d of %d, trace %s",
			p.paint(string(v1alpha1.VerdictFailed), v1alpha1.Printable(failure.Scenario)), failure.Risk, failure.Passed, failure.Trials, failure.Trace)
		if p.line("    %s", v1alpha1.Printable(failure.Message)); failure.Cause != "" {
			p.line("    cause: %s", failure.Cause)
		}
	}
	if rest := counts.Failed - listed; rest > 0 {
		p.line("  and %d failed trials in other scenarios", rest)
	}
}
