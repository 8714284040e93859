package otlp

import (
	"encoding/binary"
	"io"
	"net/http"
	"net/url"
	"strconv"
)

// OTLP's gRPC is one unary method. Serving it here keeps grpc-go, and its start-up time, out of every command.
const (
	grpcType      = "application/grpc"
	tracesMethod  = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	logsMethod    = "/opentelemetry.proto.collector.logs.v1.LogsService/Export"
	metricsMethod = "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export"
	// A message starts with a flag for compression and four bytes of length.
	prefixBytes = 5
)

func (r *Receiver) serveGRPC(w http.ResponseWriter, request *http.Request) {
	var refused *refusal
	switch request.URL.Path {
	case tracesMethod:
		refused = r.takeMessage(request)
	case logsMethod, metricsMethod:
		discard(request.Body)
	default:
		refused = &refusal{status: http.StatusNotFound, message: "spans go to the method " + tracesMethod}
	}
	w.Header().Set("Content-Type", grpcType)
	w.Header().Set("Grpc-Accept-Encoding", "gzip,deflate")
	if refused != nil {
		r.remember(request, refused)
		refuseGRPC(w, refused)
		return
	}
	w.Header().Set("Trailer", "Grpc-Status")
	_, _ = w.Write(make([]byte, prefixBytes)) // an empty response
	// Without the flush net/http adds a Content-Length, at which some clients stop before the trailer.
	_ = http.NewResponseController(w).Flush()
	w.Header().Set("Grpc-Status", "0")
}

func isGRPC(format string) bool { return format == grpcType || format == grpcType+"+proto" }

func refuseGRPC(w http.ResponseWriter, refused *refusal) {
	w.Header().Set("Grpc-Status", strconv.Itoa(grpcCode(refused.status)))
	w.Header().Set("Grpc-Message", url.PathEscape(refused.String()))
}

func (r *Receiver) takeMessage(request *http.Request) *refusal {
	var prefix [prefixBytes]byte
	if _, err := io.ReadFull(request.Body, prefix[:]); err != nil {
		return brokenOff
	}
	encoding := ""
	if prefix[0] != 0 {
		encoding = request.Header.Get("Grpc-Encoding")
	}
	body := message{&io.LimitedReader{R: request.Body, N: int64(binary.BigEndian.Uint32(prefix[1:]))}}
	defer discard(request.Body) // answering before the stream's end would reset it
	return r.inflate(request, body, encoding, decodeProto)
}

// message fails if it ends before its length, since the first part of a batch can be a valid batch.
type message struct{ rest *io.LimitedReader }

func (m message) Read(p []byte) (int, error) {
	n, err := m.rest.Read(p)
	if err != nil && m.rest.N > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func grpcCode(status int) int {
	const invalidArgument, permissionDenied, resourceExhausted, unimplemented, unavailable, unauthenticated = 3, 7, 8, 12, 14, 16
	switch status {
	case http.StatusBadRequest:
		return invalidArgument
	case http.StatusRequestEntityTooLarge:
		return resourceExhausted
	case http.StatusUnauthorized:
		return unauthenticated
	case http.StatusForbidden:
		return permissionDenied
	case http.StatusServiceUnavailable: // exporters retry this code, and not resourceExhausted
		return unavailable
	default:
		return unimplemented
	}
}
