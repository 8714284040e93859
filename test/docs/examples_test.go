package docs

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"mvdan.cc/sh/v3/syntax"
	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/internal/strict"
)

const howToMark = `it is neither a whole manifest nor a list of scenarios. On the line above its fence, say where it belongs, as in
    <!-- part of EvalRun.spec.target -->
or else what it is, as in
    <!-- no manifest: a kustomization -->
docs/development.md has the rest`

//go:embed testdata/wholes.yaml
var wholes []byte

// examples are a page's YAML blocks, and the YAML that its shell blocks write or apply.
func (p *page) examples() (examples []block) {
	for _, b := range p.blocks() {
		if b.language == "yaml" || b.language == "yml" {
			examples = append(examples, b)
		}
		script, err := b.shell()
		if err != nil {
			continue // the test of commands reports it
		}
		for node := range syntax.Preorder(script) {
			statement, ok := node.(*syntax.Stmt)
			if !ok {
				continue
			}
			i := slices.IndexFunc(statement.Redirs, func(r *syntax.Redirect) bool { return r.Hdoc != nil })
			command, _, _ := strings.Cut(strings.ToLower(source(statement)), "\n")
			if i >= 0 && (strings.Contains(command, "yaml") || strings.Contains(command, "-f -")) {
				b.code = source(statement.Redirs[i].Hdoc)
				examples = append(examples, b)
			}
		}
	}
	return examples
}

// objects makes whole objects of an example. One that is no manifest has none, and must only be YAML.
func (b block) objects() (objects []*unstructured.Unstructured, err error) {
	code := strings.ReplaceAll(b.code, "sha256:…", "sha256:"+strings.Repeat("0", 64))
	if what, ok := strings.CutPrefix(b.marker, "no manifest: "); ok && what != "" {
		_, err := yaml.YAMLToJSONStrict([]byte(code))
		return nil, err
	}
	documents, err := strict.Documents("example.yaml", []byte(code))
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		var value any
		if err := json.Unmarshal(document.JSON, &value); err != nil {
			return nil, err
		}
		fields, _ := value.(map[string]any)
		switch path, isPart := strings.CutPrefix(b.marker, "part of "); {
		case isPart:
			fields, err = complete(path, value)
		case isScenarioList(value):
			fields, err = complete("EvalDataset.spec.scenarios", value)
		case fields["apiVersion"] == nil || fields["kind"] == nil:
			err = errors.New(howToMark)
		}
		if err != nil {
			return nil, err
		}
		objects = append(objects, &unstructured.Unstructured{Object: fields})
	}
	return objects, nil
}

func isScenarioList(value any) bool {
	list, _ := value.([]any)
	if len(list) == 0 {
		return false
	}
	first, _ := list[0].(map[string]any)
	return first["id"] != nil
}

// complete puts a part into the smallest object that a path such as EvalRun.spec.target starts with.
func complete(path string, part any) (map[string]any, error) {
	var known map[string]struct {
		At     []string
		Object map[string]any
	}
	if err := yaml.UnmarshalStrict(wholes, &known); err != nil {
		return nil, err
	}
	steps := strings.Split(path, ".")
	whole, ok := known[steps[0]]
	if !ok {
		return nil, fmt.Errorf("it cannot be part of %q; start with one of %s, or add that to test/docs/testdata/wholes.yaml",
			steps[0], strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	object, ok := put(whole.Object, append(whole.At, steps[1:]...), part).(map[string]any)
	if !ok {
		return nil, fmt.Errorf("%s is no list; add the list's field to the marker", path)
	}
	return object, nil
}

// put has a mapping's keys replace those at the path, and any other part replace what is there.
func put(into any, path []string, part any) any {
	fields, _ := into.(map[string]any)
	if fields == nil {
		fields = map[string]any{}
	}
	if len(path) == 0 {
		keys, ok := part.(map[string]any)
		if !ok {
			return part
		}
		maps.Copy(fields, keys)
		return fields
	}
	list, _ := into.([]any)
	if i, err := strconv.Atoi(path[0]); err == nil && i < len(list) {
		list[i] = put(list[i], path[1:], part)
		return list
	}
	fields[path[0]] = put(fields[path[0]], path[1:], part)
	return fields
}
