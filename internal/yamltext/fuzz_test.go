package yamltext_test

import (
	stdjson "encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/yamltext"
	"github.com/evalatch/evalatch/test/seeded"
)

var writing = seeded.Property{
	Examples: []string{
		`{"id": "a", "no": "yes", "text": "two\nlines\n", "list": [1, 2.5, null, true, {"<<": "1:20"}, []], "quoted": "say \"hi\" #1"}`,
		`[{"a": " lead\n\n", "b": "“curly”", "c": "! not", "d": "x\n---\ny", "e": "a: b"}]`,
	},
	Holds: func(t rapid.TB, text string) {
		want, err := jsonvalue.Parse([]byte(text))
		if kind := jsontext.Value(text).Kind(); err != nil || (kind != '{' && kind != '[') || !jsontext.Value(text).IsValid() || !fitsYAML(want) {
			return
		}
		for _, inline := range []bool{false, true} {
			written, err := yamltext.Layout{
				Comments: map[jsontext.Pointer][]string{"/id": {text}, "/0": {text}},
				Inline:   func(at jsontext.Pointer) bool { return inline && at != "" },
			}.Write(jsonvalue.Append(nil, want))
			if err != nil {
				t.Fatalf("%v", err)
			}
			documents, err := strict.Documents("file.yaml", written)
			if err != nil || len(documents) != 1 {
				t.Fatalf("%d documents, %v:\n%s", len(documents), err, written)
			}
			if got, _ := jsonvalue.Parse(documents[0].JSON); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s is read from:\n%s", documents[0].JSON, written)
			}
		}
	},
}

// fitsYAML is false of the long numbers that a reader of YAML rounds.
func fitsYAML(value any) bool {
	switch value := value.(type) {
	case stdjson.Number:
		return len(value) <= 15 && !strings.Contains(string(value), "e")
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !fitsYAML(item) })
	case map[string]any:
		return fitsYAML(slices.Collect(maps.Values(value)))
	}
	return true
}

func FuzzWrite(f *testing.F) { writing.Fuzz(f) }

func TestWhatIsWrittenReadsBackTheSame(t *testing.T) { writing.Check(t) }
