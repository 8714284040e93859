package target

import (
	"bufio"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evalatch/evalatch/internal/trace"
)

func answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		write(w, body)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func replyOf(size int) string {
	const start, end = `{"output":"`, `"}`
	return start + strings.Repeat("a", size-len(start)-len(end)) + end
}

func wantFault(t *testing.T, got *Fault, outcome trace.Outcome, cause Cause, says string) {
	t.Helper()
	if got == nil || got.Cause != cause || got.Cause.Outcome() != outcome || !strings.Contains(got.Message, says) {
		t.Fatalf("fault = %+v, want %s (%s) that says %q", got, outcome, cause, says)
	}
}

func TestOutcomes(t *testing.T) {
	oversized := replyOf(MaxReplyBytes + 1)
	for name, c := range map[string]struct {
		agent   http.HandlerFunc
		outcome trace.Outcome
		cause   Cause
		says    string
	}{
		"500":                   {answer(500, "boom\x1b[2J"), trace.Fail, AgentError, `500 Internal Server Error: "boom\x1b[2J"`},
		"500 with a good reply": {answer(500, goodReply), trace.Fail, AgentError, "500"},
		"500, oversized":        {answer(500, oversized), trace.Fail, AgentError, "500"},
		"502":                   {answer(502, ""), trace.TestError, Unavailable, "502"},
		"503":                   {answer(503, goodReply), trace.TestError, Unavailable, "503"},
		"504":                   {answer(504, ""), trace.TestError, Unavailable, "504"},
		"408":                   {answer(408, ""), trace.TestError, Unavailable, "408"},
		"429":                   {answer(429, "slow down"), trace.TestError, Throttled, "slow down"},
		"404":                   {answer(404, goodReply), trace.TestError, Unreadable, "404 Not Found"},
		"501":                   {answer(501, ""), trace.TestError, Unreadable, "501"},
		"302":                   {answer(302, "", "Location", "/login"), trace.TestError, Unreadable, `point the target at "/login"`},
		"307":                   {answer(307, goodReply, "Location", "/eval/"), trace.TestError, Unreadable, `point the target at "/eval/"`},
		"204":                   {answer(204, ""), trace.TestError, Unreadable, "empty"},
		"empty 200":             {answer(200, ""), trace.TestError, Unreadable, "empty"},
		"HTML 200":              {answer(200, "<html>Sign in</html>"), trace.TestError, Unreadable, "<html>"},
		"null":                  {answer(200, "null"), trace.TestError, Unreadable, "cannot be read"},
		"half an object":        {answer(200, `{"output": "do`), trace.TestError, Unreadable, "cannot be read"},
		"two objects":           {answer(200, goodReply+goodReply), trace.TestError, Unreadable, "cannot be read"},
		"events of wrong type":  {answer(200, `{"events": "none"}`), trace.TestError, Unreadable, "events"},
		"oversized, announced":  {answer(200, oversized, "Content-Length", strconv.Itoa(len(oversized))), trace.TestError, Unreadable, "8 MiB"},
		"oversized, chunked":    {answer(200, oversized), trace.TestError, Unreadable, "8 MiB"},
		"oversized once unpacked": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			packer, _ := gzip.NewWriterLevel(w, gzip.HuffmanOnly)
			write(packer, oversized)
			_ = packer.Close()
		}, trace.TestError, Unreadable, "8 MiB"},
		"hangs up":               {hangUp, trace.TestError, Dropped, "connection broke"},
		"hangs up before length": {answer(200, goodReply, "Content-Length", "9999"), trace.TestError, Dropped, "connection broke"},
	} {
		t.Run(name, func(t *testing.T) {
			// The first call leaves a connection to reuse, which is when a transport is tempted to send again.
			var requests atomic.Int32
			url := serve(t, func(w http.ResponseWriter, r *http.Request, _ []byte) {
				if requests.Add(1) == 1 {
					write(w, goodReply)
				} else {
					c.agent(w, r)
				}
			})
			protocol := newNative(t)
			if _, fault := protocol.Call(t.Context(), callTo(url)); fault != nil {
				t.Fatal(fault)
			}
			got, fault := protocol.Call(t.Context(), callTo(url))
			wantFault(t, fault, c.outcome, c.cause, c.says)
			if got != nil || requests.Load() != 2 {
				t.Errorf("trace = %v after %d requests, want none after 2", got, requests.Load())
			}
		})
	}
}

func TestReplyAtTheLimitIsRead(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request, _ []byte) { write(w, replyOf(MaxReplyBytes)) })
	if got, fault := newNative(t).Call(t.Context(), callTo(url)); fault != nil || len(got.Native) != MaxReplyBytes {
		t.Errorf("fault = %+v", fault)
	}
}

func TestAgentThatIsDown(t *testing.T) {
	agent := httptest.NewServer(answer(200, goodReply))
	agent.Close()
	_, fault := newNative(t).Call(t.Context(), callTo(agent.URL))
	wantFault(t, fault, trace.TestError, NoConnection, "no connection")
}

func TestHTTPS(t *testing.T) {
	agent := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 1 {
			t.Errorf("the request came over %s, whose transport may send it again", r.Proto)
		}
		write(w, goodReply)
	}))
	agent.EnableHTTP2, agent.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	agent.Config.ErrorLog = log.New(io.Discard, "", 0)
	agent.StartTLS()
	defer agent.Close()

	_, fault := newNative(t).Call(t.Context(), callTo(agent.URL))
	wantFault(t, fault, trace.TestError, NoConnection, "certificate")

	trusting, roots := newNative(t), x509.NewCertPool()
	roots.AddCert(agent.Certificate())
	trusting.client.transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	if _, fault := trusting.Call(t.Context(), callTo(agent.URL)); fault != nil {
		t.Error(fault)
	}
}

// slowAgent is reached over a pipe, because a socket would keep the fake clock from moving.
type slowAgent struct {
	connect, think time.Duration
	// early is sent before thinking, and late after.
	early, late string
}

func (a slowAgent) client(t *testing.T) *Client {
	protocol := newNative(t)
	protocol.client.transport.Proxy = nil
	protocol.client.transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		time.Sleep(a.connect)
		near, far := net.Pipe()
		go func() {
			defer func() { _ = far.Close() }()
			if request, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
				_, _ = io.Copy(io.Discard, request.Body)
				write(far, a.early)
				time.Sleep(a.think)
				write(far, a.late)
			}
		}()
		return near, nil
	}
	return protocol.client
}

func (a slowAgent) call(ctx context.Context, t *testing.T) (*trace.Trace, *Fault) {
	defer time.Sleep(a.connect + a.think + time.Minute) // lets the agent end
	return native{a.client(t)}.Call(ctx, callTo("http://localhost"))
}

const okHead = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n"

func TestTimeouts(t *testing.T) {
	for name, c := range map[string]struct {
		agent    slowAgent
		deadline time.Duration
		outcome  trace.Outcome
		cause    Cause
	}{
		"takes the request and says nothing": {slowAgent{think: time.Hour}, time.Hour, trace.Fail, TimedOut},
		"stalls in the body":                 {slowAgent{early: okHead + "{", think: time.Hour}, time.Hour, trace.Fail, TimedOut},
		"never takes the request":            {slowAgent{connect: time.Hour}, time.Hour, trace.TestError, NoConnection},
		"is cut off by the run's deadline":   {slowAgent{think: time.Hour}, time.Second, trace.TestError, Dropped},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
				defer cancel()
				_, fault := c.agent.call(ctx, t)
				wantFault(t, fault, c.outcome, c.cause, "")
			})
		})
	}
}

func TestConnectingIsNotTheAgentsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got, fault := slowAgent{connect: 9 * time.Second, think: 55 * time.Second, late: okHead + "{}"}.call(t.Context(), t)
		if fault != nil {
			t.Fatal(fault)
		}
		if got.Duration != 55*time.Second {
			t.Errorf("duration = %s, want 55s", got.Duration)
		}
	})
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"7": 7 * time.Second, "0.25": 250 * time.Millisecond, "99999999999999999999": 24 * time.Hour,
		"Mon, 04 Jan 2027 12:01:30 GMT": 90 * time.Second,
		"Mon, 04 Jan 2027 11:00:00 GMT": 0,
		"Fri, 31 Dec 9999 23:59:59 GMT": 24 * time.Hour,
		"":                              0, "0": 0, "-3": 0, "NaN": 0, "soon": 0,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("Retry-After %q = %s, want %s", header, got, want)
		}
	}
}

func TestRetryAfterReachesTheCaller(t *testing.T) {
	for name, c := range map[string]struct {
		agent http.HandlerFunc
		want  time.Duration
	}{
		"seconds": {answer(429, "", "Retry-After", "7"), 7 * time.Second},
		"a date by the agent's own clock": {
			answer(503, "", "Date", "Mon, 01 Jan 2001 12:00:00 GMT", "Retry-After", "Mon, 01 Jan 2001 12:00:30 GMT"), 30 * time.Second,
		},
	} {
		t.Run(name, func(t *testing.T) {
			url := serve(t, func(w http.ResponseWriter, r *http.Request, _ []byte) { c.agent(w, r) })
			if _, fault := newNative(t).Call(t.Context(), callTo(url)); fault == nil || fault.RetryAfter != c.want {
				t.Errorf("fault = %+v, want a wait of %s", fault, c.want)
			}
		})
	}
}
