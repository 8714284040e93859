package jsonvalue

import (
	"bytes"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Canonical rewrites JSON with sorted keys, one spelling for each number and no white space.
// It gives what Append makes of Parse, without the maps in between.
func Canonical(data []byte) ([]byte, error) {
	r := rewriters.Get().(*rewriter)
	defer rewriters.Put(r)
	r.out, r.texts, r.members = r.out[:0], r.texts[:0], r.members[:0]
	if err := decode(data, r); err != nil {
		return nil, err
	}
	return bytes.Clone(r.out), nil
}

var rewriters = sync.Pool{New: func() any { return new(rewriter) }}

type rewriter struct {
	out []byte
	// texts and members are stacks: the unquoted keys of the open objects, and where their members stand in out.
	texts   []byte
	members []member
}

type member struct {
	key        []byte
	start, end int
}

func (r *rewriter) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	switch dec.PeekKind() {
	case '{':
		return r.object(dec)
	case '[':
		return r.list(dec)
	}
	raw, err := dec.ReadValue()
	switch {
	case err != nil:
	case raw[0] == '"':
		mark := len(r.texts)
		r.text(raw)
		r.texts = r.texts[:mark]
	case raw.Kind() == '0':
		number, err := exactNumber(string(raw))
		r.out = append(r.out, number...)
		return err
	default:
		r.out = append(r.out, raw...)
	}
	return err
}

// text writes a string, and pushes what it says. Invalid UTF-8, which is the only error, is replaced.
func (r *rewriter) text(raw jsontext.Value) []byte {
	mark := len(r.texts)
	r.texts, _ = jsontext.AppendUnquote(r.texts, raw)
	r.out, _ = jsontext.AppendQuote(r.out, r.texts[mark:])
	return r.texts[mark:]
}

func (r *rewriter) list(dec *jsontext.Decoder) error {
	_, _ = dec.ReadToken() // it has been peeked at
	r.out = append(r.out, '[')
	for first := true; dec.PeekKind() != ']'; first = false {
		if !first {
			r.out = append(r.out, ',')
		}
		if err := r.UnmarshalJSONFrom(dec); err != nil {
			return err
		}
	}
	r.out = append(r.out, ']')
	_, err := dec.ReadToken()
	return err
}

func (r *rewriter) object(dec *jsontext.Decoder) error {
	_, _ = dec.ReadToken() // it has been peeked at
	r.out = append(r.out, '{')
	outerTexts, outerMembers := len(r.texts), len(r.members)
	for dec.PeekKind() != '}' {
		raw, err := dec.ReadValue()
		if err != nil {
			return err
		}
		if len(r.members) > outerMembers {
			r.out = append(r.out, ',')
		}
		start := len(r.out)
		key := r.text(raw)
		r.out = append(r.out, ':')
		if err := r.UnmarshalJSONFrom(dec); err != nil {
			return err
		}
		r.members = append(r.members, member{key, start, len(r.out)})
	}
	r.sort(r.members[outerMembers:])
	r.out, r.texts, r.members = append(r.out, '}'), r.texts[:outerTexts], r.members[:outerMembers]
	_, err := dec.ReadToken()
	return err
}

// sort reorders the members with which out ends.
func (r *rewriter) sort(members []member) {
	byKey := func(a, b member) int { return bytes.Compare(a.key, b.key) }
	if slices.IsSortedFunc(members, byKey) {
		return
	}
	start, end := members[0].start, len(r.out)
	slices.SortFunc(members, byKey)
	for _, m := range members {
		r.out = append(append(r.out, r.out[m.start:m.end]...), ',')
	}
	copy(r.out[start:end], r.out[end:])
	r.out = r.out[:end]
}
