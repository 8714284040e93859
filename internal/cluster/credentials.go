package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/gate"
	"github.com/evalatch/evalatch/internal/notify"
	"github.com/evalatch/evalatch/internal/target"
)

// +kubebuilder:rbac:groups="",resources=secrets;serviceaccounts,verbs=get

// Unusable says why a Secret or a ServiceAccount may not be used, or "" if it has opted in. It reads only metadata.
// One that is missing is unusable even if it is optional, since it could come later without the label.
func Unusable(ctx context.Context, live client.Reader, kind string, key client.ObjectKey) (string, error) {
	_, problem, err := optedIn(ctx, live, kind, key)
	return problem, err
}

func optedIn(ctx context.Context, live client.Reader, kind string, key client.ObjectKey) (object *metav1.PartialObjectMetadata, problem string, err error) {
	object = &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind}}
	switch err := live.Get(ctx, key, object); {
	case apierrors.IsNotFound(err):
		return nil, fmt.Sprintf("%s %s does not exist; create it with the label %s=true", kind, key.Name, v1alpha1.LabelUsable), nil
	case err != nil:
		return nil, "", err
	case object.Labels[v1alpha1.LabelUsable] != "true":
		return nil, fmt.Sprintf("%s %s has not opted in; give it the label %s=true", kind, key.Name, v1alpha1.LabelUsable), nil
	default:
		return object, "", nil
	}
}

// use is one thing that a pod does with a Secret or a ServiceAccount.
type use struct {
	kind string
	name v1alpha1.ObjectName
	// url is where a shard sends a Secret. It is empty if code of the run's choosing gets it.
	url string
}

// pullUses are what a pod needs to pull a container's image and start it.
func pullUses(container *v1alpha1.Container) (uses []use) {
	if container.ServiceAccountName != "" {
		uses = append(uses, use{kind: "ServiceAccount", name: container.ServiceAccountName})
	}
	for _, secret := range container.ImagePullSecrets {
		uses = append(uses, use{kind: "Secret", name: secret.Name})
	}
	return uses
}

func usesOf(spec *v1alpha1.EvalRunSpec) []use {
	container := cmp.Or(spec.Target.Container, &v1alpha1.Container{})
	uses := pullUses(container)
	for _, secret := range gate.Credentials(container) {
		uses = append(uses, use{kind: "Secret", name: secret})
	}
	send := func(credentials *v1alpha1.Credentials, url string) {
		for _, key := range credentials.Secrets() {
			uses = append(uses, use{"Secret", key.Name, url})
		}
	}
	send(&spec.Target.Credentials, spec.Target.FixedURL())
	if spec.Judge != nil {
		send(&spec.Judge.Credentials, spec.Judge.URL)
	}
	if spec.Simulator != nil {
		send(&spec.Simulator.Credentials, spec.Simulator.URL)
	}
	return uses
}

// refusal names the first use that is not allowed.
func refusal(ctx context.Context, live client.Reader, namespace string, uses []use) (string, error) {
	for _, use := range uses {
		object, problem, err := optedIn(ctx, live, use.kind, client.ObjectKey{Namespace: namespace, Name: string(use.name)})
		if problem != "" || err != nil {
			return problem, err
		}
		if hosts, bound := object.Annotations[v1alpha1.AnnotationHosts]; bound {
			if problem = use.outside(hosts); problem != "" {
				return problem, nil
			}
		}
	}
	return "", nil
}

func (u use) outside(listed string) string {
	hosts, err := notify.ParseHosts(strings.Split(listed, ","))
	if err != nil {
		return fmt.Sprintf("the annotation %s of %s %s: %.300v", v1alpha1.AnnotationHosts, u.kind, u.name, err)
	}
	rule := fmt.Sprintf("%s %s may go only to the hosts in its annotation %s", u.kind, u.name, v1alpha1.AnnotationHosts)
	switch address, err := url.Parse(u.url); {
	case u.url == "" || err != nil:
		return rule + ", and so to no container and no workload"
	case !hosts.Allow(address):
		return rule + ", and not to " + address.Host
	default:
		return ""
	}
}

// unusableCredential says why a run's pods may not have what it names, or "" if they may.
func unusableCredential(ctx context.Context, live client.Reader, namespace string, spec *v1alpha1.EvalRunSpec) (string, error) {
	// Of two keys with one variable, the last would be sent in the place of both.
	if err := target.DistinctVariables(spec.Secrets()); err != nil {
		return err.Error(), nil
	}
	return refusal(ctx, live, namespace, usesOf(spec))
}

// answersInReach names a ConfigMap of the run's dataset that its agent would be given.
func answersInReach(ctx context.Context, from client.Reader, run *v1alpha1.EvalRun) (string, error) {
	var object v1alpha1.EvalDataset
	if err := from.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: string(run.Spec.Dataset.Name)}, &object); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	for _, given := range gate.ConfigMapUses(&gate.SightContainer(run.Spec.Target.Container, "").Template.Spec) {
		if slices.ContainsFunc(object.Spec.Sources, func(source v1alpha1.Source) bool {
			return source.ConfigMap != nil && string(source.ConfigMap.Name) == given.Name
		}) {
			return fmt.Sprintf("ConfigMap %s holds the expected answers of EvalDataset %s, so the agent may not read it; "+
				"put the agent's files in another", given.Name, object.Name), nil
		}
	}
	return "", nil
}
