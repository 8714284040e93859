package main

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/evalatch/evalatch/internal/strict"
)

const root = "../.."

func compile(t *testing.T, name string) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(root, folder, name+".json"))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func values(t *testing.T, name string, content []byte) (values []any) {
	t.Helper()
	documents, err := strict.Documents(name, content)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	for _, document := range documents {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(document.JSON))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		values = append(values, value)
	}
	return values
}

func TestEverySampleFits(t *testing.T) {
	schema, seen := compile(t, "evalatch"), 0
	ours := regexp.MustCompile(`(?m)^(apiVersion: evalatch\.dev/|- id: )`)
	visit := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil || !ours.Match(content) {
			return err
		}
		for _, value := range values(t, path, content) {
			seen++
			if err := schema.Validate(value); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
		return nil
	}
	for _, top := range []string{"config", "test/frameworks/testdata"} {
		if err := filepath.WalkDir(filepath.Join(root, top), visit); err != nil {
			t.Fatal(err)
		}
	}
	if seen < 15 {
		t.Errorf("only %d samples were found", seen)
	}
}

func TestSlipsAreFlagged(t *testing.T) {
	manifest := func(kind, spec string) string {
		return "{apiVersion: evalatch.dev/v1alpha1, kind: " + kind + ", metadata: {name: a}, spec: {" + spec + "}}"
	}
	const gate = "workload: {kind: Rollout, name: a}, run: {dataset: {name: a, version: v1}, target: {port: 80}}, "
	anyFile, slip := compile(t, "evalatch"), regexp.MustCompile(`<(.*?)\|(.*?)>`)
	// Each file has one slip, written as <wrong|right>.
	for _, c := range []struct{ schema, file string }{
		{"scenarios", "[{id: a, input: hi, expect: {<forbiden|forbidden>: [{tool: refund}]}}]"},
		{"scenarios", "{id: a, input: hi, expect: {<forbiden|forbidden>: [{tool: refund}]}}"},
		{"scenarios", "[{id: a, turns: [{input: hi, expect: {required: [{<tol|tool>: refund, max: 1}]}}]}]"},
		{"scenarios", "[{id: a, risk: <hihg|high>}]"},
		{"scenarios", "[{<|id: a,> input: hi}]"},
		{"scenarios", "[{id: a, expect: {output: {contains: <1042|refund>, excludes: [card]}}}]"},
		{"scenarios", "[{id: a, expect: {rubrics: [polite, {name: b, <passif|passIf>: c}]}}]"},
		{"scenarios", "[{id: a, context: [any, {thing: 1}], tools: [{name: b, class: <writes|write>}]}]"},
		{"evaldataset", manifest("EvalDataset", "scenarios: [{id: a, expect: {<forbiden|forbidden>: [{tool: b}]}}]")},
		{"evaldataset", manifest("EvalDataset", "defaults: {expect: {<forbiden|forbidden>: [{tool: b}]}}")},
		{"evaldataset", manifest("EvalDataset", "tools: [{name: a, <clas|class>: read}]")},
		{"evaldataset", manifest("EvalDataset", "rubrics: [{name: a, <failif|failIf>: b}]")},
		{"evaldataset", manifest("<EvalDataSet|EvalDataset>", "version: v1")},
		{"evalrun", manifest("EvalRun", `dataset: {name: a}, target: {url: "http://a"}, <trails|trials>: 3`)},
		{"evalrun", manifest("EvalRun", `dataset: {name: a}, target: {url: "http://a"}, trials: <0|1>`)},
		{"releasegate", manifest("ReleaseGate", gate+"production: {<service|services>: [a]}")},
		{"releasegate", manifest("ReleaseGate", gate+"production: {services: [a], evaluators: [{name: a, expect: {<forbiden|forbidden>: [{tool: b}]}}]}")},
		{"releasedecision", manifest("ReleaseDecision", "gate: a, action: <approved|Approve>, user: ann, reason: read, revision: sha256:"+strings.Repeat("a", 64))},
	} {
		for name, schema := range map[string]*jsonschema.Schema{c.schema: compile(t, c.schema), "evalatch": anyFile} {
			for choice, valid := range map[string]bool{"$1": false, "$2": true} {
				file := slip.ReplaceAllString(c.file, choice)
				if err := schema.Validate(values(t, "a.yaml", []byte("# YAML\n"+file))[0]); (err == nil) != valid {
					t.Errorf("%s.json on %s: %v", name, file, err)
				}
			}
		}
	}
}
