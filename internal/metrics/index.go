package metrics

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

type key struct{ namespace, name string }

// runIndex finds the few runs that have series among all that are retained.
type runIndex struct {
	// ofCandidates holds ended runs by their own name, scheduled the latest by its gate's, and standalone by its dataset's.
	ofCandidates, scheduled, standalone latest
	// inProgress counts by namespace.
	inProgress map[string]float64
}

func indexRuns(runs []v1alpha1.EvalRun) *runIndex {
	index := &runIndex{latest{}, latest{}, latest{}, map[string]float64{}}
	for i := range runs {
		run := &runs[i]
		switch owner := metav1.GetControllerOfNoCopy(run); {
		case run.Status.Verdict == "" || run.Status.CompletionTime == nil:
			index.inProgress[run.Namespace]++
		case run.Spec.Target.Regrade != nil: // it says nothing new of any agent
		case run.Spec.Target.Candidate != nil:
			index.ofCandidates.offer(run.Name, run)
		case owner != nil && owner.Kind == v1alpha1.KindReleaseGate:
			index.scheduled.offer(owner.Name, run)
		default:
			index.standalone.offer(string(run.Spec.Dataset.Name), run)
		}
	}
	return index
}

// latest keeps the run that ended last under each key.
type latest map[key]*v1alpha1.EvalRun

// offer breaks a tie by name, since a cache lists in any order.
func (l latest) offer(name string, run *v1alpha1.EvalRun) {
	at := key{run.Namespace, name}
	if held := l[at]; held == nil || cmp.Or(run.Status.CompletionTime.Compare(held.Status.CompletionTime.Time), cmp.Compare(run.Name, held.Name)) > 0 {
		l[at] = run
	}
}

// behind is the run that a record rests on; nil if that is gone, even if another has taken its name.
func (index *runIndex) behind(namespace string, record *v1alpha1.ReleaseRecord) *v1alpha1.EvalRun {
	run := index.ofCandidates[key{namespace, record.Run}]
	if run == nil || run.Spec.Target.Candidate.Digest != record.Candidate || run.Status.Verdict != record.RunVerdict {
		return nil
	}
	return run
}

// ofLive is the latest scheduled run of a gate, unless another build has gone live since it was made.
func (index *runIndex) ofLive(gate *v1alpha1.ReleaseGate) *v1alpha1.EvalRun {
	run, live := index.scheduled[key{gate.Namespace, gate.Name}], gate.Status.Live
	if run == nil || gate.Spec.Schedule == nil || live == nil || run.CreationTimestamp.Before(&live.Since) {
		return nil
	}
	return run
}
