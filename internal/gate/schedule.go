package gate

import (
	"fmt"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/strict"
)

// keepSchedule reports the last scheduled run and asks for the next. Times that were missed make one run, not many.
func (d *decider) keepSchedule() {
	status := &d.plan.Status
	if d.Gate.Spec.Schedule == nil {
		status.Schedule = nil
		status.Warn(v1alpha1.ConditionScheduleInvalid, v1alpha1.State{})
		status.Warn(v1alpha1.ConditionDrifted, v1alpha1.State{})
		return
	}
	if status.Schedule == nil {
		status.Schedule = &v1alpha1.ScheduleStatus{Time: *d.now()}
	}
	d.reportDrift()

	schedule, err := strict.Cron(d.Gate.Spec.Schedule.Cron, d.Now)
	var invalid v1alpha1.State
	if err != nil {
		invalid = *stalled(v1alpha1.ReasonBadSchedule, "spec.schedule.cron: %v", err)
	}
	if status.Warn(v1alpha1.ConditionScheduleInvalid, invalid); err != nil {
		return
	}
	if due := schedule.Next(status.Schedule.Time.Time); !due.After(d.Now) {
		if d.Dataset == nil {
			return // the run is made when the dataset is back
		}
		status.Schedule.Time = *d.now()
		if status.Live != nil && (d.Scheduled == nil || d.Scheduled.Status.Verdict != "") {
			d.plan.ScheduledRun = fmt.Sprintf("%s-at%d", NamePrefix(d.Gate.Name), due.Unix())
		}
	}
	d.recheckIn(schedule.Next(status.Schedule.Time.Time).Sub(d.Now))
}

func (d *decider) reportDrift() {
	status, run := &d.plan.Status, d.Scheduled
	if run == nil || run.Status.Verdict == "" || run.Status.CompletionTime.Equal(status.Schedule.CompletionTime) {
		return
	}
	status.Schedule.Verdict, status.Schedule.CompletionTime = run.Status.Verdict, run.Status.CompletionTime
	// A run that could not tell neither raises the warning nor lifts it.
	if state := run.Status.State(); run.Status.Verdict == v1alpha1.VerdictFailed {
		status.Warn(v1alpha1.ConditionDrifted, *stalled(state.Reason, "scheduled run %s failed: %s", run.Name, state.Message))
	} else if run.Status.Verdict == v1alpha1.VerdictPassed {
		status.Warn(v1alpha1.ConditionDrifted, v1alpha1.State{})
	}
}

// ScheduledSpec runs what is live again: its pods, or the container or model of the run that released it, which may be nil.
// It names no candidate, so its failures stick to nothing and shut no gate. It is nil if that is not known.
func (f *Facts) ScheduledSpec(released *v1alpha1.EvalRunSpec, hasBaseline bool) *v1alpha1.EvalRunSpec {
	spec := f.runSpec(nil)
	if target := &f.Gate.Spec.Run.Target; target.Container != nil || target.Model != nil {
		if released == nil || released.Target.Workload != nil {
			return nil
		}
		spec.Target = *released.Target.DeepCopy()
	}
	spec.Target.Candidate, spec.Subject, spec.Select, spec.StopEarly = nil, nil, f.Gate.Spec.Schedule.Select, new(false)
	spec.Simulator = f.Gate.Spec.Schedule.Simulator
	if released != nil {
		spec.Subject = released.Subject
	}
	if hasBaseline {
		spec.Baseline = &v1alpha1.Baseline{Gate: v1alpha1.ObjectName(f.Gate.Name)}
	}
	return spec
}
