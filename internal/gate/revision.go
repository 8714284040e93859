package gate

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/judge"
)

// RunSpec is the run that a gate makes for its present candidate.
func (f *Facts) RunSpec() *v1alpha1.EvalRunSpec {
	spec := f.runSpec(f.Container)
	spec.Target.Candidate = &v1alpha1.CandidateReference{Digest: f.Candidate.Digest}
	if f.Container != nil {
		spec.Target.Candidate.Image, spec.Target.Candidate.CopiedFrom = f.ContainerImage, f.CopiedFrom
	}
	spec.Baseline = &v1alpha1.Baseline{Gate: v1alpha1.ObjectName(f.Gate.Name)}
	if pinned := f.Gate.Spec.Run.Baseline; pinned != nil {
		spec.Baseline.Run = pinned.Run
	}
	return spec
}

func (f *Facts) runSpec(container *v1alpha1.Container) *v1alpha1.EvalRunSpec {
	run := f.Gate.Spec.Run.DeepCopy()
	// Who must approve a verdict does not change it, so the run and its revision know nothing of that.
	run.Dataset.Version, run.Policy.Approval = f.Dataset.Version, v1alpha1.ApprovalNever
	target := v1alpha1.Target{Container: container, Port: run.Target.Port, Path: run.Target.Path, Model: f.Model, Connection: run.Target.Connection}
	if container == nil {
		target.Workload = f.Gate.Spec.Workload
	}
	return &v1alpha1.EvalRunSpec{RunSettings: run.RunSettings, StopEarly: run.StopEarly, Deadline: run.Deadline, Target: target}
}

// decisive is the form of a revision: what can change a verdict. How fast and on how many shards a run goes cannot.
type decisive struct {
	Candidate v1alpha1.Digest     `json:"candidate"`
	Dataset   v1alpha1.Digest     `json:"dataset"`
	Select    *v1alpha1.Selection `json:"select"`
	Port      v1alpha1.Port       `json:"port"`
	Path      v1alpha1.Path       `json:"path"`
	v1alpha1.Connection
	Model        *v1alpha1.Model          `json:"model"`
	Trials       int32                    `json:"trials"`
	TrialTimeout int64                    `json:"trialTimeoutMicros"`
	Policy       v1alpha1.Policy          `json:"policy"`
	Judge        v1alpha1.Digest          `json:"judge,omitempty"`
	Bar          *v1alpha1.CalibrationBar `json:"calibration"`
}

// Revision is what a run is evidence for; empty unless its target is a candidate. It follows from the
// run's own spec, so no label or name can make a run count for a revision that it did not test.
func Revision(run *v1alpha1.EvalRunSpec, dataset v1alpha1.Digest) v1alpha1.Digest {
	if run.Target.Candidate == nil {
		return ""
	}
	selection := run.Select.DeepCopy()
	if selection != nil {
		selection.Risks, selection.Tiers = asSet(selection.Risks), asSet(selection.Tiers)
		selection.Tags, selection.IDs = asSet(selection.Tags), asSet(selection.IDs)
	}
	policy := run.Policy
	policy.Approval = ""
	form := decisive{
		Candidate: run.Target.Candidate.Digest, Dataset: dataset, Select: selection,
		Port: run.Target.Port, Path: cmp.Or(run.Target.Path, "/"), Connection: run.Target.Connection, Model: run.Target.Model,
		Trials: run.Trials, TrialTimeout: int64(run.TrialTimeout.Value() / time.Microsecond), Policy: policy,
	}
	if run.Judge != nil {
		form.Judge, form.Bar = judge.Digest(run.Judge), run.Judge.Calibration
	}
	return digestOf(revisionForm, form)
}

func asSet[T cmp.Ordered](values []T) []T {
	slices.Sort(values)
	return slices.Compact(values)
}

// RunName is the name of a gate's EvalRun for a revision.
func RunName(gate string, revision v1alpha1.Digest) string {
	return NamePrefix(gate) + "-" + revision.Short()
}

// NamePrefix starts the name of everything that a gate makes, and leaves room for one more word.
func NamePrefix(gate string) string { return strings.TrimRight(gate[:min(len(gate), 40)], "-.") }

// Superseded is the cancel annotation of a run whose candidate went away. Unlike a run that a
// person cancelled, it is continued when the candidate comes back.
const Superseded = "superseded: the gate or its candidate has changed"

// IsSuperseded says whether a gate cancelled the run.
func IsSuperseded(run *v1alpha1.EvalRun) bool {
	return run.Annotations[v1alpha1.AnnotationCancel] == Superseded
}
