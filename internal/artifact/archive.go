// Package artifact reads the scenario files under a path of a Flux source: from source-controller, or from a checkout.
package artifact

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/evalatch/evalatch/internal/dataset"
)

// maxExpandedBytes bounds all of an archive, the files outside the path too.
const maxExpandedBytes = 1 << 30

var errExpandsTooFar = fmt.Errorf("it expands to more than the limit of %d GiB; narrow the source with spec.ignore", maxExpandedBytes>>30)

// collector gathers the files under a path, up to the limit.
type collector struct {
	root  string
	files dataset.Files
	size  int64
}

func newCollector(path string) *collector {
	return &collector{root: dataset.CleanPath(path), files: dataset.Files{}}
}

// admit says whether a file is to be read. It refuses by the stated size, before a byte is.
func (c *collector) admit(name string, info fs.FileInfo) (bool, error) {
	if info.IsDir() || !dataset.UnderPath(c.root, name) {
		return false, nil
	}
	if !info.Mode().IsRegular() {
		return false, fmt.Errorf("%.200q is a link or a special file, which Flux leaves out; put the file itself there", name)
	}
	if _, repeated := c.files[name]; repeated {
		return false, fmt.Errorf("%.200q is in it twice; keep one", name)
	}
	if info.Size() > dataset.MaxSourceBytes-c.size {
		return false, dataset.ErrSourcesTooLarge
	}
	c.size += info.Size()
	return true, nil
}

// Extract reads the files under a path from a tar.gz.
func Extract(archive io.Reader, path string) (dataset.Files, error) {
	expanded, err := gzip.NewReader(archive)
	if err != nil {
		return nil, fmt.Errorf("it is not a tar.gz: %w", err)
	}
	bounded := &io.LimitedReader{R: expanded, N: maxExpandedBytes}
	entries, found := tar.NewReader(bounded), newCollector(path)
	for {
		header, err := entries.Next()
		switch {
		case bounded.N == 0 || (err == nil && header.Size > bounded.N):
			return nil, errExpandsTooFar
		case errors.Is(err, io.EOF):
			return found.files, nil
		case err != nil:
			return nil, fmt.Errorf("it is not a tar.gz: %w", err)
		}
		name, info := dataset.CleanPath(header.Name), header.FileInfo()
		if header.Typeflag == tar.TypeLink { // it would read as an empty file
			info = (&tar.Header{Typeflag: tar.TypeSymlink}).FileInfo()
		}
		if wanted, err := found.admit(name, info); err != nil {
			return nil, err
		} else if wanted {
			found.files[name] = make([]byte, header.Size)
			if _, err := io.ReadFull(entries, found.files[name]); err != nil {
				return nil, fmt.Errorf("it is cut short: %w", err)
			}
		}
	}
}

// ReadFolder reads from a checkout what Extract would from its artifact.
func ReadFolder(checkout fs.FS, path string) (dataset.Files, error) {
	found := newCollector(path)
	err := fs.WalkDir(checkout, found.root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && name != found.root && entry.Name()[0] == '.' {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		wanted, err := found.admit(name, info)
		if wanted {
			found.files[name], err = fs.ReadFile(checkout, name)
		}
		return err
	})
	return found.files, err
}
