package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/doctor"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trial"
)

// readFiles takes the arguments as more files, which is what a shell makes of -f *.yaml.
func (o *doctorOptions) readFiles(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	paths, built := slices.Concat(o.files, args), map[string]string{}
	for _, folder := range o.kustomizations {
		// The name says that the lines are those of the output.
		path := filepath.Join(folder, "(built)")
		paths, built[path] = append(paths, path), folder
	}
	type file struct {
		path string
		data []byte
	}
	var files []file
	bundle, err := manifest.LoadFrom(paths, func(path string) (data []byte, err error) {
		if folder, kustomized := built[path]; kustomized {
			data, err = kustomize(ctx, folder)
		} else {
			data, err = manifest.Reader(cmd.InOrStdin())(path)
		}
		files = append(files, file{path, data})
		return data, err
	}, o.outside(ctx), trial.NewCompiler())
	if err != nil {
		return err
	}

	var problems strict.Problems
	for _, f := range files {
		if slices.ContainsFunc(bundle.Datasets, func(d manifest.Dataset) bool { return d.Bare && d.File == f.path }) {
			continue
		}
		name, folder := "stdin", ""
		if f.path != "-" {
			if folder, err = filepath.Abs(filepath.Dir(f.path)); err != nil {
				return err
			}
			name = f.path
		}
		documents, _ := strict.Documents(f.path, f.data) // loading has read them
		for _, document := range documents {
			origin := doctor.Origin{Place: fmt.Sprintf("%s:%d", name, document.Line), Folder: filepath.ToSlash(folder)}
			if err := o.objects.Add(origin, "", document.JSON); err != nil {
				problems.Add(origin.Place, "%v", err)
			}
		}
	}
	o.runs = bundle.Runs
	if len(bundle.Runs)+len(bundle.Gates) == 0 && len(bundle.Datasets) == 1 && o.target != "" {
		o.runs = append(o.runs, defaultRun(&bundle.Datasets[0]))
	}
	o.objects.Scenarios = func(namespace string, ref v1alpha1.DatasetReference) (*dataset.Content, v1alpha1.VersionName, error) {
		if given, found := bundle.Dataset(namespace, ref.Name); found && given.Version == "" {
			return given.Content, "", nil
		}
		found, err := findDataset(ctx, bundle, nil, namespace, ref)
		if err != nil {
			return nil, "", err
		}
		return found.Content, found.Version, nil
	}
	return problems.Err()
}

// kustomize builds as Flux does, which lets a folder read files above it. Linking kustomize would slow every command's start.
func kustomize(ctx context.Context, folder string) ([]byte, error) {
	// kubectl would take what is no folder for a repository to clone.
	if _, err := os.Stat(folder); err != nil {
		return nil, manifest.WithoutPath(err)
	}
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	var complaint bytes.Buffer
	build := exec.CommandContext(ctx, "kubectl", "kustomize", "--load-restrictor=LoadRestrictionsNone", folder)
	build.Stderr = &complaint
	output, err := build.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("-k needs kubectl, which is not in PATH; install it, or pipe the built manifests to -f -")
	} else if err != nil {
		return nil, fmt.Errorf("kubectl kustomize: %w: %s", err, strings.TrimSpace(complaint.String()))
	}
	return output, nil
}
