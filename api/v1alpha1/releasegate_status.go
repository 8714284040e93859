package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The bounds of a gate's status. The store keeps every record.
const (
	MaxDecisions           = 50
	MaxClearedImages       = 100
	MaxCandidateImages     = 100
	MaxCandidateConfigMaps = 500
)

// ReleaseGateStatus is the gate's answer for the current revision.
type ReleaseGateStatus struct {
	// verdict is Pending, Passed, Failed, Inconclusive or NeedsApproval. Only Passed opens the gate.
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

	// datasetTime is when that content was first frozen.
	// +optional
	DatasetTime *metav1.Time `json:"datasetTime,omitempty"`

	// run names the EvalRun that the verdict rests on, or that is under way.
	// +optional
	Run string `json:"run,omitempty"`

	// score is that run's score once it has ended.
	// +optional
	Score *Score `json:"score,omitempty"`

	// display holds text for kubectl's columns.
	// +optional
	Display *Display `json:"display,omitempty"`

	// since is when the gate reached this verdict on this revision.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`

	// waitingSince is when the gate began to wait for something that it needs; startDeadline counts from it.
	// +optional
	WaitingSince *metav1.Time `json:"waitingSince,omitempty"`

	// live is what serves users, as far as the gate can see.
	// +optional
	Live *Live `json:"live,omitempty"`

	// bypasses counts the candidates that went live without having been cleared.
	// +optional
	Bypasses int32 `json:"bypasses,omitempty"`

	// clearedImages are those of the builds in history that the gate opened for and that have not failed since. The admission policy reads them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	ClearedImages []Image `json:"clearedImages,omitempty"`

	// schedule describes the scheduled runs.
	// +optional
	Schedule *ScheduleStatus `json:"schedule,omitempty"`

	// history holds the release records of the last 50 decisions, newest first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	History []ReleaseRecord `json:"history,omitempty"`

	// historyCut is true when details or the oldest records were left out, to keep the status under 64 KiB. The store has them.
	// +optional
	HistoryCut bool `json:"historyCut,omitempty"`

	Observed `json:",inline"`
}

// Candidate is one version of the agent, as its pods run it.
type Candidate struct {
	// digest covers the pod template, image digests, ConfigMap contents and subject.
	// It is absent until the image digests are known.
	// +optional
	Digest Digest `json:"digest,omitempty"`

	// build covers what is deployed, and so not the subject.
	// +optional
	Build Digest `json:"build,omitempty"`

	// hash names the pod template; for a Rollout, as Argo does.
	Hash string `json:"hash"`

	// images maps each container to its image.
	// +optional
	// +kubebuilder:validation:MaxProperties=100
	Images map[string]Image `json:"images,omitempty"`

	// configMaps names those whose content is part of the candidate.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=500
	ConfigMaps []string `json:"configMaps,omitempty"`
}

// Image is an image as it was named and as it was found.
type Image struct {
	// name is the reference as it was written.
	Name string `json:"name"`
	// digest is absent until a pod has shown what a tag stands for.
	// +optional
	Digest string `json:"digest,omitempty"`
}

// Live is the build that serves users.
type Live struct {
	// build identifies it.
	Build Digest `json:"build"`
	// run is the one that it was released on.
	// +optional
	Run string `json:"run,omitempty"`
	// cleared is false while the gate has not opened for it.
	Cleared bool `json:"cleared"`
	// bypassed says that it went live before that.
	// +optional
	Bypassed bool `json:"bypassed,omitempty"`
	// since is when the gate first saw it live.
	Since metav1.Time `json:"since"`
}

// ScheduleStatus describes a gate's scheduled runs.
type ScheduleStatus struct {
	// time is when the last run was due, or the schedule was first seen. The next is counted from it.
	Time metav1.Time `json:"time"`
	// run names the latest.
	// +optional
	Run string `json:"run,omitempty"`
	// verdict is that of the latest that has ended.
	// +optional
	Verdict Verdict `json:"verdict,omitempty"`
	// completionTime is when that one ended.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
}

// ReleaseRecord says what a gate decided about a revision, and on what grounds.
type ReleaseRecord struct {
	// verdict is the decision.
	Verdict Verdict `json:"verdict"`
	// reason names the deciding rule, or is Approved or Overridden.
	Reason Reason `json:"reason"`
	// message says it in words.
	Message string `json:"message"`
	// time of the decision.
	Time metav1.Time `json:"time"`
	// user approved or overrode it.
	// +optional
	User string `json:"user,omitempty"`

	// revision that was decided.
	Revision Digest `json:"revision"`
	// candidate in that revision.
	Candidate Digest `json:"candidate"`
	// build of that candidate.
	Build Digest `json:"build"`
	// images of that build.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Images []Image `json:"images,omitempty"`
	// subject holds the agent, model, prompt and tool-schema versions.
	// +optional
	Subject *Subject `json:"subject,omitempty"`
	// dataset that it was judged on.
	Dataset DatasetIdentity `json:"dataset"`
	// policy that it was judged by.
	Policy Policy `json:"policy"`

	// run is the EvalRun that the decision rests on.
	// +optional
	Run string `json:"run,omitempty"`
	// runVerdict is what the evidence said, whatever a person then decided.
	// +optional
	RunVerdict Verdict `json:"runVerdict,omitempty"`
	// score words that run's rate, band, n and k.
	// +optional
	Score string `json:"score,omitempty"`
	// warnings are the reasons of that run's warnings.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Warnings []Reason `json:"warnings,omitempty"`
	// failedHighRisk lists the high-risk scenarios that failed.
	// +optional
	FailedHighRisk *ScenarioList `json:"failedHighRisk,omitempty"`
	// newScenarios are new or changed since the dataset's previous version.
	// +optional
	NewScenarios *ScenarioList `json:"newScenarios,omitempty"`
	// notCovered lists the dataset's scenarios that have no trial which passed or failed.
	// +optional
	NotCovered *ScenarioList `json:"notCovered,omitempty"`
	// failedContent holds content digests of critical scenarios that the candidate failed, so
	// that the failure sticks even if the store is lost.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=3
	FailedContent []Digest `json:"failedContent,omitempty"`
}

// MaxListedScenarios is how many ids a list in a status holds.
const MaxListedScenarios = 10

// ScenarioList counts scenarios and names them.
type ScenarioList struct {
	// count is how many there are.
	Count int32 `json:"count"`
	// ids are the first ten of them in a status, and all in the store.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	IDs []string `json:"ids"`
}
