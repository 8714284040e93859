package operator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/otlp"
	"github.com/evalatch/evalatch/internal/server"
)

const (
	wakePath    = "/replica/v1/wake/"
	wakeTimeout = 5 * time.Second
	// wakeAllEvery bounds the delay when a follower's word of new labels is lost.
	wakeAllEvery = time.Minute
)

var errNoLeader = errors.New("no replica is known to lead")

// everywhere is a task of every replica. The manager runs any other on the leader alone.
type everywhere func(context.Context) error

func (task everywhere) Start(ctx context.Context) error { return task(ctx) }
func (everywhere) NeedLeaderElection() bool             { return false }

// role is what a replica does with the calls that only the leader can answer.
type role struct {
	// election is nil on SQLite, whose one replica always leads.
	election *election
	elected  <-chan struct{}
	toLeader *http.Transport
	log      *slog.Logger
}

func newRole(mgr ctrl.Manager, e *election, authority *cluster.Authority, log *slog.Logger) *role {
	return &role{e, mgr.Elected(), &http.Transport{
		DialTLSContext: dialReplica(authority), ForceAttemptHTTP2: true, DisableCompression: true,
		// Each trial in flight may be waiting for spans. The leader keeps an idle connection for longer.
		MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute,
		// A node that is lost closes no connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 10 * time.Second},
	}, log}
}

func (r *role) leads() bool {
	if r.election == nil {
		return true
	}
	select {
	case <-r.elected:
		return r.election.term.Err() == nil
	default:
		return false
	}
}

// setUp has a follower fill the caches that the controllers will, so that it can answer for gates when it is ready, and take over at once.
func (r *role) setUp(ctx context.Context, mgr ctrl.Manager, wake func(namespace string)) error {
	if r.election == nil {
		return nil
	}
	for _, kind := range []client.Object{
		&v1alpha1.ReleaseDecision{}, &appsv1.Deployment{}, &appsv1.ReplicaSet{}, &batchv1.Job{}, &corev1.Pod{}, cluster.ConfigMapMetadata(),
	} {
		if _, err := mgr.GetCache().GetInformer(ctx, kind); err != nil {
			return err
		}
	}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		wait.Until(func() { wake(metav1.NamespaceAll) }, wakeAllEvery, ctx.Done())
		return nil
	}))
}

// shardRoutes has the leader answer shards, and hear from followers of new labels.
func (r *role) shardRoutes(own http.Handler, wake func(namespace string)) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", r.onLeader(own, func(leader replica) string { return leader.shards }, server.Postpone))
	// This route is never handed on, which would lend its caller the follower's certificate.
	mux.HandleFunc("POST "+wakePath+"{namespace}", func(w http.ResponseWriter, request *http.Request) {
		switch {
		case !server.FromReplica(request):
			http.Error(w, "only replicas call this route", http.StatusForbidden)
		case !r.leads():
			server.Postpone(w, request, "this replica does not lead")
		default:
			wake(request.PathValue("namespace"))
		}
	})
	return mux
}

func (r *role) otlpRoutes(own http.Handler) http.Handler {
	return r.onLeader(own, func(leader replica) string { return leader.otlp }, otlp.Postpone)
}

// onLeader hands a call on as it came, so that the leader judges the caller's own credential.
func (r *role) onLeader(own http.Handler, port func(replica) string, postpone func(http.ResponseWriter, *http.Request, string)) http.Handler {
	const away = "the leading replica cannot be reached now; call again"
	proxy := &httputil.ReverseProxy{
		Transport: r.toLeader, ErrorLog: slog.NewLogLogger(r.log.Handler(), slog.LevelWarn),
		Rewrite: func(call *httputil.ProxyRequest) {
			call.Out.URL.Scheme, call.Out.URL.Host = "https", port(r.election.leader())
			call.SetXForwarded() // the leader paces the caller, and not this replica
		},
		ErrorHandler: func(w http.ResponseWriter, request *http.Request, err error) {
			if request.Context().Err() == nil {
				r.log.Warn("a call was not handed to the leader", "cause", err)
			}
			postpone(w, request, away)
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch {
		case r.leads():
			own.ServeHTTP(w, request)
		// A call is handed on once, so that two replicas which each take the other for the leader make no loop.
		case server.FromReplica(request) || r.election.leader() == replica{}:
			postpone(w, request, away)
		default:
			proxy.ServeHTTP(w, request)
		}
	})
}

// waking gives a function that wakes a namespace's gates wherever they are reconciled. It need not succeed,
// since a leader looks at all gates when it starts and at wakeAllEvery.
func (r *role) waking(wake func(namespace string)) func(namespace string) {
	return func(namespace string) {
		if r.leads() {
			wake(namespace)
		} else if err := r.tellLeader(namespace); err != nil {
			r.log.Warn("the leader was not told of new labels, and will find them later", "namespace", namespace, "cause", err)
		}
	}
}

func (r *role) tellLeader(namespace string) error {
	leader := r.election.leader()
	if leader == (replica{}) {
		return errNoLeader
	}
	ctx, cancel := context.WithTimeout(context.Background(), wakeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+leader.shards+wakePath+namespace, nil)
	if err != nil {
		return err
	}
	response, err := r.toLeader.RoundTrip(request)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s", leader.pod, response.Status)
	}
	return errors.Join(err, response.Body.Close())
}
