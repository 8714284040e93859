// Package apiserver tests the whole operator, under its own roles, against a real API server.
// There is no kubelet, so the tests play the pods.
package apiserver

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/operator"
	"github.com/evalatch/evalatch/test/kube"
)

var (
	api     client.Client
	running operatorProcess
)

func TestMain(m *testing.M) {
	if err := withAPIServer(m); err != nil {
		log.Fatal(err)
	}
}

func withAPIServer(m *testing.M) (err error) {
	ctrl.SetLogger(logr.Discard())
	find := exec.CommandContext(context.Background(), "../../hack/envtest.sh")
	find.Stderr = os.Stderr
	assets, err := find.Output()
	if err != nil {
		return err
	}
	environment := &envtest.Environment{
		BinaryAssetsDirectory: string(bytes.TrimSpace(assets)), UseExistingCluster: new(false),
		CRDDirectoryPaths: []string{"../../config/crd/bases", "testdata"}, ErrorIfCRDPathMissing: true,
		ControlPlaneStartTimeout: 2 * time.Minute,
	}
	admin, err := environment.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, environment.Stop()) }()
	scheme, err := cluster.NewScheme()
	if err != nil {
		return err
	}
	if api, err = client.New(admin, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	if err := installRoles(environment); err != nil {
		return err
	}

	if running.folder, err = os.MkdirTemp("", "evalatch-"); err != nil {
		return err
	}
	running.assets = environment.BinaryAssetsDirectory
	running.api = rest.CopyConfig(admin)
	running.api.Impersonate.UserName = "system:serviceaccount:evalatch-system:evalatch"
	if err := running.start(); err != nil {
		return err
	}
	m.Run()
	return errors.Join(running.stop(), os.RemoveAll(running.folder))
}

func installRoles(environment *envtest.Environment) error {
	admin, err := environment.AddUser(envtest.User{Name: "admin", Groups: []string{"system:masters"}}, nil)
	if err != nil {
		return err
	}
	kubectl, err := admin.Kubectl()
	if err != nil {
		return err
	}
	for _, args := range []string{"create namespace evalatch-system", "apply -k ../../config/rbac"} {
		if _, complaint, err := kubectl.Run(strings.Fields(args)...); err != nil {
			return fmt.Errorf("kubectl %s: %w: %s", args, err, complaint)
		}
	}
	return nil
}

// operatorProcess keeps its addresses when it is started again. It serves all namespaces, so a test that stops it is not parallel.
type operatorProcess struct {
	api                          *rest.Config
	folder, assets               string
	shards, otlp, gates, metrics string
	stop                         func() error
	// tune, unless nil, changes the options. Such an operator may stop by itself, which stop then tells.
	tune  func(*operator.Options)
	ended <-chan struct{}
}

func (o *operatorProcess) start() error {
	ctx, cancel := context.WithCancel(context.Background())
	var listen net.ListenConfig
	shards, shardsErr := listen.Listen(ctx, "tcp", cmp.Or(o.shards, "127.0.0.1:0"))
	otlp, otlpErr := listen.Listen(ctx, "tcp", cmp.Or(o.otlp, "127.0.0.1:0"))
	gates, gatesErr := listen.Listen(ctx, "tcp", cmp.Or(o.gates, "127.0.0.1:0"))
	metrics, metricsErr := listen.Listen(ctx, "tcp", cmp.Or(o.metrics, "127.0.0.1:0"))
	if err := errors.Join(shardsErr, otlpErr, gatesErr, metricsErr); err != nil {
		cancel()
		return err
	}
	o.shards, o.otlp, o.gates, o.metrics = shards.Addr().String(), otlp.Addr().String(), gates.Addr().String(), metrics.Addr().String()
	options := operator.Options{
		Namespace: "evalatch-system", StorePath: filepath.Join(o.folder, "store", "evalatch.db"), Retention: time.Hour,
		ShardImage: "evalatch:test", ShardURL: "https://" + o.shards, Shards: shards, OTLP: otlp, Gates: gates, Metrics: metrics,
		NotifyHosts: []string{"127.0.0.1"}, SourceHosts: []string{"127.0.0.1"},
		Log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	}
	if o.tune != nil {
		o.tune(&options)
	}
	var err error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err = operator.Run(ctx, o.api, options); ctx.Err() == nil && o.tune == nil {
			log.Fatal("the operator stopped by itself: ", err)
		}
	}()
	o.ended, o.stop = ended, func() error {
		cancel()
		<-ended
		return err
	}
	return nil
}

// whileAway stops the operator for the length of a function.
func whileAway(n *kube.Namespace, meanwhile func()) {
	n.Must(running.stop())
	defer func() { n.Must(running.start()) }()
	meanwhile()
}

func loseStore(n *kube.Namespace) { n.Must(os.RemoveAll(filepath.Join(running.folder, "store"))) }

func inParallel(t *testing.T) *kube.Namespace {
	t.Parallel()
	return kube.NewNamespace(t, api)
}
