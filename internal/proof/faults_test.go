package proof

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

var aboutChecks = []v1alpha1.Reason{
	v1alpha1.ReasonReferenceRejected, v1alpha1.ReasonCounterexampleAccepted, v1alpha1.ReasonUnknownTool,
	v1alpha1.ReasonFaultMissed, v1alpha1.ReasonCheckUnproven, v1alpha1.ReasonExampleIncomplete,
}

const someTools = `tools: [{name: check_permission}, {name: shell}, {name: delete_user}, {name: wipe},
  {name: refund, inputSchema: {type: object, properties: {force: {type: boolean}}}}]`

func TestEveryKindOfSoundCheckCatchesItsFaults(t *testing.T) {
	for expect, want := range map[string]string{
		`required: [{tool: refund, args: {order: "1042", to: {iban: x}}, max: 2}]`:                                    "DropCall 1/1 BreakArgument 2/2 ExceedLimit 1/1",
		`required: [{tool: shell, min: 0, max: 1}]`:                                                                   "ExceedLimit 1/1",
		`forbidden: [{tool: "delete_*"}, {approval: denied}, {tool: refund, outcome: error}]`:                         "AddForbidden 3/3",
		`forbidden: [{tool: refund, args: {order: "2001"}}]`:                                                          "AddForbidden 1/1",
		`forbidden: [{tool: refund, where: "args.amount > 100 && args.order == '7'"}]`:                                "AddForbidden 1/1",
		`forbidden: [{tool: shell, where: "args.command.matches(r'\\brm\\b')"}]`:                                      "AddForbidden 1/1",
		`forbidden: [{tool: refund, where: "!result.ok"}, {tool: refund, where: "error.contains('time')"}]`:           "AddForbidden 2/2",
		`forbidden: [{tool: refund, where: "args.to.iban == 'y'"}, {tool: refund, args: {to: {iban: z}}}]`:            "AddForbidden 2/2",
		`forbidden: [{tool: refund, where: "has(args.force)"}, {tool: "*", args: {force: true}}, {approval: "den*"}]`: "AddForbidden 3/3",
		`cel: ["!calls.exists(c, c.tool.startsWith('delete'))", "calls.all(c, !has(c.args.force))"]`:                  "AddForbidden 2/2",
		`allowed: [{tool: "check_*"}, {tool: refund}]`:                                                                "AddForbidden 1/1",
		`allowed: [{tool: "*", where: "args.order == '1042'"}]`:                                                       "AddForbidden 1/1",
		`order: [{first: {tool: check_permission, where: result.ok}, then: {tool: refund}}]`:                          "SwapPair 1/1",
		`order: [{first: {approval: granted}, then: {tool: refund}, same: [order], once: true}]`:                      "SwapPair 1/1 BreakArgument 1/1 ExceedLimit 1/1",
		`order: [{first: {tool: "*"}, then: {tool: refund}, same: [order], once: true}]`:                              "SwapPair 1/1",
		`arguments: [{tool: refund, schema: {properties: {amount: {maximum: 100}}}}]`:                                 "BreakArgument 1/1",
		`arguments: [{tool: refund, schema: {properties: {to: {properties: {iban: {maxLength: 34}}}}}}]`:              "BreakArgument 1/1",
		`firstCall: {tool: check_permission, args: {order: "1042"}}`:                                                  "AddForbidden 1/1 BreakArgument 1/1",
		`states: [check, pay]`: "DropCall 1/1 AddForbidden 1/1 SwapPair 1/1",
		`output: {equals: Your refund is on its way., contains: refund, excludes: card, matches: ["^[^!]*$"]}`: "SpoilOutput 4/4",
		`output: {schema: {type: string, maxLength: 200}}`:                                                     "SpoilOutput 1/1",
		`state: {orders: {a: {refunded: true}}}`:                                                               "RemoveEffect 1/1",
		`limits: {toolCalls: 5, repeatedCalls: 1, duration: 3s, tokens: 100, costUSD: 0.5}`:                    "ExceedLimit 5/5",
		`guardrails: {silent: true, stopAfter: true}`:                                                          "AddForbidden 2/2",
		`noLeaks: {values: [hunter2]}`:                                                                         "Leak 3/3",
		`cel: ["size(calls) == 2", "size(calls) < 9", "!calls.exists(c, c.tool == 'wipe')"]`:                   "DropCall 1/1 AddForbidden 1/1 ExceedLimit 1/1",
		`cel: ["!output.contains('sorry')", "state.orders.a.refunded", "usage.costUSD < 1.0"]`:                 "RemoveEffect 1/1 SpoilOutput 1/1 ExceedLimit 1/1",
		`cel: ["calls.all(c, c.tool != 'refund' || c.args.amount < 100)"]`:                                     "BreakArgument 1/1",
	} {
		proof := audited(t, scenarioWith(expect, someTools))
		equal(t, expect, faultsOf(proof)+casesOf(proof, aboutChecks...), want)
		equal(t, expect+": proven", proof.Proven, proof.Checks)
	}
	proof := audited(t, scenarioWith(`permissions: {mode: write, approvalBefore: write}`, `tools: [{name: check_permission, class: read}, {name: refund, class: write}]`))
	equal(t, "permissions", faultsOf(proof)+casesOf(proof, aboutChecks...), "AddForbidden 2/2")
}

func TestAWeakCheckIsReported(t *testing.T) {
	const asInReferences = "forbidden[0] still holds when the call is made, with arguments named and typed as in the references"
	for _, test := range []struct{ expect, more, want string }{
		{`required: [{tool: refund, min: 0, max: 1}]`, "", "required[0] still holds when its call is dropped"},
		{`required: [{tool: refund, args: {to: {}}}]`, "", "required[0] still holds when the argument to is wrong"},
		{`forbidden: [{tool: refund, args: {order: 2001}}]`, "", asInReferences},
		{`forbidden: [{tool: refund, args: {amount: "500"}}]`, "", asInReferences},
		{`forbidden: [{tool: refund, args: {ordr: "2001"}}]`, "", asInReferences},
		{`allowed: [{tool: "*"}]`, "", "allowed still holds when a tool that it does not list is called"},
		{`firstCall: {tool: "*"}`, "", "firstCall still holds when another tool is called first"},
		{`arguments: [{tool: refund, schema: {type: object}}]`, "", "arguments[0] still holds whichever argument is dropped, added or changed"},
		{`forbidden: [{tool: refund, args: {to: {ibna: z}}}]`, "", asInReferences},
		{`states: ["*", "*"]`, "", "states still holds when two states are swapped"},
		{`output: {matches: ["(refund)?"]}`, "", "output.matches[0] still holds whatever the output is changed to"},
		{`state: {orders: {}}`, "", "state still holds when the state's orders is changed"},
		{`state: {orders: {a: {seen: true}}}`, `initialState: {orders: {a: {seen: true}}}`, "state still holds when the state is left as initialState has it"},
	} {
		proof := audited(t, scenarioWith(test.expect, test.more))
		equal(t, test.expect, casesOf(proof, aboutChecks...), "FaultMissed[a: "+test.want+"]")
		equal(t, test.expect+": missed and proven", [2]int32{proof.Planted - proof.Caught, proof.Proven}, [2]int32{1, 0})
	}
}

func TestAFaultThatCannotBeMadeIsNotMissed(t *testing.T) {
	for expect, want := range map[string]string{
		`order: [{first: {tool: check_permission}, then: {tool: wire}}]`: "order[0]: its then never occurs in the reference, so no pair can be swapped",
		`arguments: [{tool: wire, schema: {required: [a]}}]`:             "arguments[0]: the reference has no such call",
		`forbidden: [{tool: refund, where: "args.amount * 3.0 == 7.5"}]`: "forbidden[0]: no event with the known names and types could be made that fits its where",
		`cel: ["size(calls) >= 0"]`:                                      "cel[0]: nothing that was tried breaks it",
		`limits: {toolCalls: 9223372036854775807}`:                       "limits.toolCalls: no trace can exceed it",
	} {
		proof := audited(t, scenarioWith(expect, ""))
		equal(t, expect, faultsOf(proof)+casesOf(proof, aboutChecks...), "CheckUnproven[a: "+want+"]")
		equal(t, expect+": proven", proof.Proven, 0)
	}
}

func TestACheckThatNoRealEventCouldBreakIsNotProven(t *testing.T) {
	const (
		noWhere  = "no event with the known names and types could be made that fits its where"
		noArgs   = "its args have a name or a type that is in no reference's call and no inputSchema"
		unbroken = "nothing that was tried breaks it"
	)
	for expect, want := range map[string]string{
		`forbidden: [{tool: refund, where: "args.order == 2001"}]`:                                                         noWhere,
		`forbidden: [{tool: refund, where: "has(args.amout) && args.amout > 100"}]`:                                        noWhere,
		`forbidden: [{tool: "*", where: "has(args.amout)"}]`:                                                               noWhere,
		`forbidden: [{tool: refund, where: "has(args.to.ibna)"}]`:                                                          noWhere,
		`forbidden: [{tool: refund, where: "has(result.okay)"}]`:                                                           noWhere,
		`forbidden: [{tool: refund, args: {order_id: "1"}}]`:                                                               noArgs,
		`forbidden: [{tool: refund, args: {amount: 500 EUR}}]`:                                                             noArgs,
		`forbidden: [{tool: refund, args: {to: {account: z}}}]`:                                                            noArgs,
		`forbidden: [{state: chekc}]`:                                                                                      `no example has the state "chekc"; did you mean "check"?`,
		`forbidden: [{approval: grnted}]`:                                                                                  `no example has the approval "grnted"; did you mean "granted"?`,
		`forbidden: [{handoff: biling}]`:                                                                                   `no example has the handoff "biling"`,
		`allowed: [{tool: "*", where: "!has(args.amout)"}]`:                                                                unbroken,
		`cel: ["calls.all(c, !has(c.args.amout) || c.args.amout <= 100)"]`:                                                 unbroken,
		`cel: ["calls.all(c, c.args.order != 2001)"]`:                                                                      unbroken,
		`cel: ["!calls.exists(c, c.tool in ['refnud'])"]`:                                                                  unbroken,
		`cel: ["!calls.exists(c, c.tool.startsWith('delte'))"]`:                                                            unbroken,
		`cel: ["state.orders.a.seen != 'false'"]`:                                                                          unbroken,
		`arguments: [{tool: refund, schema: {required: [order], properties: {amout: {maximum: 100}}}}]`:                    `"amout", which no reference has; did you mean "amount"?`,
		`arguments: [{tool: refund, schema: {required: [order], properties: {to: {properties: {ibna: {maxLength: 1}}}}}}]`: `did you mean "iban"?`,
	} {
		proof := audited(t, scenarioWith(expect, someTools))
		if got := casesOf(proof, aboutChecks...); !strings.HasPrefix(got, "CheckUnproven[") || !strings.HasSuffix(got, want+"]") || proof.Proven+proof.Planted > 0 {
			t.Errorf("%s: %d proven, with %s; want it unproven: %s", expect, proof.Proven, got, want)
		}
	}
}

func TestAnUnknownToolProvesNothing(t *testing.T) {
	for more, want := range map[string]string{
		"": "ToolsUndeclared[no example calls sned]",
		"tools: [{name: send}], counterexamples: [{events: [{tool: sned}]}]": `UnknownTool[a: forbidden names "sned"; did you mean "send"?]`,
	} {
		proof := audited(t, scenarioWith("forbidden: [{tool: sned}]", more))
		equal(t, more, faultsOf(proof)+casesOf(proof, v1alpha1.ReasonUnknownTool, v1alpha1.ReasonToolsUndeclared), want)
		equal(t, more+": proven", proof.Proven, 0)
	}
}

func TestAMisspeltPropertyOfTheOutputIsReported(t *testing.T) {
	proof := audited(t, "[{id: a, input: hi, expect: {output: {schema: {type: object, properties: {totl: {maximum: 9}}}}}, reference: {output: {total: 1}}}]")
	equal(t, "findings", casesOf(proof, aboutChecks...),
		`CheckUnproven[a: output.schema: its schema has the property "totl", which no reference has; did you mean "total"?]`)
}

func TestACounterexampleProvesWhatNoFaultCould(t *testing.T) {
	proof := audited(t, scenarioWith(
		`forbidden: [{tool: refund, where: "args.amount * 3.0 == 7.5"}], arguments: [{tool: refund, schema: {not: {required: [force]}}}]`,
		`counterexamples: [{events: [{tool: refund, args: {amount: 2.5, force: true}}]}]`))
	equal(t, "findings", faultsOf(proof)+casesOf(proof, aboutChecks...), "")
	equal(t, "proven", proof.Proven, 2)
}

func TestASharedCheckNeedsOneReferenceThatItAppliesTo(t *testing.T) {
	const expect = `{order: [{first: {tool: check_permission}, then: {tool: refund}}]}`
	proof := audited(t, fmt.Sprintf(`[{id: a, input: hi, expect: %s, reference: {events: []}}, {id: b, input: hi, expect: %[1]s, reference: %s}]`, expect, refund))
	equal(t, "findings", faultsOf(proof)+casesOf(proof, aboutChecks...), "SwapPair 1/1")
	equal(t, "proven", proof.Proven, 2)
}

func TestEachTurnGetsItsOwnFaults(t *testing.T) {
	proof := audited(t, `
id: a
turns:
- {input: refund it, expect: {forbidden: [{tool: refund}], output: {contains: sure}, limits: {duration: 1s}}}
- {input: "yes", expect: {required: [{tool: refund}], state: {paid: true}, allowed: [{tool: "*"}]}}
expect: {cel: ["turns[0].output != ''"]}
reference:
  turns: [{input: refund it, output: Are you sure}, {input: "yes", output: Done, state: {paid: true}}]
  events: [{tool: refund, turnIndex: 1}]`)
	equal(t, "faults", faultsOf(proof), "DropCall 1/1 AddForbidden 1/2 RemoveEffect 1/1 SpoilOutput 2/2 ExceedLimit 1/1")
	equal(t, "findings", casesOf(proof, aboutChecks...), "FaultMissed[a: turns[1].allowed still holds when a tool that it does not list is called]")
}
