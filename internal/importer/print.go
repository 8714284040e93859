package importer

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/strict"
)

// maxObjectBytes leaves room for a status within etcd's 1.5 MiB.
const maxObjectBytes = 1 << 20

// Manifest is the scenarios as an EvalDataset, in YAML or JSON, which is known to load as the same scenarios.
func (r *Result) Manifest(name v1alpha1.ObjectName, asYAML bool, validator dataset.Validator) ([]byte, error) {
	scenarios := list(r.Scenarios)
	if len(scenarios) > maxObjectBytes {
		return nil, fmt.Errorf("its %d scenarios come to %.1f MiB, and an EvalDataset holds %d; import with -o jsonl, "+
			"and give that file to `evalatch run -f`, or to `evalatch dataset push` for a cluster", len(r.Scenarios), float64(len(scenarios))/(1<<20), maxObjectBytes>>20)
	}
	object := jsontext.Value(fmt.Appendf(nil, `{"apiVersion":%q,"kind":"EvalDataset","metadata":{"name":%s},"spec":{"scenarios":%s}}`,
		v1alpha1.GroupVersion, jsonvalue.String(string(name)), scenarios))
	err := object.Indent(jsontext.WithIndent("  "))
	text := fmt.Appendf(nil, "%s\n", []byte(object))
	if asYAML && err == nil {
		text, err = toYAML(object)
	}
	if err != nil {
		return nil, err
	}
	const advice = "import with -o jsonl, which keeps every value as it is"
	bundle, err := manifest.LoadFrom([]string{"-"}, func(string) ([]byte, error) { return text, nil }, nil, validator)
	if problems, refused := errors.AsType[strict.Problems](err); refused && strings.Contains(problems[0].String(), "metadata.name") {
		return nil, fmt.Errorf("%.80q cannot name a dataset; give --name lower-case letters, digits and hyphens", name)
	} else if err != nil {
		return nil, fmt.Errorf("an EvalDataset cannot hold it; %s:\n%w", advice, err)
	} else if bundle.Datasets[0].Digest != r.Digest {
		return nil, errors.New("it has a number that would lose digits in an EvalDataset; " + advice)
	}
	return text, nil
}

func toYAML(object []byte) ([]byte, error) {
	root, err := nodeOf(jsontext.NewDecoder(bytes.NewReader(object)))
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

// nodeOf keeps the order of the fields.
func nodeOf(dec *jsontext.Decoder) (*yaml.Node, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: token.String()}
	switch token.Kind() {
	case '"':
		node.Style = styleOf(node.Value)
		return node, nil
	case '{':
		node = &yaml.Node{Kind: yaml.MappingNode}
	case '[':
		node = &yaml.Node{Kind: yaml.SequenceNode}
	default:
		return node, nil
	}
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		child, err := nodeOf(dec)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	_, err = dec.ReadToken()
	return node, err
}

// styleOf leaves bare only what YAML 1.1 cannot take for anything but text. The encoder adds the quotes that syntax needs.
func styleOf(text string) yaml.Style {
	first, _ := utf8.DecodeRuneInString(text)
	lines := strings.Contains(text, "\n")
	switch {
	case strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }), lines && (unicode.IsSpace(first) || strings.HasSuffix(text, "\n\n")):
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
