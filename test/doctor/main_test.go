// Package doctor tests init and doctor against an API server of their own, which has the deployment tools' real CRDs.
package doctor

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/evalatch/evalatch/internal/operator"
)

// root is the repository, and environment leads to the built evalatch, a kubectl and the cluster.
var (
	root        string
	environment []string
)

func TestMain(m *testing.M) {
	if err := withCluster(m); err != nil {
		log.Fatal(err)
	}
}

func shell(folder, script string) (stdout string, code int, err error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(context.Background(), "sh", "-ec", script)
	cmd.Dir, cmd.Env, cmd.Stderr = folder, append(os.Environ(), environment...), &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", script, err, output, &stderr)
	}
	return strings.TrimSpace(string(output)), cmd.ProcessState.ExitCode(), err
}

func withCluster(m *testing.M) (err error) {
	ctrl.SetLogger(logr.Discard())
	if root, err = filepath.Abs("../.."); err != nil {
		return err
	}
	// go test cannot see what a child process reads. Listing the sources makes a change to them void its cached result.
	for _, dir := range []string{"config", "internal"} {
		if err := filepath.WalkDir(filepath.Join(root, dir), func(string, fs.DirEntry, error) error { return nil }); err != nil {
			return err
		}
	}
	work, err := os.MkdirTemp("", "evalatch-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(work)) }()
	found, _, err := shell(root, `
		CGO_ENABLED=0 go build -buildvcs=false -o '`+work+`' ./cmd/evalatch
		source_of() { go mod download -C "hack/$1" "$2" && go list -C "hack/$1" -m -f "{{.Dir}}/$3" "$2"; }
		hack/envtest.sh
		source_of argo-rollouts github.com/argoproj/argo-rollouts manifests/crds
		source_of flagger github.com/fluxcd/flagger artifacts/flagger/crd.yaml
		source_of flux github.com/fluxcd/kustomize-controller config/crd/bases`)
	if err != nil {
		return err
	}
	paths := strings.Split(found, "\n")
	cluster := &envtest.Environment{
		BinaryAssetsDirectory: paths[0], UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute,
		CRDDirectoryPaths: append(paths[1:], filepath.Join(root, "config/crd/bases")), ErrorIfCRDPathMissing: true,
	}
	admin, err := cluster.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()

	var listeners [4]net.Listener
	for i := range listeners {
		if listeners[i], err = new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0"); err != nil {
			return err
		}
	}
	front, err := frontOf(admin, listeners[0].Addr().String())
	if err != nil {
		return err
	}
	defer front.Close()
	kubeconfig := filepath.Join(work, "kubeconfig")
	environment = []string{"KUBECONFIG=" + kubeconfig, "KUBECACHEDIR=" + work, "PATH=" + work + ":" + paths[0] + ":" + os.Getenv("PATH")}
	if err := clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"test": {Server: front.URL}}, Contexts: map[string]*clientcmdapi.Context{"test": {Cluster: "test"}}, CurrentContext: "test",
	}, kubeconfig); err != nil {
		return err
	}
	// No controller runs here, so the statuses are played.
	if _, _, err := shell(root, `
		kubectl apply --server-side --force-conflicts -k config/default
		kubectl apply -k config/argo
		kubectl create namespace flux-system
		kubectl patch -n evalatch-system pvc/evalatch --subresource status --type merge -p '{"status": {"phase": "Bound", "capacity": {"storage": "10Gi"}}}'
		`+setReady(1)); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		ended <- operator.Run(ctx, admin, operator.Options{
			Namespace: "evalatch-system", StorePath: filepath.Join(work, "store", "evalatch.db"), Retention: time.Hour, ShardImage: "evalatch:test",
			ShardURL: "https://" + listeners[0].Addr().String(), Shards: listeners[0], OTLP: listeners[1], Gates: listeners[2], Metrics: listeners[3], Log: slog.New(slog.DiscardHandler),
		})
	}()
	m.Run()
	stop()
	return <-ended
}

func setReady(pods int) string {
	return fmt.Sprintf(`kubectl patch -n evalatch-system deployment/evalatch --subresource status --type merge -p '{"status": {"replicas": 1, "readyReplicas": %d}}'`, pods)
}

// frontOf stands before the API server, which will not proxy to a Service on loopback. Like it, it does not verify the operator's certificate.
func frontOf(admin *rest.Config, operatorAddress string) (*httptest.Server, error) {
	transport, err := rest.TransportFor(admin)
	if err != nil {
		return nil, err
	}
	api, err := url.Parse(admin.Host)
	if err != nil {
		return nil, err
	}
	const service = "/api/v1/namespaces/evalatch-system/services/https:evalatch:8443/proxy"
	routes := http.NewServeMux()
	routes.Handle("/", &httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(api) }})
	routes.Handle(service+"/", http.StripPrefix(service, &httputil.ReverseProxy{
		Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "https", Host: operatorAddress}) },
	}))
	return httptest.NewServer(routes), nil
}
