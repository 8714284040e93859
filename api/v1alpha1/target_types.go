package v1alpha1

// Target is the agent that a run calls.
//
// +kubebuilder:validation:XValidation:rule="has(self.url) != has(self.candidate)",message="set url to the agent's address; only a ReleaseGate sets candidate, in its place"
// +kubebuilder:validation:XValidation:rule="has(self.url) ? !has(self.port) && !has(self.path) : has(self.port)",message="port and path go with candidate, which needs a port; a url holds its own"
type Target struct {
	// url takes one POST for each trial. It may not hold a user name or password.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https?://[^\s/?#@:][^\s/?#@]*([/?][^\s#]*)?$`
	// +kubebuilder:validation:XValidation:rule="isURL(self)",message="must be a URL such as http://agent:8080/eval"
	URL string `json:"url,omitempty"`

	// candidate sends the trials to a workload's own pods, and only to those that are this candidate.
	// Such a run always holds every high-risk scenario. A ReleaseGate sets it.
	// +optional
	Candidate *CandidateReference `json:"candidate,omitempty"`

	// port of the candidate's pods.
	// +optional
	Port Port `json:"port,omitempty"`

	// path on the candidate's pods.
	// +optional
	Path Path `json:"path,omitempty"`

	// protocol that the agent speaks.
	// +optional
	// +kubebuilder:default=native
	Protocol Protocol `json:"protocol,omitempty"`
}

// GateTarget says where the candidate's pods take trials.
type GateTarget struct {
	// port of the candidate's pods.
	// +required
	Port Port `json:"port"`

	// path on the candidate's pods. Defaults to /.
	// +optional
	Path Path `json:"path,omitempty"`

	// protocol that the agent speaks.
	// +optional
	// +kubebuilder:default=native
	Protocol Protocol `json:"protocol,omitempty"`
}

// Port is a TCP port.
//
// +kubebuilder:validation:Minimum=1
// +kubebuilder:validation:Maximum=65535
type Port int32

// Path is the path of a URL, with an optional query.
//
// +kubebuilder:validation:MaxLength=1024
// +kubebuilder:validation:Pattern=`^/([-A-Za-z0-9._~!$&'()*+,;=:@/?]|%[0-9A-Fa-f]{2})*$`
type Path string

// Protocol is how a trial is put to the agent.
//
// +kubebuilder:validation:Enum=native
type Protocol string

// ProtocolNative is one JSON POST for each turn, answered with output, events, state and usage.
const ProtocolNative Protocol = "native"

// CandidateReference names one candidate of a workload.
type CandidateReference struct {
	// workload owns the pods.
	// +required
	Workload WorkloadReference `json:"workload"`

	// digest identifies the candidate.
	// +required
	Digest Digest `json:"digest"`
}

// WorkloadKind is a kind of workload that a gate can hold.
//
// +kubebuilder:validation:Enum=Rollout
type WorkloadKind string

// WorkloadRollout is an Argo Rollout.
const WorkloadRollout WorkloadKind = "Rollout"

// WorkloadReference names a workload in the same namespace.
type WorkloadReference struct {
	// kind of the workload.
	// +required
	Kind WorkloadKind `json:"kind"`

	// name of the workload.
	// +required
	Name ObjectName `json:"name"`
}
