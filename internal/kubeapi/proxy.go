package kubeapi

import (
	"context"
	"fmt"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// tokenTerm is the shortest that the API server grants.
const tokenTerm = 10 * time.Minute

// Proxy says how to reach a port of a Service through the API server. service is as in https:evalatch:8443.
func (c *Client) Proxy(namespace, service string) (url string, transport http.RoundTripper, err error) {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return "", nil, fmt.Errorf("%q cannot be the name of a namespace", namespace)
	}
	return c.server.JoinPath("api/v1/namespaces", namespace, "services", service, "proxy").String(), c.http.Transport, nil
}

// tokenRequest is the part of that kind which is used here.
type tokenRequest struct {
	metav1.TypeMeta `json:",inline"`
	Spec            struct {
		Audiences         []string `json:"audiences"`
		ExpirationSeconds int64    `json:"expirationSeconds"`
	} `json:"spec"`
	Status struct {
		Token string `json:"token"`
	} `json:"status,omitzero"`
}

type issuedToken struct {
	token   string
	renewAt time.Time
}

// Token returns a short-lived token of a ServiceAccount, and the same one for half of its term.
func (c *Client) Token(ctx context.Context, account, audience string) (string, error) {
	c.tokenLock.Lock()
	defer c.tokenLock.Unlock()
	// Round drops the monotonic clock, which stands still while a laptop sleeps.
	key, now := [2]string{account, audience}, time.Now().Round(0)
	if issued := c.tokens[key]; now.Before(issued.renewAt) {
		return issued.token, nil
	}
	request := &tokenRequest{TypeMeta: metav1.TypeMeta{APIVersion: "authentication.k8s.io/v1", Kind: "TokenRequest"}}
	request.Spec.Audiences, request.Spec.ExpirationSeconds = []string{audience}, int64(tokenTerm.Seconds())
	granted, err := call(ctx, c, http.MethodPost, fmt.Sprintf("api/v1/namespaces/%s/serviceaccounts/%s/token", c.Namespace, account), request)
	if err != nil {
		return "", err
	}
	c.tokens[key] = issuedToken{granted.Status.Token, now.Add(tokenTerm / 2)}
	return granted.Status.Token, nil
}
