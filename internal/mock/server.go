package mock

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/evalatch/evalatch/internal/target"
)

// The fixed paths, for an agent that connects once and names the trial in each call.
const (
	MCPPath  = "/mcp"
	HTTPPath = "/tools"
)

// MaxOffered is the most tools that the fixed paths list.
const MaxOffered = 1000

// SessionHeader names a call's trial by its session id.
const SessionHeader = "Evalatch-Session"

const (
	trialsPath = "/trials/"
	// The server knows at least this many keys of closed trials. A call with an older one counts as untied.
	rememberedKeys = 1 << 16
)

// key is one of the ways in which a call names its trial.
type key struct {
	kind  keyKind
	value string
}

type keyKind int

const (
	byURL keyKind = iota
	bySession
	byTrace
)

// Server serves the mocks of all open trials.
type Server struct {
	mux *http.ServeMux
	mcp func() http.Handler

	mu   sync.RWMutex
	open map[key]*Trial
	// closed holds hashes of keys in two generations, the newer first.
	closed  [2]map[uint64]struct{}
	seed    maphash.Seed
	offered map[string]*tool
}

// NewServer returns a server with no trials.
func NewServer() *Server {
	s := &Server{mux: http.NewServeMux(), open: map[key]*Trial{}, seed: maphash.MakeSeed(), offered: map[string]*tool{}}
	s.mcp = sync.OnceValue(s.newMCPHandler)
	for _, root := range []string{"", trialsPath + "{trial}"} {
		s.mux.HandleFunc(root+MCPPath, s.serveMCP)
		s.mux.HandleFunc(root+MCPPath+"/{$}", s.serveMCP)
		s.mux.HandleFunc("GET "+root+HTTPPath, s.serveList)
		s.mux.HandleFunc("GET "+root+HTTPPath+"/{$}", s.serveList)
		s.mux.HandleFunc("POST "+root+HTTPPath+"/{name...}", s.serveCall)
	}
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Offer adds mocks to those that the fixed paths list. Of two with one name, the first stays.
func (s *Server) Offer(tools *Tools) {
	if tools == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, tool := range tools.mocks {
		if s.offered[tool.name] == nil && len(s.offered) <= MaxOffered {
			s.offered[tool.name] = tool
		}
	}
}

// Open starts a trial, which the caller must close. baseURL is where the agent reaches this server.
// tools may be nil: the trial's calls to the fixed paths are then still its own, and cast no doubt on others.
func (s *Server) Open(tools *Tools, sessionID, traceID, baseURL string) *Trial {
	tools = cmp.Or(tools, &Tools{})
	secret := rand.Text()
	t := &Trial{
		server: s, tools: tools, closed: make(chan struct{}), state: tools.initial, used: map[*reply]int32{},
		keys: []key{{byURL, secret}, {bySession, sessionID}, {byTrace, strings.ToLower(traceID)}},
	}
	t.keys = slices.DeleteFunc(t.keys, func(k key) bool { return k.value == "" })
	if len(tools.mocks) > 0 {
		root := strings.TrimSuffix(baseURL, "/") + trialsPath + secret
		t.urls = target.ToolURLs{MCP: root + MCPPath, HTTP: root + HTTPPath}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range t.keys {
		if other := s.open[key]; other != nil {
			t.distrust(errSharedID)
			other.distrust(errSharedID)
		}
		s.open[key] = t
	}
	return t
}

// forget is false if the trial was closed before.
func (s *Server) forget(t *Trial) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open[t.keys[0]] != t {
		return false
	}
	if s.closed[0] == nil || len(s.closed[0]) >= rememberedKeys {
		s.closed = [2]map[uint64]struct{}{{}, s.closed[0]}
	}
	for _, key := range t.keys {
		if s.open[key] == t {
			delete(s.open, key)
		}
		if key.kind != byURL {
			s.closed[0][maphash.Comparable(s.seed, key)] = struct{}{}
		}
	}
	return true
}

var (
	errSharedID = errors.New("two open trials have one session or trace id, so their calls to the mocks cannot be told apart")
	errUntied   = errors.New("a call to the mock tools could not be tied to a trial; have the agent use the tool URLs that come with each request, " +
		"or pass on the request's traceparent, as a header or in params._meta, or send its session id in the header " + SessionHeader)
	errTwoTrials = errors.New("a call to the mock tools named two trials; its URL, traceparent and " + SessionHeader +
		" header must all come from the request that the agent is working on, and none be kept from an earlier one")
)

// keysOf collects what a request says about its trial. traceparents are those found in its body.
func keysOf(r *http.Request, traceparents ...string) []key {
	var keys []key
	if secret := r.PathValue("trial"); secret != "" {
		keys = append(keys, key{byURL, secret})
	}
	for _, session := range r.Header.Values(SessionHeader) {
		keys = append(keys, key{bySession, session})
	}
	for _, traceparent := range slices.Concat(r.Header.Values("Traceparent"), traceparents) {
		if fields := strings.SplitN(traceparent, "-", 4); len(fields) == 4 {
			keys = append(keys, key{byTrace, strings.ToLower(fields[1])})
		}
	}
	return keys
}

// named returns the open trials that the keys name, and whether they name a closed one.
// An id that was never ours, as of a trace that the agent began itself, says nothing.
func (s *Server) named(keys []key) (open []*Trial, closed bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, key := range keys {
		if t := s.open[key]; t != nil {
			if !slices.Contains(open, t) {
				open = append(open, t)
			}
			continue
		}
		hash := maphash.Comparable(s.seed, key)
		_, newer := s.closed[0][hash]
		_, older := s.closed[1][hash]
		closed = closed || newer || older || key.kind == byURL
	}
	return open, closed
}

// tie finds a call's one trial. If there is none it returns the refusal, having cast doubt on every trial that may have lost the call.
func (s *Server) tie(keys []key) (*Trial, answer) {
	open, closed := s.named(keys)
	reason := errTwoTrials
	switch {
	case len(open) == 1 && !closed:
		return open[0], answer{}
	case len(open) == 0 && closed:
		return nil, trialEnded
	case len(open) == 0:
		reason = errUntied
	}
	// An agent that mixes up two trials may as well have been working on a third.
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, t := range s.open {
		t.distrust(reason)
	}
	return nil, failed(http.StatusBadRequest, reason.Error())
}

// lose notes a call that could not be read, and so is missing from its trial's record.
func (s *Server) lose(keys []key, reason error) {
	if t, _ := s.tie(keys); t != nil {
		t.distrust(reason)
	}
}

// list gives a trial's own mocks at its own URL. The fixed paths add all that were offered, since an agent may ask only once.
func (s *Server) list(r *http.Request, keys []key) ([]*tool, answer) {
	open, _ := s.named(keys)
	if r.PathValue("trial") != "" {
		if open, _ = s.named(keys[:1]); len(open) == 0 {
			return nil, trialEnded
		}
		return open[0].tools.mocks, answer{}
	}
	if len(open) == 0 && mayBeRebound(r) {
		return nil, failed(http.StatusForbidden, "on a loopback address the tools are listed only for localhost or an IP address, or for a request that names its trial")
	}
	s.mu.RLock()
	tools := maps.Clone(s.offered)
	s.mu.RUnlock()
	if len(tools) > MaxOffered {
		return nil, failed(http.StatusForbidden, fmt.Sprintf("the scenarios have more than %d mock tools between them; use the tool URLs that come with each request", MaxOffered))
	}
	if len(open) == 1 {
		for _, tool := range open[0].tools.mocks {
			tools[tool.name] = tool
		}
	}
	return slices.SortedFunc(maps.Values(tools), func(a, b *tool) int { return strings.Compare(a.name, b.name) }), answer{}
}
