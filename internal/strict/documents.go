package strict

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	yamlv3 "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Document is one top-level value of a file, as JSON.
type Document struct {
	JSON []byte
	// Line is where it starts, from 1.
	Line int
	// FromYAML says that numbers beyond 64 bits have been rounded on the way.
	FromYAML bool
}

// Documents splits a file: JSON or JSON Lines if its name says so, and otherwise JSON or YAML, as kubectl reads them.
func Documents(name string, data []byte) ([]Document, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	if err != nil {
		return nil, fmt.Errorf("line %d is not UTF-8; save the file as UTF-8", lineAt(text, len(text)))
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".json", ".jsonl", ".ndjson":
		return jsonDocuments(text)
	}
	if kubeyaml.IsJSONBuffer(text) {
		if documents, err := jsonDocuments(text); err == nil {
			return documents, nil
		}
	}
	return yamlDocuments(text)
}

func jsonDocuments(text []byte) ([]Document, error) {
	var documents []Document
	dec := jsontext.NewDecoder(bytes.NewBuffer(text))
	line, counted := 1, 0
	for {
		value, err := dec.ReadValue()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return nil, fmt.Errorf("line %d: %s", lineAt(text, int(syntax.ByteOffset)), syntaxMessage(err))
		} else if err != nil {
			return nil, err
		}
		end := int(dec.InputOffset())
		start := end - len(value)
		line, counted = line+bytes.Count(text[counted:start], newline), start
		documents = append(documents, Document{JSON: text[start:end], Line: line})
	}
}

func yamlDocuments(text []byte) ([]Document, error) {
	var documents []Document
	reader := kubeyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for line := 1; ; {
		source, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf("after line %d: %w", line, err)
		}
		converted, err := yamlToJSON(source)
		if err != nil {
			// The parser counts from the document's start; padding makes it count from the file's.
			_, err = yamlToJSON(append(bytes.Repeat(newline, line-1), source...))
			return nil, errors.New(strings.Join(strings.Fields(err.Error()), " "))
		}
		if string(converted) != "null" {
			documents = append(documents, Document{JSON: converted, Line: line, FromYAML: true})
		}
		line += bytes.Count(source, newline) + 1
	}
}

// yamlToJSON refuses a repeated key, which would silently drop the first one's checks.
func yamlToJSON(source []byte) ([]byte, error) {
	converted, err := yaml.YAMLToJSONStrict(source)
	if err == nil || !bytes.Contains(source, []byte("<<")) {
		return converted, err
	}
	// The strict conversion also takes a key that overrides a merged one for a repeat; yaml/v3 tells them apart.
	var discarded any
	if err := yamlv3.Unmarshal(source, &discarded); err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON(source)
}

var newline = []byte("\n")

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], newline)
}

func syntaxMessage(err error) string {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok:
		return err.Error()
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Sprintf("%s is given twice; keep one", Path(syntax.JSONPointer))
	default:
		return fmt.Sprintf("invalid JSON: %v", syntax.Err)
	}
}
