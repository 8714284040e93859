package otlp

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/evalatch/evalatch/internal/spans"
)

type openSink struct{}

func (openSink) Admit(context.Context, string, string) error { return nil }
func (openSink) Take(string, []spans.Span, int) error        { return nil }

func TestOneNamespacesSlowBatchesLeaveRoomForAnother(t *testing.T) {
	r := &Receiver{}
	r.TakeProduction(openSink{})
	send := func(namespace string, body io.Reader) *refusal {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/traces", nil)
		request.Header.Set(NamespaceHeader, namespace)
		return r.production.take(request, body, func([]byte) ([]spans.Span, error) { return nil, nil })
	}
	var sending sync.WaitGroup
	var unfinished []io.Closer
	for range maxProductionBytes / maxBatchBytes {
		body, slow := io.Pipe()
		sending.Go(func() {
			send("loud", body)
			_ = body.Close()
		})
		_, _ = slow.Write(make([]byte, maxBatchBytes)) // it fails if the batch is refused
		_, _ = slow.Write(nil)                         // this returns once the last bytes are charged
		unfinished = append(unfinished, slow)
	}
	if refused := send("calm", bytes.NewReader(make([]byte, 1<<20))); refused != nil {
		t.Errorf("the other namespace got %v", refused)
	}
	for _, slow := range unfinished {
		must(t, slow.Close())
	}
	if sending.Wait(); r.production.all != 0 || len(r.production.reading) != 0 {
		t.Errorf("%d bytes are still charged: %v", r.production.all, r.production.reading)
	}
	if refused := send("loud", bytes.NewReader(make([]byte, maxBatchBytes+5))); refused != tooLarge {
		t.Errorf("a batch past the limit got %v", refused)
	}
}

func TestAnExporterThatIsStillWritingGetsItsRefusal(t *testing.T) {
	r := NewReceiver()
	r.TakeProduction(openSink{})
	server := httptest.NewServer(r)
	defer server.Close()
	for encoding, c := range map[string]struct{ size, status int }{
		"identity": {2 * maxBatchBytes, http.StatusRequestEntityTooLarge},
		"zstd":     {maxBatchBytes, http.StatusUnsupportedMediaType},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/v1/traces", bytes.NewReader(make([]byte, c.size)))
		must(t, err)
		request.Header = http.Header{NamespaceHeader: {"shop"}, "Content-Type": {protobufType}, "Content-Encoding": {encoding}}
		connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", request.Host)
		must(t, err)
		t.Cleanup(func() { _ = connection.Close() })
		must(t, request.Write(connection))
		response, err := http.ReadResponse(bufio.NewReader(connection), request)
		must(t, err)
		if _ = response.Body.Close(); response.StatusCode != c.status {
			t.Errorf("%s: %s", encoding, response.Status)
		}
	}
}
