package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/calibration"
	"github.com/evalatch/evalatch/internal/verdict"
)

// doubts says why the judge's passes clear nothing, or else why they need a person; both are empty for a judge that is trusted.
// The labels of today count, so calibrating opens a waiting gate with no new run. They do not take back a release that is seen to be live.
func (f *Facts) doubts(found *evidence) (missed, uncalibrated string) {
	missed = f.doubt(found, "clears nothing, since it missed the bar on", func(r calibration.Report) bool {
		return r.Trust == v1alpha1.MissedBar && r.Counted
	})
	uncalibrated = f.doubt(found, "cannot clear a critical scenario until it is calibrated on", func(r calibration.Report) bool {
		return r.Trust == v1alpha1.Uncalibrated && r.CriticalTrials > 0
	})
	switch live := f.Gate.Status.Live; {
	case f.Gate.Spec.Workload == nil || live == nil || !live.Cleared || live.Run != found.run:
		return missed, uncalibrated
	case slices.ContainsFunc(f.History, func(past v1alpha1.ReleaseRecord) bool {
		return past.Revision == f.Revision && past.Verdict == v1alpha1.VerdictPassed && past.User == ""
	}):
		return "", ""
	default: // a person let it through, and it stays on that person's word
		return "", cmp.Or(missed, uncalibrated)
	}
}

func (f *Facts) doubt(found *evidence, consequence string, applies func(calibration.Report) bool) string {
	i := slices.IndexFunc(f.Calibration, applies)
	if i < 0 {
		return ""
	}
	report := &f.Calibration[i]
	return fmt.Sprintf("judge %s %s rubric %s: %s; %s", f.Gate.Spec.Run.Judge.Name, consequence, report.Name, report.Message, verdict.Remedy(report.Trust, found.run, true))
}
