package server

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// ArgoPath is the route that the ClusterAnalysisTemplate polls.
const ArgoPath = "/argo/v1/verdict"

// ErrNoGate means that the named gate does not exist.
var ErrNoGate = errors.New("no such ReleaseGate")

// Gates answers for a gate without changing it.
type Gates interface {
	// Verdict is Pending unless the gate has decided the pods with that template hash, as they are now.
	Verdict(ctx context.Context, namespace, gate, hash string) (v1alpha1.Verdict, error)
}

// ArgoQuestion is the template's arguments. They come in a body because Argo escapes them for JSON and not for URLs.
type ArgoQuestion struct {
	Namespace string `json:"namespace"`
	Gate      string `json:"gate"`
	Hash      string `json:"hash"`
}

// ArgoAnswer repeats the hash, so that the template can check whom the verdict is about.
type ArgoAnswer struct {
	Verdict v1alpha1.Verdict `json:"verdict"`
	Hash    string           `json:"hash"`
}

// GateHandler serves the routes of deployment tools. They need no credential and reveal only a verdict.
//
// It uses no ServeMux, which answers some paths with a redirect that Argo would follow.
func GateHandler(gates Gates, log *slog.Logger) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != ArgoPath || r.Method != http.MethodPost {
			refuse(w, http.StatusNotFound, "Argo Rollouts should POST to "+ArgoPath)
			return
		}
		var question ArgoQuestion
		err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, 4096), &question)
		if err != nil || question.Namespace == "" || question.Gate == "" || question.Hash == "" {
			refuse(w, http.StatusBadRequest, "the body needs namespace, gate and hash")
			return
		}
		verdict, err := gates.Verdict(r.Context(), question.Namespace, question.Gate, question.Hash)
		switch {
		case errors.Is(err, ErrNoGate):
			refuse(w, http.StatusNotFound, err.Error())
		case err != nil:
			log.Warn("a gate cannot answer", "namespace", question.Namespace, "gate", question.Gate, "cause", err)
			refuse(w, http.StatusServiceUnavailable, "the gate cannot answer now")
		default:
			respond(w, http.StatusOK, ArgoAnswer{Verdict: verdict, Hash: question.Hash})
		}
	})
}
