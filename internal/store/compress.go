package store

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
)

func compress(write func(io.Writer) error) ([]byte, error) {
	var packed bytes.Buffer
	compressor, err := zstd.NewWriter(&packed,
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<18), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	err = errors.Join(write(compressor), compressor.Close())
	return packed.Bytes(), err
}

func decompress(packed []byte) ([]byte, error) {
	decompressor, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer decompressor.Close()
	return decompressor.DecodeAll(packed, nil)
}
