package ui

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/strict"
)

const maxBodyBytes = 1 << 20

// badRequest is an error that the user can put right.
type badRequest struct{ error }

func refused(format string, args ...any) error { return badRequest{fmt.Errorf(format, args...)} }

type refusal struct {
	Error string `json:"error"`
}

// route serves what a function returns, as JSON.
func route[T any](answer func(*http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// An exam takes as long as its judge does. It ends when its page is closed.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
		if value, err := answer(r); err != nil {
			respond(w, statusOf(err), refusal{err.Error()})
		} else {
			respond(w, http.StatusOK, value)
		}
	})
}

func routeWithBody[B, T any](answer func(*http.Request, B) (T, error)) http.Handler {
	return http.MaxBytesHandler(route(func(r *http.Request) (none T, err error) {
		var body B
		if err := json.UnmarshalRead(r.Body, &body, json.RejectUnknownMembers(true)); err != nil {
			return none, badRequest{err}
		}
		return answer(r, body)
	}), maxBodyBytes)
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, store.ErrNotFound), apierrors.IsNotFound(err):
		return http.StatusNotFound
	case apierrors.IsForbidden(err):
		return http.StatusForbidden
	case errors.As(err, new(badRequest)), errors.As(err, new(label.Refusals)), errors.As(err, new(strict.Problems)),
		errors.Is(err, store.ErrBadQueue), errors.Is(err, store.ErrBadCursor):
		return http.StatusBadRequest
	default:
		return http.StatusInternalServerError
	}
}

// rawAsText sends an agent's JSON as a string. A browser that parsed it would round large numbers and reorder keys.
func rawAsText(encoder *jsontext.Encoder, value jsontext.Value) error {
	return encoder.WriteToken(jsontext.String(string(value)))
}

func respond[T any](w http.ResponseWriter, status int, value T) {
	body, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true), json.WithMarshalers(json.MarshalToFunc(rawAsText)))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body) // the page has been left
}
