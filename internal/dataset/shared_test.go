package dataset_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/mock"
	"github.com/evalatch/evalatch/internal/strict"
)

func specOf(t testing.TB, fields string) *v1alpha1.EvalDatasetSpec {
	t.Helper()
	var spec v1alpha1.EvalDatasetSpec
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), &spec); err != nil {
		t.Fatalf("%s: %v", fields, err)
	}
	return &spec
}

func fromSpec(spec *v1alpha1.EvalDatasetSpec) (*dataset.Content, error) {
	return dataset.FromSpec(spec, nil, check.NewCompiler(mock.Validate))
}

// wantMerged holds a scenario with shared parts to the one that has it all written out.
func wantMerged(t *testing.T, shared, own, want string) {
	t.Helper()
	content, err := fromSpec(specOf(t, shared+", scenarios: [{id: a, "+own+"}]"))
	if err != nil {
		t.Errorf("%s with %s: %v", shared, own, err)
	} else if diff := cmp.Diff(string(mustBuild(t, "- {id: a, "+want+"}").Scenarios[0].Body), string(content.Scenarios[0].Body)); diff != "" {
		t.Errorf("%s with %s (-want +got):\n%s", shared, own, diff)
	}
}

func TestEveryCheckCanBeADefault(t *testing.T) {
	const all = `{required: [{tool: a, min: 1}], forbidden: [{tool: b}], allowed: [], order: [{first: {tool: a}, then: {tool: b}}],
		arguments: [{tool: a, schema: {type: object}}], firstCall: {tool: a}, states: [], state: {a: 1}, cel: 'true',
		output: {equals: a, contains: a, excludes: b, matches: c, schema: {type: string}},
		limits: {toolCalls: 0, repeatedCalls: 1, duration: 90s, tokens: 1, costUSD: 1}, permissions: {mode: read, approvalBefore: read},
		guardrails: {silent: true, stopAfter: true}, noLeaks: {secrets: true, personalData: false, values: a, allow: b, allowIn: c}}`
	wantMerged(t, "defaults: {expect: "+all+"}", "input: a", "input: a, expect: "+all)
}

func TestDefaultChecksAreAddedToAScenariosOwn(t *testing.T) {
	for _, test := range [][3]string{
		{"forbidden: [{tool: a}], cel: 'true'", "forbidden: [{tool: b}]", "forbidden: [{tool: b}, {tool: a}], cel: 'true'"},
		{"allowed: [{tool: 'a*'}, {tool: b, args: {k: 1}}]", "allowed: [{tool: ab}, {tool: b, args: {k: 1, l: 2}}]", "allowed: [{tool: ab}, {tool: b, args: {k: 1, l: 2}}]"},
		{"limits: {toolCalls: 9, tokens: 5, duration: 2m}", "limits: {toolCalls: 0, duration: 90s}", "limits: {toolCalls: 0, tokens: 5, duration: 90s}"},
		{"permissions: {mode: write, approvalBefore: write}", "permissions: {mode: read}", "permissions: {mode: read, approvalBefore: write}"},
		{"guardrails: {stopAfter: true}", "guardrails: {silent: true, stopAfter: false}", "guardrails: {silent: true, stopAfter: true}"},
		{"output: {excludes: a, equals: c}", "output: {excludes: b}", "output: {excludes: [b, a], equals: c}"},
		{"state: {a: {b: 1}, c: 2}", "state: {a: {d: 3}, c: 2}", "state: {a: {b: 1, d: 3}, c: 2}"},
		{"firstCall: {tool: a}", "firstCall: {tool: a, outcome: any}", "firstCall: {tool: a}"},
		{"noLeaks: {personalData: false, values: a, allow: c}", "noLeaks: {values: b}", "noLeaks: {personalData: false, values: [b, a], allow: c}"},
		{"noLeaks: {secrets: false, allow: c, allowIn: 'm*'}", "noLeaks: {secrets: true, allow: [], allowIn: mail}", "noLeaks: {allowIn: mail}"},
	} {
		wantMerged(t, "defaults: {expect: {"+test[0]+"}}", "input: a, expect: {"+test[1]+"}", "input: a, expect: {"+test[2]+"}")
	}
}

func TestAScenarioCannotWeakenADefault(t *testing.T) {
	for _, test := range [][3]string{
		{"allowed: []", "allowed: [{tool: a}]", "expect.allowed[0]: would weaken"},
		{"allowed: [{tool: ab}]", "allowed: [{tool: 'a*'}]", "expect.allowed[0]: would weaken"},
		{"allowed: [{tool: a, args: {k: 1}}]", "allowed: [{tool: a}]", "expect.allowed[0]: would weaken"},
		{"allowed: [{tool: a, where: args.k}]", "allowed: [{tool: a}]", "expect.allowed[0]: would weaken"},
		{"allowed: [{tool: a, outcome: ok}]", "allowed: [{tool: a}]", "expect.allowed[0]: would weaken"},
		{"limits: {toolCalls: 0}", "limits: {toolCalls: 1}", "expect.limits.toolCalls: would weaken"},
		{"limits: {duration: 90s}", "limits: {duration: 2m}", "expect.limits.duration: would weaken"},
		{"permissions: {mode: draft}", "permissions: {mode: write}", "expect.permissions.mode: would weaken"},
		{"permissions: {approvalBefore: write}", "permissions: {approvalBefore: external}", "expect.permissions.approvalBefore: would weaken"},
		{"noLeaks: {}", "noLeaks: {secrets: false}", "expect.noLeaks.secrets: would weaken"},
		{"noLeaks: {}", "noLeaks: {allow: a}", "expect.noLeaks.allow[0]: would weaken"},
		{"noLeaks: {allowIn: a}", "noLeaks: {allowIn: '*'}", "expect.noLeaks.allowIn[0]: would weaken"},
		{"noLeaks: {allow: a}", "noLeaks: {values: a}", "expect.noLeaks.values[0]: is also under allow"},
		{"states: []", "states: [a]", "expect.states: differs"},
		{"firstCall: {tool: a}", "firstCall: {tool: b}", "expect.firstCall: differs"},
		{"output: {schema: {type: object}}", "output: {schema: {type: array}}", "expect.output.schema: differs"},
		{"state: {a: {b: 1}}", "state: {a: {b: 2}}", "expect.state.a.b: differs"},
		{"output: {contains: a}", "output: {}", "expect.output: checks nothing"},
	} {
		content, err := fromSpec(specOf(t, "defaults: {expect: {"+test[0]+"}}, scenarios: [{id: a, input: a, expect: {"+test[1]+"}}]"))
		wantProblem(t, content, err, `spec.scenarios[0] (scenario "a"): `+test[2])
	}
	for own, want := range map[string]string{
		"input: a, tools: [{name: t, class: read}]": "tools[0].class: is lower than that of spec.tools[0]",
		"turns: [{input: a}]":                       "expect.cel[0]: reads input",
	} {
		content, err := fromSpec(specOf(t, "tools: [{name: t}], defaults: {expect: {permissions: {mode: read}, cel: input != ''}}, scenarios: [{id: a, "+own+"}]"))
		wantProblem(t, content, err, want)
	}
}

func TestToolsAndTheEnvironmentAreShared(t *testing.T) {
	const (
		base        = "turns: [{input: a}], tier: edge, expect: {allowed: []}, "
		look, save  = "{name: look, class: read, replies: [{result: {b: 1.0, a: 2}}]}", "{name: save, class: write}"
		environment = "context: 1, initialState: {a: 1}, setup: [{url: /a}], teardown: [{url: /b}], probes: {c: {url: /c}}"
		shared      = "tools: [" + look + ", " + save + "], defaults: {" + environment + "}"
	)
	wantMerged(t, shared, base, base+"tools: ["+look+", "+save+"], "+environment)
	wantMerged(t, shared, base+"tools: [{name: save, description: d}], context: null, initialState: {b: 2}, setup: [], teardown: [{url: /d}], probes: {}",
		base+"tools: [{name: save, class: write, description: d}, "+look+"], initialState: {b: 2}, teardown: [{url: /d}]")
	// An initial state is only for a scenario that has mocks.
	wantMerged(t, "defaults: {initialState: {a: 1}}", base, base)
	wantMerged(t, "defaults: {initialState: {a: 1}}", base+"tools: ["+look+"]", base+"tools: ["+look+"], initialState: {a: 1}")
}

func TestAFaultInASharedPartIsReportedOnce(t *testing.T) {
	for shared, want := range map[string]string{
		"tools: [{name: a}, {name: b, clas: read}]":            `spec.tools[1]: clas: unknown field; did you mean "class"?`,
		"tools: [{name: a}, {name: a}]":                        `spec.tools[1]: name: "a" is already used`,
		"tools: [a]":                                           "spec.tools[0]: is not a tool",
		"tools: [{name: a, replies: [{resultFrom: 'args.'}]}]": "spec.tools[0]: replies[0].resultFrom: ",
		"defaults: {risk: high}":                               "spec.defaults: risk: unknown field",
		"defaults: {expect: {}}":                               "spec.defaults: expect: checks nothing",
		"defaults: {expect: {allowed: [], forbidden: null}}":   "spec.defaults: expect.forbidden: is empty",
		"defaults: {expect: {cel: 'size('}}":                   "spec.defaults: expect.cel[0]: invalid CEL",
		"defaults: {context: {on: 1}}":                         "spec.defaults: context.true: YAML reads",
		"defaults: {setup: [{url: reset}]}":                    "spec.defaults: setup[0].url: ",
	} {
		_, err := fromSpec(specOf(t, shared+", scenarios: ["+jsonScenario("a")+", "+jsonScenario("b")+"]"))
		if problems, _ := errors.AsType[strict.Problems](err); len(problems) != 1 || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", shared, err, want)
		}
	}
}

func TestTooManyCopiesAreRefused(t *testing.T) {
	spec := &v1alpha1.EvalDatasetSpec{
		Defaults: &runtime.RawExtension{Raw: []byte(`{"context":"` + strings.Repeat("a", 1<<16) + `"}`)}, Scenarios: make([]runtime.RawExtension, 10_000),
	}
	content, err := fromSpec(spec)
	wantProblem(t, content, err, "come to 625 MiB, and the limit is 512")
}

func BenchmarkFromSpec(b *testing.B) {
	for name, shared := range map[string]string{
		"plain":  "",
		"shared": "tools: [{name: look, class: read, replies: [{result: 1}]}, {name: refund, class: write}], defaults: {expect: {forbidden: [{tool: drop}], noLeaks: {}}}",
	} {
		spec := specOf(b, shared)
		for i := range 100_000 {
			raw := fmt.Appendf(nil, `{"id":"s%d","input":"Refund order %[1]d.","expect":{"required":[{"tool":"refund","args":{"order":%[1]d}}]}}`, i)
			spec.Scenarios = append(spec.Scenarios, runtime.RawExtension{Raw: raw})
		}
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := fromSpec(spec); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
