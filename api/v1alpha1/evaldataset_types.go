package v1alpha1

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// EvalDatasetSpec lists scenarios and may freeze them under a version.
type EvalDatasetSpec struct {
	// version freezes the scenarios under this name: to change them, name a new version.
	// Without it the dataset is a draft, which can be run but which gates refuse.
	// +optional
	Version VersionName `json:"version,omitempty"`

	// scenarios each have an id, an input and checks under expect (required, forbidden, allowed, order,
	// arguments, firstCall, states, output, state, limits, cel, rubrics), and optionally a risk, tier, provenance,
	// tags, context, reference and counterexamples. The API server keeps them as written, since a misspelt check that it pruned would
	// pass for ever; the operator reads them strictly and reports what it refuses as Stalled.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100000
	Scenarios []runtime.RawExtension `json:"scenarios,omitempty"`

	// tools are the tools of every scenario: each has a name, and optionally a class, a description,
	// an inputSchema and the replies that make it a mock. A scenario's own tool of the same name replaces it.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=500
	Tools []runtime.RawExtension `json:"tools,omitempty"`

	// rubrics are for scenarios to name under expect.rubrics. They are frozen with the scenarios.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=200
	Rubrics []runtime.RawExtension `json:"rubrics,omitempty"`

	// defaults are written once for all scenarios: checks under expect, which are added to each
	// scenario's own, and context, initialState, setup, teardown and probes, for those that have none.
	// +optional
	Defaults *runtime.RawExtension `json:"defaults,omitempty"`

	// sources hold further scenarios.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Sources []Source `json:"sources,omitempty"`
}

// Source is a place that holds scenarios.
//
// +kubebuilder:validation:XValidation:rule="(has(self.configMap) ? 1 : 0) + (has(self.flux) ? 1 : 0) + (has(self.pushed) ? 1 : 0) == 1",message="give exactly one of configMap, flux and pushed"
type Source struct {
	// configMap holds scenario files: JSON Lines or JSON under a key that ends in .jsonl, .ndjson
	// or .json, YAML under any other.
	// +optional
	ConfigMap *ConfigMapSource `json:"configMap,omitempty"`

	// flux is a file or a folder in a Flux source.
	// +optional
	Flux *FluxSource `json:"flux,omitempty"`

	// pushed is what evalatch dataset push uploaded to this namespace.
	// +optional
	Pushed *PushedSource `json:"pushed,omitempty"`
}

// String names the source in a message.
func (s Source) String() string {
	switch {
	case s.Flux != nil:
		return fmt.Sprintf("%q in %s %s", s.Flux.Path, s.Flux.Kind, s.Flux.Name)
	case s.Pushed != nil:
		return "the upload " + s.Pushed.Digest.Short()
	case s.ConfigMap != nil:
		return fmt.Sprintf("ConfigMap %q", s.ConfigMap.Name)
	}
	return "an empty source"
}

// FluxKind is a kind of source.toolkit.fluxcd.io/v1.
//
// +kubebuilder:validation:Enum=GitRepository;OCIRepository;Bucket
type FluxKind string

// FluxKinds lists the kinds.
var FluxKinds = []FluxKind{"GitRepository", "OCIRepository", "Bucket"}

// FluxSource names scenario files in a Flux source of the dataset's namespace.
type FluxSource struct {
	// kind of the source.
	// +required
	Kind FluxKind `json:"kind"`

	// name of the source.
	// +required
	Name ObjectName `json:"name"`

	// path leads from the source's root to a file, or to a folder. Of a folder and those below it,
	// the files that end in .yaml, .yml, .json, .jsonl or .ndjson are read.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="!('/' + self + '/').contains('/../')",message="must not go up with ..; write it from the source's root"
	Path string `json:"path"`
}

// PushedSource names an upload.
type PushedSource struct {
	// digest is the one that evalatch dataset push printed.
	// +required
	Digest Digest `json:"digest"`
}

// ConfigMapSource names scenario files in a ConfigMap of the dataset's namespace.
type ConfigMapSource struct {
	// name of the ConfigMap.
	// +required
	Name ObjectName `json:"name"`

	// key is the one file to read. Without it every key is read.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`
}

// MaxListedVersions is how many frozen versions a dataset's status lists. The store keeps them all.
const MaxListedVersions = 200

// EvalDatasetStatus describes the dataset as it stands.
type EvalDatasetStatus struct {
	Observed `json:",inline"`

	// digest identifies the content, whatever its order and formatting.
	// +optional
	Digest Digest `json:"digest,omitempty"`

	// scenarios is how many there are.
	// +optional
	Scenarios int32 `json:"scenarios,omitempty"`

	// versions are the latest frozen versions, oldest first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=200
	Versions []FrozenVersion `json:"versions,omitempty"`

	// proof is how far the checks are known to accept good work and reject bad work.
	// +optional
	Proof *Proof `json:"proof,omitempty"`
}

// FrozenVersion ties a version's name to its content.
type FrozenVersion struct {
	// version is the name.
	Version VersionName `json:"version"`
	// digest identifies the content.
	Digest Digest `json:"digest"`
}

// EvalDataset is a versioned set of scenarios.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=evalatch
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name="Scenarios",type=integer,JSONPath=`.status.scenarios`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Release Ready",type=string,JSONPath=`.status.conditions[?(@.type=="ReleaseReady")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type EvalDataset struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec EvalDatasetSpec `json:"spec"`

	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status EvalDatasetStatus `json:"status,omitzero"`
}

// EvalDatasetList is a list of EvalDatasets.
//
// +kubebuilder:object:root=true
type EvalDatasetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []EvalDataset `json:"items"`
}
