package apiserver

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/crowded"
	"github.com/evalatch/evalatch/test/kube"
)

// staysSmall measures the status that the API server holds.
func staysSmall(n *kube.Namespace, kind, name string) {
	n.T.Helper()
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	n.Must(n.Client.Get(n.T.Context(), client.ObjectKey{Name: name}, object))
	if size := v1alpha1.EncodedSize(object.Object["status"]); size >= v1alpha1.MaxStatusBytes {
		n.T.Errorf("the status of %s %s has %d bytes", kind, name, size)
	}
}

func TestTheStatusesOfAReleaseStaySmall(t *testing.T) {
	n := inParallel(t)
	w, escaped := workload{n, newAgent(n)}, strings.Repeat("<", 190)
	var scenarios []string
	for i := range 25 {
		scenarios = append(scenarios, fmt.Sprintf(`{id: "%s%d", risk: high, input: hi, reference: {output: "%[1]s"},
			expect: {output: {equals: "%[1]s", contains: ["%[1]s", "%[1]s<"]}}}`, escaped, i))
	}
	// A reference that its checks reject fills the dataset's status, and one that they accept lets the trials fail.
	n.Apply(strings.Replace(datasetWith, "support", "unsound", 1), "scenarios: ["+strings.Join(scenarios, ", ")+"]")
	n.Apply(datasetWith, "version: v1, scenarios: ["+strings.ReplaceAll(strings.Join(scenarios, ", "), `, "`+escaped+`<"`, `, "`+escaped+`"`)+"]")
	w.applyGate(fmt.Sprintf("stopEarly: false, trials: 1, subject: {agent: %q, model: %[1]q, prompt: %[1]q}", escaped))
	w.release("one", "")
	run := w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	if status := w.RunEnds(run, v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure).Status; len(status.Failures) != 20 {
		t.Errorf("the run lists %d failures", len(status.Failures))
	}
	kube.Await(n, "unsound", "is audited", func(dataset *v1alpha1.EvalDataset) bool { return dataset.Status.Proof != nil })
	staysSmall(n, "EvalDataset", "unsound")
	staysSmall(n, "EvalRun", run)
	staysSmall(n, "ReleaseGate", "support")
}

func TestAGateWithFiftyDecisionsStaysSmallAndRemembersThemAll(t *testing.T) {
	n := inParallel(t)
	n.Apply(datasetWith, "version: v1, scenarios: [{id: a, input: hi, expect: {allowed: []}}]")
	image := func(i int) string {
		return fmt.Sprintf("registry.example/%s@sha256:%x", strings.Repeat("n", 200), sha256.Sum256([]byte{byte(i)}))
	}
	var gate *v1alpha1.ReleaseGate
	for i := range v1alpha1.MaxDecisions {
		n.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseGate, metadata: {name: support},
			spec: {run: {dataset: {name: support}, subject: {agent: %q}, target: {port: 80, container: {image: %q}}}}}`, strings.Repeat("<", 200), image(i))
		revision := n.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonEvaluating).Status.Revision
		n.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseDecision, metadata: {name: d%d},
			spec: {gate: support, revision: %q, action: Override, user: %q, reason: %q}}`, i, revision, whoAmI(n, n.Client), strings.Repeat("<", 500))
		gate = n.GateSays("support", v1alpha1.VerdictPassed, v1alpha1.ReasonOverridden)
		staysSmall(n, "ReleaseGate", "support")
	}
	status := gate.Status
	firstCleared := slices.ContainsFunc(status.ClearedImages, func(cleared v1alpha1.Image) bool { return cleared.Name == image(0) })
	if !status.HistoryCut || len(status.History) == v1alpha1.MaxDecisions || !firstCleared {
		t.Errorf("the history should be cut, and a rollback to the first image still admitted: %d records, %d images", len(status.History), len(status.ClearedImages))
	}
	kube.Throughout(n, time.Second, "the status is not written again and again", func() (int, bool) {
		now := kube.Get[v1alpha1.ReleaseGate](n, "support").Status
		return len(now.History), len(now.History) == len(status.History)
	})
}

func TestTheAPIServerTakesTheFullestStatusOnceItIsFitted(t *testing.T) {
	w := newWorkload(inParallel(t), "")
	full := crowded.Filler{Letter: "<", Up: func(most int) int { return most }}
	kube.Eventually(w.Namespace, "the status is taken", func() (string, bool) {
		gate := kube.Get[v1alpha1.ReleaseGate](w.Namespace, "support")
		gate.Status = full.Gate()
		gate.Fit()
		err := w.Client.Status().Update(t.Context(), gate, client.DryRunAll)
		return fmt.Sprint(err), err == nil && v1alpha1.EncodedSize(gate.Status) < v1alpha1.MaxStatusBytes
	})
}

func TestACandidateThatNoStatusCouldHoldIsRefused(t *testing.T) {
	w := newWorkload(inParallel(t), "")
	references := func(count int) string {
		var all []string
		for i := range count {
			all = append(all, fmt.Sprintf("{configMapRef: {name: %s%d, optional: true}}", strings.Repeat("n", 240), i))
		}
		return "envFrom: [" + strings.Join(all, ", ") + "]"
	}
	w.release("one", references(60))
	w.awaitRun()
	w.release("two", references(70))
	w.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonCandidateTooLarge, "70 ConfigMaps", "16 KiB")
	w.argoHears("two", v1alpha1.VerdictPending)
}

// othersGoOn takes a dataset, a gate and a run to a verdict, beside whatever else the namespace holds.
func othersGoOn(n *kube.Namespace) {
	w := newWorkload(n, "")
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	kube.Await(n, "support", "is audited", func(dataset *v1alpha1.EvalDataset) bool { return dataset.Status.Proof != nil })
}

// applyReaders gives a dataset more runs and gates than a controller has workers.
func applyReaders(n *kube.Namespace, dataset string) {
	for i := range 24 {
		applyRun(n, fmt.Sprint(dataset, i), "http://agent", "dataset: {name: "+dataset+"}")
		n.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseGate, metadata: {name: %s%d},
			spec: {workload: {kind: Deployment, name: none}, run: {dataset: {name: %[1]s}, target: {port: 80}}}}`, dataset, i)
	}
	n.T.Cleanup(func() { removeReaders(n) })
}

func removeReaders(n *kube.Namespace) {
	for _, kind := range []client.Object{&v1alpha1.ReleaseGate{}, &v1alpha1.EvalRun{}, &v1alpha1.EvalDataset{}} {
		n.Must(n.Client.DeleteAllOf(context.Background(), kind))
	}
}

func TestASourceThatHangsStallsNothingElse(t *testing.T) {
	n := inParallel(t)
	var asked atomic.Int32
	released := make(chan struct{})
	silent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = http.NewResponseController(w).Flush()
		asked.Add(1)
		<-released
	}))
	defer silent.Close()
	defer close(released)
	installFluxKind(n, "OCIRepository", "ocirepositories")
	flux := newSource(n, "OCIRepository", "1h")
	flux.url = fmt.Sprintf("%s/ocirepository/%s/evals/", silent.URL, n.Name)
	flux.publish(1, "")
	n.Apply(strings.Replace(datasetWith, "support", "hanging", 1), "sources: [{flux: {kind: OCIRepository, name: evals, path: cases}}]")
	applyReaders(n, "hanging")
	kube.Eventually(n, "the source is asked", func() (int32, bool) { return asked.Load(), asked.Load() > 0 })
	othersGoOn(n)
}

// The operator's own client is made to stop or panic in the middle of building a dataset, where compiling it would.
func TestADatasetThatNeverCompilesOrPanicsStallsNothingElse(t *testing.T) {
	n, plain := kube.NewNamespace(t, api), running.api
	var stuck, panics atomic.Int32
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	whileAway(n, func() {
		running.api = rest.CopyConfig(plain)
		running.api.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(r *http.Request) (*http.Response, error) {
				whole := !strings.Contains(r.Header.Get("Accept"), "Metadata")
				if whole && strings.HasSuffix(r.URL.Path, "/configmaps/slow") {
					stuck.Add(1)
					<-released
				} else if whole && strings.HasSuffix(r.URL.Path, "/configmaps/panics") && panics.Add(1) <= 3 {
					panic("a bug")
				}
				return next.RoundTrip(r)
			})
		})
	})
	defer whileAway(n, func() { running.api = plain })
	defer release()
	for _, name := range []string{"slow", "panics"} {
		n.Apply(strings.Replace(casesWith, "name: cases", "name: "+name, 1), "refund")
		n.Apply(strings.Replace(datasetWith, "support", name, 1), "sources: [{configMap: {name: "+name+"}}]")
	}
	applyReaders(n, "slow")
	kube.Eventually(n, "the build has stopped", func() (int32, bool) { return stuck.Load(), stuck.Load() > 0 })
	othersGoOn(n)
	isReady := func(dataset *v1alpha1.EvalDataset) bool { return dataset.Status.State().Phase == v1alpha1.PhaseReady }
	if kube.Await(n, "panics", "is tried again", isReady); panics.Load() <= 3 {
		t.Error("it never panicked")
	}
	release()
	kube.Await(n, "slow", "is ready", isReady)
}

// An object that one decoder takes and the next does not would stop the list or the watch of its whole kind.
func TestNoObjectThatTheAPIServerTakesStallsItsKind(t *testing.T) {
	n := kube.NewNamespace(t, api)
	defer removeReaders(n)
	create := func(kind, name, spec string) {
		body := fmt.Sprintf(`{"apiVersion":"evalatch.dev/v1alpha1","kind":%q,"metadata":{"name":%q},"spec":%s}`, kind, name, spec)
		caller, err := rest.HTTPClientFor(adminConfig())
		n.Must(err)
		url := fmt.Sprintf("%s/apis/evalatch.dev/v1alpha1/namespaces/%s/%ss", strings.TrimSuffix(running.api.Host, "/"), n.Name, strings.ToLower(kind))
		response, err := caller.Post(url, "application/json", strings.NewReader(body))
		n.Must(err)
		n.Must(response.Body.Close())
		t.Log(name, response.Status) // refusing it is as good
	}
	for depth := 9994; depth <= 9997; depth++ {
		create("EvalDataset", fmt.Sprint("deep", depth), `{"scenarios":[{"id":"a","context":`+strings.Repeat("[", depth)+strings.Repeat("]", depth)+`}]}`)
	}
	for i, fields := range []string{
		`"trials":3.0`, `"trials":4294967297`, `"resources":{"limits":{"cpu":1e18}}`, `"resources":{"limits":{"cpu":1e19}}`, `"resources":{"limits":{"cpu":-1}}`,
		`"policy":{"minPassRate":1e-400}`, `"deadline":"99999h99999h99999h"`, `"select":{"ids":[null]}`, `"subject":{"agent":"\ud800"}`,
	} {
		create("EvalRun", fmt.Sprint("odd", i), `{"dataset":{"name":"none"},"target":{"url":"http://agent"},`+fields+`}`)
	}
	othersGoOn(n)
	kube.Eventually(n, "the deep dataset is refused", func() (v1alpha1.State, bool) {
		var deep v1alpha1.EvalDataset
		n.Must(n.Client.Get(t.Context(), client.ObjectKey{Name: "deep9994"}, &deep))
		return deep.Status.State(), kube.Says(deep.Status.State(), v1alpha1.ReasonDatasetInvalid, "deeper than the limit")
	})
	whileAway(n, func() {})
	othersGoOn(kube.NewNamespace(t, api))
}

func adminConfig() *rest.Config {
	config := rest.CopyConfig(running.api)
	config.Impersonate = rest.ImpersonationConfig{}
	return config
}
