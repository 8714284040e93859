package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/artifact"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/store"
)

// checkouts stand in for Flux sources. Each is NAME=FOLDER or KIND/NAME=FOLDER.
type checkouts struct {
	flag  string
	pairs []string
}

func (c *checkouts) bind(cmd *cobra.Command, flag, usage string) {
	c.flag = flag
	cmd.Flags().StringArrayVar(&c.pairs, flag, nil, "NAME=FOLDER: "+usage)
}

func (c *checkouts) read(source v1alpha1.Source) (dataset.Files, error) {
	for _, pair := range c.pairs {
		name, folder, _ := strings.Cut(pair, "=")
		if folder == "" {
			return nil, fmt.Errorf("--%s %s: write NAME=FOLDER", c.flag, pair)
		}
		if name != string(source.Flux.Name) && !strings.EqualFold(name, fmt.Sprint(source.Flux.Kind, "/", source.Flux.Name)) {
			continue
		}
		files, err := artifact.ReadFolder(os.DirFS(folder), source.Flux.Path)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%s has no %s; give --%s the root of the source, or correct the path", folder, dataset.CleanPath(source.Flux.Path), c.flag)
		}
		return files, err
	}
	return nil, fmt.Errorf("there is no Flux here to fetch %s; say where its files are with --%s %s=FOLDER", source, c.flag, source.Flux.Name)
}

// outside reads Flux sources from the checkouts, and asks for what was pushed.
func (c *checkouts) outside(pushed func(v1alpha1.Digest) (store.Upload, error)) manifest.Outside {
	return func(source v1alpha1.Source) (dataset.Files, error) {
		if source.Flux != nil {
			return c.read(source)
		}
		upload, err := pushed(source.Pushed.Digest)
		if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrNoStore) {
			return nil, fmt.Errorf("%s is not in the store; run evalatch dataset push with its files", source)
		} else if err != nil {
			return nil, err
		}
		lines, err := upload.Lines()
		return dataset.UploadFiles(upload.Digest, lines), err
	}
}

// outside takes what was pushed from the local store.
func (in *inputs) outside(ctx context.Context) manifest.Outside {
	if in.pushed != nil {
		return in.checkouts.outside(in.pushed)
	}
	return in.checkouts.outside(func(digest v1alpha1.Digest) (store.Upload, error) {
		local, err := in.openExisting(ctx)
		if err != nil {
			return store.Upload{}, err
		}
		defer func() { _ = local.Close() }()
		return local.Archive(localNamespace).Upload(ctx, digest)
	})
}
