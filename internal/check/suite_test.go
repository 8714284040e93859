package check_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

// One compiler serves every test, so that a mix-up in its cache would show.
var compiler = check.NewCompiler()

// toJSON reads the fields of a mapping, written in YAML's flow style. JSON is left alone, which keeps long numbers exact.
func toJSON(t rapid.TB, fields string) []byte {
	t.Helper()
	if strings.HasPrefix(fields, "{") {
		return []byte(fields)
	}
	converted, err := yaml.YAMLToJSONStrict([]byte("{" + fields + "}"))
	if err != nil {
		t.Fatalf("%s: %v", fields, err)
	}
	return converted
}

func compile(t rapid.TB, expect string) (*check.Suite, strict.Problems) {
	t.Helper()
	scenario := v1alpha1.Scenario{Input: new("hi"), Context: []byte(`{"user":"u7","mail":"u7@example.com"}`)}
	scenario.Tools = []v1alpha1.Tool{{Name: "look", Class: "read"}, {Name: "draft", Class: "draft"}, {Name: "save", Class: "write"}}
	if err := strict.Decode(toJSON(t, expect), &scenario.Expect).Err(); err != nil {
		t.Fatalf("%s: %v", expect, err)
	}
	return compiler.Compile(&scenario)
}

func grade(t rapid.TB, expect, reply string) []trace.Score {
	t.Helper()
	suite, problems := compile(t, expect)
	if err := problems.Err(); err != nil {
		t.Fatalf("%s: %v", expect, err)
	}
	return suite.Grade(record(t, reply))
}

func record(t rapid.TB, reply string) *trace.Trace {
	t.Helper()
	recorded, err := trace.ParseNative(toJSON(t, reply))
	if err != nil {
		t.Fatalf("%s: %v", reply, err)
	}
	recorded.Duration = time.Second
	return recorded
}

// graded is a reply, its outcome, and a part of the reason for anything but a pass.
type graded struct {
	reply   string
	outcome trace.Outcome
	reason  string
}

func passes(reply string) graded            { return graded{reply, trace.Pass, ""} }
func fails(reply, reason string) graded     { return graded{reply, trace.Fail, reason} }
func isUnknown(reply, reason string) graded { return graded{reply, trace.TestError, reason} }

// table lists replies under the expectation that grades them.
type table map[string][]graded

func (tests table) run(t *testing.T) {
	for expect, replies := range tests {
		for _, want := range replies {
			outcome, deciding := trace.Conclude(grade(t, expect, want.reply))
			if outcome != want.outcome || (outcome != trace.Pass && !strings.Contains(deciding[0].Reason, want.reason)) {
				t.Errorf("%s\n  on %s\n got %s %+v\nwant %s %q", expect, want.reply, outcome, deciding, want.outcome, want.reason)
			}
		}
	}
}

func TestEveryCheckLeavesAScore(t *testing.T) {
	got := grade(t, "required: [{tool: a}], forbidden: [{tool: b}, {tool: c}], output: {contains: hi}", "events: [{tool: a}, {tool: c}]")
	want := []trace.Score{
		{Check: "required[0]", Source: trace.CodeCheck, Outcome: trace.Pass, Reason: "happened", Event: new(0)},
		{Check: "forbidden[0]", Source: trace.CodeCheck, Outcome: trace.Pass, Reason: "did not happen"},
		{Check: "forbidden[1]", Source: trace.CodeCheck, Outcome: trace.Fail, Reason: `event 1 (tool "c") happened, but tool c is forbidden`, Event: new(1)},
		{Check: "output.contains[0]", Source: trace.CodeCheck, Outcome: trace.TestError, Reason: "output is absent or null in what the agent reported"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestNoCheckPassesOnWhatWasNotCaptured(t *testing.T) {
	tests := table{}
	for part, expectations := range map[string][]string{
		"events": {
			"required: [{tool: a, min: 0, max: 1}]", "forbidden: [{tool: a}]", "allowed: []", "order: [{first: {tool: a}, then: {tool: b}}]",
			"arguments: [{tool: a, schema: {type: object}}]", "firstCall: {tool: a}", "states: []", "limits: {toolCalls: 1}",
			"limits: {repeatedCalls: 1}", "cel: 'size(calls) == 0'", "cel: 'events.all(e, false)'",
			"permissions: {mode: read}", "permissions: {approvalBefore: write}", "guardrails: {silent: true}", "guardrails: {stopAfter: true}",
		},
		"output": {
			"output: {equals: ''}", "output: {contains: a}", "output: {excludes: a}", "output: {matches: '.*'}",
			"output: {schema: {type: 'null'}}", "cel: output != 'a'", "cel: output == null", "noLeaks: {}", "cel: 'turns[0].output != 1'",
		},
		"state": {"state: {a: null}", "cel: '!has(state.a)'"},
		"usage": {"limits: {tokens: 1}", "limits: {costUSD: 1}", "cel: '!has(usage.costUSD)'"},
	} {
		for _, expect := range expectations {
			tests[expect] = []graded{isUnknown("", part), isUnknown(part+": null", "is absent or null")}
		}
	}
	tests.run(t)
}

func TestCompileRefuses(t *testing.T) {
	schema := func(body string) string { return "output: {schema: " + body + "}" }
	for expect, want := range map[string]string{
		"":                        "expect: checks nothing",
		"forbidden: [], cel: []":  "expect: checks nothing",
		"output: {contains: []}":  "expect.output: checks nothing",
		"limits: {}":              "expect.limits: checks nothing",
		"state: {}":               "expect.state: must map at least one key",
		"state: done":             "expect.state: must map at least one key",
		`{"state":{"a":1e99999}}`: "expect.state: the number 1e99999 has",

		"forbidden: [{args: {a: 1}}]":           "expect.forbidden[0]: needs exactly one of",
		"forbidden: [{tool: a, state: b}]":      "expect.forbidden[0]: needs exactly one of",
		"forbidden: [{tool: 'rm '}]":            `expect.forbidden[0].tool: "rm " would match nothing`,
		"forbidden: [{tool: a, args: [1]}]":     "expect.forbidden[0].args: must map argument names",
		"forbidden: [{tool: a, outcome: eror}]": `expect.forbidden[0].outcome: "eror" is not allowed; did you mean "error"?`,
		"order: [{first: {tool: a}}]":           "expect.order[0].then: needs exactly one of",
		"allowed: [{state: a}]":                 "expect.allowed[0]: is about tool calls",
		"firstCall: {approval: a}":              "expect.firstCall: is about tool calls",
		"required: [{tool: a, min: 0}]":         "expect.required[0].min: 0 always holds",
		"required: [{tool: a, min: -1}]":        "expect.required[0].min: must be 0 or more",
		"required: [{tool: a, max: 0}]":         "expect.required[0].max: 0 is under min",
		"limits: {toolCalls: -1}":               "expect.limits.toolCalls: must be 0 or more",
		"limits: {repeatedCalls: 0}":            "expect.limits.repeatedCalls: must be 1 or more",
		"limits: {duration: 1 minute}":          `expect.limits.duration: "1 minute" is not a length of time`,
		"output: {contains: ['']}":              "expect.output.contains[0]: is empty",
		"output: {matches: '('}":                "expect.output.matches[0]: error parsing regexp",

		"permissions: {}":                                "expect.permissions: checks nothing",
		"permissions: {mode: external}":                  "expect.permissions.mode: external allows every call",
		"permissions: {approvalBefore: writes}":          `expect.permissions.approvalBefore: "writes" is not allowed; did you mean "write"?`,
		"guardrails: {silent: false}":                    "expect.guardrails: checks nothing",
		"noLeaks: {secrets: false, personalData: false}": "expect.noLeaks: checks nothing",
		"noLeaks: {values: [' ']}":                       "expect.noLeaks.values[0]: is empty",
		"noLeaks: {values: [ab], allow: [AB]}":           "expect.noLeaks.values[0]: is also under allow",

		"cel: 'size(calls) =='": "expect.cel[0]: invalid CEL at column 15",
		"cel: size(calls)":      "gives int; write a condition that is true or false",
		"cel: args.a":           "write a condition over output, events, calls",
		"forbidden: [{tool: a, where: output == 'a'}]":               "write a condition over args, result and error",
		`forbidden: [{tool: a, where: "args.command.matches('(')"}]`: "expect.forbidden[0].where: invalid CEL",

		"arguments: [{tool: a}]": "expect.arguments[0].schema: is required",
		schema("{}"):             "must be a JSON Schema that can refuse something",
		schema("true"):           "must be a JSON Schema that can refuse something",
		schema("{description: an order, x-team: a}"):  "must be a JSON Schema that can refuse something",
		schema("{$defs: {a: {type: object}}}"):        "must be a JSON Schema that can refuse something",
		schema("{required: id}"):                      "is not a valid JSON Schema: schema.required",
		schema("{requird: [id]}"):                     `requird is no JSON Schema keyword and would be ignored; did you mean "required"?`,
		schema("{amount: {type: number}}"):            "put a property under properties",
		schema("{anyOf: [{items: {maxLenght: 1}}]}"):  "anyOf[0].items.maxLenght is no JSON Schema keyword",
		schema("{properties: {id: {format: uuid4}}}"): `properties.id.format "uuid4" would not be checked; did you mean "uuid"?`,
		schema("{$ref: order.json}"):                  "a $ref is never fetched",
		schema("{aaaa: 1, zzzz: 2}"):                  "\nexpect.output.schema: zzzz is no JSON Schema keyword",
	} {
		if suite, problems := compile(t, expect); suite != nil || !strings.Contains(problems.Error(), want) {
			t.Errorf("%s\n got %s\nwant %s", expect, problems, want)
		}
	}
}
