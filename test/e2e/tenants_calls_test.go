//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"

	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/test/kube"
)

// caller gives the status code and the body of the answer. A call with a body is a POST.
type caller func(path, body string) string

func callerOf(n *kube.Namespace, client *http.Client, base, header, value string) caller {
	return func(path, body string) string {
		method := http.MethodGet
		if body != "" {
			method = http.MethodPost
		}
		request, err := http.NewRequestWithContext(n.T.Context(), method, base+path, strings.NewReader(body))
		n.Must(err)
		request.Header.Set(header, value)
		response, err := client.Do(request)
		n.Must(err)
		defer func() { _ = response.Body.Close() }()
		answer, err := io.ReadAll(response.Body)
		n.Must(err)
		return fmt.Sprintf("%d %s", response.StatusCode, bytes.TrimSpace(answer))
	}
}

// gets waits, since a binding takes a moment to be in force.
func (call caller) gets(n *kube.Namespace, want, path, body string) string {
	n.T.Helper()
	return kube.Eventually(n, path+" gets "+want, func() (string, bool) {
		answer := call(path, body)
		return answer, strings.HasPrefix(answer, want)
	})
}

func tokenOf(n *kube.Namespace, account, audience string, flags ...string) string {
	return strings.TrimSpace(kubectl(n.T, n.Name, append([]string{"create", "token", account, "--audience", audience}, flags...)...))
}

// userAPI takes paths that start with a namespace.
func userAPI(n *kube.Namespace, token string) caller {
	config, err := ctrl.GetConfig()
	n.Must(err)
	client, err := rest.HTTPClientFor(config)
	n.Must(err)
	proxy := config.Host + "/api/v1/namespaces/" + chartNamespace + "/services/https:evalatch:8443/proxy"
	return callerOf(n, client, proxy+"/api/v1/namespaces/", server.TokenHeader, token)
}

// withEveryRight calls as an account that has all the rights of the user API in its own namespace.
func withEveryRight(n *kube.Namespace) caller {
	kubectl(n.T, n.Name, "create", "serviceaccount", "all")
	for _, role := range []string{"reader", "writer", "expert", "pusher"} {
		kubectl(n.T, n.Name, "create", "rolebinding", "all-"+role, "--clusterrole", "evalatch-api-"+role, "--serviceaccount", n.Name+":all")
	}
	return userAPI(n, tokenOf(n, "all", server.UserAudience))
}

// shardAPI takes paths that start with a run's UID. It forwards a port, since the API server's proxy strips Authorization.
func shardAPI(n *kube.Namespace, token string) caller {
	forward := exec.CommandContext(n.T.Context(), "kubectl", "-n", chartNamespace, "port-forward", "service/evalatch", ":8443")
	output, err := forward.StdoutPipe()
	n.Must(err)
	n.Must(forward.Start())
	n.T.Cleanup(func() { _ = forward.Wait() })
	first, err := bufio.NewReader(output).ReadString('\n')
	n.Must(err)
	trust := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "evalatch." + chartNamespace + ".svc"}
	trust.RootCAs.AppendCertsFromPEM([]byte(kubectl(n.T, chartNamespace, "get", "configmap/evalatch-ca", "-o", `jsonpath={.data.ca\.crt}`)))
	base := "https://" + regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(first) + "/shard/v1/runs/"
	return callerOf(n, &http.Client{Transport: &http.Transport{TLSClientConfig: trust}}, base, "Authorization", "Bearer "+token)
}

// refuses waits until kubectl, run by the user ann, fails with those words.
func refuses(n *kube.Namespace, words, input string, args ...string) {
	n.T.Helper()
	kube.Eventually(n, strings.Join(args, " ")+" is refused with "+words, func() (string, bool) {
		cmd := exec.CommandContext(n.T.Context(), "kubectl", append([]string{"-n", n.Name, "--as", "ann"}, args...)...)
		cmd.Stdin = strings.NewReader(input)
		output, err := cmd.CombinedOutput()
		return string(output), err != nil && strings.Contains(string(output), words)
	})
}

func refusesToCreate(n *kube.Namespace, words, manifest string) {
	n.T.Helper()
	refuses(n, words, "---\n"+manifest, "create", "--dry-run=server", "-f", "-")
}

func grantAnn(n *kube.Namespace, role string) {
	kubectl(n.T, n.Name, "create", "rolebinding", "ann-"+role, "--clusterrole", role, "--user", "ann")
}

// serveWitness puts one pod behind the Services "support" and "elsewhere", and returns what lists the calls that it has had.
func serveWitness(n *kube.Namespace) (calls func() string) {
	n.Apply(`{apiVersion: v1, kind: Service, metadata: {name: elsewhere}, spec: {selector: {app: support}, ports: [{port: 8080}]}}`)
	serveAgent(n, "witness:dev", "")
	return func() string { return kubectl(n.T, n.Name, "logs", "deployment/support") }
}
