package otlp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/evalatch/evalatch/internal/spans"
)

// NamespaceHeader marks an export as that namespace's production traces. It then needs a bearer token.
const NamespaceHeader = "Evalatch-Namespace"

// maxProductionBytes bounds the production batches that are being read. Those of trials have room of their own.
const maxProductionBytes = 64 << 20

// The errors of a Sink that a sender can act on. Any other is an outage, and the batch is sent again.
var (
	ErrUnknownToken = errors.New("the token is missing or not valid")
	ErrForbidden    = errors.New("the token's account may not create traces in that namespace")
	ErrThrottled    = errors.New("more spans are coming than can be stored; sample them, or send only the agent's")
)

// Sink takes production spans.
type Sink interface {
	// Admit is asked before a byte of the body is read.
	Admit(ctx context.Context, namespace, token string) error
	Take(namespace string, batch []spans.Span, size int) error
}

// productionDoor shares nothing with the trials' intake, so that a flood cannot spoil a trial.
type productionDoor struct {
	sink    Sink
	decoder *semaphore.Weighted

	mu sync.Mutex
	// reading has the bytes of each namespace's batches that are being read, and all their sum.
	reading map[string]int
	all     int
}

// charge gives a namespace room for one batch of the largest size, so that its slow senders cannot keep the others out.
func (d *productionDoor) charge(namespace string, bytes int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.reading[namespace]+bytes > maxBatchBytes+1 || d.all+bytes > maxProductionBytes {
		return false
	}
	d.all += bytes
	if d.reading[namespace] += bytes; d.reading[namespace] == 0 {
		delete(d.reading, namespace)
	}
	return true
}

// TakeProduction sends the exports that name a namespace to a sink. It comes before the first request.
func (r *Receiver) TakeProduction(sink Sink) {
	r.production = &productionDoor{sink: sink, decoder: semaphore.NewWeighted(1), reading: map[string]int{}}
}

func isProduction(request *http.Request) bool { return request.Header[NamespaceHeader] != nil }

func (d *productionDoor) take(request *http.Request, body io.Reader, decode func([]byte) ([]spans.Span, error)) *refusal {
	if d == nil {
		return &refusal{status: http.StatusNotFound, message: "only the operator takes production traces; leave out the header " + NamespaceHeader}
	}
	namespace := request.Header.Get(NamespaceHeader)
	token, _ := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer ")
	if err := d.sink.Admit(request.Context(), namespace, strings.TrimSpace(token)); err != nil {
		return refusalOf(err)
	}
	metered := &meteredReader{from: io.LimitReader(body, maxBatchBytes+1), door: d, namespace: namespace}
	defer func() { d.charge(namespace, -metered.charged) }()
	data, err := io.ReadAll(metered)
	switch {
	case errors.Is(err, ErrThrottled):
		return busy
	case err != nil:
		return unreadable(err)
	case len(data) > maxBatchBytes:
		return tooLarge
	case d.decoder.Acquire(request.Context(), 1) != nil:
		return brokenOff
	}
	defer d.decoder.Release(1)
	batch, err := decode(data)
	if err != nil {
		return undecodable(err)
	}
	return refusalOf(d.sink.Take(namespace, batch, len(data)))
}

func refusalOf(err error) *refusal {
	// Python's exporter sends a batch again after a 503, and drops it after a 429.
	for known, status := range map[error]int{ErrUnknownToken: http.StatusUnauthorized, ErrForbidden: http.StatusForbidden, ErrThrottled: http.StatusServiceUnavailable} {
		if errors.Is(err, known) {
			return &refusal{status: status, message: err.Error()}
		}
	}
	if err != nil {
		return &refusal{status: http.StatusServiceUnavailable, message: fmt.Sprintf("the batch cannot be taken now: %.300s", err)}
	}
	return nil
}

type meteredReader struct {
	from      io.Reader
	door      *productionDoor
	namespace string
	charged   int
}

func (m *meteredReader) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	if !m.door.charge(m.namespace, n) {
		return 0, ErrThrottled
	}
	m.charged += n
	return n, err
}
