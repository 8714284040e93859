package docs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cli"
)

// thirdParty says where the CRDs of other projects are in their source, and which of our tool modules pins the version.
var thirdParty = []struct{ tool, module, crds string }{
	{"argo-rollouts", "github.com/argoproj/argo-rollouts", "manifests/crds"},
	{"flagger", "github.com/fluxcd/flagger", "artifacts/flagger/crd.yaml"},
	{"flux", "github.com/fluxcd/kustomize-controller", "config/crd/bases"},
	{"flux", "github.com/fluxcd/source-controller@v1.9.1", "config/crd/bases"},
	{"flux", "github.com/fluxcd/helm-controller@v1.6.0", "config/crd/bases"},
}

func output(t *testing.T, name string, args ...string) []byte {
	command := exec.CommandContext(t.Context(), name, args...)
	command.Stderr = os.Stderr
	printed, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, printed)
	}
	return bytes.TrimSpace(printed)
}

func startAPIServer(t *testing.T) client.Client {
	crds := []string{root + "/config/crd/bases"}
	for _, project := range thirdParty {
		var downloaded struct{ Dir string }
		must(t, json.Unmarshal(output(t, "go", "mod", "download", "-C", root+"/hack/"+project.tool, "-json", project.module), &downloaded))
		crds = append(crds, filepath.Join(downloaded.Dir, project.crds))
	}
	log.SetLogger(logr.Discard())
	environment := &envtest.Environment{
		BinaryAssetsDirectory: string(output(t, root+"/hack/envtest.sh")), UseExistingCluster: new(false),
		CRDDirectoryPaths: crds, ErrorIfCRDPathMissing: true,
		CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: 2 * time.Minute}, ControlPlaneStartTimeout: 2 * time.Minute,
	}
	t.Cleanup(func() { must(t, environment.Stop()) })
	admin, err := environment.Start()
	must(t, err)
	api, err := client.New(admin, client.Options{})
	must(t, err)
	return api
}

func (p *page) checkManifests(t *testing.T, api client.Client) (err error) {
	for _, example := range p.examples() {
		if refusal := example.check(t, api); refusal != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", example.place, refusal))
		}
	}
	return err
}

func (b block) check(t *testing.T, api client.Client) error {
	objects, err := b.objects()
	if err != nil {
		return err
	}
	var ours []*unstructured.Unstructured
	for _, object := range objects {
		if object.GetKind() == "" {
			return checkValues(object.Object)
		}
		object.SetNamespace("default")
		if err := api.Create(t.Context(), object.DeepCopy(), client.DryRunAll, client.FieldValidation("Strict")); err != nil {
			return fmt.Errorf("the API server refuses it: %w", err)
		}
		if object.GroupVersionKind().Group == v1alpha1.GroupVersion.Group {
			ours = append(ours, object)
		}
	}
	if len(ours) == 0 {
		return nil
	}
	return validate(t, ours)
}

func checkValues(values map[string]any) error {
	schema, err := jsonschema.NewCompiler().Compile(root + "/charts/evalatch/values.schema.json")
	if err != nil {
		return err
	}
	return schema.Validate(values)
}

// validate runs evalatch validate, which reads the scenarios and expressions that the API server keeps as written.
func validate(t *testing.T, objects []*unstructured.Unstructured) error {
	items, err := selfContained(objects)
	must(t, err)
	list, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	must(t, err)
	command := cli.Root()
	command.SetArgs([]string{"validate", "-f", "-", "--store", filepath.Join(t.TempDir(), "none.db")})
	command.SetIn(bytes.NewReader(list))
	command.SetOut(io.Discard)
	command.SetErr(io.Discard)
	if err := command.ExecuteContext(t.Context()); err != nil {
		return fmt.Errorf("evalatch validate refuses it: %w", err)
	}
	return nil
}

// selfContained drops the datasets' sources, which no page holds, and makes up each dataset that is named and not shown.
func selfContained(objects []*unstructured.Unstructured) (items []map[string]any, err error) {
	shown := map[string]bool{}
	for _, object := range objects {
		if items = append(items, object.Object); object.GetKind() != v1alpha1.KindEvalDataset {
			continue
		}
		shown[object.GetName()] = true
		if spec, _ := object.Object["spec"].(map[string]any); spec["sources"] != nil {
			if delete(spec, "sources"); spec["scenarios"] == nil {
				spec["scenarios"] = madeUpScenarios(nil)
			}
		}
	}
	for _, object := range objects {
		run, _ := object.Object["spec"].(map[string]any)
		if ofGate, ok := run["run"].(map[string]any); ok {
			run = ofGate
		}
		name, named, _ := unstructured.NestedString(run, "dataset", "name")
		if !named || shown[name] {
			continue
		}
		shown[name] = true
		version, _, _ := unstructured.NestedString(run, "dataset", "version")
		tags, _, _ := unstructured.NestedStringSlice(run, "select", "tags")
		dataset, err := complete("EvalDataset", map[string]any{
			"metadata": map[string]any{"name": name}, "spec": map[string]any{"version": cmp.Or(version, "v1"), "scenarios": madeUpScenarios(tags)},
		})
		if err != nil {
			return nil, err
		}
		items = append(items, dataset)
	}
	return items, nil
}

// madeUpScenarios are enough to pass a policy with lowerBound.
func madeUpScenarios(tags []string) (scenarios []v1alpha1.Scenario) {
	for i := range 100 {
		id := fmt.Sprint("case-", i)
		scenarios = append(scenarios, v1alpha1.Scenario{
			ID: id, Risk: v1alpha1.RiskHigh, Tags: tags, Input: &id, Expect: v1alpha1.Expect{Output: &v1alpha1.Output{Equals: &id}},
		})
	}
	return scenarios
}

func TestManifests(t *testing.T) {
	api := startAPIServer(t)
	t.Run("of the manual are accepted", func(t *testing.T) {
		for _, page := range manual(t) {
			if err := page.checkManifests(t, api); err != nil {
				t.Error(err)
			}
		}
	})
	t.Run("that are wrong are found", func(t *testing.T) {
		for _, test := range []struct{ marker, code, want string }{
			{"", "trials: 3", "<!-- part of"},
			{"no manifest:", "trials: 3", "<!-- part of"},
			{"no manifest: a workflow", "a: [", "yaml:"},
			{"part of Run", "trials: 3", "start with one of Canary, "},
			{"part of Scenario.expect", "[]", "evalatch validate refuses"},
			{"part of EvalRun.spec", "trials: 3", ""},
			{"part of EvalRun.spec", "trails: 3", `unknown field "spec.trails"`},
			{"part of EvalRun.spec", "trials: 101", "spec.trials"},
			{"part of EvalRun.spec", "redact: {patterns: ['(']}", "evalatch validate refuses"},
			{"part of Scenario.expect", "forbiden: [{tool: refund}]", "forbiden"},
			{"part of Rollout.spec", "strategy: {canary: {steps: [{setWieght: 50}]}}", "setWieght"},
			{"part of Container", "env: [{name: A, values: b}]", "values"},
			{"part of values", "retentoin: 1h", "retentoin"},
			{"", "- {id: a, input: b, expect: {cel: ['1 +']}}", "evalatch validate refuses"},
			{"", "{apiVersion: example.com/v1, kind: Other, metadata: {name: a}}", "the API server refuses"},
		} {
			markdown := fmt.Sprintf("<!-- %s -->\n```yaml\n%s\n```", test.marker, test.code)
			says(t, markdown, parsePage("a.md", []byte(markdown)).checkManifests(t, api), test.want)
		}
		written := strings.Join([]string{"```sh", "cat >cases.yaml <<'END'", "- {id: a, input: b, expekt: {}}", "END", "```"}, "\n")
		says(t, written, parsePage("a.md", []byte(written)).checkManifests(t, api), "expekt")
	})
}
