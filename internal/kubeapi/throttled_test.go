package kubeapi_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/kubeapi"
)

func clientAnsweredBy(t *testing.T, handler http.HandlerFunc) *kubeapi.Client {
	server, config := httptest.NewServer(handler), filepath.Join(t.TempDir(), "config")
	t.Cleanup(server.Close)
	text := fmt.Sprintf("{current-context: c, contexts: [{name: c, context: {cluster: c, namespace: shop}}], clusters: [{name: c, cluster: {server: %q}}]}", server.URL)
	if err := os.WriteFile(config, []byte("---\n"+text), 0o600); err != nil {
		t.Fatal(err)
	}
	client, err := kubeapi.New(kubeapi.Options{Kubeconfig: config})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestAThrottledCallIsMadeAgainWithItsBody(t *testing.T) {
	for refusals, succeeds := range map[int32]bool{10: true, 11: false} {
		var calls atomic.Int32
		client := clientAnsweredBy(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if calls.Add(1) <= refusals {
				w.Header().Set("Retry-After", "0")
				http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
				return
			}
			_, _ = w.Write(body)
		})
		created, err := kubeapi.Create(t.Context(), client, client.Path("evalruns"), &metav1.ObjectMeta{Name: "a"})
		if succeeds != (err == nil && created.Name == "a") || succeeds == kubeapi.IsHiccup(err) {
			t.Errorf("after %d refusals: %v, %v", refusals, created, err)
		}
	}
}

func TestAListGoesOnPastEmptyLargeAndExpiredPages(t *testing.T) {
	client := clientAnsweredBy(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Query().Get("continue") {
		case "":
			_, _ = io.WriteString(w, `{"metadata":{"continue":"large"},"items":[]}`)
		case "large":
			_, _ = fmt.Fprintf(w, `{"metadata":{"continue":"old"},"items":[{"metadata":{"name":"a"},"spec":%q}]}`, strings.Repeat("x", 10<<20))
		case "old":
			http.Error(w, `{"kind":"Status","code":410,"reason":"Expired","metadata":{"continue":"fresh"}}`, http.StatusGone)
		default:
			_, _ = io.WriteString(w, `{"items":[{"metadata":{"name":"b"}}]}`)
		}
	})
	if names, err := client.Names(t.Context(), client.Path("evaldatasets")); err != nil || !slices.Equal(names, []string{"a", "b"}) {
		t.Errorf("got %v, %v", names, err)
	}
}

func TestOnlyAReadIsMadeAgainWhenTheServerGoesAway(t *testing.T) {
	for name, away := range map[string]http.HandlerFunc{
		"shutting down": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusServiceUnavailable)
		},
		"hanging up": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		var calls atomic.Int32
		client := clientAnsweredBy(t, func(w http.ResponseWriter, r *http.Request) {
			if calls.Add(1) <= 2 {
				away(w, r)
				return
			}
			_, _ = io.WriteString(w, "{}")
		})
		if _, err := client.Decide(t.Context(), "a-", v1alpha1.ReleaseDecisionSpec{}); !kubeapi.IsHiccup(err) || calls.Load() != 1 {
			t.Errorf("%s: a write was made %d times: %v", name, calls.Load(), err)
		}
		if _, err := client.Run(t.Context(), "a"); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
