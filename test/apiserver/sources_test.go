package apiserver

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/test/kube"
	"github.com/evalatch/evalatch/test/tarball"
)

func scenarioLines(count int) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, `{"id":"s%d","input":"hi"}`+"\n", i)
	}
	return lines.String()
}

func applyDatasetFrom(n *kube.Namespace, version, source string) {
	n.Apply(datasetWith, "version: "+version+", defaults: {expect: {forbidden: [{tool: shell}]}}, sources: ["+source+"]")
}

func frozenWith(n *kube.Namespace, scenarios int32, parts ...string) {
	n.T.Helper()
	if status := datasetSays(n, v1alpha1.PhaseReady, v1alpha1.ReasonFrozen, parts...).Status; status.Scenarios != scenarios {
		n.T.Fatalf("it should have %d scenarios:\n%s", scenarios, kube.Show(status))
	}
}

// installFluxKind stands in for Flux's CRD, which the end-to-end tests use.
func installFluxKind(n *kube.Namespace, kind v1alpha1.FluxKind, plural string) {
	n.Apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.source.toolkit.fluxcd.io},
		spec: {group: source.toolkit.fluxcd.io, names: {kind: %s, plural: %[1]s}, scope: Namespaced, versions: [{name: v1, served: true, storage: true,
		subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, plural, kind)
}

// sourceController plays Flux's for one source, named evals.
type sourceController struct {
	*kube.Namespace
	object  *unstructured.Unstructured
	url     string
	archive atomic.Pointer[[]byte]
}

func newSource(n *kube.Namespace, kind v1alpha1.FluxKind, interval string) *sourceController {
	s := &sourceController{Namespace: n, object: cluster.FluxObject(kind)}
	s.object.SetName("evals")
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if archive := s.archive.Load(); archive != nil {
			_, _ = w.Write(*archive)
		} else {
			http.NotFound(w, r)
		}
	}))
	n.T.Cleanup(files.Close)
	s.url = fmt.Sprintf("%s/%s/%s/evals/", files.URL, strings.ToLower(string(kind)), n.Name)
	kube.Eventually(n, "the kind is served", func() (string, bool) {
		err := n.TryApply(fmt.Sprintf("{apiVersion: source.toolkit.fluxcd.io/v1, kind: %s, metadata: {name: evals}, spec: {interval: %s, timeout: 1s}}", kind, interval))
		return fmt.Sprint(err), err == nil
	})
	return s
}

func (s *sourceController) publish(scenarios int, readme string) {
	archive := tarball.Of(map[string]string{"cases/all.jsonl": scenarioLines(scenarios), "README.md": readme})
	s.archive.Store(&archive)
	s.PatchStatus(s.object, fmt.Sprintf(`{"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "True"}],
		"artifact": {"revision": "%x", "url": "%s%[1]x.tar.gz", "digest": "sha256:%[1]x"}}`, sha256.Sum256(archive), s.url))
}

func TestAVersionIsFrozenWithTheFilesOfItsOwnCommit(t *testing.T) {
	n := inParallel(t)
	const source = "{flux: {kind: GitRepository, name: evals, path: ./cases}}"
	applyDatasetFrom(n, "v1", source)
	datasetSays(n, v1alpha1.PhaseReconciling, v1alpha1.ReasonSourceUnavailable)
	installFluxKind(n, "GitRepository", "gitrepositories")
	flux := newSource(n, "GitRepository", "1h")
	flux.publish(1, "")
	frozenWith(n, 1, "v1")

	// The files change by themselves, and then again with the version, which arrives first.
	flux.publish(2, "")
	datasetSays(n, v1alpha1.PhaseStalled, v1alpha1.ReasonVersionFrozen)
	applyDatasetFrom(n, "v2", source)
	datasetSays(n, v1alpha1.PhaseReconciling, v1alpha1.ReasonSourceBehind, "flux reconcile source")
	flux.publish(3, "")
	frozenWith(n, 3, "v2")

	settled := kube.Await(n, "support", "is audited", func(dataset *v1alpha1.EvalDataset) bool { return dataset.Status.Proof != nil })
	flux.publish(3, "a commit elsewhere")
	kube.Throughout(n, time.Second, "nothing changes", func() (*v1alpha1.EvalDataset, bool) {
		dataset := kube.Get[v1alpha1.EvalDataset](n, "support")
		return dataset, dataset.ResourceVersion == settled.ResourceVersion
	})

	// The source looks, and a pipeline has yet to publish the files.
	applyDatasetFrom(n, "v3", source)
	datasetSays(n, v1alpha1.PhaseReconciling, v1alpha1.ReasonSourceBehind)
	flux.PatchStatus(flux.object, `{"lastHandledReconcileAt": "now"}`)
	datasetSays(n, v1alpha1.PhaseReconciling, v1alpha1.ReasonSourceBehind, "the same scenarios as v2")
	flux.publish(4, "")
	frozenWith(n, 4, "v3")

	n.Delete(flux.object)
	frozenWith(n, 4, "v3", "create GitRepository evals")
	applyRun(n, "run", "http://agent", "dataset: {name: support}")
	n.RunSays("run", v1alpha1.ReasonRunning)
	// An edit cannot be told from the frozen version without the files, so it does not pass for it.
	applyDatasetFrom(n, "v3", strings.Replace(source, "./cases", "./more", 1))
	datasetSays(n, v1alpha1.PhaseReconciling, v1alpha1.ReasonSourceUnavailable)
}

func TestFilesThatCameFirstAreFrozenAfterTheSourcesInterval(t *testing.T) {
	n := inParallel(t)
	installFluxKind(n, "Bucket", "buckets")
	flux := newSource(n, "Bucket", "3s")
	flux.publish(2, "")
	applyDatasetFrom(n, "v1", "{flux: {kind: Bucket, name: evals, path: cases/all.jsonl}}")
	datasetSays(n, v1alpha1.PhaseReconciling, v1alpha1.ReasonSourceBehind)
	frozenWith(n, 2)

	flux.archive.Store(nil)
	flux.PatchStatus(flux.object, `{"artifact": {"revision": "lost"}}`)
	frozenWith(n, 2, "answered 404")
	applyDatasetFrom(n, "v2", "{flux: {kind: Bucket, name: evals, path: case}}")
	datasetSays(n, v1alpha1.PhaseReconciling, v1alpha1.ReasonSourceUnavailable, "answered 404")
	flux.publish(2, "back")
	datasetSays(n, v1alpha1.PhaseStalled, v1alpha1.ReasonDatasetInvalid, `"case" in Bucket evals`, "correct the path")

	// This is the test's own server, by a name that the operator was not given.
	flux.url = strings.Replace(flux.url, "127.0.0.1", "localhost", 1)
	flux.publish(2, "elsewhere")
	datasetSays(n, v1alpha1.PhaseStalled, v1alpha1.ReasonSourceRefused, "flux.sourceHosts")
}

func TestADatasetWaitsForAPushToItsOwnNamespace(t *testing.T) {
	n, ctx := inParallel(t), t.Context()
	other := kube.NewNamespace(t, api)
	applyAccess(n)
	applyAccess(other)
	as := func(in *kube.Namespace, account string) store.Archive {
		return archiveWith(in, accountToken(in, account, server.UserAudience))
	}
	upload, err := store.NewUpload([]byte(scenarioLines(3)))
	n.Must(err)
	n.Must(as(other, "evalatch-pusher").AddUpload(ctx, upload))
	applyDatasetFrom(n, "v1", fmt.Sprintf("{pushed: {digest: %q}}", upload.Digest))
	datasetSays(n, v1alpha1.PhaseReconciling, v1alpha1.ReasonNotPushed, "evalatch dataset push")

	for who, archive := range map[string]store.Archive{
		"a writer": as(n, "evalatch-writer"), "another namespace": archiveWith(n, accountToken(other, "evalatch-pusher", server.UserAudience)),
	} {
		if err := archive.AddUpload(ctx, upload); !errors.Is(err, server.ErrForbidden) {
			t.Errorf("%s got %v", who, err)
		}
	}
	pusher := as(n, "evalatch-pusher")
	if err := pusher.AddUpload(ctx, store.Upload{Digest: upload.Digest, Packed: []byte("plain")}); !strings.Contains(fmt.Sprint(err), "zstd") {
		t.Errorf("a body that is not compressed got %v", err)
	}
	n.Must(pusher.AddUpload(ctx, upload))
	frozenWith(n, 3)

	if _, err := pusher.Upload(ctx, upload.Digest); !errors.Is(err, server.ErrForbidden) {
		t.Errorf("a pusher that reads got %v", err)
	}
	back, err := as(n, "evalatch-reader").Upload(ctx, upload.Digest)
	n.Must(err)
	_, err = back.Lines()
	n.Must(err)
	if census, err := cluster.TakeCensus(ctx, api); err != nil || !census.Uploads[store.UploadKey{Namespace: n.Name, Digest: upload.Digest}] {
		t.Errorf("the sweep would take it: %v, %v", census.Uploads, err)
	}
}
