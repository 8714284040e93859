package manifest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/manifest"
)

const (
	scenario = `{"id":"a","input":"hi","expect":{"allowed":[]}}`
	inline   = "scenarios: [" + scenario + "]"
	sourced  = "sources: [{configMap: {name: more}}]"
	runSpec  = "dataset: {name: cases}, target: {url: 'http://agent/eval'}"
)

// object and configMap are documents of one line. Metadata may go on after the name.
func object(kind, metadata, spec string) string {
	return fmt.Sprintf("{apiVersion: evalatch.dev/v1alpha1, kind: %s, metadata: {name: %s}, spec: {%s}}", kind, metadata, spec)
}

func configMap(metadata, content string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, %s}", metadata, content)
}

func documents(each ...string) string { return strings.Join(each, "\n---\n") }

type files map[string]string

// load writes the files into the working folder, and gives the one named - as standard input.
func (f files) load(t *testing.T, paths ...string) (*manifest.Bundle, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range f {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if paths == nil {
		paths = []string{"."}
	}
	return manifest.Load(paths, strings.NewReader(f["-"]), check.NewCompiler())
}

func describe(bundle *manifest.Bundle) string {
	var parts []string
	for _, d := range bundle.Datasets {
		parts = append(parts, fmt.Sprintf("%s/%s@%s holds %d", d.Namespace, d.Name, d.Version, len(d.Content.Scenarios)))
	}
	for _, run := range bundle.Runs {
		parts = append(parts, run.Place)
	}
	for _, gate := range bundle.Gates {
		parts = append(parts, gate.Place)
	}
	return strings.Join(parts, "; ")
}

func TestLoad(t *testing.T) {
	const data = "data: {b.yaml: '{id: b, input: hi, expect: {allowed: []}}'}"
	for name, test := range map[string]struct {
		files files
		paths []string
		want  string
	}{
		"a bare file is a draft": {files: files{"My Cases.v2.jsonl": scenario}, want: "/my-cases.v2@ holds 1"},
		"a name with no letters": {files: files{"試験.yaml": scenario}, want: "/scenarios@ holds 1"},
		"standard input":         {files{"-": scenario}, []string{"-"}, "/stdin@ holds 1"},
		"each kind, among others": {
			files: files{"all.yaml": documents(
				object("EvalDataset", "cases", "version: v1, "+inline), "{apiVersion: apps/v1, kind: Deployment}", configMap("other", "data: {a: 1}"),
				object("EvalRun", "r", runSpec), object("ReleaseGate", "g", gateSpec))},
			want: "/cases@v1 holds 1; all.yaml:7 (EvalRun r); all.yaml:9 (ReleaseGate g)",
		},
		"a List": {
			files: files{"all.yaml": "{apiVersion: v1, kind: List, items: [" + object("EvalDataset", "cases", inline) + "]}"}, want: "/cases@ holds 1",
		},
		"a ConfigMap in a later file": {
			files: files{"a.yaml": object("EvalDataset", "cases, namespace: x", inline+", "+sourced), "b.yml": configMap("more", data)}, want: "x/cases@ holds 2",
		},
		"one name in two namespaces": {
			files: files{"a.yaml": documents(
				object("EvalDataset", "cases, namespace: one", sourced), object("EvalDataset", "cases, namespace: two", inline+", "+sourced),
				configMap("more, namespace: one", data), configMap("more, namespace: two", data))},
			want: "one/cases@ holds 1; two/cases@ holds 2",
		},
		"a folder holds its own manifests, and each file counts once": {
			files{"d/a.jsonl": scenario, "d/README.md": "#", "d/.hidden.yaml": "[", "d/sub/b.yaml": "["}, []string{"d", "./d/a.jsonl"}, "/a@ holds 1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if bundle, err := test.files.load(t, test.paths...); err != nil || describe(bundle) != test.want {
				t.Errorf("got %s, %v; want %s", describe(bundle), err, test.want)
			}
		})
	}
}

func TestLoadRefuses(t *testing.T) {
	run, dataset := object("EvalRun", "r", runSpec), object("EvalDataset", "cases, namespace: x", inline+", "+sourced)
	const data = "data: {b.yaml: '{id: b, input: hi, expect: {allowed: []}}'}"
	for want, written := range map[string]files{
		".: holds no file that ends in .yaml":                     {"README.md": "#"},
		"a.yaml: is empty":                                        {"a.yaml": "# later\n"},
		"a.json: the dataset has no scenario":                     {"a.json": "[]"},
		`a.jsonl:2 (scenario "b"): expect: checks nothing`:        {"a.jsonl": scenario + "\n" + `{"id":"b"}`},
		"a.yaml:3: has no apiVersion or no kind":                  {"a.yaml": documents(run, scenario)},
		"a.yaml:1 (EvalRun ): has no apiVersion":                  {"a.yaml": "kind: EvalRun"},
		`apiVersion: "evalatch.io/v1alpha1" is not known`:         {"a.yaml": strings.Replace(run, ".dev", ".io", 1)},
		`kind: "Evalrun" is not known; did you mean "EvalRun"?`:   {"a.yaml": object("Evalrun", "r", runSpec)},
		`a dataset named "a" is already at a.json`:                {"a.json": scenario, "a.yaml": scenario},
		`spec.sources[0]: ConfigMap "more" was not found`:         {"a.yaml": documents(dataset, configMap("more, namespace: other", data))},
		"a.yaml:3 (ConfigMap more): each value of data must be":   {"a.yaml": documents(dataset, configMap("more", "data: {b.yaml: {id: b}}"))},
		"b.yaml:1 (ConfigMap more): is already at a.yaml:3":       {"a.yaml": documents(dataset, configMap("more", data)), "b.yaml": configMap("more", data)},
		"spec.scenarios[0]: is not a scenario":                    {"a.yaml": object("EvalDataset", "cases", "scenarios: [null]")},
		"spec.version: must be text, but reads as 1.1; put it in": {"a.yaml": object("EvalDataset", "cases", "version: 1.10, "+inline)},
	} {
		t.Run(want, func(t *testing.T) {
			if _, err := written.load(t); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}
