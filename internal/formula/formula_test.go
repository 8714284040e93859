package formula_test

import (
	"strings"
	"testing"

	"github.com/evalatch/evalatch/internal/formula"
	"github.com/evalatch/evalatch/internal/jsonvalue"
)

var language = formula.Over("a", "b")

func prepare(t *testing.T, source, a string) (*formula.Formula, map[string]any) {
	t.Helper()
	compiled, err := language.Compile(source)
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonvalue.Parse([]byte(a))
	if err != nil {
		t.Fatal(err)
	}
	return compiled, map[string]any{"a": value, "b": "text"}
}

func TestEvalMapsJSONToJSON(t *testing.T) {
	const exact = `{"big":9007199254740993,"half":0.5,"list":[null,true,"x",{}],"unsigned":18446744073709551615}`
	for _, test := range []struct{ source, a, want string }{
		{"a", exact, exact},
		{"{'n': a + 1, b: [b.upperAscii()]}", "1.0", `{"n":2,"text":["TEXT"]}`},
		{"[a.?x, a.?y]", `{"x":1}`, "[1,null]"},
		{"a", `"b + 1"`, `"b + 1"`},
		{"a > 0.5", "1", "true"},
	} {
		compiled, variables := prepare(t, test.source, test.a)
		if got, err := compiled.Eval(variables); err != nil || jsonvalue.String(got) != test.want {
			t.Errorf("%s on %s gave %v, %v; want %s", test.source, test.a, got, err, test.want)
		}
	}
}

func TestEvalRefusesWhatItCannotGiveExactly(t *testing.T) {
	const tooLong = "[123456789012345678901234567891]"
	for _, test := range []struct{ source, a, want string }{
		{"a.x\n  + 1", "{}", "cannot evaluate a.x + 1: no such key: x"},
		{"a", tooLong, "more digits than CEL can hold"},
		{"a == [1]", tooLong, "more digits than CEL can hold"},
		{"{'x': [a / 0.0]}", "0.5", "is not JSON"},
		{"duration('1s')", "1", "is not JSON"},
		{"a.contains(a)", `"` + strings.Repeat("x", 100_000) + `"`, "over the CEL cost limit"},
	} {
		compiled, variables := prepare(t, test.source, test.a)
		if got, err := compiled.Eval(variables); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s gave %v, %v; want %s", test.source, got, err, test.want)
		}
	}
}

func TestHoldsTakesOnlyTrueOrFalse(t *testing.T) {
	for a, want := range map[string]struct{ holds, fails bool }{"true": {true, false}, "false": {}, "null": {false, true}, `"true"`: {false, true}} {
		compiled, variables := prepare(t, "a", a)
		if holds, err := compiled.Holds(variables); holds != want.holds || (err != nil) != want.fails {
			t.Errorf("%s gave %t, %v", a, holds, err)
		}
	}
}

func TestCompileNamesTheMistake(t *testing.T) {
	for source, want := range map[string]string{
		"a + c":          "bad CEL at column 5: undeclared reference to 'c'; the variables here are a, b",
		"a +":            "bad CEL at column 4: Syntax error",
		"b.matches('(')": "invalid matches argument",
	} {
		if compiled, err := language.Compile(source); compiled != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", source, err, want)
		}
	}
}
