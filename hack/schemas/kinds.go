package main

import (
	"fmt"
	"maps"
	"os"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// readAs names the type behind each part that a CRD leaves open.
var readAs = map[string]string{
	"EvalDataset.spec.scenarios[]":                    "Scenario",
	"EvalDataset.spec.tools[]":                        "Tool",
	"EvalDataset.spec.rubrics[]":                      "Rubric",
	"EvalDataset.spec.defaults":                       "Defaults",
	"ReleaseGate.spec.production.tools[]":             "Tool",
	"ReleaseGate.spec.production.evaluators[].expect": "Expect",
}

func kindSchema(path string) (kind string, schema object, err error) {
	var crd struct {
		Spec struct {
			Names    struct{ Kind string }
			Versions [1]struct {
				Schema struct{ OpenAPIV3Schema object }
			}
		}
	}
	content, err := os.ReadFile(path)
	if err == nil {
		err = yaml.Unmarshal(content, &crd)
	}
	if err != nil {
		return "", nil, err
	}
	kind, schema = crd.Spec.Names.Kind, crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	maps.Copy(schema["properties"].(object), object{
		"apiVersion": object{"const": v1alpha1.GroupVersion.String()},
		"kind":       object{"const": kind},
		"status":     object{"type": "object", "description": "status is written by the operator."},
	})
	schema["title"], schema["required"] = kind, []string{"apiVersion", "kind", "metadata", "spec"}
	return kind, schema, tighten(kind, schema)
}

// tighten turns Kubernetes' dialect into JSON Schema.
func tighten(place string, schema object) error {
	if schema["x-kubernetes-preserve-unknown-fields"] == true && !strings.HasSuffix(place, ".inputSchema") {
		if readAs[place] == "" {
			return fmt.Errorf("%s is open; add the type that reads it to readAs", place)
		}
		maps.Copy(schema, reference("scenarios.json", readAs[place]))
	}
	if schema["x-kubernetes-int-or-string"] == true {
		schema["type"] = []string{"integer", "string"}
	}
	maps.DeleteFunc(schema, func(keyword string, _ any) bool {
		return strings.HasPrefix(keyword, "x-kubernetes-") || keyword == "format"
	})
	if description, ok := schema["description"].(string); ok {
		schema["description"] = unwrap(description)
	}

	parts := object{"[]": schema["items"], ".*": schema["additionalProperties"]}
	if properties, ok := schema["properties"].(object); ok {
		schema["additionalProperties"] = false
		for name, property := range properties {
			parts["."+name] = property
		}
	}
	for step, part := range parts {
		if part, ok := part.(object); ok {
			if err := tighten(place+step, part); err != nil {
				return err
			}
		}
	}
	return nil
}

// unwrap leaves the breaking of a comment's lines to the editor.
func unwrap(comment string) string { return strings.Join(strings.Fields(comment), " ") }
