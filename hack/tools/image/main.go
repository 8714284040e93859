// Command image writes an image archive that holds the given files and nothing else. It needs no Docker daemon.
//
//	image -tag NAME:TAG -output FILE [-env NAME=VALUE]... ENTRYPOINT [FILE...]
package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run() error {
	reference := flag.String("tag", "", "the image's NAME:TAG")
	output := flag.String("output", "image.tar", "the archive to write")
	arch := flag.String("arch", runtime.GOARCH, "the architecture that the files were built for")
	env := []string{"PATH=/"}
	flag.Func("env", "a NAME=VALUE for the image's environment; may be repeated", func(variable string) error {
		if strings.Index(variable, "=") < 1 {
			return errors.New("write it as NAME=VALUE")
		}
		env = append(env, variable)
		return nil
	})
	flag.Parse()
	tag, err := name.NewTag(*reference)
	if err != nil {
		return err
	}
	if flag.NArg() == 0 {
		return errors.New("name the entrypoint's file")
	}

	layer, err := layerOf(flag.Args())
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: *arch, RootFS: v1.RootFS{Type: "layers"},
		// The user is a number, since a kubelet cannot tell from a name that it is not root.
		Config: v1.Config{User: "65532:65532", Entrypoint: []string{"/" + filepath.Base(flag.Arg(0))}, Env: env},
	})
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	return tarball.WriteToFile(*output, tag, image)
}

// layerOf puts the files at the root, with no times or owners, so that the same files give the same digest.
func layerOf(paths []string) (v1.Layer, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if err := writer.WriteHeader(&tar.Header{Name: filepath.Base(path), Mode: 0o555, Size: int64(len(content))}); err != nil {
			return nil, err
		}
		if _, err := writer.Write(content); err != nil {
			return nil, err
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
}
