package strict_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/evalatch/evalatch/internal/strict"
)

func TestDocuments(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a: é\r\n")
	if err != nil {
		t.Fatal(err)
	}
	long := strings.Repeat("x", 4096-len("b: "))
	// Each document is given as its first line, a colon and its JSON.
	for name, test := range map[string]struct{ file, text, want string }{
		"several, and empty ones":     {"a.yaml", "a: 1\n---\n# none\n--- # next\nb: 2\n---\n", `1:{"a":1} 5:{"b":2}`},
		"a leading separator":         {"a.yaml", "---\na: 1\n---\nb: 2", `1:{"a":1} 4:{"b":2}`},
		"CRLF":                        {"a.yaml", "a: |\r\n  x\r\n---\r\nb: 2\r\n", `1:{"a":"x\n"} 4:{"b":2}`},
		"UTF-16":                      {"a.yaml", utf16, `1:{"a":"é"}`},
		"a last line of 4096 bytes":   {"a.yaml", "a: 1\nb: " + long, `1:{"a":1,"b":"` + long + `"}`},
		"flow style":                  {"a.yaml", "{a: 1}", `1:{"a":1}`},
		"YAML 1.1, as kubectl reads":  {"a.yaml", "[no, 010, 2027-01-04, 12:30, 9007199254740993]", `1:[false,8,"2027-01-04","12:30",9007199254740993]`},
		"a merge with an override":    {"a.yaml", "- &x {a: 1, b: 1}\n- {<<: *x, b: 2}", `1:[{"a":1,"b":1},{"a":1,"b":2}]`},
		"a late, harmless merge":      {"a.yaml", "- &x {a: 1}\n- {b: 2, <<: *x}", `1:[{"a":1},{"a":1,"b":2}]`},
		"! that is kept":              {"a.yaml", "é: '!ok'\nb: x != y\nc: !!str 1\nd: |\n  !ok\n", `1:{"b":"x != y","c":"1","d":"!ok\n","é":"!ok"}`},
		"comments":                    {"a.yaml", "a: two words # 1st\nb: one #2\nc: 'order #3' #4\n", `1:{"a":"two words","b":"one","c":"order #3"}`},
		"curly quotes that are meant": {"a.yaml", "a: '“hi”'\nb: “hi” I said\n", `1:{"a":"“hi”","b":"“hi” I said"}`},
		"JSON Lines":                  {"a.JSONL", "\ufeff{\"a\":1e30}\r\n\r\n{\"b\":2}", `1:{"a":1e30} 3:{"b":2}`},
		"JSON Lines with no name":     {"-", "{\"a\":1}\n{\"b\":2}\n", `1:{"a":1} 2:{"b":2}`},
	} {
		t.Run(name, func(t *testing.T) {
			documents, err := strict.Documents(test.file, []byte(test.text))
			var parts []string
			for _, document := range documents {
				parts = append(parts, fmt.Sprintf("%d:%s", document.Line, document.JSON))
			}
			if got := strings.Join(parts, " "); got != test.want || err != nil {
				t.Errorf("got %.200s, %v; want %.200s", got, err, test.want)
			}
		})
	}
}

func TestDocumentsRefuseWhatWouldBeLostOrMisread(t *testing.T) {
	for name, test := range map[string]struct{ file, text, want string }{
		"a repeated key":                {"a.yaml", "x: 1\n---\na: 1\nb: 2\na: 3\n", `line 5: the key "a" is already at line 3`},
		"a repeated key beside a merge": {"a.yaml", "- &x {a: 1}\n- {<<: *x, b: 1, b: 2}", `line 2: the key "b" is already`},
		"keys that are equal once read": {"a.yaml", "1: a\n01: b\n", "keep one, or put the keys in quotes"},
		"a merge that would win":        {"a.yaml", "- &x {a: 1}\n- a: 2\n  <<: *x", `line 2: the << at line 3 would override "a"`},
		"a negation":                    {"a.yaml", "a: 1\nwhere: ! result.ok", "line 2: YAML takes a leading ! for a tag"},
		"a negation with no space":      {"a.yaml", "é: !result.ok", "line 1: YAML takes a leading ! for a tag"},
		"a bare wildcard":               {"a.yaml", "a: 1\ntool: *\n", "line 2: did not find expected alphabetic or numeric character; put text that starts with *"},
		"an order number as a comment":  {"a.yaml", "a: 1\ninput: Refund order #1042\n", `line 2: YAML takes "#1042" for a comment`},
		"the same in a list":            {"a.yaml", "- Refund order #1042 now\n", `line 1: YAML takes "#1042 now" for a comment`},
		"curly quotes":                  {"a.yaml", "excludes: [“card number”]", "line 1: curly quotes would be part of the text"},
		"text after an outdent":         {"a.yaml", "  a: 1\nb: 2\n", "line 1: the document ends here"},
		"text after an end mark":        {"a.yaml", "a: 1\n...\nb: 2\n", "line 1: the document ends here"},
		"documents split by CR":         {"a.yaml", "a: 1\r---\rb: 2\r", "on a line that ends in LF or CRLF"},
		"text after a separator":        {"a.yaml", "a: 1\n--- b: 2\n", "put --- on a line of its own"},
		"a tab":                         {"a.yaml", "x: 1\n---\na:\n\tb: 1\n", "line 4: found character that cannot start any token; indent with spaces"},
		"a no-break space":              {"a.yaml", "x: 1\n---\na:\u00a01\nb: 2\n", "line 3 has a no-break space"},
		"a Markdown fence":              {"a.yaml", "```yaml\na: 1\n```\n", "starts with a Markdown fence"},
		"Latin-1":                       {"a.yaml", "a: 1\nb: caf\xe9\n", "line 2 is not UTF-8; save the file as UTF-8"},
		"a cut line of JSON":            {"a.jsonl", "{}\n{\"a\":", "line 2: invalid JSON"},
		"a repeated key in JSON":        {"a.json", "{\"a\":{\"b\":1,\n\"b\":2}}", "line 2: a.b is given twice"},
		"a slip in unnamed JSON Lines":  {"-", "{\"a\":1}\n{\"b\":}\n", "line 2: invalid JSON"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := strict.Documents(test.file, []byte(test.text)); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}
