package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ReleaseGateSpec ties a workload to the evaluation that each of its revisions must pass.
//
// +kubebuilder:validation:XValidation:rule="has(self.run.target.model) ? !has(self.workload) : has(self.workload) || (has(self.run.target.container) && has(self.run.target.container.image))",message="set workload, or run.target.container.image, or else run.target.model by itself"
type ReleaseGateSpec struct {
	// workload is what the gate holds. With run.target.container.image it is optional, and only
	// tells the gate what is live.
	// +optional
	Workload *WorkloadReference `json:"workload,omitempty"`

	// run is made once for each revision, always with every high-risk scenario in it.
	// +required
	Run GateRun `json:"run"`

	// startDeadline is how long the gate waits for pods and a dataset that it can use before it
	// is Inconclusive. It goes on by itself when they come.
	// +optional
	// +kubebuilder:default="15m"
	StartDeadline Duration `json:"startDeadline,omitempty"`

	// schedule runs what is live again, to catch a model that drifts. It warns and never blocks.
	// +optional
	Schedule *Schedule `json:"schedule,omitempty"`

	// production grades the agent's production traces. It feeds metrics and alerts, and never blocks.
	// +optional
	Production *Production `json:"production,omitempty"`

	// staleAfter is the age at which the dataset's content is flagged as stale.
	// +optional
	// +kubebuilder:default="2160h"
	StaleAfter Duration `json:"staleAfter,omitempty"`

	// notifications are sent on a block and on a warning.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5
	Notifications []Notification `json:"notifications,omitempty"`
}

// Schedule says when and how what is live is run again. The other fields are those of the gate's run.
type Schedule struct {
	// cron has five fields or is a name such as @weekly. It is in UTC unless it starts with CRON_TZ=ZONE.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=200
	Cron string `json:"cron"`

	// select narrows the dataset. Without it every scenario is run, whatever run.select says.
	// +optional
	Select *Selection `json:"select,omitempty"`

	// simulator plays the simulated users, whose scenarios a gate runs only on its schedule.
	// +optional
	Simulator *Simulator `json:"simulator,omitempty"`
}

// Notification is a webhook. The operator calls only hosts that its administrator has allowed.
//
// +kubebuilder:validation:XValidation:rule="has(self.url) != has(self.urlSecret)",message="set url or urlSecret"
type Notification struct {
	// format is json, the default, or slack.
	// +optional
	Format NotificationFormat `json:"format,omitempty"`

	// url takes one POST for each notification. It may not hold a user name or password.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https?://[^\s/?#@:][^\s/?#@]*([/?][^\s#]*)?$`
	URL string `json:"url,omitempty"`

	// urlSecret holds a URL that is itself a credential, as Slack's are.
	// +optional
	URLSecret *KeyReference `json:"urlSecret,omitempty"`
}

// NotificationFormat is the shape of a notification's body.
//
// +kubebuilder:validation:Enum=json;slack
type NotificationFormat string

// The notification formats.
const (
	FormatJSON  NotificationFormat = "json"
	FormatSlack NotificationFormat = "slack"
)

// GateRun is the spec of a gate's EvalRuns.
type GateRun struct {
	RunSettings `json:",inline"`

	// target says where the candidate's own pods take trials.
	// +required
	Target GateTarget `json:"target"`

	// baseline pins a run that each revision is compared with, besides the last one released,
	// so that many small drops do not add up unseen.
	// +optional
	Baseline *PinnedBaseline `json:"baseline,omitempty"`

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

// PinnedBaseline names a run.
type PinnedBaseline struct {
	// run is the latest complete run of that name, even if its EvalRun is gone.
	// +required
	Run ObjectName `json:"run"`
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
