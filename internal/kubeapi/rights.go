package kubeapi

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// accessReview is the part of a SelfSubjectAccessReview that is used here.
type accessReview struct {
	metav1.TypeMeta `json:",inline"`
	Spec            struct {
		ResourceAttributes map[string]string `json:"resourceAttributes"`
	} `json:"spec"`
	Status struct {
		Allowed bool `json:"allowed"`
	} `json:"status"`
}

// May asks whether the caller has a verb on a resource of evalatch in the namespace.
func (c *Client) May(ctx context.Context, verb, resource string) (*bool, error) {
	const group = "authorization.k8s.io/v1"
	review := &accessReview{TypeMeta: metav1.TypeMeta{APIVersion: group, Kind: "SelfSubjectAccessReview"}}
	review.Spec.ResourceAttributes = map[string]string{"namespace": c.Namespace, "verb": verb, "group": v1alpha1.GroupVersion.Group, "resource": resource}
	answer, err := Create(ctx, c, "apis/"+group+"/selfsubjectaccessreviews", review)
	if err != nil {
		return nil, err
	}
	return &answer.Status.Allowed, nil
}
