// Package tarball packs files as Flux's source-controller does.
package tarball

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"maps"
	"slices"
)

// Of gives a tar.gz of files by path, followed by further headers, which have no content.
func Of(files map[string]string, more ...tar.Header) []byte {
	var archive bytes.Buffer
	compressor := gzip.NewWriter(&archive)
	writer := tar.NewWriter(compressor)
	// A buffer takes every write, and a header that claims a size is meant to leave the archive unfinished.
	for _, path := range slices.Sorted(maps.Keys(files)) {
		_ = writer.WriteHeader(&tar.Header{Name: path, Mode: 0o644, Size: int64(len(files[path]))})
		_, _ = writer.Write([]byte(files[path]))
	}
	for i := range more {
		_ = writer.WriteHeader(&more[i])
	}
	_, _ = writer.Close(), compressor.Close()
	return archive.Bytes()
}
