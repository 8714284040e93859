package target

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// MaxReplyBytes is the largest reply that is read.
const MaxReplyBytes = 8 << 20

// Client is the HTTP side of every protocol. It keeps no cookies, which would tie trials together.
// It follows no redirects and speaks no HTTP/2, whose transport repeats a request after some stream resets:
// either would send a request twice.
type Client struct {
	transport *http.Transport
	// stranger reaches other hosts than the agent's, which must not see the client certificate.
	stranger *http.Transport
	token    string
	header   http.Header
	secrets  secrets
}

// NewClient returns a client with its own connections and no credentials.
func NewClient() *Client { return &Client{transport: newTransport(), stranger: newTransport()} }

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 10_000,
		// Common servers close an idle connection after 2 to 5 seconds. A request that crosses
		// that close looks like a dropped one, so give connections up first.
		IdleConnTimeout: 1500 * time.Millisecond,
	}
}

// Close drops the idle connections.
func (c *Client) Close() {
	c.transport.CloseIdleConnections()
	c.stranger.CloseIdleConnections()
}

// The headers that carry what only the native request has fields for.
const (
	headerSession = "Evalatch-Session"
	headerContext = "Evalatch-Context"
	headerMCP     = "Evalatch-Tools-MCP"
	headerHTTP    = "Evalatch-Tools-HTTP"
)

const headerAPIKey = "X-Api-Key"

type request struct {
	// peer is what messages call the other side.
	peer        string
	method, url string
	header      http.Header
	body        []byte
	timeout     time.Duration
	// anonymous leaves the credentials out, and apiKey sends the token as Anthropic wants it.
	anonymous, apiKey bool
	stream            bool
	// decoder, if there is one, takes the answer.
	decoder decoder
	// ended, if set, is the fault of a stream that its sender ended properly and too soon.
	ended func() *Fault
	// heedsRetryHint is for the model APIs, whose x-should-retry outranks the status.
	heedsRetryHint bool
}

// post is a turn's request, still without a body.
func (c *Call) post() request {
	return request{
		peer: "the agent", method: http.MethodPost, url: c.URL, timeout: c.Timeout,
		header: http.Header{"Traceparent": {c.Session.traceparent(c.Turn)}},
	}
}

// postWithHeaders is post for a protocol whose body has no place for the session and the mocks.
func (c *Call) postWithHeaders() request {
	out := c.post()
	out.header.Set(headerSession, c.Session.ID())
	if urls := c.toolURLs(); urls != (ToolURLs{}) {
		out.header.Set(headerMCP, urls.MCP)
		out.header.Set(headerHTTP, urls.HTTP)
	}
	return out
}

type reply struct {
	body []byte
	took time.Duration
}

var (
	errTooLarge = errors.New("too large")
	errTimeout  = errors.New("trialTimeout passed")
)

func (c *Client) sendJSON(ctx context.Context, out request, body any) (reply, *Fault) {
	var err error
	if out.body, err = json.Marshal(body, jsontext.AllowInvalidUTF8(true)); err != nil {
		return reply{}, fault(Unreadable, "the request cannot be written: %v", err)
	}
	return c.send(ctx, out)
}

func (c *Client) send(ctx context.Context, out request) (reply, *Fault) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := time.AfterFunc(out.timeout, func() { cancel(errTimeout) })
	defer timeout.Stop()
	var start time.Time
	var sent atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { sent.Store(false) },
		// The agent's time starts here, so that a slow network fails no trial.
		GotConn: func(httptrace.GotConnInfo) {
			start = time.Now()
			timeout.Reset(out.timeout)
		},
		WroteRequest: func(info httptrace.WroteRequestInfo) { sent.Store(info.Err == nil) },
	})
	prepared, err := http.NewRequestWithContext(ctx, out.method, out.url, bytes.NewReader(out.body))
	if err != nil {
		return reply{}, fault(Unreadable, "%s's URL or method cannot be used: %v", out.peer, cmp.Or(errors.Unwrap(err), err))
	}
	prepared.Header = out.headers()
	transport := c.stranger
	if !out.anonymous {
		transport = c.transport
		c.authorize(prepared, out.apiKey)
	}

	response, err := transport.RoundTrip(prepared)
	if err != nil {
		return reply{}, out.connectionFault(ctx, sent.Load(), err)
	}
	defer func() { _ = response.Body.Close() }()
	body, failed := out.read(ctx, response)
	return reply{body: body, took: time.Since(start)}, failed
}

const eventStream = "text/event-stream"

func (r *request) headers() http.Header {
	r.header["User-Agent"], r.header["Accept"] = []string{"evalatch"}, []string{"application/json"}
	if r.stream {
		r.header.Set("Accept", eventStream+", application/json")
	}
	if r.body != nil {
		r.header["Content-Type"] = []string{"application/json"}
	}
	return r.header
}

func (c *Client) authorize(out *http.Request, apiKey bool) {
	if c.token != "" && apiKey {
		out.Header.Set(headerAPIKey, c.token)
	} else if c.token != "" {
		out.Header.Set("Authorization", "Bearer "+c.token)
	}
	maps.Copy(out.Header, c.header)
	out.Host = cmp.Or(c.header.Get("Host"), out.Host)
}

func (r *request) read(ctx context.Context, response *http.Response) (body []byte, failed *Fault) {
	if response.StatusCode/100 != 2 {
		body, _ = readBody(response)
		return nil, r.statusFault(response, body)
	}
	var err error
	if r.decoder != nil && strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), eventStream) {
		failed, err = readEvents(response.Body, r.decoder)
	} else if body, err = readBody(response); err == nil && r.decoder != nil {
		failed = r.decoder.whole(body)
	}
	switch {
	case errors.Is(err, errTooLarge):
		return nil, tooLarge(r.peer)
	// With neither a length nor chunks, a body's end cannot be told from a crash.
	case errors.Is(err, errEndedEarly) && r.ended != nil && (response.ContentLength >= 0 || len(response.TransferEncoding) > 0):
		return nil, r.ended()
	case err != nil:
		return nil, r.connectionFault(ctx, true, err)
	default:
		return body, failed
	}
}

func tooLarge(peer string) *Fault {
	return fault(Unreadable, "%s's reply is over the limit of %d MiB, or %d MiB as a stream", peer, MaxReplyBytes>>20, maxStreamBytes>>20)
}

func readBody(response *http.Response) ([]byte, error) {
	if response.ContentLength > MaxReplyBytes {
		return nil, errTooLarge
	}
	body := bytes.NewBuffer(make([]byte, 0, max(response.ContentLength, 2048)+bytes.MinRead))
	_, err := body.ReadFrom(io.LimitReader(response.Body, MaxReplyBytes+1))
	if body.Len() > MaxReplyBytes {
		return nil, errTooLarge
	}
	return body.Bytes(), err
}

func (r *request) connectionFault(ctx context.Context, sent bool, err error) *Fault {
	switch {
	case !sent:
		return fault(NoConnection, "no connection to %s: %v", r.peer, err)
	case errors.Is(context.Cause(ctx), errTimeout):
		return fault(TimedOut, "%s took the request and did not answer within trialTimeout (%s)", r.peer, r.timeout)
	default:
		return fault(Dropped, "the connection broke before %s had answered: %v", r.peer, err)
	}
}

// statusOverloaded is Anthropic's way to ask for a pause.
const statusOverloaded = 529

func statusCause(status int) Cause {
	switch status {
	case http.StatusInternalServerError:
		return AgentError
	case http.StatusTooManyRequests, statusOverloaded:
		return Throttled
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout, http.StatusRequestTimeout:
		return Unavailable
	default:
		return Unreadable
	}
}

// outOfQuota recognises the refusals that no wait will end.
func outOfQuota(text string) bool {
	return slices.ContainsFunc([]string{"insufficient_quota", "credit_balance_exhausted", "spend_limit_reached", "credit balance is too low"},
		func(mark string) bool { return strings.Contains(text, mark) })
}

func excerpt(text string) string { return strconv.Quote(v1alpha1.Truncate(text, 200)) }

func (r *request) statusFault(response *http.Response, body []byte) *Fault {
	status := strings.TrimSpace(strconv.Itoa(response.StatusCode) + " " + http.StatusText(response.StatusCode))
	failed := fault(statusCause(response.StatusCode), "%s answered %s", r.peer, status)
	// OpenAI's and Anthropic's own clients send a request again after a 409 and after any 5xx.
	failed.Rejected = failed.Cause == Unreadable && response.StatusCode < http.StatusInternalServerError && response.StatusCode != http.StatusConflict
	failed.Denied = slices.Contains([]int{http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusNotFound}, response.StatusCode)
	text := string(bytes.TrimSpace(body))
	if (failed.Cause == Throttled || response.StatusCode == http.StatusBadRequest) && outOfQuota(text) {
		failed = fault(Unreadable, "%s, and the quota is used up: %s", failed.Message, excerpt(text))
		failed.Rejected, failed.Denied = true, true
		return failed
	}
	if location := response.Header.Get("Location"); response.StatusCode/100 == 3 && location != "" {
		failed.Message += "; redirects are not followed, so point the target at " + strconv.Quote(location)
	} else if text != "" {
		failed.Message += ": " + excerpt(text)
	}
	if failed.RetryAfter = WaitAskedIn(response.Header); r.heedsRetryHint {
		failed.heed(response.Header.Get("X-Should-Retry"))
	}
	return failed
}

// heed lets a server say whether another try is of use. No word of its own undoes an agent's 500.
func (f *Fault) heed(shouldRetry string) {
	switch {
	case shouldRetry == "true" && f.Cause == Unreadable:
		f.Cause, f.Rejected, f.Denied = Unavailable, false, false
	case shouldRetry == "false" && !f.Rejected:
		f.Rejected, f.Message = true, f.Message+"; x-should-retry says that another try is no use"
		if f.Cause != AgentError {
			f.Cause = Unreadable
		}
	}
}

// WaitAskedIn is how long a server wants to be left alone. Model providers may say it in milliseconds, which their own clients prefer.
func WaitAskedIn(header http.Header) time.Duration {
	// A date is by the server's clock, which need not agree with ours.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return cmp.Or(retryAfter(header.Get("Retry-After-Ms")+"e-3", now), retryAfter(header.Get("Retry-After"), now))
}

// retryAfter reads seconds or an HTTP date. Anything else asks for no wait.
func retryAfter(header string, now time.Time) time.Duration {
	const longest = 24 * time.Hour
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(max(date.Sub(now), 0), longest)
	}
	return 0
}
