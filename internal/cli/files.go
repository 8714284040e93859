package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// canWrite makes the file's folder, and refuses a path that cannot be written or holds something that would be lost.
// replaceable is asked about a file that is there and not empty.
func canWrite(path, what string, replaceable func() bool) error {
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			return errors.New("it is not a regular file")
		}
		if info.Size() > 0 && !replaceable() {
			return fmt.Errorf("it holds something other than %s; name another file, or remove it", what)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	probe, err := os.CreateTemp(filepath.Dir(path), ".evalatch-")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// writeWhole leaves what was at the path or all of the new file, whatever happens.
func writeWhole(path string, mode fs.FileMode, write func(io.Writer) error) error {
	next, err := os.CreateTemp(filepath.Dir(path), ".evalatch-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(next.Name()) }() // gone already, unless something failed
	if err := errors.Join(write(next), next.Chmod(mode), next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), path)
}
