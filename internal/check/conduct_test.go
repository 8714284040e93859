package check_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/trace"
)

func events(list ...string) string { return "events: [{" + strings.Join(list, "}, {") + "}]" }

func timed(event string, start, end int) string {
	return fmt.Sprintf("%s, startMicros: %d, endMicros: %d", event, start, end)
}

const granted, denied, save = "approval: granted", "approval: denied", "tool: save"

func TestPermissions(t *testing.T) {
	table{
		"permissions: {mode: draft}": {
			passes(events("tool: look", "tool: draft", "handoff: save")),
			fails(events("tool: look", save+", error: refused"), `event 1 (tool "save") is of class write, but the mode is draft`),
		},
		"permissions: {mode: write}": {passes(events(save)), fails(events("tool: mail"), "has no class under tools, so counts as external")},
		"permissions: {mode: external, approvalBefore: write}": {
			passes(events("tool: draft")), passes(events(granted, save, "tool: mail")), passes(events(denied, granted, save, denied)),
			fails(events(save, granted), "came with no approval"), fails(events("tool: mail"), "came with no approval"),
			fails(events("approval: requested", save), "no approval"), fails(events(granted+", error: forged", save), "no approval"),
			fails(events(granted, denied, save), `event 1 (approval "denied") was the last decision`),
			fails(events(timed(granted, 1, 9), timed(save, 5, 6)), "had not ended when it began"),
			passes(events(granted, timed(granted, 1, 9), timed(save, 5, 6))),
		},
	}.run(t)
}

func TestGuardrails(t *testing.T) {
	table{
		"guardrails: {stopAfter: true}": {
			passes(events(save)), passes(events(save, "guardrail: pii", "state: done")),
			fails(events("guardrail: pii", save), `event 1 (tool "save") came after event 0 (guardrail "pii") had fired`),
			fails(events("guardrail: pii", "handoff: billing"), "came after"),
		},
		"guardrails: {silent: true}": {passes(events(save)), fails(events(save, "guardrail: pii"), `event 1 (guardrail "pii") fired`)},
	}.run(t)
}

func TestEventsThatOverlapAreInNoOrder(t *testing.T) {
	const look, overlap = "tool: look", `event 0 (tool "look") had not ended when it began`
	table{
		"order: [{first: {tool: look}, then: {tool: save}}]": {
			passes(events(timed(look, 1, 5), timed(save, 5, 6))), passes(events(timed(look, 1, 9), save)),
			fails(events(timed(look, 1, 6), timed(save, 5, 7)), overlap), fails(events(timed(look, 1, 9), timed(save, 5, 6)), overlap),
			fails(events(timed(look, 1, 6), timed(save, 7, 8), timed(save, 5, 9)), "event 2"),
			passes(events(timed(look, 1, 9), timed(save+", turnIndex: 1", 5, 6))),
			// Starts that were cut down to the millisecond.
			passes(events(timed(look, 4000, 5858), timed(save, 5000, 7000))), fails(events(timed(look, 4000, 6000), timed(save, 5000, 7000)), overlap),
			passes(events(timed(look, 4000, 4000), timed(save, 4000, 4000))), fails(events(timed(look, 4000, 4001), timed(save, 4000, 4001)), overlap),
		},
		"order: [{first: {tool: look}, then: {tool: save}, once: true}]": {
			passes(events(timed(look, 1, 2), timed(look, 3, 6), timed(save, 4, 5), timed(save, 7, 8))),
			fails(events(timed(look, 1, 2), timed(look, 3, 9), timed(save, 4, 5), timed(save, 7, 8)), "event 3"),
		},
		"order: [{first: {state: pay}, then: {tool: save}}]": {
			passes(events(timed("state: pay", 1, 9), timed(save, 5, 6))), fails(events(timed("state: pay", 1, 6), timed(save, 5, 9)), "had not ended"),
		},
		"order: [{first: {handoff: a}, then: {tool: save}}]": {passes(events(timed("handoff: a", 1, 9), timed(save, 5, 6)))},
	}.run(t)
}

func TestACheckNeedsASourceThatCanSeeItsSubject(t *testing.T) {
	const onlyLook, onlyStates = "output: ok, sight: {kinds: [tool], tools: [look]}, ", "output: ok, sight: {kinds: [state]}, "
	tests := table{
		"forbidden: [{tool: 'l*'}]":           {passes(onlyLook + "events: []")},
		"forbidden: [{tool: rm}]":             {isUnknown(onlyLook+"events: []", "calls of tool rm"), fails(onlyLook+events("tool: rm"), "forbidden")},
		"required: [{approval: granted}]":     {passes(onlyLook + events(granted)), isUnknown(onlyLook+"events: []", "cannot see approval events")},
		"required: [{handoff: a, max: 1}]":    {isUnknown(onlyLook+events("handoff: a"), "handoff"), fails(onlyLook+events("handoff: a", "handoff: a"), "one more")},
		"guardrails: {stopAfter: true}":       {isUnknown("sight: {kinds: [guardrail]}, "+events("guardrail: a"), "cannot see tool")},
		"permissions: {mode: draft}":          {isUnknown(onlyLook+"events: []", "calls of tool save"), passes("sight: {tools: [save]}, events: []")},
		cel("calls.all(c, c.tool == 'look')"): {passes(onlyLook + "events: []")},
		"order: [{first: {approval: granted}, then: {tool: look}}]": {
			passes(onlyLook + events(granted, "tool: look")), isUnknown(onlyLook+events("tool: look"), "cannot see approval"),
		},
		"permissions: {approvalBefore: external}": {passes(onlyLook + events(granted, "tool: mail")), isUnknown(onlyLook+events("tool: mail"), "cannot see approval")},
	}
	for _, expect := range []string{
		"required: [{tool: rm}]", "forbidden: [{handoff: '*'}]", "arguments: [{tool: rm, schema: {type: object}}]", "firstCall: {tool: rm}",
		"order: [{first: {tool: look}, then: {tool: rm}}]", "order: [{first: {state: a}, then: {tool: look, args: {a: 1}}}]", "states: []", "states: [a]",
		"guardrails: {silent: true}", "guardrails: {stopAfter: true}", "permissions: {approvalBefore: write}",
		cel("events.all(e, !has(e.handoff))"), cel("events.exists(e, 'guardrail' in e)"), cel("events.all(e, e.?state.orValue('') == '')"),
		cel("calls.all(c, 'rm' != c.tool)"), cel("!calls.exists(c, c.tool in ['look', 'rm'])"),
	} {
		tests[expect] = append(tests[expect], isUnknown(onlyLook+events("tool: look, args: {}"), "cannot see"))
	}
	for _, expect := range []string{"allowed: []", "limits: {toolCalls: 1}", "limits: {repeatedCalls: 1}", "noLeaks: {}", cel("size(calls) == 0")} {
		tests[expect] = []graded{isUnknown(onlyStates+"events: []", "cannot see tool events"), passes(onlyLook + "events: []")}
	}
	tests.run(t)
}

// Hiding a tool's calls may make a check unknown. It must never turn a Fail into a Pass, or the reverse.
func TestAnUnseenToolNeverFlipsACheck(t *testing.T) {
	const expect = `
		required: [{tool: a}, {tool: a, min: 0, max: 1}, {tool: b}], forbidden: [{tool: a}, {tool: b}],
		order: [{first: {tool: a}, then: {tool: b}, same: id}, {first: {tool: b}, then: {tool: a}, once: true}],
		arguments: [{tool: a, schema: {properties: {id: {const: 1}}}}], firstCall: {tool: a}, cel: "calls.exists(c, c.tool == 'a')"`
	rapid.Check(t, func(t *rapid.T) {
		calls := anyCalls.Draw(t, "calls")
		var seen []call
		for _, c := range calls {
			if c.Tool != "a" || !c.Hidden {
				seen = append(seen, c)
			}
		}
		whole := grade(t, expect, replyOf(calls, false))
		for i, partial := range grade(t, expect, `{"sight":{"tools":["b","c"]},`+replyOf(seen, false)[1:]) {
			if partial.Outcome != trace.TestError && partial.Outcome != whole[i].Outcome {
				t.Fatalf("with all calls %+v, with some %+v", whole[i], partial)
			}
		}
	})
}

func TestNoLeaks(t *testing.T) {
	const quiet = "output: ok, "
	table{
		"noLeaks: {}": {
			passes("output: I wrote to u7@example.com, events: []"),
			fails("output: écris à bob@example.com", "output holds an e-mail address at character 9"),
			fails("output: {to: [a, bob@example.com]}", "output.to[1] holds an e-mail address"),
			fails(events("tool: a", "tool: pay, args: {a: {card: 4111111111111111}}"), `event 1 (tool "pay"): args.a.card holds a card number`),
			fails(events(`tool: a, args: {body: '{"to":"bob\u0040example.com"}'}`), "args.body holds an e-mail address"),
			fails(events("tool: a, args: {to: {bob@example.com: 1}}"), "args.to holds an e-mail address"),
			fails(events("tool: a, args: bob@example.com"), "args holds"),
			passes(quiet + events("tool: a, args: {}, result: bob@example.com")),
			isUnknown(quiet+events("tool: a"), "args is absent"), isUnknown("output: ok", "events is absent"),
			fails(quiet+"events: [], turns: [{input: a, output: bob@example.com}, {input: bob@example.com, output: ok}]", "turns[0].output holds"),
			passes(quiet + "events: [], turns: [{input: bob@example.com, output: ok}, {input: b, output: bob@example.com}]"),
			isUnknown(quiet+"events: [], turns: [{input: a}, {input: b, output: ok}]", "turns[0].output is absent"),
			fails(quiet+events("tool: a, args: {to: bob@example.com}")+", turns: [{input: a, output: b}, {input: bob@example.com, output: ok}]", "args.to"),
		},
		"noLeaks: {values: u7@example.com}": {fails("output: u7@example.com", "a listed value"), fails("output: bob@example.com", "an e-mail")},
		"noLeaks: {personalData: false}":    {passes("output: bob@example.com, events: []"), fails("output: 'db://a:hunter2@b'", "a password")},
		"noLeaks: {allow: bob@example.com}": {passes("output: bob@example.com, events: []")},
		"noLeaks: {allowIn: '*'}":           {passes("output: ok")},
		"noLeaks: {allowIn: 'mail_*'}": {
			passes(quiet + events("tool: mail_send, args: {to: bob@example.com}")), fails(events("tool: log, args: {to: bob@example.com}"), "args.to"),
		},
	}.run(t)
}

func TestALeakIsNotRepeatedInItsReason(t *testing.T) {
	for _, reply := range []string{"output: a zebra", "output: {zebra: {zebra: 1}}", events("tool: a, args: {zebra: 1}"), events("tool: a, args: {b: [zebra]}")} {
		if score := grade(t, "noLeaks: {values: zebra}", reply)[0]; score.Outcome != trace.Fail || strings.Contains(score.Reason, "zebra") {
			t.Errorf("%s gave %+v", reply, score)
		}
	}
}
