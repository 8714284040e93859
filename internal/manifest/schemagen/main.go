// Command schemagen writes the schema of each kind's spec, without its descriptions, for package manifest to embed.
// Reading the CRDs themselves would slow the start of every command.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/yaml"
)

type definition struct {
	Spec struct {
		Names    struct{ Kind string }
		Versions []struct {
			Schema struct {
				OpenAPIV3Schema struct{ Properties map[string]map[string]any }
			}
		}
	}
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: schemagen CRD-FOLDER OUTPUT-FOLDER")
	}
	paths, err := filepath.Glob(filepath.Join(os.Args[1], "*.yaml"))
	if err != nil || len(paths) == 0 {
		log.Fatalf("%s holds no CRD", os.Args[1])
	}
	for _, path := range paths {
		if err := convert(path, os.Args[2]); err != nil {
			log.Fatalf("%s: %v", path, err)
		}
	}
}

func convert(path, folder string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var crd definition
	if err := yaml.Unmarshal(content, &crd); err != nil {
		return err
	}
	if count := len(crd.Spec.Versions); count != 1 {
		return fmt.Errorf("it has %d versions, and manifests are read by one", count)
	}
	spec := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
	trim(spec)
	content, err = json.Marshal(spec)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, crd.Spec.Names.Kind+".json"), append(content, '\n'), 0o644)
}

// trim drops what refuses nothing, or only what the Go types refuse too.
func trim(value any) {
	schema, _ := value.(map[string]any)
	delete(schema, "description")
	for keyword, implied := range map[string][]any{
		"format": {"int32", "int64"}, "x-kubernetes-list-type": {"atomic"}, "x-kubernetes-int-or-string": {true},
	} {
		if slices.Contains(implied, schema[keyword]) {
			delete(schema, keyword)
		}
	}
	if items, ok := schema["items"]; ok {
		trim(items)
	}
	properties, _ := schema["properties"].(map[string]any)
	for _, property := range properties {
		trim(property)
	}
}
