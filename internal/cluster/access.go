package cluster

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/server"
)

// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

// A right that is taken away lasts this much longer.
const grantTerm = 10 * time.Second

// Access asks the API server what the callers of the user API may do.
type Access struct {
	writer  client.Writer
	granted memo[grant, string]
}

type grant struct {
	token     [sha256.Size]byte
	namespace string
	right     server.Right
}

// NewAccess returns an Access that remembers what it granted, and no refusal.
func NewAccess(writer client.Writer) *Access {
	return &Access{writer, newMemo[grant, string](grantTerm)}
}

// Authorize implements server.Authorizer.
func (a *Access) Authorize(ctx context.Context, token, namespace string, right server.Right) (string, error) {
	key := grant{sha256.Sum256([]byte(token)), namespace, right}
	if account, found := a.granted.get(key); found {
		return account, nil
	}
	identity := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{server.UserAudience}}}
	if err := a.writer.Create(ctx, identity); err != nil {
		return "", err
	}
	if !identity.Status.Authenticated || !slices.Contains(identity.Status.Audiences, server.UserAudience) {
		return "", server.ErrUnknownToken
	}

	user := identity.Status.User
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: namespace, Verb: right.Verb, Group: v1alpha1.GroupVersion.Group, Resource: right.Resource,
		},
	}}
	for name, values := range user.Extra {
		review.Spec.Extra[name] = authorizationv1.ExtraValue(values)
	}
	if err := a.writer.Create(ctx, review); err != nil {
		return "", err
	}
	if !review.Status.Allowed {
		return "", fmt.Errorf("%w: %s may not %s %s.%s in the namespace %s",
			server.ErrForbidden, user.Username, right.Verb, right.Resource, v1alpha1.GroupVersion.Group, namespace)
	}
	a.granted.put(key, user.Username)
	return user.Username, nil
}
