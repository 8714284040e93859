package cluster

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// arrival is how a Flux source stood when the operator first saw a dataset's spec. A commit that changes both the files and
// the version may reach the source minutes after the dataset, so a version waits until the source has looked upstream since.
type arrival struct {
	time              time.Time
	revision, handled string
}

func arrivalKey(object *v1alpha1.EvalDataset, ref *v1alpha1.FluxSource) string {
	return fmt.Sprint(object.UID, "/", object.Generation, "/", ref.Kind, "/", ref.Name)
}

// arrivalAt reads past the cache, where an old revision would make the present one look like news.
func (d *Datasets) arrivalAt(ctx context.Context, object *v1alpha1.EvalDataset, ref *v1alpha1.FluxSource) (arrival, error) {
	first, seen := d.arrivals.get(arrivalKey(object, ref))
	if !seen {
		source, err := getFluxSource(ctx, d.live, object.Namespace, ref)
		if client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
			return first, err
		}
		first = arrival{time.Now(), source.Status.Artifact.Revision, source.Status.LastHandledReconcileAt}
	}
	d.arrivals.put(arrivalKey(object, ref), first)
	return first, nil
}

// lookDueBy is when the source will have looked upstream, which leaves no mark if it finds nothing. Flux adds up to 5% to the interval.
func (a arrival) lookDueBy(source *fluxSource) time.Time {
	return a.time.Add(source.Spec.Interval.Duration*11/10 + source.Spec.Timeout.Duration)
}

func (a arrival) lookedSince(source *fluxSource) bool {
	return source.Status.Artifact.Revision != a.revision || source.Status.LastHandledReconcileAt != a.handled ||
		(!source.Spec.Suspend && time.Now().After(a.lookDueBy(source)))
}

// awaitFlux is Blocked while a Flux source may yet bring the files that a new version is meant for.
// It says whether all are known to be at the commit that the dataset came from.
func (d *Datasets) awaitFlux(ctx context.Context, object *v1alpha1.EvalDataset, sources []located) (sameCommit bool, err error) {
	sameCommit = true
	for _, source := range sources {
		if source.Flux == nil {
			continue
		}
		first, err := d.arrivalAt(ctx, object, source.Flux)
		if err != nil {
			return false, err
		}
		now, err := getFluxSource(ctx, d.live, object.Namespace, source.Flux)
		if err != nil {
			return false, err
		}
		applied, err := appliedFrom(ctx, d.live, object, source.Flux, source.flux.Status.Artifact.Revision)
		waiting := fmt.Sprintf("version %s is frozen once %s %s", object.Spec.Version, source.Flux.Kind, source.Flux.Name)
		switch {
		case err != nil:
			return false, err
		case now.Status.Artifact != source.flux.Status.Artifact: // the cache lags
			return false, waitFor(v1alpha1.ReasonSourcesSettling, "%s has settled", waiting)
		case applied:
		case !now.current():
			return false, waitFor(v1alpha1.ReasonSourceBehind, "%s is Ready", waiting)
		case first.lookedSince(&now):
			sameCommit = false
		case now.Spec.Suspend:
			return false, waitFor(v1alpha1.ReasonSourceBehind, "%s is resumed, since it may lack this version's files", waiting)
		default:
			return false, waitFor(v1alpha1.ReasonSourceBehind, "%s has looked for this version's files, by %s; `flux reconcile source` makes it look now",
				waiting, first.lookDueBy(&now).UTC().Format(time.RFC3339))
		}
	}
	return sameCommit, nil
}

// awaitFiles also holds a version that repeats the one before it, since a pipeline may publish the files long after the commit.
func (d *Datasets) awaitFiles(ctx context.Context, object *v1alpha1.EvalDataset, sources []located, digest v1alpha1.Digest) error {
	if sameCommit, err := d.awaitFlux(ctx, object, sources); err != nil || sameCommit {
		return err
	}
	versions, err := d.Versions(ctx, object)
	if err != nil || len(versions) == 0 {
		return err
	}
	if last := versions[len(versions)-1]; last.Digest == digest && last.Version != object.Spec.Version {
		return waitFor(v1alpha1.ReasonSourceBehind, "version %s has the same scenarios as %s, so it waits for its source to bring others; if none are to come, keep %[2]s",
			object.Spec.Version, last.Version)
	}
	return nil
}
