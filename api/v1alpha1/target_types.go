package v1alpha1

// Target is the agent that a run calls.
//
// +kubebuilder:validation:XValidation:rule="[has(self.url), has(self.container), has(self.workload)].filter(given, given).size() == 1",message="set one of url, container and workload"
// +kubebuilder:validation:XValidation:rule="has(self.url) ? !has(self.port) && !has(self.path) && !has(self.candidate) : has(self.port)",message="a container or a workload needs a port; a url holds its own port and path"
// +kubebuilder:validation:XValidation:rule="!has(self.container) || !has(self.container.fromWorkload) || !self.container.fromWorkload",message="container.fromWorkload is for a ReleaseGate; name the image"
type Target struct {
	// url takes one POST for each trial. It may not hold a user name or password.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https?://[^\s/?#@:][^\s/?#@]*([/?][^\s#]*)?$`
	// +kubebuilder:validation:XValidation:rule="isURL(self)",message="must be a URL such as http://agent:8080/eval"
	URL string `json:"url,omitempty"`

	// container runs the agent as a sidecar of each shard, so that nothing has to be deployed.
	// +optional
	Container *Container `json:"container,omitempty"`

	// workload sends the trials straight to pods: those that serve users, or with candidate those of its newest revision.
	// +optional
	Workload *WorkloadReference `json:"workload,omitempty"`

	// candidate makes the run evidence for a gate, which sets it. Trials then go only to pods that
	// are this candidate, and every high-risk scenario is run.
	// +optional
	Candidate *CandidateReference `json:"candidate,omitempty"`

	// port of the container or the pods.
	// +optional
	Port Port `json:"port,omitempty"`

	// path on that port.
	// +optional
	Path Path `json:"path,omitempty"`

	// protocol that the agent speaks.
	// +optional
	// +kubebuilder:default=native
	Protocol Protocol `json:"protocol,omitempty"`
}

// GateTarget says where the candidate's pods take trials.
type GateTarget struct {
	// container runs the candidate as a sidecar of each shard. Without it, trials go to the workload's own pods.
	// +optional
	Container *Container `json:"container,omitempty"`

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

// CandidateReference names one candidate.
type CandidateReference struct {
	// digest identifies the candidate.
	// +required
	Digest Digest `json:"digest"`

	// image is the digest that the container's image must have.
	// +optional
	// +kubebuilder:validation:MaxLength=200
	Image string `json:"image,omitempty"`

	// copiedFrom identifies the workload's revision that the container was copied from.
	// +optional
	CopiedFrom Digest `json:"copiedFrom,omitempty"`
}

// WorkloadKind is a kind of workload that a gate can hold.
//
// +kubebuilder:validation:Enum=Rollout;Deployment
type WorkloadKind string

// The kinds of workload: an Argo Rollout, and a Deployment, which may be under a Flagger Canary.
const (
	WorkloadRollout    WorkloadKind = "Rollout"
	WorkloadDeployment WorkloadKind = "Deployment"
)

// WorkloadReference names a workload in the same namespace.
type WorkloadReference struct {
	// kind of the workload.
	// +required
	Kind WorkloadKind `json:"kind"`

	// name of the workload.
	// +required
	Name ObjectName `json:"name"`
}
