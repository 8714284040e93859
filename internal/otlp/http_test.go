package otlp

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"google.golang.org/protobuf/encoding/protowire"
)

func field(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

// inProto exports one child of root().
func inProto(trace int, name string) []byte {
	id, _ := hex.DecodeString(traceID(trace))
	return field(1, field(2, field(2, field(1, id), field(2, binary.BigEndian.AppendUint64(nil, 2)),
		field(4, binary.BigEndian.AppendUint64(nil, 1)), field(5, []byte(name)))))
}

func inJSON(name string) []byte {
	return fmt.Appendf(nil, `{"resourceSpans": [{"scopeSpans": [{"spans": [{"name": %q, "traceId": %q, "spanId": "%016x", "parentSpanId": "%016x"}]}]}]}`,
		name, strings.ToUpper(traceID(1)), 2, 1)
}

func zipped(data []byte) []byte {
	var out bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return out.Bytes()
}

func deflated(data []byte) []byte {
	var out bytes.Buffer
	writer := zlib.NewWriter(&out)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return out.Bytes()
}

func framed(flag byte, length int, data []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{flag}, uint32(length)), data...)
}

func export(r *Receiver, path, format, encoding string, body io.Reader) string {
	request := httptest.NewRequest(http.MethodPost, path, body)
	request.Header = http.Header{"Content-Type": {format}, "Content-Encoding": {encoding}, "Grpc-Encoding": {encoding}}
	recorder := httptest.NewRecorder()
	r.ServeHTTP(recorder, request)
	if format == grpcType {
		return "grpc " + recorder.Header().Get("Grpc-Status")
	}
	return fmt.Sprint(recorder.Code, " ", recorder.Header().Get("Content-Type"), " ", recorder.Body)
}

func TestWhatAnExportDoesToATrial(t *testing.T) {
	const traces, kept, untouched = "/v1/traces", "2 spans", "1 spans"
	small, long := inProto(1, "tool"), strings.Repeat("a", 2*alwaysDecodedBytes)
	huge := inProto(2, strings.Repeat("a", maxBatchBytes))
	for name, c := range map[string]struct {
		path, format, encoding string
		body                   []byte
		answer, trial          string
	}{
		"protobuf":                  {traces, protobufType, "", small, "200 " + protobufType, kept},
		"long protobuf":             {traces, protobufType, "", inProto(1, long), "200", kept},
		"long JSON in gzip":         {traces, jsonType + "; charset=utf-8", "gzip", zipped(inJSON(long)), "200 application/json {}", kept},
		"gRPC":                      {tracesMethod, grpcType, "gzip", framed(0, len(small), small), "grpc 0", kept},
		"an empty export":           {traces, protobufType, "", nil, "200", untouched},
		"a stranger's spans":        {traces, protobufType, "", inProto(2, long), "200", untouched},
		"logs":                      {"/v1/logs", protobufType, "", small, "200", untouched},
		"metrics":                   {"/v1/metrics", jsonType, "", small, "200 application/json {}", untouched},
		"metrics in gRPC":           {metricsMethod, grpcType, "", small, "grpc 0", untouched},
		"another path":              {"/", jsonType, "", nil, `404 application/json {"message":"spans go to`, untouched},
		"another method":            {"/Health/Check", grpcType, "", nil, "grpc 12", untouched},
		"another format":            {traces, "text/plain", "", nil, "415", untouched},
		"deflate":                   {traces, protobufType, "deflate", deflated(small), "200", kept},
		"deflate that is none":      {traces, protobufType, "deflate", small, "400", untouched},
		"ours at another path":      {"/", protobufType, "gzip", zipped(small), "404", "spans go to the path"},
		"ours in another format":    {traces, "text/plain", "", inJSON("tool"), "415", "the content type must be"},
		"another compression":       {traces, protobufType, "zstd", nil, "415", untouched},
		"gzip that is none":         {traces, protobufType, "gzip", small, "400", untouched},
		"a stranger's huge batch":   {traces, protobufType, "", huge, "413", untouched},
		"ours beyond the limit":     {traces, protobufType, "gzip", zipped(slices.Concat(huge, small)), "413", "over 32 MiB"},
		"broken protobuf":           {traces, protobufType, "", small[:len(small)-1], "400", "not an OTLP trace export"},
		"broken JSON":               {traces, jsonType, "", inJSON("tool")[:150], "400", "not an OTLP trace export"},
		"a gRPC message that stops": {tracesMethod, grpcType, "", framed(0, 2*len(small), small), "grpc 14", "did not arrive whole"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := expecting(t)
				r.add(in(1, root()))
				if answer := export(r, c.path, c.format, c.encoding, bytes.NewReader(c.body)); !strings.HasPrefix(answer, c.answer) {
					t.Errorf("answer = %q, want %q", answer, c.answer)
				}
				got, err := await(t, r, 1)
				trial := fmt.Sprint(len(got), " spans")
				if err != nil {
					trial = err.Error()
				}
				if !strings.Contains(trial, c.trial) {
					t.Errorf("the trial has %q, want %q", trial, c.trial)
				}
				if !r.intake.bytes.TryAcquire(maxIntakeBytes) {
					t.Error("the batch is still charged")
				}
			})
		})
	}
}

func TestABusyReceiverFindsTheTraceHoweverTheBodyIsCut(t *testing.T) {
	for format, body := range map[string][]byte{protobufType: inProto(1, "tool"), jsonType: inJSON("tool")} {
		r := expecting(t)
		must(t, r.intake.bytes.Acquire(t.Context(), maxIntakeBytes-10))
		if answer := export(r, "/v1/traces", format, "", iotest.OneByteReader(bytes.NewReader(body))); !strings.HasPrefix(answer, "503") {
			t.Errorf("answer = %q", answer)
		}
		_, err := await(t, r, 1)
		says(t, err, "too many large batches")
	}
}

func TestAnEmptyTraceNamesARefusedExport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := expecting(t)
		export(r, "/v1/traces", protobufType, "snappy", http.NoBody)
		_, err := await(t, r, 1)
		says(t, err, "must be gzip, deflate or none")
	})
}
