package gate

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/verdict"
)

// Facts are everything that a gate's verdict rests on.
type Facts struct {
	Gate      *v1alpha1.ReleaseGate
	Now       time.Time
	Candidate *v1alpha1.Candidate
	Dataset   *v1alpha1.DatasetIdentity
	// Revision is empty until candidate and dataset are both known. There is then an Obstacle.
	Revision v1alpha1.Digest
	// Obstacle says why nothing can be tested or released now.
	Obstacle *v1alpha1.State
	Sticking []Failure
	// Stored is the run of this revision that the store holds as Failed or Passed.
	Stored *Result
	// Run is the EvalRun of this revision.
	Run *v1alpha1.EvalRun
}

// Result is a run's name and final status.
type Result struct {
	Run    string
	Status *v1alpha1.EvalRunStatus
}

// Plan is a gate's next status, and what to do for it.
type Plan struct {
	Status v1alpha1.ReleaseGateStatus
	// StartRun asks for a run of the revision, in place of a superseded one.
	StartRun bool
	// Recheck is how soon the plan changes by time alone; zero for never.
	Recheck time.Duration
}

// Decide gives the verdict. A failure counts wherever it is recorded; a pass counts only while nothing stands in the way.
func Decide(facts *Facts) Plan {
	last := &facts.Gate.Status
	d := decider{Facts: facts, plan: Plan{Status: v1alpha1.ReleaseGateStatus{
		Revision: facts.Revision, Candidate: facts.Candidate, Dataset: facts.Dataset,
		History: slices.Clone(last.History), Observed: *last.Observed.DeepCopy(),
	}}}
	failed, passed := d.evidence(v1alpha1.VerdictFailed), d.evidence(v1alpha1.VerdictPassed)
	switch {
	case failed != nil:
		d.conclude(*failed)
	case passed != nil && facts.Obstacle == nil:
		d.conclude(*passed)
	case passed == nil && facts.Run != nil && facts.Run.Status.Verdict == v1alpha1.VerdictInconclusive && !IsSuperseded(facts.Run):
		inconclusive := conclusionOf(Result{facts.Run.Name, &facts.Run.Status})
		inconclusive.state.Message += fmt.Sprintf("; delete EvalRun %s to run the trials without a result again", facts.Run.Name)
		d.conclude(*inconclusive)
	case facts.Obstacle != nil:
		d.wait(*facts.Obstacle)
	default:
		d.evaluate()
	}
	return d.plan
}

type decider struct {
	*Facts
	plan Plan
}

type conclusion struct {
	verdict v1alpha1.Verdict
	state   v1alpha1.State
	run     string
	score   *v1alpha1.Score
	display *v1alpha1.Display
}

func conclusionOf(result Result) *conclusion {
	status := result.Status
	return &conclusion{status.Verdict, verdict.State(status), result.Run, status.Score, status.Display}
}

// evidence looks for a verdict on the revision in each place that can hold one, the most detailed first.
func (d *decider) evidence(want v1alpha1.Verdict) *conclusion {
	last := &d.Gate.Status
	switch {
	case d.Revision == "":
		return nil
	case d.Stored != nil && d.Stored.Status.Verdict == want:
		return conclusionOf(*d.Stored)
	case d.Run != nil && d.Run.Status.Verdict == want && d.Run.Status.Revision == d.Revision:
		return conclusionOf(Result{d.Run.Name, &d.Run.Status})
	case want == v1alpha1.VerdictFailed && len(d.Sticking) > 0:
		failure := d.Sticking[0]
		return &conclusion{verdict: want, run: failure.Run, state: v1alpha1.Stalled(v1alpha1.ReasonCriticalFailure,
			fmt.Sprintf("this candidate failed critical scenario %s in run %s, and gets no second roll: %s",
				failure.Scenario, failure.Run, failure.Message))}
	case last.Revision == d.Revision && last.Verdict == want:
		return &conclusion{want, last.State(), last.Run, last.Score, last.Display}
	}
	i := slices.IndexFunc(last.History, func(past v1alpha1.Decision) bool { return past.Revision == d.Revision && past.Verdict == want })
	if i < 0 {
		return nil
	}
	past := last.History[i]
	state := v1alpha1.Stalled(past.Reason, fmt.Sprintf("this revision was %s in run %s", want, past.Run))
	if want == v1alpha1.VerdictPassed {
		state.Phase = v1alpha1.PhaseReady
	}
	return &conclusion{verdict: want, state: state, run: past.Run}
}

func (d *decider) conclude(c conclusion) {
	status := &d.plan.Status
	status.Verdict, status.Run, status.Score, status.Display = c.verdict, c.run, c.score, c.display
	status.SetState(d.Gate.Generation, c.state)
	if c.verdict != v1alpha1.VerdictPending && d.Revision != "" {
		d.record(c)
	}
}

// record moves the decision to the front of the history, where it stands once.
func (d *decider) record(c conclusion) {
	const maxFailedContent = 3
	decision := v1alpha1.Decision{
		Revision: d.Revision, Candidate: d.Candidate.Digest, Verdict: c.verdict, Reason: c.state.Reason, Run: c.run,
		Time: metav1.NewTime(d.Now).Rfc3339Copy(),
	}
	for _, failure := range d.Sticking[:min(len(d.Sticking), maxFailedContent)] {
		decision.FailedContent = append(decision.FailedContent, failure.Content)
	}
	history := d.plan.Status.History
	same := func(past v1alpha1.Decision) bool {
		return past.Revision == decision.Revision && past.Verdict == decision.Verdict
	}
	if len(history) > 0 && same(history[0]) {
		decision.Time = history[0].Time
	}
	history = slices.Insert(slices.DeleteFunc(history, same), 0, decision)
	d.plan.Status.History = history[:min(len(history), v1alpha1.MaxDecisions)]
}

// wait is Pending until the start deadline, which begins anew for each thing that is waited for.
func (d *decider) wait(obstacle v1alpha1.State) {
	last, since := &d.Gate.Status, metav1.NewTime(d.Now).Rfc3339Copy()
	if last.WaitingSince != nil && last.State().Reason == obstacle.Reason && hashOf(last.Candidate) == hashOf(d.Candidate) {
		since = *last.WaitingSince
	}
	d.plan.Status.WaitingSince = &since

	deadline := d.Gate.Spec.StartDeadline
	if left := since.Add(deadline.Value()).Sub(d.Now); left > 0 {
		d.plan.Recheck = left
		d.conclude(conclusion{verdict: v1alpha1.VerdictPending, state: obstacle})
		return
	}
	d.conclude(conclusion{verdict: v1alpha1.VerdictInconclusive, state: v1alpha1.Stalled(obstacle.Reason,
		fmt.Sprintf("the start deadline of %s passed: %s", deadline, obstacle.Message))})
}

// IsAbout says whether a status is that of the pods with that template hash.
func IsAbout(status *v1alpha1.ReleaseGateStatus, hash string) bool {
	return hash != "" && hashOf(status.Candidate) == hash
}

func hashOf(candidate *v1alpha1.Candidate) string {
	if candidate == nil {
		return ""
	}
	return candidate.Hash
}

func (d *decider) evaluate() {
	name := RunName(d.Gate.Name, d.Revision)
	state := v1alpha1.Reconciling(v1alpha1.ReasonEvaluating, fmt.Sprintf("EvalRun %s is evaluating this revision", name))
	d.plan.StartRun = d.Run == nil || IsSuperseded(d.Run)
	if !d.plan.StartRun && d.Run.Status.State().Reason == v1alpha1.ReasonShardCannotStart {
		state = d.Run.Status.State()
	}
	d.conclude(conclusion{verdict: v1alpha1.VerdictPending, state: state, run: name})
}

// Obsolete says whether an unfinished run of the gate has lost its purpose or its pods.
func (f *Facts) Obsolete(run *v1alpha1.EvalRun) bool {
	scaledDown := f.Obstacle != nil && f.Obstacle.Reason == v1alpha1.ReasonScaledToZero
	return scaledDown || (f.Revision != "" && run.Name != RunName(f.Gate.Name, f.Revision))
}
