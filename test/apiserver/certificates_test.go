package apiserver

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/demo"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/operator"
	"github.com/evalatch/evalatch/test/kube"
)

func operatorsNamespace(t testing.TB) *kube.Namespace {
	return &kube.Namespace{T: t, Name: "evalatch-system", Client: client.NewNamespacedClient(api, "evalatch-system")}
}

// replaceOperator stops the usual operator until the test ends, and then puts its CA back.
func replaceOperator(t *testing.T) (n, system *kube.Namespace) {
	n, system = kube.NewNamespace(t, api), operatorsNamespace(t)
	authority := []client.Object{kube.Get[corev1.Secret](system, cluster.AuthoritySecret), kube.Get[corev1.ConfigMap](system, cluster.AuthoritySecret)}
	n.Must(running.stop())
	usual := running
	t.Cleanup(func() {
		for _, object := range authority {
			n.Must(client.IgnoreNotFound(api.Delete(context.Background(), object)))
			object.SetResourceVersion("")
			n.Must(api.Create(context.Background(), object))
		}
		running = usual
		n.Must(running.start())
	})
	return n, system
}

// startOperator starts one with other options, which lasts until the test ends.
func startOperator(n *kube.Namespace, tune func(*operator.Options)) *operatorProcess {
	o := &operatorProcess{api: running.api, folder: n.T.TempDir(), tune: tune}
	n.Must(o.start())
	n.T.Cleanup(func() { _ = o.stop() }) // a test that cares has asked already
	return o
}

// startPausedRun gets a run of 21 trials, named "run", as far as its tenth. finish has it pass with no trial made twice.
func startPausedRun(n *kube.Namespace) (finish func()) {
	var calls atomic.Int32
	resumed := make(chan struct{})
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) > 10 {
			select {
			case <-resumed:
			case <-n.T.Context().Done():
			}
		}
		demo.Agent{Variant: demo.Good}.ServeHTTP(w, r)
	}))
	n.T.Cleanup(agent.Close)
	applySampleDataset(n)
	applyRun(n, "run", agent.URL, "dataset: {name: support}, concurrency: 1, trialTimeout: 10m")
	job := jobOf(n, "run")
	startShard(n, "run")
	awaitFinishedTrials(n, "run", 10)
	return func() {
		n.T.Helper()
		if now := jobOf(n, "run"); now.UID != job.UID {
			n.T.Error("the Job was made again")
		}
		close(resumed)
		status := n.RunEnds("run", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed).Status
		if want := (v1alpha1.TrialCounts{Planned: 21, Passed: 21}); calls.Load() != 21 || *status.Trials != want {
			n.T.Errorf("after %d calls the trials are %+v", calls.Load(), *status.Trials)
		}
	}
}

func publishedBundle(system *kube.Namespace) string {
	return kube.Get[corev1.ConfigMap](system, cluster.AuthoritySecret).Data["ca.crt"]
}

func trusting(bundle string) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(bundle))
	return &tls.Config{RootCAs: roots}
}

// certificateAt is nil unless the bundle vouches for it.
func certificateAt(n *kube.Namespace, address, bundle string) *x509.Certificate {
	conn, err := (&tls.Dialer{Config: trusting(bundle)}).DialContext(n.T.Context(), "tcp", address)
	if err != nil {
		return nil
	}
	defer func() { _ = conn.Close() }()
	return conn.(*tls.Conn).ConnectionState().PeerCertificates[0]
}

// Callers go by the real time. The operator's clock stays within an hour of that, which its certificates allow for.
func TestARunGoesOnAcrossARenewalAndARotation(t *testing.T) {
	n, system := replaceOperator(t)
	system.Delete(kube.Get[corev1.Secret](system, cluster.AuthoritySecret))
	usual, start := publishedBundle(system), time.Now().Add(-40*time.Minute)
	clock := clocktesting.NewFakeClock(start)
	o := startOperator(n, func(options *operator.Options) { options.CALifetime, options.CAClock = 100*time.Minute, clock })
	awaitBundle := func(what string, holds func(string) bool) string {
		return kube.Eventually(n, what, func() (string, bool) {
			if clock.HasWaiters() {
				clock.Step(time.Second)
			}
			bundle := publishedBundle(system)
			return bundle, holds(bundle)
		})
	}
	first := awaitBundle("a new CA is published", func(bundle string) bool { return bundle != usual })
	applySampleDataset(n)
	applyRun(n, "ancient", "http://agent", "dataset: {name: support}")
	ancient := jobOf(n, "ancient")

	clock.SetTime(start.Add(48 * time.Minute))
	issued := certificateAt(n, o.shards, first)
	clock.SetTime(start.Add(51 * time.Minute))
	both := awaitBundle("the bundle holds a successor too", func(bundle string) bool { return bundle != first && strings.HasPrefix(bundle, first) })
	finish := startPausedRun(n)

	secret := kube.Get[corev1.Secret](system, cluster.AuthoritySecret)
	system.Delete(secret)
	restored := &corev1.Secret{}
	awaitBundle("the Secret is back", func(string) bool { return api.Get(t.Context(), client.ObjectKeyFromObject(secret), restored) == nil })
	if !cmp.Equal(restored.Data, secret.Data) {
		t.Error("the Secret came back with another CA")
	}

	clock.SetTime(start.Add(76 * time.Minute))
	if renewed := certificateAt(n, o.shards, first); issued == nil || renewed == nil || renewed.Equal(issued) {
		t.Errorf("the first CA should have signed two certificates: the first works: %t; the second: %t", issued != nil, renewed != nil)
	}
	clock.SetTime(start.Add(95 * time.Minute))
	for _, address := range []string{o.shards, o.otlp} {
		if certificateAt(n, address, both) == nil || certificateAt(n, address, first) != nil {
			t.Errorf("the successor should sign for %s by now", address)
		}
	}
	// The shard's connection would outlast any certificate.
	n.Must(o.stop())
	n.Must(o.start())
	finish()

	// A Job from before the overlap cannot call any more.
	remade := kube.Await(n, ancient.Name, "is made again", func(job *batchv1.Job) bool { return job.UID != ancient.UID })
	_, err := shardClient(n, remade, tokenOf(n, podOf(n, remade), cluster.TokenAudience)).Sync(t.Context(), &engine.SyncRequest{Worker: "w", Sequence: 1})
	n.Must(err)
}

func TestReplicasAgreeOnEachCA(t *testing.T) {
	n, now := inParallel(t), time.Now()
	replicas := make([]*cluster.Authority, 4)
	for i := range replicas {
		replicas[i] = &cluster.Authority{Writer: api, Live: api, Namespace: n.Name, Lifetime: 100 * time.Hour, Now: func() time.Time { return now }}
	}
	var seen []string
	for _, step := range []struct{ hours, certificates int }{{0, 1}, {51, 2}, {51, 2}, {1000, 1}} {
		now = now.Add(time.Duration(step.hours) * time.Hour)
		var renewing sync.WaitGroup
		for _, replica := range replicas {
			renewing.Go(func() {
				if err := replica.Renew(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		renewing.Wait()
		data := kube.Get[corev1.Secret](n, cluster.AuthoritySecret).Data
		stored := fmt.Sprintf("%s%s", data["tls.crt"], data["next.crt"])
		if strings.Count(stored, "BEGIN") != step.certificates || slices.Contains(seen, stored) ||
			slices.ContainsFunc(replicas, func(replica *cluster.Authority) bool { return string(replica.Bundle()) != stored }) {
			t.Fatalf("after %+v all should hold a new bundle, the Secret's:\n%s", step, stored)
		}
		seen = append(seen, stored)
	}

	n.Patch(kube.Get[corev1.Secret](n, cluster.AuthoritySecret), `{"stringData": {"tls.crt": "oops"}}`)
	if err := replicas[0].Renew(t.Context()); err == nil || !strings.Contains(err.Error(), "or delete it") || string(replicas[0].Bundle()) != seen[3] {
		t.Errorf("a damaged Secret should be reported, and change nothing: %v", err)
	}
}
