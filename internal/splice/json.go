package splice

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"maps"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonNode is a value and where in the file it starts.
type jsonNode struct {
	raw   jsontext.Value
	start int
}

func (r References) inJSON(text []byte) (edits []edit, err error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text))
	for {
		raw, err := dec.ReadValue()
		if errors.Is(err, io.EOF) {
			return edits, nil
		} else if err != nil {
			return nil, err
		}
		end := int(dec.InputOffset())
		edits = append(edits, editsIn(r, jsonNode{text[end-len(raw) : end], end - len(raw)})...)
	}
}

// children are the members of an object or the items of a list, if the value is of that kind. It has been read once, so no read fails.
func (n jsonNode) children(kind jsontext.Kind) iter.Seq2[string, jsonNode] {
	return func(yield func(string, jsonNode) bool) {
		dec := jsontext.NewDecoder(bytes.NewBuffer(n.raw))
		if opening, _ := dec.ReadToken(); opening.Kind() != kind {
			return
		}
		for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
			var key string
			if kind == '{' {
				token, _ := dec.ReadToken()
				key = token.String()
			}
			raw, err := dec.ReadValue()
			end := int(dec.InputOffset())
			if err != nil || !yield(key, jsonNode{n.raw[end-len(raw) : end], n.start + end - len(raw)}) {
				return
			}
		}
	}
}

func (n jsonNode) field(key string) (jsonNode, bool) {
	for name, value := range n.children('{') {
		if name == key {
			return value, true
		}
	}
	return jsonNode{}, false
}

func (n jsonNode) entries() map[string]jsonNode { return maps.Collect(n.children('{')) }

func (n jsonNode) items() (items []jsonNode, isList bool) {
	for _, item := range n.children('[') {
		items = append(items, item)
	}
	return items, n.raw.Kind() == '['
}

func (n jsonNode) text() string {
	text, _ := jsontext.AppendUnquote(nil, n.raw) // empty for anything but a text
	return string(text)
}

func (n jsonNode) replace(text []byte) []edit {
	return []edit{{n.start, n.start + len(n.raw), string(text)}}
}

func (n jsonNode) setText(text string) []edit {
	quoted, _ := jsontext.AppendQuote(nil, text) // it was made of valid text
	return n.replace(quoted)
}

// setReference sets the new member off as the first one is.
func (n jsonNode) setReference(reference jsontext.Value) []edit {
	if old, has := n.field(referenceKey); has {
		return old.replace(reference)
	}
	members := n.raw[1 : len(n.raw)-1]
	gap := members[:bytes.IndexByte(members, '"')]
	end := n.start + 1 + len(bytes.TrimRight(members, " \t\r\n"))
	return []edit{{end, end, "," + string(gap) + `"` + referenceKey + `":` + string(reference)}}
}
