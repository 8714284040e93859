package cluster

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/gate"
)

// +kubebuilder:rbac:groups="",resources=secrets;serviceaccounts,verbs=get

// Unusable says why a Secret or a ServiceAccount may not be used, or "" if it has opted in. It reads only metadata.
// One that is missing is unusable even if it is optional, since it could come later without the label.
func Unusable(ctx context.Context, live client.Reader, kind string, key client.ObjectKey) (string, error) {
	object := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind}}
	switch err := live.Get(ctx, key, object); {
	case apierrors.IsNotFound(err):
		return fmt.Sprintf("%s %s does not exist; create it with the label %s=true", kind, key.Name, v1alpha1.LabelUsable), nil
	case err != nil:
		return "", err
	case object.Labels[v1alpha1.LabelUsable] != "true":
		return fmt.Sprintf("%s %s has not opted in; give it the label %s=true", kind, key.Name, v1alpha1.LabelUsable), nil
	default:
		return "", nil
	}
}

func unusableCredential(ctx context.Context, live client.Reader, namespace string, spec *v1alpha1.EvalRunSpec) (problem string, err error) {
	container := cmp.Or(spec.Target.Container, &v1alpha1.Container{})
	if container.ServiceAccountName != "" {
		problem, err = Unusable(ctx, live, "ServiceAccount", client.ObjectKey{Namespace: namespace, Name: string(container.ServiceAccountName)})
	}
	secrets := gate.Credentials(container)
	for _, key := range spec.Secrets() {
		secrets = append(secrets, key.Name)
	}
	for _, secret := range secrets {
		if problem == "" && err == nil {
			problem, err = Unusable(ctx, live, "Secret", client.ObjectKey{Namespace: namespace, Name: string(secret)})
		}
	}
	return problem, err
}
