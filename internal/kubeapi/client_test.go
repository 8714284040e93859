package kubeapi

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheUsersTokenFollowsNoRedirect(t *testing.T) {
	other := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("another server was called with %q", r.Header.Get("Authorization"))
	}))
	defer other.Close()
	api := httptest.NewTLSServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer api.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(kubeconfig, fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: a,
 contexts: [{name: a, context: {cluster: a, user: a, namespace: shop}}], users: [{name: a, user: {token: mine}}],
 clusters: [{name: a, cluster: {server: %q, insecure-skip-tls-verify: true}}]}`, api.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", kubeconfig)
	client, err := New(Options{})
	if err == nil {
		_, err = client.Gates(t.Context())
	}
	if err == nil || !strings.Contains(err.Error(), "redirect, which is not followed") {
		t.Errorf("got %v", err)
	}
}
