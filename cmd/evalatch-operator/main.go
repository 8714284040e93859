// Command evalatch-operator reconciles EvalDatasets, EvalRuns and ReleaseGates.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
	_ "golang.org/x/crypto/x509roots/fallback" // webhooks need CA roots, and the image has none of its own
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/evalatch/evalatch/internal/artifact"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/heap"
	"github.com/evalatch/evalatch/internal/operator"
	"github.com/evalatch/evalatch/internal/version"
)

func main() {
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	ctrl.SetLogger(logr.FromSlogHandler(log.Handler()))
	klog.SetSlogLogger(log)
	if err := run(log); err != nil {
		log.Error("the operator has stopped", "cause", err)
		os.Exit(1)
	}
}

func run(log *slog.Logger) error {
	options := operator.Options{Pod: os.Getenv("POD_NAME"), PodIP: os.Getenv("POD_IP"), Log: log}
	flag.StringVar(&options.Namespace, "namespace", cmp.Or(os.Getenv("POD_NAMESPACE"), "evalatch-system"), "the namespace of the operator's Service and CA")
	flag.StringVar(&options.StorePath, "store", "/data/evalatch.db", "the SQLite file, unless $"+postgresVariable+" is set")
	flag.DurationVar(&options.CALifetime, "ca-lifetime", cluster.DefaultCALifetime, "how long each new CA lasts; its successor is made halfway")
	flag.StringVar(&options.ShardImage, "shard-image", "", "the shards' image (default: that of the pod $POD_NAME)")
	flag.StringVar(&options.ShardURL, "shard-url", "", "where shards call (default https://evalatch.NAMESPACE.svc:8443)")
	flag.StringVar(&options.HealthAddress, "health-address", ":8081", "where /healthz and /readyz are served")
	flag.DurationVar(&options.Retention, "retention", 30*24*time.Hour, "how long an EvalRun is kept after it ends; 0 keeps all")
	flag.DurationVar(&options.Traces.Age, "trace-retention", 30*24*time.Hour, "how long a production trace is kept; 0 sets no age")
	flag.StringVar((*string)(&options.Scope), "watch-namespace", "", "the one namespace to serve (default: all)")
	flag.IntVar(&options.Runs.Total, "max-runs", 200, "the most runs that go on at once; 0 sets no cap")
	flag.IntVar(&options.Runs.PerNamespace, "max-runs-per-namespace", 20, "the most runs that go on at once in one namespace; 0 sets no cap")
	traceRoom := resource.QuantityValue{Quantity: resource.MustParse("2Gi")}
	flag.Var(&traceRoom, "trace-size", "the most that the production traces of all namespaces take in the store")
	shardAddress := flag.String("shard-address", ":8443", "where shards are served, with TLS")
	otlpAddress := flag.String("otlp-address", ":4317", "where spans are received over HTTP and gRPC, with TLS")
	gateAddress := flag.String("gate-address", ":8080", "where deployment tools are served, without TLS")
	metricsAddress := flag.String("metrics-address", ":8082", "where /metrics is served, without TLS")
	flag.Func("notify-hosts", "the hosts that gates may send webhooks to, separated by commas: NAME, NAME:PORT or *.DOMAIN", func(hosts string) error {
		options.NotifyHosts = strings.FieldsFunc(hosts, func(r rune) bool { return r == ',' })
		return nil
	})
	sourceHosts := flag.String("source-hosts", artifact.DefaultHost, "the hosts of Flux's source-controller, separated by commas: NAME or NAME:PORT")
	flag.Parse()
	options.SourceHosts = strings.FieldsFunc(*sourceHosts, func(r rune) bool { return r == ',' })
	if min(options.Runs.Total, options.Runs.PerNamespace) < 0 {
		return errors.New("--max-runs and --max-runs-per-namespace must not be negative; give 0 for no cap")
	}
	if options.Retention < 0 {
		return fmt.Errorf("--retention is %s; give 0 to keep all runs", options.Retention)
	}
	if options.Traces.Bytes = traceRoom.Value(); options.Traces.Age < 0 || options.Traces.Bytes <= 0 {
		return errors.New("--trace-retention must not be negative, and --trace-size must be above 0")
	}
	if options.CALifetime < time.Hour {
		return fmt.Errorf("--ca-lifetime is %s; give 1h or more", options.CALifetime)
	}
	if err := chooseStore(&options); err != nil {
		return err
	}
	options.ShardURL = cmp.Or(options.ShardURL, fmt.Sprintf("https://evalatch.%s.svc:8443", options.Namespace))

	heap.Pace(heap.ForOperator)
	// Near the limit, even that much of a large dataset's garbage would get the pod killed. SQLite needs the rest.
	if limit, err := strconv.ParseInt(os.Getenv("MEMORY_LIMIT"), 10, 64); err == nil {
		debug.SetMemoryLimit(limit / 4 * 3)
	}

	api, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	ctx := ctrl.SetupSignalHandler()
	var listen net.ListenConfig
	if options.Shards, err = listen.Listen(ctx, "tcp", *shardAddress); err != nil {
		return err
	}
	if options.OTLP, err = listen.Listen(ctx, "tcp", *otlpAddress); err != nil {
		return err
	}
	if options.Gates, err = listen.Listen(ctx, "tcp", *gateAddress); err != nil {
		return err
	}
	if options.Metrics, err = listen.Listen(ctx, "tcp", *metricsAddress); err != nil {
		return err
	}
	log.Info("starting", "version", version.String())
	return operator.Run(ctx, api, options)
}
