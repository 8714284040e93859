package splice

import (
	"reflect"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/test/seeded"
)

var splicing = seeded.Property{
	Examples: []string{
		"- id: a\n  input: \"hi\" # note\n  expect:\n    allowed: []\n\n- id: b\n  input: |\n    text\n",
		"id: a\r\nreference:\r\n  output: old\r\ninput: 'it''s'\r\n",
		"- {id: a, input: \"hi\", tags: [x, y]}\n- &b {id: b, reference: {output: old}}\n",
		"- {id: a, tags: }\n- {id: b, tags:}\n",
		"- id: a\n  input: hi\u0085- id: b\n",
		"- {id: a, input: at:'noon}\n- [id: b]\n",
		"[id: a, input: hi]",
		"- id: a\n  ? input",
		"- id: a\n  tags:\n  - x\n  input: |\n    text\n",
		"{\"id\": \"a\", \"input\": \"hi\"}\n{\"id\": \"b\", \"reference\": {}}\n",
		"[\n  {\n    \"id\": \"a\",\n    \"input\": \"hi\"\n  }\n]\n",
	},
	Holds: func(t rapid.TB, text string) {
		const reference = `{"output":"new"}`
		before, err := withoutReferences([]byte(text))
		if err != nil {
			return
		}
		edited, err := References{ByID: map[string]jsontext.Value{"a": jsontext.Value(reference), "b": jsontext.Value(reference)}}.Into("cases", []byte(text))
		if err != nil {
			return
		}
		if after, err := withoutReferences(edited); err != nil || !reflect.DeepEqual(before, after) {
			t.Fatalf("more than the references has changed in %q: %v", edited, err)
		}
	},
}

func withoutReferences(data []byte) (scenarios []any, _ error) {
	documents, err := strict.Documents("cases", data)
	for _, document := range documents {
		value, _ := jsonvalue.Parse(document.JSON)
		list, isList := value.([]any)
		if !isList {
			list = []any{value}
		}
		for _, item := range list {
			scenario, _ := item.(map[string]any)
			delete(scenario, referenceKey)
		}
		scenarios = append(scenarios, list...)
	}
	return scenarios, err
}

func FuzzInto(f *testing.F) { splicing.Fuzz(f) }

func TestNothingButTheReferencesChanges(t *testing.T) { splicing.Check(t) }
