package cli

import (
	"fmt"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/target"
)

// advice lists only what would work now.
func (c *gateCase) advice(status *report.GateStatus) (next []report.Advice) {
	add := func(action, text, command string) {
		next = append(next, report.Advice{Action: action, Text: text, Command: command})
	}
	// The empty reason is refused, so that pasting the line is not yet a decision.
	decide := func(verb, text string) {
		add(verb, text+" (put your reason between the quotes):", c.command("gate", verb, c.gate.Name, "--revision", status.Revision.Short(), "--reason", ""))
	}
	if status.Stale != "" {
		if c.gate.DeletionTimestamp == nil {
			add("operator", "If that lasts, check the operator. No decision takes effect until it is back:", c.command("doctor", c.gate.Name))
		}
		return next
	}
	if len(status.Blockers) > 0 {
		first := &status.Blockers[0]
		if status.NoTraces == "" {
			add("trace", "Read the whole trace:", c.command("trace", "show", first.Trace))
		}
		next = append(next, c.reproduction(first.Scenario))
	}

	waitsForInput := c.gate.Status.WaitingSince != nil
	switch {
	case status.Open:
	case waitsForInput:
		add("wait", c.obstacle(status), "")
	case status.Verdict == v1alpha1.VerdictPending:
		add("follow", "Follow the run:", c.command("follow", status.Run))
	case status.Verdict == v1alpha1.VerdictNeedsApproval:
		decide("approve", "Release it, as an approver")
	case status.Verdict == v1alpha1.VerdictInconclusive && c.retryHelps():
		decide("retry", "Once the cause is mended, run the trials without a result again")
	case status.Reason == v1alpha1.ReasonCriticalFailure:
		add("fix", "A critical failure sticks to this candidate: no retry, restart or new EvalRun clears it. Push a fix, or correct the scenario in a new dataset version.", "")
	case status.Verdict == v1alpha1.VerdictFailed:
		add("fix", "A Failed revision stays Failed. Push a fix, or correct the scenarios in a new dataset version.", "")
	}
	if !status.Open && !waitsForInput && status.Verdict != v1alpha1.VerdictNeedsApproval && status.Revision != "" {
		decide("override", "If it must go out as it is, an approver can override the gate, which stays on record")
	}
	if live := c.gate.Status.Live; live != nil && live.Bypassed && !live.Cleared {
		add("rollback", fmt.Sprintf("Build %s serves users without having been cleared. Roll the workload back to one that has; these are on record:", live.Build.Short()),
			c.command("gate", "records", c.gate.Name))
	}
	return next
}

func (c *gateCase) obstacle(status *report.GateStatus) string {
	const text = "The gate has nothing to judge until that is mended, and then goes on by itself. No decision opens it meanwhile."
	if status.Reason == v1alpha1.ReasonScaledToZero {
		return "The gate goes on by itself when the workload has pods again."
	}
	if left := c.gate.Status.WaitingSince.Add(c.gate.Spec.StartDeadline.Value()).Sub(c.now); status.Verdict == v1alpha1.VerdictPending && left > 0 {
		return fmt.Sprintf("%s It turns Inconclusive in %s.", text, roughly(left))
	}
	return text
}

// retryHelps is false where every trial has its result, so that the same verdict would come again.
func (c *gateCase) retryHelps() bool {
	switch reason := c.gate.Status.State().Reason; {
	case reason == v1alpha1.ReasonJudgeMissedBar:
		return false
	case c.result == nil || c.result.Trials == nil || reason == v1alpha1.ReasonSuspectUnsettled || reason == v1alpha1.ReasonTooManyErrors:
		return true
	default:
		return c.result.Trials.Errored+c.result.Trials.NotRun > 0
	}
}

func (c *gateCase) reproduction(scenario string) report.Advice {
	run := &c.gate.Spec.Run
	agent := v1alpha1.Target{Port: run.Target.Port, Path: run.Target.Path, Model: run.Target.Model, Connection: run.Target.Connection}
	words := []string{"reproduce", c.gate.Status.Run, "--only", scenario}
	var needs []string
	if agent.Model == nil {
		words = append(words, "--target", agent.URLAt(fmt.Sprint("localhost:", agent.Port)))
		needs = append(needs, fmt.Sprintf("your agent listening on port %d", agent.Port))
	}
	for _, key := range (&v1alpha1.EvalRunSpec{RunSettings: run.RunSettings, Target: agent}).Secrets() {
		needs = append(needs, target.SecretVariable(key)+" set")
	}
	text := "Reproduce it on this machine"
	if needs != nil {
		text += ", with " + strings.Join(needs, " and ")
	}
	return report.Advice{Action: "reproduce", Text: text + ":", Command: c.command(words...)}
}
