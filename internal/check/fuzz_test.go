package check_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/seeded"
)

// The input is a scenario's expect and, on the next line, a reply.
var grading = seeded.Property{
	Examples: []string{
		`{"required": [{"tool": "lo*", "args": {"id": 1}, "where": "result.ok", "max": 2}], "forbidden": [{"tool": "save"}], "order": [{"first": {"tool": "look"}, "then": {"tool": "draft"}, "same": "id"}]}` + "\n" +
			`{"events": [{"tool": "look", "args": {"id": 1}, "result": {"ok": true}}, {"tool": "draft", "args": {"id": 1.0}}]}`,
		`{"output": {"contains": "a", "matches": "^.", "schema": {"type": "object", "properties": {"a": {"minimum": 1, "multipleOf": 0.5}}}}, "state": {"a": [1]}, "noLeaks": {"values": "x1"}}` + "\n" +
			`{"output": {"a": 2}, "state": {"a": [1], "b": 2}, "events": []}`,
		`{"cel": "size(events) < 3", "limits": {"toolCalls": 2, "tokens": 9, "repeatedCalls": 1}, "arguments": [{"tool": "look", "schema": {"required": ["id"]}}], "permissions": {"mode": "read"}, "guardrails": {"silent": true}}` + "\n" +
			`{"events": [{"tool": "look", "args": {"id": "a"}}], "usage": {"inputTokens": 1, "outputTokens": 2}}`,
	},
	Holds: func(t rapid.TB, text string) {
		expect, reply, _ := strings.Cut(text, "\n")
		if len(strict.Decode([]byte(expect), new(v1alpha1.Expect))) > 0 || !strings.HasPrefix(expect, "{") {
			return
		}
		suite, problems := compile(t, expect)
		seen, err := trace.ParseNative([]byte(reply))
		if len(problems) > 0 || err != nil {
			return
		}
		scores := suite.Grade(seen)
		for _, score := range scores {
			if (score.Outcome != trace.Pass && score.Reason == "") || (score.Event != nil && (*score.Event < 0 || *score.Event >= len(seen.Events))) {
				t.Fatalf("%+v has no reason, or names no event of the trace", score)
			}
		}
		canonical, err := jsonvalue.Canonical([]byte(reply))
		if err != nil {
			return
		}
		outcome, _ := trace.Conclude(scores)
		respelled := record(t, string(canonical))
		respelled.Duration = seen.Duration
		if other, why := trace.Conclude(suite.Grade(respelled)); other != outcome {
			t.Fatalf("%s, but %s as %s: %+v", outcome, other, canonical, why)
		}
	},
}

func FuzzGrade(f *testing.F) { grading.Fuzz(f) }

func TestAnOutcomeHasAReasonAndDoesNotDependOnSpelling(t *testing.T) { grading.Check(t) }
