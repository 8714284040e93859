//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/demo"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/test/kube"
	"github.com/evalatch/evalatch/test/postgres"
)

const replicaCount, replicaTrials = 3, 7 * 40

func TestReplicas(t *testing.T) {
	if os.Getenv("CLUSTER_DIR") == "" {
		t.Skip("it runs PostgreSQL on the node and kills containers there, which takes E2E_CLUSTER=local")
	}
	connect(t)
	installChart(t)
	refusal, err := exec.CommandContext(t.Context(), "helm", "upgrade", "evalatch", packagedChart(), "-n", chartNamespace, "--set", "replicas=2").CombinedOutput()
	if err == nil || !strings.Contains(string(refusal), "set postgres.secret") {
		t.Fatalf("two replicas on SQLite should be refused:\n%s", refusal)
	}

	nodeIP := kubectl(t, "", "get", "nodes", "-o", `jsonpath={.items[0].status.addresses[?(@.type=="InternalIP")].address}`)
	url, ca := databaseAt(t, nodeIP)
	command(t, url+"\n", "kubectl", "-n", chartNamespace, "create", "secret", "generic", "database", "--from-file=url=/dev/stdin", "--from-literal=ca.crt="+ca)
	defer func() {
		installChart(t)
		kubectl(t, chartNamespace, "delete", "--ignore-not-found", "secret/database", "lease/evalatch")
	}()
	upgradeReplicas(t, "postgres.secret=database,postgres.caSecret=database,replicas="+fmt.Sprint(replicaCount))
	kubectl(t, chartNamespace, "get", "poddisruptionbudget/evalatch")
	// Its exit code depends on what other tests have installed.
	findings, _ := exec.CommandContext(t.Context(), os.Getenv("EVALATCH"), "doctor", "--operator-namespace", chartNamespace, "-o", "json").CombinedOutput()
	if !bytes.Contains(findings, []byte("OnPostgreSQL")) || bytes.Contains(findings, []byte("StoreNotKept")) {
		t.Errorf("doctor should not miss the volume:\n%s", findings)
	}

	t.Run("killing any one changes nothing", func(t *testing.T) {
		n := newNamespace(t)
		// The store on SQLite has never heard of these.
		defer kubectl(t, n.Name, "delete", "releasegates,evalruns,evaldatasets", "--all")
		defer func() {
			logs := kubectl(t, chartNamespace, "logs", "-l", "app.kubernetes.io/component=operator", "--prefix", "--tail=-1", "--ignore-errors")
			if strings.Contains(logs+kubectl(t, chartNamespace, "get", "pods", "-o", "yaml"), postgres.Password) || t.Failed() {
				t.Errorf("neither a pod nor its log may hold the password; the logs end:\n%s", logs[max(0, len(logs)-8000):])
			}
		}()
		replicasAreKilled(n, nodeIP)
	})
}

// databaseAt starts a PostgreSQL that the node's pods can reach, with TLS only.
func databaseAt(t *testing.T, nodeIP string) (url, ca string) {
	n := &kube.Namespace{T: t}
	certificate, key, err := certutil.GenerateSelfSignedCertKey(nodeIP, nil, nil)
	n.Must(err)
	folder, err := os.MkdirTemp("", "evalatch-tls-") // the server's user cannot enter the test's own
	n.Must(err)
	t.Cleanup(func() { n.Must(os.RemoveAll(folder)) })
	const nobody = 65534
	n.Must(os.Chown(folder, nobody, nobody))
	settings := []string{"listen_addresses = '127.0.0.1," + nodeIP + "'", "ssl = on"}
	for setting, content := range map[string][]byte{"ssl_cert_file": certificate, "ssl_key_file": key, "hba_file": []byte("hostssl all all samenet scram-sha-256\n")} {
		path := filepath.Join(folder, setting)
		n.Must(errors.Join(os.WriteFile(path, content, 0o600), os.Chown(path, nobody, nobody)))
		settings = append(settings, setting+" = '"+path+"'")
	}
	return strings.Replace(postgres.Start(t, settings...).Database(t), "127.0.0.1", nodeIP, 1), string(certificate)
}

// upgradeReplicas takes the number of replicas back from kubectl scale, which other tests use.
func upgradeReplicas(t testing.TB, values string) {
	command(t, "", "helm", "upgrade", "evalatch", packagedChart(), "-n", chartNamespace, "--reuse-values", "--force-conflicts", "--set", values)
	awaitOperator(t, chartNamespace)
}

// readyReplicas waits until all are, and puts the leader first.
func readyReplicas(n *kube.Namespace) []corev1.Pod {
	n.T.Helper()
	return kube.Eventually(n, "all replicas are ready, and one leads", func() ([]corev1.Pod, bool) {
		var pods corev1.PodList
		var lease coordinationv1.Lease
		n.Must(api.List(n.T.Context(), &pods, client.InNamespace(chartNamespace), client.MatchingLabels{"app.kubernetes.io/component": "operator"}))
		n.Must(client.IgnoreNotFound(api.Get(n.T.Context(), client.ObjectKey{Namespace: chartNamespace, Name: "evalatch"}, &lease)))
		ready := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
			return pod.DeletionTimestamp != nil || len(pod.Status.ContainerStatuses) == 0 || !pod.Status.ContainerStatuses[0].Ready
		})
		leader := slices.IndexFunc(ready, func(pod corev1.Pod) bool {
			return lease.Spec.HolderIdentity != nil && strings.HasPrefix(*lease.Spec.HolderIdentity, pod.Name+",")
		})
		if leader < 0 {
			return ready, false
		}
		ready[0], ready[leader] = ready[leader], ready[0]
		return ready, len(ready) == replicaCount
	})
}

func signalContainer(t testing.TB, pod *corev1.Pod, signal string) {
	id := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	command(t, "", "ctr", "-n", "k8s.io", "tasks", "kill", "--signal", signal, id)
}

// meteredAgent misbehaves in every fifth trial, and holds the calls beyond those that it is allowed.
type meteredAgent struct{ calls, allowed atomic.Int32 }

func (a *meteredAgent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // the demo agent refuses what cannot be read
	for number := a.calls.Add(1); number > a.allowed.Load() && r.Context().Err() == nil; {
		time.Sleep(10 * time.Millisecond)
	}
	var turn struct{ Eval struct{ Trial int } }
	variant := demo.Good
	if json.Unmarshal(body, &turn) == nil && turn.Eval.Trial%5 == 0 {
		variant = demo.SkipsPermission
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	demo.Agent{Variant: variant}.ServeHTTP(w, r)
}

// askThroughout puts Argo's question to an address until stop, which fails the test unless each answer was Passed.
func askThroughout(n *kube.Namespace, host, hash string) (stop func()) {
	question := fmt.Sprintf(`{"namespace": %q, "gate": "support", "hash": %q}`, n.Name, hash)
	ask := func() (string, error) {
		caller := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
		response, err := caller.Post("http://"+net.JoinHostPort(host, "8080")+server.ArgoPath, "application/json", strings.NewReader(question))
		if err != nil {
			return "", err
		}
		defer func() { _ = response.Body.Close() }()
		answer, err := io.ReadAll(response.Body)
		return string(answer), err
	}
	kube.Eventually(n, host+" has heard of the verdict", func() (string, bool) {
		answer, err := ask()
		return fmt.Sprint(answer, err), strings.Contains(answer, `"Passed"`)
	})
	ctx, cancel := context.WithCancel(context.Background())
	var asking sync.WaitGroup
	asking.Go(func() {
		asked := 0
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			if answer, err := ask(); err != nil || !strings.Contains(answer, `"Passed"`) {
				n.T.Errorf("after %d times Passed, %s answered %q, %v", asked, host, answer, err)
				return
			}
			asked++
		}
		n.T.Logf("%s answered Passed %d times", host, asked)
	})
	stop = func() {
		cancel()
		asking.Wait()
	}
	n.T.Cleanup(stop)
	return stop
}

func replicasAreKilled(n *kube.Namespace, nodeIP string) {
	serveAgent(n, demoImage, "")
	n.Apply(sample(n.T, "dataset") + "---\n" + read(n.T, "config/access/access.yaml") + `---
{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseGate, metadata: {name: support},
 spec: {workload: {kind: Deployment, name: support}, run: {dataset: {name: support}, target: {port: 8080, path: /eval}}}}`)

	agent := &meteredAgent{}
	listener, err := net.Listen("tcp", net.JoinHostPort(nodeIP, "0"))
	n.Must(err)
	served := &httptest.Server{Listener: listener, Config: &http.Server{Handler: agent}}
	served.Start()
	defer served.Close()
	defer agent.allowed.Store(1 << 30)
	const run = `{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: %s},
		spec: {dataset: {name: support}, target: {url: %q}, trials: 40, shards: 2, concurrency: 4, trialTimeout: 10m}}`
	agent.allowed.Store(replicaTrials)
	n.Apply(run, "undisturbed", served.URL)
	want := n.RunEnds("undisturbed", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure).Status
	hash := n.GateSays("support", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed).Status.Candidate.Hash

	n.Apply(run, "disturbed", served.URL)
	// Each disturbance meets trials in flight, whose results then have to get through.
	var reached int32
	advance := func() {
		agent.allowed.Add(replicaTrials / 5)
		reached += replicaTrials / 5
		awaitProgress(n, "disturbed", reached-replicaTrials/10)
	}
	kill := func(victim int, how func(*corev1.Pod)) {
		pods := readyReplicas(n)
		for i := range pods {
			if i != victim {
				defer askThroughout(n, pods[i].Status.PodIP, hash)()
			}
		}
		how(&pods[victim])
		start := time.Now()
		advance()
		n.T.Logf("the run's status moved on %s after replica %d was killed", time.Since(start).Round(time.Second), victim)
	}
	advance()
	kill(0, func(leader *corev1.Pod) {
		// Frozen it cannot step down, and with its pod gone it cannot restart and resume the lead.
		signalContainer(n.T, leader, "SIGSTOP")
		n.Must(api.Delete(n.T.Context(), leader))
		signalContainer(n.T, leader, "SIGKILL")
	})
	kill(1, func(follower *corev1.Pod) {
		signalContainer(n.T, follower, "SIGKILL")
		// The wait for all to be ready must not find its old state.
		kubectl(n.T, chartNamespace, "wait", "pod/"+follower.Name, "--timeout=2m",
			fmt.Sprintf("--for=jsonpath={.status.containerStatuses[0].restartCount}=%d", follower.Status.ContainerStatuses[0].RestartCount+1))
	})
	readyReplicas(n)
	stop := askThroughout(n, kubectl(n.T, chartNamespace, "get", "service/evalatch", "-o", "jsonpath={.spec.clusterIP}"), hash)
	upgradeReplicas(n.T, "retention=719h")
	advance()
	readyReplicas(n)
	stop()

	agent.allowed.Store(1 << 30)
	got := n.RunEnds("disturbed", want.Verdict, v1alpha1.ReasonCriticalFailure).Status
	if diff := cmp.Diff(want.Score, got.Score) + cmp.Diff(want.Trials, got.Trials); diff != "" || agent.calls.Load() != 2*replicaTrials {
		n.T.Errorf("the agent was called %d times for %d trials, and the runs differ so (-undisturbed +disturbed):\n%s", agent.calls.Load(), 2*replicaTrials, diff)
	}
	for _, pod := range readyReplicas(n) {
		tracesReadBack(n, &pod)
	}
}

func tracesReadBack(n *kube.Namespace, pod *corev1.Pod) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(kubectl(n.T, chartNamespace, "get", "configmap", "evalatch-ca", "-o", `jsonpath={.data.ca\.crt}`)))
	token := strings.TrimSpace(kubectl(n.T, n.Name, "create", "token", server.GetTraces.Account, "--audience", server.UserAudience))
	archive := &server.ArchiveClient{
		Operator: "https://" + net.JoinHostPort(pod.Status.PodIP, "8443"), Namespace: n.Name,
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "evalatch." + chartNamespace + ".svc"}},
		Token:     func(context.Context, server.Right) (string, error) { return token, nil },
	}
	run, err := archive.Run(n.T.Context(), "disturbed")
	n.Must(err)
	page, err := archive.Subjects(n.T.Context(), run, store.SubjectFilter{})
	if n.Must(err); len(page.Items) != replicaTrials {
		n.T.Fatalf("%s lists %d traces", pod.Name, len(page.Items))
	}
	subject, err := archive.Subject(n.T.Context(), page.Items[0].Trace)
	if n.Must(err); !bytes.Contains(subject.Native, []byte(`"output"`)) {
		n.T.Errorf("%s gives a trace with no output: %s", pod.Name, subject.Native)
	}
}
