package manifest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/strict"
)

// maxFileBytes is far above a dataset of 100,000 scenarios, and stops a wrong path from filling the memory.
const maxFileBytes = 1 << 30

var extensions = []string{".yaml", ".yml", ".json", ".jsonl", ".ndjson"}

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
			return entry.IsDir() || entry.Name()[0] == '.' || !slices.Contains(extensions, strings.ToLower(filepath.Ext(entry.Name())))
		})
		if err != nil {
			problems.Add(path, "%v", withoutPath(err))
		} else if len(entries) == 0 {
			problems.Add(path, "holds no file that ends in %s", strings.Join(extensions, ", "))
		}
		for _, entry := range entries {
			add(filepath.Join(path, entry.Name()))
		}
	}
	return files
}

var errTooLarge = errors.New("is over the limit of 1 GiB; split it")

func readDocuments(path string, stdin io.Reader) ([]strict.Document, error) {
	data, err := readFile(path, stdin)
	if err != nil {
		return nil, withoutPath(err)
	}
	return strict.Documents(path, data)
}

func readFile(path string, stream io.Reader) ([]byte, error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			if info.Size() > maxFileBytes {
				return nil, errTooLarge
			}
			return os.ReadFile(path) // sized at once, where reading a stream would grow its buffer
		}
		stream = file
	}
	data, err := io.ReadAll(io.LimitReader(stream, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, errTooLarge
	}
	return data, err
}

func withoutPath(err error) error {
	if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		return inPath.Err
	}
	return err
}
