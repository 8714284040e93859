package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/version"
)

const (
	// UserAudience is not the shards', so neither's token is of use for the other's routes.
	UserAudience = "api.evalatch.dev"
	// TokenHeader carries the token, since the API server's proxy strips Authorization.
	TokenHeader = "Evalatch-Token"
	// VersionPath needs no token; the metrics say as much.
	VersionPath = "/api/v1/version"

	digestHeader = "Evalatch-Digest"
	removePath   = "remove"
)

func namespacePath(namespace string) string { return "/api/v1/namespaces/" + namespace }

// Right is a verb on a resource of the group evalatch.dev that exists only in RBAC.
type Right struct {
	Verb, Resource string
	// Account is the ServiceAccount that config/access gives it to.
	Account string
}

// The rights.
var (
	GetTraces          = Right{"get", "traces", "evalatch-reader"}
	CreateLabels       = Right{"create", "labels", "evalatch-writer"}
	CreateExpertLabels = Right{"create", "expertlabels", "evalatch-expert"}
	CreateJudgments    = Right{"create", "judgments", "evalatch-writer"}
	CreateTraces       = Right{"create", "traces", "evalatch-writer"}
	CreateScores       = Right{"create", "scores", "evalatch-writer"}
)

// The refusals of an Authorizer. Any other error is an outage.
var (
	ErrUnknownToken = errors.New("the token is not valid for the audience " + UserAudience)
	ErrForbidden    = errors.New("forbidden")
)

// Authorizer finds out whose a token is, and whether they have a right in a namespace.
type Authorizer interface {
	Authorize(ctx context.Context, token, namespace string, right Right) (account string, err error)
}

// UserAPI serves each namespace's Archive. It belongs behind TLS.
type UserAPI struct {
	Archive    func(namespace string) store.Archive
	Authorizer Authorizer
	Importer   Importer
	// OnChange, unless nil, is called after labels or judgments are committed or removed. The reply waits for it.
	OnChange func(namespace string)
	Log      *slog.Logger
}

// userCall is a request that has been admitted.
type userCall struct {
	*http.Request
	w                  http.ResponseWriter
	archive            store.Archive
	namespace, account string
}

// Handler serves the API's routes, and passes the others on.
func (api *UserAPI) Handler(next http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", next)
	mux.HandleFunc("GET "+VersionPath, func(w http.ResponseWriter, _ *http.Request) { respond(w, http.StatusOK, version.String()) })
	mux.HandleFunc("/api/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusBadRequest, "this operator has no such route; use a client and an operator of the same release")
	})
	for path, read := range map[string]func(*userCall) error{
		"/runs": listRuns, "/runs/{run}": getRun, "/runs/{run}/scenarios": getContent, "/runs/{run}/traces": listSubjects,
		"/datasets/{dataset}/versions/{version}": getVersion, "/traces/{trace}": getSubject,
		"/labels": listLabels, "/judgments": listJudgments, "/scores": listScores,
		"/production": listTraces, "/production/{trace}": getTrace,
	} {
		mux.Handle("GET "+namespacePath("{namespace}")+path, api.guard(GetTraces, read))
	}
	for right, write := range map[Right]func(*userCall) error{
		CreateLabels: api.addLabels(false), CreateExpertLabels: api.addLabels(true), CreateJudgments: api.addJudgments, CreateScores: addScores,
	} {
		mux.Handle("POST "+namespacePath("{namespace}")+"/"+right.Resource, api.guard(right, write))
	}
	// Whoever can give a label can already overturn one, so withdrawing it takes no further right.
	for right, remove := range map[Right]func(*userCall) error{CreateLabels: api.removeLabels(false), CreateExpertLabels: api.removeLabels(true)} {
		mux.Handle("POST "+namespacePath("{namespace}")+"/"+right.Resource+"/"+removePath, api.guard(right, remove))
	}
	mux.Handle("POST "+namespacePath("{namespace}")+"/production", api.guard(CreateTraces, api.importTraces))
	mux.Handle("GET "+namespacePath("{namespace}")+uploadPath, api.guard(GetTraces, getUpload))
	mux.Handle("POST "+namespacePath("{namespace}")+uploadPath, api.guard(CreateUploads, addUpload))
	mux.Handle("POST "+namespacePath("{namespace}")+"/"+clustersPath, api.guard(CreateLabels, setClusters))
	api.handleQueues(mux)
	return mux
}

// guard asks for the right before a byte of the body is read.
func (api *UserAPI) guard(right Right, serve func(*userCall) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		call := &userCall{Request: r, w: w, namespace: r.PathValue("namespace")}
		var err error
		switch token := r.Header.Get(TokenHeader); {
		case token == "":
			err = statusError{http.StatusUnauthorized, "a token is required in the header " + TokenHeader}
		case len(validation.IsDNS1123Label(call.namespace)) > 0:
			err = badRequest("%.70q cannot be the name of a namespace", call.namespace)
		default:
			call.account, err = api.Authorizer.Authorize(r.Context(), token, call.namespace, right)
		}
		if err == nil {
			call.archive = api.Archive(call.namespace)
			err = serve(call)
		}
		if err != nil {
			api.fail(call, err)
		}
	}
}

// statusError is an answer of the API that is no success.
type statusError struct {
	status  int
	message string
}

func (e statusError) Error() string { return e.message }

// Is lets a client's caller treat the API as it would a store.
func (e statusError) Is(target error) bool { return sentinels[e.status] == target }

var sentinels = map[int]error{
	http.StatusNotFound: store.ErrNotFound, http.StatusUnauthorized: ErrUnknownToken, http.StatusForbidden: ErrForbidden, http.StatusTooManyRequests: ErrTooFast,
}

func badRequest(format string, args ...any) error {
	return statusError{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

// userRefusal is the body of an answer that is no success.
type userRefusal struct {
	Error    string         `json:"error"`
	Refusals label.Refusals `json:"refusals,omitempty"`
}

func (api *UserAPI) fail(call *userCall, err error) {
	status, body := http.StatusServiceUnavailable, userRefusal{Error: err.Error()}
	var known statusError
	switch {
	case errors.As(err, &known):
		status = known.status
	case errors.As(err, &body.Refusals):
		status = http.StatusUnprocessableEntity
	case errors.Is(err, store.ErrBadCursor):
		status = http.StatusBadRequest
	default:
		for code, sentinel := range sentinels {
			if errors.Is(err, sentinel) {
				status = code
			}
		}
	}
	if status == http.StatusServiceUnavailable {
		api.Log.Warn("a call to the user API failed", "path", v1alpha1.Truncate(call.URL.Path, 500), "cause", err)
		body.Error = "the operator cannot answer now; try again, or see its log"
	}
	respond(call.w, status, body, wire())
}

// wire is JSON as the kinds' tags assume it, with scenarios and traces left byte for byte as they are.
func wire() json.Options {
	return json.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.EscapeForJS(false))
}
