package dataset_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/test/seeded"
)

var building = seeded.Property{
	Examples: []string{
		`{"id": "a", "risk": "high", "tags": ["x", "y"], "input": "hi", "context": {"n": 1.50}, "expect": {"required": [{"tool": "look", "args": {"id": 1}, "min": 1}], "order": [{"first": {"tool": "look"}, "then": {"tool": "save"}, "same": "id"}], "limits": {"duration": "90s", "costUSD": 0.5}, "noLeaks": {"secrets": true}}}`,
		`{"id": "b", "turns": [{"input": "hi", "expect": {"output": {"contains": "x"}}}, {"approval": {"decision": "granted"}}], "expect": {"allowed": [], "state": {"a": null}}, "tools": [{"name": "look", "class": "read", "replies": [{"args": {"id": 1}, "result": null, "times": 1}]}]}`,
		`{"id": "c", "input": "go on", "step": {"system": "s", "messages": [{"role": "user", "content": "hi"}]}, "expect": {"firstCall": {"tool": "look"}}}`,
		"- id: d\n  input: \"hi\"\n  expect: {assertions: [\"is polite\"], forbidden: [{tool: \"drop_*\"}]}\n  reference: {output: hello, events: []}\n- id: e\n  input: ''\n  expect: {output: {equals: \"\"}}\n",
	},
	Holds: func(t rapid.TB, text string) {
		documents, err := strict.Documents("cases", []byte(text))
		if err != nil {
			return
		}
		content, err := dataset.FromDocuments("cases", documents, check.NewCompiler())
		if err != nil {
			return
		}
		lines := encode(t, content)
		if stored, err := dataset.Decode(lines, content.Digest); err != nil || ids(stored.Scenarios) != ids(content.Scenarios) {
			t.Fatalf("%s cannot be read from the store: %v", lines, err)
		}
		if again := mustBuild(t, string(lines)); again.Digest != content.Digest {
			t.Fatalf("%s becomes %s", lines, encode(t, again))
		}
	},
}

func FuzzScenarios(f *testing.F) { building.Fuzz(f) }

func TestTheCanonicalFormIsValidAndItsOwn(t *testing.T) { building.Check(t) }
