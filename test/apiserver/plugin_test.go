package apiserver

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

// laptop is a shell with kubectl, evalatch and the plugin, in an empty folder. Its user is the ServiceAccount ann.
type laptop struct {
	*kube.Namespace
	dir string
	env []string
	// intercept may answer in the API server's place.
	intercept *atomic.Pointer[func(w http.ResponseWriter, r *http.Request, next http.Handler)]
}

func newLaptop(n *kube.Namespace, clusterRoles ...string) laptop {
	l := laptop{Namespace: n, dir: n.T.TempDir(), intercept: new(atomic.Pointer[func(http.ResponseWriter, *http.Request, http.Handler)])}
	applyAccess(n)
	n.Apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: ann}}")
	for _, role := range clusterRoles {
		l.grant(role)
	}
	token := &authenticationv1.TokenRequest{}
	n.Must(api.SubResource("token").Create(n.T.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: n.Name, Name: "ann"}}, token))

	front, server := l.front(), running.api
	kubeconfig := filepath.Join(n.T.TempDir(), "kubeconfig")
	n.Must(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			"front":  {Server: front.URL, CertificateAuthorityData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})},
			"direct": {Server: server.Host, CertificateAuthorityData: server.CAData},
		},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{
			"ann": {Token: token.Status.Token}, "admin": {ClientCertificateData: server.CertData, ClientKeyData: server.KeyData}, "nobody": {},
		},
		Contexts: map[string]*clientcmdapi.Context{
			"ann": {Cluster: "front", AuthInfo: "ann", Namespace: n.Name}, "admin": {Cluster: "direct", AuthInfo: "admin", Namespace: n.Name},
		},
		CurrentContext: "ann",
	}, kubeconfig))

	binary, err := buildCLI()
	n.Must(err)
	bin := n.T.TempDir()
	for _, name := range []string{"evalatch", "kubectl-evalatch", "kubectl_complete-evalatch"} {
		n.Must(os.Symlink(binary, filepath.Join(bin, name)))
	}
	path := strings.Join([]string{bin, running.assets, os.Getenv("PATH")}, string(os.PathListSeparator))
	l.env = []string{"PATH=" + path, "KUBECONFIG=" + kubeconfig, "HOME=" + n.T.TempDir(), "TOKEN=" + token.Status.Token}
	return l
}

// front stands before the API server, which will not proxy to a Service on loopback.
func (l laptop) front() *httptest.Server {
	proxyTo := func(address string, transport http.RoundTripper) http.Handler {
		to, err := url.Parse(address)
		l.Must(err)
		return &httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(to) }}
	}
	anonymous, err := rest.TransportFor(rest.AnonymousClientConfig(running.api))
	l.Must(err)
	const service = "/api/v1/namespaces/evalatch-system/services/https:evalatch:8443/proxy"
	routes := http.NewServeMux()
	routes.Handle("/", proxyTo(running.api.Host, anonymous))
	routes.Handle(service+"/", http.StripPrefix(service, proxyTo("https://"+running.shards, archiveWith(l.Namespace, "").Transport)))
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := l.intercept.Load(); intercept != nil {
			(*intercept)(w, r, routes)
		} else {
			routes.ServeHTTP(w, r)
		}
	}))
	l.T.Cleanup(front.Close)
	return front
}

func (l laptop) grant(clusterRole string) {
	l.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: ann-%[1]s},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}, subjects: [{kind: ServiceAccount, name: ann}]}`, clusterRole)
}

func (l laptop) write(name, content string) {
	l.Must(os.WriteFile(filepath.Join(l.dir, name), []byte(content), 0o600))
}

// sh starts one command, as if it were pasted.
func (l laptop) sh(format string, args ...any) *invocation {
	stderr, err := os.CreateTemp(l.T.TempDir(), "stderr")
	l.Must(err)
	i := &invocation{Namespace: l.Namespace, stderr: stderr.Name()}
	i.cmd = exec.CommandContext(l.T.Context(), "sh", "-c", "exec "+fmt.Sprintf(format, args...))
	i.cmd.Dir, i.cmd.Env, i.cmd.Stdout, i.cmd.Stderr = l.dir, l.env, &i.stdout, stderr
	l.Must(i.cmd.Start())
	l.Must(stderr.Close())
	return i
}

func decoded[T any](n *kube.Namespace, text string) (value T) {
	n.T.Helper()
	n.Must(json.Unmarshal([]byte(text), &value))
	return value
}

func TestEachKindOfCredentialReachesTheCluster(t *testing.T) {
	w := newWorkload(inParallel(t), "")
	l := newLaptop(w.Namespace, "evalatch-viewer")
	ann := "system:serviceaccount:" + w.Name + ":ann"
	for _, name := range []string{"evalatch", "kubectl evalatch"} {
		for _, flags := range []string{
			"--context admin", "--cluster direct --user admin", "--cluster direct", "--context admin --as " + ann,
			`--cluster direct --user nobody --token "$TOKEN" --request-timeout 1m`,
		} {
			l.sh("%s gate list %s", name, flags).exits(0, "VERDICT", "support")
		}
		l.sh("%s gate list --context admin --as bob --as-group guests", name).exits(3, `User "bob" cannot list`)
		l.sh("%s gate list -A", name).exits(3, "forbidden")
		l.sh("%s list gates -A --context admin", name).exits(0, w.Name)
		l.sh("%s gate status suppor", name).exits(3, `did you mean "support"`)
	}
	if gates := decoded[[]v1alpha1.ReleaseGate](w.Namespace, l.sh("kubectl evalatch gate list -o json").exits(0)); len(gates) != 1 {
		t.Errorf("the namespace has one gate, and the list %d", len(gates))
	}
	l.sh("kubectl evalatch submit --help").exits(0, "  kubectl evalatch submit -f FILE", "  kubectl evalatch submit -f dataset.yaml")
	l.sh("kubectl evalatch gate status").exits(3, "see kubectl evalatch gate status --help")
	l.sh("kubectl evalatch list runs").exits(0, "no run was found")
	l.sh("evalatch list runs").exits(3, "there is no store")
}

func TestNamesAreCompleted(t *testing.T) {
	w := newWorkload(inParallel(t), "")
	l := newLaptop(w.Namespace, "evalatch-viewer", "evalatch-reader", "evalatch-writer")
	w.release("one", "")
	run := w.awaitRun()
	kube.Await(w.Namespace, "support", "lists its version", func(d *v1alpha1.EvalDataset) bool { return len(d.Status.Versions) > 0 })
	l.sh("kubectl evalatch queue add unhappy --feedback down").exits(0)
	l.write("cases.yaml", datasetOf("local", "v7", "hello"))
	l.sh("evalatch run -f cases.yaml --target %s", w.agent.URL).exits(0)
	l.sh("evalatch queue add here --feedback down").exits(0)

	for line, want := range map[string]string{
		"kubectl __complete evalatch gate st":                                  "status",
		"kubectl __complete evalatch gate status ''":                           "support",
		"kubectl __complete evalatch gate approve -n default ''":               "",
		"kubectl __complete evalatch report s":                                 run,
		"kubectl __complete evalatch queue show ''":                            "unhappy",
		"kubectl __complete evalatch dataset export ''":                        "support@v1",
		"kubectl __complete evalatch regrade ''":                               "local",
		"evalatch __complete follow ''":                                        run,
		"evalatch __complete gate status --context a":                          "admin ann",
		"evalatch __complete gate status --cluster ''":                         "direct front",
		"evalatch __complete gate status --context admin -n " + w.Name:         w.Name,
		"evalatch __complete submit -o ''":                                     "json yaml",
		"evalatch __complete compare local ''":                                 "local",
		"evalatch __complete trace show --remote --run ''":                     run,
		"evalatch __complete dataset diff ''":                                  "local@v7",
		"evalatch __complete list runs --dataset ''":                           "local",
		"evalatch __complete label export --queue ''":                          "here",
		"evalatch __complete report --store missing.db ''":                     "",
		"evalatch __complete gate status --context admin --as bob --as bob ''": "",
	} {
		var names []string
		for offered := range strings.Lines(l.sh("%s", line).exits(0)) {
			if name, _, _ := strings.Cut(strings.TrimSpace(offered), "\t"); !strings.HasPrefix(name, ":") {
				names = append(names, name)
			}
		}
		if !slices.Equal(names, strings.Fields(want)) {
			t.Errorf("%s offers %q, want %q", line, names, want)
		}
	}
}
