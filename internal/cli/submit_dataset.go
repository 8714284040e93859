package cli

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/store"
)

// placeDataset sees to it that the cluster has the run's scenarios. It never edits the dataset that is there, which may be nil:
// a gate may follow that one, and another run may be about to read it. copied says that the run has got one of its own.
func (s *submission) placeDataset(ctx context.Context, there *v1alpha1.EvalDataset) (copied bool, err error) {
	ref, given := &s.run.Spec.Dataset, s.given
	if given == nil {
		return false, holds(there, *ref)
	}
	ref.Version = given.Version
	why := "the cluster's has other content and is left as it is"
	switch digest := digestOn(there, given.Version); {
	case digest == given.Digest:
		s.cmd.PrintErrf("EvalDataset %s is on the cluster already\n", report.Dataset(given.DatasetIdentity))
		return false, nil
	case digest != "" && given.Version != "":
		return false, fmt.Errorf("on the cluster, dataset %s: %w", given.Name, &store.FrozenError{Version: given.Version, Frozen: digest, Now: given.Digest})
	case there != nil:
	case given.Written != nil && len(given.Written.Spec.Sources) > 0:
		why = "it has sources, which submit does not apply"
	default:
		if err := s.createDataset(ctx, string(given.Name), given.Written); !apierrors.IsAlreadyExists(err) {
			return false, err
		}
	}
	s.cmd.PrintErrf("the run gets a copy of dataset %s, since %s\n", given.Name, why)
	ref.Name = v1alpha1.ObjectName(s.run.Name)
	return true, s.createDataset(ctx, s.run.Name, nil)
}

// holds refuses a run that would wait until its deadline for a dataset that is nowhere.
func holds(there *v1alpha1.EvalDataset, ref v1alpha1.DatasetReference) error {
	switch {
	case there == nil && ref.Version == "":
		return fmt.Errorf("dataset %s is neither in the files nor on the cluster; add its file with -f, or check the namespace", ref.Name)
	case there == nil:
	case ref.Version == "", ref.Version == there.Spec.Version, digestOn(there, ref.Version) != "", len(there.Status.Versions) == v1alpha1.MaxListedVersions:
		return nil
	}
	return fmt.Errorf("version %s of dataset %s is neither in the files nor on the cluster; add its file with -f, or name another version", ref.Version, ref.Name)
}

// digestOn is what a run of that version would get from a dataset on the cluster, or empty if that is not known.
func digestOn(there *v1alpha1.EvalDataset, version v1alpha1.VersionName) v1alpha1.Digest {
	if there == nil || there.DeletionTimestamp != nil {
		return ""
	}
	status := &there.Status
	if i := slices.IndexFunc(status.Versions, func(frozen v1alpha1.FrozenVersion) bool { return frozen.Version == version }); i >= 0 {
		return status.Versions[i].Digest
	}
	if version == "" && status.ObservedGeneration == there.Generation && status.State().Phase == v1alpha1.PhaseReady {
		return status.Digest
	}
	return ""
}

// createDataset takes the manifest as it was written if there is one, so that applying that later changes nothing.
func (s *submission) createDataset(ctx context.Context, name string, written *v1alpha1.EvalDataset) (err error) {
	object := &v1alpha1.EvalDataset{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.KindEvalDataset},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.EvalDatasetSpec{Version: s.given.Version},
	}
	content := s.given.Content
	switch {
	case written != nil:
		object.Labels, object.Annotations, object.Spec = written.Labels, written.Annotations, written.Spec
	case fitsAnObject(content):
		for _, entry := range content.Scenarios {
			object.Spec.Scenarios = append(object.Spec.Scenarios, runtime.RawExtension{Raw: entry.Body})
		}
	default:
		if object.Spec.Sources, err = s.push(ctx, content); err != nil {
			return fmt.Errorf("an object cannot hold dataset %s, and pushing it failed: %w", s.given.Name, err)
		}
	}
	if _, err = createOnce(ctx, s.cmd, s.open.cluster, "evaldatasets", name, object); err == nil {
		s.cmd.PrintErrf("created EvalDataset %s with %s\n", name, report.Plural(len(content.Scenarios), "scenario"))
	}
	return err
}

// fitsAnObject is false for scenarios that are too large for etcd, or have numbers that the API server would round.
func fitsAnObject(content *dataset.Content) bool {
	size := 0
	for _, entry := range content.Scenarios {
		if size += len(entry.Body); size > dataset.MaxObjectBytes {
			return false
		}
	}
	return !slices.ContainsFunc(content.Scenarios, func(entry dataset.Entry) bool {
		var held map[string]any
		if kubejson.Unmarshal(entry.Body, &held) != nil {
			return true
		}
		served, _ := kubejson.Marshal(held) // a failure leaves nothing, which differs
		served, _ = jsonvalue.Canonical(served)
		return !bytes.Equal(served, entry.Body)
	})
}

func (s *submission) push(ctx context.Context, content *dataset.Content) ([]v1alpha1.Source, error) {
	var lines bytes.Buffer
	_ = content.Encode(&lines) // a buffer takes every write
	upload, err := store.NewUpload(lines.Bytes())
	if err != nil {
		return nil, err
	}
	if err := s.open.AddUpload(ctx, upload); err != nil {
		return nil, err
	}
	s.cmd.PrintErrf("pushed %s to the operator's store\n", report.Plural(len(content.Scenarios), "scenario"))
	return []v1alpha1.Source{{Pushed: &v1alpha1.PushedSource{Digest: upload.Digest}}}, nil
}
