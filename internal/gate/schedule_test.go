package gate_test

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/gate"
)

func scheduled(cron string, each ...fact) *gate.Facts {
	schedule := func(f *gate.Facts) { f.Gate.Spec.Schedule = &v1alpha1.Schedule{Cron: cron} }
	return facts(append([]fact{schedule, run(passed), live}, each...)...)
}

func lastScheduled(verdict v1alpha1.Verdict, second int) fact {
	return func(f *gate.Facts) {
		f.Scheduled = &v1alpha1.EvalRun{Status: v1alpha1.EvalRunStatus{Verdict: verdict, CompletionTime: new(metav1.NewTime(at(second)))}}
		f.Scheduled.Status.SetState(1, v1alpha1.Stalled("Finding", ""))
	}
}

func TestASchedule(t *testing.T) {
	first := gate.Decide(scheduled("CRON_TZ=Asia/Tokyo 0 12 * * *"))
	if first.ScheduledRun != "" || first.Recheck != 3*time.Hour {
		t.Errorf("at first it should wait for noon in Tokyo: %+v", first)
	}
	late := gate.Decide(scheduled("@daily", after(first, 73*time.Hour)))
	if next := gate.Decide(scheduled("@daily", after(late, 74*time.Hour))); late.ScheduledRun == "" || next.ScheduledRun != "" || next.Recheck != 22*time.Hour {
		t.Errorf("three missed days should make one run: %q, then %+v", late.ScheduledRun, next)
	}
	if overlapping := gate.Decide(scheduled("@daily", after(first, 25*time.Hour), lastScheduled("", 0))); overlapping.ScheduledRun != "" {
		t.Error("a run started while the last one was under way")
	}
	for _, cron := range []string{"weekly", "0 0 31 2 *", "CRON_TZ=Mars", "TZ=UTC"} {
		status := gate.Decide(scheduled(cron)).Status
		if !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionScheduleInvalid) || status.Verdict != passed {
			t.Errorf("%q should warn and not block: %+v", cron, status.Conditions)
		}
	}
}

func TestDriftWarnsUntilARunPasses(t *testing.T) {
	var plan gate.Plan
	for i, step := range []struct {
		verdict v1alpha1.Verdict
		drifted bool
	}{{passed, false}, {failed, true}, {inconclusive, true}, {passed, false}} {
		plan = gate.Decide(scheduled("@daily", after(plan, 0), lastScheduled(step.verdict, i)))
		if meta.IsStatusConditionTrue(plan.Status.Conditions, v1alpha1.ConditionDrifted) != step.drifted || plan.Status.Verdict != passed {
			t.Errorf("after a run that was %s, the conditions are %+v", step.verdict, plan.Status.Conditions)
		}
	}
}

func TestADatasetGoesStaleAfterNinetyDays(t *testing.T) {
	for days, stale := range map[time.Duration]bool{89: false, 90: true} {
		status := gate.Decide(facts(run(passed), after(gate.Plan{}, days*24*time.Hour))).Status
		if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionDatasetStale) != stale || status.Verdict != passed {
			t.Errorf("after %d days the conditions are %+v", days, status.Conditions)
		}
	}
}
