package gate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Plan is a gate's next status, and what to do for it.
type Plan struct {
	Status v1alpha1.ReleaseGateStatus
	// StartRun asks for a run of the revision, in place of one that is spent. Retrying says that a person asked for it.
	StartRun, Retrying bool
	// NewRecord says that the first record of the history is new or has changed. Result is the run behind it.
	NewRecord bool
	Result    *Result
	// ScheduledRun is the name of a scheduled run that is due.
	ScheduledRun string
	// Recheck is how soon the plan changes by time alone; zero for never.
	Recheck time.Duration

	openedBy types.UID
}

// Decide gives the verdict, and the warnings that go with it.
func Decide(facts *Facts) Plan {
	last := facts.Gate.Status.DeepCopy()
	d := decider{Facts: facts, plan: Plan{Status: v1alpha1.ReleaseGateStatus{
		Revision: facts.Revision, Candidate: facts.Candidate, Dataset: facts.Dataset,
		History: slices.Clone(facts.History), Live: cmp.Or(last.Live, facts.lastRelease()),
		Bypasses: last.Bypasses, Schedule: last.Schedule, Observed: last.Observed,
	}}}
	d.decide()
	status := &d.plan.Status
	if status.Since = last.Since; last.Verdict != status.Verdict || last.Revision != status.Revision || last.Since == nil {
		status.Since = d.now()
	}
	status.ClearedImages = clearedImages(status.History)
	d.trackLive()
	d.keepSchedule()
	d.flagStaleDataset()
	d.flagProduction()
	return d.plan
}

// holdups are the reasons of a run that its gate passes on.
var holdups = []v1alpha1.Reason{v1alpha1.ReasonShardCannotStart, v1alpha1.ReasonWaitingForSlot, v1alpha1.ReasonStoreUnavailable}

type decider struct {
	*Facts
	plan Plan
}

func (d *decider) now() *metav1.Time { return new(metav1.NewTime(d.Now).Rfc3339Copy()) }

func (d *decider) recheckIn(wait time.Duration) {
	if d.plan.Recheck == 0 || wait < d.plan.Recheck {
		d.plan.Recheck = max(wait, time.Millisecond)
	}
}

func (d *decider) decide() {
	found := d.evidence()
	// An overridden revision is still run, so that its verdict gets on record.
	if found == nil && d.Obstacle == nil {
		d.plan.StartRun = d.Run == nil || d.runIsSpent()
		d.plan.Status.Run = RunName(d.Gate.Name, d.Revision)
	}
	d.plan.Retrying = found == nil && d.Run != nil && d.runIsSpent() && !IsSuperseded(d.Run)

	// Flagger scales a released revision to zero. That is no news about it, and no tool hears Passed without pods.
	hindered := d.Obstacle != nil && !d.scaledToZero()
	r := d.rule(found)
	if r == nil {
		d.recordWithdrawal()
	}
	switch {
	case r != nil && (r.verdict != v1alpha1.VerdictPassed || !hindered):
		d.conclude(*r, found)
	case d.Obstacle != nil:
		d.wait(*d.Obstacle)
	case !d.plan.StartRun && slices.Contains(holdups, d.Run.Status.State().Reason):
		d.conclude(ruling{verdict: v1alpha1.VerdictPending, state: d.Run.Status.State()}, nil)
	default:
		state := waiting(v1alpha1.ReasonEvaluating, "EvalRun %s is evaluating this revision", d.plan.Status.Run)
		d.conclude(ruling{verdict: v1alpha1.VerdictPending, state: *state}, nil)
	}
}

func (d *decider) conclude(r ruling, found *evidence) {
	status := &d.plan.Status
	status.Verdict = r.verdict
	status.SetState(d.Gate.Generation, r.state)
	if r.by != nil {
		d.plan.openedBy = r.by.UID
	}
	if found != nil {
		status.Run, d.plan.Result = found.run, found.result
	}
	if result := d.plan.Result; result != nil {
		status.Score, status.Display = result.Status.Score, result.Status.Display
	}
	if r.verdict != v1alpha1.VerdictPending && d.Revision != "" {
		d.record(r, found)
	}
}

// wait is Pending until the start deadline, which begins anew for each thing that is waited for.
func (d *decider) wait(obstacle v1alpha1.State) {
	last, since := &d.Gate.Status, d.now()
	if last.WaitingSince != nil && last.State().Reason == obstacle.Reason && hashOf(last.Candidate) == hashOf(d.Candidate) {
		since = last.WaitingSince
	}
	d.plan.Status.WaitingSince = since

	deadline := d.Gate.Spec.StartDeadline
	r := ruling{verdict: v1alpha1.VerdictPending, state: obstacle}
	switch left := since.Add(deadline.Value()).Sub(d.Now); {
	case obstacle.Reason == v1alpha1.ReasonImageNotPulled:
		r.verdict = v1alpha1.VerdictInconclusive
	case d.scaledToZero() && d.Gate.Spec.Workload.Kind == v1alpha1.WorkloadDeployment:
		// That is how Flagger leaves it between releases.
	case left > 0:
		d.recheckIn(left)
	default:
		r = ruling{verdict: v1alpha1.VerdictInconclusive, state: *stalled(obstacle.Reason, "the start deadline of %s passed: %s", deadline, obstacle.Message)}
	}
	d.conclude(r, nil)
}

func hashOf(candidate *v1alpha1.Candidate) string {
	if candidate == nil {
		return ""
	}
	return candidate.Hash
}

// Answer is what a deployment tool hears about the pods with a template hash: a verdict only if it is
// on record and the facts still lead to it, since the workload may be ahead of the status.
func Answer(facts *Facts, hash string) v1alpha1.Verdict {
	recorded, now := &facts.Gate.Status, Decide(facts).Status
	switch {
	case hash == "" || hashOf(recorded.Candidate) != hash || hashOf(now.Candidate) != hash:
	case now.Verdict != recorded.Verdict || now.Revision != recorded.Revision:
	case now.Verdict == v1alpha1.VerdictNeedsApproval:
	case now.Verdict == v1alpha1.VerdictPassed && facts.Obstacle != nil:
	default:
		return now.Verdict
	}
	return v1alpha1.VerdictPending
}

func (d *decider) flagStaleDataset() {
	status := &d.plan.Status
	if d.Dataset == nil {
		return
	}
	status.DatasetTime = new(metav1.NewTime(d.DatasetTime).Rfc3339Copy())
	var stale v1alpha1.State
	if left := d.DatasetTime.Add(d.Gate.Spec.StaleAfter.Value()).Sub(d.Now); left > 0 {
		d.recheckIn(left)
	} else {
		stale = v1alpha1.Stalled(v1alpha1.ReasonNoNewScenarios, fmt.Sprintf("the scenarios of EvalDataset %s have not changed since %s; "+
			"add what production has shown since", d.Dataset.Name, d.DatasetTime.UTC().Format(time.DateOnly)))
	}
	status.Warn(v1alpha1.ConditionDatasetStale, stale)
}
