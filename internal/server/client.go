package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/internal/engine"
)

// CAVariable is the environment variable in which a shard gets the operator's CA certificate.
const CAVariable = "EVALATCH_CA"

const (
	callTimeout = 10 * time.Second
	// Waits stay well under the lease's term, so that an operator that comes back hears from its shards in time.
	firstWait, longestWait = 100 * time.Millisecond, 2 * time.Second
)

// ClientConfig says how a shard reaches its run.
type ClientConfig struct {
	Operator, RunUID string
	// TokenFile is read for each call, because the kubelet rotates it.
	TokenFile string
	CA        []byte
	Log       *slog.Logger
}

// Client is a shard's engine.Syncer and otlp.Source. It repeats a call for as long as the operator is away.
type Client struct {
	config    ClientConfig
	transport http.RoundTripper
}

// NewClient returns a Client that trusts only the given CA.
func NewClient(config ClientConfig) (*Client, error) {
	transport, ok := trusting(config.CA)
	if !ok {
		return nil, errors.New(CAVariable + " holds no certificate")
	}
	return &Client{config, transport}, nil
}

// trusting is false if ca holds no certificate.
func trusting(ca []byte) (*http.Transport, bool) {
	roots := x509.NewCertPool()
	ok := roots.AppendCertsFromPEM(ca)
	return &http.Transport{
		DialContext:     (&net.Dialer{Timeout: 3 * time.Second}).DialContext,
		TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS13},
		WriteBufferSize: 64 << 10, ReadBufferSize: 64 << 10,
		// Each trial in flight may be waiting for spans.
		MaxIdleConnsPerHost: 256,
	}, ok
}

// refusedError is an answer that calling again would not change.
type refusedError struct{ error }

// doubtedError is a 401. A TokenReview also says no while the API server cannot look the pod up, or its clock is behind the token's.
type doubtedError struct{ error }

// maxDoubts is how often a shard asks again before it gives up the results that it holds.
const maxDoubts = 5

// Sync implements engine.Syncer.
func (c *Client) Sync(ctx context.Context, request *engine.SyncRequest) (*engine.SyncReply, error) {
	return persist(ctx, c, func() (*engine.SyncReply, error) { return call(ctx, c, syncPath(c.config.RunUID), request, readReply) })
}

// persist tries until the operator answers or refuses.
func persist[Reply any](ctx context.Context, c *Client, try func() (*Reply, error)) (*Reply, error) {
	for wait, doubts := firstWait, 0; ; wait = min(2*wait, longestWait) {
		reply, err := try()
		if _, doubted := errors.AsType[doubtedError](err); doubted {
			if doubts++; doubts > maxDoubts {
				err = refusedError{err}
			}
		}
		if _, refused := errors.AsType[refusedError](err); err == nil || refused || ctx.Err() != nil {
			return reply, err
		}
		c.config.Log.Warn("the operator did not answer", "cause", err, "retryIn", wait)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func call[Request, Reply any](ctx context.Context, c *Client, path string, content *Request, read func(io.Reader) (*Reply, error)) (*Reply, error) {
	body, err := json.Marshal(content)
	if err != nil {
		return nil, refusedError{err}
	}
	token, err := os.ReadFile(c.config.TokenFile)
	if err != nil {
		return nil, refusedError{err}
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.config.Operator+path, bytes.NewReader(body))
	if err != nil {
		return nil, refusedError{err}
	}
	request.Header.Set("Authorization", "Bearer "+string(bytes.TrimSpace(token)))
	request.Header.Set("Content-Type", "application/json")

	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusOK {
		return read(response.Body)
	}
	message, _ := io.ReadAll(io.LimitReader(response.Body, 500))
	err = fmt.Errorf("the operator answered %s: %s", response.Status, message)
	if status := response.StatusCode; status == http.StatusUnauthorized {
		return nil, doubtedError{err}
	} else if status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests {
		return nil, refusedError{err}
	}
	return nil, err
}

// readReply takes only a coordinator's answer as an acknowledgement, since the worker then forgets its attempts.
func readReply(body io.Reader) (*engine.SyncReply, error) {
	var reply engine.SyncReply
	if err := json.UnmarshalRead(body, &reply); err != nil {
		return nil, fmt.Errorf("the operator's reply cannot be read: %w", err)
	}
	if !reply.Stop && reply.WaitMillis <= 0 {
		return nil, errors.New("the operator's reply says neither to stop nor when to call again")
	}
	return &reply, nil
}
