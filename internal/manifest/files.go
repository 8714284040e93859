package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/strict"
)

// maxFileBytes is far above a dataset of 100,000 scenarios, and stops a wrong path from filling the memory.
const maxFileBytes = 1 << 30

// expand replaces each folder with the files directly in it, as kubectl does, and names each file once.
func expand(paths []string, problems *strict.Problems) (files []string) {
	add := func(file string) {
		if file = filepath.Clean(file); !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			add(path)
			continue
		}
		entries, err := os.ReadDir(path)
		entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
			return entry.IsDir() || entry.Name()[0] == '.' || !slices.Contains(dataset.Extensions, strings.ToLower(filepath.Ext(entry.Name())))
		})
		if err != nil {
			problems.Add(path, "%v", WithoutPath(err))
		} else if len(entries) == 0 {
			problems.Add(path, "holds no file that ends in %s", strings.Join(dataset.Extensions, ", "))
		}
		for _, entry := range entries {
			add(filepath.Join(path, entry.Name()))
		}
	}
	return files
}

// Reader reads files as Load does.
func Reader(stdin io.Reader) func(path string) ([]byte, error) {
	return func(path string) ([]byte, error) { return ReadFile(path, stdin, maxFileBytes) }
}

func readDocuments(path string, read func(path string) ([]byte, error)) ([]strict.Document, error) {
	data, err := read(path)
	if err != nil {
		return nil, err
	}
	return strict.Documents(path, data)
}

// ReadFile reads a file, or the stream for "-", up to a limit. Its error leaves the path to the caller.
func ReadFile(path string, stream io.Reader, limit int64) (data []byte, err error) {
	defer func() { err = WithoutPath(err) }()
	errTooLarge := fmt.Errorf("is over the limit of %d MiB; split it", limit>>20)
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			if info.Size() > limit {
				return nil, errTooLarge
			}
			return os.ReadFile(path) // sized at once, where reading a stream would grow its buffer
		}
		stream = file
	}
	data, err = io.ReadAll(io.LimitReader(stream, limit+1))
	if int64(len(data)) > limit {
		return nil, errTooLarge
	}
	return data, err
}

// WithoutPath is for a message that names the file by itself.
func WithoutPath(err error) error {
	if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		return inPath.Err
	}
	return err
}
