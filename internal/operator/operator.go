// Package operator joins the store, the controllers and the listeners into one process.
package operator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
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
	if err := run(ctx, api, &options); ctx.Err() == nil || !errors.Is(err, ctx.Err()) {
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
	records, err := store.Open(ctx, options.StorePath)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, records.Close()) }()

	scheme, err := cluster.NewScheme()
	if err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(api, ctrl.Options{
		Scheme: scheme, Cache: options.Scope.Cache(cluster.CacheOptions()), Logger: logr.FromSlogHandler(options.Log.Handler()),
		Client:  client.Options{Cache: &client.CacheOptions{Unstructured: true}},
		Metrics: metricsserver.Options{BindAddress: "0"}, HealthProbeBindAddress: options.HealthAddress,
		// The names are unique in one manager, and tests start several in one process.
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	if err != nil {
		return err
	}
	if err := wire(ctx, mgr, records, options); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func wire(ctx context.Context, mgr ctrl.Manager, records *store.Store, options *Options) error {
	cached, live := mgr.GetClient(), mgr.GetAPIReader()
	hosts, err := notify.ParseHosts(options.NotifyHosts)
	if err != nil {
		return fmt.Errorf("--notify-hosts: %w", err)
	}
	sourceHosts, err := notify.ParseHosts(options.SourceHosts)
	if err != nil {
		return fmt.Errorf("--source-hosts: %w", err)
	}
	authority, err := cluster.LoadAuthority(ctx, cached, live, options.Namespace)
	if err != nil {
		return err
	}
	// Only exporters need the copy, so gates go on without it.
	if err := publishAuthority(ctx, cached, live, options.Namespace, authority); err != nil {
		options.Log.Warn("the CA certificate was not published", "cause", err)
	}
	certificate, err := issue(options.ShardURL, authority)
	if err != nil {
		return err
	}
	template, err := shardTemplate(ctx, live, options, authority)
	if err != nil {
		return err
	}

	api := controllers.API{Client: cached, Events: mgr.GetEventRecorder("evalatch")}
	counters := metrics.NewProduction()
	datasets, workloads := cluster.NewDatasets(live, records, artifact.NewFetcher(sourceHosts.Allow)), cluster.NewWorkloads(live, records)
	coordinators := &cluster.Coordinators{Store: records, Datasets: datasets, Workloads: workloads, Cached: cached, Evaluated: counters.Evaluated}
	coordinators.Slots = cluster.NewSlots(options.Runs, cached)
	gates := cluster.NewGates(options.Scope.Reader(cached), options.Scope.Reader(live), records, datasets, workloads)
	shards := &cluster.Shards{Client: cached, Live: live, Workloads: workloads, Template: template}
	tokens, receiver := cluster.NewTokens(cached, options.Scope.Reader(live)), otlp.NewReceiver()
	shardRoutes := server.WithTraces(server.ShardHandler(tokens, coordinators, options.Log), tokens, coordinators, receiver, options.Log)
	gateReconciler := &controllers.ReleaseGateReconciler{API: api, Gates: gates, Shards: shards}
	access := options.Scope.Authorizer(cluster.NewAccess(cached))
	traces := &intake.Intake{Store: records, Pipeline: cluster.NewPipelines(cached).Of, Retention: options.Traces, Observer: counters, Log: options.Log}
	receiver.TakeProduction(cluster.GuardedIntake{Intake: traces, Access: access})
	userAPI := &server.UserAPI{Archive: records.Archive, Authorizer: access, Importer: traces, Log: options.Log, OnChange: gateReconciler.LabelsChanged}
	return errors.Join(
		(&controllers.EvalDatasetReconciler{API: api, Datasets: datasets}).SetupWithManager(ctx, mgr),
		(&controllers.EvalRunReconciler{API: api, Coordinators: coordinators, Shards: shards, Retention: options.Retention}).SetupWithManager(ctx, mgr),
		gateReconciler.SetupWithManager(ctx, mgr),
		(&controllers.NotificationReconciler{API: api, Live: live, Store: records, Sender: notify.NewSender(hosts)}).SetupWithManager(mgr),
		(&controllers.OnlineJudgeReconciler{API: api, Store: records, Evaluated: counters.Evaluated}).SetupWithManager(mgr),
		mgr.Add(traces),
		mgr.Add(serve(behindTLS(options.Shards, &certificate), userAPI.Handler(shardRoutes))),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			return otlp.Serve(ctx, behindTLS(options.OTLP, &certificate, "h2", "http/1.1"), receiver)
		})),
		mgr.Add(serve(options.Gates, server.GateHandler(gates, options.Log))),
		mgr.Add(serve(options.Metrics, metrics.Handler(objectsIn(cached, counters), ctrlmetrics.Registry, options.Log))),
		mgr.Add(sweeper{cached, records, options.Log}),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("started", started(mgr)),
	)
}

// objectsIn shares the cache's memory, since a scrape would otherwise copy every retained run.
func objectsIn(cached client.Reader, counters *metrics.Production) func(context.Context) (*metrics.Objects, error) {
	return func(ctx context.Context) (*metrics.Objects, error) {
		datasets, runs, gates := &v1alpha1.EvalDatasetList{}, &v1alpha1.EvalRunList{}, &v1alpha1.ReleaseGateList{}
		for _, list := range []client.ObjectList{datasets, gates, runs} {
			if err := cached.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
				return nil, err
			}
		}
		return &metrics.Objects{Datasets: datasets.Items, Runs: runs.Items, Gates: gates.Items, Production: counters}, nil
	}
}

func serve(listener net.Listener, handler http.Handler) manager.RunnableFunc {
	return func(ctx context.Context) error { return server.Serve(ctx, listener, handler) }
}

// started holds once the caches have synced. With one replica and no election, that is when the manager counts as elected.
func started(mgr ctrl.Manager) healthz.Checker {
	return func(*http.Request) error {
		select {
		case <-mgr.Elected():
			return nil
		default:
			return errors.New("the caches have not synced yet")
		}
	}
}
