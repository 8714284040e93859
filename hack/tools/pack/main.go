// Command pack writes a folder's files to a .tar, .tar.gz, .tgz or .zip. The same files give the same bytes
// on every machine, which the tar and zip of Linux and macOS do not.
//
//	pack ARCHIVE FOLDER
package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"time"
)

// modified is the earliest time that a zip can hold.
var modified = time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: pack ARCHIVE FOLDER")
	}
	file, err := os.Create(os.Args[1])
	if err == nil {
		err = errors.Join(pack(file, os.DirFS(os.Args[2])), file.Close())
	}
	if err != nil {
		log.Fatalf("error: %s: %v", os.Args[1], err)
	}
}

func pack(file *os.File, folder fs.FS) error {
	switch extension := filepath.Ext(file.Name()); extension {
	case ".tar":
		return writeTar(file, folder)
	case ".gz", ".tgz":
		compressed := gzip.NewWriter(file)
		return errors.Join(writeTar(compressed, folder), compressed.Close())
	case ".zip":
		return writeZip(file, folder)
	default:
		return fmt.Errorf("%q is no known format; end the name in .tar, .tar.gz, .tgz or .zip", extension)
	}
}

func writeTar(w io.Writer, folder fs.FS) error {
	archive := tar.NewWriter(w)
	return errors.Join(copyFiles(folder, func(name string, mode fs.FileMode, size int64) (io.Writer, error) {
		return archive, archive.WriteHeader(&tar.Header{Name: name, Mode: int64(mode), Size: size, ModTime: modified})
	}), archive.Close())
}

func writeZip(w io.Writer, folder fs.FS) error {
	archive := zip.NewWriter(w)
	return errors.Join(copyFiles(folder, func(name string, mode fs.FileMode, _ int64) (io.Writer, error) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: modified}
		header.SetMode(mode)
		return archive.CreateHeader(header)
	}), archive.Close())
}

// copyFiles goes in the order of the names, and keeps of a mode only whether the file is a program.
func copyFiles(folder fs.FS, create func(name string, mode fs.FileMode, size int64) (io.Writer, error)) error {
	return fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := fs.Stat(folder, name)
		if err != nil {
			return err
		}
		mode := fs.FileMode(0o644)
		if info.Mode()&0o100 != 0 {
			mode = 0o755
		}
		content, err := fs.ReadFile(folder, name)
		if err != nil {
			return err
		}
		w, err := create(name, mode, int64(len(content)))
		if err == nil {
			_, err = w.Write(content)
		}
		return err
	})
}
