package store

import (
	"bytes"
	"io"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zstd"
)

func compress(write func(io.Writer) error) ([]byte, error) {
	var packed bytes.Buffer
	err := compressTo(&packed, write)
	return packed.Bytes(), err
}

// compressTo ends the frame only if write succeeds, so that a part never looks whole.
func compressTo(to io.Writer, write func(io.Writer) error) error {
	stream, err := zstd.NewWriter(to,
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<18), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	if err := write(stream); err != nil {
		return err
	}
	return stream.Close()
}

// These serve the many small values, for which making one each would cost more than the work. Their options are constants, so there is no error.
var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<18), zstd.WithEncoderConcurrency(2))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(4))
)

func compressAll(data []byte) []byte { return compressor.EncodeAll(data, nil) }

var jsonBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func compressJSON(value any) ([]byte, error) {
	buffer := jsonBuffers.Get().(*bytes.Buffer)
	defer jsonBuffers.Put(buffer)
	buffer.Reset()
	if err := json.MarshalWrite(buffer, value, jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, err
	}
	// The compressor would allocate as much as it is given.
	return bytes.Clone(compressor.EncodeAll(buffer.Bytes(), buffer.AvailableBuffer())), nil
}

func decompress(packed []byte) ([]byte, error) { return decompressor.DecodeAll(packed, nil) }
