package otlp

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/spans"
	"github.com/evalatch/evalatch/test/seeded"
)

var framing = seeded.Property{
	Examples: []string{
		string(framed(0, len(inProto(1, "tool")), inProto(1, "tool"))),
		string(framed(0, 2*len(inProto(1, "tool")), inProto(1, "tool"))),
		string(framed(0, 0, nil)),
	},
	Holds: func(t rapid.TB, text string) {
		whole := false
		if len(text) >= prefixBytes {
			if length, rest := int64(binary.BigEndian.Uint32([]byte(text[1:prefixBytes]))), text[prefixBytes:]; length <= int64(len(rest)) {
				_, err := spans.DecodeProto([]byte(rest[:length]))
				whole = err == nil
			}
		}
		if answer := export(NewReceiver(), tracesMethod, grpcType, "", strings.NewReader(text)); whole != (answer == "grpc 0") && len(text) <= alwaysDecodedBytes {
			t.Fatalf("the answer is %q", answer)
		}
	},
}

func FuzzGRPC(f *testing.F) { framing.Fuzz(f) }

func TestOnlyAWholeMessageIsTaken(t *testing.T) { framing.Check(t) }

// The input is what stands on both sides of a trace's id. Its length also says how much arrives at a time.
var searching = seeded.Property{
	Examples: []string{"", `{"name": "a", "b": "`, "\x0a\x10\x0a", strings.Repeat("span ", 9)},
	Holds: func(t rapid.TB, text string) {
		for _, naming := range [][]byte{inProto(1, "tool"), inJSON("tool")} {
			r := NewReceiver()
			if err := r.Expect(context.Background(), traceID(1)); err != nil {
				t.Fatalf("%v", err)
			}
			body := slices.Concat([]byte(text), naming, []byte(text))
			var pieces []io.Reader
			for piece := range slices.Chunk(body, 1+len(text)%50) {
				pieces = append(pieces, bytes.NewReader(piece))
			}
			b := batch{named: map[*expectation]bool{}}
			if refused := r.read(&b, io.MultiReader(pieces...)); refused != nil || len(b.named) != 1 || !bytes.Equal(b.data, body) {
				t.Fatalf("%d traces are found in %q: %v", len(b.named), b.data, refused)
			}
		}
	},
}

func FuzzSearch(f *testing.F) { searching.Fuzz(f) }

func TestAnExpectedTraceIsFoundHoweverItArrives(t *testing.T) { searching.Check(t) }
