package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// Production says what a gate makes of its agent's production traces. Nothing in it ever shuts the gate.
type Production struct {
	// services are the agent's values of service.name. Defaults to the name of the workload, or else of the gate.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:MaxLength=200
	Services []string `json:"services,omitempty"`

	// evaluators grade those traces as they arrive.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	Evaluators []Evaluator `json:"evaluators,omitempty"`

	// tools give the classes that a permissions check needs, as in a dataset.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=500
	Tools []runtime.RawExtension `json:"tools,omitempty"`

	// judgeEvery is how often the traces that wait for the judge of run are given to it. Defaults to 10m.
	// +optional
	JudgeEvery Duration `json:"judgeEvery,omitempty"`
}

// Evaluator applies checks that need no reference to production traces.
type Evaluator struct {
	// name is that of its scores and series.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`

	// where keeps the traces of which it is true. It sees what a cel check does, and context holds service, version, feature, feedback and thread.
	// +optional
	Where Expression `json:"where,omitempty"`

	// sample is the share of those that is graded. Defaults to all.
	// +optional
	// +kubebuilder:validation:Minimum=0.000001
	// +kubebuilder:validation:Maximum=1
	Sample *float64 `json:"sample,omitempty"`

	// expect holds checks and rubrics, as in a scenario.
	// +required
	Expect runtime.RawExtension `json:"expect"`
}

// TraceSource names the production trace that a scenario was made from. Retention spares it once a dataset has named it.
//
// +kubebuilder:object:generate=false
type TraceSource struct {
	// trace is the trace's id.
	Trace string `json:"trace"`
	// thread is the conversation that it belongs to.
	Thread string `json:"thread,omitempty"`
	// span is that of the event which the scenario is about.
	Span string `json:"span,omitempty"`
	// service is the agent's service.name.
	Service string `json:"service,omitempty"`
	// version is the agent's version at the time.
	Version string `json:"version,omitempty"`
}
