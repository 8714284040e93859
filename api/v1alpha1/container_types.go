package v1alpha1

// These types are a subset of a pod's, spelt the same, so that users can copy from their Deployment.
// They leave no way to a privileged pod or to the node.

// Container is an agent that runs beside each shard.
//
// +kubebuilder:validation:XValidation:rule="has(self.image) != (has(self.fromWorkload) && self.fromWorkload)",message="set image or fromWorkload"
// +kubebuilder:validation:XValidation:rule="!has(self.name) || !has(self.image)",message="name goes with fromWorkload"
type Container struct {
	// image is best named by digest. A tag is pinned by the first pod that pulls it.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^[^\s@]+(@sha256:[0-9a-f]{64})?$`
	Image string `json:"image,omitempty"`

	// fromWorkload copies the container from the gate's workload. The other fields then replace what
	// was copied; env, volumes and volumeMounts do so entry by entry.
	// +optional
	FromWorkload bool `json:"fromWorkload,omitempty"`

	// name says which container to copy. Defaults to the only one, or the one that declares the target's port.
	// +optional
	Name ObjectName `json:"name,omitempty"`

	// imagePullPolicy is as in a pod.
	// +optional
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never
	ImagePullPolicy string `json:"imagePullPolicy,omitempty"`

	// imagePullSecrets are as in a pod.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	ImagePullSecrets []NameReference `json:"imagePullSecrets,omitempty"`

	// command replaces the image's entrypoint.
	// +optional
	Command Words `json:"command,omitempty"`

	// args replace the image's arguments.
	// +optional
	Args Words `json:"args,omitempty"`

	// workingDir replaces the image's.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	WorkingDir string `json:"workingDir,omitempty"`

	// env holds variables.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=200
	Env []EnvVar `json:"env,omitempty"`

	// envFrom makes variables of whole ConfigMaps and Secrets.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	EnvFrom []EnvFrom `json:"envFrom,omitempty"`

	// resources of the container.
	// +optional
	Resources *Resources `json:"resources,omitempty"`

	// volumes are ConfigMaps, Secrets and empty folders.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	Volumes []Volume `json:"volumes,omitempty"`

	// volumeMounts place them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=40
	VolumeMounts []VolumeMount `json:"volumeMounts,omitempty"`

	// serviceAccountName gives the agent that account's token. Without it the agent has none.
	// +optional
	ServiceAccountName ObjectName `json:"serviceAccountName,omitempty"`

	// runAsUser is needed for an image whose user is root or a name.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	RunAsUser int64 `json:"runAsUser,omitempty"`

	// readinessProbe says when trials may start. Defaults to a connection to the target's port.
	// +optional
	ReadinessProbe *Probe `json:"readinessProbe,omitempty"`

	// readyTimeout is how long the agent may take to get ready once its image is pulled. Defaults to 2m.
	// +optional
	ReadyTimeout Duration `json:"readyTimeout,omitempty"`
}

// Words are a command or its arguments.
//
// +listType=atomic
// +kubebuilder:validation:MaxItems=100
// +kubebuilder:validation:items:MaxLength=32768
type Words []string

// NameReference names an object in the same namespace.
type NameReference struct {
	// name of the object.
	// +required
	Name ObjectName `json:"name"`
}

// EnvVar is an environment variable.
type EnvVar struct {
	// name of the variable.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// value of the variable.
	// +optional
	// +kubebuilder:validation:MaxLength=131072
	Value string `json:"value,omitempty"`

	// valueFrom reads it from elsewhere.
	// +optional
	ValueFrom *EnvSource `json:"valueFrom,omitempty"`
}

// EnvSource is where a variable's value is read.
//
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type EnvSource struct {
	// configMapKeyRef is a key of a ConfigMap.
	// +optional
	ConfigMapKeyRef *OptionalKey `json:"configMapKeyRef,omitempty"`

	// secretKeyRef is a key of a Secret.
	// +optional
	SecretKeyRef *OptionalKey `json:"secretKeyRef,omitempty"`

	// fieldRef is a field of the shard's pod.
	// +optional
	FieldRef *FieldReference `json:"fieldRef,omitempty"`
}

// OptionalKey is a key that may be allowed to be missing.
type OptionalKey struct {
	KeyReference `json:",inline"`

	// optional lets the container start without it.
	// +optional
	Optional bool `json:"optional,omitempty"`
}

// FieldReference names a field of a pod.
type FieldReference struct {
	// fieldPath is such as metadata.namespace.
	// +required
	// +kubebuilder:validation:MaxLength=400
	FieldPath string `json:"fieldPath"`
}

// EnvFrom makes a variable of each key of an object.
//
// +kubebuilder:validation:XValidation:rule="has(self.configMapRef) != has(self.secretRef)",message="set configMapRef or secretRef"
type EnvFrom struct {
	// prefix goes before each name.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Prefix string `json:"prefix,omitempty"`

	// configMapRef is a ConfigMap.
	// +optional
	ConfigMapRef *OptionalObject `json:"configMapRef,omitempty"`

	// secretRef is a Secret.
	// +optional
	SecretRef *OptionalObject `json:"secretRef,omitempty"`
}

// OptionalObject is an object that may be allowed to be missing.
type OptionalObject struct {
	// name of the object.
	// +required
	Name ObjectName `json:"name"`

	// optional lets the container start without it.
	// +optional
	Optional bool `json:"optional,omitempty"`
}

// Volume is a folder for the container.
//
// +kubebuilder:validation:XValidation:rule="[has(self.configMap), has(self.secret), has(self.emptyDir)].filter(given, given).size() == 1",message="set one of configMap, secret and emptyDir"
type Volume struct {
	// name is what volumeMounts call it.
	// +required
	Name ObjectName `json:"name"`

	// configMap has a file for each key.
	// +optional
	ConfigMap *ConfigMapVolume `json:"configMap,omitempty"`

	// secret has a file for each key.
	// +optional
	Secret *SecretVolume `json:"secret,omitempty"`

	// emptyDir starts empty in each shard.
	// +optional
	EmptyDir *EmptyDir `json:"emptyDir,omitempty"`
}

// ConfigMapVolume is a ConfigMap as files.
type ConfigMapVolume struct {
	// name of the ConfigMap.
	// +required
	Name ObjectName `json:"name"`

	Files `json:",inline"`
}

// SecretVolume is a Secret as files.
type SecretVolume struct {
	// secretName names the Secret.
	// +required
	SecretName ObjectName `json:"secretName"`

	Files `json:",inline"`
}

// Files says how keys become files.
type Files struct {
	// items picks keys and gives them paths. Without it every key is a file of its name.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Items []KeyToPath `json:"items,omitempty"`

	// defaultMode is the files' permission bits.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=511
	DefaultMode int32 `json:"defaultMode,omitempty"`

	// optional lets the container start without the object.
	// +optional
	Optional bool `json:"optional,omitempty"`
}

// KeyToPath makes a file of a key.
type KeyToPath struct {
	// key in the object.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`

	// path in the volume.
	// +required
	// +kubebuilder:validation:MaxLength=1024
	Path string `json:"path"`
}

// EmptyDir is scratch space.
type EmptyDir struct {
	// medium is Memory, or absent for the node's disk.
	// +optional
	// +kubebuilder:validation:Enum=Memory
	Medium string `json:"medium,omitempty"`

	// sizeLimit is the most that it may hold.
	// +optional
	SizeLimit Quantity `json:"sizeLimit,omitempty"`
}

// VolumeMount places a volume in the container.
type VolumeMount struct {
	// name of the volume.
	// +required
	Name ObjectName `json:"name"`

	// mountPath is where it appears.
	// +required
	// +kubebuilder:validation:MaxLength=1024
	MountPath string `json:"mountPath"`

	// subPath mounts only that part of it.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	SubPath string `json:"subPath,omitempty"`

	// readOnly keeps the container from writing to it.
	// +optional
	ReadOnly bool `json:"readOnly,omitempty"`
}

// Probe is a test of readiness, made each second until it succeeds.
//
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type Probe struct {
	// httpGet must be answered with 200 to 399.
	// +optional
	HTTPGet *HTTPProbe `json:"httpGet,omitempty"`

	// tcpSocket must take a connection.
	// +optional
	TCPSocket *PortProbe `json:"tcpSocket,omitempty"`

	// grpc must report that it is serving.
	// +optional
	GRPC *PortProbe `json:"grpc,omitempty"`

	// exec must exit with 0.
	// +optional
	Exec *ExecProbe `json:"exec,omitempty"`
}

// PortProbe tests a port of the container.
type PortProbe struct {
	// port defaults to the target's.
	// +optional
	Port Port `json:"port,omitempty"`
}

// HTTPProbe is a GET to the container.
type HTTPProbe struct {
	PortProbe `json:",inline"`

	// path defaults to /.
	// +optional
	Path Path `json:"path,omitempty"`

	// scheme defaults to HTTP.
	// +optional
	// +kubebuilder:validation:Enum=HTTP;HTTPS
	Scheme string `json:"scheme,omitempty"`
}

// ExecProbe is a command in the container.
type ExecProbe struct {
	// command is run without a shell.
	// +required
	Command Words `json:"command"`
}
