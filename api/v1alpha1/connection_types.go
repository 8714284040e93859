package v1alpha1

// Connection says how trials are put to an agent, and how its actions are seen.
//
// +kubebuilder:validation:XValidation:rule="has(self.custom) == (self.protocol == 'custom')",message="custom goes with protocol: custom"
// +kubebuilder:validation:XValidation:rule="!has(self.api) || (self.protocol == 'openai' && self.api in ['chat', 'responses']) || (self.protocol == 'a2a' && self.api in ['v1.0', 'v0.3'])",message="api is chat or responses for openai, and v1.0 or v0.3 for a2a"
// +kubebuilder:validation:XValidation:rule="!has(self.stream) || !self.stream || self.protocol in ['a2a', 'openai', 'anthropic']",message="stream goes with protocol a2a, openai or anthropic"
// +kubebuilder:validation:XValidation:rule="!has(self.modelName) || self.protocol in ['openai', 'anthropic']",message="modelName goes with protocol openai or anthropic"
// +kubebuilder:validation:XValidation:rule="!has(self.tenant) || (self.protocol == 'a2a' && (!has(self.api) || self.api == 'v1.0'))",message="tenant goes with protocol a2a, in version v1.0"
type Connection struct {
	// protocol that the agent speaks.
	// +optional
	// +kubebuilder:default=native
	Protocol Protocol `json:"protocol,omitempty"`

	// api picks a form of the protocol: chat (the default) or responses for openai, v1.0 (the default) or v0.3 for a2a.
	// +optional
	// +kubebuilder:validation:Enum=chat;responses;v1.0;v0.3
	API string `json:"api,omitempty"`

	// stream asks for the answer as server-sent events.
	// +optional
	Stream bool `json:"stream,omitempty"`

	// modelName is sent as the model, to an agent behind an OpenAI or Anthropic endpoint.
	// +optional
	// +kubebuilder:validation:MaxLength=200
	ModelName string `json:"modelName,omitempty"`

	// tenant is sent to an A2A agent whose card names one for its interface.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Tenant string `json:"tenant,omitempty"`

	// custom maps a trial to any JSON API.
	// +optional
	Custom *Custom `json:"custom,omitempty"`

	Credentials `json:",inline"`

	// trajectory takes the agent's actions from its OpenTelemetry spans, and not from its reply.
	// +optional
	Trajectory *Trajectory `json:"trajectory,omitempty"`
}

// Protocol is how a trial is put to the agent.
//
// +kubebuilder:validation:Enum=native;a2a;openai;anthropic;custom
type Protocol string

// The protocols.
const (
	// ProtocolNative is one JSON POST for each turn, answered with output, events, state and usage.
	ProtocolNative    Protocol = "native"
	ProtocolA2A       Protocol = "a2a"
	ProtocolOpenAI    Protocol = "openai"
	ProtocolAnthropic Protocol = "anthropic"
	ProtocolCustom    Protocol = "custom"
)

// Expression is CEL.
//
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=8192
type Expression string

// Custom maps requests and replies with CEL, so what a user says is always data. What is not mapped is uncaptured.
type Custom struct {
	// request gives the JSON body. It sees input, context, messages, sessionId, turn, approval, tools, and previous, the last reply.
	// +required
	Request Expression `json:"request"`

	// output gives the answer. It and the next three see reply.
	// +optional
	Output Expression `json:"output,omitempty"`

	// events gives a list of events as in the native protocol.
	// +optional
	Events Expression `json:"events,omitempty"`

	// state gives the end state.
	// +optional
	State Expression `json:"state,omitempty"`

	// usage gives inputTokens, outputTokens and costUSD.
	// +optional
	Usage Expression `json:"usage,omitempty"`
}

// Credentials come from Secrets that have opted in. On the command line, key K of Secret S is the variable EVALATCH_SECRET_S_K.
type Credentials struct {
	// token is sent as a bearer token, or as x-api-key for anthropic.
	// +optional
	Token *KeyReference `json:"token,omitempty"`

	// headers are sent with each request.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	Headers []Header `json:"headers,omitempty"`

	// tls holds certificates in PEM. On a container or a workload it also turns HTTPS on.
	// +optional
	TLS *TLS `json:"tls,omitempty"`
}

// Header is an HTTP header.
//
// +kubebuilder:validation:XValidation:rule="has(self.value) != has(self.secret)",message="set value or secret"
type Header struct {
	// name of the header.
	// +required
	// +kubebuilder:validation:MaxLength=200
	// +kubebuilder:validation:Pattern=`^[-A-Za-z0-9_.]+$`
	Name string `json:"name"`

	// value of the header.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	// +kubebuilder:validation:Pattern=`^[ -~]*$`
	Value string `json:"value,omitempty"`

	// secret holds the value.
	// +optional
	Secret *KeyReference `json:"secret,omitempty"`
}

// TLS holds the certificates of a connection.
//
// +kubebuilder:validation:XValidation:rule="has(self.certificate) == has(self.key)",message="certificate and key go together"
type TLS struct {
	// ca is trusted in place of the system's roots.
	// +optional
	CA *KeyReference `json:"ca,omitempty"`

	// certificate identifies evalatch to the agent.
	// +optional
	Certificate *KeyReference `json:"certificate,omitempty"`

	// key is that certificate's.
	// +optional
	Key *KeyReference `json:"key,omitempty"`

	// serverName is the name that the agent's certificate must have, where it is called by address.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	ServerName string `json:"serverName,omitempty"`
}

// Secrets lists the keys that the credentials read.
func (c *Credentials) Secrets() (keys []KeyReference) {
	references := []*KeyReference{c.Token}
	for _, header := range c.Headers {
		references = append(references, header.Secret)
	}
	if c.TLS != nil {
		references = append(references, c.TLS.CA, c.TLS.Certificate, c.TLS.Key)
	}
	for _, reference := range references {
		if reference != nil {
			keys = append(keys, *reference)
		}
	}
	return keys
}

// Trajectory says where an agent's actions are read.
type Trajectory struct {
	// from is otlp: the spans below the traceparent that each request carries.
	// +required
	// +kubebuilder:validation:Enum=otlp
	From string `json:"from"`

	// wait is how long after a reply its spans may take to arrive. Defaults to 30s.
	// +optional
	Wait Duration `json:"wait,omitempty"`

	// settle is how long no new span must come before a trace that looks whole is taken as whole.
	// +optional
	Settle Duration `json:"settle,omitempty"`

	// mappings turn further spans into events.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	Mappings []SpanMapping `json:"mappings,omitempty"`
}

// SpanMapping makes an event of a span. Its expressions see name, attributes, and parsed: the attributes that hold JSON.
type SpanMapping struct {
	// when picks the spans.
	// +required
	When Expression `json:"when"`

	// kind of the event.
	// +required
	// +kubebuilder:validation:Enum=tool;state;approval;handoff;guardrail
	Kind string `json:"kind"`

	// name gives the event's name. Defaults to the span's.
	// +optional
	Name Expression `json:"name,omitempty"`

	// args gives its arguments.
	// +optional
	Args Expression `json:"args,omitempty"`
}
