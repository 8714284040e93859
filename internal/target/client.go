package target

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync/atomic"
	"time"
)

// MaxReplyBytes is the largest reply that is read.
const MaxReplyBytes = 8 << 20

// Client is the HTTP side of every protocol. It keeps no cookies, which would tie trials together.
// It follows no redirects and speaks no HTTP/2, whose transport repeats a request after some stream resets:
// either would send a request twice.
type Client struct{ transport *http.Transport }

// NewClient returns a client with its own connections.
func NewClient() *Client {
	return &Client{&http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 10_000,
		// Common servers close an idle connection after 2 to 5 seconds. A request that crosses
		// that close looks like a dropped one, so give connections up first.
		IdleConnTimeout: 1500 * time.Millisecond,
	}}
}

// Close drops the idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

type reply struct {
	body []byte
	took time.Duration
}

var (
	errTooLarge = errors.New("too large")
	errTimeout  = errors.New("trialTimeout passed")
)

func (c *Client) post(ctx context.Context, call Call, body []byte) (reply, *Fault) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := time.AfterFunc(call.Timeout, func() { cancel(errTimeout) })
	defer timeout.Stop()
	var start time.Time
	var sent atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { sent.Store(false) },
		// The agent's time starts here, so that a slow network fails no trial.
		GotConn: func(httptrace.GotConnInfo) {
			start = time.Now()
			timeout.Reset(call.Timeout)
		},
		WroteRequest: func(info httptrace.WroteRequestInfo) { sent.Store(info.Err == nil) },
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, call.URL, bytes.NewReader(body))
	if err != nil {
		return reply{}, fault(Unreadable, "the target's URL cannot be used: %v", errors.Unwrap(err))
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"},
		"Accept":       {"application/json"},
		"User-Agent":   {"evalatch"},
		"Traceparent":  {call.Session.traceparent(call.Turn)},
	}

	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return reply{}, connectionFault(ctx, call, sent.Load(), err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := readBody(response)
	switch {
	case response.StatusCode/100 != 2:
		return reply{}, statusFault(response, answer)
	case errors.Is(err, errTooLarge):
		return reply{}, fault(Unreadable, "the agent's reply is over the limit of %d MiB", MaxReplyBytes>>20)
	case err != nil:
		return reply{}, connectionFault(ctx, call, true, err)
	default:
		return reply{body: answer, took: time.Since(start)}, nil
	}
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

func connectionFault(ctx context.Context, call Call, sent bool, err error) *Fault {
	switch {
	case !sent:
		return fault(NoConnection, "no connection to the agent: %v", err)
	case errors.Is(context.Cause(ctx), errTimeout):
		return fault(TimedOut, "the agent took the request and did not answer within trialTimeout (%s)", call.Timeout)
	default:
		return fault(Dropped, "the connection broke before the agent had answered: %v", err)
	}
}

func statusFault(response *http.Response, body []byte) *Fault {
	cause := Unreadable
	switch response.StatusCode {
	case http.StatusInternalServerError:
		cause = AgentError
	case http.StatusTooManyRequests:
		cause = Throttled
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout, http.StatusRequestTimeout:
		cause = Unavailable
	}
	failed := fault(cause, "the agent answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	if location := response.Header.Get("Location"); response.StatusCode/100 == 3 && location != "" {
		failed.Message += "; redirects are not followed, so point the target at " + strconv.Quote(location)
	} else if body = bytes.TrimSpace(body); len(body) > 0 {
		failed.Message += ": " + strconv.Quote(string(body[:min(len(body), 200)]))
	}
	// A date is by the agent's clock, which need not agree with ours.
	now, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	failed.RetryAfter = retryAfter(response.Header.Get("Retry-After"), now)
	return failed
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
