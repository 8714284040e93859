package server

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

type gatesFunc func(namespace, gate, hash string) (v1alpha1.Verdict, error)

func (f gatesFunc) Verdict(_ context.Context, namespace, gate, hash string) (v1alpha1.Verdict, error) {
	return f(namespace, gate, hash)
}

// Standing puts the Canary's name in place of a hash.
func (f gatesFunc) Standing(_ context.Context, namespace, gate, canary string) (Standing, error) {
	verdict, err := f(namespace, gate, canary)
	return Standing{Started: verdict != "", Verdict: verdict}, err
}

// serve runs Serve until ctx ends, and returns its address.
func serve(ctx context.Context, t *testing.T, handler http.Handler) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	ended := make(chan error)
	go func() { ended <- Serve(ctx, listener, handler) }()
	t.Cleanup(func() { must(t, <-ended) })
	return "http://" + listener.Addr().String()
}

func ask(t *testing.T, method, address, path, body string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	must(t, err)
	request.URL.Path = path
	return exchange(t, &http.Transport{DisableKeepAlives: true}, request)
}

func TestArgoRoute(t *testing.T) {
	address := serve(t.Context(), t, GateHandler(gatesFunc(func(namespace, gate, hash string) (v1alpha1.Verdict, error) {
		switch {
		case namespace != "shop":
			return v1alpha1.VerdictPassed, ErrNoGate
		case gate == "broken":
			return v1alpha1.VerdictPassed, errOutage
		case hash != "6b7f":
			return v1alpha1.VerdictPending, nil
		default:
			return v1alpha1.Verdict(gate), nil
		}
	}), quiet))
	question := func(namespace, gate, hash string) string {
		return `{"namespace": "` + namespace + `", "gate": "` + gate + `", "hash": "` + hash + `"}`
	}
	passing := question("shop", "Passed", "6b7f")
	const (
		incomplete = `{"error":"the body needs namespace, gate and hash"}`
		elsewhere  = `{"error":"Argo Rollouts should POST to /argo/v1/verdict, and Flagger to /flagger/v1/{started,passed,failed}"}`
	)
	for name, c := range map[string]struct {
		method, path, body string
		status             int
		answer             string
	}{
		"passed":            {"POST", ArgoPath, passing, 200, `{"verdict":"Passed","hash":"6b7f"}`},
		"failed":            {"POST", ArgoPath, question("shop", "Failed", "6b7f"), 200, `{"verdict":"Failed","hash":"6b7f"}`},
		"another revision":  {"POST", ArgoPath, question("shop", "Passed", "9c1d"), 200, `{"verdict":"Pending","hash":"9c1d"}`},
		"no such gate":      {"POST", ArgoPath, question("bank", "Passed", "6b7f"), 404, `{"error":"no such ReleaseGate"}`},
		"an outage":         {"POST", ArgoPath, question("shop", "broken", "6b7f"), 503, `{"error":"the gate cannot answer now"}`},
		"no hash":           {"POST", ArgoPath, question("shop", "Passed", ""), 400, incomplete},
		"no gate":           {"POST", ArgoPath, question("shop", "", "6b7f"), 400, incomplete},
		"no namespace":      {"POST", ArgoPath, question("", "Passed", "6b7f"), 400, incomplete},
		"no body":           {"POST", ArgoPath, "", 400, incomplete},
		"an oversized body": {"POST", ArgoPath, question("shop", "Passed", strings.Repeat("f", 5000)), 400, incomplete},
		"Argo's default":    {"GET", ArgoPath, "", 404, elsewhere},
		"the root":          {"POST", "/", passing, 404, elsewhere},
		"a probe's path":    {"GET", "/healthz", "", 404, elsewhere},
		"a trailing slash":  {"POST", ArgoPath + "/", passing, 404, elsewhere},
		"a doubled slash":   {"POST", "/" + ArgoPath, passing, 404, elsewhere},
		"server options":    {"OPTIONS", "*", "", 404, elsewhere},
	} {
		t.Run(name, func(t *testing.T) {
			if status, body := ask(t, c.method, address, c.path, c.body); status != c.status || body != c.answer {
				t.Errorf("answer = %d %s, want %d %s", status, body, c.status, c.answer)
			}
		})
	}
}

func TestAVerdictThatCannotBeEncodedIsNoSuccess(t *testing.T) {
	answer := httptest.NewRecorder()
	respond(answer, http.StatusOK, ArgoAnswer{Verdict: "\xff"})
	if answer.Code != http.StatusInternalServerError {
		t.Errorf("answer = %d %s", answer.Code, answer.Body)
	}
}

func TestServeLetsACallInProgressFinish(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	address := serve(ctx, t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		shuttingDown := make(chan struct{})
		r.Context().Value(http.ServerContextKey).(*http.Server).RegisterOnShutdown(func() { close(shuttingDown) })
		stop()
		<-shuttingDown
		respond(w, http.StatusOK, "done")
	}))
	if status, body := ask(t, "GET", address, "/", ""); status != http.StatusOK || body != `"done"` {
		t.Errorf("answer = %d %s", status, body)
	}
}
