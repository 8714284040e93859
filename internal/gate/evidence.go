package gate

import (
	"fmt"
	"slices"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/verdict"
)

// evidence is what the trials say of a revision, before any person has had a say.
type evidence struct {
	verdict v1alpha1.Verdict
	state   v1alpha1.State
	run     string
	// result is nil if only the verdict is left of the run.
	result *Result
	// approvable says that every critical trial is known to have passed.
	approvable bool
	time       time.Time
}

// evidence is nil while the revision needs a run. A failure counts wherever it is recorded.
func (f *Facts) evidence() *evidence {
	if f.Revision == "" {
		return nil
	}
	for _, want := range []v1alpha1.Verdict{v1alpha1.VerdictFailed, v1alpha1.VerdictPassed} {
		if found := f.evidenceOf(want); found != nil {
			found.approvable = found.approvable && len(f.Sticking) == 0
			return found
		}
	}
	if f.Run == nil || f.Run.Status.Verdict != v1alpha1.VerdictInconclusive || f.runIsSpent() {
		return nil
	}
	found := f.evidenceOfRun()
	found.state.Message += fmt.Sprintf("; to run the trials without a result again: evalatch gate retry %s", f.Gate.Name)
	return found
}

// evidenceOf looks in each place that can hold a verdict, the most detailed first.
func (f *Facts) evidenceOf(want v1alpha1.Verdict) *evidence {
	switch {
	case f.Stored != nil && f.Stored.Status.Verdict == want:
		return evidenceOfResult(f.Stored)
	case f.Run != nil && f.Run.Status.Verdict == want && f.Run.Status.Revision == f.Revision && (want == v1alpha1.VerdictFailed || f.Heeds(&f.Run.Spec)):
		return f.evidenceOfRun()
	case want == v1alpha1.VerdictFailed && len(f.Sticking) > 0:
		failure := f.Sticking[0]
		return &evidence{verdict: want, run: failure.Run, state: *stalled(v1alpha1.ReasonCriticalFailure,
			"this candidate failed critical scenario %s in run %s, and gets no second roll: %s", failure.Scenario, failure.Run, failure.Message)}
	default:
		return f.evidenceOnRecord(want)
	}
}

func (f *Facts) evidenceOfRun() *evidence {
	return evidenceOfResult(&Result{Run: f.Run.Name, Status: &f.Run.Status, UID: string(f.Run.UID)})
}

func evidenceOfResult(result *Result) *evidence {
	status := result.Status
	found := &evidence{verdict: status.Verdict, state: verdict.State(status), run: result.Run, result: result}
	found.approvable = status.CriticalTrials != nil && status.CriticalTrials.Passed == status.CriticalTrials.Planned
	if status.CompletionTime != nil {
		found.time = status.CompletionTime.Time
	}
	return found
}

func (f *Facts) evidenceOnRecord(want v1alpha1.Verdict) (found *evidence) {
	for _, past := range slices.Backward(f.History) {
		if past.Revision != f.Revision || past.RunVerdict != want {
			continue
		}
		if found == nil {
			found = &evidence{verdict: want, run: past.Run, state: *stalled(v1alpha1.Reason(want), "this revision was %s in run %s", want, past.Run)}
		}
		if past.Verdict == want && past.User == "" {
			found.state.Reason, found.state.Message = past.Reason, past.Message
		}
		found.approvable = found.approvable || past.Verdict == v1alpha1.VerdictNeedsApproval
	}
	if found != nil && want == v1alpha1.VerdictPassed {
		found.state.Phase = v1alpha1.PhaseReady
	}
	return found
}
