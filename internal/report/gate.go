package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/verdict"
)

// maxCallText keeps a call's arguments and its result to about two lines each.
const maxCallText = 200

// GateStatus is why a gate is open or shut, and what can be done about it.
type GateStatus struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// Open is true only of a Passed that is up to date.
	Open    bool             `json:"open"`
	Verdict v1alpha1.Verdict `json:"verdict,omitempty"`
	Reason  v1alpha1.Reason  `json:"reason,omitempty"`
	Message string           `json:"message,omitempty"`
	Since   *metav1.Time     `json:"since,omitempty"`
	// Stale says why the rest may be out of date.
	Stale string `json:"stale,omitempty"`

	Revision v1alpha1.Digest           `json:"revision,omitempty"`
	Images   string                    `json:"images,omitempty"`
	Dataset  *v1alpha1.DatasetIdentity `json:"dataset,omitempty"`
	Run      string                    `json:"run,omitempty"`
	Trials   *v1alpha1.TrialCounts     `json:"trials,omitempty"`
	// TimeLeft is an estimate for a run that is under way.
	TimeLeft   string               `json:"timeLeft,omitempty"`
	Score      *v1alpha1.Score      `json:"score,omitempty"`
	Comparison *v1alpha1.Comparison `json:"comparison,omitempty"`
	// Findings are those of the run, less the one that Message gives.
	Findings []v1alpha1.Finding `json:"findings,omitempty"`
	Warnings []metav1.Condition `json:"warnings,omitempty"`

	// Blockers are the scenarios to look at first, and MoreBlockers counts the rest.
	Blockers     []Blocker `json:"blockers,omitempty"`
	MoreBlockers int       `json:"moreBlockers,omitempty"`
	// NoTraces says why the blockers come from the run's status, and so have no calls.
	NoTraces string   `json:"noTraces,omitempty"`
	Next     []Advice `json:"next,omitempty"`
}

// Blocker is a scenario with a trial that failed or could not be tested.
type Blocker struct {
	Scenario  string        `json:"scenario"`
	Risk      v1alpha1.Risk `json:"risk"`
	Critical  bool          `json:"critical,omitempty"`
	Regressed bool          `json:"regressed,omitempty"`
	// Outcome is that of Count of the Trials that ran, and the rest is about the first of those.
	Outcome trace.Outcome `json:"outcome"`
	Count   int32         `json:"count"`
	Trials  int32         `json:"trials"`
	Trace   string        `json:"trace"`
	Input   string        `json:"input,omitempty"`
	Checks  []BrokenCheck `json:"checks"`
}

// BrokenCheck has the event that it points to, if it points to one.
type BrokenCheck struct {
	Check  string                `json:"check,omitempty"`
	Reason string                `json:"reason"`
	Cause  v1alpha1.FailureCause `json:"cause,omitempty"`
	Event  *inspect.Step         `json:"event,omitempty"`
}

// Advice is something to do, with the command for it if there is one.
type Advice struct {
	// Action is a word for scripts, such as reproduce or override.
	Action  string `json:"action"`
	Text    string `json:"text"`
	Command string `json:"command,omitempty"`
}

// GateWarnings are the conditions that hold and do not shut the gate.
func GateWarnings(gate *v1alpha1.ReleaseGate) []metav1.Condition {
	return slices.DeleteFunc(slices.Clone(gate.Status.Conditions), func(c metav1.Condition) bool { return !slices.Contains(v1alpha1.GateWarnings, c.Type) })
}

// Gate writes the verdict, its grounds, and last of all the commands, where a terminal leaves them in sight.
func Gate(w io.Writer, gate *GateStatus, colour bool) error {
	p := page{colour: colour}
	switch {
	case gate.Open:
		p.line("%s  gate %s/%s is Passed", p.paint(string(gate.Verdict), "OPEN"), gate.Namespace, gate.Name)
	case gate.Stale != "":
		p.line("%s  gate %s/%s: %s", p.paint("", "STALE"), gate.Namespace, gate.Name, gate.Stale)
	default:
		p.line("%s  gate %s/%s is %s", p.paint(string(gate.Verdict), "SHUT"), gate.Namespace, gate.Name, gate.Verdict)
	}
	p.gateFacts(gate)

	if len(gate.Findings)+len(gate.Warnings) > 0 {
		p.line("\nAlso")
	}
	for _, finding := range gate.Findings {
		p.line("  %s %s", p.paint(string(finding.Effect), string(finding.Effect)+":"), v1alpha1.Printable(finding.Message))
	}
	for _, warning := range gate.Warnings {
		p.line("  %s %s", p.paint("", warning.Type+":"), v1alpha1.Printable(warning.Message))
	}
	for i := range gate.Blockers {
		p.blocker(&gate.Blockers[i])
	}
	if gate.MoreBlockers > 0 {
		p.line("\nand %d more; --limit 0 shows all", gate.MoreBlockers)
	}
	if gate.NoTraces != "" {
		p.line("\nThe calls are not shown, since the traces could not be read: %s", v1alpha1.Printable(gate.NoTraces))
	}
	for _, advice := range gate.Next {
		if p.line("\n%s", v1alpha1.Printable(advice.Text)); advice.Command != "" {
			p.line("  %s", v1alpha1.Printable(advice.Command))
		}
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *page) gateFacts(gate *GateStatus) {
	if gate.Verdict == "" {
		return
	}
	p.line("")
	row := func(label, value string) {
		if value != "" {
			p.row(label, v1alpha1.Printable(value))
		}
	}
	if !gate.Open && gate.Stale != "" {
		row("last verdict", string(gate.Verdict))
	}
	if strings.HasPrefix(gate.Message, string(gate.Reason)) {
		row("why", gate.Message)
	} else {
		row("why", fmt.Sprintf("%s: %s", gate.Reason, gate.Message))
	}
	if gate.Since != nil {
		row("since", gate.Since.UTC().Format("2006-01-02 15:04:05 UTC"))
	}
	row("revision", gate.Revision.Short())
	row("images", gate.Images)
	if gate.Dataset != nil {
		row("dataset", Dataset(*gate.Dataset))
	}
	row("run", gate.Run)
	if gate.Trials != nil && (gate.Verdict == v1alpha1.VerdictPending || gate.TimeLeft != "") {
		row("trials", fmt.Sprintf("%d of %d finished, %d failed", gate.Trials.Finished(), gate.Trials.Planned, gate.Trials.Failed))
	} else if gate.Trials != nil {
		row("trials", trials(gate.Trials))
	}
	row("time left", gate.TimeLeft)
	if gate.Score != nil {
		row("score", verdict.Describe(gate.Score))
	}
	p.comparison("baseline", gate.Comparison)
}

func (p *page) blocker(b *Blocker) {
	marks, what := []string{string(b.Risk) + " risk"}, "failed"
	if b.Critical {
		marks = append(marks, "critical")
	}
	if b.Regressed {
		marks = append(marks, "regressed")
	}
	paint := string(v1alpha1.VerdictFailed)
	if b.Outcome != trace.Fail {
		what, paint = "could not be tested in", ""
	}
	p.line("\nScenario %s (%s) %s %d of %d trials", p.paint(paint, v1alpha1.Printable(b.Scenario)), strings.Join(marks, ", "), what, b.Count, b.Trials)
	row := func(label, text string) { p.row(label, v1alpha1.Printable(text)) }
	if b.Input != "" {
		row("input", v1alpha1.Truncate(b.Input, maxCallText))
	}
	for i, check := range b.Checks {
		row("check", strings.TrimPrefix(check.Check+": "+check.Reason, ": "))
		if check.Cause != "" {
			row("cause", string(check.Cause))
		}
		// Checks that point to one event show it once, after the last of them.
		if event := check.Event; event != nil && (i+1 == len(b.Checks) || b.Checks[i+1].Event != event) {
			label := string(event.Kind)
			if event.Kind == trace.Tool {
				label = "call"
			}
			row(label, v1alpha1.Truncate(strings.TrimSpace(event.Name+" "+string(event.Args)), maxCallText))
			if event.Error != "" {
				row("", "error: "+v1alpha1.Truncate(event.Error, maxCallText))
			} else if event.Result != nil {
				row("", "returned "+v1alpha1.Truncate(string(event.Result), maxCallText))
			}
		}
	}
	row("trace", b.Trace)
}
