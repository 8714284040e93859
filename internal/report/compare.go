package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rivo/uniseg"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/verdict"
)

const (
	listedChanges = 30
	// markedTrials is the largest k whose trials get a mark each.
	markedTrials = 10
	columnWidth  = 52
)

// Comparison writes two runs side by side, and then the scenarios that differ.
func Comparison(w io.Writer, c *inspect.Comparison, style Style) error {
	p := &page{colour: style.Colour}
	p.line("  %-12s %s %s", "", p.dim(column("before")), p.dim("after"))
	then, now := sideOf(c.Before), sideOf(c.After)
	for i, label := range sideLabels {
		left, right := column(cmp.Or(then[i], "-")), v1alpha1.Printable(cmp.Or(now[i], "-"))
		if label == "verdict" {
			left, right = p.paint(then[i], left), p.paint(now[i], right)
		}
		if then[i] != "" || now[i] != "" {
			p.row(label, left+" "+right)
		}
	}
	p.line("")
	p.comparison("paired", c.Paired)
	for _, caveat := range c.Caveats {
		p.row("warning", v1alpha1.Printable(caveat))
	}
	p.changes(c, style.Whole)
	_, err := io.WriteString(w, p.String())
	return err
}

// column cuts or pads text to columnWidth cells of a terminal.
func column(text string) string {
	var kept strings.Builder
	width := 0
	for rest, state := v1alpha1.Printable(v1alpha1.Truncate(text, shortSpeech)), -1; rest != ""; {
		var letter string
		var cells int
		if letter, rest, cells, state = uniseg.FirstGraphemeClusterInString(rest, state); width+cells >= columnWidth {
			letter, rest, cells = "…", "", 1
		}
		kept.WriteString(letter)
		width += cells
	}
	return kept.String() + strings.Repeat(" ", columnWidth-width)
}

var sideLabels = [...]string{"run", "started", "verdict", "dataset", "agent", "model", "prompt", "tool schema", "trials", "rate", "band", "pass^k", "latency", "cost"}

// sideOf has a text for each of sideLabels, which is empty where the run has nothing to say.
func sideOf(record *store.RunRecord) [len(sideLabels)]string {
	subject := cmp.Or(record.Spec.Subject, &v1alpha1.Subject{})
	result := cmp.Or(record.Result, &v1alpha1.EvalRunStatus{Verdict: "unfinished"})
	var counts, rate, band, reliability, took, cost string
	if result.Trials != nil {
		counts = trials(result.Trials)
	}
	if score := result.Score; score != nil && score.Rate != nil {
		rate = fmt.Sprintf("%.4f (n=%d, k=%d, %s)", *score.Rate, score.N, score.K, score.Reducer)
		band = fmt.Sprintf("%.4f to %.4f", score.NoiseBand.Low, score.NoiseBand.High)
		if k := len(score.PassHatK); k > 1 {
			reliability = fmt.Sprintf("pass^%d %.4f", k, score.PassHatK[k-1])
		}
	}
	if usage := result.Usage; usage != nil {
		if took = latency(usage); usage.MeanCostUSD != nil {
			cost = verdict.USD(*usage.MeanCostUSD) + " a trial"
		}
	}
	return [...]string{
		fmt.Sprintf("%s (%.*s)", record.Name, store.ShortUID, record.UID), record.StartTime.Format(time.DateTime) + " UTC", string(result.Verdict),
		Dataset(record.Dataset), subject.Agent, subject.Model, subject.Prompt, subject.ToolSchema, counts, rate, band, reliability, took, cost,
	}
}

func (p *page) changes(c *inspect.Comparison, all bool) {
	if len(c.Changes)+c.Unchanged == 0 {
		return
	}
	p.line("\nScenarios: %d differ, %d do not", len(c.Changes), c.Unchanged)
	listed := c.Changes
	if !all {
		listed = listed[:min(len(listed), listedChanges)]
	}
	for _, change := range listed {
		outcome := map[inspect.Shift]trace.Outcome{inspect.Worse: trace.Fail, inspect.Better: trace.Pass}[change.Shift]
		p.line("  %s  %s → %s  %s (%s risk)", p.paintOutcome(outcome, fmt.Sprintf("%-8s", change.Shift)),
			p.marks(change.Before, c.Before), p.marks(change.After, c.After), v1alpha1.Printable(change.Scenario), change.Risk)
		if trial := inspect.Telling(change.After, trace.Fail, trace.TestError); trial != nil && change.Shift != inspect.Better {
			p.line("            %s", p.dim(v1alpha1.Printable(trial.Message)))
		}
	}
	if rest := len(c.Changes) - len(listed); rest > 0 {
		p.line("  and %d more; --all lists them", rest)
	}
}

// marks is equally wide for all scenarios of a run.
func (p *page) marks(trials []inspect.Trial, of *store.RunRecord) string {
	k := int(of.Spec.Trials)
	if k > markedTrials {
		passed, valid := inspect.Passes(trials)
		return fmt.Sprintf("%7s", fmt.Sprint(passed, "/", valid))
	}
	var marks strings.Builder
	for i := range trials {
		marks.WriteString(p.mark(trials[i].Outcome))
	}
	return marks.String() + strings.Repeat(" ", k-len(trials))
}

// Trajectories writes what the agent did in two trials side by side.
func Trajectories(w io.Writer, before, after *inspect.Story, style Style) error {
	p := &storyPage{page{colour: style.Colour}, style.Whole}
	title := func(s *inspect.Story) string { return fmt.Sprintf("%s  run %s, trial %d", s.Outcome, s.Run, s.Trial) }
	p.line("%s\n", v1alpha1.Printable(after.Scenario))
	p.line("%s   %s", p.paintOutcome(before.Outcome, column(title(before))), p.paintOutcome(after.Outcome, v1alpha1.Printable(title(after))))
	p.line("%s   %s\n", p.dim(column("trace "+before.Trace)), p.dim(v1alpha1.Printable("trace "+after.Trace)))
	signs := map[inspect.Difference]string{inspect.Same: " ", inspect.Changed: "|", inspect.OnlyLeft: "<", inspect.OnlyRight: ">"}
	for _, row := range inspect.Align(before, after) {
		p.line("%s", strings.TrimRight(p.cell(row.Left, row.Difference)+" "+signs[row.Difference]+" "+p.cell(row.Right, row.Difference), " "))
		if row.Difference == inspect.Changed && strings.Contains(column(callOf(row.Left))+column(callOf(row.Right)), "…") {
			p.line("    %s %s\n    %s %s", p.dim("before"), p.value(row.Left.Args, true), p.dim("after "), p.value(row.Right.Args, true))
		}
	}
	answer := func(s *inspect.Story) string { return "› " + inspect.Text(s.Turns[len(s.Turns)-1].Output) }
	p.line("%s   %s", column(answer(before)), strings.TrimRight(column(answer(after)), " "))
	if after.Outcome == trace.Pass && before.Outcome != trace.Pass {
		p.line("\nBefore")
		after = before
	}
	p.checks(after)
	_, err := io.WriteString(w, p.String())
	return err
}

func callOf(step *inspect.Step) string {
	call := fmt.Sprintf("%d %s %s", step.Index, nameOf(step), compact(step.Args))
	if step.Error != "" {
		call += " error: " + step.Error
	}
	return call
}

func (p *storyPage) cell(step *inspect.Step, difference inspect.Difference) string {
	switch {
	case step == nil:
		return column("")
	case step.Broken():
		return p.paintOutcome(trace.Fail, column("✗ "+callOf(step)))
	case difference == inspect.Same:
		return p.dim(column("  " + callOf(step)))
	default:
		return column("  " + callOf(step))
	}
}
