package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ReleaseDecisionSpec is what a person decided about one revision of a gate.
//
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a ReleaseDecision is immutable; create another"
type ReleaseDecisionSpec struct {
	// gate names a ReleaseGate in the same namespace.
	// +required
	Gate ObjectName `json:"gate"`

	// revision is that gate's status.revision. The decision holds for no other.
	// +required
	Revision Digest `json:"revision"`

	// action is Approve for a gate that needs approval, Retry to run the trials without a result
	// again, or Override to release the revision whatever its verdict.
	// +required
	Action Action `json:"action"`

	// user is who decided. An admission policy holds it to the authenticated user.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=320
	User string `json:"user"`

	// reason goes on record.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=500
	Reason string `json:"reason"`
}

// Action is what a person can do about a revision.
//
// +kubebuilder:validation:Enum=Approve;Retry;Override
type Action string

// The actions.
const (
	ActionApprove  Action = "Approve"
	ActionRetry    Action = "Retry"
	ActionOverride Action = "Override"
)

// ReleaseDecisionStatus says whether the decision has had an effect.
type ReleaseDecisionStatus struct {
	Observed `json:",inline"`
}

// ReleaseDecision is a person's act on a gate.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=evalatch
// +kubebuilder:printcolumn:name="Gate",type=string,JSONPath=`.spec.gate`
// +kubebuilder:printcolumn:name="Action",type=string,JSONPath=`.spec.action`
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=`.spec.user`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type ReleaseDecision struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec ReleaseDecisionSpec `json:"spec"`

	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status ReleaseDecisionStatus `json:"status,omitzero"`
}

// ReleaseDecisionList is a list of ReleaseDecisions.
//
// +kubebuilder:object:root=true
type ReleaseDecisionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ReleaseDecision `json:"items"`
}
