package doctor

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/manifest"
)

// Meta is what every view has.
type Meta struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Name, GenerateName, Namespace string
		Labels, Annotations           map[string]string
	}
	Origin `json:"-"`
}

// Origin is where an object was read. It is empty for one from the cluster.
type Origin struct {
	Place string
	// Folder is absolute, with forward slashes. It is empty for standard input.
	Folder string
}

func (m *Meta) meta() *Meta  { return m }
func (m *Meta) name() string { return cmp.Or(m.Metadata.Name, m.Metadata.GenerateName) }

func (m *Meta) String() string {
	if m.Metadata.Namespace == "" {
		return m.Kind + " " + m.name()
	}
	return m.Kind + " " + m.Metadata.Namespace + "/" + m.name()
}

// beside takes an object without a namespace to be in whichever one the files are applied to.
func (m *Meta) beside(other *Meta) bool { return m.in(other.Metadata.Namespace) }

func (m *Meta) in(namespace string) bool {
	return m.Metadata.Namespace == namespace || m.Metadata.Namespace == "" || namespace == ""
}

type view interface{ meta() *Meta }

// named is nil if there is no such object.
func named[T view](list []T, namespace, name string) (found T) {
	if i := slices.IndexFunc(list, func(object T) bool { return object.meta().name() == name && object.meta().in(namespace) }); i >= 0 {
		return list[i]
	}
	return found
}

type nameRef struct{ Name string }

type kindRef struct{ Kind, Name, Namespace string }

type variable struct {
	Name, Value string
	ValueFrom   struct {
		ConfigMapKeyRef, SecretKeyRef nameRef
		FieldRef                      struct{ FieldPath string }
	}
}

type container struct {
	Image         string
	Command, Args []string
	Env           []variable
	EnvFrom       []struct{ ConfigMapRef, SecretRef nameRef }
}

type volume struct {
	ConfigMap nameRef
	Projected struct{ Sources []struct{ ConfigMap nameRef } }
}

type podTemplate struct {
	Metadata struct{ Labels, Annotations map[string]string }
	Spec     struct {
		ServiceAccountName         string
		Containers, InitContainers []container
		Volumes                    []volume
	}
}

// workload is a Deployment, a Rollout or a Job.
type workload struct {
	Meta
	Spec struct {
		Template podTemplate

		WorkloadRef             kindRef
		Strategy                rolloutStrategy
		RollbackWindow          struct{ Revisions int }
		ProgressDeadlineSeconds int

		BackoffLimit, ActiveDeadlineSeconds *int
	}
}

type service struct {
	Meta
	Spec struct{ Selector map[string]string }
}

type configMap struct {
	Meta
	Immutable        bool
	Data, BinaryData map[string]json.RawMessage
}

type releaseGate struct {
	Meta
	*v1alpha1.ReleaseGate `json:"-"`
	// container is Spec.Run.Target.Container, seen as a pod's is.
	container struct {
		container
		Volumes []volume
	}
}

type evalRun struct {
	Meta
	spec *v1alpha1.EvalRunSpec
}

// Objects are the views of some files or of a namespace.
type Objects struct {
	// OperatorNamespace is set if they are from a cluster, where what is not among them does not exist.
	OperatorNamespace string
	// Unread holds, by kind, why the cluster did not list them.
	Unread map[string]error
	// Scenarios gives the content that a gate or a run names, and its version. A draft has none, and may come without content.
	Scenarios func(namespace string, ref v1alpha1.DatasetReference) (*dataset.Content, v1alpha1.VersionName, error)

	gates          []*releaseGate
	runs           []*evalRun
	workloads      []*workload
	templates      []*analysisTemplate
	canaries       []*canary
	kustomizations []*kustomization
	services       []*service
	configMaps     []*configMap
	// others are those of which only the metadata matters.
	others []*Meta
}

// Add takes any object as JSON. groupKind, as in Deployment.apps, is for the items of a list, which name none.
func (o *Objects) Add(origin Origin, groupKind string, document []byte) error {
	var head struct {
		APIVersion, Kind string
		Items            []json.RawMessage
	}
	if json.Unmarshal(document, &head) != nil {
		return nil // a file of scenarios
	}
	if group, _, grouped := strings.Cut(head.APIVersion, "/"); groupKind == "" {
		if groupKind = head.Kind; grouped {
			groupKind += "." + group
		}
	}
	meta := Meta{Origin: origin}
	err := json.Unmarshal(document, &meta)
	meta.Kind, _, _ = strings.Cut(groupKind, ".")
	switch groupKind {
	case "", "Secret":
		return nil
	case "List":
		for _, item := range head.Items {
			err = errors.Join(err, o.Add(origin, "", item))
		}
		return err
	case "ReleaseGate.evalatch.dev":
		err = errors.Join(err, o.addGate(meta, document))
	case "EvalRun.evalatch.dev":
		run, problems := manifest.DecodeEvalRun(document)
		o.runs, err = append(o.runs, &evalRun{meta, &run.Spec}), errors.Join(err, problems.Err())
	case "Deployment.apps", "Rollout.argoproj.io", "Job.batch":
		err = add(&o.workloads, meta, document)
	case "AnalysisTemplate.argoproj.io", "ClusterAnalysisTemplate.argoproj.io":
		err = add(&o.templates, meta, document)
	case "Canary.flagger.app":
		err = add(&o.canaries, meta, document)
	case "Kustomization.kustomize.toolkit.fluxcd.io":
		err = add(&o.kustomizations, meta, document)
	case "Service":
		err = add(&o.services, meta, document)
	case "ConfigMap":
		err = add(&o.configMaps, meta, document)
	case "Kustomization.kustomize.config.k8s.io", "Component.kustomize.config.k8s.io":
		meta.Kind = unbuiltKind
		o.others = append(o.others, &meta)
	case "EvalDataset.evalatch.dev", "ServiceAccount", "Role.rbac.authorization.k8s.io", "RoleBinding.rbac.authorization.k8s.io", "HelmRelease.helm.toolkit.fluxcd.io":
		o.others = append(o.others, &meta)
	default:
		return nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s: %s cannot be a %s; correct it, or quote it if it is text", &meta, lowerFirsts(wrong.Field), wrong.Value)
	} else if err != nil {
		return fmt.Errorf("%s: %w", &meta, err)
	}
	return nil
}

// Take adds what a cluster gave of a kind, or notes why it did not. What is not found does not exist.
func (o *Objects) Take(groupKind string, items []json.RawMessage, err error) {
	for _, item := range items {
		err = cmp.Or(err, o.Add(Origin{}, groupKind, item))
	}
	if kind, _, _ := strings.Cut(groupKind, "."); err != nil && !apierrors.IsNotFound(err) {
		o.Unread[kind] = err
	}
}

// LabelValues are those that the gates, the workloads and what applies them have for a label.
func (o *Objects) LabelValues(label string) map[string]bool {
	all := slices.Clone(o.others)
	for _, gate := range o.gates {
		all = append(all, &gate.Meta)
	}
	for _, w := range o.workloads {
		all = append(all, &w.Meta)
	}
	values := map[string]bool{}
	for _, object := range all {
		if value := object.Metadata.Labels[label]; value != "" {
			values[value] = true
		}
	}
	return values
}

// lowerFirsts makes a path of Go's fields one of the manifest.
func lowerFirsts(path string) string {
	parts := strings.Split(strings.TrimPrefix(path, "Meta."), ".")
	for i, part := range parts {
		if part != "" {
			parts[i] = strings.ToLower(part[:1]) + part[1:]
		}
	}
	return strings.Join(parts, ".")
}

const unbuiltKind = "kustomize file"

func add[T any, P interface {
	*T
	view
}](list *[]P, meta Meta, document []byte) error {
	object := P(new(T))
	err := json.Unmarshal(document, object)
	*object.meta(), *list = meta, append(*list, object)
	return err
}

func (o *Objects) addGate(meta Meta, document []byte) error {
	gate := &releaseGate{Meta: meta, ReleaseGate: &v1alpha1.ReleaseGate{Spec: v1alpha1.DefaultReleaseGateSpec()}}
	o.gates = append(o.gates, gate)
	if err := json.Unmarshal(document, gate.ReleaseGate); err != nil {
		return err
	}
	written, err := json.Marshal(gate.Spec.Run.Target.Container)
	return errors.Join(err, json.Unmarshal(written, &gate.container))
}

// Gates lists the ReleaseGates.
func (o *Objects) Gates() (gates []*v1alpha1.ReleaseGate) {
	for _, gate := range o.gates {
		gates = append(gates, gate.ReleaseGate)
	}
	return gates
}

// OnCluster is false of files.
func (o *Objects) OnCluster() bool { return o.OperatorNamespace != "" }

func (o *Objects) workload(kind, namespace, name string) *workload {
	return named(ofKind(o.workloads, kind), namespace, name)
}

func ofKind[T view](list []T, kind string) (some []T) {
	for _, object := range list {
		if object.meta().Kind == kind {
			some = append(some, object)
		}
	}
	return some
}

// podsOf follows a Rollout's workloadRef. It is nil if that is not there.
func (o *Objects) podsOf(w *workload) *workload {
	if w != nil && w.Spec.WorkloadRef.Name != "" {
		return o.workload(w.Spec.WorkloadRef.Kind, w.Metadata.Namespace, w.Spec.WorkloadRef.Name)
	}
	return w
}

// missing reports an object that is needed. Only a cluster that listed its kind can tell that it does not exist.
func (o *Objects) missing(at Site, kind, name, fix string) {
	switch what := kind + " " + name; {
	case o.Unread[kind] != nil:
		at.Say(Unchecked, "NotRead", fmt.Sprintf("%s could not be read: %v", what, o.Unread[kind]), "ask for the right to read that kind")
	case o.OnCluster():
		at.Say(Error, "NotFound", what+" does not exist", fix)
	default:
		at.Say(Unchecked, "NotInFiles", what+" is not among the files", "add it with -f or -k, or "+fix)
	}
}
