package server

import (
	"context"
	"errors"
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

// ShardHandler serves the shards' one call. It belongs behind TLS.
func ShardHandler(auth Authenticator, runs Runs, log *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+syncPath("{uid}"), &shardHandler{auth, runs, log})
	return mux
}

type shardHandler struct {
	auth Authenticator
	runs Runs
	log  *slog.Logger
}

func (h *shardHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	shard, ok := h.admit(w, r)
	if !ok {
		return
	}
	var request engine.SyncRequest
	if err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxSyncBytes), &request); err != nil || len(request.Worker) > 63 {
		refuse(w, http.StatusBadRequest, "the body is not a sync request")
		return
	}
	// The pod's name comes from the token, so no shard can speak for another's lease.
	request.Worker = shard.Pod + "/" + request.Worker

	reply, err := h.sync(r.Context(), shard.RunUID, &request)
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

func (h *shardHandler) admit(w http.ResponseWriter, r *http.Request) (Shard, bool) {
	token, found := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !found || token == "" {
		refuse(w, http.StatusUnauthorized, "a bearer token is required")
		return Shard{}, false
	}
	shard, err := h.auth.Authenticate(r.Context(), token)
	switch {
	case errors.Is(err, ErrNotAShard):
		refuse(w, http.StatusUnauthorized, err.Error())
	case err != nil:
		h.log.Warn("a token cannot be reviewed", "cause", err)
		refuse(w, http.StatusServiceUnavailable, "the token cannot be reviewed now")
	case shard.RunUID != r.PathValue("uid"):
		refuse(w, http.StatusForbidden, "the token is for another run")
	default:
		return shard, true
	}
	return Shard{}, false
}

func (h *shardHandler) sync(ctx context.Context, runUID string, request *engine.SyncRequest) (*engine.SyncReply, error) {
	coordinator, err := h.runs.Syncer(ctx, runUID)
	if err != nil || coordinator == nil {
		return &engine.SyncReply{Stop: true}, err
	}
	return coordinator.Sync(ctx, request)
}
