package gate_test

import (
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/calibration"
	"github.com/evalatch/evalatch/internal/gate"
)

func judged(trust v1alpha1.Trust, use calibration.Use) fact {
	return func(f *gate.Facts) {
		f.Gate.Spec.Run.Judge = &v1alpha1.Judge{ModelEndpoint: v1alpha1.ModelEndpoint{Name: "m"}}
		f.Calibration = append(f.Calibration, calibration.Report{Use: use, Name: "polite", Trust: trust})
	}
}

func TestWhatAJudgeCanClear(t *testing.T) {
	critical, counted := calibration.Use{Counted: true, CriticalTrials: 3}, calibration.Use{Counted: true}
	uncalibrated, missed := judged(v1alpha1.Uncalibrated, critical), judged(v1alpha1.MissedBar, counted)
	approved, onFailure := decided(v1alpha1.ActionApprove, "r1", 1), approval(v1alpha1.ApprovalOnFailure)
	live := func(f *gate.Facts) { f.CandidateIsLive = true }
	releasedBy := func(each ...fact) fact { return after(gate.Decide(facts(append(each, stored(passed), live)...)), 0) }
	for name, test := range map[string]struct {
		facts   *gate.Facts
		verdict v1alpha1.Verdict
		reason  v1alpha1.Reason
	}{
		"a calibrated judge clears a critical scenario": {facts(judged(v1alpha1.Calibrated, critical), run(passed)), passed, v1alpha1.ReasonPassed},
		"an uncalibrated one needs a person":            {facts(uncalibrated, run(passed)), needsApproval, v1alpha1.ReasonJudgeUncalibrated},
		"even with only the record left":                {facts(uncalibrated, onRecord(passed, "r1")), needsApproval, v1alpha1.ReasonJudgeUncalibrated},
		"who can approve":                               {facts(uncalibrated, run(passed), approved), passed, v1alpha1.ReasonApproved},
		"it clears a scenario that is not critical":     {facts(judged(v1alpha1.Uncalibrated, counted), run(passed)), passed, v1alpha1.ReasonPassed},
		"and its failures count":                        {facts(uncalibrated, run(failed), approved), failed, "Finding"},
		"one that missed the bar clears nothing":        {facts(missed, run(passed)), inconclusive, v1alpha1.ReasonJudgeMissedBar},
		"not even with approval":                        {facts(missed, run(passed), approved), inconclusive, v1alpha1.ReasonJudgeMissedBar},
		"nor does it let a failure go to approval":      {facts(missed, uncalibrated, onFailure, run(failed), approved), failed, "Finding"},
		"an override still releases":                    {facts(missed, run(passed), decided(v1alpha1.ActionOverride, "r1", 1)), passed, v1alpha1.ReasonOverridden},
		"a miss on a trend blocks nothing":              {facts(judged(v1alpha1.MissedBar, calibration.Use{}), run(passed)), passed, v1alpha1.ReasonPassed},
		"a later miss does not take a release back":     {facts(missed, stored(passed), live, releasedBy()), passed, v1alpha1.ReasonPassed},
		"and an approved one stays on record as such":   {facts(missed, stored(passed), live, approved, releasedBy(uncalibrated, approved)), passed, v1alpha1.ReasonApproved},
		"going live uncleared earns no trust":           {facts(uncalibrated, stored(passed), live, releasedBy(uncalibrated)), needsApproval, v1alpha1.ReasonJudgeUncalibrated},
	} {
		status := gate.Decide(test.facts).Status
		state := status.State()
		if status.Verdict != test.verdict || state.Reason != test.reason || (strings.HasPrefix(string(state.Reason), "Judge") && !strings.Contains(state.Message, "evalatch calibrate")) {
			t.Errorf("%s: %s (%s): %s", name, status.Verdict, state.Reason, state.Message)
		}
	}
}

func TestTheJudgeAndItsBarArePartOfTheRevision(t *testing.T) {
	revision := func(change func(*v1alpha1.Judge)) v1alpha1.Digest {
		f := facts(judged(v1alpha1.Calibrated, calibration.Use{}))
		change(f.Gate.Spec.Run.Judge)
		return gate.Revision(f.RunSpec(), "d")
	}
	plain := revision(func(*v1alpha1.Judge) {})
	if plain == gate.Revision(facts().RunSpec(), "d") || plain == revision(func(j *v1alpha1.Judge) { j.Name = "other" }) ||
		plain == revision(func(j *v1alpha1.Judge) { j.Calibration = &v1alpha1.CalibrationBar{Labels: 1} }) {
		t.Error("a change that can move the verdict left the revision as it was")
	}
	if plain != revision(func(j *v1alpha1.Judge) { j.Concurrency, j.Timeout, j.Price = 2, "1s", &v1alpha1.Price{} }) {
		t.Error("the judge's pace changed the revision")
	}
}
