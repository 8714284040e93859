// Package yamltext writes JSON as YAML for people to read, which YAML 1.1 and 1.2 both read back as the same values.
package yamltext

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Layout says how parts of a document are written. The zero value gives each field a line.
type Layout struct {
	// Comments go above the field or item that they point to, one to a line.
	Comments map[jsontext.Pointer][]string
	// Inline says whether a value goes on one line.
	Inline func(jsontext.Pointer) bool
}

// Write keeps the order of the fields.
func (l Layout) Write(json []byte) ([]byte, error) {
	root, _, err := l.node(jsontext.NewDecoder(bytes.NewReader(json)), false)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err = errors.Join(encoder.Encode(root), encoder.Close())
	return text.Bytes(), err
}

func (l Layout) node(dec *jsontext.Decoder, inline bool) (node *yaml.Node, at jsontext.Pointer, err error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, "", err
	}
	if l.Comments != nil || l.Inline != nil {
		at = dec.StackPointer()
	}
	switch token.Kind() {
	case '"':
		return &yaml.Node{Kind: yaml.ScalarNode, Value: token.String(), Style: styleOf(token.String(), inline)}, at, nil
	case '{':
		node = &yaml.Node{Kind: yaml.MappingNode}
	case '[':
		node = &yaml.Node{Kind: yaml.SequenceNode}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: token.String()}, at, nil
	}
	if inline = inline || (l.Inline != nil && l.Inline(at)); inline {
		node.Style = yaml.FlowStyle
	}
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		child, place, err := l.node(dec, inline)
		if err != nil {
			return nil, "", err
		}
		if isValue := node.Kind == yaml.MappingNode && len(node.Content)%2 == 1; !isValue && !inline {
			child.HeadComment = comment(l.Comments[place])
		}
		node.Content = append(node.Content, child)
	}
	_, err = dec.ReadToken()
	return node, at, err
}

// comment lets no character end a line, after which the rest would be read as data.
func comment(lines []string) string {
	var written []string
	for _, line := range lines {
		written = append(written, "# "+strings.Map(func(r rune) rune {
			if !unicode.IsGraphic(r) {
				return ' '
			}
			return r
		}, v1alpha1.Printable(line)))
	}
	return strings.Join(written, "\n")
}

// styleOf leaves bare only what YAML 1.1 cannot take for anything but text. The encoder adds the quotes that syntax needs.
func styleOf(text string, inline bool) yaml.Style {
	first, _ := utf8.DecodeRuneInString(text)
	lines := strings.Contains(text, "\n")
	switch {
	case strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }), lines && (inline || unicode.IsSpace(first) || strings.HasSuffix(text, "\n\n")):
		return yaml.DoubleQuotedStyle
	case lines:
		return yaml.LiteralStyle
	case unicode.IsLetter(first) && !slices.Contains([]string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}, strings.ToLower(text)):
		return 0
	case strings.Contains(text, `"`):
		return yaml.SingleQuotedStyle
	default:
		return yaml.DoubleQuotedStyle
	}
}
