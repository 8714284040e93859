package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/internal/engine"
)

// maxSyncBytes is above the largest delivery that a worker makes.
const maxSyncBytes = 48 << 20

func syncPath(runUID string) string { return "/shard/v1/runs/" + runUID + "/sync" }

// Shard is who a token belongs to.
type Shard struct{ Pod, RunUID string }

// ErrNotAShard means that a token is not that of a pod of a run's Job. Any other error is an outage.
var ErrNotAShard = errors.New("the token is not a shard's")

// Authenticator finds out whose a token is.
type Authenticator interface {
	Authenticate(ctx context.Context, token string) (Shard, error)
}

// Runs finds the coordinator of a run.
type Runs interface {
	// Syncer returns nil for a run that has ended or is not known, and an error for one that is not ready yet.
	Syncer(ctx context.Context, runUID string) (engine.Syncer, error)
}

// ShardHandler serves the call that leases work and delivers results. It belongs behind TLS.
func ShardHandler(auth Authenticator, runs Runs, log *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+syncPath("{uid}"), &shardHandler{door{auth, log}, runs})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusNotFound, "this operator has no such route; run shards and operator from the same release")
	})
	return mux
}

type shardHandler struct {
	door
	runs Runs
}

// door admits a run's own shards to its routes.
type door struct {
	auth Authenticator
	log  *slog.Logger
}

func (h *shardHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	shard, ok := h.admit(w, r)
	if !ok {
		return
	}
	request, ok := readSync(w, r)
	if !ok {
		return
	}
	// The pod's name comes from the token, so no shard can speak for another's lease.
	request.Worker = shard.Pod + "/" + request.Worker

	reply, err := h.sync(r.Context(), shard.RunUID, request)
	switch {
	case errors.Is(err, engine.ErrBadRequest):
		refuse(w, http.StatusBadRequest, err.Error())
	case err != nil:
		h.log.Warn("a shard has to call again", "pod", shard.Pod, "cause", err)
		refuse(w, http.StatusServiceUnavailable, err.Error())
	default:
		respond(w, http.StatusOK, reply)
	}
}

func (d door) admit(w http.ResponseWriter, r *http.Request) (Shard, bool) {
	token, found := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !found || token == "" {
		refuse(w, http.StatusUnauthorized, "a bearer token is required")
		return Shard{}, false
	}
	shard, err := d.auth.Authenticate(r.Context(), token)
	switch {
	case errors.Is(err, ErrTooFast):
		refuse(w, http.StatusTooManyRequests, err.Error())
	case errors.Is(err, ErrNotAShard):
		refuse(w, http.StatusUnauthorized, err.Error())
	case err != nil:
		d.log.Warn("a token cannot be reviewed", "cause", err)
		refuse(w, http.StatusServiceUnavailable, "the token cannot be reviewed now")
	case shard.RunUID != r.PathValue("uid"):
		refuse(w, http.StatusForbidden, "the token is for another run")
	default:
		return shard, true
	}
	return Shard{}, false
}

// readSync tells a body that did not arrive from one that is wrong, because a shard gives up on the second.
func readSync(w http.ResponseWriter, r *http.Request) (*engine.SyncRequest, bool) {
	var request engine.SyncRequest
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxSyncBytes))
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over the limit of %d MiB", maxSyncBytes>>20))
	case err != nil:
		refuse(w, http.StatusRequestTimeout, "the body did not arrive whole")
	case json.Unmarshal(body, &request) != nil || len(request.Worker) > 63:
		refuse(w, http.StatusBadRequest, "the body is not a sync request")
	default:
		return &request, true
	}
	return nil, false
}

func (h *shardHandler) sync(ctx context.Context, runUID string, request *engine.SyncRequest) (*engine.SyncReply, error) {
	coordinator, err := h.runs.Syncer(ctx, runUID)
	if err != nil || coordinator == nil {
		return &engine.SyncReply{Stop: true}, err
	}
	return coordinator.Sync(ctx, request)
}
