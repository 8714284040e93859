package cluster

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/artifact"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/trial"
)

// RefetchTime is how long a failed download is remembered, so that gates do not each wait for a host that is silent.
const RefetchTime = 5 * time.Second

// largeSourceBytes is the size from which datasets are built one at a time, since each takes several times that in memory.
const largeSourceBytes = 4 << 20

// located is a source as it stands.
type located struct {
	v1alpha1.Source
	// mark changes whenever the source's files do.
	mark string
	flux fluxSource
}

// artifactPath is a path in one artifact.
type artifactPath struct {
	artifact.Owner
	artifact.Artifact
	path string
}

// fetched is what came of an artifactPath, less the files.
type fetched struct {
	mark string
	err  error
}

// locate is Blocked while a source is not there.
func (d *Datasets) locate(ctx context.Context, from client.Reader, object *v1alpha1.EvalDataset) ([]located, error) {
	for _, source := range FluxSources(object) {
		if _, err := d.arrivalAt(ctx, object, source.Flux); err != nil {
			return nil, err
		}
	}
	sources := make([]located, len(object.Spec.Sources))
	for i, source := range object.Spec.Sources {
		var err error
		switch sources[i].Source = source; {
		case source.Flux != nil:
			err = d.locateFlux(ctx, from, object.Namespace, &sources[i])
		case source.Pushed != nil:
			var found bool
			if found, err = d.store.HasUpload(ctx, object.Namespace, source.Pushed.Digest); err == nil && !found {
				err = waitFor(v1alpha1.ReasonNotPushed, "%s is not in this namespace; run evalatch dataset push -n %s with its files", source, object.Namespace)
			}
		default:
			sources[i].mark, err = configMapVersion(ctx, from, configMapKey(object.Namespace, source))
			err = configMapError(source, err)
		}
		if err != nil {
			return nil, err
		}
	}
	return sources, nil
}

// locateFlux marks a source by its files, so that a commit which leaves them alone costs a download and changes nothing.
func (d *Datasets) locateFlux(ctx context.Context, from client.Reader, namespace string, source *located) (err error) {
	ref := source.Flux
	switch source.flux, err = getFluxSource(ctx, from, namespace, ref); {
	case meta.IsNoMatchError(err):
		return waitFor(v1alpha1.ReasonSourceUnavailable, "the cluster has no %s of source.toolkit.fluxcd.io/v1; install Flux, or remove it from spec.sources", ref.Kind)
	case apierrors.IsNotFound(err):
		return waitFor(v1alpha1.ReasonSourceUnavailable, "create %s %s in this namespace, or remove it from spec.sources", ref.Kind, ref.Name)
	case err != nil:
		return err
	case source.flux.Status.Artifact.URL == "":
		return waitFor(v1alpha1.ReasonSourceUnavailable, "%s %s has no artifact yet; see its status", ref.Kind, ref.Name)
	}
	key := source.artifactPath(namespace)
	last, known := d.fetches.get(key)
	if !known {
		var files dataset.Files
		files, last.err = d.fetch(ctx, key)
		if last.mark = markOf(files); ctx.Err() != nil {
			return ctx.Err()
		}
		if reasonOf(last.err) == v1alpha1.ReasonSourceUnavailable {
			d.fetches.entries.Add(key, last, RefetchTime)
		} else {
			d.fetches.put(key, last)
		}
	}
	source.mark = last.mark
	return last.err
}

func (l *located) artifactPath(namespace string) artifactPath {
	return artifactPath{artifact.Owner{Kind: string(l.Flux.Kind), Namespace: namespace, Name: string(l.Flux.Name)}, l.flux.Status.Artifact, l.Flux.Path}
}

func (d *Datasets) fetch(ctx context.Context, key artifactPath) (dataset.Files, error) {
	files, err := d.fetcher.Fetch(ctx, key.Owner, key.Artifact, key.path)
	if err == nil {
		return files, nil
	}
	if err = fmt.Errorf("the artifact of %s %s: %w", key.Kind, key.Name, err); errors.Is(err, artifact.ErrUnavailable) {
		return nil, waitFor(v1alpha1.ReasonSourceUnavailable, "%v", err)
	}
	return nil, stall(v1alpha1.ReasonSourceRefused, err)
}

func markOf(files dataset.Files) string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		hash.Write(fmt.Appendf(nil, "%q %d\n", name, len(files[name])))
		hash.Write(files[name])
	}
	return string(hash.Sum(nil))
}

func (d *Datasets) build(ctx context.Context, object *v1alpha1.EvalDataset, sources []located) (*dataset.Content, error) {
	files, size := make([]dataset.Files, len(sources)), 0
	for i := range sources {
		var err error
		if files[i], err = d.filesOf(ctx, object.Namespace, &sources[i]); err != nil {
			return nil, err
		}
		if size += files[i].Size(); size > dataset.MaxSourceBytes {
			return nil, stall(v1alpha1.ReasonDatasetInvalid, dataset.ErrSourcesTooLarge)
		}
	}
	if size > largeSourceBytes {
		end, err := d.buildingLarge.Take(ctx)
		if err != nil {
			return nil, err
		}
		defer end()
	}
	content, err := dataset.FromSpec(&object.Spec, files, trial.NewCompiler())
	if err != nil {
		return nil, stall(v1alpha1.ReasonDatasetInvalid, err)
	}
	return content, nil
}

func (d *Datasets) filesOf(ctx context.Context, namespace string, source *located) (dataset.Files, error) {
	switch {
	case source.Flux != nil:
		return d.fetch(ctx, source.artifactPath(namespace))
	case source.Pushed != nil:
		upload, err := d.store.Archive(namespace).Upload(ctx, source.Pushed.Digest)
		if err != nil {
			return nil, err
		}
		lines, err := upload.Lines()
		return dataset.UploadFiles(upload.Digest, lines), err
	}
	var configMap corev1.ConfigMap
	err := d.live.Get(ctx, configMapKey(namespace, source.Source), &configMap)
	return dataset.FilesOf(configMap.Data, configMap.BinaryData), configMapError(source.Source, err)
}

func configMapKey(namespace string, source v1alpha1.Source) client.ObjectKey {
	return client.ObjectKey{Namespace: namespace, Name: string(source.ConfigMap.Name)}
}

func configMapError(source v1alpha1.Source, err error) error {
	if apierrors.IsNotFound(err) {
		return waitFor(v1alpha1.ReasonSourceNotFound, "create ConfigMap %s in this namespace, or remove it from spec.sources", source.ConfigMap.Name)
	}
	return err
}

// reasonOf is empty unless the error is Blocked.
func reasonOf(err error) v1alpha1.Reason {
	if blocked, ok := errors.AsType[*Blocked](err); ok {
		return blocked.Reason
	}
	return ""
}
