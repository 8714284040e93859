// Package jsonvalue reads, compares and writes JSON whose shape only the user knows.
//
// A value is nil, a bool, a string, a json.Number, a []any or a map[string]any. Numbers are
// exact and have one spelling each, so == compares them.
package jsonvalue

import (
	stdjson "encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Parse reads one JSON value.
func Parse(data []byte) (any, error) {
	var root parsed
	err := decode(data, &root)
	return root.value, err
}

func decode(data []byte, into json.UnmarshalerFrom) error {
	err := json.Unmarshal(data, into, jsontext.AllowInvalidUTF8(true))
	if inValue, ok := errors.AsType[*json.SemanticError](err); ok && inValue.Err != nil {
		return inValue.Err // without the name of a Go type
	}
	return err
}

type parsed struct{ value any }

func (p *parsed) UnmarshalJSONFrom(dec *jsontext.Decoder) (err error) {
	p.value, err = read(dec)
	return err
}

func read(dec *jsontext.Decoder) (any, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return readObject(dec)
	case '[':
		return readList(dec)
	case '"':
		return token.String(), nil
	case '0':
		return exactNumber(token.String())
	case 't', 'f':
		return token.Bool(), nil
	default:
		return nil, nil
	}
}

func readObject(dec *jsontext.Decoder) (map[string]any, error) {
	object := map[string]any{}
	for {
		token, err := dec.ReadToken()
		if err != nil || token.Kind() == '}' {
			return object, err
		}
		key := token.String()
		if object[key], err = read(dec); err != nil {
			return nil, err
		}
	}
}

func readList(dec *jsontext.Decoder) ([]any, error) {
	list := []any{}
	for dec.PeekKind() != ']' {
		item, err := read(dec)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err := dec.ReadToken()
	return list, err
}

// Append writes a value in canonical form.
func Append(out []byte, value any) []byte {
	switch value := value.(type) {
	case map[string]any:
		out = append(out, '{')
		for i, key := range sortedKeys(value) {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(Append(out, key), ':')
			out = Append(out, value[key])
		}
		return append(out, '}')
	case []any:
		out = append(out, '[')
		for i, item := range value {
			if i > 0 {
				out = append(out, ',')
			}
			out = Append(out, item)
		}
		return append(out, ']')
	case string:
		out, _ = jsontext.AppendQuote(out, value) // only invalid UTF-8 is an error, and Parse has replaced it
		return out
	case stdjson.Number:
		return append(out, value...)
	case bool:
		return strconv.AppendBool(out, value)
	default:
		return append(out, "null"...)
	}
}

// String is a value in canonical form.
func String(value any) string { return string(Append(nil, value)) }

func sortedKeys(object map[string]any) []string {
	keys := slices.AppendSeq(make([]string, 0, len(object)), maps.Keys(object))
	slices.Sort(keys)
	return keys
}
