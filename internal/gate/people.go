package gate

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// AnnotationRetry is on a gate's run. It holds the UID of the last Retry that the run has used up.
const AnnotationRetry = "evalatch.dev/retry"

// decision is the newest with that action on this revision, unless it was made before a moment.
func (f *Facts) decision(action v1alpha1.Action, notBefore time.Time) *v1alpha1.ReleaseDecision {
	for i := range f.Decisions {
		decision := &f.Decisions[i]
		// One that was turned down stays so; it must not come to life when the verdict changes.
		refused := decision.Status.State().Phase == v1alpha1.PhaseStalled
		if !refused && decision.Spec.Action == action && decision.Spec.Revision == f.Revision && !decision.CreationTimestamp.Time.Before(notBefore) {
			return decision
		}
	}
	return nil
}

// LastRetry is what a run that starts now uses up.
func (f *Facts) LastRetry() types.UID {
	if retry := f.decision(v1alpha1.ActionRetry, time.Time{}); retry != nil {
		return retry.UID
	}
	return ""
}

// runIsSpent says that the revision's EvalRun gives way to one that continues from its trials.
func (f *Facts) runIsSpent() bool {
	if IsSuperseded(f.Run) || (f.Run.Status.Verdict != "" && f.runsOtherwise(&f.Run.Spec)) {
		return true
	}
	ended := f.Run.Status.CompletionTime
	if f.Run.Status.Verdict != v1alpha1.VerdictInconclusive || ended == nil {
		return false
	}
	retry := f.decision(v1alpha1.ActionRetry, ended.Time)
	return retry != nil && string(retry.UID) != f.Run.Annotations[AnnotationRetry]
}

// ruling is a gate's verdict: its evidence, after the policy and people have had their say.
type ruling struct {
	verdict v1alpha1.Verdict
	state   v1alpha1.State
	// by is the decision that opened the gate, if one did.
	by *v1alpha1.ReleaseDecision
}

// rule is nil while there is neither evidence nor an override.
func (f *Facts) rule(found *evidence) (r *ruling) {
	if found != nil {
		r = f.weigh(found)
	}
	if override := f.decision(v1alpha1.ActionOverride, time.Time{}); override != nil && (r == nil || r.verdict != v1alpha1.VerdictPassed) {
		return openedBy(override, v1alpha1.ReasonOverridden, found)
	}
	return r
}

func (f *Facts) weigh(found *evidence) *ruling {
	passed, asks := found.verdict == v1alpha1.VerdictPassed, needsApproval(found, f.Gate.Spec.Run.Policy.Approval)
	missed, uncalibrated := f.doubts(found)
	switch {
	case passed && missed != "":
		return &ruling{verdict: v1alpha1.VerdictInconclusive, state: v1alpha1.Stalled(v1alpha1.ReasonJudgeMissedBar, missed)}
	case uncalibrated != "" && (passed || (asks && missed == "")):
		return f.askApproval(found, v1alpha1.ReasonJudgeUncalibrated, found.state.Message+"; "+uncalibrated)
	case asks && missed == "":
		return f.askApproval(found, v1alpha1.ReasonAwaitingApproval, found.state.Message)
	default:
		return &ruling{verdict: found.verdict, state: found.state}
	}
}

func needsApproval(found *evidence, policy v1alpha1.ApprovalPolicy) bool {
	if found.verdict == v1alpha1.VerdictPassed {
		return policy == v1alpha1.ApprovalAlways
	}
	return found.verdict == v1alpha1.VerdictFailed && found.approvable && policy != v1alpha1.ApprovalNever
}

// askApproval takes no approval that was given before there was a verdict to look at.
func (f *Facts) askApproval(found *evidence, reason v1alpha1.Reason, why string) *ruling {
	if approval := f.decision(v1alpha1.ActionApprove, found.time); approval != nil {
		return openedBy(approval, v1alpha1.ReasonApproved, found)
	}
	return &ruling{verdict: v1alpha1.VerdictNeedsApproval, state: *waiting(reason,
		"the run was %s: %s; to release it: evalatch gate approve %s", found.verdict, why, f.Gate.Name)}
}

func openedBy(decision *v1alpha1.ReleaseDecision, reason v1alpha1.Reason, found *evidence) *ruling {
	against := "there is no verdict yet"
	if found != nil {
		against = fmt.Sprintf("the run was %s (%s)", found.verdict, found.state.Reason)
	}
	return &ruling{v1alpha1.VerdictPassed, v1alpha1.Ready(reason, fmt.Sprintf("%s by %q: %q; %s", reason, decision.Spec.User, decision.Spec.Reason, against)), decision}
}

// Effect is what a decision's own status should say, now that the gate has this plan.
func (p *Plan) Effect(facts *Facts, decision *v1alpha1.ReleaseDecision) v1alpha1.State {
	spec, status := &decision.Spec, &p.Status
	retried := facts.Run != nil && facts.Run.Annotations[AnnotationRetry] == string(decision.UID)
	switch last := decision.Status.State(); {
	case last.Phase != v1alpha1.PhaseReconciling:
		return last
	case spec.Revision != status.Revision:
		return *waiting(v1alpha1.ReasonNotApplied, "the gate is not at revision %s; the decision waits until it is", spec.Revision.Short())
	case p.openedBy == decision.UID:
		return v1alpha1.Ready(v1alpha1.ReasonApplied, "the gate is open for this revision")
	case spec.Action == v1alpha1.ActionRetry && (retried || (p.Retrying && facts.LastRetry() == decision.UID)):
		return v1alpha1.Ready(v1alpha1.ReasonApplied, "the trials without a result are run again")
	case spec.Action == v1alpha1.ActionApprove && status.Verdict == v1alpha1.VerdictNeedsApproval:
		return *stalled(v1alpha1.ReasonNotApplied, "it was made before the run had ended; approve again")
	case facts.Obstacle != nil && !facts.scaledToZero():
		return *waiting(v1alpha1.ReasonNotApplied, "the gate is held up: %s", facts.Obstacle.Message)
	default:
		return *stalled(v1alpha1.ReasonNotApplied, "the gate is %s, which %s does not change", status.Verdict, spec.Action)
	}
}
