package cluster

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/internal/server"
)

// Scope is the one namespace that an operator serves, or empty for all. Callers can name any other.
type Scope string

func (s Scope) has(namespace string) bool { return s == "" || string(s) == namespace }

// Cache watches nothing outside the scope.
func (s Scope) Cache(options cache.Options) cache.Options {
	if s != "" {
		options.DefaultNamespaces = map[string]cache.Config{string(s): {}}
	}
	return options
}

// Reader finds no object outside the scope, where asking would be an error that looks like an outage.
func (s Scope) Reader(reader client.Reader) client.Reader { return scopedReader{reader, s} }

type scopedReader struct {
	client.Reader
	scope Scope
}

func (r scopedReader) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if !r.scope.has(key.Namespace) {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	return r.Reader.Get(ctx, key, object, options...)
}

// Authorizer grants nothing outside the scope, or any namespace could fill this operator's store.
func (s Scope) Authorizer(authorizer server.Authorizer) server.Authorizer {
	return scopedAuthorizer{authorizer, s}
}

type scopedAuthorizer struct {
	server.Authorizer
	scope Scope
}

func (a scopedAuthorizer) Authorize(ctx context.Context, token, namespace string, right server.Right) (string, error) {
	if !a.scope.has(namespace) {
		return "", fmt.Errorf("%w: this operator does not serve the namespace %s", server.ErrForbidden, namespace)
	}
	return a.Authorizer.Authorize(ctx, token, namespace, right)
}
