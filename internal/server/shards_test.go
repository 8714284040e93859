package server

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/trial"
)

var (
	quiet     = slog.New(slog.DiscardHandler)
	errOutage = errors.New("outage")
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tokens takes "run:UID" as the token of a pod of that run.
type tokens struct{}

func (tokens) Authenticate(_ context.Context, token string) (Shard, error) {
	if uid, ok := strings.CutPrefix(token, "run:"); ok {
		return Shard{Pod: "pod-" + uid, RunUID: uid}, nil
	} else if token == "unreviewable" {
		return Shard{}, errOutage
	}
	return Shard{}, ErrNotAShard
}

type runs map[string]engine.Syncer

func (r runs) Syncer(_ context.Context, uid string) (engine.Syncer, error) {
	if uid == "starting" {
		return nil, errOutage
	}
	return r[uid], nil
}

type syncFunc func(*engine.SyncRequest) (*engine.SyncReply, error)

func (f syncFunc) Sync(_ context.Context, request *engine.SyncRequest) (*engine.SyncReply, error) {
	return f(request)
}

func failingWith(err error) syncFunc {
	return func(*engine.SyncRequest) (*engine.SyncReply, error) { return nil, err }
}

func serveTLS(t *testing.T, handler http.Handler) *httptest.Server {
	operator := httptest.NewUnstartedServer(handler)
	operator.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	operator.StartTLS()
	t.Cleanup(operator.Close)
	return operator
}

func certificatePEM(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// configFor is that of a shard of the run a.
func configFor(t *testing.T, operator *httptest.Server) ClientConfig {
	file := filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(file, []byte("run:a\n"), 0o600))
	return ClientConfig{Operator: operator.URL, RunUID: "a", TokenFile: file, CA: certificatePEM(operator.Certificate().Raw), Log: quiet}
}

func newClient(t *testing.T, config ClientConfig) *Client {
	client, err := NewClient(config)
	must(t, err)
	return client
}

func TestACallCrossesTheWireWhole(t *testing.T) {
	request := engine.SyncRequest{Worker: "w", Sequence: 3, Holding: []engine.TrialIndex{0, 9}, Slots: 2, Leaving: true, Attempts: []engine.Attempt{
		{Index: 1, TraceID: "t1", Outcome: trace.Fail, Message: "é", Scores: []byte(`[{"check":"state"}]`), Trace: []byte{0, 0xff}},
		{Outcome: trace.TestError, Cause: target.Throttled, RetryAfterMillis: 5, StartedMicros: 1<<53 + 1, DurationMicros: 7, Pod: "p", Crashes: 1},
	}}
	reply := &engine.SyncReply{
		Slots: 4, WaitMillis: 50, Plan: &trial.Plan{Run: "nightly", Timeout: "2m", Connection: v1alpha1.Connection{Protocol: "native"}},
		Endpoints: []engine.Endpoint{{URL: "u", Ready: true, Pod: "p", Crashes: 2}},
		Assignments: []engine.Assignment{{
			Scenario: []byte(`{"context":12345678901234567890123,"input":"<a>"}`), Trials: []engine.LeasedTrial{{Index: 5, Trial: 2, DelayMicros: 10}},
		}},
	}
	delivered := make(chan engine.SyncRequest, 1)
	operator := serveTLS(t, ShardHandler(tokens{}, runs{"a": syncFunc(func(got *engine.SyncRequest) (*engine.SyncReply, error) {
		delivered <- *got
		return reply, nil
	})}, quiet))

	got, err := newClient(t, configFor(t, operator)).Sync(t.Context(), &request)
	must(t, err)
	request.Worker = "pod-a/w"
	if diff := cmp.Diff(request, <-delivered) + cmp.Diff(reply, got); diff != "" {
		t.Error(diff)
	}
}

func TestWhatReachesNoCoordinator(t *testing.T) {
	untouched := syncFunc(func(request *engine.SyncRequest) (*engine.SyncReply, error) {
		t.Errorf("%+v was delivered", request)
		return nil, errOutage
	})
	operator := serveTLS(t, ShardHandler(tokens{}, runs{
		"a": untouched, "b": untouched,
		"picky": failingWith(fmt.Errorf("%w: attempt 0", engine.ErrBadRequest)), "full": failingWith(errOutage),
	}, quiet))
	const valid = `{"worker": "w", "sequence": 1}`
	for name, c := range map[string]struct {
		path, token, body string
		status            int
		says              string
	}{
		"another run's token":     {syncPath("b"), "run:a", valid, 403, "another run"},
		"no token":                {syncPath("a"), "", valid, 401, "token is required"},
		"not a shard's token":     {syncPath("a"), "someone", valid, 401, "not a shard's"},
		"a review that fails":     {syncPath("a"), "unreviewable", valid, 503, "cannot be reviewed"},
		"another version":         {"/shard/v2/runs/a/sync", "run:a", valid, 404, "same release"},
		"no JSON":                 {syncPath("a"), "run:a", "<html>", 400, "not a sync request"},
		"an endless name":         {syncPath("a"), "run:a", `{"worker": "` + strings.Repeat("w", 64) + `"}`, 400, "not a sync request"},
		"an oversized body":       {syncPath("a"), "run:a", valid + strings.Repeat(" ", maxSyncBytes+1-len(valid)), 413, "48 MiB"},
		"a run that has ended":    {syncPath("ended"), "run:ended", valid, 200, `"stop":true`},
		"a run that is not ready": {syncPath("starting"), "run:starting", valid, 503, "outage"},
		"an unplanned trial":      {syncPath("picky"), "run:picky", valid, 400, "attempt 0"},
		"a commit that fails":     {syncPath("full"), "run:full", valid, 503, "outage"},
	} {
		t.Run(name, func(t *testing.T) {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, operator.URL+c.path, strings.NewReader(c.body))
			must(t, err)
			if c.token != "" {
				request.Header.Set("Authorization", "Bearer "+c.token)
			}
			if status, body := exchange(t, operator.Client().Transport, request); status != c.status || !strings.Contains(body, c.says) {
				t.Errorf("answer = %d %s, want %d that says %q", status, body, c.status, c.says)
			}
		})
	}
}

func TestABodyThatBreaksOffMayBeSentAgain(t *testing.T) {
	request := httptest.NewRequest(http.MethodPost, syncPath("a"), io.MultiReader(strings.NewReader(`{"worker"`), iotest.ErrReader(os.ErrDeadlineExceeded)))
	request.Header.Set("Authorization", "Bearer run:a")
	answer := httptest.NewRecorder()
	ShardHandler(tokens{}, runs{}, quiet).ServeHTTP(answer, request)
	if answer.Code != http.StatusRequestTimeout {
		t.Errorf("answer = %d %s", answer.Code, answer.Body)
	}
}

// exchange follows no redirect, and insists on JSON whatever the status.
func exchange(t *testing.T, transport http.RoundTripper, request *http.Request) (int, string) {
	t.Helper()
	response, err := transport.RoundTrip(request)
	must(t, err)
	body, err := io.ReadAll(response.Body)
	must(t, errors.Join(err, response.Body.Close()))
	if response.Header.Get("Content-Type") != "application/json" || !json.Valid(body) {
		t.Errorf("%d %q is not JSON", response.StatusCode, body)
	}
	return response.StatusCode, string(body)
}
