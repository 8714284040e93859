package apiserver

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/internal/checker"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/test/kube"
)

// startChecker serves the shipped example, and returns its address.
func startChecker(n *kube.Namespace) string {
	const file = "../../config/checker/checker.yaml"
	config, err := checker.ReadConfig(file, readFile(n, file))
	n.Must(err)
	example, err := checker.New(config)
	n.Must(err)
	scores, err := store.Open(n.T.Context(), filepath.Join(n.T.TempDir(), "store.db"))
	n.Must(err)
	listener, err := new(net.ListenConfig).Listen(n.T.Context(), "tcp", "127.0.0.1:0")
	n.Must(err)
	served := make(chan error)
	go func() {
		served <- checker.NewService(example, scores.Archive(n.Name), slog.New(slog.DiscardHandler)).Serve(n.T.Context(), listener)
	}()
	n.T.Cleanup(func() {
		n.Must(<-served)
		n.Must(scores.Close())
	})
	return listener.Addr().String()
}

func (p prometheus) check(stock string, want int) {
	const output = `{"name": %q, "result": {"answer": %q}, "evidence": "https://shop.example"}`
	body := fmt.Sprintf(`{"task": "Order kettles.", "branches": [`+output+", "+output+"]}", "price", "24 euros", "stock", stock)
	request, err := http.NewRequestWithContext(p.T.Context(), http.MethodPost, "http://"+p.checker+"/check", strings.NewReader(body))
	p.Must(err)
	response, err := http.DefaultClient.Do(request)
	p.Must(err)
	if p.Must(response.Body.Close()); response.StatusCode != want {
		p.T.Fatalf("got %s, want %d", response.Status, want)
	}
}

func TestACheckerThatNeverRejectsAlertsThroughARealPrometheus(t *testing.T) {
	n := inParallel(t)
	p, alerts := startPrometheus(n), fmt.Sprintf("ALERTS{namespace=%q}", n.Name)
	p.await("evalatch_checker_trusted == 1") // by which time the self-test has rejected plenty
	for range 200 {
		p.check("130", http.StatusOK)
	}
	want := []map[string]string{{
		"__name__": "ALERTS", "alertname": "EvalatchCheckerNeverRejects", "alertstate": "firing", "severity": "warning", "namespace": n.Name, "checker": "research",
	}}
	if diff := cmp.Diff(want, p.await(alerts)); diff != "" {
		t.Error(diff)
	}
	p.check("", http.StatusUnprocessableEntity)
	p.await("absent(" + alerts + ")")
}
