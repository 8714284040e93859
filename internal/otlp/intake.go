package otlp

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/spans"
)

const (
	maxBatchBytes = 32 << 20
	// maxIntakeBytes bounds the batches that are being read at one time.
	maxIntakeBytes = 96 << 20
	// maxSearchBytes is how far a batch is read to learn whose spans it holds.
	maxSearchBytes = 256 << 20
	// A larger batch is decoded only if it names an expected trace, so strangers' spans cost little memory.
	alwaysDecodedBytes = 256 << 10
	chunkBytes         = 32 << 10
)

// A refusal is why a batch was not taken. Its message quotes nothing that the sender wrote; its cause may.
type refusal struct {
	status  int
	message string
	cause   error
}

var (
	tooLarge     = &refusal{status: http.StatusRequestEntityTooLarge, message: fmt.Sprintf("the batch is over %d MiB; lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE or the Collector's batch size", maxBatchBytes>>20)}
	tooManyItems = &refusal{status: http.StatusRequestEntityTooLarge, message: fmt.Sprintf("the batch has over %d spans, attributes, events and list items; lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE or the Collector's batch size", jsonvalue.MaxItems)}
	busy         = &refusal{status: http.StatusServiceUnavailable, message: "too many large batches came at once; send smaller ones"}
	brokenOff    = &refusal{status: http.StatusServiceUnavailable, message: "the batch did not arrive whole"}
)

func malformed(cause error) *refusal {
	return &refusal{http.StatusBadRequest, "the batch is not an OTLP trace export in the format that its headers name", cause}
}

func (r *refusal) String() string {
	if r.cause == nil {
		return r.message
	}
	return fmt.Sprintf("%s: %.200s", r.message, r.cause)
}

type intake struct {
	bytes, decoders *semaphore.Weighted
}

func newIntake() intake {
	return intake{semaphore.NewWeighted(maxIntakeBytes), semaphore.NewWeighted(2)}
}

// batch is an export as far as it was read.
type batch struct {
	data    []byte
	charged int64
	// named are the expected traces whose ids it holds.
	named map[*expectation]bool
}

// take reads one export. If it is refused, the traces in it are spoiled: their other batches could look whole without it.
func (r *Receiver) take(request *http.Request, body io.Reader, decode func([]byte) ([]spans.Span, error)) *refusal {
	if isProduction(request) {
		return r.production.take(request, body, decode)
	}
	b := batch{named: map[*expectation]bool{}}
	defer func() { r.intake.bytes.Release(b.charged) }()
	refused := r.read(&b, body)
	if refused == nil && (len(b.named) > 0 || len(b.data) <= alwaysDecodedBytes) {
		refused = r.decode(request, b.data, decode)
	}
	if refused != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		for trace := range b.named {
			trace.run.heard = true
			trace.spoiled = errors.New("an export with spans of this trial was refused: " + refused.String())
			trace.signal()
		}
	}
	return refused
}

func (r *Receiver) decode(request *http.Request, data []byte, decode func([]byte) ([]spans.Span, error)) *refusal {
	if r.intake.decoders.Acquire(request.Context(), 1) != nil {
		return brokenOff
	}
	defer r.intake.decoders.Release(1)
	decoded, err := decode(data)
	if err != nil {
		return undecodable(err)
	}
	r.add(decoded)
	return nil
}

// read goes on past a limit, keeping nothing, to find every trace that the batch names.
func (r *Receiver) read(b *batch, body io.Reader) (refused *refusal) {
	// Each window starts with the end of the last, for an id that lies across the two.
	const overlap = 34
	window := make([]byte, overlap+chunkBytes)
	for total := 0; total < maxSearchBytes; {
		n, err := body.Read(window[overlap:])
		total += n
		r.search(window[:overlap+n], b.named)
		switch {
		case total > maxBatchBytes:
			refused = tooLarge
		case refused == nil && r.intake.bytes.TryAcquire(int64(n)):
			b.charged += int64(n)
			b.data = append(b.data, window[overlap:overlap+n]...)
		default:
			refused = busy
		}
		if refused != nil {
			r.intake.bytes.Release(b.charged)
			b.data, b.charged = nil, 0
		}
		switch {
		case err == nil:
			copy(window, window[n:n+overlap])
		case refused != nil || errors.Is(err, io.EOF):
			return refused
		default:
			return unreadable(err)
		}
	}
	return refused
}

// search finds expected trace ids without decoding: as field 1 of 16 bytes in protobuf, and as a string of 32 hex digits in JSON.
func (r *Receiver) search(data []byte, named map[*expectation]bool) {
	var ids [][16]byte
	for rest, found := data, true; found; {
		if _, rest, found = bytes.Cut(rest, []byte{0x0a, 0x10}); len(rest) >= 16 {
			ids = append(ids, [16]byte(rest))
		}
	}
	for rest, found := data, true; found; {
		if _, rest, found = bytes.Cut(rest, []byte{'"'}); len(rest) > 32 && rest[32] == '"' {
			var id [16]byte
			if _, err := hex.Decode(id[:], rest[:32]); err == nil {
				ids = append(ids, id)
			}
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		if trace := r.traces[hex.EncodeToString(id[:])]; trace != nil {
			named[trace] = true
		}
	}
}

// remember keeps a refusal for the trials that then find no span.
func (r *Receiver) remember(request *http.Request, refused *refusal) {
	if isProduction(request) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refusedAt, r.refusal = time.Now(), refused.message
}
