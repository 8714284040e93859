// Package operator joins the store, the controllers and the listeners into one process.
package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/controllers"
	"github.com/evalatch/evalatch/internal/artifact"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/intake"
	"github.com/evalatch/evalatch/internal/metrics"
	"github.com/evalatch/evalatch/internal/notify"
	"github.com/evalatch/evalatch/internal/otlp"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/slots"
	"github.com/evalatch/evalatch/internal/store"
)

// Options configure an operator.
type Options struct {
	// Namespace and Pod are the operator's own.
	Namespace, Pod string
	StorePath      string
	// Postgres is a URL that takes StorePath's place. Replicas that share one elect a leader, and reach each other at their PodIP.
	Postgres, PodIP string
	// CALifetime and CAClock have defaults.
	CALifetime time.Duration
	CAClock    clock.Clock
	// ShardImage is taken from Pod if it is empty.
	ShardImage string
	// ShardURL leads from a shard's pod to Shards.
	ShardURL string
	// Shards, OTLP, Gates and Metrics are closed when Run returns.
	Shards, OTLP, Gates, Metrics net.Listener
	// HealthAddress serves /healthz and /readyz, unless it is empty.
	HealthAddress string
	Retention     time.Duration
	// Traces bounds the production traces that are kept.
	Traces store.TraceRetention
	// NotifyHosts are those that gates may send webhooks to.
	NotifyHosts []string
	// SourceHosts are those that Flux artifacts are fetched from.
	SourceHosts []string
	// Scope is the one namespace that is served, or empty for all.
	Scope cluster.Scope
	// Runs caps the runs that go on at once.
	Runs slots.Caps
	Log  *slog.Logger
}

// Run runs the operator until ctx ends. That is no error, even while it is starting.
func Run(ctx context.Context, api *rest.Config, options Options) error {
	options.CAClock = cmp.Or[clock.Clock](options.CAClock, clock.RealClock{})
	// A cache calls it a timeout when the wait for it is cut off.
	if err := run(ctx, api, &options); ctx.Err() == nil || (!errors.Is(err, ctx.Err()) && !apierrors.IsTimeout(err)) {
		return err
	}
	return nil
}

func run(ctx context.Context, api *rest.Config, options *Options) (err error) {
	defer func() {
		for _, listener := range []net.Listener{options.Shards, options.OTLP, options.Gates, options.Metrics} {
			_ = listener.Close()
		}
	}()
	records, err := store.Open(ctx, cmp.Or(options.Postgres, options.StorePath))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, records.Close()) }()

	scheme, err := cluster.NewScheme()
	if err != nil {
		return err
	}
	objects := &earlyCache{}
	settings := ctrl.Options{
		NewCache: objects.build,
		Scheme:   scheme, Cache: options.Scope.Cache(cluster.CacheOptions()), Logger: logr.FromSlogHandler(options.Log.Handler()),
		Client:  client.Options{Cache: &client.CacheOptions{Unstructured: true}},
		Metrics: metricsserver.Options{BindAddress: "0"}, HealthProbeBindAddress: options.HealthAddress,
		// The names are unique in one manager, and tests start several in one process.
		Controller: config.Controller{SkipNameValidation: new(true)},
	}
	var election *election
	if options.Postgres != "" {
		if election, err = holdElection(api, options, &settings); err != nil {
			return err
		}
	}
	mgr, err := ctrl.NewManager(cluster.Shallow(api), settings)
	if err != nil {
		return err
	}
	defer objects.start(ctx)()
	if err := wire(ctx, mgr, records, election, options); err != nil {
		return err
	}
	if election != nil {
		return election.run(ctx, mgr)
	}
	return mgr.Start(ctx)
}

func wire(ctx context.Context, mgr ctrl.Manager, records *store.Store, election *election, options *Options) error {
	cached, live := mgr.GetClient(), mgr.GetAPIReader()
	hosts, err := notify.ParseHosts(options.NotifyHosts)
	if err != nil {
		return fmt.Errorf("--notify-hosts: %w", err)
	}
	sourceHosts, err := notify.ParseHosts(options.SourceHosts)
	if err != nil {
		return fmt.Errorf("--source-hosts: %w", err)
	}
	authority, renewal, err := loadAuthority(ctx, cached, live, options)
	if err != nil {
		return err
	}
	template, err := shardTemplate(ctx, live, options)
	if err != nil {
		return err
	}

	role := newRole(mgr, election, authority, options.Log)
	api := controllers.API{Client: cached, Events: mgr.GetEventRecorder("evalatch")}
	lastLoss, err := reportLosses(ctx, cached, records, api.Events, options)
	if err != nil {
		return err
	}
	counters := metrics.NewProduction()
	datasets := cluster.NewDatasets(live, records, artifact.NewFetcher(sourceHosts.Allow), role.leads)
	workloads := cluster.NewWorkloads(live, records, role.leads)
	coordinators := &cluster.Coordinators{Store: records, Datasets: datasets, Workloads: workloads, Cached: cached, Evaluated: counters.Evaluated}
	coordinators.Slots = cluster.NewSlots(options.Runs, cached)
	gates := cluster.NewGates(options.Scope.Reader(cached), options.Scope.Reader(live), mgr.GetScheme(), records, datasets, workloads)
	shards := &cluster.Shards{Client: cached, Live: live, Workloads: workloads, Template: template, Authority: authority}
	pace := server.NewPace()
	tokens, receiver := pace.Shards(cluster.NewTokens(cached, options.Scope.Reader(live))), otlp.NewReceiver()
	shardRoutes := server.WithTraces(server.ShardHandler(tokens, coordinators, options.Log), tokens, coordinators, receiver, options.Log)
	gateReconciler := &controllers.ReleaseGateReconciler{API: api, Gates: gates, Shards: shards}
	access := pace.Users(options.Scope.Authorizer(cluster.NewAccess(cached)))
	traces := &intake.Intake{Store: records, Pipeline: cluster.NewPipelines(cached).Of, Retention: options.Traces, Observer: counters, Log: options.Log}
	receiver.TakeProduction(cluster.GuardedIntake{Intake: traces, Access: access})
	wake := gateReconciler.LabelsChanged
	userAPI := &server.UserAPI{Archive: records.Archive, Authorizer: access, Importer: traces, Log: options.Log, OnChange: role.waking(wake)}
	return errors.Join(
		(&controllers.EvalDatasetReconciler{API: api, Datasets: datasets}).SetupWithManager(ctx, mgr),
		(&controllers.EvalRunReconciler{API: api, Coordinators: coordinators, Shards: shards, Retention: options.Retention}).SetupWithManager(ctx, mgr),
		gateReconciler.SetupWithManager(ctx, mgr),
		(&controllers.NotificationReconciler{API: api, Live: live, Store: records, Sender: notify.NewSender(hosts)}).SetupWithManager(mgr),
		(&controllers.OnlineJudgeReconciler{API: api, Store: records, Evaluated: counters.Evaluated}).SetupWithManager(mgr),
		mgr.Add(traces),
		role.setUp(ctx, mgr, wake),
		mgr.Add(renewal),
		mgr.Add(serve(behindTLS(options.Shards, authority), userAPI.Handler(role.shardRoutes(shardRoutes, wake)))),
		mgr.Add(everywhere(func(ctx context.Context) error {
			return otlp.Serve(ctx, behindTLS(options.OTLP, authority, eitherHTTP...), server.WithAddress(role.otlpRoutes(receiver)))
		})),
		mgr.Add(serve(options.Gates, server.GateHandler(pace.Gates(gates), options.Log))),
		mgr.Add(serve(options.Metrics, metrics.Handler(objectsIn(cached, counters, role.leads, lastLoss), ctrlmetrics.Registry, options.Log))),
		mgr.Add(sweeper{cached, records, options.Log}),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		readyOnceSynced(mgr),
	)
}

// objectsIn shares the cache's memory, since a scrape would otherwise copy every retained run.
func objectsIn(cached client.Reader, counters *metrics.Production, leads func() bool, lastLoss time.Time) func(context.Context) (*metrics.Objects, error) {
	return func(ctx context.Context) (*metrics.Objects, error) {
		datasets, runs, gates := &v1alpha1.EvalDatasetList{}, &v1alpha1.EvalRunList{}, &v1alpha1.ReleaseGateList{}
		for _, list := range []client.ObjectList{datasets, gates, runs} {
			if err := cached.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
				return nil, err
			}
		}
		return &metrics.Objects{Datasets: datasets.Items, Runs: runs.Items, Gates: gates.Items, Production: counters, Leads: leads(), LastLoss: lastLoss}, nil
	}
}

func serve(listener net.Listener, handler http.Handler) everywhere {
	return func(ctx context.Context) error { return server.Serve(ctx, listener, server.WithAddress(handler)) }
}

// readyOnceSynced does not wait for the lead. The manager starts its tasks when the caches have synced.
func readyOnceSynced(mgr ctrl.Manager) error {
	var synced atomic.Bool
	return errors.Join(
		mgr.Add(everywhere(func(context.Context) error {
			synced.Store(true)
			return nil
		})),
		mgr.AddReadyzCheck("started", func(*http.Request) error {
			if !synced.Load() {
				return errors.New("the caches have not synced yet")
			}
			return nil
		}),
	)
}
