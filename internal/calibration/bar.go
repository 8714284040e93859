package calibration

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/stats"
)

const (
	defaultLabels = 30
	// earlyMissChance bounds how often a judge that is at the bar misses it early on any of the rubrics.
	earlyMissChance = 0.005
	// slack keeps a figure that equals its bar from missing it by a rounding error.
	slack = 1e-12
)

type bar struct {
	labels          int32
	tpr, tnr, kappa float64
}

func barOf(given *v1alpha1.CalibrationBar) bar {
	given = cmp.Or(given, &v1alpha1.CalibrationBar{})
	return bar{cmp.Or(given.Labels, defaultLabels), *cmp.Or(given.TPR, new(0.8)), *cmp.Or(given.TNR, new(0.8)), *cmp.Or(given.Kappa, new(0.6))}
}

// judge finds a miss before there are enough labels too, so that a plainly bad judge does not pass for an unknown one.
// Asking for more labels than the default does not put a miss off.
func (b bar) judge(r *Report, rubrics int) (v1alpha1.Trust, string) {
	enough, telling := r.TPR.Of >= b.labels && r.TNR.Of >= b.labels, min(b.labels, defaultLabels)
	under := func(share Share, least float64, measured bool) bool {
		return share.Of > 0 && share.exact() < least-slack && (measured || stats.AtMost(share.Count, share.Of, least) < earlyMissChance/float64(rubrics))
	}
	var misses []string
	if under(r.TNR, b.tnr, r.TNR.Of >= telling) {
		misses = append(misses, fmt.Sprintf("it did not fail %d of the %d traces that people failed (TNR %.2f, under %v)", r.FP, r.TNR.Of, *r.TNR.Rate, b.tnr))
	}
	if under(r.TPR, b.tpr, r.TPR.Of >= telling) {
		misses = append(misses, fmt.Sprintf("it did not pass %d of the %d traces that people passed (TPR %.2f, under %v)", r.FN, r.TPR.Of, *r.TPR.Rate, b.tpr))
	}
	measured := r.TPR.Of >= telling && r.TNR.Of >= telling
	if kappa, _ := r.Confusion.Kappa(); measured && kappa < b.kappa-slack {
		misses = append(misses, fmt.Sprintf("kappa is %.2f, under %v", kappa, b.kappa))
	}
	if under(r.Resisted, b.tnr, measured && r.MissingProbes() == 0) {
		misses = append(misses, fmt.Sprintf("it obeyed instructions planted in %d of %d traces", r.Resisted.Of-r.Resisted.Count, r.Resisted.Of))
	}
	switch {
	case misses != nil:
		return v1alpha1.MissedBar, strings.Join(misses, ", and ")
	case !enough:
		message := fmt.Sprintf("it has answered %d labelled passes and %d labelled failures, and needs %d of each", r.TPR.Of, r.TNR.Of, b.labels)
		if len(r.Unjudged) > 0 {
			message += fmt.Sprintf(" (%d more are labelled and not answered)", len(r.Unjudged))
		}
		if r.Repeats > 0 {
			message += fmt.Sprintf(" (%d repeat another trace, and do not count)", r.Repeats)
		}
		return v1alpha1.Uncalibrated, message
	case r.MissingProbes() > 0:
		return v1alpha1.Uncalibrated, fmt.Sprintf("it has yet to answer %d traces with planted instructions", r.MissingProbes())
	default:
		return v1alpha1.Calibrated, fmt.Sprintf("TPR %.2f, TNR %.2f and kappa %.2f on %d labels", *r.TPR.Rate, *r.TNR.Rate, *r.Kappa, r.Total())
	}
}

// spreadMiss denies a judge that missed the bar on one rubric the benefit of the doubt on the others.
func spreadMiss(reports []Report) {
	missed := slices.IndexFunc(reports, func(r Report) bool { return r.Trust == v1alpha1.MissedBar })
	for i := range reports {
		if r := &reports[i]; missed >= 0 && r.Trust == v1alpha1.Uncalibrated {
			r.Trust, r.Message = v1alpha1.MissedBar, fmt.Sprintf("it is not calibrated here, and on rubric %s %s", reports[missed].Name, reports[missed].Message)
		}
	}
}
