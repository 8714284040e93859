package splice

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
)

// yamlFile turns the parser's lines and columns into offsets. The parser does not say where a value ends, so it finds that too.
type yamlFile struct {
	text []byte
	// starts holds the offset of each line, counted from 1, and then the end of the text.
	starts  []int
	newline string
}

func (r References) inYAML(text []byte) (edits []edit, err error) {
	file := &yamlFile{text: text, starts: []int{0, 0}, newline: "\n"}
	for _, lineBreak := range regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`).FindAllIndex(text, -1) {
		file.starts = append(file.starts, lineBreak[1])
	}
	if file.starts[len(file.starts)-1] < len(text) {
		file.starts = append(file.starts, len(text))
	}
	if bytes.Contains(text, []byte("\r\n")) {
		file.newline = "\r\n"
	}
	for dec := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := dec.Decode(&document); errors.Is(err, io.EOF) {
			return edits, nil
		} else if err != nil {
			return nil, err
		}
		edits = append(edits, editsIn(r, yamlNode{document.Content[0], file, nil})...)
	}
}

func (f *yamlFile) lines() int { return len(f.starts) - 2 }

func (f *yamlFile) line(number int) string {
	return strings.TrimRight(string(f.text[f.starts[number]:f.starts[number+1]]), "\r\n")
}

func (f *yamlFile) endOfLine(number int) int { return f.starts[number] + len(f.line(number)) }

func (f *yamlFile) offset(node *yaml.Node) int {
	offset := f.starts[node.Line]
	for range node.Column - 1 {
		_, size := utf8.DecodeRune(f.text[offset:])
		offset += size
	}
	return offset
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// lastLine is that of a key's value in a block mapping. Blank lines and comments that follow belong to what comes next.
func (f *yamlFile) lastLine(key, value *yaml.Node) int {
	last, depth := key.Line, key.Column-1
	for len(value.Content) > 0 && value.Style&yaml.FlowStyle == 0 {
		value = value.Content[len(value.Content)-1]
	}
	// What is in brackets or quotes may go on in lines of any indentation.
	end := 0
	if value.Style&yaml.FlowStyle != 0 {
		end = f.endOfFlow(f.offset(value), true)
	} else if value.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		start := f.offset(value)
		end = f.closingQuote(start+bytes.IndexAny(f.text[start:], `'"`)) + 1 // an anchor or a tag may come first
	}
	for last = max(last, value.Line); end > 0 && f.starts[last+1] < end; {
		last++
	}
	keepsBlanks := value.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 && strings.HasSuffix(value.Value, "\n\n")
	for number := last + 1; number <= f.lines(); number++ {
		line := f.line(number)
		switch content := strings.TrimSpace(line); {
		case content == "" && !keepsBlanks:
		case content == "" || indentOf(line) > depth:
			last = number
		default:
			return last
		}
	}
	return last
}

// endOfFlow is where the last token ends of the collection that starts at an offset, or else of the entry that does.
func (f *yamlFile) endOfFlow(start int, isCollection bool) (end int) {
	depth, opens, afterQuote := 0, true, false
	for i := start; i < len(f.text); i++ {
		c := f.text[i]
		switch {
		case c == ' ' || c == '\t' || c == '\r' || c == '\n':
			continue
		case c == '#' && f.text[i-1] <= ' ':
			for i+1 < len(f.text) && f.text[i+1] != '\n' {
				i++
			}
			continue
		case opens && (c == '"' || c == '\''):
			i = f.closingQuote(i)
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == ',' || c == '}' || c == ']'):
			return end
		case c == '}' || c == ']':
			if depth--; depth == 0 && isCollection {
				return i + 1
			}
		}
		// A quote in the middle of plain text is a character like any other.
		endsKey := c == ':' && (f.spaceAt(i+1) || afterQuote)
		afterQuote = opens && (c == '"' || c == '\'')
		opens, end = endsKey || strings.IndexByte("{[,", c) >= 0, i+1
	}
	return end
}

func (f *yamlFile) spaceAt(offset int) bool { return offset < len(f.text) && f.text[offset] <= ' ' }

func (f *yamlFile) closingQuote(opening int) int {
	quote := f.text[opening]
	for i := opening + 1; i < len(f.text); i++ {
		switch {
		case quote == '"' && f.text[i] == '\\', quote == '\'' && bytes.HasPrefix(f.text[i:], []byte("''")):
			i++
		case f.text[i] == quote:
			return i
		}
	}
	return len(f.text) - 1
}

type yamlNode struct {
	*yaml.Node
	file *yamlFile
	// key is nil unless this is a mapping's value.
	key *yaml.Node
}

func (n yamlNode) child(node, key *yaml.Node) yamlNode {
	if node.Alias != nil {
		return yamlNode{node.Alias, n.file, nil}
	}
	return yamlNode{node, n.file, key}
}

func (n yamlNode) indexOf(key string) int {
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return i
		}
	}
	return -1
}

func (n yamlNode) field(key string) (yamlNode, bool) {
	if i := n.indexOf(key); i >= 0 {
		return n.child(n.Content[i+1], n.Content[i]), true
	}
	return yamlNode{}, false
}

func (n yamlNode) entries() map[string]yamlNode {
	entries := map[string]yamlNode{}
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		entries[n.Content[i].Value] = n.child(n.Content[i+1], n.Content[i])
	}
	return entries
}

func (n yamlNode) items() (items []yamlNode, isList bool) {
	if n.Kind != yaml.SequenceNode {
		return nil, false
	}
	for _, item := range n.Content {
		items = append(items, n.child(item, nil))
	}
	return items, true
}

func (n yamlNode) text() string { return n.Value }

// setText rewrites a block that starts with |.
func (n yamlNode) setText(text string) []edit {
	if n.Style&yaml.LiteralStyle == 0 || n.key == nil {
		return nil
	}
	old := strings.Split(strings.TrimRight(n.Value, "\n"), "\n")
	last := n.Line + len(old)
	if last > n.file.lines() {
		return nil
	}
	indent := strings.TrimSuffix(n.file.line(last), old[len(old)-1])
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		if line != "" {
			lines[i] = indent + line
		}
	}
	return []edit{{n.file.starts[n.Line+1], n.file.endOfLine(last), strings.Join(lines, n.file.newline)}}
}

func (n yamlNode) setReference(reference jsontext.Value) []edit {
	if !FitsYAML(reference) {
		return nil
	}
	at := n.indexOf(referenceKey)
	replaces := at >= 0
	if !replaces {
		at = len(n.Content) - 2
	}
	key, value := n.Content[at], n.Content[at+1]
	start := n.file.offset(key)
	var end int
	var separator, text string
	if n.Style&yaml.FlowStyle != 0 {
		if !bytes.ContainsRune(n.file.text[n.file.offset(n.Node):n.file.offset(n.Content[0])], '{') {
			return nil // a pair in a list, as in [id: a], has room for no other
		}
		end, separator, text = n.file.endOfFlow(start, false), ", ", referenceKey+": "+flow(reference)
		if n.file.text[end-1] == ':' && n.file.spaceAt(end) { // with a comma right after it, the colon of an empty value is part of the key
			separator = " , "
		}
	} else {
		if value.Line > n.file.lines() || bytes.ContainsRune(n.file.text[n.file.starts[key.Line]:start], '?') {
			return nil // a key after ? is not in the column of its mapping, and may have no value
		}
		separator = n.file.newline + strings.Repeat(" ", key.Column-1)
		end, text = n.file.endOfLine(n.file.lastLine(key, value)), strings.Join(block(reference), separator)
		if last, _ := utf8.DecodeLastRune(n.file.text[:end]); strings.ContainsRune("\u0085\u2028\u2029", last) {
			return nil // such a line break may be part of the value
		}
	}
	if replaces {
		return []edit{{start, end, text}}
	}
	return []edit{{end, end, separator + text}}
}

// FitsYAML says whether a reference reads the same once it is written as YAML. One with a key of over 1,024 characters does not.
func FitsYAML(reference jsontext.Value) bool {
	documents, err := strict.Documents("reference.yaml", []byte("- "+flow(reference)))
	if err != nil || len(documents) != 1 {
		return false
	}
	read, _ := jsonvalue.Canonical(documents[0].JSON)
	wanted, err := jsonvalue.Canonical([]byte("[" + string(reference) + "]"))
	return err == nil && bytes.Equal(read, wanted)
}

// block gives each field of a reference a line, and each event and turn too.
func block(reference jsontext.Value) []string {
	lines := []string{referenceKey + ":"}
	for name, part := range (jsonNode{raw: reference}).children('{') {
		items, _ := part.items()
		if len(items) == 0 {
			lines = append(lines, fmt.Sprintf("  %s: %s", name, flow(part.raw)))
			continue
		}
		lines = append(lines, "  "+name+":")
		for _, item := range items {
			lines = append(lines, "  - "+flow(item.raw))
		}
	}
	if len(lines) == 1 {
		lines[0] += " {}"
	}
	return lines
}

// flow is JSON, in which no value can be taken for another type, less the characters that YAML refuses or reads as line breaks.
func flow(value jsontext.Value) string {
	spaced := value.Clone()
	_ = spaced.Format(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) // it is valid
	var text strings.Builder
	for _, r := range string(spaced) {
		if (r >= 0x7f && r <= 0xa0) || r == 0x2028 || r == 0x2029 || r == 0xfeff || r == 0xfffe || r == 0xffff {
			fmt.Fprintf(&text, `\u%04x`, r)
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}
