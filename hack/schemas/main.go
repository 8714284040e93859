// Command schemas writes the JSON Schemas for editors to schemas/. It runs at the repository's root.
//
// A kind's schema is that of its CRD, closed to unknown fields. What a CRD leaves open, such as a scenario,
// is filled in from the Go type that reads it.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

const (
	folder = "schemas"
	// dialect is the newest that all common editors read.
	dialect = "http://json-schema.org/draft-07/schema#"
)

// object is a schema, or any other JSON object in one.
type object = map[string]any

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	types, err := scenarioTypes()
	if err != nil {
		return err
	}
	paths, err := filepath.Glob("config/crd/bases/*.yaml")
	if err != nil {
		return err
	}
	files := map[string]object{"scenarios.json": {
		"title": "evalatch scenarios", "definitions": types,
		"if": object{"type": "array"}, "then": object{"items": reference("", "Scenario")}, "else": reference("", "Scenario"),
	}}
	var kinds []string
	var byKind []object
	for _, path := range paths {
		kind, schema, err := kindSchema(path)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		name := strings.ToLower(kind) + ".json"
		files[name], kinds = schema, append(kinds, kind)
		byKind = append(byKind, object{"if": having("kind", object{"const": kind}), "then": object{"$ref": name}})
	}
	// Objects of other groups often share a file with these, and are left alone.
	files["evalatch.json"] = object{"title": "Any evalatch file", "allOf": append(byKind,
		object{"if": having("apiVersion", object{"pattern": "^" + v1alpha1.GroupVersion.Group + "/"}), "then": having("kind", object{"enum": kinds})},
		object{"if": object{"type": "object", "anyOf": []object{having("kind", object{}), having("apiVersion", object{})}}, "else": object{"$ref": "scenarios.json"}},
	)}
	return write(files)
}

func having(field string, value object) object {
	return object{"type": "object", "required": []string{field}, "properties": object{field: value}}
}

func reference(file, definition string) object {
	return object{"$ref": file + "#/definitions/" + definition}
}

func write(files map[string]object) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	for name, schema := range files {
		schema["$schema"] = dialect
		content, err := json.MarshalIndent(schema, "", " ")
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(folder, name), append(content, '\n'), 0o644); err != nil {
			return err
		}
	}
	return nil
}
