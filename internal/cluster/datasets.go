package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trial"
)

// SettleTime is how long a dataset and its ConfigMaps must stay unchanged before a version is frozen.
// They are applied one after the other, and in between the new version would name the old scenarios.
const SettleTime = 2 * time.Second

// Datasets turns EvalDatasets into content, and freezes their versions in the store.
type Datasets struct {
	live     client.Reader
	store    *store.Store
	readings memo[string, reading]
	audits   memo[types.UID, audit]
	auditing *semaphore.Weighted
}

// NewDatasets takes a reader that does not cache.
func NewDatasets(live client.Reader, store *store.Store) *Datasets {
	return &Datasets{live, store, newMemo[string, reading](24 * time.Hour), newMemo[types.UID, audit](24 * time.Hour), semaphore.NewWeighted(1)}
}

// Summary describes a valid dataset.
type Summary struct {
	v1alpha1.DatasetIdentity
	Scenarios int32
	// Unasked says that a scenario has no input yet.
	Unasked bool
}

// reading is what came of one state of a dataset and its ConfigMaps.
type reading struct {
	summary   Summary
	blocked   error
	firstSeen time.Time
	settled   bool
}

// Current reads a dataset as it stands, and freezes its version if that is new. It is Blocked if it cannot be run.
func (d *Datasets) Current(ctx context.Context, from client.Reader, object *v1alpha1.EvalDataset) (Summary, error) {
	state := fmt.Sprint(object.UID, "/", object.Generation)
	for _, source := range object.Spec.Sources {
		version, err := configMapVersion(ctx, from, sourceKey(object, source))
		if err != nil {
			return Summary{}, sourceError(source, err)
		}
		state += "/" + version
	}
	last, seen := d.readings.get(state)
	if !seen {
		last.firstSeen = time.Now()
	}
	settled := len(object.Spec.Sources) == 0 || time.Since(last.firstSeen) >= SettleTime
	if seen && (last.settled || !settled) {
		return last.summary, last.blocked
	}

	last.summary, last.blocked = d.read(ctx, object, settled)
	blocked, isBlocked := errors.AsType[*Blocked](last.blocked)
	if last.blocked == nil || isBlocked {
		last.settled = !isBlocked || blocked.Reason != v1alpha1.ReasonSourcesSettling
		d.readings.put(state, last)
	}
	return last.summary, last.blocked
}

func (d *Datasets) read(ctx context.Context, object *v1alpha1.EvalDataset, settled bool) (Summary, error) {
	content, err := d.build(ctx, object)
	if err != nil {
		return Summary{}, err
	}
	id := v1alpha1.DatasetIdentity{Name: v1alpha1.ObjectName(object.Name), Version: object.Spec.Version, Digest: content.Digest}
	if id.Version != "" {
		err = d.freeze(ctx, object, id, content, settled)
	}
	if frozen, ok := errors.AsType[*store.FrozenError](err); ok {
		err = stall(v1alpha1.ReasonVersionFrozen, frozen)
	}
	return Summary{id, int32(len(content.Scenarios)), dataset.Unasked(content.Scenarios) != nil}, err
}

func (d *Datasets) freeze(ctx context.Context, object *v1alpha1.EvalDataset, id v1alpha1.DatasetIdentity, content *dataset.Content, settled bool) error {
	stored, err := d.store.Version(ctx, object.Namespace, v1alpha1.DatasetReference{Name: id.Name, Version: id.Version})
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return err
	case stored == id.Digest:
		return nil
	case !settled:
		return waitFor(v1alpha1.ReasonSourcesSettling, "version %s is frozen once its ConfigMaps have been unchanged for %s", id.Version, SettleTime)
	}
	// The status remembers what a lost store does not.
	for _, listed := range object.Status.Versions {
		if listed.Version == id.Version && listed.Digest != id.Digest {
			return &store.FrozenError{Version: id.Version, Frozen: listed.Digest, Now: id.Digest}
		}
	}
	return d.store.Freeze(ctx, object.Namespace, id, content)
}

func (d *Datasets) build(ctx context.Context, object *v1alpha1.EvalDataset) (*dataset.Content, error) {
	configMaps := map[v1alpha1.ObjectName]dataset.Files{}
	for _, source := range object.Spec.Sources {
		var configMap corev1.ConfigMap
		if err := d.live.Get(ctx, sourceKey(object, source), &configMap); err != nil {
			return nil, sourceError(source, err)
		}
		configMaps[source.ConfigMap.Name] = dataset.FilesOf(configMap.Data, configMap.BinaryData)
	}
	content, err := dataset.FromSpec(&object.Spec, configMaps, trial.NewCompiler())
	if err != nil {
		return nil, stall(v1alpha1.ReasonDatasetInvalid, err)
	}
	return content, nil
}

func sourceKey(object *v1alpha1.EvalDataset, source v1alpha1.Source) client.ObjectKey {
	return client.ObjectKey{Namespace: object.Namespace, Name: string(source.ConfigMap.Name)}
}

func sourceError(source v1alpha1.Source, err error) error {
	if apierrors.IsNotFound(err) {
		return waitFor(v1alpha1.ReasonSourceNotFound, "create ConfigMap %s in this namespace, or remove it from spec.sources", source.ConfigMap.Name)
	}
	return err
}

// Versions lists a dataset's latest frozen versions: those of its status, and those that the store has gained since.
func (d *Datasets) Versions(ctx context.Context, object *v1alpha1.EvalDataset) ([]v1alpha1.FrozenVersion, error) {
	stored, err := d.store.Versions(ctx, object.Namespace, v1alpha1.ObjectName(object.Name))
	versions := slices.DeleteFunc(slices.Clone(object.Status.Versions), func(listed v1alpha1.FrozenVersion) bool {
		return slices.Contains(stored, listed)
	})
	versions = append(versions, stored...)
	return versions[max(0, len(versions)-v1alpha1.MaxListedVersions):], err
}

// Resolve finds the content that a reference names. It is Blocked while there is none.
func (d *Datasets) Resolve(ctx context.Context, from client.Reader, namespace string, ref v1alpha1.DatasetReference) (v1alpha1.DatasetIdentity, error) {
	id, _, err := d.resolve(ctx, from, namespace, ref)
	return id, err
}

// Load is Resolve with the scenarios. It reads past the cache, so a run that is applied after an edit sees the edit.
func (d *Datasets) Load(ctx context.Context, namespace string, ref v1alpha1.DatasetReference) (v1alpha1.DatasetIdentity, *dataset.Content, error) {
	id, object, err := d.resolve(ctx, d.live, namespace, ref)
	if err != nil {
		return id, nil, err
	}
	content, err := d.content(ctx, object, id)
	if err == nil {
		id.Digest = content.Digest
	}
	return id, content, err
}

// content reads a draft afresh, so its digest may have moved on.
func (d *Datasets) content(ctx context.Context, object *v1alpha1.EvalDataset, id v1alpha1.DatasetIdentity) (*dataset.Content, error) {
	if id.Version != "" {
		return d.store.Content(ctx, id.Digest)
	}
	return d.build(ctx, object)
}

func (d *Datasets) resolve(ctx context.Context, from client.Reader, namespace string, ref v1alpha1.DatasetReference) (id v1alpha1.DatasetIdentity, object *v1alpha1.EvalDataset, err error) {
	object = &v1alpha1.EvalDataset{}
	if err := from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: string(ref.Name)}, object); apierrors.IsNotFound(err) {
		return id, nil, waitFor(v1alpha1.ReasonDatasetNotFound, "create EvalDataset %s in this namespace", ref.Name)
	} else if err != nil {
		return id, nil, err
	}

	if ref.Version == "" || ref.Version == object.Spec.Version {
		summary, err := d.Current(ctx, from, object)
		if blocked, ok := errors.AsType[*Blocked](err); ok {
			state := blocked.State
			state.Message = fmt.Sprintf("EvalDataset %s: %s", ref.Name, state.Message)
			err = &Blocked{state}
		}
		return summary.DatasetIdentity, object, err
	}
	id = v1alpha1.DatasetIdentity{Name: ref.Name, Version: ref.Version}
	if id.Digest, err = d.store.Version(ctx, namespace, ref); errors.Is(err, store.ErrNotFound) {
		err = waitFor(v1alpha1.ReasonDatasetNotFound, "the store holds no version %s of EvalDataset %s; "+
			"apply the dataset with that version, or name another", ref.Version, ref.Name)
	}
	return id, object, err
}
