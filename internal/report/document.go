package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/verdict"
)

// Document is a run as every format reports it.
type Document struct {
	*inspect.Run
	// Status has a verdict, and may have nothing else.
	Status *v1alpha1.EvalRunStatus
	// Where holds the flags that lead another command to the run's store, each after a space.
	Where string
	// Tell reads one trace.
	Tell func(scenario, traceID string) (*inspect.Story, error)

	// results has one for each scenario, those that need attention first.
	results []result
	// swept says that no scenario is reported, since the trials are gone.
	swept bool
}

// NewDocument takes a run that has not ended for Inconclusive.
func NewDocument(run *inspect.Run, where string, tell func(scenario, traceID string) (*inspect.Story, error)) *Document {
	d := &Document{Run: run, Status: StatusOf(run.Record.Result), Where: where, Tell: tell, swept: run.Swept()}
	if d.swept {
		return d
	}
	d.results = make([]result, len(run.Scenarios))
	regressed := Regressed(d.Status)
	for i := range run.Scenarios {
		scenario := &run.Scenarios[i]
		d.results[i] = resultOf(scenario, run.Planned(scenario), slices.Contains(regressed, scenario.ID))
	}
	slices.SortStableFunc(d.results, func(a, b result) int {
		return cmp.Or(cmp.Compare(a.urgency, b.urgency), cmp.Compare(b.failed, a.failed))
	})
	return d
}

// StatusOf gives a run that has not ended, whose result may be nil, a verdict that is never Passed.
func StatusOf(result *v1alpha1.EvalRunStatus) *v1alpha1.EvalRunStatus {
	if result != nil && result.Verdict != "" {
		return result
	}
	soFar := *cmp.Or(result, &v1alpha1.EvalRunStatus{})
	verdict.Abandon(&soFar, verdict.Interruption{Reason: v1alpha1.ReasonTrialsNotRun, Message: "the run has not ended"})
	return &soFar
}

func comparisons(status *v1alpha1.EvalRunStatus) []*v1alpha1.Comparison {
	return slices.DeleteFunc([]*v1alpha1.Comparison{status.Comparison, status.PinnedComparison}, func(c *v1alpha1.Comparison) bool { return c == nil })
}

// Regressed lists the scenarios that either comparison confirmed as such.
func Regressed(status *v1alpha1.EvalRunStatus) (ids []string) {
	for _, comparison := range comparisons(status) {
		ids = append(ids, comparison.Regressed...)
	}
	return ids
}

// Format is a kind of report.
type Format struct {
	Name       string
	Extensions []string
	// opening is how each such report starts.
	opening string
	write   func(io.Writer, *Document) error
}

// Formats lists them.
var Formats = []Format{
	{"junit", []string{".xml"}, junitOpening, writeJUnit},
	{"markdown", []string{".md", ".markdown"}, markdownOpening, writeMarkdown},
	{"jsonl", []string{".jsonl", ".ndjson"}, linesOpening, writeLines},
	{"html", []string{".html", ".htm"}, htmlOpening, writeHTML},
}

// Write reports the document.
func (f *Format) Write(w io.Writer, d *Document) error { return f.write(w, d) }

// Wrote says whether a file that starts so is such a report, whatever became of its line ends.
func (f *Format) Wrote(start []byte) bool {
	return bytes.HasPrefix(bytes.ReplaceAll(bytes.TrimPrefix(start, []byte("\ufeff")), []byte("\r"), nil), []byte(f.opening))
}

// result is what a scenario's planned trials came to.
type result struct {
	*inspect.Scenario
	// Outcome is the worst of them, and worst the first trial that ended so.
	Outcome   trace.Outcome
	worst     *inspect.Trial
	Regressed bool

	passed, failed, errored, notRun int
	micros                          int64
	// urgency is lower for what is likelier to have decided the verdict.
	urgency int
}

var worstFirst = []trace.Outcome{trace.Fail, trace.TestError, trace.NotRun, trace.Pass}

func resultOf(scenario *inspect.Scenario, planned []inspect.Trial, regressed bool) result {
	r := result{Scenario: scenario, worst: &planned[0], Regressed: regressed}
	for i := range planned {
		trial := &planned[i]
		if slices.Index(worstFirst, trial.Outcome) < slices.Index(worstFirst, r.worst.Outcome) {
			r.worst = trial
		}
		switch r.micros += trial.DurationMicros; trial.Outcome {
		case trace.Pass:
			r.passed++
		case trace.Fail:
			r.failed++
		case trace.TestError:
			r.errored++
		default:
			r.notRun++
		}
	}
	r.Outcome = r.worst.Outcome
	failed, errored := r.Outcome == trace.Fail, r.Outcome == trace.TestError
	r.urgency = slices.Index([]bool{
		failed && r.Critical, regressed, errored && r.Critical, failed && r.Counted, errored && r.Counted, failed, errored, r.notRun > 0, true,
	}, true)
	return r
}

// Troubled says that a trial failed or could not be tested.
func (r *result) Troubled() bool { return r.failed+r.errored > 0 }

// troubled are the results that are so.
func (d *Document) troubled() []result {
	if end := slices.IndexFunc(d.results, func(r result) bool { return !r.Troubled() }); end >= 0 {
		return d.results[:end]
	}
	return d.results
}

// Standing words what the scenario counts for.
func (r *result) Standing() string {
	switch {
	case r.Explores:
		return "simulated user"
	case r.Critical:
		return "critical"
	case r.Regressed:
		return "regressed"
	default:
		return string(r.Risk) + " risk"
	}
}

// Tally words its planned trials.
func (r *result) Tally() string {
	return trials(&v1alpha1.TrialCounts{
		Planned: int32(r.passed + r.failed + r.errored + r.notRun), Passed: int32(r.passed), Errored: int32(r.errored), NotRun: int32(r.notRun),
	})
}

// reasons says, a line for each check, why its worst trial did not pass.
func (r *result) reasons(most, maxBytes int) (lines []string) {
	scores := r.worst.Failures()
	if r.Outcome == trace.TestError {
		return []string{oneLine(r.worst.Message, maxBytes)}
	}
	for _, score := range scores[:min(len(scores), most)] {
		text := score.Name() + ": " + score.Reason
		if score.Cause != "" {
			text += " (cause: " + string(score.Cause) + ")"
		}
		lines = append(lines, oneLine(text, maxBytes))
	}
	if rest := len(scores) - most; rest > 0 {
		lines = append(lines, "and "+Plural(rest, "more broken check"))
	}
	return lines
}

func oneLine(text string, maxBytes int) string {
	return v1alpha1.Truncate(v1alpha1.Printable(v1alpha1.Truncate(text, maxBytes)), maxBytes)
}

// Plural words a count, for a noun whose plural ends in s.
func Plural[N int | int32](count N, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// showCommand draws the scenario's worst trial. One that met a fault may have left no trace to be found by its id.
func (d *Document) showCommand(r *result) string {
	if r.worst.Cause == "" {
		return showTraceCommand + r.worst.Trace + d.Where
	}
	return fmt.Sprintf("%s--run %.8s --scenario %s --trial %d%s", showTraceCommand, d.Record.UID, ShellWord(r.ID), r.worst.Number, d.Where)
}
