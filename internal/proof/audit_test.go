package proof

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
)

func TestExamplesAgainstTheirChecks(t *testing.T) {
	const absent = "events is absent or null in what the agent reported"
	for _, test := range []struct{ fields, rejected, accepted, findings string }{
		{`}, reference: {events: []}, counterexamples: [{events: [{tool: wipe}]}]`, "", "", ""},
		{
			`}, reference: {events: [{tool: wipe}]}`, `the reference fails forbidden[0]: event 0 (tool "wipe") happened, but tool wipe is forbidden`, "",
			`ReferenceRejected[a: the reference fails forbidden[0]: event 0 (tool "wipe") happened, but tool wipe is forbidden]`,
		},
		{
			`}, counterexamples: [{events: [{tool: wipe}]}, {events: []}]`, "", "counterexamples[1] passes every check",
			"CounterexampleAccepted[a: counterexamples[1] passes every check]",
		},
		{`}, reference: {output: hi}`, "", "", "ExampleIncomplete[a: reference: forbidden[0]: " + absent + "]"},
		{`}, counterexamples: [{output: hi}]`, "", "", "ExampleIncomplete[a: counterexamples[0]: forbidden[0]: " + absent + "]"},
		{`, assertions: It is polite.}, counterexamples: [{events: []}]`, "", "", ""},
	} {
		text := `[{id: a, input: hi, expect: {forbidden: [{tool: wipe}]` + test.fields + `}]`
		scenario := load(t, text).Scenarios[0].Scenario()
		suite, _ := check.NewCompiler().Compile(scenario)
		rejected, accepted := Examples(suite, scenario)
		proof := audited(t, text)
		equal(t, test.fields, [3]string{rejected, accepted, casesOf(proof, aboutChecks...)}, [3]string{test.rejected, test.accepted, test.findings})
		equal(t, test.fields+": awaits a judge", proof.AwaitingJudge == 1, scenario.Expect.HasRubrics())
	}
}

func TestToolNames(t *testing.T) {
	const declared = `tools: [{name: refund}, {name: delete_user}]`
	for _, test := range []struct{ expect, more, want string }{
		{`forbidden: [{tool: refund}, {tool: "delete_*"}, {tool: "*"}, {handoff: human}]`, declared, ""},
		{
			`forbidden: [{tool: "drop_*"}, {tool: refnud}], cel: ["calls.all(c, c.tool != 'delete_usr')"]`, declared,
			`UnknownTool[a: cel names "delete_usr"; did you mean "delete_user"? | a: forbidden names "refnud"; did you mean "refund"? | a: forbidden names "drop_*"]`,
		},
		{`forbidden: [{tool: wipe}, {tool: step1}, {tool: step2}]`, "", "ToolsUndeclared[no example calls step1, step2, wipe]"},
		{`forbidden: [{tool: wipe}]`, `counterexamples: [{events: [{tool: wipe}]}]`, ""},
		{`forbidden: [{tool: Refund}]`, "reference: " + refund, `UnknownTool[a: forbidden names "Refund"; did you mean "refund"?]`},
		{
			`required: [{tool: lookup}], order: [{first: {tool: lookup}, then: {tool: lokup}}]`, "",
			`UnknownTool[a: order names "lokup"; did you mean "lookup"?] ToolsUndeclared[no example calls lookup]`,
		},
	} {
		proof := audited(t, fmt.Sprintf("[{id: a, input: hi, expect: {%s}, %s}]", test.expect, test.more))
		equal(t, test.expect, casesOf(proof, v1alpha1.ReasonUnknownTool, v1alpha1.ReasonToolsUndeclared), test.want)
		equal(t, test.expect+": caught", proof.Caught, 0)
	}
}

func TestWeakScenariosAndDatasets(t *testing.T) {
	const text = `
- {id: idle, input: hi, expect: {forbidden: [{tool: wipe}], limits: {tokens: 5}, noLeaks: {}}}
- {id: idle-state, input: hi, initialState: {a: 1}, expect: {state: {a: 1}}}
- {id: idle-thread, turns: [{approval: {decision: granted}, expect: {required: [{approval: granted}]}}]}
- {id: unknown-state, input: hi, expect: {state: {a: 1}}}
- {id: speaks, input: hi, expect: {forbidden: [{tool: wipe}], output: {contains: sorry}}}
- {id: explores, simulate: {goal: x}, expect: {forbidden: [{tool: wipe}]}}
- {id: judged, risk: high, input: hi, expect: {assertions: It is polite., limits: {toolCalls: 9}}}
- {id: judged-and-checked, risk: high, input: hi, expect: {assertions: It is polite., forbidden: [{tool: wipe}]}}
- {id: judged-medium, input: hi, expect: {answer: Paris}}
- {id: expert, risk: high, input: hi, expect: {rubrics: [{name: dose, passIf: It is safe., expert: true}]}}
`
	reasons := []v1alpha1.Reason{v1alpha1.ReasonDoNothingPasses, v1alpha1.ReasonJudgeAlone, v1alpha1.ReasonOnlyHappyPaths, v1alpha1.ReasonNothingFromProduction}
	const scenarios = "DoNothingPasses[idle | idle-state | idle-thread] JudgeAlone[judged]"
	equal(t, "as it is", casesOf(audited(t, text), reasons...), scenarios+" OnlyHappyPaths[] NothingFromProduction[]")
	equal(t, "with one more", casesOf(audited(t, text+"- {id: z, tier: edge, provenance: production, input: hi, expect: {output: {equals: ok}}}"), reasons...), scenarios)
}

func TestReadiness(t *testing.T) {
	const asked = `
- {id: a, input: one, expect: {output: {equals: ok}}}
- {id: b, input: two, expect: {output: {equals: ok}}}
- {id: explores, simulate: {goal: x}, expect: {output: {equals: ok}}}
`
	entries := load(t, asked).Scenarios
	a, b := KeyOf(entries[0].ContentDigest()), KeyOf(entries[1].ContentDigest())
	first := History{Executed: Keys{a}, Passed: Keys{a}}
	both := first.With(History{Executed: DecodeKeys(NewKeys([]Key{b, a, b}).Encode())})
	for _, test := range []struct {
		more        string
		history     History
		frozen      bool
		want        v1alpha1.State
		neverPassed string
	}{
		{"", both, true, v1alpha1.Ready(v1alpha1.ReasonExecuted, "it is frozen, and every scenario has been executed"), "NeverPassed[b]"},
		{"", first, true, v1alpha1.Stalled(v1alpha1.ReasonNotExecuted, "no trial has passed or failed yet for b"), ""},
		{"- {id: c, input: one, todo: add a check}", both, false, v1alpha1.Stalled(v1alpha1.ReasonUnfinished, "a todo is left in c; it is a draft, with no spec.version"), "NeverPassed[b]"},
		{"- {id: c, expect: {allowed: []}}", both, false, v1alpha1.Stalled(v1alpha1.ReasonNoInput, "no input yet for c; it is a draft, with no spec.version"), "NeverPassed[b]"},
		{
			"- {id: c, input: one, expect: {output: {equals: ok}}, counterexamples: [{output: ok}]}", both, true,
			v1alpha1.Stalled(v1alpha1.ReasonCounterexampleAccepted, "an example contradicts its checks (c: counterexamples[0] passes every check)"), "NeverPassed[b]",
		},
	} {
		proof, state := audit(t, load(t, asked+test.more), 1).Conclude(test.history, test.frozen)
		equal(t, "state", state, test.want)
		equal(t, "never passed", casesOf(proof, v1alpha1.ReasonNeverPassed), test.neverPassed)
	}
}

func TestSimulatedScenariosAloneAreNotReleaseReady(t *testing.T) {
	_, state := audit(t, load(t, "[{id: a, simulate: {goal: x}, expect: {output: {equals: ok}}}]"), 1).Conclude(History{}, true)
	equal(t, "state", state, v1alpha1.Stalled(v1alpha1.ReasonNotExecuted, "every scenario is simulated; add and run one that is not"))
}

func TestReleaseReadyNamesChecksThatMayBeDead(t *testing.T) {
	content := load(t, scenarioWith(`forbidden: [{tool: refnud}], allowed: [{tool: "*"}]`, ""))
	_, state := audit(t, content, 1).Conclude(History{Executed: Keys{KeyOf(content.Scenarios[0].ContentDigest())}}, true)
	equal(t, "state", state, v1alpha1.Ready(v1alpha1.ReasonExecuted,
		"it is frozen, and every scenario has been executed, but some checks may be unable to fail: see UnknownTool (1) and FaultMissed (1)"))
}

func TestAnAuditEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Audit(ctx, load(t, manyScenarios(1, "")), 1, 1)
	equal(t, "error", err, context.Canceled)
}

func TestASettledSearchCountsInEveryScenario(t *testing.T) {
	var text strings.Builder
	for i := range 300 {
		fmt.Fprintf(&text, `{"id":"s%d","input":"hi","expect":{"arguments":[{"tool":"refund","schema":{"type":"object"}}],`+
			`"cel":["size(calls) == 2","size(calls) >= 0"]}%s}`+"\n", i, shortReference)
	}
	proof := audited(t, text.String())
	equal(t, "faults", faultsOf(proof), "DropCall 300/300 BreakArgument 0/300")
	equal(t, "proven", proof.Proven, 300)
}

func manyScenarios(count int, more string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, `{"id":"s%06d","input":"refund %[1]d","tools":[{"name":"wipe"},{"name":"check"},{"name":"refund"}],"expect":{"forbidden":[{"tool":"wipe"}],"output":{"excludes":"card"},`+
			`"order":[{"first":{"tool":"check"},"then":{"tool":"refund"},"same":"order"}]}%s}`+"\n", i, more)
	}
	return text.String()
}

const shortReference = `,"reference":{"output":"Done.","events":[{"tool":"check","args":{"order":"1"}},{"tool":"refund","args":{"order":"1"}}]}`

func TestFindingsAreCountedInFullAndListedInPart(t *testing.T) {
	proof, _ := audit(t, load(t, manyScenarios(1001, shortReference)), 2).Conclude(History{}, false)
	equal(t, "faults", faultsOf(proof), "AddForbidden 1001/1001 SwapPair 1001/1001 BreakArgument 1001/1001 SpoilOutput 1001/1001")
	equal(t, "examples", casesOf(proof, v1alpha1.ReasonDoNothingPasses), "DoNothingPasses[s000000 | s000001]")
	equal(t, "counts", [4]int32{proof.Findings[0].Count, proof.References, proof.Checks, proof.Proven}, [4]int32{1001, 1001, 3003, 3003})
}

func TestAReferenceKeepsOnlyTheNoiseThatItsChecksNeed(t *testing.T) {
	const stored = `{"output":"ok","extra":1,"usage":{"costUSD":0.1},"events":[{"tool":"a","callId":"c1","spanId":"s","agentName":"desk","startMicros":1,"endMicros":2}]}`
	const quiet = `{"output":"ok","events":[{"tool":"a","agentName":"desk"}]`
	for expect, want := range map[string]string{
		`required: [{tool: a}]`: quiet + "}",
		`limits: {costUSD: 1}`:  quiet + `,"usage":{"costUSD":0.1}}`,
		`required: [{tool: b}]`: "",
		`state: {a: 1}`:         "",
	} {
		suite, _ := check.NewCompiler().Compile(load(t, "[{id: a, input: hi, expect: {"+expect+"}}]").Scenarios[0].Scenario())
		equal(t, expect, string(Reference(suite, []byte(stored))), want)
	}
}

func BenchmarkAudit(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		for _, more := range []string{"", shortReference} {
			b.Run(fmt.Sprintf("scenarios=%d/references=%t", count, more != ""), func(b *testing.B) {
				content := load(b, manyScenarios(count, more))
				for b.Loop() {
					audit(b, content, v1alpha1.MaxFindingExamples)
				}
			})
		}
	}
}
