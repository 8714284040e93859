package yamltext_test

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/yamltext"
)

func TestAScenarioReadsBackTheSameWhateverItsTextsAndComments(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("ay #:,?-{}[]'\"\n\r\t\u2028\u0085"))), rapid.SampledFrom([]string{"no", "1e3", "null", "a?", "a:b", "2027-01-02"}))
	rapid.Check(t, func(t *rapid.T) {
		input, inline, comment := text.Draw(t, "input"), text.Draw(t, "inline"), text.Draw(t, "comment")
		args := map[string]any{"k" + inline: []any{inline}}
		written, err := yamltext.Scenario(&v1alpha1.Scenario{
			ID: "a", Input: &input, Expect: v1alpha1.Expect{Forbidden: []v1alpha1.Match{{Tool: "t", Args: jsonvalue.Append(nil, args)}}},
		}, map[jsontext.Pointer][]string{"": {comment}, "/input": {comment}, "/expect/forbidden/0": {comment + "\nrisk: low"}})
		if err != nil {
			t.Fatal(err)
		}
		documents, err := strict.Documents("a.yaml", written)
		if err != nil {
			t.Fatalf("%v\n%s", err, written)
		}
		got, _ := jsonvalue.Canonical(documents[0].JSON)
		if want := jsonvalue.String([]any{map[string]any{
			"id": "a", "input": input, "expect": map[string]any{"forbidden": []any{map[string]any{"tool": "t", "args": args}}},
		}}); string(got) != want {
			t.Fatalf("got %s, want %s, from\n%s", got, want, written)
		}
	})
}
