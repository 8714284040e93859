package jsonvalue_test

import (
	"bytes"
	stdjson "encoding/json"
	"math/big"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/test/seeded"
)

var canonicalForm = seeded.Property{
	Examples: []string{
		`{"b": [1.0, 1e3, -0, 0.00012e-50], "a": {"\u00e9": "\ud83d", "": null}}`, `[12345678901234567890123, 1E+41, true]`, `"text"`,
		`{"a b": {"z": 1, "\u0079": [{"b": 2, "a": 1}]}, "a": "\/\u003c", "\ud83d\ude00": 1, "\uffff": 2, "a\"": 3}`,
	},
	Holds: func(t rapid.TB, text string) {
		canonical, err := jsonvalue.Canonical([]byte(text))
		parsed, parseErr := jsonvalue.Parse([]byte(text))
		if (err == nil) != (parseErr == nil) || (err == nil && string(canonical) != jsonvalue.String(parsed)) {
			t.Fatalf("rewritten it is %s (%v), and parsed %s (%v)", canonical, err, jsonvalue.String(parsed), parseErr)
		}
		if err != nil {
			return
		}
		if again, err := jsonvalue.Canonical(canonical); err != nil || !bytes.Equal(again, canonical) {
			t.Fatalf("%s becomes %s: %v", canonical, again, err)
		}
		if want, got := byTheLibrary(t, text), byTheLibrary(t, string(canonical)); !reflect.DeepEqual(want, got) {
			t.Fatalf("%s means %v, not %v", canonical, got, want)
		}
	},
}

type fraction string

func byTheLibrary(t rapid.TB, text string) (value any) {
	dec := stdjson.NewDecoder(strings.NewReader(text))
	dec.UseNumber()
	if err := dec.Decode(&value); err != nil {
		t.Fatalf("%q is not JSON: %v", text, err)
	}
	return withFractions(value)
}

func withFractions(value any) any {
	switch value := value.(type) {
	case stdjson.Number:
		exact, _ := new(big.Rat).SetString(string(value))
		return fraction(exact.String())
	case []any:
		for i := range value {
			value[i] = withFractions(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = withFractions(value[key])
		}
	}
	return value
}

func FuzzCanonical(f *testing.F) { canonicalForm.Fuzz(f) }

func TestTheCanonicalFormIsStableAndMeansTheSame(t *testing.T) { canonicalForm.Check(t) }
