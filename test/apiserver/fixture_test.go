package apiserver

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/kube"
)

const fixtures = "../../internal/store/testdata"

var newFixture = flag.String("fixture", "", "write this folder of "+fixtures)

func TestEarlierManifestsApplyWithTheirStatuses(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(fixtures, "*", "manifests.yaml"))
	if err != nil || len(paths) < 2 {
		t.Fatal(paths, err)
	}
	// The operator would write statuses of its own.
	whileAway(kube.NewNamespace(t, api), func() {
		for _, path := range paths {
			n := kube.NewNamespace(t, api)
			file, err := os.ReadFile(path)
			n.Must(err)
			documents, err := strict.Documents(path, file)
			n.Must(err)
			strictly := client.WithFieldValidation(n.Client, "Strict")
			for _, document := range documents {
				object := &unstructured.Unstructured{}
				n.Must(object.UnmarshalJSON(document.JSON))
				status := object.Object["status"]
				object.SetNamespace(n.Name)
				object.SetResourceVersion("")
				n.Must(strictly.Create(t.Context(), object))
				object.Object["status"] = status
				n.Must(strictly.Status().Update(t.Context(), object))
				if diff := cmp.Diff(status, object.Object["status"]); diff != "" {
					t.Errorf("%s: the status of %s (-written +kept):\n%s", path, object.GetName(), diff)
				}
				n.Delete(object)
			}
		}
	})
}

// TestWriteFixture keeps what the operator stores of a good release, a bad one and one under way. See docs/development.md.
func TestWriteFixture(t *testing.T) {
	if *newFixture == "" {
		t.Skip("it runs only with -fixture")
	}
	w := newWorkload(kube.NewNamespace(t, api), "concurrency: 1")
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	w.goLive("one")
	w.agent.bad.Store(true)
	w.release("two", "args: [-v]")
	w.RunEnds(w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure), v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	w.decide("approve", v1alpha1.ActionApprove, v1alpha1.ReasonNotApplied)
	w.agent.bad.Store(false)
	w.agent.answers.Store(5)
	w.release("three", "args: [-vv]")
	unfinished := w.awaitRun()
	startShard(w.Namespace, unfinished)
	awaitFinishedTrials(w.Namespace, unfinished, 5)

	folder, path := filepath.Join(fixtures, *newFixture), filepath.Join(running.folder, "store", "evalatch.db")
	w.Must(os.MkdirAll(folder, 0o755))
	whileAway(w.Namespace, func() {
		fillOtherTables(w.Namespace, path, unfinished)
		var backup bytes.Buffer
		_, err := store.Backup(t.Context(), path, &backup)
		w.Must(err)
		file, err := os.ReadFile(path)
		w.Must(err)
		packer, err := zstd.NewWriter(nil)
		w.Must(err)
		for name, content := range map[string][]byte{"store.db.zst": packer.EncodeAll(file, nil), "store.backup": backup.Bytes(), "manifests.yaml": manifestsOf(w.Namespace)} {
			w.Must(os.WriteFile(filepath.Join(folder, name), content, 0o644))
		}
	})
}

func manifestsOf(n *kube.Namespace) (manifests []byte) {
	for _, kind := range []string{"EvalDataset", "EvalRun", "ReleaseGate", "ReleaseDecision"} {
		list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "evalatch.dev/v1alpha1", "kind": kind + "List"}}
		n.Must(n.Client.List(n.T.Context(), list))
		for _, object := range list.Items {
			object.SetManagedFields(nil)
			document, err := yaml.Marshal(object.Object)
			n.Must(err)
			manifests = fmt.Appendf(manifests, "---\n%s", document)
		}
	}
	return manifests
}

func fillOtherTables(n *kube.Namespace, path, run string) {
	ctx := n.T.Context()
	s, err := store.Open(ctx, path)
	n.Must(err)
	defer func() { n.Must(s.Close()) }()
	const id = "4bf92f3577b34da6a3ce929d0e0e4736"
	seen := &production.Trace{
		Summary: production.Summary{ID: id, Origin: production.FromOTLP, Time: time.Now(), Service: "support", Feedback: "down"},
		Input:   new("Where is my order?"), Evaluations: []production.Evaluation{{Gate: "support", Evaluator: "polite", Outcome: trace.NotRun}},
	}
	_, err = s.AddTraces(ctx, n.Name, []*production.Trace{seen})
	n.Must(err)
	promoted := []byte(`{"id": "where", "input": "Where is my order?", "source": {"trace": "` + id + `"}, "expect": {"forbidden": [{"tool": "refund"}]}}`)
	content, err := dataset.FromDocuments("promoted", []strict.Document{{JSON: promoted}}, check.NewCompiler())
	n.Must(err)
	upload, err := store.NewUpload(promoted)
	n.Must(err)
	_, err = s.PinImage(ctx, string(kube.Get[v1alpha1.EvalRun](n, run).UID), "sha256:aa")
	n.Must(err)
	_, err = s.NoteLosses(ctx, []string{"demo"})
	n.Must(err)
	archive := s.Archive(n.Name)
	n.Must(s.KeepSources(ctx, n.Name, content))
	n.Must(s.MarkNotified(ctx, "demo"))
	n.Must(s.SetPodConfig(ctx, "demo", ""))
	n.Must(archive.AddUpload(ctx, upload))
	n.Must(archive.AddQueue(ctx, production.Queue{Name: "everything"}))
	n.Must(archive.AddLabels(ctx, []label.Label{{Trace: id, User: "demo", Verdict: label.Wrong, Comment: "It gave no answer."}}))
	n.Must(archive.AddJudgments(ctx, []label.Judgment{{Trace: id, Judge: "sha256:bb", Version: "sha256:cc", Outcome: trace.Fail, Reasoning: "It gave no answer."}}))
	n.Must(archive.AddScores(ctx, []label.OutsideScore{{ID: "1", Origin: "demo", Trace: id, Outcome: trace.Pass}}))
}
