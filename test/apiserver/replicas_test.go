package apiserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/operator"
	"github.com/evalatch/evalatch/internal/otlp"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/kube"
	"github.com/evalatch/evalatch/test/postgres"
)

// pair is two replicas on one database. Shards and the tests' helpers call the follower.
type pair struct {
	*kube.Namespace
	system           *kube.Namespace
	database         string
	leader, follower *operatorProcess
	// cutOff keeps the leader from the API server.
	cutOff atomic.Bool
	log    lockedLog
}

type lockedLog struct {
	sync.Mutex
	text strings.Builder
}

func (l *lockedLog) Write(line []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(line)
}

func (l *lockedLog) String() string {
	l.Lock()
	defer l.Unlock()
	return l.text.String()
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func startPair(t *testing.T) *pair {
	p := &pair{database: postgres.Database(t)}
	p.Namespace, p.system = replaceOperator(t)
	t.Cleanup(func() {
		p.Must(p.system.Client.DeleteAllOf(context.Background(), &coordinationv1.Lease{}))
		if log := p.log.String(); strings.Contains(log, postgres.Password) || t.Failed() {
			t.Errorf("the replicas' log, which must not hold the password:\n%s", log)
		}
	})
	as := func(pod string) func(*operator.Options) {
		return func(options *operator.Options) {
			options.Pod, options.PodIP, options.Postgres = pod, "127.0.0.1", p.database
			options.Log = slog.New(slog.NewTextHandler(&p.log, nil)).With("replica", pod)
			if p.follower != nil {
				options.ShardURL = "https://" + p.follower.shards
			}
		}
	}
	p.follower = startOperator(p.Namespace, as("follower"))
	p.awaitHolder("follower")
	running.api = rest.CopyConfig(running.api)
	running.api.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if p.cutOff.Load() {
				return nil, errors.New("the test has cut this replica off")
			}
			return next.RoundTrip(request)
		})
	})
	p.leader = startOperator(p.Namespace, as("leader"))

	// The first steps down, and comes back as the follower.
	p.Must(p.follower.stop())
	if holder := p.holder(); strings.HasPrefix(holder, "follower") {
		t.Fatalf("a replica that was stopped still holds the Lease: %s", holder)
	}
	p.awaitHolder("leader")
	p.Must(p.follower.start())
	running = *p.follower
	p.exportGets("application/json", "", "200 ")
	return p
}

func (p *pair) holder() string {
	return *kube.Get[coordinationv1.Lease](p.system, operator.LeaseName).Spec.HolderIdentity
}

func (p *pair) awaitHolder(pod string) {
	p.T.Helper()
	kube.Eventually(p.Namespace, pod+" holds the Lease", func() (string, bool) { return p.holder(), strings.HasPrefix(p.holder(), pod+",") })
}

func (p *pair) awaitDeposed(cause string) {
	p.T.Helper()
	kube.Eventually(p.Namespace, "the leader stops by itself", func() (string, bool) {
		select {
		case <-p.leader.ended:
			return "", true
		default:
			return p.holder(), false
		}
	})
	if err := p.leader.stop(); !errors.Is(err, operator.ErrDeposed) || !strings.Contains(err.Error(), cause) {
		p.T.Fatalf("the leader stopped with %v", err)
	}
}

// exportGets waits until an empty export, of production if it names a namespace, gets that HTTP status and gRPC status.
func (p *pair) exportGets(format, namespace, want string) {
	p.T.Helper()
	path, body := "/v1/traces", []byte("{}")
	if format == "application/grpc" {
		path, body = "/opentelemetry.proto.collector.trace.v1.TraceService/Export", make([]byte, 5)
	}
	kube.Eventually(p.Namespace, "an export gets "+want, func() (string, bool) {
		request, err := http.NewRequestWithContext(p.T.Context(), http.MethodPost, "https://"+running.otlp+path, bytes.NewReader(body))
		p.Must(err)
		if request.Header.Set("Content-Type", format); namespace != "" {
			request.Header.Set(otlp.NamespaceHeader, namespace)
		}
		response, err := (&http.Transport{TLSClientConfig: trusting(publishedBundle(p.system)), ForceAttemptHTTP2: true, DisableKeepAlives: true}).RoundTrip(request)
		if err != nil {
			return err.Error(), false
		}
		_, err = io.Copy(io.Discard, response.Body)
		p.Must(errors.Join(err, response.Body.Close()))
		got := fmt.Sprint(response.StatusCode, " ", response.Header.Get("Grpc-Status"), response.Trailer.Get("Grpc-Status"))
		return got, got == want
	})
}

func TestAFollowerServesWhatTheLeaderDoes(t *testing.T) {
	p := startPair(t)
	w := newWorkload(p.Namespace, "")
	w.release("one", "")
	w.argoHears("one", v1alpha1.VerdictPending)
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	w.argoHears("one", v1alpha1.VerdictPassed)

	// Every alert takes the max over replicas, which is sound only if they say the same.
	shown := awaitSamples(p.Namespace, `evalatch_gate_verdict{gate="support",NS,verdict="Passed"} 1`)
	follows := strings.Contains(scrape(p.Namespace), "\nevalatch_leader 0")
	running = *p.leader
	if awaitSamples(p.Namespace, shown...); !follows || !strings.Contains(scrape(p.Namespace), "\nevalatch_leader 1") {
		t.Error("evalatch_leader should be 1 on the leader, and 0 on the follower")
	}
	running = *p.follower

	// Asked at once, before the gate's status or any cache has caught up.
	w.point("two")
	w.argoHears("one", v1alpha1.VerdictPending)

	applyAccess(p.Namespace)
	p.exportGets("application/grpc", "", "200 0")
	p.exportGets("application/grpc", p.Name, "200 16")
	p.exportGets("application/json", p.Name, "401 ")
	if status := exportAnswer(p.Namespace, p.Name, collectorToken(p.Namespace), 1, "hi"); status != http.StatusOK {
		t.Errorf("a collector got %d", status)
	}
	reader := archiveWith(p.Namespace, accountToken(p.Namespace, "evalatch-reader", server.UserAudience))
	kube.Eventually(p.Namespace, "the follower serves the trace", func() (int, bool) {
		page, err := reader.Traces(t.Context(), store.TraceQuery{})
		p.Must(err)
		return len(page.Items), len(page.Items) == 1
	})

	labelled, _, labelAll := expertGate(kube.NewNamespace(t, api))
	labelAll(trace.Fail)
	if labelled.GateSays("support", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure); strings.Contains(p.log.String(), "not told") {
		t.Error("the label did not wake the gate")
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+running.shards+"/replica/v1/wake/"+p.Name, nil)
	p.Must(err)
	response, err := reader.Transport.RoundTrip(request)
	p.Must(err)
	if p.Must(response.Body.Close()); response.StatusCode != http.StatusForbidden {
		t.Errorf("one who is no replica, calling the replicas' route through a follower, got %s", response.Status)
	}
}

func TestARunOutlastsALeaderThatIsCutOff(t *testing.T) {
	p := startPair(t)
	finish := startPausedRun(p.Namespace)
	p.cutOff.Store(true)
	p.awaitDeposed("could not be renewed")
	p.awaitHolder("follower")
	p.RunSays("run", v1alpha1.ReasonRunning)
	finish()
}

func TestALeaderTakesBackARunThatADeposedOneOpenedLate(t *testing.T) {
	p := startPair(t)
	finish := startPausedRun(p.Namespace)
	records, err := store.Open(t.Context(), p.database)
	p.Must(err)
	_, err = records.Recover(t.Context(), string(kube.Get[v1alpha1.EvalRun](p.Namespace, "run").UID), func(*engine.Record) {})
	p.Must(errors.Join(err, records.Close()))
	finish()
}

func TestWithoutALeaderCallersRetryAndNothingNewIsCleared(t *testing.T) {
	p := startPair(t)
	w := newWorkload(p.Namespace, "")
	w.Apply(promptWith, "a", "first")
	time.Sleep(time.Second) // the API keeps whole seconds, and the pod must be younger than its ConfigMap
	pod := w.release("one", "envFrom: [{configMapRef: {name: prompt}}]")
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)

	// The Lease names a replica that is gone, and whose addresses the follower has now.
	gone := "gone," + p.follower.shards + "," + p.follower.otlp
	p.system.Patch(kube.Get[coordinationv1.Lease](p.system, operator.LeaseName), fmt.Sprintf(`{"spec": {"holderIdentity": %q, "leaseDurationSeconds": 3600}}`, gone))
	if p.awaitDeposed("has gone to"); p.holder() != gone {
		t.Fatalf("the deposed leader changed the Lease to %q", p.holder())
	}
	kube.Throughout(p.Namespace, 3*time.Second, "callers are asked to retry", func() (string, bool) {
		p.exportGets("application/json", "", "503 ")
		p.exportGets("application/grpc", "", "200 14")
		return p.holder(), p.holder() == gone
	})
	w.argoHears("one", v1alpha1.VerdictPassed)

	// Only a leader records what a pod started with, or freezes a version.
	records, err := store.Open(t.Context(), p.database)
	p.Must(err)
	defer func() { p.Must(records.Close()) }()
	second := w.addPod("one", "sha256:aa")
	p.Must(client.IgnoreNotFound(api.Delete(t.Context(), pod, client.GracePeriodSeconds(0))))
	applySampleDataset(p.Namespace, "version: v1", "version: v2", "id: refund-", "id: renamed-")
	kube.Throughout(p.Namespace, time.Second, "Argo hears Pending", func() (v1alpha1.Verdict, bool) {
		verdict := w.ask("one")
		return verdict, verdict == v1alpha1.VerdictPending
	})
	versions, err := records.Versions(t.Context(), p.Name, "support")
	p.Must(err)
	if _, err := records.PodConfig(t.Context(), string(second.UID)); !errors.Is(err, store.ErrNotFound) || len(versions) != 1 {
		t.Errorf("the follower has written: the pod's record gives %v, and the versions are %v", err, versions)
	}

	p.system.Delete(kube.Get[coordinationv1.Lease](p.system, operator.LeaseName))
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	w.argoHears("one", v1alpha1.VerdictPassed)
	if calls := w.agent.answered.Load(); calls != 42 {
		t.Errorf("two runs took %d calls", calls)
	}
}
