// Command image writes an image archive that holds the given files and nothing else. It needs no Docker daemon.
//
//	image -tag NAME:TAG -output FILE [-env NAME=VALUE]... ENTRYPOINT [FILE...]
//	image -tag NAME:TAG -layout FOLDER -arch amd64,arm64 linux_{arch}/ENTRYPOINT [linux_{arch}/FILE...]
//
// The second form writes an OCI layout whose one entry is an index of an image for each architecture.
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
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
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
	folder := flag.String("layout", "", "write an OCI layout to this folder, in place of the archive")
	arch := flag.String("arch", runtime.GOARCH, "the architecture that the files were built for; with -layout, several between commas")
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

	build := func(arch string) (v1.Image, error) { return imageOf(arch, env, flag.Args()) }
	if *folder != "" {
		return writeLayout(*folder, tag, strings.Split(*arch, ","), build)
	}
	image, err := build(*arch)
	if err != nil {
		return err
	}
	return tarball.WriteToFile(*output, tag, image)
}

func writeLayout(folder string, tag name.Tag, arches []string, build func(arch string) (v1.Image, error)) error {
	var index v1.ImageIndex = empty.Index
	for _, arch := range arches {
		image, err := build(arch)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
		})
	}
	path, err := layout.Write(folder, empty.Index)
	if err != nil {
		return err
	}
	return path.AppendIndex(index, layout.WithAnnotations(map[string]string{
		"org.opencontainers.image.ref.name": tag.TagStr(),
		// containerd names what it imports by this, and spells Docker Hub as a kubelet does.
		"io.containerd.image.name": strings.Replace(tag.Name(), name.DefaultRegistry+"/", "docker.io/", 1),
	}))
}

func imageOf(arch string, env, patterns []string) (v1.Image, error) {
	var paths []string
	for _, pattern := range patterns {
		paths = append(paths, strings.ReplaceAll(pattern, "{arch}", arch))
	}
	layer, err := layerOf(paths)
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		// The user is a number, since a kubelet cannot tell from a name that it is not root.
		Config: v1.Config{User: "65532:65532", Entrypoint: []string{"/" + filepath.Base(paths[0])}, Env: env},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(mutate.ConfigMediaType(mutate.MediaType(image, types.OCIManifestSchema1), types.OCIConfigJSON), layer)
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
	return tarball.LayerFromOpener(open, tarball.WithCompressedCaching, tarball.WithMediaType(types.OCILayer))
}
