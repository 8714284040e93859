package strict

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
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
	return Limits{math.MaxInt, math.MaxInt}.Documents(name, data)
}

// Limits bound the memory that a file takes, which its size alone does not.
type Limits struct {
	// Count is the most documents. YAMLBytes is the largest one in YAML, which takes forty times its size to read.
	Count, YAMLBytes int
}

func (l Limits) tooMany() error {
	return fmt.Errorf("holds more than the limit of %d documents; split it", l.Count)
}

// Documents is that function within the limits.
func (l Limits) Documents(name string, data []byte) ([]Document, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	if err != nil {
		return nil, fmt.Errorf("line %d is not UTF-8; save the file as UTF-8", lineAt(text, len(text)))
	}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")) {
		return nil, errors.New("starts with a Markdown fence; remove the lines that start with ```")
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".json", ".jsonl", ".ndjson":
		return l.json(text)
	}
	if !kubeyaml.IsJSONBuffer(text) {
		return l.yaml(text)
	}
	documents, jsonErr := l.json(text)
	if jsonErr == nil {
		return documents, nil
	}
	if documents, err = l.yaml(text); errors.Is(err, errTrailingText) {
		return nil, jsonErr // one value after another is JSON Lines, with a slip in a later line
	}
	return documents, err
}

func (l Limits) json(text []byte) ([]Document, error) {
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
		if len(documents) == l.Count {
			return nil, l.tooMany()
		}
		end := int(dec.InputOffset())
		start := end - len(value)
		line, counted = line+bytes.Count(text[counted:start], newline), start
		documents = append(documents, Document{JSON: text[start:end], Line: line})
	}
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
