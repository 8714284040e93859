package v1alpha1

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime"
)

// ModelEndpoint is a model at a provider.
type ModelEndpoint struct {
	// url takes the requests, as https://api.openai.com/v1/chat/completions does.
	// +required
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https?://[^\s/?#@:][^\s/?#@]*([/?][^\s#]*)?$`
	URL string `json:"url"`

	// name of the model.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=200
	Name string `json:"name"`

	// temperature defaults to the provider's. Use that of production: a lower one hides flakiness.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2
	Temperature *float64 `json:"temperature,omitempty"`

	// maxTokens bounds each answer. Defaults to the provider's, or to 4096 for anthropic.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	MaxTokens int32 `json:"maxTokens,omitempty"`
}

// Model is a model with a prompt and tools.
//
// +kubebuilder:validation:XValidation:rule="!has(self.system) || !has(self.systemFrom)",message="set system or systemFrom"
type Model struct {
	ModelEndpoint `json:",inline"`

	// system is the system prompt.
	// +optional
	// +kubebuilder:validation:MaxLength=262144
	System string `json:"system,omitempty"`

	// systemFrom is a key of a ConfigMap that holds it. A run keeps the prompt that it started with.
	// +optional
	SystemFrom *KeyReference `json:"systemFrom,omitempty"`

	// tools are offered to the model in place of the dataset's descriptions and schemas. The dataset's mocks still answer.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=200
	Tools []ToolSchema `json:"tools,omitempty"`

	// maxSteps is how often the model may be asked in one turn before the trial fails. Defaults to 20.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=200
	MaxSteps int32 `json:"maxSteps,omitempty"`
}

// ToolSchema is a tool as a model is told of it.
type ToolSchema struct {
	// name of the tool.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=200
	Name string `json:"name"`

	// description of the tool.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	Description string `json:"description,omitempty"`

	// inputSchema is a JSON Schema of its arguments.
	// +optional
	InputSchema *runtime.RawExtension `json:"inputSchema,omitempty"`
}

// Simulator is the model that plays users.
type Simulator struct {
	ModelEndpoint `json:",inline"`
	Credentials   `json:",inline"`

	// protocol is openai, the default, or anthropic.
	// +optional
	// +kubebuilder:validation:Enum=openai;anthropic
	Protocol string `json:"protocol,omitempty"`
}

// MaxPromptBytes is the longest that a system prompt may be.
const MaxPromptBytes = 256 << 10

// TakePrompt replaces SystemFrom with the text that it names, from its ConfigMap's files.
func (m *Model) TakePrompt(files map[string][]byte) error {
	saved, found := files[m.SystemFrom.Key]
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), saved)
	switch {
	case !found:
		return fmt.Errorf("ConfigMap %s has no key %q; it has %q", m.SystemFrom.Name, m.SystemFrom.Key, slices.Sorted(maps.Keys(files)))
	case err != nil:
		return errors.New("the prompt is not text; save it as UTF-8")
	case len(text) > MaxPromptBytes:
		return fmt.Errorf("the prompt is %d bytes, and the limit is %d", len(text), MaxPromptBytes)
	}
	m.System, m.SystemFrom = string(text), nil
	return nil
}
