package gate

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/calibration"
)

// Facts are everything that a gate's status rests on.
type Facts struct {
	Gate *v1alpha1.ReleaseGate
	Now  time.Time
	// History is the gate's own, or the store's for a gate that was made again.
	History []v1alpha1.ReleaseRecord
	// Released names the run that such a gate released last.
	Released string

	Dataset     *v1alpha1.DatasetIdentity
	DatasetTime time.Time

	Candidate *v1alpha1.Candidate
	// Container is the target with what fromWorkload copies. ContainerImage is its digest, and CopiedFrom its workload's build.
	Container      *v1alpha1.Container
	ContainerImage string
	CopiedFrom     v1alpha1.Digest
	// Model is the target with its prompt.
	Model *v1alpha1.Model
	// Unpinned is the container whose tag a pod has yet to pull.
	Unpinned *Sighting

	// Revision is empty until candidate and dataset are both known. There is then an Obstacle.
	Revision v1alpha1.Digest
	// Obstacle says why nothing can be tested or released now.
	Obstacle *v1alpha1.State
	Sticking []Failure
	// Stored is the run of this revision that the store holds as Failed or Passed.
	Stored *Result
	// Run is the EvalRun of this revision.
	Run *v1alpha1.EvalRun
	// Calibration is that of the run's judge, as the labels stand now.
	Calibration []calibration.Report
	// Decisions are those that name the gate, newest first.
	Decisions []v1alpha1.ReleaseDecision

	// CandidateIsLive says that the workload's newest revision serves its users.
	CandidateIsLive bool
	// Serving is the template that does, for a gate that judges a container of its own.
	Serving *corev1.PodSpec
	// ProductionProblem says what is wrong with the online evaluators.
	ProductionProblem string
	// Scheduled is the latest scheduled run.
	Scheduled *v1alpha1.EvalRun
}

// Result is a run's name and final status.
type Result struct {
	Run    string
	Status *v1alpha1.EvalRunStatus
	// UID is that under which the store has its trials.
	UID string
}

// Obsolete says whether an unfinished run of the gate has lost its purpose or its pods, or should go on at another pace.
func (f *Facts) Obsolete(run *v1alpha1.EvalRun) bool {
	switch {
	case run.Spec.Target.Candidate == nil:
		return false
	case f.Candidate == nil || f.Candidate.Digest == "" || f.scaledToZero():
		return true
	case f.Revision == "":
		return false
	}
	return run.Name != RunName(f.Gate.Name, f.Revision) || f.runsOtherwise(&run.Spec)
}

// runsOtherwise says that a run of this revision differs from the one that the gate would make now.
func (f *Facts) runsOtherwise(run *v1alpha1.EvalRunSpec) bool {
	outsideRevision := func(spec *v1alpha1.EvalRunSpec) v1alpha1.EvalRunSpec {
		container := cmp.Or(spec.Target.Container, &v1alpha1.Container{})
		var pace v1alpha1.Judge
		if judge := spec.Judge; judge != nil {
			pace = v1alpha1.Judge{Credentials: judge.Credentials, Concurrency: judge.Concurrency, RateLimit: judge.RateLimit, Timeout: judge.Timeout}
		}
		return v1alpha1.EvalRunSpec{
			StopEarly: spec.StopEarly, Deadline: spec.Deadline, Baseline: spec.Baseline,
			RunSettings: v1alpha1.RunSettings{
				Shards: spec.Shards, Concurrency: spec.Concurrency, RateLimit: spec.RateLimit, Resources: spec.Resources, Judge: &pace, Redact: spec.Redact,
			},
			Target: v1alpha1.Target{Container: &v1alpha1.Container{ReadinessProbe: container.ReadinessProbe, ReadyTimeout: container.ReadyTimeout}},
		}
	}
	return !equality.Semantic.DeepEqual(outsideRevision(run), outsideRevision(f.RunSpec()))
}

// Heeds says whether a run's pass can clear the gate. Baselines lie outside the revision, so a run
// of the right revision may have been spared the gate's. A pass that is on record stands when the pin moves.
func (f *Facts) Heeds(run *v1alpha1.EvalRunSpec) bool {
	wanted := f.RunSpec().Baseline
	onRecord := slices.ContainsFunc(f.History, func(past v1alpha1.ReleaseRecord) bool {
		return past.Revision == f.Revision && past.RunVerdict == v1alpha1.VerdictPassed
	})
	return run.Baseline != nil && run.Baseline.Gate == wanted.Gate && (wanted.Run == "" || run.Baseline.Run == wanted.Run || onRecord)
}

func (f *Facts) scaledToZero() bool {
	return f.Obstacle != nil && f.Obstacle.Reason == v1alpha1.ReasonScaledToZero
}
