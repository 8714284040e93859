package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ReleaseGateSpec ties a workload to the evaluation that each of its revisions must pass.
type ReleaseGateSpec struct {
	// workload is what the gate holds.
	// +required
	Workload WorkloadReference `json:"workload"`

	// run is made once for each revision, always with every high-risk scenario in it.
	// +required
	Run GateRun `json:"run"`

	// startDeadline is how long the gate waits for pods and a dataset that it can use before it
	// is Inconclusive. It goes on by itself when they come.
	// +optional
	// +kubebuilder:default="15m"
	StartDeadline Duration `json:"startDeadline,omitempty"`
}

// GateRun is the spec of a gate's EvalRuns.
type GateRun struct {
	RunSettings `json:",inline"`

	// target says where the candidate's own pods take trials.
	// +required
	Target GateTarget `json:"target"`

	// stopEarly makes the other trials wait for the critical ones, and ends the run as soon as
	// it would be Failed even if every outstanding trial passed.
	// +optional
	// +kubebuilder:default=true
	StopEarly *bool `json:"stopEarly,omitempty"`

	// deadline is how long after its creation a run ends, whatever is left to do.
	// +optional
	// +kubebuilder:default="1h"
	Deadline Duration `json:"deadline,omitempty"`
}

// MaxDecisions is how many decisions a gate's status keeps.
const MaxDecisions = 50

// ReleaseGateStatus is the gate's answer for the workload's current revision.
type ReleaseGateStatus struct {
	// verdict is Pending, Passed, Failed or Inconclusive. Only Passed opens the gate.
	// +optional
	Verdict Verdict `json:"verdict,omitempty"`

	// revision is a digest of the candidate, the dataset and what in run can change a verdict.
	// +optional
	Revision Digest `json:"revision,omitempty"`

	// candidate is what is being judged.
	// +optional
	Candidate *Candidate `json:"candidate,omitempty"`

	// dataset is the frozen content that it is judged on.
	// +optional
	Dataset *DatasetIdentity `json:"dataset,omitempty"`

	// run names the EvalRun that the verdict rests on, or that is under way.
	// +optional
	Run string `json:"run,omitempty"`

	// score is that run's score once it has ended.
	// +optional
	Score *Score `json:"score,omitempty"`

	// display holds text for kubectl's columns.
	// +optional
	Display *Display `json:"display,omitempty"`

	// waitingSince is when the gate began to wait for something that it needs; startDeadline counts from it.
	// +optional
	WaitingSince *metav1.Time `json:"waitingSince,omitempty"`

	// history holds the last 50 decisions, newest first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	History []Decision `json:"history,omitempty"`

	Observed `json:",inline"`
}

// Candidate is one version of the workload, as its pods run it.
type Candidate struct {
	// digest covers the pod template, image digests, ConfigMap contents and subject.
	// It is absent until a pod has shown which images it runs.
	// +optional
	Digest Digest `json:"digest,omitempty"`

	// hash is the deployment tool's own name for the pod template.
	Hash string `json:"hash"`

	// images maps each container to the digest of its image.
	// +optional
	// +kubebuilder:validation:MaxProperties=100
	Images map[string]string `json:"images,omitempty"`

	// configMaps names those whose content is part of the candidate.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=500
	ConfigMaps []string `json:"configMaps,omitempty"`
}

// Decision is a verdict that a gate reached on a revision.
type Decision struct {
	// revision that was decided.
	Revision Digest `json:"revision"`
	// candidate in that revision.
	Candidate Digest `json:"candidate"`
	// verdict that it got.
	Verdict Verdict `json:"verdict"`
	// reason names the deciding rule.
	Reason Reason `json:"reason"`
	// run is the EvalRun that the verdict rests on.
	// +optional
	Run string `json:"run,omitempty"`
	// failedContent holds content digests of critical scenarios that the candidate failed, so
	// that the failure sticks even if the store is lost.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=3
	FailedContent []Digest `json:"failedContent,omitempty"`
	// time of the decision.
	Time metav1.Time `json:"time"`
}

// ReleaseGate holds each revision of a workload until an evaluation clears it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=evalatch
// +kubebuilder:printcolumn:name="Verdict",type=string,JSONPath=`.status.verdict`
// +kubebuilder:printcolumn:name="N",type=integer,JSONPath=`.status.score.n`
// +kubebuilder:printcolumn:name="K",type=integer,JSONPath=`.status.score.k`
// +kubebuilder:printcolumn:name="Rate",type=number,JSONPath=`.status.score.rate`
// +kubebuilder:printcolumn:name="Band",type=string,JSONPath=`.status.display.band`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Run",type=string,JSONPath=`.status.run`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type ReleaseGate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec ReleaseGateSpec `json:"spec"`

	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status ReleaseGateStatus `json:"status,omitzero"`
}

// ReleaseGateList is a list of ReleaseGates.
//
// +kubebuilder:object:root=true
type ReleaseGateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ReleaseGate `json:"items"`
}
