package splice

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

var byID = map[string]jsontext.Value{"a": jsontext.Value(`{"output":"no","events":[{"tool":"t"}]}`)}

// In a test's text, «x» is added and ‹x› is removed.
func beforeAndAfter(marked string) (before, after string) {
	without := func(text, opening, closing string) string {
		for {
			head, rest, found := strings.Cut(text, opening)
			if !found {
				return strings.NewReplacer("«", "", "»", "", "‹", "", "›", "").Replace(text)
			}
			_, tail, _ := strings.Cut(rest, closing)
			text = head + tail
		}
	}
	return without(marked, "«", "»"), without(marked, "‹", "›")
}

func TestOnlyTheReferenceIsWritten(t *testing.T) {
	const (
		asJSON = `"reference":{"output":"no","events":[{"tool":"t"}]}`
		asFlow = `reference: {"output": "no", "events": [{"tool": "t"}]}`
		inList = "reference:\n    output: \"no\"\n    events:\n    - {\"tool\": \"t\"}"
	)
	for name, test := range map[string]struct{ dataset, text string }{
		"JSON Lines":   {"", "{\"id\":\"b\"}\n\n{ \"id\": \"a\", \"n\": 1.0«, " + asJSON + "» }\n"},
		"JSON list":    {"", "[{\n  \"id\": \"a\"«,\n  " + asJSON + "»\n}]"},
		"JSON again":   {"", `{"reference":‹null›«{"output":"no","events":[{"tool":"t"}]}»,"id":"a"}`},
		"comments":     {"", "# é\n- id: a  # mine\n  expect:\n    cel:\n    - x # why«\n  " + inList + "»\n\n  # next\n- id: b\n"},
		"no last EOL":  {"", "- id: a\n  tags:\n  - x«\n  " + inList + "»"},
		"block text":   {"", "- id: a\n  input: |\n    one\n\n    # two«\n  " + inList + "»\n\n- id: b\n"},
		"kept blanks":  {"", "- id: a\n  input: |+\n    one\n«\n  " + inList + "»\n- id: b\n"},
		"low bracket":  {"", "- id: a\n  tags: [\n    x,\n  ]«\n  " + inList + "»\n"},
		"low quote":    {"", "- id: a\n  counterexamples:\n  - output: 'It''s\n\nover.'«\n  " + inList + "»\n- id: b\n"},
		"low anchored": {"", "- id: a\n  input: &x \"one \\\"\n# two\"«\n  " + inList + "»"},
		"replaced":     {"", "- id: a\n  ‹reference:\n    output: old\n    events: []›«" + inList + "»\n  # kept\n  input: hi\n"},
		"flow":         {"", "- {id: a, input: it's é, expect: {cel: ['x'' }', \"\\\"]\"]}«, " + asFlow + "» # }\n  }\n"},
		"flow again":   {"", "- {‹reference: {output: old}›«" + asFlow + "», id: a}\n"},
		"documents":    {"", "id: b\n---\n---\nid: a«\n" + strings.ReplaceAll(inList, "\n  ", "\n") + "»\n---\nid: c\n"},
		"dataset": {"d", "kind: EvalDataset\nmetadata: {name: other}\nspec: {scenarios: [{id: a}]}\n---\n" +
			"kind: EvalDataset\nmetadata: {name: d}\nspec:\n  tools: [{id: a}]\n  scenarios:\n  - {id: a«, " + asFlow + "»}\n"},
		"ConfigMap": {"d", "kind: ConfigMap\nmetadata: {name: cases}\ndata:\n  a.jsonl: |\n    {\"id\":\"a\"«," + asJSON + "»}\n\n    {\"id\":\"b\"}\n  other: '{'\n"},
		"JSON List": {"d", `{"kind":"List","items":[{"kind":"ConfigMap","metadata":{"name":"cases"},"data":{"a.json":"{\"id\":\"a\"«,` +
			strings.ReplaceAll(asJSON, `"`, `\"`) + `»}"}}]}`},
	} {
		for form, save := range map[string]func(string) string{
			"plain": func(text string) string { return text },
			"CRLF":  func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
			"BOM":   func(text string) string { return "\ufeff" + text },
			"UTF-16": func(text string) string {
				text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
				return text
			},
		} {
			before, after := beforeAndAfter(test.text)
			got, err := References{Dataset: test.dataset, ConfigMaps: []string{"cases"}, ByID: byID}.Into("cases", []byte(save(before)))
			if diff := cmp.Diff(save(after), string(got)); err != nil || diff != "" {
				t.Errorf("%s, %s: %v (-want +got):\n%s", name, form, err, diff)
			}
		}
	}
}

func TestCharactersThatYAMLWouldChangeAreEscaped(t *testing.T) {
	if got, want := flow(jsontext.Value("[\"é\u0085\u2028\x7f\"]")), `["é\u0085\u2028\u007f"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
