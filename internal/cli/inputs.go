package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/strict"
)

var defaultStore = filepath.Join(".evalatch", "store.db")

// localNamespace is the one namespace of a local store.
const localNamespace = ""

// inputs are the flags that say where the manifests and the store are.
type inputs struct {
	files     []string
	store     string
	checkouts checkouts
	// pushed reads an upload from somewhere other than the local store.
	pushed func(v1alpha1.Digest) (store.Upload, error)
}

func (in *inputs) bind(cmd *cobra.Command) {
	in.bindFiles(cmd)
	cmd.Flags().StringVar(&in.store, "store", defaultStore, "the SQLite file or postgres:// URL that keeps frozen versions, runs and traces")
}

func (in *inputs) bindFiles(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&in.files, "filename", "f", nil, "manifests or bare scenario files; a folder, or - for standard input")
	in.checkouts.bind(cmd, "source", "the checkout that stands in for the Flux source of that name")
}

// load takes the arguments as more files, which is what a shell makes of -f *.yaml.
func (in *inputs) load(cmd *cobra.Command, args []string, compiler *check.Compiler) (*manifest.Bundle, error) {
	files := slices.Concat(in.files, args)
	if len(files) == 0 {
		return nil, errors.New("no file given; name the manifests with -f")
	}
	defer runtime.GC() // the run's tables then take the place of the files' text
	return manifest.LoadFrom(files, manifest.Reader(cmd.InOrStdin()), in.outside(cmd.Context()), compiler)
}

func (in *inputs) openStore(ctx context.Context) (*store.Store, error) {
	opened, err := store.Open(ctx, in.store)
	if err == nil {
		keepOutOfGit(in.store)
	}
	return opened, err
}

// keepOutOfGit is for the default store's folder, since traces do not belong in a repository. Failing is no reason to stop.
func keepOutOfGit(location string) {
	if folder := filepath.Dir(defaultStore); location == defaultStore && os.MkdirAll(folder, 0o700) == nil {
		_ = os.WriteFile(filepath.Join(folder, ".gitignore"), []byte("*\n"), 0o600)
	}
}

// agentLog is beside the store, or beside the default one if the store is no file.
func (in *inputs) agentLog() string {
	if store.IsFile(in.store) {
		return in.store + ".agent.log"
	}
	keepOutOfGit(defaultStore)
	return defaultStore + ".agent.log"
}

// openExisting is for commands that only make sense on a store with runs in it.
func (in *inputs) openExisting(ctx context.Context) (*store.Store, error) {
	opened, err := store.OpenExisting(ctx, in.store)
	if errors.Is(err, store.ErrNoStore) {
		err = fmt.Errorf("%w; name it with --store", err)
	}
	return opened, err
}

// findDataset prefers the files, and looks in the store, which may be nil, for an earlier version.
func findDataset(ctx context.Context, bundle *manifest.Bundle, stored *store.Store, namespace string, ref v1alpha1.DatasetReference) (*manifest.Dataset, error) {
	given, inFiles := bundle.Dataset(namespace, ref.Name)
	if inFiles && (ref.Version == "" || ref.Version == given.Version) {
		return given, nil
	}
	if ref.Version != "" && stored != nil {
		digest, err := stored.Version(ctx, localNamespace, ref)
		if err == nil {
			content, err := stored.Content(ctx, digest)
			return &manifest.Dataset{DatasetIdentity: v1alpha1.DatasetIdentity{Name: ref.Name, Version: ref.Version, Digest: digest}, Content: content}, err
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}

	switch {
	case inFiles && given.Version == "":
		return nil, fmt.Errorf("dataset %s is a draft and has no version %s; set its spec.version, or leave the version out here", ref.Name, ref.Version)
	case inFiles:
		return nil, fmt.Errorf("dataset %s is at version %s, and the store has no version %s; use %[2]s", ref.Name, given.Version, ref.Version)
	case len(bundle.Datasets) == 0:
		return nil, fmt.Errorf("dataset %s is not in the files; add its file with -f", ref.Name)
	}
	names := make([]v1alpha1.ObjectName, len(bundle.Datasets))
	for i, other := range bundle.Datasets {
		names[i] = other.Name
	}
	return nil, fmt.Errorf("dataset %s is not in the files, or not in this namespace; add its file with -f, or %s", ref.Name, strict.Advise(ref.Name, names))
}
