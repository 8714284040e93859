// Package ui is the web UI: its embedded pages, and the JSON routes that they read. It acts with its user's own rights.
package ui

import (
	"embed"
	"io/fs"
	"net/http"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/kubeapi"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/version"
)

//go:embed web
var web embed.FS

// Options say whose records the UI shows, and to whom.
type Options struct {
	Archive store.Archive
	// Cluster is nil for a local store, which has no gates.
	Cluster *kubeapi.Client
	// Place names the store's file or the namespace, and User who gives labels.
	Place, User string
	// Port is the one on loopback that the handler is served on.
	Port int
	// Token must come with every call for data.
	Token string
}

type server struct {
	Options
	loaded runCache
}

// New returns the pages and routes behind their guards.
func New(options Options) http.Handler {
	s := &server{Options: options}
	api := http.NewServeMux()
	for pattern, handler := range map[string]http.Handler{
		"GET /api/session":                 route(s.session),
		"GET /api/gates":                   route(s.gates),
		"GET /api/gates/{gate}":            route(s.gate),
		"GET /api/runs":                    route(s.runs),
		"GET /api/runs/{run}":              route(s.run),
		"GET /api/runs/{run}/grid":         route(s.grid),
		"GET /api/runs/{run}/trial":        route(s.trial),
		"GET /api/runs/{run}/unlabelled":   route(s.unlabelled),
		"GET /api/runs/{run}/calibration":  route(s.calibration),
		"POST /api/runs/{run}/calibration": route(s.examine),
		"GET /api/traces":                  route(s.search),
		"GET /api/traces/{trace}":          route(s.trace),
		"GET /api/traces/{trace}/blind":    route(s.blind),
		"POST /api/traces/{trace}/label":   routeWithBody(s.label),
		"POST /api/traces/{trace}/promote": routeWithBody(s.promote),
		"GET /api/queues":                  route(s.queues),
		"POST /api/queues":                 routeWithBody(s.addQueue),
		"GET /api/queues/{queue}":          route(s.waiting),
	} {
		api.Handle(pattern, handler)
	}

	files, _ := fs.Sub(web, "web") // the name is valid
	all := http.NewServeMux()
	all.Handle("/api/", withToken(options.Token, api))
	all.Handle("/static/", http.StripPrefix("/static", http.FileServerFS(files)))
	// Every other address is a page, which the scripts draw.
	all.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "index.html") })
	return fromOwnPages(options.Port, all)
}

// session is what every page needs.
type session struct {
	Cluster bool                    `json:"cluster"`
	Place   string                  `json:"place"`
	User    string                  `json:"user"`
	Version string                  `json:"version"`
	Causes  []v1alpha1.FailureCause `json:"causes"`
	Facets  []facet                 `json:"facets"`
}

type facet struct {
	Name    string   `json:"name"`
	Help    string   `json:"help"`
	Choices []string `json:"choices,omitempty"`
}

func (s *server) session(*http.Request) (session, error) {
	answer := session{Cluster: s.Cluster != nil, Place: s.Place, User: s.User, Version: version.String(), Causes: v1alpha1.FailureCauses}
	for _, f := range production.Facets {
		answer.Facets = append(answer.Facets, facet{f.Name, f.Help, f.Choices})
	}
	return answer, nil
}
