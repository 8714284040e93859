package jsonvalue_test

import (
	"fmt"
	"math/big"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/jsonvalue"
)

func TestCanonical(t *testing.T) {
	for written, want := range map[string]string{
		` { "b" : [1, {"d": null, "c": true}], "a": {} } `: `{"a":{},"b":[1,{"c":true,"d":null}]}`,
		`"\u00e9\/<\n"`:                    `"é/<\n"`,
		"\"cut \xe2\x82\"":                 "\"cut \ufffd\ufffd\"",
		`[1.0, 10e-1, 0.1E+1, 1.50, 1e3]`:  `[1,1,1,1.5,1000]`,
		`[0, -0, -0.0, 0e9]`:               `[0,0,0,0]`,
		`[-1e-3, 12.5e-1]`:                 `[-0.001,1.25]`,
		`123456789012345678901234567891.0`: `123456789012345678901234567891`,
		"1" + strings.Repeat("0", 50):      `1e50`,
		`0.5e-49`:                          `5e-50`,
	} {
		if got, err := jsonvalue.Canonical([]byte(written)); string(got) != want || err != nil {
			t.Errorf("Canonical(%s) = %s, %v; want %s", written, got, err, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for written, want := range map[string]string{
		`{"a":1,"a":2}`:           "duplicate",
		`[1,`:                     "EOF",
		`1 2`:                     "after top-level value",
		`1e10000`:                 "exponent beyond 9999",
		`1e99999999999999999999`:  "exponent beyond 9999",
		`{"a":[100e9999]}`:        "exponent beyond 9999", // in range only as it is written
		strings.Repeat("7", 1001): "more than 1000 digits",
	} {
		_, err := jsonvalue.Parse([]byte(written))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "jsonvalue.") {
			t.Errorf("Parse(%.30s) gave %v, want %q and no Go type", written, err, want)
		}
	}
}

func TestANumberHasOneSpellingAndKeepsItsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		written := rapid.StringMatching(`-?(0|[1-9][0-9]{0,45})(\.[0-9]{1,45})?([eE][-+]?[0-9]{1,2})?`).Draw(t, "number")
		value, _ := new(big.Rat).SetString(written)
		canonical, err := jsonvalue.Canonical([]byte(written))
		if kept, ok := new(big.Rat).SetString(string(canonical)); err != nil || !ok || kept.Cmp(value) != 0 {
			t.Fatalf("%s became %s, %v", written, canonical, err)
		}
		for _, respelt := range []string{string(canonical), value.FloatString(150)} {
			if again, err := jsonvalue.Canonical([]byte(respelt)); string(again) != string(canonical) {
				t.Fatalf("%s became %s, but %s became %s, %v", written, canonical, respelt, again, err)
			}
		}
	})
}

func TestSubset(t *testing.T) {
	for _, test := range []struct{ want, got, difference string }{
		{`{"a":1}`, `{"a":1.0,"b":2}`, ""},
		{`{"a":[{"b":1}]}`, `{"a":[{"b":1,"c":2}]}`, ""},
		{`{"a":null}`, `{"a":null}`, ""},
		{`{"a":null}`, `{}`, "args.a is missing, expected null"},
		{`{"a":1}`, `{"a":"1"}`, `args.a is "1", expected 1`},
		{`{"a":1}`, `{"a":true}`, "args.a is true, expected 1"},
		{`{"a":1}`, `{"a":{"b":1}}`, `args.a is {"b":1}, expected 1`},
		{`{"a":{}}`, `{"a":[]}`, "args.a is [], expected {}"},
		{`{"a":9007199254740993}`, `{"a":9007199254740992}`, "args.a is 9007199254740992, expected 9007199254740993"},
		{`{"a":[1]}`, `{"a":[1,2]}`, "args.a is [1,2], expected [1]"},
		{`{"a":[1,2]}`, `{"a":[2,1]}`, "args.a[0] is 2, expected 1"},
		{`{"b":1,"a":[{"c":1}]}`, `{"a":[{}]}`, "args.a[0].c is missing, expected 1"},
	} {
		want, wantErr := jsonvalue.Parse([]byte(test.want))
		got, gotErr := jsonvalue.Parse([]byte(test.got))
		if wantErr != nil || gotErr != nil {
			t.Fatal(wantErr, gotErr)
		}
		var described string
		if difference := jsonvalue.Subset(want, got); difference != nil {
			described = difference.In("args")
		}
		if described != test.difference {
			t.Errorf("%s in %s: got %q, want %q", test.want, test.got, described, test.difference)
		}
	}
}

func TestExcerptCutsBetweenCharacters(t *testing.T) {
	for padding := range 3 {
		got := jsonvalue.Excerpt(fmt.Sprintf("%*s%s", padding, "", strings.Repeat("語", 100)))
		if len(got) > 130 || !utf8.ValidString(got) || !strings.HasSuffix(got, "語…") {
			t.Errorf("got %q, want a short text that ends in a whole character and a mark", got)
		}
	}
}
