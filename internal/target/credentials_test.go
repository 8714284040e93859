package target

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

const token = `k9Zq7Xw2/"Vb4+Lm8Rt5Yp3Hd`

func key(name string) *v1alpha1.KeyReference { return &v1alpha1.KeyReference{Name: "agent", Key: name} }

func lookupIn(variables map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		value, found := variables[name]
		return value, found
	}
}

func withToken(connection v1alpha1.Connection) v1alpha1.Connection {
	connection.Token = key("token")
	return connection
}

func TestSecretVariable(t *testing.T) {
	if got := SecretVariable(v1alpha1.KeyReference{Name: "my-agent2", Key: "tls.crt"}); got != "EVALATCH_SECRET_MY_AGENT2_TLS_CRT" {
		t.Error(got)
	}
}

func TestConnectRefuses(t *testing.T) {
	lookup := lookupIn(map[string]string{"EVALATCH_SECRET_AGENT_BAD": "hunter2\r\nX: y", "EVALATCH_SECRET_AGENT_A_B": "\n"})
	for says, credentials := range map[string]v1alpha1.Credentials{
		"EVALATCH_SECRET_AGENT_NONE is not set":        {Token: key("none")},
		"token: EVALATCH_SECRET_AGENT_A_B is empty":    {Token: key("a-b")},
		"headers[0]: EVALATCH_SECRET_AGENT_BAD cannot": {Headers: []v1alpha1.Header{{Name: "X", Secret: key("bad")}}},
		"headers[0]: traceparent":                      {Headers: []v1alpha1.Header{{Name: "traceparent", Value: "1"}}},
		"tls.ca: EVALATCH_SECRET_AGENT_BAD":            {TLS: &v1alpha1.TLS{CA: key("bad")}},
		"tls: EVALATCH_SECRET_AGENT_BAD":               {TLS: &v1alpha1.TLS{Certificate: key("bad"), Key: key("bad")}},
		"would hold both":                              {Token: key("a-b"), TLS: &v1alpha1.TLS{CA: key("a.b")}},
	} {
		if _, err := Connect(&credentials, lookup); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("error = %v, want %q", err, says)
		}
	}
}

func TestTokenHeaders(t *testing.T) {
	for name, want := range map[string][2]string{"chat": {"Bearer " + token, ""}, "anthropic": {"", token}} {
		connection := withToken(dialects[name])
		connection.Headers = []v1alpha1.Header{{Name: "x-team", Value: "a"}}
		s := play(t, connection, nil, recorded(t, name+"-text.json"))
		s.turn(`"Done." | ? | 100+20`)
		if header := s.sent(); [2]string{header.Get("Authorization"), header.Get(headerAPIKey)} != want || header.Get("X-Team") != "a" {
			t.Errorf("%s: headers = %v", name, header)
		}
	}
}

func TestSecretsDoNotComeBack(t *testing.T) {
	replies := []http.HandlerFunc{answer(307, "", "Location", "/?key="+token), ok(`{"output":` + strconv.Quote(token) + `}`)}
	// Messages cut a reply short, wherever the secret stands.
	for pad := 0; pad < 200; pad += 6 {
		filler := strings.Repeat(".", pad)
		replies = append(replies, answer(401, filler+token), answer(500, filler+strconv.Quote(token)), ok(filler+token))
	}
	s := play(t, withToken(v1alpha1.Connection{}), nil, replies...)
	for range replies {
		failed := s.fault()
		if failed == nil || strings.Contains(failed.Message, token[:8]) || strings.Contains(failed.Message, "Lm8") {
			t.Fatalf("fault = %+v", failed)
		}
	}
}

func TestClientCertificateGoesOnlyToTheAgent(t *testing.T) {
	agent := httptest.NewUnstartedServer(ok(goodReply))
	agent.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	agent.Config.ErrorLog = log.New(io.Discard, "", 0)
	agent.StartTLS()
	defer agent.Close()
	private, err := x509.MarshalPKCS8PrivateKey(agent.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	client, err := Connect(&v1alpha1.Credentials{TLS: &v1alpha1.TLS{CA: key("crt"), Certificate: key("crt"), Key: key("key"), ServerName: "example.com"}},
		lookupIn(map[string]string{
			"EVALATCH_SECRET_AGENT_CRT": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: agent.Certificate().Raw})),
			"EVALATCH_SECRET_AGENT_KEY": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})),
		}))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if _, failed := (native{client}).Call(t.Context(), callTo(agent.URL)); failed != nil {
		t.Error(failed)
	}
	_, failed := client.Hook(t.Context(), callTo("http://localhost"), v1alpha1.Hook{URL: agent.URL})
	wantFault(t, failed, trace.TestError, NoConnection, "certificate")
}

func TestHooks(t *testing.T) {
	describe := func(w http.ResponseWriter, r *http.Request, body []byte) {
		write(w, fmt.Sprintf("%s %s %s %t%s", r.Method, r.RequestURI, body, r.Header.Get("Authorization") != "", r.Header.Get("Traceparent")))
	}
	agent, other := serve(t, describe), serve(t, describe)
	client, err := Connect(&v1alpha1.Credentials{Token: key("token")}, func(string) (string, bool) { return token, true })
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	call := callTo(agent + "/v1/eval?x=1")
	for want, hook := range map[string]v1alpha1.Hook{
		"GET /state/ID?s=ID  true":    {URL: "/state/{{sessionId}}?s={{sessionId}}"},
		`POST /reset {"s":"ID"} true`: {URL: agent + "/reset", Body: []byte(`{"s":"{{sessionId}}"}`)},
		"DELETE /ID  false":           {URL: other + "/{{sessionId}}", Method: http.MethodDelete},
		"GET " + other[5:] + "  true": {URL: other[5:]},
	} {
		if body, failed := client.Hook(t.Context(), call, hook); failed != nil || string(body) != strings.ReplaceAll(want, "ID", call.Session.ID()) {
			t.Errorf("got %q and %+v, want %q", body, failed, want)
		}
	}
}

func TestAHookNeverFailsTheAgent(t *testing.T) {
	broken := serve(t, func(w http.ResponseWriter, r *http.Request, _ []byte) { answer(500, "boom")(w, r) })
	_, failed := newNative(t).client.Hook(t.Context(), callTo(broken), v1alpha1.Hook{URL: "/"})
	wantFault(t, failed, trace.TestError, Unavailable, "the hook answered 500")

	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(2 * time.Hour) // lets the server end
		_, failed := slowAgent{think: time.Hour}.client(t).Hook(t.Context(), callTo("http://localhost"), v1alpha1.Hook{URL: "/"})
		wantFault(t, failed, trace.TestError, Unavailable, "did not answer")
	})
}
