package server

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// The errors of Gates that mean a mistake in the caller's wiring. Any other is an outage.
var (
	ErrNoGate    = errors.New("no such ReleaseGate")
	ErrWrongGate = errors.New("the ReleaseGate does not judge the Deployment of such a Canary")
)

// Gates answers for a gate without changing its verdict.
type Gates interface {
	// Verdict is Pending unless the gate has decided the pods with that template hash, as they are now.
	Verdict(ctx context.Context, namespace, gate, hash string) (v1alpha1.Verdict, error)
	// Standing is that of the pods of a Flagger Canary's Deployment, as they are now.
	Standing(ctx context.Context, namespace, gate, canary string) (Standing, error)
}

// GateHandler serves the routes of deployment tools. They need no credential and reveal only a verdict.
// Each tool has its own, because the same status code means different things to them.
//
// It uses no ServeMux, which answers some paths with a redirect that Argo would follow.
func GateHandler(gates Gates, log *slog.Logger) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var err error
		hook, forFlagger := strings.CutPrefix(r.URL.Path, FlaggerPath)
		switch approves := flaggerHooks[hook]; {
		case r.Method == http.MethodPost && r.URL.Path == ArgoPath:
			err = answerArgo(w, r, gates)
		case r.Method == http.MethodPost && forFlagger && approves != nil:
			err = answerFlagger(w, r, gates, approves)
		default:
			refuse(w, http.StatusNotFound, "Argo Rollouts should POST to "+ArgoPath+", and Flagger to "+FlaggerPath+"{started,passed,failed}")
		}
		switch {
		case errors.Is(err, ErrNoGate) || errors.Is(err, ErrWrongGate):
			refuse(w, http.StatusNotFound, err.Error())
		case errors.Is(err, ErrTooFast):
			refuse(w, http.StatusTooManyRequests, err.Error())
		case err != nil:
			log.Warn("a gate cannot answer", "route", r.URL.Path, "cause", err)
			refuse(w, http.StatusServiceUnavailable, "the gate cannot answer now")
		}
	})
}
