package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/artifact"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/store"
)

// SettleTime is how long a dataset and its sources must stay unchanged before a version is frozen.
// They are applied one after the other, and in between the new version would name the old scenarios.
const SettleTime = 2 * time.Second

// Datasets turns EvalDatasets into content, and freezes their versions in the store.
type Datasets struct {
	live     client.Reader
	store    *store.Store
	contents *contents
	fetcher  *artifact.Fetcher
	leads    func() bool
	readings memo[string, reading]
	fetches  memo[artifactPath, fetched]
	arrivals memo[string, arrival]
	audits   memo[types.UID, audit]
	auditing Turns
	// reads lets a dataset's reconciler, runs and gates share one reading, which may take hundreds of MiB.
	reads         singleflight.Group
	buildingLarge Turns
}

// NewDatasets takes a reader that does not cache. It freezes versions only while the replica leads.
func NewDatasets(live client.Reader, store *store.Store, fetcher *artifact.Fetcher, leads func() bool) *Datasets {
	const day = 24 * time.Hour
	return &Datasets{
		live: live, store: store, contents: newContents(store), fetcher: fetcher, leads: leads, readings: newMemo[string, reading](day),
		fetches: newMemo[artifactPath, fetched](day), arrivals: newMemo[string, arrival](day), audits: newMemo[types.UID, audit](day),
		auditing: NewTurns(1, 10*time.Second), buildingLarge: NewTurns(1, time.Minute),
	}
}

// Summary describes a valid dataset.
type Summary struct {
	v1alpha1.DatasetIdentity
	Scenarios int32
	// Unasked says that a scenario has no input yet.
	Unasked bool
	// Unchecked says why a frozen version could not be compared with its source.
	Unchecked string
}

// reading is what came of one state of a dataset and its sources.
type reading struct {
	summary   Summary
	invalid   error
	firstSeen time.Time
	frozen    bool
}

// Current reads a dataset as it stands, and freezes its version if that is new. It is Blocked if it cannot be run.
func (d *Datasets) Current(ctx context.Context, from client.Reader, object *v1alpha1.EvalDataset) (Summary, error) {
	sources, err := d.locate(ctx, from, object)
	if err != nil {
		return d.withoutSource(ctx, object, err)
	}
	state := fmt.Sprint(object.UID, "/", object.Generation)
	for _, source := range sources {
		state += "/" + source.mark
	}
	if last, _ := d.readings.get(state); last.frozen {
		return last.summary, nil
	}
	// One caller that gives up must not fail the others.
	summary, err, _ := d.reads.Do(state, func() (any, error) { return d.read(context.WithoutCancel(ctx), object, sources, state) })
	if summary.(Summary).Digest == "" {
		return d.withoutSource(ctx, object, err)
	}
	return summary.(Summary), err
}

// withoutSource lets a frozen version outlast its Flux source, if this very spec was last seen to match it.
func (d *Datasets) withoutSource(ctx context.Context, object *v1alpha1.EvalDataset, cause error) (Summary, error) {
	reason, status := reasonOf(cause), &object.Status
	if (reason != v1alpha1.ReasonSourceUnavailable && reason != v1alpha1.ReasonSourceRefused) || status.ObservedGeneration != object.Generation {
		return Summary{}, cause
	}
	id := v1alpha1.DatasetIdentity{Name: v1alpha1.ObjectName(object.Name), Version: object.Spec.Version, Digest: status.Digest}
	if stored, err := d.storedDigest(ctx, object); err != nil || stored == "" || stored != id.Digest {
		return Summary{}, cmp.Or(err, cause)
	}
	return Summary{DatasetIdentity: id, Scenarios: status.Scenarios, Unchecked: cause.Error()}, nil
}

// storedDigest is empty unless the dataset's version is frozen.
func (d *Datasets) storedDigest(ctx context.Context, object *v1alpha1.EvalDataset) (v1alpha1.Digest, error) {
	digest, err := d.store.Version(ctx, object.Namespace, v1alpha1.DatasetReference{Name: v1alpha1.ObjectName(object.Name), Version: object.Spec.Version})
	if errors.Is(err, store.ErrNotFound) {
		return "", nil
	}
	return digest, err
}

// read builds the content once to judge it, and once more if its version could not be frozen at that time.
func (d *Datasets) read(ctx context.Context, object *v1alpha1.EvalDataset, sources []located, state string) (_ Summary, err error) {
	var content *dataset.Content
	last, seen := d.readings.get(state)
	if !seen {
		last.firstSeen = time.Now()
		if content, err = d.build(ctx, object, sources); reasonOf(err) == v1alpha1.ReasonDatasetInvalid {
			last.invalid = err
		} else if err != nil {
			return Summary{}, err
		} else if err = d.store.KeepSources(ctx, object.Namespace, content); errors.Is(err, store.ErrPinsFull) {
			return Summary{}, stall(v1alpha1.ReasonDatasetInvalid, err)
		} else if err != nil {
			return Summary{}, err
		} else {
			id := v1alpha1.DatasetIdentity{Name: v1alpha1.ObjectName(object.Name), Version: object.Spec.Version, Digest: content.Digest}
			last.summary = Summary{DatasetIdentity: id, Scenarios: int32(len(content.Scenarios)), Unasked: dataset.Unasked(content.Scenarios) != nil}
		}
		d.readings.put(state, last)
	}
	if last.invalid != nil || object.Spec.Version == "" {
		return last.summary, last.invalid
	}
	err = d.freeze(ctx, object, sources, last, content)
	if frozen, ok := errors.AsType[*store.FrozenError](err); ok {
		err = stall(v1alpha1.ReasonVersionFrozen, frozen)
	}
	if last.frozen = err == nil; last.frozen {
		d.readings.put(state, last)
	}
	return last.summary, err
}

// freeze takes the content if it has only just been built. A long build is no time for settling, since nobody looked meanwhile.
func (d *Datasets) freeze(ctx context.Context, object *v1alpha1.EvalDataset, sources []located, last reading, content *dataset.Content) error {
	id := last.summary.DatasetIdentity
	changeable := slices.ContainsFunc(sources, func(source located) bool { return source.Pushed == nil })
	stored, err := d.storedDigest(ctx, object)
	switch {
	case err != nil || stored == id.Digest:
		return err
	case changeable && (content != nil || time.Since(last.firstSeen) < SettleTime):
		return settling(id)
	case stored != "":
		return &store.FrozenError{Version: id.Version, Frozen: stored, Now: id.Digest}
	case !d.leads(): // it looks only when it is asked, so it cannot tell that the sources have settled
		return settling(id)
	}
	// The status remembers what a lost store does not.
	if i := slices.IndexFunc(object.Status.Versions, func(listed v1alpha1.FrozenVersion) bool { return listed.Version == id.Version }); i < 0 {
		err = d.awaitFiles(ctx, object, sources, id.Digest)
	} else if listed := object.Status.Versions[i].Digest; listed != id.Digest {
		err = &store.FrozenError{Version: id.Version, Frozen: listed, Now: id.Digest}
	}
	if err == nil && content == nil {
		content, err = d.build(ctx, object, sources)
	}
	if err != nil {
		return err
	}
	if content.Digest != id.Digest { // a ConfigMap is ahead of the cache
		return settling(id)
	}
	return d.store.Freeze(ctx, object.Namespace, id, content)
}

func settling(id v1alpha1.DatasetIdentity) error {
	return waitFor(v1alpha1.ReasonSourcesSettling, "version %s is frozen once its sources have been unchanged for %s", id.Version, SettleTime)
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
		return d.contents.get(ctx, id.Digest)
	}
	sources, err := d.locate(ctx, d.live, object)
	if err != nil {
		return nil, err
	}
	return d.build(ctx, object, sources)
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
