package doctor

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/proof"
)

// Read is an object, or why it could not be had.
type Read[T any] struct {
	Object *T
	Err    error
}

// Resource is a kind of evalatch, with the Go type of its spec.
type Resource struct {
	Plural string
	spec   reflect.Type
}

// Resources are those that an installation has.
func Resources() []Resource {
	return []Resource{
		{"evaldatasets", reflect.TypeFor[v1alpha1.EvalDatasetSpec]()}, {"evalruns", reflect.TypeFor[v1alpha1.EvalRunSpec]()},
		{"releasegates", reflect.TypeFor[v1alpha1.ReleaseGateSpec]()}, {"releasedecisions", reflect.TypeFor[v1alpha1.ReleaseDecisionSpec]()},
	}
}

// Definition is a CustomResourceDefinition.
type Definition struct {
	Spec struct {
		Versions []struct {
			Name   string
			Served bool
			Schema struct{ OpenAPIV3Schema schema }
		}
	}
}

type schema struct {
	Properties map[string]*schema
	Items      *schema
}

// Operator is its Deployment.
type Operator struct {
	Spec struct {
		Template struct {
			Spec struct {
				Containers []struct{ Env []struct{ Name string } }
				Volumes    []struct {
					Name                  string
					PersistentVolumeClaim *struct{ ClaimName string }
				}
			}
		}
	}
	Status struct {
		ReadyReplicas int
		Conditions    []metav1.Condition
	}
}

// StoreClaim is empty if the store is on no PersistentVolumeClaim.
func (o *Operator) StoreClaim() string {
	for _, v := range o.Spec.Template.Spec.Volumes {
		if v.Name == "store" && v.PersistentVolumeClaim != nil {
			return v.PersistentVolumeClaim.ClaimName
		}
	}
	return ""
}

func (o *Operator) onPostgres() bool {
	for _, container := range o.Spec.Template.Spec.Containers {
		if slices.Contains(container.Env, struct{ Name string }{"EVALATCH_POSTGRES_URL"}) {
			return true
		}
	}
	return false
}

// Claim is a PersistentVolumeClaim.
type Claim struct {
	Status struct {
		Phase    string
		Capacity struct{ Storage string }
	}
}

// Right is something that a user may do in the namespace, the ClusterRole that grants it, and what it is for.
type Right struct{ Verb, Resource, Role, Purpose string }

// Rights are those that the commands need.
func Rights() []Right {
	return []Right{
		{"list", "releasegates", "evalatch-viewer", "see gates"}, {"create", "evalruns", "evalatch-editor", "start runs"},
		{"update", "releasegates", "evalatch-editor", "change gates"}, {"create", "releasedecisions", "evalatch-approver", "approve and override"},
	}
}

// Installation is what was read of one.
type Installation struct {
	Namespace, OperatorNamespace string
	// Served is what discovery, which anyone may read, lists of the group.
	Served      Read[metav1.APIResourceList]
	Definitions map[string]Read[Definition]
	Operator    Read[Operator]
	Claim       Read[Claim]
	// Decisions and Authors are the bindings of those admission policies.
	Decisions, Authors Read[struct{}]
	Version            Read[string]
	ClientVersion      string
	// HasArgo says that Argo Rollouts' CRDs are there.
	HasArgo bool
	Allowed map[Right]Read[bool]
	// UserAPI is why the store could not be read.
	UserAPI error
}

const upgrade = "install or upgrade the chart, or apply config/default"

// Installed checks it. The objects give the analysis template.
func Installed(report *Report, in *Installation, objects *Objects) {
	e := exam{objects, report}
	e.definitions(in)
	e.operator(in)
	if at := e.About("ValidatingAdmissionPolicyBinding evalatch-decisions"); was(at, in.Decisions.Err, Skipped, upgrade+"; without it anyone can decide in another's name") {
		at.Say(OK, "Installed", "a decision must bear its author's name", "")
	}
	if at := e.About("ValidatingAdmissionPolicyBinding evalatch-authors"); was(at, in.Authors.Err, Skipped, upgrade+"; without it whoever can create a run can open a gate") {
		at.Say(OK, "Installed", "a run gives its author no more than they have", "")
	}
	// An installation for one namespace has its template there.
	if in.HasArgo && named(ofKind(e.templates, "AnalysisTemplate"), in.Namespace, shippedName) == nil {
		e.installedTemplate()
	}
	e.rights(in)
}

// was reports a failed read. denied is the level for what the user may not see.
func was(at Site, err error, denied Level, fix string) bool {
	switch {
	case apierrors.IsNotFound(err):
		at.Say(Error, "NotFound", "it does not exist", fix)
	case apierrors.IsForbidden(err):
		at.Say(denied, "NotRead", "you may not read it", "have an administrator run evalatch doctor")
	case err != nil:
		at.Say(Unchecked, "NotRead", err.Error(), "try again")
	}
	return err == nil
}

func (e exam) definitions(in *Installation) {
	group := e.About("API " + v1alpha1.GroupVersion.String())
	if !was(group, in.Served.Err, Unchecked, upgrade) {
		return
	}
	group.unlessFaulted("Installed", "the CRDs have every field that this evalatch knows", func() {
		for _, resource := range Resources() {
			at, read := e.About("CustomResourceDefinition "+resource.Plural+"."+v1alpha1.GroupVersion.Group), in.Definitions[resource.Plural]
			switch {
			case !slices.ContainsFunc(in.Served.Object.APIResources, func(served metav1.APIResource) bool { return served.Name == resource.Plural }):
				at.Say(Error, "NotFound", "it does not exist, or does not serve "+v1alpha1.GroupVersion.Version, upgrade)
				continue
			case apierrors.IsForbidden(read.Err):
				group.Say(Unchecked, "NotRead", "it is served, but you may not read the CRDs, so whether they are up to date is not known", "have an administrator run evalatch doctor")
				continue
			case !was(at, read.Err, Unchecked, upgrade):
				continue
			}
			for _, version := range read.Object.Spec.Versions {
				if dropped := unknownTo(version.Schema.OpenAPIV3Schema.Properties["spec"], resource.spec, "spec"); version.Name == v1alpha1.GroupVersion.Version && dropped != nil {
					at.under("spec.versions").Say(Error, "OldDefinition", "it is older than this evalatch, and the API server would drop or refuse "+proof.Some(dropped), upgrade)
				}
			}
		}
	})
}

// unknownTo lists the fields of a Go type that a schema lacks.
func unknownTo(s *schema, t reflect.Type, path string) (fields []string) {
	switch {
	case s == nil:
		return []string{path}
	case t.Kind() == reflect.Pointer:
		return unknownTo(s, t.Elem(), path)
	case t.Kind() == reflect.Slice && s.Items != nil:
		return unknownTo(s.Items, t.Elem(), path)
	case t.Kind() != reflect.Struct || s.Properties == nil:
		return nil
	}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && name == "":
			fields = append(fields, unknownTo(s, field.Type, path)...)
		case name != "" && name != "-":
			fields = append(fields, unknownTo(s.Properties[name], field.Type, path+"."+name)...)
		}
	}
	return fields
}

func (e exam) operator(in *Installation) {
	at := e.About("Deployment " + in.OperatorNamespace + "/evalatch")
	switch version := in.Version; {
	case version.Err != nil:
		at.Say(Unchecked, "VersionNotKnown", "the operator did not say its version: "+version.Err.Error(), "it must be ready, and you need the Role evalatch-proxy in its namespace")
	case *version.Object != in.ClientVersion:
		at.Say(Warning, "VersionSkew", fmt.Sprintf("the operator is %s, and this evalatch is %s", *version.Object, in.ClientVersion), "use the same release of both, so that a run here and a run there agree")
	default:
		at.Say(OK, "SameVersion", "the operator and this evalatch are both "+in.ClientVersion, "")
	}
	if !was(at, in.Operator.Err, Unchecked, upgrade+", or say where it is with --operator-namespace") {
		return
	}
	operator := in.Operator.Object
	if operator.Status.ReadyReplicas > 0 {
		at.Say(OK, "Ready", "the operator is ready", "")
	} else {
		why := ""
		for _, condition := range operator.Status.Conditions {
			if condition.Status == metav1.ConditionFalse {
				why = " (" + condition.Message + ")"
			}
		}
		at.under("status.readyReplicas").Say(Error, "NotReady", "no pod is ready, so every gate stays shut"+why, "kubectl describe pods -n "+in.OperatorNamespace+" -l app.kubernetes.io/component=operator")
	}
	if operator.onPostgres() {
		at.Say(OK, "OnPostgreSQL", "the store is a PostgreSQL database", "")
		return
	}
	if operator.StoreClaim() == "" {
		at.under("spec.template.spec.volumes").Say(Error, "StoreNotKept", "the volume store is no PersistentVolumeClaim, so a restart loses traces, labels and the failures that stick", upgrade)
		return
	}
	at = e.About("PersistentVolumeClaim " + in.OperatorNamespace + "/" + operator.StoreClaim())
	if !was(at, in.Claim.Err, Unchecked, upgrade) {
		return
	}
	if status := in.Claim.Object.Status; status.Phase == "Bound" {
		at.Say(OK, "Bound", "the store has a volume of "+status.Capacity.Storage, "")
	} else {
		at.under("status.phase").Say(Error, "StoreNotBound", "it is "+cmp.Or(status.Phase, "Pending"), "give the cluster a default StorageClass, or name one in the chart's persistence.storageClass")
	}
}

func (e exam) installedTemplate() {
	const kind = "ClusterAnalysisTemplate"
	at, template := e.About(kind+" "+shippedName), named(ofKind(e.templates, kind), "", shippedName)
	switch {
	case e.Unread[kind] != nil:
		e.missing(at, kind, shippedName, "")
	case template == nil:
		at.Say(Warning, "NotFound", "Argo Rollouts is installed, and the template that asks a gate is not", "run helm upgrade with argoRollouts.enabled=true, or apply config/argo")
	default:
		at.unlessFaulted("Installed", "it succeeds only on Passed", func() {
			questions, _ := e.questionsIn(&workload{}, &analysis{Templates: []templateRef{{shippedName, true}}})
			if len(questions) == 0 {
				at.under("spec.metrics").Say(Error, "NothingAsks", "no metric asks the operator", fromChart)
			}
			for _, q := range questions {
				e.dryRun(e.at(&template.Meta, "spec"), &template.Spec.analysis, q)
				e.metric(q, 0)
			}
		})
	}
}

func (e exam) rights(in *Installation) {
	at := e.About("Your rights in " + in.Namespace)
	var can []string
	for _, right := range Rights() {
		switch allowed := in.Allowed[right]; {
		case allowed.Err != nil:
			at.Say(Unchecked, "NotRead", allowed.Err.Error(), "try again")
		case *allowed.Object:
			can = append(can, right.Purpose)
		default:
			at.Say(Warning, "NotAllowed", fmt.Sprintf("you cannot %s (%s %s)", right.Purpose, right.Verb, right.Resource), "if you need to, ask for the ClusterRole "+right.Role+" there")
		}
	}
	if in.UserAPI == nil {
		can = append(can, "read traces")
	} else {
		at.Say(Warning, "NoUserAPI", "you cannot read traces: "+in.UserAPI.Error(), "trace show, label and ui need that; gates do not")
	}
	if can != nil {
		at.Say(OK, "Allowed", "you can "+strings.Join(can, ", "), "")
	}
}
