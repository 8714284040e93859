package server

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trial"
)

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestTheClientRepeatsACallUnchangedWithTheCurrentToken(t *testing.T) {
	for name, mishap := range map[string]http.HandlerFunc{
		"503":                 answer(503, ""),
		"429":                 answer(429, ""),
		"408":                 answer(408, ""),
		"401":                 answer(401, ""),
		"an empty 200":        answer(200, ""),
		"half a reply":        answer(200, `{"stop": true, "slo`),
		"another's reply":     answer(200, `{"status": "ok"}`),
		"a broken connection": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tokenFile, bodies := filepath.Join(t.TempDir(), "token"), make(chan string, 2)
			must(t, os.WriteFile(tokenFile, []byte("old"), 0o600))
			config := configFor(t, serveTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if len(bodies) == cap(bodies) {
					answer(400, "a third call")(w, r)
					return
				}
				if bodies <- string(body); r.Header.Get("Authorization") == "Bearer new" {
					answer(200, `{"slots": 7, "waitMillis": 1}`)(w, r)
					return
				}
				_ = os.WriteFile(tokenFile, []byte("new"), 0o600)
				mishap(w, r)
			})))
			config.TokenFile = tokenFile

			reply, err := newClient(t, config).Sync(t.Context(), &engine.SyncRequest{Worker: "w", Sequence: 4})
			must(t, err)
			if reply.Slots != 7 || reply.Stop {
				t.Fatalf("reply = %+v", reply)
			}
			if first, second := <-bodies, <-bodies; first != second {
				t.Errorf("%s was repeated as %s", first, second)
			}
		})
	}
}

func TestTheClientGivesUpOnARefusal(t *testing.T) {
	var calls atomic.Int32
	config := configFor(t, serveTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		ShardHandler(tokens{}, runs{}, quiet).ServeHTTP(w, r)
	})))
	config.RunUID = "b"
	_, err := newClient(t, config).Sync(t.Context(), &engine.SyncRequest{})
	if err == nil || !strings.Contains(err.Error(), "another run") || calls.Load() != 1 {
		t.Errorf("error = %v after %d calls", err, calls.Load())
	}

	config.TokenFile += ".missing"
	if _, err := newClient(t, config).Sync(t.Context(), &engine.SyncRequest{}); err == nil || !strings.Contains(err.Error(), config.TokenFile) {
		t.Errorf("without a token: %v", err)
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

func TestTheClientTrustsOnlyItsCA(t *testing.T) {
	config := configFor(t, serveTLS(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the token was sent") })))
	config.CA = nil
	if _, err := NewClient(config); err == nil {
		t.Error("a client without a CA was made")
	}

	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	template := &x509.Certificate{IsCA: true, BasicConstraintsValid: true}
	other, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var logged string
	config.CA, config.Log = certificatePEM(other), slog.New(slog.NewTextHandler(writerFunc(func(line []byte) {
		logged = string(line)
		cancel()
	}), nil))
	if _, err := newClient(t, config).Sync(ctx, &engine.SyncRequest{}); !errors.Is(err, context.Canceled) || !strings.Contains(logged, "certificate") {
		t.Errorf("error = %v, log = %s", err, logged)
	}
}

func TestShardsFinishARunThoughRepliesAreLost(t *testing.T) {
	ctx := t.Context()
	var agentCalls, syncs atomic.Int32
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := `{"events": []}`
		if agentCalls.Add(1) == 5 {
			reply = `{"events": [{"tool": "delete"}]}`
		}
		answer(200, reply)(w, r)
	}))
	defer agent.Close()

	compiler, spec := check.NewCompiler(), v1alpha1.DefaultEvalRunSpec()
	spec.Trials, spec.Concurrency = 20, 4
	content, err := dataset.FromDocuments("cases", []strict.Document{
		{JSON: []byte(`{"id": "s", "risk": "high", "input": "hi", "expect": {"forbidden": [{"tool": "delete"}]}}`)},
	}, compiler)
	must(t, err)
	stored, err := store.Open(ctx, filepath.Join(t.TempDir(), "store.db"))
	must(t, err)
	defer func() { must(t, stored.Close()) }()
	run := engine.NewRun("a", "shop", "nightly", &spec, v1alpha1.DatasetIdentity{Digest: content.Digest})
	must(t, stored.CreateRun(ctx, run, content))
	coordinator, err := engine.Open(ctx, engine.Config{Run: run, Content: content, Journal: stored, Endpoints: engine.FixedURL(agent.URL)})
	must(t, err)

	handler := ShardHandler(tokens{}, runs{"a": coordinator}, quiet)
	config := configFor(t, serveTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if syncs.Add(1)%4 == 1 {
			w = httptest.NewRecorder()
		}
		handler.ServeHTTP(w, r)
	})))
	runner := engine.NewRunner(compiler, &trial.Host{})
	defer runner.Close()
	var shards errgroup.Group
	for _, name := range []string{"x", "y"} {
		client := newClient(t, config)
		shards.Go(func() error { return engine.Work(ctx, name, client, runner) })
	}
	must(t, shards.Wait())

	status, err := coordinator.Status(ctx)
	must(t, err)
	if want := (v1alpha1.TrialCounts{Planned: 20, Passed: 19, Failed: 1}); status.Verdict != v1alpha1.VerdictFailed || *status.Trials != want || agentCalls.Load() != 20 {
		t.Errorf("%s with %+v after %d calls", status.Verdict, *status.Trials, agentCalls.Load())
	}
}
