package otlp

import (
	"context"
	"errors"
	"io"
	"mime"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/evalatch/evalatch/internal/spans"
)

const protobufType, jsonType = "application/x-protobuf", "application/json"

// Serve serves HTTP/1 and HTTP/2, which gRPC needs, until ctx ends. A TLS listener must offer h2.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	server := &http.Server{
		Handler: handler, Protocols: &protocols, MaxHeaderBytes: 32 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute,
		// Longer than exporters keep an idle connection, so that none sends on one that is being closed.
		IdleTimeout: 5 * time.Minute,
	}
	// Nobody waits for spans any more, so there is nothing to drain.
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// ServeHTTP takes OTLP over HTTP and gRPC. Logs and metrics are accepted and dropped, so that SDKs do not complain.
func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	format, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type"))
	if isGRPC(format) {
		r.serveGRPC(w, request)
		return
	}
	var refused *refusal
	switch path := request.URL.Path; {
	case request.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "this is evalatch's OTLP receiver; POST spans to /v1/traces", http.StatusMethodNotAllowed)
		return
	case path == "/v1/logs" || path == "/v1/metrics":
		discard(request.Body)
	case path != "/v1/traces":
		refused = r.turnAway(request, http.StatusNotFound, "spans go to the path /v1/traces")
	case format == protobufType:
		refused = r.inflate(request, request.Body, request.Header.Get("Content-Encoding"), decodeProto)
	case format == jsonType:
		refused = r.inflate(request, request.Body, request.Header.Get("Content-Encoding"), decodeJSON)
	default:
		refused = r.turnAway(request, http.StatusUnsupportedMediaType, "the content type must be "+protobufType+" or "+jsonType)
	}
	if refused != nil {
		r.remember(request, refused)
		// An exporter whose write fails takes that for an outage, and sends the same batch again.
		discard(request.Body)
	}
	answer(w, format, refused)
}

// turnAway still reads the export, to spoil the trials in it: another of their exporters may be set up right.
func (r *Receiver) turnAway(request *http.Request, status int, why string) *refusal {
	if !isProduction(request) {
		r.inflate(request, request.Body, request.Header.Get("Content-Encoding"), func([]byte) ([]spans.Span, error) { return nil, errors.New(why) })
	}
	return &refusal{status: status, message: why}
}

// Postpone answers an export, in its own protocol, so that the exporter sends it again.
func Postpone(w http.ResponseWriter, request *http.Request, why string) {
	discard(request.Body)
	refused := &refusal{status: http.StatusServiceUnavailable, message: why}
	if format, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type")); isGRPC(format) {
		w.Header().Set("Content-Type", grpcType)
		refuseGRPC(w, refused)
	} else {
		answer(w, format, refused)
	}
}

func discard(body io.Reader) { _, _ = io.CopyN(io.Discard, body, maxBatchBytes) }

func (r *Receiver) inflate(request *http.Request, body io.Reader, encoding string, decode func([]byte) ([]spans.Span, error)) *refusal {
	var err error
	switch strings.ToLower(encoding) {
	case "", "identity":
	case "gzip":
		body, err = gzip.NewReader(body)
	case "deflate":
		body, err = zlib.NewReader(body)
	default:
		return &refusal{status: http.StatusUnsupportedMediaType, message: "the compression must be gzip, deflate or none"}
	}
	if err != nil {
		return unreadable(err)
	}
	return r.take(request, body, decode)
}

// unreadable tells a body that is wrong from one that broke off, because an exporter sends only the second again.
func unreadable(err error) *refusal {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	if corrupt || slices.ContainsFunc([]error{gzip.ErrHeader, gzip.ErrChecksum, zlib.ErrHeader, zlib.ErrChecksum, zlib.ErrDictionary},
		func(wrong error) bool { return errors.Is(err, wrong) }) {
		return malformed(err)
	}
	return brokenOff
}

// answer writes an empty export response or a google.rpc.Status, in the request's format.
func answer(w http.ResponseWriter, format string, refused *refusal) {
	status, message := http.StatusOK, ""
	if refused != nil {
		status, message = refused.status, strings.ToValidUTF8(refused.String(), "?")
	}
	var body []byte
	if format == protobufType {
		if message != "" {
			body = protowire.AppendString(protowire.AppendTag(nil, 2, protowire.BytesType), message)
		}
	} else {
		format = jsonType
		body, _ = json.Marshal(struct { // valid UTF-8 always encodes
			Message string `json:"message,omitempty"`
		}{message})
	}
	w.Header().Set("Content-Type", format)
	w.WriteHeader(status)
	_, _ = w.Write(body)
}
