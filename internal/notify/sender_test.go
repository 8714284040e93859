package notify

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func loopbackSender(t *testing.T) *Sender {
	hosts, err := ParseHosts([]string{"127.0.0.1"})
	must(t, err)
	return NewSender(hosts)
}

func receiver(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// received decodes what a receiver gets.
func received[T any](t *testing.T, webhook v1alpha1.Notification, notice *Notice) (body T) {
	bodies := make(chan []byte, 1)
	address := receiver(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" || r.Header.Get("Idempotency-Key") != notice.ID(webhook) {
			t.Errorf("it got a %s with %v", r.Method, r.Header)
		}
		content, _ := io.ReadAll(r.Body)
		bodies <- content
	})
	must(t, loopbackSender(t).Send(t.Context(), webhook, address+"\n", notice)) // as a Secret made from a file ends
	must(t, json.Unmarshal(<-bodies, &body))
	return body
}

func TestTheJSONBody(t *testing.T) {
	notice := &Notice{
		Event: EventBlocked, Namespace: "shop", Gate: "support", Time: metav1.NewTime(noon),
		Verdict: v1alpha1.VerdictFailed, Reason: v1alpha1.ReasonCriticalFailure, Message: "<it> failed", Record: &v1alpha1.ReleaseRecord{Run: "support-1"},
	}
	body := received[map[string]any](t, v1alpha1.Notification{}, notice)
	body["record"] = body["record"].(map[string]any)["run"]
	want := map[string]any{
		"version": 1.0, "id": notice.ID(v1alpha1.Notification{}), "event": "Blocked", "namespace": "shop", "gate": "support",
		"time": "2026-05-01T12:00:00Z", "verdict": "Failed", "reason": "CriticalFailure", "message": "<it> failed", "record": "support-1",
	}
	if diff := cmp.Diff(want, body); diff != "" {
		t.Error(diff)
	}
}

func TestTextStaysTextInSlack(t *testing.T) {
	slack := v1alpha1.Notification{Format: v1alpha1.FormatSlack}
	notice := &Notice{
		Event: EventBlocked, Namespace: "shop", Gate: "support", Verdict: v1alpha1.VerdictFailed, Reason: v1alpha1.ReasonCriticalFailure,
		Message: "<!channel> *now* & <https://shop.example|here>",
		Record: &v1alpha1.ReleaseRecord{
			Revision: "sha256:0123456789abcdef", Dataset: v1alpha1.DatasetIdentity{Name: "cases", Version: "v3"}, Run: "support-1", Score: "rate 0.5",
			FailedHighRisk: &v1alpha1.ScenarioList{Count: 12, IDs: []string{"<@U1>", "b"}},
			Warnings:       []v1alpha1.Reason{v1alpha1.ReasonNegativeFailed}, Images: []v1alpha1.Image{{Name: "agent:2"}},
		},
	}
	section := func(text string) any {
		return map[string]any{"type": "section", "text": map[string]any{"type": "plain_text", "text": text, "emoji": false}}
	}
	const title = "ReleaseGate shop/support holds a release: Failed (CriticalFailure)"
	want := map[string]any{"text": title, "mrkdwn": false, "unfurl_links": false, "blocks": []any{
		section(title), section("&lt;!channel&gt; *now* &amp; &lt;https://shop.example|here&gt;"),
		section("Revision 0123456789ab on dataset cases v3\nRun support-1: rate 0.5\nFailed high-risk scenarios (12): &lt;@U1&gt;, b\n" +
			"Warning: NegativeScenarioFailed\nImage: agent:2"),
	}}
	if diff := cmp.Diff(want, received[map[string]any](t, slack, notice)); diff != "" {
		t.Error(diff)
	}

	notice.Message, notice.Record = strings.Repeat("<", 1000), nil
	if blocks := received[slackMessage](t, slack, notice).Blocks; len(blocks) != 2 || len(blocks[1].Text.Text) > 3000 {
		t.Errorf("Slack refuses an empty section and a long one: %v", blocks)
	}
}

func TestAFailureNamesTheFixAndNothingOfTheURL(t *testing.T) {
	never := receiver(t, func(http.ResponseWriter, *http.Request) { t.Error("it was called") })
	answering := func(status int) string {
		return receiver(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", never+r.URL.Path)
			http.Error(w, r.Host+r.URL.Path, status)
		})
	}
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	silent := receiver(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // the server notices a hang-up only after the body
		<-r.Context().Done()
	})

	for _, test := range []struct{ address, want string }{
		{strings.Replace(never, "127.0.0.1", "localhost", 1), "notifications.allowedHosts"},
		{strings.Replace(never, "http", "ftp", 1), "cannot be read"},
		{strings.TrimPrefix(never, "http://"), "cannot be read"},
		{answering(http.StatusTemporaryRedirect), "307, and redirects are not followed"},
		{answering(http.StatusNotFound), "404; check the URL"},
		{answering(http.StatusTooManyRequests), "429; check that it is healthy"},
		{untrusted.URL, "certificate is not trusted"},
		{silent, "no answer"},
		{receiver(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), "connection failed"},
	} {
		sender := loopbackSender(t)
		if test.address == silent {
			sender.client.Timeout = time.Millisecond
		}
		err := sender.Send(t.Context(), v1alpha1.Notification{URLSecret: &v1alpha1.KeyReference{}}, test.address+"/t0ken", &Notice{})
		if err == nil || !strings.Contains(err.Error(), test.want) || partOfURL.MatchString(err.Error()) {
			t.Errorf("it should say %q, and says: %v", test.want, err)
		}
	}
}

func TestAReceiverThatAsksForAPauseGetsIt(t *testing.T) {
	address := receiver(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "30")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	if err := loopbackSender(t).Send(t.Context(), v1alpha1.Notification{}, address, &Notice{}); !errors.Is(err, Throttled{30 * time.Second}) {
		t.Errorf("got %v", err)
	}
}

var partOfURL = regexp.MustCompile(`t0ken|127\.|localhost`)

func TestAnUnreachableHostIsNotNamed(t *testing.T) {
	for want, cause := range map[string]error{"name was not found": &net.DNSError{Name: "t0ken.example"}, "was refused": syscall.ECONNREFUSED} {
		err := unanswered(&url.Error{URL: "https://t0ken.example", Err: &net.OpError{Err: cause}})
		if !strings.Contains(err.Error(), want) || partOfURL.MatchString(err.Error()) {
			t.Errorf("it should say %q, and says: %v", want, err)
		}
	}
}

func TestHosts(t *testing.T) {
	hosts, err := ParseHosts([]string{"Hooks.example", " tls.example:443", "*.shop.example"})
	must(t, err)
	for text, want := range map[string]bool{
		"https://hooks.EXAMPLE/a": true, "http://hooks.example:8080": true, "https://tls.example": true, "http://a.b.shop.example:81": true,
		"http://tls.example": false, "https://tls.example:8443": false, "https://a.hooks.example": false, "https://shop.example": false,
		"https://myshop.example": false, "https://hooks.example.other.example": false, "https://hooks.example@other.example": false,
		"https://other.example/.shop.example": false, "https://[2001:db8::1%25.shop.example]": false,
	} {
		address, err := url.Parse(text)
		if must(t, err); hosts.Allow(address) != want || (Hosts{}).Allow(address) {
			t.Errorf("%s should be allowed: %t, and never by an empty list", text, want)
		}
	}
	for _, pattern := range []string{"*", "*.", "*hooks.example", "a.*.example", "https://hooks.example", "hooks.example/a", "hooks.example:"} {
		if _, err := ParseHosts([]string{pattern}); err == nil {
			t.Errorf("%q was taken", pattern)
		}
	}
}

func TestSlacksReasonNamesTheFix(t *testing.T) {
	for code, want := range map[string]string{
		"channel_is_archived": "the channel is archived", "no_service": "make a new one", "action_prohibited": "administrator", "t0ken": "check the URL and the format",
	} {
		address := receiver(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, code, http.StatusGone) })
		err := loopbackSender(t).Send(t.Context(), v1alpha1.Notification{Format: v1alpha1.FormatSlack}, address, &Notice{})
		if err == nil || !strings.Contains(err.Error(), want) || partOfURL.MatchString(err.Error()) {
			t.Errorf("it should say %q, and says: %v", want, err)
		}
	}
}
