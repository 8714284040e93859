//go:build e2e && linux

package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/test/kube"
)

var fleetFolder = flag.String("fleet", "", "a folder that keeps BenchmarkFleet's etcd and store, so that they are filled only once")

// BenchmarkFleet restarts the operator's binary on 1,000 gates and 5,000 finished runs. It needs no cluster, but starts an API server.
func BenchmarkFleet(b *testing.B) {
	const idleFor = 20 * time.Second
	n, folder := &kube.Namespace{T: b}, cmp.Or(*fleetFolder, b.TempDir())
	n.Must(os.MkdirAll(folder, 0o700))
	plane := &envtest.Environment{
		CRDDirectoryPaths:        []string{"config/crd/bases", "test/apiserver/testdata/rollouts.yaml", "test/e2e/testdata/canaries.yaml"},
		ControlPlane:             envtest.ControlPlane{Etcd: &envtest.Etcd{DataDir: filepath.Join(folder, "etcd")}},
		ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute, UseExistingCluster: new(false),
	}
	_, err := plane.Start()
	n.Must(err)
	b.Cleanup(func() { n.Must(plane.Stop()) })
	kubeconfig, store := filepath.Join(folder, "kubeconfig"), filepath.Join(folder, "store.db")
	n.Must(os.WriteFile(kubeconfig, plane.KubeConfig, 0o600))
	b.Setenv("KUBECONFIG", kubeconfig)
	connect(b)
	if _, err := os.Stat(store); err != nil {
		fillFleet(n, store)
	}
	// The first start writes the statuses of the datasets, and has the API server fill its own caches.
	first := startBinary(n, store)
	awaitRest(first.Process.Pid)
	first.stop()
	members := listFleet(n)
	control := controlPlaneCPU()

	var operator binary
	ready := timed(func() {
		operator = startBinary(n, store)
		kube.Eventually(n, "a gate answers", func() (string, bool) { return operator.ask(members[1]) })
	})
	pid, readyCPU := operator.Process.Pid, usageOf(operator.Process.Pid).cpuSeconds
	figure("1,000 gates and 5,000 runs: ready and answering", "goal: 10 s", "%.1f s", ready.Seconds())
	figure("  CPU until then: the operator + the control plane", "", "%.1f s + %.1f s", readyCPU, controlPlaneCPU()-control)
	awaitRest(pid)
	started := usageOf(pid)
	control = controlPlaneCPU()

	times := map[string][]time.Duration{}
	for _, m := range members {
		route := fmt.Sprintf("  %s's route, %s", m.tool(), m.verdict)
		times[route] = append(times[route], timed(func() {
			if reply, right := operator.ask(m); !right {
				b.Fatalf("%+v is answered with %s", m, reply)
			}
		}))
	}
	for _, tool := range []string{"Argo", "Flagger"} {
		for _, verdict := range []v1alpha1.Verdict{v1alpha1.VerdictPassed, v1alpha1.VerdictFailed} {
			route := fmt.Sprintf("  %s's route, %s", tool, verdict)
			figure(route, "goal: p99 10 ms", "p99 %.1f ms, median %.1f ms", percentile(times[route], 99).Seconds()*1e3, percentile(times[route], 50).Seconds()*1e3)
		}
	}
	answered := usageOf(pid)
	figure("  CPU for one answer: the operator + the control plane", "", "%.1f ms + %.1f ms",
		(answered.cpuSeconds-started.cpuSeconds)*1e3/fleetGates, (controlPlaneCPU()-control)*1e3/fleetGates)

	var scrapes []time.Duration
	var page string
	for range 5 {
		scrapes = append(scrapes, timed(func() { _, page = fetch(b, http.MethodGet, operator.metrics+"/metrics", "") }))
	}
	figure("  a scrape of /metrics", "", "%.2f s, %.2f s CPU, %d series", percentile(scrapes, 50).Seconds(),
		(usageOf(pid).cpuSeconds-answered.cpuSeconds)/float64(len(scrapes)), strings.Count(page, "\n")-strings.Count(page, "\n#"))

	time.Sleep(idleFor)
	_, page = fetch(b, http.MethodGet, operator.metrics+"/metrics", "")
	reconciled := func(kind string) int {
		return sumOf(page, `controller_runtime_reconcile_total\{controller="`+kind+`",result="(success|requeue_after)"`)
	}
	reads := sumOf(page, `rest_client_requests_total\{.*method="GET"`)
	if reconciled("releasegate") < fleetGates || reconciled("evalrun") < fleetGates*releasesOfEach || reads == 0 {
		b.Fatalf("the operator has reconciled only %d gates and %d runs, with %d reads", reconciled("releasegate"), reconciled("evalrun"), reads)
	}
	figure("  API writes since the restart, with "+idleFor.String()+" idle", "goal: 0", "%d", sumOf(page, `rest_client_requests_total\{`)-reads)
	figure("  peak of the operator", "goal: 200 MB", "%d MB; %d MB before any call", usageOf(pid).peakMB, started.peakMB)
}

// controlPlaneCPU is what this process's API server and etcd have used.
func controlPlaneCPU() (seconds float64) {
	for _, pid := range processes(os.Getenv("KUBEBUILDER_ASSETS")) {
		process, _ := procfs.NewProc(pid)
		if stat, err := process.Stat(); err == nil && stat.PPID == os.Getpid() {
			seconds += stat.CPUTime()
		}
	}
	return seconds
}

// sumOf adds up the samples whose line starts with the pattern.
func sumOf(page, pattern string) (sum int) {
	for _, match := range regexp.MustCompile(`(?m)^`+pattern+`.* (\d+)$`).FindAllStringSubmatch(page, -1) {
		value, _ := strconv.Atoi(match[len(match)-1])
		sum += value
	}
	return sum
}

// binary is the operator as a process of its own.
type binary struct {
	*exec.Cmd
	t              testing.TB
	gates, metrics string
}

// startBinary returns when the operator is ready. Its memory limit is the chart's.
func startBinary(n *kube.Namespace, store string) binary {
	health, gates, metrics := freeAddress(n), freeAddress(n), freeAddress(n)
	log, err := os.Create(store + ".log")
	n.Must(err)
	defer func() { n.Must(log.Close()) }()
	operator := binary{exec.CommandContext(n.T.Context(), os.Getenv("EVALATCH")+"-operator", "--store", store, "--namespace=default",
		"--shard-image=none", "--shard-address=127.0.0.1:0", "--otlp-address=127.0.0.1:0",
		"--health-address", health, "--gate-address", gates, "--metrics-address", metrics), n.T, "http://" + gates, "http://" + metrics}
	operator.Env, operator.Stderr = append(os.Environ(), fmt.Sprint("MEMORY_LIMIT=", 1<<30)), log
	n.Must(operator.Start())
	n.T.Cleanup(operator.stop)
	kube.Eventually(n, "the operator is ready", func() (string, bool) {
		status, _ := fetch(n.T, http.MethodGet, "http://"+health+"/readyz", "")
		return read(n.T, log.Name()), status == http.StatusOK
	})
	return operator
}

func (o binary) stop() {
	_ = o.Process.Signal(syscall.SIGTERM) // it may have been stopped before
	_ = o.Wait()
}

// ask says whether the gate's tool hears the verdict that the gate was given.
func (o binary) ask(m member) (reply string, right bool) {
	path, question := server.ArgoPath, fmt.Sprintf(`{"namespace": %q, "gate": %q, "hash": %q}`, m.namespace, m.name, m.hash)
	if m.tool() == "Flagger" {
		path, question = server.FlaggerPath+"passed", fmt.Sprintf(`{"namespace": %q, "name": %q}`, m.namespace, m.name)
	}
	_, reply = fetch(o.t, http.MethodPost, o.gates+path, question)
	return reply, strings.Contains(reply, fmt.Sprintf(`"verdict":%q`, m.verdict))
}

func freeAddress(n *kube.Namespace) string {
	listener, err := new(net.ListenConfig).Listen(n.T.Context(), "tcp", "127.0.0.1:0")
	n.Must(err)
	n.Must(listener.Close())
	return listener.Addr().String()
}
