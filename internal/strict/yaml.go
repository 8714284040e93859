package strict

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

func (l Limits) yaml(text []byte) ([]Document, error) {
	var documents []Document
	var aliases aliasMeter
	// Without a final line break the reader loses a last line that fills its buffer exactly.
	var ending []byte
	if !bytes.HasSuffix(text, newline) {
		ending = newline
	}
	reader := kubeyaml.NewYAMLReader(bufio.NewReader(io.MultiReader(bytes.NewReader(text), bytes.NewReader(ending))))
	for line := 1; ; {
		source, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf("after line %d: %w; put --- on a line of its own", line, err)
		}
		if len(source) > l.YAMLBytes {
			return nil, fmt.Errorf("line %d: the YAML document is over the limit of %d MiB; split it with --- or into files, or write JSON Lines", line, l.YAMLBytes>>20)
		} else if len(documents) == l.Count {
			return nil, l.tooMany()
		}
		// Joined files each bring their byte order mark, and after a second one the parser drops the first character of lines.
		source = bytes.TrimLeft(source, "\uFEFF")
		aliased := aliases.total
		converted, err := yamlToJSON(source, &aliases)
		if err != nil {
			// The parser counts from the document's start; padding makes it count from the file's.
			_, inFile := yamlToJSON(append(bytes.Repeat(newline, line-1), source...), &aliasMeter{total: aliased})
			return nil, cmp.Or(inFile, err)
		}
		if string(converted) != "null" {
			documents = append(documents, Document{JSON: converted, Line: line, FromYAML: true})
		}
		line += bytes.Count(source, newline) + 1
	}
}

var errTrailingText = errors.New("the document ends here, and the text after it would be ignored; " +
	"check the indentation, and put --- between documents, on a line that ends in LF or CRLF")

var (
	// noBreakSpace comes with text copied from a web page, and cannot be seen in an editor.
	noBreakSpace  = regexp.MustCompile(`(?m)(^[ -]*|:)\x{A0}`)
	lineBreak     = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`) // as the parser counts lines
	numberComment = regexp.MustCompile(`^#[0-9]`)
	curlyQuoted   = regexp.MustCompile(`^(“[^“”]*”|‘[^‘’]*’)$`)
)

// yamlToJSON converts one document as kubectl does, after refusing what that conversion would silently drop.
func yamlToJSON(source []byte, aliases *aliasMeter) ([]byte, error) {
	var root, next yamlv3.Node
	parser := yamlv3.NewDecoder(bytes.NewReader(source))
	if err := parser.Decode(&root); err != nil && !errors.Is(err, io.EOF) {
		if at := noBreakSpace.FindIndex(source); at != nil {
			err = fmt.Errorf("%w; line %d has a no-break space where YAML needs an ordinary one", err, lineAt(source, at[0]))
		}
		return nil, yamlError(err)
	}
	if err := parser.Decode(&next); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("line %d: %w", lastLine(&root), errTrailingText)
	}
	aliases.sizes = map[*yamlv3.Node]int{}
	audit := yamlAudit{aliases: aliases}
	if bytes.ContainsRune(source, '!') {
		audit.lines = lineBreak.Split(string(source), -1)
	}
	if err := audit.node(&root); err != nil {
		return nil, err
	}

	convert := yaml.YAMLToJSONStrict // also finds keys that are equal only once read, such as 1 and 01
	if audit.merges {
		convert = yaml.YAMLToJSON // the strict one takes a key that overrides a merged one for a repeat
	}
	converted, err := convert(source)
	if err != nil {
		return nil, yamlError(err)
	}
	return converted, nil
}

func lastLine(node *yamlv3.Node) int {
	for len(node.Content) > 0 {
		node = node.Content[len(node.Content)-1]
	}
	return node.Line
}

func yamlError(err error) error {
	message := strings.Join(strings.Fields(err.Error()), " ")
	switch {
	case strings.Contains(message, "cannot start any token"):
		message += "; indent with spaces, not tabs, and put text that starts with @, % or ` in quotes"
	case strings.Contains(message, "expected alphabetic or numeric character"):
		message += "; put text that starts with *, & or ! in quotes"
	case strings.Contains(message, "excessive aliasing"):
		message += "; write what scenarios share under the dataset's defaults"
	case strings.Contains(message, "already set in map"):
		message += "; keep one, or put the keys in quotes"
	}
	return errors.New(message)
}

// yamlAudit finds YAML that is valid and does not mean what it seems to.
type yamlAudit struct {
	// lines are nil for a document that cannot have a tag.
	lines   []string
	merges  bool
	aliases *aliasMeter
}

func (a *yamlAudit) node(node *yamlv3.Node) error {
	if node.Kind == yamlv3.AliasNode {
		return a.aliases.add(node)
	}
	if a.losesNegation(node) {
		return fmt.Errorf("line %d: YAML takes a leading ! for a tag and drops it; put the text in quotes", node.Line)
	}
	if node.Kind == yamlv3.ScalarNode && node.Style == 0 {
		if err := refuseMisquoted(node); err != nil {
			return err
		}
	}
	if node.Kind == yamlv3.MappingNode {
		if err := a.keys(node); err != nil {
			return err
		}
	}
	for _, child := range node.Content {
		if err := a.node(child); err != nil {
			return err
		}
	}
	return nil
}

// refuseMisquoted looks at text that has no quotes, as far as YAML is concerned.
func refuseMisquoted(text *yamlv3.Node) error {
	switch {
	case strings.Contains(text.Value, " ") && numberComment.MatchString(text.LineComment):
		return fmt.Errorf("line %d: YAML takes %.40q for a comment and drops it; put the text in quotes, or a space after the #", text.Line, text.LineComment)
	case curlyQuoted.MatchString(text.Value):
		return fmt.Errorf("line %d: curly quotes would be part of the text; write straight ones, or put straight ones around them", text.Line)
	default:
		return nil
	}
}

// losesNegation looks at the source, since a node keeps no trace of the lone ! in `! result.ok`.
func (a *yamlAudit) losesNegation(node *yamlv3.Node) bool {
	if node.Kind != yamlv3.ScalarNode || node.Line > len(a.lines) {
		return false
	}
	column := 0
	for at := range a.lines[node.Line-1] {
		if column++; column == node.Column {
			rest := a.lines[node.Line-1][at:]
			return strings.HasPrefix(rest, "!") && !strings.HasPrefix(rest, "!!")
		}
	}
	return false
}

func (a *yamlAudit) keys(mapping *yamlv3.Node) error {
	seen := make(map[string]int, len(mapping.Content)/2)
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		if key.Kind != yamlv3.ScalarNode {
			continue
		}
		if first, repeated := seen[key.Value]; repeated {
			return fmt.Errorf("line %d: the key %.80q is already at line %d, and one would be dropped; keep one", key.Line, key.Value, first)
		}
		if key.Tag == "!!merge" {
			a.merges = true
			if err := refuseLateMerge(mapping, i); err != nil {
				return err
			}
		}
		seen[key.Value] = key.Line
	}
	return nil
}

// refuseLateMerge refuses a merge that comes after a key which it also holds: against the YAML
// specification, kubectl then keeps the merged value.
func refuseLateMerge(mapping *yamlv3.Node, at int) error {
	if at == 0 {
		return nil
	}
	var merged map[string]yamlv3.Node
	if err := (&yamlv3.Node{Kind: yamlv3.MappingNode, Content: mapping.Content[at : at+2]}).Decode(&merged); err != nil {
		return yamlError(err)
	}
	for i := 0; i < at; i += 2 {
		key := mapping.Content[i]
		if _, overridden := merged[key.Value]; overridden {
			return fmt.Errorf("line %d: the << at line %d would override %.80q; move << to the top of the mapping", key.Line, mapping.Content[at].Line, key.Value)
		}
	}
	return nil
}
