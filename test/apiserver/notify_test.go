package apiserver

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/notify"
	"github.com/evalatch/evalatch/test/kube"
)

// webhook is a receiver on loopback.
type webhook struct {
	*kube.Namespace
	url string
	// While it is down it answers 503, and while it is stalled not at all.
	down, stalled atomic.Bool
	held          atomic.Int32

	mu    sync.Mutex
	calls []webhookCall
}

type webhookCall struct {
	Taken bool
	Key   string
	Body  struct {
		notify.Notice
		ID, Text string
	}
}

func newWebhook(n *kube.Namespace) *webhook {
	h := &webhook{Namespace: n}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := webhookCall{Taken: !h.down.Load(), Key: r.Header.Get("Idempotency-Key")}
		body, _ := io.ReadAll(r.Body)
		if h.stalled.Load() {
			h.held.Add(1)
			defer h.held.Add(-1)
			select {
			case <-r.Context().Done():
			case <-n.T.Context().Done():
			}
			return
		}
		_ = json.Unmarshal(body, &call.Body) // the tests look at what came of it
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.calls = append(h.calls, call); !call.Taken {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	n.T.Cleanup(server.Close)
	h.url = server.URL + "/t0ken"
	return h
}

func (h *webhook) seen(taken bool) []webhookCall {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.calls), func(call webhookCall) bool { return call.Taken != taken })
}

// takes waits for the last of the events, and requires these and no other before it. Notices go out oldest first, so a repeat would show.
func (h *webhook) takes(want ...notify.Event) []webhookCall {
	h.T.Helper()
	calls := kube.Eventually(h.Namespace, fmt.Sprint("the webhook has ", want), func() ([]webhookCall, bool) {
		calls := h.seen(true)
		return calls, len(calls) >= len(want)
	})
	var events []notify.Event
	for _, call := range calls {
		events = append(events, call.Body.Event)
	}
	if diff := cmp.Diff(want, events); diff != "" {
		h.T.Fatal(diff)
	}
	return calls
}

func (w workload) notifies(webhooks string, args ...any) {
	w.Patch(kube.Get[v1alpha1.ReleaseGate](w.Namespace, "support"), `{"spec": {"notifications": [`+fmt.Sprintf(webhooks, args...)+`]}}`)
}

// awaitUndelivered also requires that no event holds the path of a webhook's URL.
func awaitUndelivered(n *kube.Namespace, part string) {
	n.T.Helper()
	events := kube.Eventually(n, "an event says "+part, func() ([]eventsv1.Event, bool) {
		var events eventsv1.EventList
		n.Must(n.Client.List(n.T.Context(), &events))
		return events.Items, slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool {
			return e.Type == corev1.EventTypeWarning && e.Reason == string(v1alpha1.ReasonNotDelivered) && strings.Contains(e.Note, part)
		})
	})
	if shown := kube.Show(events); strings.Contains(shown, "t0ken") {
		n.T.Errorf("an event holds the URL:\n%s", shown)
	}
}

func TestABlockIsSentOnceWhateverTheOtherWebhooksDo(t *testing.T) {
	w := newWorkload(inParallel(t), "")
	stalled, failing, working := newWebhook(w.Namespace), newWebhook(w.Namespace), newWebhook(w.Namespace)
	stalled.stalled.Store(true)
	failing.down.Store(true)
	w.notifies(`{"url": %q}, {"url": %q}, {"url": %q}, {"url": %q}`, stalled.url, failing.url, stalled.url+"/too", working.url)
	w.agent.bad.Store(true)
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)

	call := working.takes(notify.EventBlocked)[0]
	if diff := cmp.Diff(&kube.Get[v1alpha1.ReleaseGate](w.Namespace, "support").Status.History[0], call.Body.Record); diff != "" {
		t.Errorf("the record differs from the gate's:\n%s", diff)
	}
	if call.Body.ID != call.Key || !strings.HasPrefix(call.Key, w.Name+"/support/") {
		t.Errorf("the ids are %q and %q", call.Body.ID, call.Key)
	}

	awaitUndelivered(w.Namespace, "spec.notifications[1]: the receiver answered 503")
	failing.down.Store(false)
	if retried, refused := failing.takes(notify.EventBlocked)[0], failing.seen(false)[0]; retried.Key != refused.Key {
		t.Errorf("the retry of %s is %s", refused.Key, retried.Key)
	}
	w.decide("override", v1alpha1.ActionOverride, v1alpha1.ReasonApplied)
	working.takes(notify.EventBlocked, notify.EventOverridden)
	kube.Eventually(w.Namespace, "neither stalled call waits for the other", func() (int32, bool) {
		held := stalled.held.Load()
		return held, held == 2
	})
}

func TestNeitherARestartNorAGateMadeAgainLosesOrRepeatsANotice(t *testing.T) {
	w := newWorkload(kube.NewNamespace(t, api), "")
	hook := newWebhook(w.Namespace)
	hook.down.Store(true)
	w.notifies(`{"url": %q}`, hook.url)
	w.agent.bad.Store(true)
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	awaitUndelivered(w.Namespace, "503")
	whileAway(w.Namespace, func() { hook.down.Store(false) })
	hook.takes(notify.EventBlocked)

	w.Delete(kube.Get[v1alpha1.ReleaseGate](w.Namespace, "support"))
	w.applyGate("")
	w.notifies(`{"url": %q}`, hook.url)
	w.GateSays("support", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	w.goLive("one")
	hook.takes(notify.EventBlocked, v1alpha1.ConditionBypassed)
}

func TestAURLSecretMustOptInAndItsHostBeAllowed(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: slack, labels: {evalatch.dev/usable: %q}}, stringData: {%s: %q}}"
	w := newWorkload(inParallel(t), "")
	hook := newWebhook(w.Namespace)
	w.Patch(kube.Get[v1alpha1.ReleaseGate](w.Namespace, "support"), `{"spec": {"startDeadline": "1s"}}`)
	w.GateSays("support", v1alpha1.VerdictInconclusive, v1alpha1.ReasonWorkloadNotFound)

	// Each case has a key, and so a webhook, of its own, which spares it the backoff of those before.
	try := func(usable, key, url string) {
		w.Apply(secret, usable, key, url)
		w.notifies(`{"format": "slack", "urlSecret": {"name": "slack", "key": %q}}`, key)
	}
	try("false", "a", hook.url)
	awaitUndelivered(w.Namespace, "Secret slack has not opted in; give it the label evalatch.dev/usable=true")
	w.notifies(`{"url": %q}`, strings.Replace(hook.url, "127.0.0.1", "localhost", 1))
	awaitUndelivered(w.Namespace, "the host localhost:")
	try("true", "b", strings.Replace(hook.url, "127.0.0.1", "localhost", 1))
	awaitUndelivered(w.Namespace, "the host of the Secret's URL is not allowed")
	w.notifies(`{"urlSecret": {"name": "slack", "key": "missing"}}`)
	awaitUndelivered(w.Namespace, "has no key missing")
	if calls := hook.seen(true); len(calls) > 0 {
		t.Fatalf("it was called:\n%s", kube.Show(calls))
	}

	try("true", "c", hook.url)
	if text := hook.takes("")[0].Body.Text; !strings.Contains(text, "holds a release: Inconclusive (WorkloadNotFound)") {
		t.Errorf("Slack shows %q", text)
	}
}
