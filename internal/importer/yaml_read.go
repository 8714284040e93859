package importer

import (
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// readYAML reads as other tools do, to whom no and 010 are not false and 8, and keeps every digit.
// The text has passed strict.Documents, which refuses repeated keys and aliases that loop or explode.
func readYAML(text string) (documents []record, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		for _, root := range document.Content {
			if value := valueOf(root); value != nil {
				documents = append(documents, record{value, "line", root.Line})
			}
		}
	}
}

func valueOf(node *yaml.Node) any {
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.AliasNode:
		return valueOf(node.Alias)
	case node.Kind == yaml.MappingNode:
		return mappingOf(node)
	case node.Kind == yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = valueOf(item)
		}
		return items
	case tag == "!!null":
		return nil
	case tag == "!!bool":
		return strings.EqualFold(node.Value, "true")
	case (tag == "!!int" || tag == "!!float") && jsontext.Value(node.Value).Kind() == '0' && jsontext.Value(node.Value).IsValid():
		return json.Number(node.Value)
	default:
		return node.Value
	}
}

func mappingOf(node *yaml.Node) map[string]any {
	fields := map[string]any{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], valueOf(node.Content[i+1])
		if key.ShortTag() != "!!merge" {
			if key.Kind == yaml.AliasNode {
				key = key.Alias
			}
			fields[key.Value] = value
			continue
		}
		for _, merged := range asList(value) {
			more, _ := merged.(map[string]any)
			for name, value := range more {
				if _, given := fields[name]; !given {
					fields[name] = value
				}
			}
		}
	}
	return fields
}
