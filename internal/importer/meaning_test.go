package importer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/importer"
	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// matches is the three ways of matching, as ADK and AgentCore define them.
func matches(mode importer.Trajectory, want, got []string) bool {
	if mode == importer.Exact {
		return slices.Equal(want, got)
	}
	got = slices.Clone(got)
	for _, call := range want {
		i := slices.Index(got, call)
		if i < 0 {
			return false
		}
		if mode == importer.InOrder {
			got = got[i+1:]
		} else {
			got = slices.Delete(got, i, i+1)
		}
	}
	return true
}

var modes = rapid.SampledFrom([]importer.Trajectory{importer.Exact, importer.InOrder, importer.AnyOrder})

// drawCalls gives expected calls, and calls made that are often close to them.
func drawCalls(t *rapid.T, choices ...string) (want, got []string) {
	call := rapid.SampledFrom(choices)
	want = rapid.SliceOfN(call, 1, 4).Draw(t, "want")
	got = slices.Clone(want)
	for range rapid.IntRange(0, 2).Draw(t, "added") {
		got = slices.Insert(got, rapid.IntRange(0, len(got)).Draw(t, "at"), call.Draw(t, "call"))
	}
	if rapid.Bool().Draw(t, "shuffled") {
		got = rapid.Permutation(got).Draw(t, "got")
	}
	return want, got[rapid.IntRange(0, 1).Draw(t, "dropped"):]
}

func TestExpectedNamesKeepTheirMeaning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, got := drawCalls(t, "a", "ab", "a.b", "a-b", "b")
		mode, names := modes.Draw(t, "mode"), `["`+strings.Join(want, `","`)+`"]`
		for _, text := range []string{
			`{"turns": [{"input": "x"}], "expected_trajectory": %s}`, `{"inputs": {"q": "x"}, "outputs": {"trajectory": %s}}`,
			`{"input": "x", "expected_tools": %s}`, `{"input": "x", "expected_trajectory": %s}`,
		} {
			result := imported(t, "a.json", fmt.Sprintf(text, names), options{Trajectory: mode})
			equal(t, passes(t, result.Scenarios[0], called(got...)), matches(mode, want, got))
		}
		if mode != importer.AnyOrder {
			assertion := fmt.Sprintf(`{type: "trajectory:tool-sequence", value: {mode: %s, steps: %s}}`, strings.ReplaceAll(string(mode), "-", "_"), names)
			equal(t, passes(t, promptfooWith(t, assertion), called(got...)), matches(mode, want, got))
		}
	})
}

func TestADKsCallsKeepTheirArgumentsAndHandoffs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, got := drawCalls(t, `a {}`, `a {"x":1}`, `a {"x":"1"}`, `a {"x":1,"y":[null,{"z":"\"\n"}]}`, `a {"x":9007199254740993}`,
			`a {"x":1,"y":[null,{"more":1,"z":"\"\n"}]}`, `a {"x":{}}`, `a {"x":{"y":{}}}`, `a {"x":{"y":{"true":null}}}`, `a {"x":[]}`, `b {"x":1}`, ">billing", ">sales")
		var uses []string
		for _, call := range want {
			tool, args, _ := strings.Cut(call, " ")
			if to, isHandoff := strings.CutPrefix(tool, ">"); isHandoff {
				tool, args = "transfer_to_agent", `{"agent_name":"`+to+`"}`
			}
			uses = append(uses, fmt.Sprintf(`{"tool_name": %q, "tool_input": %s}`, tool, args))
		}
		if isHandoff := func(call string) bool { return call[0] == '>' }; !slices.ContainsFunc(want, isHandoff) {
			got = slices.DeleteFunc(got, isHandoff)
		}
		mode := modes.Draw(t, "mode")
		result := imported(t, "a.json", `[{"query": "x", "expected_tool_use": [`+strings.Join(uses, ",")+`]}]`, options{Trajectory: mode})
		equal(t, result.Drafts, 0)
		equal(t, passes(t, result.Scenarios[0], called(got...)), matches(mode, want, got))
	})
}

func promptfooWith(t tester, assertion string) []byte {
	t.Helper()
	result := imported(t, "a.yaml", "- vars: {q: x}\n  assert: ["+assertion+"]", options{})
	equal(t, result.Todo, nil)
	return result.Scenarios[0]
}

func TestPromptfoosTextAssertionsKeepTheirMeaning(t *testing.T) {
	words := rapid.StringOfN(rapid.SampledFrom([]rune("aAb.|é\n")), 1, 2, -1)
	rapid.Check(t, func(t *rapid.T) {
		values, output := rapid.SliceOfN(words, 2, 2).Draw(t, "values"), strings.Join(rapid.SliceOfN(words, 0, 4).Draw(t, "output"), "")
		has := func(i int) bool { return strings.Contains(output, values[i]) }
		hasFolded := func(i int) bool { return strings.Contains(strings.ToLower(output), strings.ToLower(values[i])) }
		for kind, holds := range map[string]bool{
			"contains": has(0), "icontains": hasFolded(0), "equals": output == values[0], "starts-with": strings.HasPrefix(output, values[0]),
			"contains-all": has(0) && has(1), "contains-any": has(0) || has(1),
			"icontains-all": hasFolded(0) && hasFolded(1), "icontains-any": hasFolded(0) || hasFolded(1),
		} {
			value := jsonvalue.String(values[0])
			if strings.Contains(kind, "-a") {
				value = jsonvalue.String([]any{values[0], values[1]})
			}
			for prefix, want := range map[string]bool{"": holds, "not-": !holds} {
				if assertion := fmt.Sprintf("{type: %s%s, value: %s}", prefix, kind, value); passes(t, promptfooWith(t, assertion), said(output)) != want {
					t.Fatalf("%s on %q is not %v", assertion, output, want)
				}
			}
		}
	})
}

func TestPromptfoosOtherAssertionsKeepTheirMeaning(t *testing.T) {
	for assertion, replies := range map[string][]string{ // the first passes, and the others fail
		`{type: regex, value: '^a\s[\s\S]$'}`: {said("a\u3000\n"), said("ab\n")},
		`{type: not-regex, value: 'a[\s,]b'}`: {said("ab"), said("a\u00a0b")},
		`{type: is-json}`:                     {said("[1]"), said("prose")},
		`{type: is-json}, {type: is-json, value: {type: object, required: [a]}}`:            {said(`{"a": 1}`), said("{}"), said("prose")},
		`{type: equals, value: {a: 1}}`:                                                     {said(`{ "a": 1 }`), said(`{"a": 1, "b": 2}`), said("prose")},
		`{type: equals, value: a}, {type: starts-with, value: a}`:                           {said("a"), said("ab")},
		`{type: "trajectory:tool-used", value: [a, "b?"]}`:                                  {called("bc", "a"), called("a", "b")},
		`{type: "not-trajectory:tool-used", value: [Rm, "del*"]}`:                           {called("a"), called("rm"), called("a", "DELETE")},
		`{type: "trajectory:tool-used", value: {pattern: "a*", min: 2, max: 3}}`:            {called("a", "ab"), called("a"), called("a", "A", "a", "a")},
		`{type: "not-trajectory:tool-used", value: {name: a, min: 2}}`:                      {called("a"), called("a", "a")},
		`{type: "trajectory:step-count", value: {type: tool, max: 1}}`:                      {called("a"), called("a", "b")},
		`{type: "trajectory:tool-args-match", value: {name: a, args: {x: 1}}}`:              {called(`a {"x":1,"y":2}`), called(`a {"x":2}`)},
		`{type: "trajectory:tool-args-match", value: {name: a, args: {x: 1}, mode: exact}}`: {called("a", `a {"x":1}`), called(`a {"x":1,"y":2}`)},
		`{type: "not-trajectory:tool-sequence", value: [a, b]}`:                             {called("b", "a"), called("a", "c", "B")},
		`{type: tool-call-f1, value: "a, b"}`:                                               {called("b", "a", "a"), called("a"), called("a", "b", "c")},
	} {
		for i, reply := range replies {
			if passes(t, promptfooWith(t, assertion), reply) != (i == 0) {
				t.Errorf("%s grades %s wrongly", assertion, reply)
			}
		}
	}
}

func TestAnAssertionWithoutAnEqualIsLeftToDo(t *testing.T) {
	for _, assertion := range []string{
		`{type: python, value: x}`, `{type: similar, value: x}`, `{type: regex, value: "a(?=b)"}`, `{type: regex, value: '\Aa'}`, `{type: not-is-json}`,
		`{type: is-json, value: {type: string}}`, `{type: contains, value: ""}`, `{type: contains, value: "{{missing}}"}`, `{type: contains, value: "file://a.js"}`,
		`{type: tool-call-f1, value: a, threshold: 0.5}`, `{type: not-latency, threshold: 5}`, `{$ref: "#/a"}`, `just text`,
		`{type: "trajectory:step-count", value: {type: command, max: 1}}`, `{type: "trajectory:tool-args-match", value: {name: a, args: {}, ignore: [x]}}`,
		`{type: "not-trajectory:tool-args-match", value: {name: a, args: {x: 1}}}`, `{type: "not-trajectory:tool-used", value: {name: a, max: 0}}`,
	} {
		if result := imported(t, "a.yaml", "- vars: {q: x}\n  assert: [{type: contains, value: a}, "+assertion+"]", options{}); len(result.Todo) != 1 {
			t.Errorf("%s leaves %v to do", assertion, result.Todo)
		}
	}
}

func TestAToolWithACommandIsFoundAnywhereInItsArguments(t *testing.T) {
	scenario := imported(t, "a.yaml", `{input: x, expected: {tool_calls: {forbidden: ["shell.exec:rm"]}}}`, options{}).Scenarios[0]
	for args, want := range map[string]bool{
		`{"cmd":"git format-patch"}`: true, `{"cmd":"rm -rf /"}`: false, `{"cmd":"ls\nrm a","n":null}`: false, `{"a":{"argv":["/bin/rm",1.5]}}`: false,
	} {
		equal(t, passes(t, scenario, called("shell.exec "+args)), want)
	}
}

func TestAForbiddenToolMayHaveItsServersName(t *testing.T) {
	scenario := imported(t, "a.csv", "input,forbidden_tools\nx,github:delete_repo", options{}).Scenarios[0]
	equal(t, passes(t, scenario, called("github:delete_repo")), false)
	equal(t, passes(t, scenario, called("github:get_repo")), true)
}

// A field that no reader knows, put anywhere in a case, must be named in a todo or a refusal, or be carried over.
func TestNoUnknownFieldIsDropped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.SampledFrom(slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return !strings.HasSuffix(s.file, ".json") })).Draw(t, "sample")
		value, err := jsonvalue.Parse([]byte(s.text))
		must(t, err)
		var mappings []map[string]any
		var walk func(any)
		walk = func(value any) {
			if fields, isMapping := value.(map[string]any); isMapping {
				mappings = append(mappings, fields)
				for _, name := range []string{"scenarios", "turns", "evalCases", "conversation", "intermediateData", "data", "examples", "outputs", "expectedTools", "actor_profile"} {
					walk(fields[name])
				}
			}
			items, _ := value.([]any)
			for _, item := range items {
				walk(item)
			}
		}
		walk(value)
		mappings[rapid.IntRange(0, len(mappings)-1).Draw(t, "where")]["must_hold"] = "canary"
		result := imported(t, s.file, jsonvalue.String(value), s.with)
		if !slices.ContainsFunc(result.Todo, func(todo importer.Todo) bool { return strings.Contains(todo.Item, "canary") }) {
			t.Fatalf("it is lost in %s", jsonvalue.String(value))
		}
	})
}
