//go:build e2e

package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/test/kube"
	"github.com/evalatch/evalatch/test/tarball"
)

const (
	fluxNamespace = "flux-system"
	fluxRecipe    = "config/flux"
	fluxGate      = "support-gate"
	fluxApp       = "support"

	gitRepository = `{"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "GitRepository", "metadata": {"name": "flux-system"},
		"spec": {"url": "https://git.example/support", "interval": "1h"}}`
)

// installFlux runs kustomize-controller from its own manifest, and a file server in place of source-controller.
func installFlux(t testing.TB) {
	if kubectl(t, fluxNamespace, "get", "namespace", fluxNamespace, "--ignore-not-found") != "" {
		return
	}
	source := os.Getenv("KUSTOMIZE_CONTROLLER_SOURCE")
	command(t, "", "kubectl", "create", "namespace", fluxNamespace)
	kubectl(t, fluxNamespace, "apply", "--server-side", "-f", filepath.Join(source, "config/crd/bases"),
		"-f", filepath.Join(os.Getenv("SOURCE_CONTROLLER_SOURCE"), "config/crd/bases"))
	kubectl(t, fluxNamespace, "wait", "crd", "--all", "--for=condition=Established")
	kubectl(t, fluxNamespace, "create", "clusterrolebinding", "flux", "--clusterrole=cluster-admin", "--serviceaccount="+fluxNamespace+":default")

	// A scenario that waits for its gate holds a worker.
	manifest := command(t, "", "kubectl", "patch", "--local", "-o", "yaml", "-f", filepath.Join(source, "config/manager/deployment.yaml"), "-p",
		`{"spec": {"template": {"spec": {"containers": [{"name": "manager", "image": "kustomize-controller:dev", "livenessProbe": null,
			"args": ["--requeue-dependency=1s", "--concurrent=16"], "readinessProbe": {"periodSeconds": 1}}]}}}}`)
	command(t, manifest, "kubectl", "-n", fluxNamespace, "apply", "-f", "-")
	kubectl(t, fluxNamespace, "create", "deployment", "artifacts", "--image=artifacts:dev")
	kubectl(t, fluxNamespace, "expose", "deployment/artifacts", "--port=8080")
	kubectl(t, fluxNamespace, "wait", "deployments", "--all", "--for=condition=Available", "--timeout=2m")
}

// fluxRepository is a copy of the shipped recipe that Flux deploys into the test's namespace.
type fluxRepository struct {
	*kube.Namespace
	files   map[string]string
	commits int
}

type kustomizationStatus struct {
	Applied    string             `json:"lastAppliedRevision"`
	Attempted  string             `json:"lastAttemptedRevision"`
	Conditions []metav1.Condition `json:"conditions"`
}

func (s kustomizationStatus) says(reason, part string) bool {
	ready := meta.FindStatusCondition(s.Conditions, "Ready")
	return ready != nil && ready.Reason == reason && strings.Contains(ready.Message, part)
}

// releasedByFlux returns once the recipe has passed and serves.
func releasedByFlux(n *kube.Namespace) *fluxRepository {
	r, first := bootstrapFlux(n)
	r.ships(first)
	return r
}

// bootstrapFlux commits the recipe as it is shipped.
func bootstrapFlux(n *kube.Namespace) (r *fluxRepository, first string) {
	r = &fluxRepository{Namespace: n, files: map[string]string{}}
	n.Must(filepath.WalkDir(fluxRecipe, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			r.files[path] = read(n.T, path)
		}
		return err
	}))
	n.T.Cleanup(func() {
		if n.T.Failed() {
			show(n.T, "kubectl", "-n", n.Name, "get", "kustomizations")
		}
	})
	n.Apply(gitRepository)
	first = r.commit()
	n.Apply(strings.ReplaceAll(r.files[fluxRecipe+"/kustomizations.yaml"], "targetNamespace: support", "targetNamespace: "+n.Name))
	return r, first
}

func (r *fluxRepository) edit(file, from, to string) {
	r.T.Helper()
	path := fluxRecipe + "/" + file
	if !strings.Contains(r.files[path], from) {
		r.T.Fatalf("%s does not hold %q", path, from)
	}
	r.files[path] = strings.Replace(r.files[path], from, to, 1)
}

// commit publishes the files as source-controller would, and returns the revision.
func (r *fluxRepository) commit() (revision string) {
	r.commits++
	revision = fmt.Sprintf("main@sha1:%040d", r.commits)
	archive, path := tarball.Of(r.files), fmt.Sprintf("gitrepository/%s/flux-system/%d.tar.gz", r.Name, r.commits)
	kube.Eventually(r.Namespace, "the file server takes the commit", func() (string, bool) {
		post := exec.CommandContext(r.T.Context(), "kubectl", "create", "-f", "-", "--raw",
			"/api/v1/namespaces/"+fluxNamespace+"/services/artifacts:8080/proxy/"+path)
		post.Stdin = bytes.NewReader(archive)
		output, err := post.CombinedOutput()
		return string(output), err == nil
	})
	source := &unstructured.Unstructured{}
	source.SetAPIVersion("source.toolkit.fluxcd.io/v1")
	source.SetKind("GitRepository")
	source.SetName("flux-system")
	r.PatchStatus(source, fmt.Sprintf(
		`{"artifact": {"revision": %q, "path": %q, "url": "http://artifacts.%s.svc:8080/%[2]s", "digest": "sha256:%[4]x", "lastUpdateTime": %q}}`,
		revision, path, fluxNamespace, sha256.Sum256(archive), time.Now().UTC().Format(time.RFC3339)))
	return revision
}

func (r *fluxRepository) status(kustomization string) (status kustomizationStatus) {
	readStatus(r.Namespace, "kustomize.toolkit.fluxcd.io/v1", "Kustomization", kustomization, &status)
	return status
}

// ships waits until the pods of a revision serve.
func (r *fluxRepository) ships(revision string) {
	r.T.Helper()
	kube.Eventually(r.Namespace, "the app is at "+revision, func() ([]kustomizationStatus, bool) {
		app := r.status(fluxApp)
		return []kustomizationStatus{r.status(fluxGate), app}, app.Applied == revision
	})
	kubectl(r.T, r.Name, "rollout", "status", "deployment/support", "--timeout=2m")
	awaitVariant(r.Namespace, "good")
}

// holds waits until the gate's Kustomization has failed on a revision for that cause, and requires that the app never tries it.
func (r *fluxRepository) holds(revision, reason, cause string) {
	r.T.Helper()
	untouched := func() (kustomizationStatus, bool) {
		app := r.status(fluxApp)
		return app, app.Attempted != revision
	}
	kube.Eventually(r.Namespace, "the gate's Kustomization fails on "+revision, func() (kustomizationStatus, bool) {
		if app, held := untouched(); !held {
			r.T.Fatalf("the app was given %s:\n%s", revision, kube.Show(app))
		}
		gate := r.status(fluxGate)
		return gate, gate.Attempted == revision && gate.says(reason, cause)
	})
	kube.Throughout(r.Namespace, 3*time.Second, "the app is held", untouched)
	if app := r.status(fluxApp); !app.says("DependencyNotReady", fluxGate) {
		r.T.Fatalf("the app should be waiting for the gate:\n%s", kube.Show(app))
	}
	awaitVariant(r.Namespace, "good")
}

// readStatus reads the status of a kind whose Go types this module does not import.
func readStatus(n *kube.Namespace, apiVersion, kind, name string, status any) {
	n.T.Helper()
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(apiVersion)
	object.SetKind(kind)
	n.Must(n.Client.Get(n.T.Context(), client.ObjectKey{Name: name}, object))
	fields, _, _ := unstructured.NestedMap(object.Object, "status")
	n.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(fields, status))
}

// awaitVariant waits until the users' Service answers as that variant of the demo agent.
func awaitVariant(n *kube.Namespace, want string) {
	n.T.Helper()
	kube.Eventually(n, "users reach the variant "+want, func() (string, bool) {
		got := rollout{n}.serving()
		return got, got == want
	})
}
