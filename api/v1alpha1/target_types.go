package v1alpha1

// Target is the agent that a run calls.
//
// +kubebuilder:validation:XValidation:rule="[has(self.url), has(self.container), has(self.workload), has(self.model), has(self.command), has(self.regrade)].filter(given, given).size() == 1",message="set one of url, container, workload, model, command and regrade"
// +kubebuilder:validation:XValidation:rule="has(self.container) || has(self.workload) ? has(self.port) : has(self.command) || (!has(self.port) && !has(self.path))",message="a container or a workload needs a port; a url holds its own port and path"
// +kubebuilder:validation:XValidation:rule="!has(self.candidate) || !(has(self.url) || has(self.command) || has(self.regrade))",message="only a ReleaseGate sets candidate"
// +kubebuilder:validation:XValidation:rule="!has(self.model) || (self.protocol in ['openai', 'anthropic'] && !has(self.modelName) && !has(self.trajectory))",message="a model needs protocol openai or anthropic, and neither modelName nor trajectory"
// +kubebuilder:validation:XValidation:rule="!has(self.regrade) || (self.protocol == 'native' && !has(self.trajectory) && !has(self.token) && !has(self.headers) && !has(self.tls))",message="a regrade calls no agent; leave out how to reach one"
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

	// model is a target by itself: evalatch drives its tool loop against the dataset's mock tools.
	// +optional
	Model *Model `json:"model,omitempty"`

	// command starts the agent on this machine, for the command line only. It gets a free port as $PORT, unless port names one.
	// +optional
	Command Words `json:"command,omitempty"`

	// regrade takes an earlier run's stored traces in place of an agent. No gate accepts the result.
	// +optional
	Regrade *Regrade `json:"regrade,omitempty"`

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

	Connection `json:",inline"`
}

// Regrade names stored traces.
//
// +kubebuilder:validation:XValidation:rule="has(self.run) != has(self.gate)",message="set run"
type Regrade struct {
	// run is the latest run of that name.
	// +optional
	Run ObjectName `json:"run,omitempty"`

	// gate stands for the production traces that wait for this ReleaseGate's judge. The gate sets it, and its evaluators take the dataset's place.
	// +optional
	Gate ObjectName `json:"gate,omitempty"`
}

// FixedURL is where the trials go, unless that depends on pods or a command.
func (t *Target) FixedURL() string {
	if t.Model != nil {
		return t.Model.URL
	}
	return t.URL
}

// URLAt is where the trials go for an agent at HOST:PORT.
func (t *Target) URLAt(address string) string {
	if t.TLS != nil {
		return "https://" + address + string(t.Path)
	}
	return "http://" + address + string(t.Path)
}

// GateTarget says where the candidate's pods take trials.
//
// +kubebuilder:validation:XValidation:rule="has(self.model) ? !has(self.container) && !has(self.port) && !has(self.path) : has(self.port)",message="set port, or else model by itself"
// +kubebuilder:validation:XValidation:rule="!has(self.model) || (self.protocol in ['openai', 'anthropic'] && !has(self.modelName) && !has(self.trajectory))",message="a model needs protocol openai or anthropic, and neither modelName nor trajectory"
type GateTarget struct {
	// container runs the candidate as a sidecar of each shard. Without it, trials go to the workload's own pods.
	// +optional
	Container *Container `json:"container,omitempty"`

	// model is a target by itself: evalatch drives its tool loop against the dataset's mock tools.
	// +optional
	Model *Model `json:"model,omitempty"`

	// port of the candidate's pods.
	// +optional
	Port Port `json:"port,omitempty"`

	// path on the candidate's pods. Defaults to /.
	// +optional
	Path Path `json:"path,omitempty"`

	Connection `json:",inline"`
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
