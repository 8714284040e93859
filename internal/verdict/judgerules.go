package verdict

import (
	"fmt"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// judgeIs makes a rule of the judge's trust on the rubrics of the counted scenarios.
func judgeIs(trust v1alpha1.Trust, consequence string) func(*facts) string {
	return func(f *facts) string {
		judge := f.Origin.Harness.Judge
		if judge == nil {
			return ""
		}
		found, others := firstOf(judge.Rubrics, func(r *v1alpha1.RubricTrust) bool { return r.Trust == trust })
		if found == nil {
			return ""
		}
		return fmt.Sprintf("judge %s %s on rubric %s%s: %s; %s", judge.Model, consequence, found.Name, others, found.Message, Remedy(trust, f.Origin.Name, f.onCluster()))
	}
}

// onCluster goes by the resources, which only a pod has.
func (f *facts) onCluster() bool { return f.Origin.Harness.Resources != nil }

// storeFlag points a command at the store that has the run.
func storeFlag(onCluster bool) string {
	if onCluster {
		return " --remote"
	}
	return ""
}

// Remedy says what to do about a run's judge that is not trusted.
func Remedy(trust v1alpha1.Trust, run string, onCluster bool) string {
	if trust == v1alpha1.MissedBar {
		return fmt.Sprintf("read the disagreements that `evalatch calibrate %s%s` lists, then mend the rubric, the labels or the judge, and calibrate again", run, storeFlag(onCluster))
	}
	return fmt.Sprintf("to calibrate it, fill in the sheet of `evalatch label export %[1]s%[2]s`, load that with `evalatch label import FILE%[2]s`, "+
		"and run `evalatch calibrate %[1]s%[2]s`", run, storeFlag(onCluster))
}

func awaitingExpert(f *facts) string {
	tally, others := f.first(func(t *Tally) bool { return t.Counted(f.Policy) && t.Awaiting > 0 })
	if tally == nil {
		return ""
	}
	message := fmt.Sprintf("%d trials of scenario %s%s wait for a domain expert, who fills in the sheet of `evalatch label export %s --pending%s` "+
		"and loads it with `evalatch label import FILE --expert%[5]s`", f.counted.AwaitingExpert, tally.ID, others, f.Origin.Name, storeFlag(f.onCluster()))
	if f.Origin.Revision == "" {
		message += "; a regrade of this run then settles them"
	}
	return message
}
